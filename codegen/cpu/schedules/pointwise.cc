#include "codegen/cpu/schedules/pointwise.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/strip.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/schedules/regions.h"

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

struct PointwiseConfig {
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

void ChooseSecond(const Kernel& kernel, PointwiseConfig& config) {
  const ValueList roots = Inputs(kernel, kernel.stores);
  const ValueList live = Reach(kernel, roots, [](ValueId) { return false; });
  // Later variables win ties, since they move less through memory.
  for (VarId var : kernel.rows) {
    if (var == config.lane) continue;
    ValueList loads;
    if (config.regions.size() == 1) {
      loads = Transposable(kernel, live, config.lane, var);
    }
    if (loads.size() >= config.transposed.size()) {
      config.second = var;
      config.transposed = std::move(loads);
    }
  }
  if (config.second < 0) return;
  if (config.regions.size() == 1) {
    config.shared =
        WorthKeeping(kernel, roots, config.lane, kShareCost, [&](ValueId id) {
          return (kernel[id].vars & Bit(config.second)) == 0;
        });
  }
  const int64_t extent = kernel.indices.extent(config.lane);
  if (!config.transposed.empty()) {
    config.lanes = config.strips = TransposedSide(kernel, config.transposed);
  } else if (!config.shared.empty()) {
    config.lanes = std::min(config.lanes, 4 * kTileSide);
    config.strips = kTileSide;
  } else if (AccessForm(kernel, kernel.stores.front().index, config.lane) !=
             Form::kVector) {
    // The strips of a tile fill in the same cache lines.
    config.strips = kShortestVector;
  } else {
    config.strips = CeilDiv(4 * config.lanes, extent);
  }
}

// May append values to the kernel.
PointwiseConfig ChooseConfig(Kernel& kernel) {
  PointwiseConfig config;
  if (kernel.rows.empty()) {
    config.work = LoopWork(kernel, -1, 1);
    return config;
  }
  config.lane = ChooseLane(kernel);
  if (kernel.size() > kLargeBody) config.lanes = kLargeBodyLanes;
  const Kernel original = kernel;
  config.regions = CutIntoRegions(kernel, config.lane);
  if (config.regions.size() == 1) kernel.stores = config.regions[0].stores;
  ChooseSecond(kernel, config);
  for (VarId var : kernel.rows) {
    config.tiles *= CeilDiv(kernel.indices.extent(var),
                            var == config.lane     ? config.lanes
                            : var == config.second ? config.strips
                                                   : 1);
  }
  ValueList seldom = config.shared;
  seldom.insert(seldom.end(), config.transposed.begin(),
                config.transposed.end());
  if (kernel.size() == original.size()) {
    config.work = LoopWork(kernel, config.lane, config.lanes, seldom);
  } else {
    // Regions leave no gathers, so the plain count is the nearer.
    config.work = MeasureWork(original);
  }
  return config;
}

// Defines `first` and `lanes` along the lane variable, and `first_strip` and
// `strips` along the second.
void DecodeTile(Writer& w, const PointwiseConfig& config) {
  const Kernel& kernel = w.kernel();
  std::vector<Digit> digits;
  const auto add_cut = [&](VarId var, std::string name, int64_t step,
                           std::string step_text) {
    const int64_t count = CeilDiv(kernel.indices.extent(var), step);
    digits.push_back({std::move(name), w.parameters().Size("cuts", count),
                      std::move(step_text)});
  };
  for (VarId var : kernel.rows) {
    if (var == config.lane || var == config.second) continue;
    digits.push_back({VarName(var), w.Extent(var)});
  }
  std::string strips;
  if (config.second >= 0) {
    strips = w.parameters().Size("strips", config.strips);
    add_cut(config.second, "first_strip", config.strips, strips);
  }
  add_cut(config.lane, "first", config.lanes, absl::StrCat(config.lanes));
  w.Decode("tile", digits);
  w.Let("idx", "lanes",
        absl::StrCat("lesser<idx>(", config.lanes, ", ", w.Extent(config.lane),
                     " - first)"));
  if (config.second >= 0) {
    w.Let("idx", "strips",
          absl::StrCat("lesser<idx>(", strips, ", ", w.Extent(config.second),
                       " - first_strip)"));
  }
}

void TransposeLoads(Writer& w, const PointwiseConfig& config) {
  for (ValueId id : config.transposed) {
    const Value& load = w.kernel()[id];
    w.Stack(StorageType(load.dtype), absl::StrCat("b", id),
            {config.strips, config.lanes + kPadding});
    w.Scope();
    w.Let("idx", VarName(config.second), "first_strip");
    w.Call(absl::StrCat(
        "transpose(b", id, ", &", w.body().Element(load), ", ",
        w.parameters().Size("stride",
                            w.kernel().indices.Stride(load.index, config.lane)),
        ", lanes, strips)"));
    w.Close();
    w.Bind(id, FromStorage(load.dtype, absl::StrCat("b", id, "[strip][j]")));
  }
}

void WriteRegion(Writer& w, const PointwiseConfig& config,
                 const Region& region) {
  const std::string lane = VarName(config.lane);
  const std::string begin = w.parameters().Size("begin", region.begin);
  const std::string end = w.parameters().Size("end", region.end);
  w.Scope();
  w.Let("idx", lane, absl::StrCat("first > ", begin, " ? first : ", begin));
  w.Let("idx", "n", absl::StrCat("lesser(first + lanes, ", end, ") - ", lane));
  WriteStrip(w, {.lane = config.lane,
                 .capacity = config.lanes,
                 .vectorize = region.end - region.begin >= kShortestVector,
                 .streams = ShouldStream(config.work) &&
                            region.end - region.begin >= kTileSide,
                 .stores = region.stores});
  w.Close();
}

Emitted Emit(const Kernel& kernel, const PointwiseConfig& config) {
  Writer w(kernel, {{config.tiles, WorthwhileBlocks(config.work)}});
  if (config.lane < 0) {
    w.StoreScalars(kernel.stores);
    return w.Emit("pointwise", "one element", config.work);
  }
  DecodeTile(w, config);
  const bool whole = config.regions.size() == 1;
  if (whole) {
    w.Let("idx", VarName(config.lane), "first");
    w.Let("idx", "n", "lanes");
    w.Hoist(Inputs(kernel, kernel.stores),
            Bit(config.lane) | LaneSet(config.second));
    KeepStrip(w, config.lane, config.lanes, config.shared);
    TransposeLoads(w, config);
  }
  if (config.second >= 0) {
    w.For("strip", "0", "strips");
    w.Let("idx", VarName(config.second), "first_strip + strip");
  }
  if (!config.transposed.empty()) {
    Prefetch(w, config.lane, config.second, kStripsAhead);
  }
  if (whole) {
    WriteStrip(w, {.lane = config.lane,
                   .capacity = config.lanes,
                   .streams = ShouldStream(config.work),
                   .stores = kernel.stores});
  } else {
    for (const Region& region : config.regions) WriteRegion(w, config, region);
  }
  if (config.second >= 0) w.Close();

  if (!whole) w.tags = {"regions"};
  if (!config.transposed.empty()) {
    return w.Emit("tiled",
                  absl::StrCat(config.strips, " x ", config.lanes,
                               " tiles, transposed in cache"),
                  config.work);
  }
  return w.Emit("pointwise",
                whole ? "vector loop"
                      : absl::StrCat("vector loops over ",
                                     config.regions.size(), " regions"),
                config.work);
}

}  // namespace

Verdict SchedulePointwise(const Kernel& kernel, const Target& target) {
  Kernel own = kernel;
  PointwiseConfig config = ChooseConfig(own);
  const double seconds = Estimate(config.work, target, config.tiles);
  return Proposal{seconds, [own = std::move(own), config = std::move(config)] {
                    return Emit(own, config);
                  }};
}

}  // namespace tarry::codegen::cpu
