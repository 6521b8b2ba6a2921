#include "codegen/cpu/row.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/estimate.h"
#include "codegen/cpu/passes.h"

namespace tarry::codegen::cpu {
namespace {

// Longer strips have less overhead, but more lanes to fold at the row's end.
constexpr int64_t kFewestLanes = 16;
constexpr int64_t kShortRowLanes = 64;
constexpr int64_t kMostLanes = 256;
constexpr int64_t kStripsPerRow = 16;
// The instructions that start and fold an accumulator, besides those per lane.
constexpr double kFoldCost = 60 * kScalarInstruction;
// A row may use this many times a core's own cache, as its share of the last
// one.
constexpr int64_t kSharedCacheFactor = 2;
// Groups of rows, where each group needs scratch space as long as a row.
constexpr int64_t kMostGroups = 64;
constexpr int64_t kFewestRowsInGroup = 8;

struct Layout {
  explicit Layout(const Kernel& kernel) : passes(kernel) {}

  Passes passes;
  VarId lane = -1;
  int64_t lanes = 0;
  int64_t strips = 0;  // In a row.
  int64_t segments = 1;
  int64_t groups = 0;  // Of rows, if there are column reductions.
  ValueList kept;
  ValueList column_reductions;
  bool prefetches = false;
  bool cached = true;
  Work work;
  std::vector<Writer::Stage> stages;

  // Lanes in a row, rounded up so that similar widths share a text.
  int64_t capacity() const { return CeilPowerOfTwo(strips) * lanes; }
};

// When a row's elements are far apart, each brings in a cache line that only
// other rows use.
double WastedLinesCost(const Kernel& kernel) {
  constexpr int64_t kSparseBytes = 32;
  constexpr double kLineCost = 10 * kScalarInstruction;
  const VarSet all = kernel.row_set() | kernel.column_set();
  const auto cost = [&](Index index, DType dtype) {
    const bool sparse = std::ranges::all_of(kernel.columns, [&](VarId var) {
      return std::abs(kernel.indices.Stride(index, var)) * itemsize(dtype) >=
             kSparseBytes;
    });
    return sparse && kernel.indices.vars(index) == all ? kLineCost : 0;
  };
  double total = 0;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) total += cost(value.index, value.dtype);
  }
  for (const Store& store : kernel.stores) {
    total += cost(store.index, kernel[store.value].dtype);
  }
  return total * static_cast<double>(kernel.Extent(all));
}

void ChooseStages(const Kernel& kernel, Layout& layout) {
  const int64_t rows = kernel.row_count();
  const int64_t blocks = WorthwhileBlocks(layout.work);
  if (!layout.column_reductions.empty()) {
    const int64_t wanted =
        std::min({kMostGroups, blocks, CeilDiv(rows, kFewestRowsInGroup)});
    layout.groups = CeilDiv(rows, CeilDiv(rows, wanted));
    layout.stages = {
        {layout.groups, layout.groups},
        {layout.strips, CeilDiv(layout.groups, kFewestRowsInGroup)}};
    return;
  }
  layout.stages = {{rows * layout.segments, blocks}};
  if (layout.segments == 1) return;
  layout.stages.resize(layout.passes.list.size(), layout.stages.front());
  layout.stages.resize(layout.passes.SplitLaunches(), {rows, 1});
}

Layout ChooseLayout(const Kernel& kernel, VarId lane, const Target& target) {
  Layout layout(kernel);
  const int64_t rows = kernel.row_count();
  const int64_t extent = kernel.indices.extent(lane);
  layout.lane = lane;
  layout.lanes =
      std::min(std::clamp(CeilPowerOfTwo(kernel.column_count()) / kStripsPerRow,
                          kShortRowLanes, kMostLanes),
               std::max(CeilPowerOfTwo(extent), kFewestLanes));
  layout.strips =
      kernel.column_count() / extent * CeilDiv(extent, layout.lanes);
  layout.work = LoopWork(kernel, lane, layout.lanes);
  layout.work.instructions += WastedLinesCost(kernel);
  for (const Pass& pass : layout.passes.list) {
    layout.work.instructions +=
        static_cast<double>(rows) *
        static_cast<double>(pass.reductions.size()) *
        (kFoldCost + 4 * static_cast<double>(layout.lanes));
    layout.column_reductions.insert(layout.column_reductions.end(),
                                    pass.column_reductions.begin(),
                                    pass.column_reductions.end());
  }
  if (layout.column_reductions.empty()) {
    layout.segments = Segments(layout.work, rows, layout.strips);
  }
  const int64_t room = kSharedCacheFactor * target.cache_bytes;
  layout.cached =
      layout.work.bytes_read / (layout.segments > 1 ? 1 : rows) <= room;
  if (!layout.cached) {
    layout.work.bytes_read *= static_cast<int64_t>(layout.passes.list.size());
  }
  if (layout.segments == 1) {
    Passes keeping = layout.passes;
    ValueList kept = keeping.ChooseKeeps(kernel, lane);
    // Beyond the core's own cache, computing again is as quick as reading back.
    if (KeptBytes(kernel, kept) * layout.capacity() <= kStackBytes) {
      layout.passes = std::move(keeping);
      layout.kept = std::move(kept);
    }
    layout.prefetches =
        rows > 1 && 2 * layout.work.bytes_read / rows <= target.cache_bytes;
  }
  ChooseStages(kernel, layout);
  return layout;
}

class RowWriter {
 public:
  RowWriter(const Kernel& kernel, const Layout& layout)
      : kernel_(kernel),
        layout_(layout),
        w_(kernel, layout.stages),
        lanes_(absl::StrCat(layout.lanes)),
        strips_(w_.parameters().Size("strips", layout.strips)) {}

  Emitted Write() {
    for (ValueId id : layout_.kept) {
      w_.Line("alignas(64) ", ArrayType(kernel_[id].dtype), " k", id, "[",
              layout_.capacity(), "];");
    }
    if (layout_.segments > 1) {
      WriteSegment();
    } else if (layout_.groups > 0) {
      WriteGroup();
    } else {
      WriteRow("tile");
    }
    std::string detail =
        absl::StrCat(layout_.passes.list.size(),
                     layout_.passes.list.size() == 1 ? " pass" : " passes");
    if (layout_.segments > 1) {
      absl::StrAppend(&detail, ", ", layout_.segments, " segments a row");
    } else if (layout_.passes.list.size() > 1) {
      absl::StrAppend(&detail,
                      layout_.cached ? ", row in cache" : ", streamed");
    }
    return w_.Finish(
        layout_.column_reductions.empty() ? "row" : "row and column", detail,
        layout_.work);
  }

 private:
  // Defines the column variables, `n` and `at` for the strip of this number.
  void DecodeStrip(std::string_view strip) {
    std::vector<VarId> outer = kernel_.columns;
    std::erase(outer, layout_.lane);
    std::vector<Digit> digits = w_.Digits(outer);
    const std::string lane = Writer::VarName(layout_.lane);
    if (cuts_.empty() && !outer.empty()) {
      cuts_ = w_.parameters().Size(
          "cuts", CeilDiv(kernel_.indices.extent(layout_.lane), layout_.lanes));
    }
    digits.push_back({lane, cuts_, lanes_});
    w_.Decode(strip, digits);
    w_.Line("const idx n = lesser<idx>(", lanes_, ", ", w_.Extent(layout_.lane),
            " - ", lane, "), at = ", strip, " * ", lanes_, ";");
  }

  // Runs a pass over strips [first, last), and leaves its results in lane 0.
  void WritePass(const Pass& pass, std::string_view first,
                 std::string_view last) {
    w_.Hoist(pass.roots, kernel_.column_set());
    Strip strip{.lane = layout_.lane,
                .capacity = layout_.lanes,
                .streams = ShouldStream(layout_.work),
                .stores = pass.stores,
                .accumulates = pass.reductions};
    strip.accumulates.insert(strip.accumulates.end(),
                             pass.column_reductions.begin(),
                             pass.column_reductions.end());
    for (ValueId id : pass.keeps) {
      strip.keeps.emplace_back(id, absl::StrCat("k", id, "[at + j]"));
    }
    w_.Open("for (idx strip = ", first, "; strip < ", last, "; ++strip)");
    DecodeStrip("strip");
    // Only the first pass reads memory, which would otherwise idle in the rest.
    if (layout_.prefetches && &pass == layout_.passes.list.data() + 1) {
      Prefetch(w_, layout_.lane, kernel_.rows.back(), 1);
    }
    WriteStrip(w_, strip);
    FlushAccumulators(w_, pass.reductions, lanes_, "strip");
    w_.Close();
    FlushAccumulators(w_, pass.reductions, lanes_);
    for (ValueId id : pass.reductions) {
      w_.Line("fold<", lanes_, ">(", AccumulatorName(id), ");");
    }
    for (const auto& [id, element] : strip.keeps) w_.BindElement(id, element);
  }

  void WriteRow(std::string_view row) {
    w_.Decode(row, w_.Digits(kernel_.rows));
    for (const Pass& pass : layout_.passes.list) {
      StartAccumulators(w_, pass.reductions, layout_.lanes, lanes_);
      WritePass(pass, "0", strips_);
    }
    w_.StoreScalars(layout_.passes.row_stores);
  }

  void WriteSegment() {
    const int64_t rows = kernel_.row_count();
    std::vector<int64_t> spreads;
    for (const Writer::Stage& stage : layout_.stages) {
      spreads.push_back(stage.tiles / rows);
    }
    const std::string spread = w_.StagedSize("spread", std::move(spreads));
    const std::string segments =
        w_.parameters().Size("segments", layout_.segments);
    const std::string length = w_.parameters().Size(
        "length", CeilDiv(layout_.strips, layout_.segments));
    w_.Decode("tile", {{"row", ""}, {"first", spread, length}});
    w_.Decode("row", w_.Digits(kernel_.rows));
    w_.Line("const idx last = lesser(first + ", length, ", ", strips_, ");");
    int number = 0;
    for (const Pass& pass : layout_.passes.list) {
      if (pass.reductions.empty()) {
        WritePass(pass, "first", "last");
        continue;
      }
      StartAccumulators(w_, pass.reductions, layout_.lanes, lanes_);
      std::vector<std::string> states;
      for (ValueId id : pass.reductions) {
        states.push_back(StateScratch(w_, id, rows * layout_.segments));
      }
      w_.Open("if (", w_.StageNumber(), " == ", number++, ")");
      WritePass(pass, "first", "last");
      for (size_t i = 0; i < states.size(); ++i) {
        w_.Line(states[i], "[tile] = ", AccumulatorName(pass.reductions[i]),
                ".get(0);");
      }
      w_.Line("continue;");
      w_.Close();
      w_.Open("for (idx s = 0; s < ", segments, "; ++s)");
      for (size_t i = 0; i < states.size(); ++i) {
        w_.Line(AccumulatorName(pass.reductions[i]), ".merge(0, ", states[i],
                "[row * ", segments, " + s]);");
      }
      w_.Close();
    }
    if (layout_.passes.row_stores.empty()) return;
    w_.Open("if (first == 0)");
    w_.StoreScalars(layout_.passes.row_stores);
    w_.Close();
  }

  void WriteGroup() {
    const ValueList& columns = layout_.column_reductions;
    const std::string length = absl::StrCat(strips_, " * ", lanes_);
    std::vector<std::string> partials;
    for (ValueId id : columns) {
      partials.push_back(
          w_.Scratch(AccumulatorType(kernel_, id, layout_.capacity()),
                     layout_.groups * layout_.capacity() * kStateBytes));
    }
    WriteColumnMerge(partials);
    for (size_t i = 0; i < columns.size(); ++i) {
      w_.Line("auto& ", AccumulatorName(columns[i]), " = ", partials[i],
              "[tile];");
      w_.Line(AccumulatorStart(kernel_, columns[i], length));
    }
    const std::string each = w_.parameters().Size(
        "group", CeilDiv(kernel_.row_count(), layout_.groups));
    w_.Line("const idx last_row = lesser((tile + 1) * ", each, ", ",
            w_.parameters().Size("rows", kernel_.row_count()), ");");
    w_.Open("for (idx row = tile * ", each, "; row < last_row; ++row)");
    WriteRow("row");
    FlushAccumulators(w_, columns, length, "row");
    w_.Close();
    FlushAccumulators(w_, columns, length);
  }

  void WriteColumnMerge(const std::vector<std::string>& partials) {
    const ValueList& columns = layout_.column_reductions;
    w_.Open("if (", w_.StageNumber(), " == 1)");
    DecodeStrip("tile");
    StartAccumulators(w_, columns, layout_.lanes, "n");
    w_.Open("for (idx g = 0; g < ",
            w_.parameters().Size("groups", layout_.groups), "; ++g)");
    for (size_t i = 0; i < columns.size(); ++i) {
      w_.Line("TA_LANES(n) ", AccumulatorName(columns[i]), ".merge(j, ",
              partials[i], "[g].get(at + j));");
    }
    w_.Close();
    WriteStrip(w_, {.lane = layout_.lane,
                    .capacity = layout_.lanes,
                    .stores = layout_.passes.column_stores});
    w_.Line("continue;");
    w_.Close();
  }

  const Kernel& kernel_;
  const Layout& layout_;
  Writer w_;
  const std::string lanes_;
  const std::string strips_;
  std::string cuts_;
};

}  // namespace

Verdict ScheduleRow(const Kernel& kernel, VarId lane, const Target& target) {
  Layout layout = ChooseLayout(kernel, lane, target);
  if (!layout.column_reductions.empty() && !layout.cached) {
    return Refusal{"the sums of its columns would not stay in cache"};
  }
  const double seconds = Estimate(layout.work, target, layout.stages[0].tiles,
                                  static_cast<int>(layout.stages.size()));
  return Proposal{seconds, [kernel, layout = std::move(layout)] {
                    return RowWriter(kernel, layout).Write();
                  }};
}

}  // namespace tarry::codegen::cpu
