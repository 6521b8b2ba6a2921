#include "codegen/cpu/pointwise.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/regions.h"
#include "codegen/cpu/strip.h"

namespace tarry::codegen::cpu {
namespace {

// Long enough to hide a tile's divisions, and short enough for a strip's arrays
// to stay in the nearest cache.
constexpr int64_t kStripLanes = 1024;
// Bodies with more values than this get shorter strips, to bound their stack.
constexpr ValueId kLargeBody = 128;
constexpr int64_t kLargeBodyLanes = 128;
// The side of a tile that is transposed, or that shares values between strips.
constexpr int64_t kTileSide = 64;
// Keeps the rows of a transposed tile out of each other's cache sets.
constexpr int64_t kPadding = 16;
// Within a tile the runs are too short for the processor to prefetch.
constexpr int64_t kStripsAhead = 4;
// A loop shorter than this runs no vector iteration.
constexpr int64_t kShortestVector = 8;
// A value cheaper than this is recomputed in each strip.
constexpr double kShareCost = 6;

struct Layout {
  VarId lane = -1;
  VarId second = -1;
  int64_t lanes = kStripLanes;
  int64_t strips = 1;  // In a tile.
  ValueList transposed;
  ValueList shared;
  std::vector<Region> regions;
  int64_t tiles = 1;
  Work work;
};

VarId ChooseLane(const Kernel& kernel) {
  const auto rank = [&](VarId var) {
    const int64_t extent = kernel.indices.extent(var);
    return std::pair(
        -std::min(extent, kShortestVector),
        std::abs(kernel.indices.Stride(kernel.stores.front().index, var)));
  };
  return *std::min_element(kernel.rows.begin(), kernel.rows.end(),
                           [&](VarId a, VarId b) { return rank(a) < rank(b); });
}

ValueList Transposable(const Kernel& kernel, const ValueList& live, VarId lane,
                       VarId second) {
  ValueList loads;
  if (kernel.indices.extent(second) < kShortestVector) return loads;
  int64_t bytes = 0;
  for (ValueId id : live) {
    const Value& value = kernel[id];
    if (value.kind != Value::kLoad ||
        FormOf(kernel, id, lane) != Form::kScalar ||
        (kernel.indices.NonlinearVars(value.index) &
         (Bit(lane) | Bit(second))) != 0 ||
        !kernel.indices.DataValues(value.index).empty() ||
        kernel.indices.Stride(value.index, second) != 1) {
      continue;
    }
    bytes += kTileSide * (kTileSide + kPadding) * itemsize(value.dtype);
    if (bytes <= kStackBytes) loads.push_back(id);
  }
  return loads;
}

// Larger tiles read longer runs of memory.
int64_t TransposedSide(const Kernel& kernel, const ValueList& loads) {
  const int64_t side = 2 * kTileSide;
  const int64_t bytes = side * (side + kPadding) * KeptBytes(kernel, loads);
  return bytes <= kStackBytes ? side : kTileSide;
}

void ChooseSecond(const Kernel& kernel, Layout& layout) {
  const ValueList roots = Inputs(kernel, kernel.stores);
  const ValueList live = Reach(kernel, roots, [](ValueId) { return false; });
  // Later variables win ties, since they move less through memory.
  for (VarId var : kernel.rows) {
    if (var == layout.lane) continue;
    ValueList loads;
    if (layout.regions.size() == 1) {
      loads = Transposable(kernel, live, layout.lane, var);
    }
    if (loads.size() >= layout.transposed.size()) {
      layout.second = var;
      layout.transposed = std::move(loads);
    }
  }
  if (layout.second < 0) return;
  if (layout.regions.size() == 1) {
    layout.shared =
        WorthKeeping(kernel, roots, layout.lane, kShareCost, [&](ValueId id) {
          return (kernel[id].vars & Bit(layout.second)) == 0;
        });
  }
  const int64_t extent = kernel.indices.extent(layout.lane);
  if (!layout.transposed.empty()) {
    layout.lanes = layout.strips = TransposedSide(kernel, layout.transposed);
  } else if (!layout.shared.empty()) {
    layout.lanes = std::min(layout.lanes, 4 * kTileSide);
    layout.strips = kTileSide;
  } else if (AccessForm(kernel, kernel.stores.front().index, layout.lane) !=
             Form::kVector) {
    // The strips of a tile fill in the same cache lines.
    layout.strips = kShortestVector;
  } else {
    layout.strips = CeilDiv(4 * layout.lanes, extent);
  }
}

// May append values to the kernel.
Layout ChooseLayout(Kernel& kernel) {
  Layout layout;
  if (kernel.rows.empty()) {
    layout.work = LoopWork(kernel, -1, 1);
    return layout;
  }
  layout.lane = ChooseLane(kernel);
  if (kernel.size() > kLargeBody) layout.lanes = kLargeBodyLanes;
  const Kernel original = kernel;
  layout.regions = CutIntoRegions(kernel, layout.lane);
  if (layout.regions.size() == 1) kernel.stores = layout.regions[0].stores;
  ChooseSecond(kernel, layout);
  for (VarId var : kernel.rows) {
    layout.tiles *= CeilDiv(kernel.indices.extent(var),
                            var == layout.lane     ? layout.lanes
                            : var == layout.second ? layout.strips
                                                   : 1);
  }
  ValueList seldom = layout.shared;
  seldom.insert(seldom.end(), layout.transposed.begin(),
                layout.transposed.end());
  if (kernel.size() == original.size()) {
    layout.work = LoopWork(kernel, layout.lane, layout.lanes, seldom);
  } else {
    // Regions leave no gathers, so the plain count is the nearer.
    layout.work = MeasureWork(original);
  }
  return layout;
}

// Defines `first` and `lanes` along the lane variable, and `first_strip` and
// `strips` along the second.
void DecodeTile(Writer& w, const Layout& layout) {
  const Kernel& kernel = w.kernel();
  std::vector<Digit> digits;
  const auto add_cut = [&](VarId var, std::string name, int64_t step,
                           std::string step_text) {
    const int64_t count = CeilDiv(kernel.indices.extent(var), step);
    digits.push_back({std::move(name), w.parameters().Size("cuts", count),
                      std::move(step_text)});
  };
  for (VarId var : kernel.rows) {
    if (var == layout.lane || var == layout.second) continue;
    digits.push_back({Writer::VarName(var), w.Extent(var)});
  }
  std::string strips;
  if (layout.second >= 0) {
    strips = w.parameters().Size("strips", layout.strips);
    add_cut(layout.second, "first_strip", layout.strips, strips);
  }
  add_cut(layout.lane, "first", layout.lanes, absl::StrCat(layout.lanes));
  w.Decode("tile", digits);
  w.Line("const idx lanes = lesser<idx>(", layout.lanes, ", ",
         w.Extent(layout.lane), " - first);");
  if (layout.second >= 0) {
    w.Line("const idx strips = lesser<idx>(", strips, ", ",
           w.Extent(layout.second), " - first_strip);");
  }
}

void TransposeLoads(Writer& w, const Layout& layout) {
  for (ValueId id : layout.transposed) {
    const Value& load = w.kernel()[id];
    w.Line("alignas(64) ", StorageType(load.dtype), " b", id, "[",
           layout.strips, "][", layout.lanes + kPadding, "];");
    w.Open();
    w.Line("const idx ", Writer::VarName(layout.second), " = first_strip;");
    w.Line("transpose(b", id, ", &", w.body().Element(load), ", ",
           w.parameters().Size(
               "stride", w.kernel().indices.Stride(load.index, layout.lane)),
           ", lanes, strips);");
    w.Close();
    w.Bind(id, FromStorage(load.dtype, absl::StrCat("b", id, "[strip][j]")));
  }
}

void WriteRegion(Writer& w, const Layout& layout, const Region& region) {
  const std::string lane = Writer::VarName(layout.lane);
  const std::string begin = w.parameters().Size("begin", region.begin);
  const std::string end = w.parameters().Size("end", region.end);
  w.Open();
  w.Line("const idx ", lane, " = first > ", begin, " ? first : ", begin, ";");
  w.Line("const idx n = lesser(first + lanes, ", end, ") - ", lane, ";");
  WriteStrip(w, {.lane = layout.lane,
                 .capacity = layout.lanes,
                 .vectorize = region.end - region.begin >= kShortestVector,
                 .streams = ShouldStream(layout.work) &&
                            region.end - region.begin >= kTileSide,
                 .stores = region.stores});
  w.Close();
}

Emitted Emit(const Kernel& kernel, const Layout& layout) {
  Writer w(kernel, {{layout.tiles, WorthwhileBlocks(layout.work)}});
  if (layout.lane < 0) {
    w.StoreScalars(kernel.stores);
    return w.Finish("pointwise", "one element", layout.work);
  }
  DecodeTile(w, layout);
  const bool whole = layout.regions.size() == 1;
  if (whole) {
    w.Line("const idx ", Writer::VarName(layout.lane), " = first, n = lanes;");
    w.Hoist(Inputs(kernel, kernel.stores),
            Bit(layout.lane) | LaneSet(layout.second));
    KeepStrip(w, layout.lane, layout.lanes, layout.shared);
    TransposeLoads(w, layout);
  }
  if (layout.second >= 0) {
    w.Open("for (idx strip = 0; strip < strips; ++strip)");
    w.Line("const idx ", Writer::VarName(layout.second),
           " = first_strip + strip;");
  }
  if (!layout.transposed.empty()) {
    Prefetch(w, layout.lane, layout.second, kStripsAhead);
  }
  if (whole) {
    WriteStrip(w, {.lane = layout.lane,
                   .capacity = layout.lanes,
                   .streams = ShouldStream(layout.work),
                   .stores = kernel.stores});
  } else {
    for (const Region& region : layout.regions) WriteRegion(w, layout, region);
  }
  if (layout.second >= 0) w.Close();

  if (!layout.transposed.empty()) {
    return w.Finish("tiled",
                    absl::StrCat(layout.strips, " x ", layout.lanes,
                                 " tiles, transposed in cache"),
                    layout.work);
  }
  return w.Finish("pointwise",
                  whole ? "vector loop"
                        : absl::StrCat("vector loops over ",
                                       layout.regions.size(), " regions"),
                  layout.work);
}

}  // namespace

Verdict SchedulePointwise(const Kernel& kernel, const Target& target) {
  Kernel own = kernel;
  Layout layout = ChooseLayout(own);
  const double seconds = Estimate(layout.work, target, layout.tiles);
  return Proposal{seconds, [own = std::move(own), layout = std::move(layout)] {
                    return Emit(own, layout);
                  }};
}

}  // namespace tarry::codegen::cpu
