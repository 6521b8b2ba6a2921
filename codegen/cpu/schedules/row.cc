#include "codegen/cpu/schedules/row.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/accumulator.h"
#include "codegen/cpu/emit/passes.h"
#include "codegen/cpu/estimate.h"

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

struct RowConfig {
  explicit RowConfig(const Kernel& kernel) : passes(kernel) {}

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

// Segments keep nothing between passes, so each computes all that it needs.
double RepeatedCost(const Kernel& kernel, const RowConfig& config) {
  std::vector<bool> known(kernel.size());
  double each = 0;
  for (const Pass& pass : config.passes.list) {
    for (const ValueId id : Reach(kernel, pass.roots, [&](ValueId value) {
           return (kernel[value].vars & Bit(config.lane)) == 0;
         })) {
      if (known[id]) each += LaneCost(kernel, id, config.lane);
      known[id] = true;
    }
  }
  return each * static_cast<double>(kernel.row_count() * kernel.column_count());
}

void ChooseStages(const Kernel& kernel, RowConfig& config) {
  const int64_t rows = kernel.row_count();
  const int64_t blocks = WorthwhileBlocks(config.work);
  if (!config.column_reductions.empty()) {
    const int64_t wanted =
        std::min({kMostGroups, blocks, CeilDiv(rows, kFewestRowsInGroup)});
    config.groups = CeilDiv(rows, CeilDiv(rows, wanted));
    config.stages = {
        {config.groups, config.groups},
        {config.strips, CeilDiv(config.groups, kFewestRowsInGroup)}};
    return;
  }
  config.stages = {{rows * config.segments, blocks}};
  if (config.segments == 1) return;
  config.stages.resize(config.passes.list.size(), config.stages.front());
  config.stages.resize(config.passes.SplitLaunches(), {rows, 1});
}

RowConfig ChooseConfig(const Kernel& kernel, VarId lane, const Target& target) {
  RowConfig config(kernel);
  const int64_t rows = kernel.row_count();
  const int64_t extent = kernel.indices.extent(lane);
  config.lane = lane;
  config.lanes =
      std::min(std::clamp(CeilPowerOfTwo(kernel.column_count()) / kStripsPerRow,
                          kShortRowLanes, kMostLanes),
               std::max(CeilPowerOfTwo(extent), kFewestLanes));
  config.strips =
      kernel.column_count() / extent * CeilDiv(extent, config.lanes);
  config.work = LoopWork(kernel, lane, config.lanes);
  config.work.instructions += WastedLinesCost(kernel);
  for (const Pass& pass : config.passes.list) {
    config.work.instructions +=
        static_cast<double>(rows) *
        static_cast<double>(pass.reductions.size()) *
        (kFoldCost + 4 * static_cast<double>(config.lanes));
    config.column_reductions.insert(config.column_reductions.end(),
                                    pass.column_reductions.begin(),
                                    pass.column_reductions.end());
  }
  if (config.column_reductions.empty()) {
    config.segments = Segments(config.work, rows, config.strips);
  }
  if (config.segments > 1)
    config.work.instructions += RepeatedCost(kernel, config);
  const int64_t room = kSharedCacheFactor * target.cache_bytes;
  config.cached =
      config.work.bytes_read / (config.segments > 1 ? 1 : rows) <= room;
  if (!config.cached) {
    config.work.bytes_read *= static_cast<int64_t>(config.passes.list.size());
  }
  if (config.segments == 1) {
    Passes keeping = config.passes;
    ValueList kept = keeping.ChooseKeeps(kernel, lane);
    // Beyond the core's own cache, computing again is as quick as reading back.
    if (KeptBytes(kernel, kept) * config.capacity() <= kStackBytes) {
      config.passes = std::move(keeping);
      config.kept = std::move(kept);
    }
    config.prefetches =
        rows > 1 && 2 * config.work.bytes_read / rows <= target.cache_bytes;
  }
  ChooseStages(kernel, config);
  return config;
}

class RowWriter {
 public:
  RowWriter(const Kernel& kernel, const RowConfig& config)
      : kernel_(kernel),
        config_(config),
        w_(kernel, config.stages),
        lanes_(absl::StrCat(config.lanes)),
        strips_(w_.parameters().Size("strips", config.strips)) {}

  Emitted Write() {
    for (ValueId id : config_.kept) {
      w_.Stack(ArrayType(kernel_[id].dtype), absl::StrCat("k", id),
               {config_.capacity()});
    }
    if (config_.segments > 1) {
      WriteSegment();
    } else if (config_.groups > 0) {
      WriteGroup();
    } else {
      WriteRow("tile");
    }
    std::string detail =
        absl::StrCat(config_.passes.list.size(),
                     config_.passes.list.size() == 1 ? " pass" : " passes");
    if (config_.segments > 1) {
      absl::StrAppend(&detail, ", ", config_.segments, " segments a row");
      w_.tags.emplace_back("segments");
    } else if (config_.passes.list.size() > 1) {
      absl::StrAppend(&detail,
                      config_.cached ? ", row in cache" : ", streamed");
      w_.tags.emplace_back(config_.cached ? "cached" : "streamed");
    }
    return w_.Emit(config_.column_reductions.empty() ? "row" : "row and column",
                   detail, config_.work);
  }

 private:
  // Defines the column variables, `n` and `at` for the strip of this number.
  void DecodeStrip(std::string_view strip) {
    std::vector<VarId> outer = kernel_.columns;
    std::erase(outer, config_.lane);
    std::vector<Digit> digits = w_.Digits(outer);
    const std::string lane = VarName(config_.lane);
    if (cuts_.empty() && !outer.empty()) {
      cuts_ = w_.parameters().Size(
          "cuts", CeilDiv(kernel_.indices.extent(config_.lane), config_.lanes));
    }
    digits.push_back({lane, cuts_, lanes_});
    w_.Decode(strip, digits);
    w_.Let("idx", "n",
           absl::StrCat("lesser<idx>(", lanes_, ", ", w_.Extent(config_.lane),
                        " - ", lane, ")"));
    w_.Let("idx", "at", absl::StrCat(strip, " * ", lanes_));
  }

  // Runs a pass over strips [first, last), and leaves its results in lane 0.
  void WritePass(const Pass& pass, std::string_view first,
                 std::string_view last) {
    w_.Hoist(pass.roots, kernel_.column_set());
    Strip strip{.lane = config_.lane,
                .capacity = config_.lanes,
                .streams = ShouldStream(config_.work),
                .stores = pass.stores,
                .accumulates = pass.reductions};
    strip.accumulates.insert(strip.accumulates.end(),
                             pass.column_reductions.begin(),
                             pass.column_reductions.end());
    for (ValueId id : pass.keeps) {
      strip.keeps.emplace_back(id, absl::StrCat("k", id, "[at + j]"));
    }
    w_.For("strip", first, last);
    DecodeStrip("strip");
    // Only the first pass reads memory, which would otherwise idle in the rest.
    if (config_.prefetches && &pass == config_.passes.list.data() + 1) {
      Prefetch(w_, config_.lane, kernel_.rows.back(), 1);
    }
    WriteStrip(w_, strip);
    FlushAccumulators(w_, pass.reductions, lanes_, "strip");
    w_.Close();
    FlushAccumulators(w_, pass.reductions, lanes_);
    for (ValueId id : pass.reductions) {
      w_.Call(absl::StrCat("fold<", lanes_, ">(", AccumulatorName(id), ")"));
    }
    for (const auto& [id, element] : strip.keeps) w_.BindElement(id, element);
  }

  void WriteRow(std::string_view row) {
    w_.Decode(row, w_.Digits(kernel_.rows));
    for (const Pass& pass : config_.passes.list) {
      StartAccumulators(w_, pass.reductions, config_.lanes, lanes_);
      WritePass(pass, "0", strips_);
    }
    w_.StoreScalars(config_.passes.row_stores);
  }

  void WriteSegment() {
    const int64_t rows = kernel_.row_count();
    std::vector<int64_t> spreads;
    for (const Writer::Stage& stage : config_.stages) {
      spreads.push_back(stage.tiles / rows);
    }
    const std::string spread = w_.StagedSize("spread", std::move(spreads));
    const std::string segments =
        w_.parameters().Size("segments", config_.segments);
    const std::string length = w_.parameters().Size(
        "length", CeilDiv(config_.strips, config_.segments));
    w_.Decode("tile", {{"row", ""}, {"first", spread, length}});
    w_.Decode("row", w_.Digits(kernel_.rows));
    w_.Let("idx", "last",
           absl::StrCat("lesser(first + ", length, ", ", strips_, ")"));
    int number = 0;
    for (const Pass& pass : config_.passes.list) {
      if (pass.reductions.empty()) {
        WritePass(pass, "first", "last");
        continue;
      }
      StartAccumulators(w_, pass.reductions, config_.lanes, lanes_);
      std::vector<std::string> states;
      for (ValueId id : pass.reductions) {
        states.push_back(StateScratch(w_, id, rows * config_.segments));
      }
      w_.If(absl::StrCat(w_.StageNumber(), " == ", number++));
      WritePass(pass, "first", "last");
      for (size_t i = 0; i < states.size(); ++i) {
        w_.Assign(absl::StrCat(states[i], "[tile]"),
                  absl::StrCat(AccumulatorName(pass.reductions[i]), ".get(0)"));
      }
      w_.Add({loop::Jump::kContinue});
      w_.Close();
      w_.For("s", "0", segments);
      for (size_t i = 0; i < states.size(); ++i) {
        w_.Call(absl::StrCat(AccumulatorName(pass.reductions[i]), ".merge(0, ",
                             states[i], "[row * ", segments, " + s])"));
      }
      w_.Close();
    }
    if (config_.passes.row_stores.empty()) return;
    w_.If("first == 0");
    w_.StoreScalars(config_.passes.row_stores);
    w_.Close();
  }

  void WriteGroup() {
    const ValueList& columns = config_.column_reductions;
    const std::string length = absl::StrCat(strips_, " * ", lanes_);
    std::vector<std::string> partials;
    for (ValueId id : columns) {
      partials.push_back(
          w_.Scratch(AccumulatorType(kernel_, id, config_.capacity()),
                     config_.groups * config_.capacity() * kStateBytes));
    }
    WriteColumnMerge(partials);
    for (size_t i = 0; i < columns.size(); ++i) {
      w_.Variable("auto&", AccumulatorName(columns[i]), partials[i] + "[tile]");
      w_.Call(AccumulatorStart(kernel_, columns[i], length));
    }
    const std::string each = w_.parameters().Size(
        "group", CeilDiv(kernel_.row_count(), config_.groups));
    w_.Let(
        "idx", "last_row",
        absl::StrCat("lesser((tile + 1) * ", each, ", ",
                     w_.parameters().Size("rows", kernel_.row_count()), ")"));
    w_.For("row", absl::StrCat("tile * ", each), "last_row");
    WriteRow("row");
    FlushAccumulators(w_, columns, length, "row");
    w_.Close();
    FlushAccumulators(w_, columns, length);
  }

  void WriteColumnMerge(const std::vector<std::string>& partials) {
    const ValueList& columns = config_.column_reductions;
    w_.If(absl::StrCat(w_.StageNumber(), " == 1"));
    DecodeStrip("tile");
    StartAccumulators(w_, columns, config_.lanes, "n");
    w_.For("g", "0", w_.parameters().Size("groups", config_.groups));
    for (size_t i = 0; i < columns.size(); ++i) {
      w_.ForLanes();
      w_.Call(absl::StrCat(AccumulatorName(columns[i]), ".merge(j, ",
                           partials[i], "[g].get(at + j))"));
      w_.Close();
    }
    w_.Close();
    WriteStrip(w_, {.lane = config_.lane,
                    .capacity = config_.lanes,
                    .stores = config_.passes.column_stores});
    w_.Add({loop::Jump::kContinue});
    w_.Close();
  }

  const Kernel& kernel_;
  const RowConfig& config_;
  Writer w_;
  const std::string lanes_;
  const std::string strips_;
  std::string cuts_;
};

}  // namespace

Verdict ScheduleRow(const Kernel& kernel, VarId lane, const Target& target) {
  RowConfig config = ChooseConfig(kernel, lane, target);
  if (!config.column_reductions.empty() && !config.cached) {
    return Refusal{"the sums of its columns would not stay in cache"};
  }
  const double seconds = Estimate(config.work, target, config.stages[0].tiles,
                                  static_cast<int>(config.stages.size()));
  return Proposal{seconds, [kernel, config = std::move(config)] {
                    return RowWriter(kernel, config).Write();
                  }};
}

}  // namespace tarry::codegen::cpu
