#include "codegen/cpu/column.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/passes.h"

namespace tarry::codegen::cpu {
namespace {

// Streaming from memory wants runs of whole pages. Work from cache wants every
// array in the nearest one.
constexpr int64_t kStreamingLanes = 1024;
constexpr int64_t kCachedLanes = 128;
constexpr int64_t kFewestLanes = 32;
// No accumulator takes more for a lane.
constexpr int64_t kAccumulatorBytes = 56;
// How many rows share a packed operand, which is enough to hide its cost.
constexpr int64_t kPackedRun = 64;
// Anything dearer than a contiguous load is computed once for a tile.
constexpr double kShareCost = 2;

struct Layout {
  explicit Layout(const Kernel& kernel) : passes(kernel) {}

  Passes passes;
  VarId lane = -1;
  VarId second = -1;  // The row variable that `packed` ignores.
  int64_t lanes = 0;
  int64_t segments = 1;
  int64_t tiles = 1;  // Not counting segments.
  ValueList packed;
  ValueList kept;
  std::string_view name = "column";
  Work work;
  std::vector<Writer::Stage> stages;
};

ValueList AllRoots(const Passes& passes) {
  ValueList roots;
  for (const Pass& pass : passes.list) {
    roots.insert(roots.end(), pass.roots.begin(), pass.roots.end());
  }
  return roots;
}

// The most lanes, up to `limit`, for which arrays of `bytes` a point fit the
// stack; 0 if too few do.
int64_t LanesThatFit(const Kernel& kernel, int64_t bytes, int64_t limit) {
  const int64_t per_lane = bytes * CeilPowerOfTwo(kernel.column_count());
  while (limit >= kFewestLanes && limit * per_lane > kStackBytes) limit /= 2;
  return limit >= kFewestLanes ? limit : 0;
}

void ChoosePacked(const Kernel& kernel, Layout& layout) {
  const VarSet columns = kernel.column_set();
  for (VarId var : kernel.rows) {
    if (var == layout.lane) continue;
    ValueList packed =
        WorthKeeping(kernel, AllRoots(layout.passes), layout.lane, kShareCost,
                     [&](ValueId id) {
                       return (kernel[id].vars & Bit(var)) == 0 &&
                              (kernel[id].vars & columns) != 0;
                     });
    const int64_t lanes =
        LanesThatFit(kernel, KeptBytes(kernel, packed), kCachedLanes);
    if (packed.empty() || lanes == 0) continue;
    layout.second = var;
    layout.packed = std::move(packed);
    layout.lanes = lanes;
  }
}

void ChooseKept(const Kernel& kernel, Layout& layout) {
  Passes keeping = layout.passes;
  ValueList kept = keeping.ChooseKeeps(kernel, layout.lane);
  const int64_t lanes =
      LanesThatFit(kernel, KeptBytes(kernel, kept), layout.lanes);
  if (lanes == 0) return;
  layout.passes = std::move(keeping);
  layout.kept = std::move(kept);
  layout.lanes = lanes;
}

// Names the kind of kernel, and gives it a strip's length to start from.
void Classify(const Kernel& kernel, Layout& layout) {
  layout.name = "contraction";
  layout.lanes = kCachedLanes;
  const VarSet all = kernel.row_set() | kernel.column_set();
  int64_t accumulators = 1;
  const auto note_access = [&](Index index) {
    if (kernel.indices.vars(index) != all || layout.name == "column") return;
    const bool streams =
        AccessForm(kernel, index, layout.lane) == Form::kVector;
    layout.name = streams ? "column" : "row";
    if (streams) layout.lanes = kStreamingLanes;
  };
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) note_access(value.index);
    if (value.kind == Value::kReduce || value.kind == Value::kScan)
      ++accumulators;
  }
  for (const Store& store : kernel.stores) note_access(store.index);
  while (layout.lanes > kFewestLanes &&
         layout.lanes * (accumulators * kAccumulatorBytes + kernel.size()) >
             kStackBytes) {
    layout.lanes /= 2;
  }
}

Layout ChooseLayout(const Kernel& kernel, VarId lane, const Target& target) {
  Layout layout(kernel);
  layout.lane = lane;
  const int64_t extent = kernel.indices.extent(lane);
  const auto passes = static_cast<int64_t>(layout.passes.list.size());
  const bool scans = !layout.passes.list[0].scans.empty();
  Classify(kernel, layout);
  if (layout.name == "contraction") ChoosePacked(kernel, layout);
  if (layout.packed.empty() && passes > 1) ChooseKept(kernel, layout);
  const auto count_tiles = [&] {
    int64_t others = kernel.row_count() / extent;
    if (layout.second >= 0) {
      const int64_t second = kernel.indices.extent(layout.second);
      others = others / second * CeilDiv(second, kPackedRun);
    }
    return others * CeilDiv(extent, layout.lanes);
  };
  // A scan is never cut into segments, so narrower tiles must feed the threads.
  while (scans && layout.lanes > kCachedLanes &&
         count_tiles() < 2 * target.processors) {
    layout.lanes /= 2;
  }
  layout.tiles = count_tiles();

  layout.work = LoopWork(kernel, lane, layout.lanes, layout.packed);
  if (!scans && layout.packed.empty() && layout.kept.empty()) {
    layout.segments = Segments(layout.work, layout.tiles,
                               CeilDiv(kernel.column_count(), kFlushPeriod));
  }
  const int64_t together = layout.segments > 1 ? 1 : layout.tiles;
  if (layout.work.bytes_read / together > target.cache_bytes) {
    layout.work.bytes_read *= passes;
  }
  const int64_t blocks = WorthwhileBlocks(layout.work);
  layout.stages = {{layout.tiles * layout.segments, blocks}};
  if (layout.segments > 1) {
    layout.stages.resize(passes, layout.stages.front());
    layout.stages.resize(layout.passes.SplitLaunches(),
                         {layout.tiles, CeilDiv(layout.tiles, 4)});
  }
  return layout;
}

class ColumnWriter {
 public:
  ColumnWriter(const Kernel& kernel, const Layout& layout)
      : kernel_(kernel),
        layout_(layout),
        w_(kernel, layout.stages),
        columns_(w_.parameters().Size("columns", kernel.column_count())) {}

  Emitted Write() {
    DecodeTile();
    if (layout_.second >= 0) {
      WritePacking();
      const std::string second = Writer::VarName(layout_.second);
      w_.Open("for (idx ", second, " = run; ", second, " < lesser(run + ",
              kPackedRun, ", ", w_.Extent(layout_.second), "); ++", second,
              ")");
    }
    DeclareByColumn(layout_.kept);
    int number = 0;
    for (const Pass& pass : layout_.passes.list) {
      StartAccumulators(w_, pass.reductions, layout_.lanes, "n");
      StartAccumulators(w_, pass.scans, layout_.lanes, "n");
      if (layout_.segments > 1 && !pass.reductions.empty()) {
        WriteSegmentPass(pass, number++);
      } else {
        WritePass(pass);
      }
    }
    if (!layout_.passes.row_stores.empty()) {
      if (layout_.segments > 1) w_.Line("if (first != 0) continue;");
      WriteStrip(w_, {.lane = layout_.lane,
                      .capacity = layout_.lanes,
                      .stores = layout_.passes.row_stores});
    }
    if (layout_.second >= 0) w_.Close();

    std::string detail =
        absl::StrCat("vectors across ", layout_.lanes, " rows");
    if (layout_.segments > 1) {
      absl::StrAppend(&detail, ", ", layout_.segments, " segments");
    }
    if (!layout_.packed.empty()) absl::StrAppend(&detail, ", packed operand");
    return w_.Finish(
        layout_.passes.list[0].scans.empty() ? layout_.name : "scan", detail,
        layout_.work);
  }

 private:
  // Defines the row variables, `n`, and the columns [first, last).
  void DecodeTile() {
    if (layout_.segments > 1) {
      std::vector<int64_t> spreads;
      for (const Writer::Stage& stage : layout_.stages) {
        spreads.push_back(stage.tiles / layout_.tiles);
      }
      const int64_t periods = CeilDiv(kernel_.column_count(), kFlushPeriod);
      const std::string length = w_.parameters().Size(
          "length", CeilDiv(periods, layout_.segments) * kFlushPeriod);
      w_.Decode("tile", {{"rows", ""},
                         {"first", w_.StagedSize("spread", std::move(spreads)),
                          length}});
      w_.Line("const idx last = lesser(first + ", length, ", ", columns_, ");");
    } else {
      w_.Line("const idx rows = tile, first = 0, last = ", columns_, ";");
    }
    std::vector<VarId> outer = kernel_.rows;
    std::erase(outer, layout_.lane);
    std::erase(outer, layout_.second);
    std::vector<Digit> digits = w_.Digits(outer);
    const auto add_cut = [&](VarId var, std::string name, int64_t step) {
      digits.push_back({std::move(name),
                        w_.parameters().Size(
                            "cuts", CeilDiv(kernel_.indices.extent(var), step)),
                        absl::StrCat(step)});
    };
    const std::string lane = Writer::VarName(layout_.lane);
    if (layout_.second >= 0) add_cut(layout_.second, "run", kPackedRun);
    add_cut(layout_.lane, lane, layout_.lanes);
    w_.Decode("rows", digits);
    w_.Line("const idx n = lesser<idx>(", layout_.lanes, ", ",
            w_.Extent(layout_.lane), " - ", lane, ");");
  }

  void DeclareByColumn(const ValueList& values) {
    for (ValueId id : values) {
      w_.Line("alignas(64) ", ArrayType(kernel_[id].dtype), " k", id, "[",
              CeilPowerOfTwo(kernel_.column_count()), "][", layout_.lanes,
              "];");
    }
  }

  void WritePacking() {
    DeclareByColumn(layout_.packed);
    Pass packing;
    packing.roots = packing.keeps = layout_.packed;
    WritePass(packing);
  }

  void WritePass(const Pass& pass) {
    const VarSet columns = kernel_.column_set();
    w_.Hoist(pass.roots, columns | Bit(layout_.lane));
    ValueList shared = WorthKeeping(
        kernel_, pass.roots, layout_.lane, kShareCost, [&](ValueId id) {
          return w_.Knows(id) || (kernel_[id].vars & columns) == 0;
        });
    KeepStrip(w_, layout_.lane, layout_.lanes, shared);

    Strip strip{.lane = layout_.lane,
                .capacity = layout_.lanes,
                .streams = ShouldStream(layout_.work),
                .stores = pass.stores,
                .accumulates = pass.reductions};
    for (ValueId id : pass.keeps) {
      strip.keeps.emplace_back(id, absl::StrCat("k", id, "[column][j]"));
    }
    w_.Open("for (idx column = first; column < last; ++column)");
    w_.Decode("column", w_.Digits(kernel_.columns));
    WriteStrip(w_, strip);
    FlushAccumulators(w_, pass.reductions, "n", "column");
    w_.Close();
    FlushAccumulators(w_, pass.reductions, "n");
    for (const auto& [id, element] : strip.keeps) w_.BindElement(id, element);
  }

  // Its own launch runs the pass and saves the states. Later ones merge them.
  void WriteSegmentPass(const Pass& pass, int number) {
    const int64_t width =
        std::min(layout_.lanes, kernel_.indices.extent(layout_.lane));
    const std::string pitch = w_.parameters().Size("pitch", width);
    const std::string segments =
        w_.parameters().Size("segments", layout_.segments);
    std::vector<std::string> states;
    for (ValueId id : pass.reductions) {
      states.push_back(
          StateScratch(w_, id, layout_.tiles * layout_.segments * width));
    }
    w_.Open("if (", w_.StageNumber(), " == ", number, ")");
    WritePass(pass);
    for (size_t i = 0; i < states.size(); ++i) {
      w_.Line("TA_LANES(n) ", states[i], "[tile * ", pitch,
              " + j] = ", AccumulatorName(pass.reductions[i]), ".get(j);");
    }
    w_.Line("continue;");
    w_.Close();
    w_.Open("for (idx s = rows * ", segments, "; s < (rows + 1) * ", segments,
            "; ++s)");
    for (size_t i = 0; i < states.size(); ++i) {
      w_.Line("TA_LANES(n) ", AccumulatorName(pass.reductions[i]), ".merge(j, ",
              states[i], "[s * ", pitch, " + j]);");
    }
    w_.Close();
  }

  const Kernel& kernel_;
  const Layout& layout_;
  Writer w_;
  const std::string columns_;
};

}  // namespace

Verdict ScheduleColumn(const Kernel& kernel, VarId lane, const Target& target) {
  Layout layout = ChooseLayout(kernel, lane, target);
  const double seconds = Estimate(layout.work, target, layout.stages[0].tiles,
                                  static_cast<int>(layout.stages.size()));
  return Proposal{seconds, [kernel, layout = std::move(layout)] {
                    return ColumnWriter(kernel, layout).Write();
                  }};
}

}  // namespace tarry::codegen::cpu
