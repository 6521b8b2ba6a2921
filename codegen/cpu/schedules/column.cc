#include "codegen/cpu/schedules/column.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/cpu/emit/accumulator.h"
#include "codegen/cpu/emit/passes.h"
#include "codegen/cpu/estimate.h"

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

struct ColumnConfig {
  explicit ColumnConfig(const Kernel& kernel) : passes(kernel) {}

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

void ChoosePacked(const Kernel& kernel, ColumnConfig& config) {
  const VarSet columns = kernel.column_set();
  for (VarId var : kernel.rows) {
    if (var == config.lane) continue;
    ValueList packed =
        WorthKeeping(kernel, AllRoots(config.passes), config.lane, kShareCost,
                     [&](ValueId id) {
                       return (kernel[id].vars & Bit(var)) == 0 &&
                              (kernel[id].vars & columns) != 0;
                     });
    const int64_t lanes =
        LanesThatFit(kernel, KeptBytes(kernel, packed), kCachedLanes);
    if (packed.empty() || lanes == 0) continue;
    config.second = var;
    config.packed = std::move(packed);
    config.lanes = lanes;
  }
}

void ChooseKept(const Kernel& kernel, ColumnConfig& config) {
  Passes keeping = config.passes;
  ValueList kept = keeping.ChooseKeeps(kernel, config.lane);
  const int64_t lanes =
      LanesThatFit(kernel, KeptBytes(kernel, kept), config.lanes);
  if (lanes == 0) return;
  config.passes = std::move(keeping);
  config.kept = std::move(kept);
  config.lanes = lanes;
}

// Names the kind of kernel, and gives it a strip's length to start from.
void Classify(const Kernel& kernel, ColumnConfig& config) {
  config.name = "contraction";
  config.lanes = kCachedLanes;
  const VarSet all = kernel.row_set() | kernel.column_set();
  int64_t accumulators = 1;
  const auto note_access = [&](Index index) {
    if (kernel.indices.vars(index) != all || config.name == "column") return;
    const bool streams =
        AccessForm(kernel, index, config.lane) == Form::kVector;
    config.name = streams ? "column" : "row";
    if (streams) config.lanes = kStreamingLanes;
  };
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kLoad) note_access(value.index);
    if (value.kind == Value::kReduce || value.kind == Value::kScan)
      ++accumulators;
  }
  for (const Store& store : kernel.stores) note_access(store.index);
  while (config.lanes > kFewestLanes &&
         config.lanes * (accumulators * kAccumulatorBytes + kernel.size()) >
             kStackBytes) {
    config.lanes /= 2;
  }
}

ColumnConfig ChooseConfig(const Kernel& kernel, VarId lane,
                          const Target& target) {
  ColumnConfig config(kernel);
  config.lane = lane;
  const int64_t extent = kernel.indices.extent(lane);
  const auto passes = static_cast<int64_t>(config.passes.list.size());
  const bool scans = !config.passes.list[0].scans.empty();
  Classify(kernel, config);
  if (config.name == "contraction") ChoosePacked(kernel, config);
  if (config.packed.empty() && passes > 1) ChooseKept(kernel, config);
  const auto count_tiles = [&] {
    int64_t others = kernel.row_count() / extent;
    if (config.second >= 0) {
      const int64_t second = kernel.indices.extent(config.second);
      others = others / second * CeilDiv(second, kPackedRun);
    }
    return others * CeilDiv(extent, config.lanes);
  };
  // A scan is never cut into segments, so narrower tiles must feed the threads.
  while (scans && config.lanes > kCachedLanes &&
         count_tiles() < 2 * target.processors) {
    config.lanes /= 2;
  }
  config.tiles = count_tiles();

  config.work = LoopWork(kernel, lane, config.lanes, config.packed);
  if (!scans && config.packed.empty() && config.kept.empty()) {
    config.segments = Segments(config.work, config.tiles,
                               CeilDiv(kernel.column_count(), kFlushPeriod));
  }
  const int64_t together = config.segments > 1 ? 1 : config.tiles;
  if (config.work.bytes_read / together > target.cache_bytes) {
    config.work.bytes_read *= passes;
  }
  const int64_t blocks = WorthwhileBlocks(config.work);
  config.stages = {{config.tiles * config.segments, blocks}};
  if (config.segments > 1) {
    config.stages.resize(passes, config.stages.front());
    config.stages.resize(config.passes.SplitLaunches(),
                         {config.tiles, CeilDiv(config.tiles, 4)});
  }
  return config;
}

class ColumnWriter {
 public:
  ColumnWriter(const Kernel& kernel, const ColumnConfig& config)
      : kernel_(kernel),
        config_(config),
        w_(kernel, config.stages),
        columns_(w_.parameters().Size("columns", kernel.column_count())) {}

  Emitted Write() {
    DecodeTile();
    if (config_.second >= 0) {
      WritePacking();
      const std::string second = VarName(config_.second);
      w_.For(second, "run",
             absl::StrCat("lesser(run + ", kPackedRun, ", ",
                          w_.Extent(config_.second), ")"));
    }
    DeclareByColumn(config_.kept);
    int number = 0;
    for (const Pass& pass : config_.passes.list) {
      StartAccumulators(w_, pass.reductions, config_.lanes, "n");
      StartAccumulators(w_, pass.scans, config_.lanes, "n");
      if (config_.segments > 1 && !pass.reductions.empty()) {
        WriteSegmentPass(pass, number++);
      } else {
        WritePass(pass);
      }
    }
    if (!config_.passes.row_stores.empty()) {
      if (config_.segments > 1) w_.AddIf("first != 0", {loop::Jump::kContinue});
      WriteStrip(w_, {.lane = config_.lane,
                      .capacity = config_.lanes,
                      .stores = config_.passes.row_stores});
    }
    if (config_.second >= 0) w_.Close();

    std::string detail =
        absl::StrCat("vectors across ", config_.lanes, " rows");
    if (config_.segments > 1) {
      absl::StrAppend(&detail, ", ", config_.segments, " segments");
    }
    w_.tags = {"across rows"};
    if (config_.segments > 1) w_.tags.emplace_back("segments");
    if (!config_.packed.empty()) {
      absl::StrAppend(&detail, ", packed operand");
      w_.tags.emplace_back("packed operand");
    }
    return w_.Emit(config_.passes.list[0].scans.empty() ? config_.name : "scan",
                   detail, config_.work);
  }

 private:
  // Defines the row variables, `n`, and the columns [first, last).
  void DecodeTile() {
    if (config_.segments > 1) {
      std::vector<int64_t> spreads;
      for (const Writer::Stage& stage : config_.stages) {
        spreads.push_back(stage.tiles / config_.tiles);
      }
      const int64_t periods = CeilDiv(kernel_.column_count(), kFlushPeriod);
      const std::string length = w_.parameters().Size(
          "length", CeilDiv(periods, config_.segments) * kFlushPeriod);
      w_.Decode("tile", {{"rows", ""},
                         {"first", w_.StagedSize("spread", std::move(spreads)),
                          length}});
      w_.Let("idx", "last",
             absl::StrCat("lesser(first + ", length, ", ", columns_, ")"));
    } else {
      w_.Let("idx", "rows", "tile");
      w_.Let("idx", "first", "0");
      w_.Let("idx", "last", columns_);
    }
    std::vector<VarId> outer = kernel_.rows;
    std::erase(outer, config_.lane);
    std::erase(outer, config_.second);
    std::vector<Digit> digits = w_.Digits(outer);
    const auto add_cut = [&](VarId var, std::string name, int64_t step) {
      digits.push_back({std::move(name),
                        w_.parameters().Size(
                            "cuts", CeilDiv(kernel_.indices.extent(var), step)),
                        absl::StrCat(step)});
    };
    const std::string lane = VarName(config_.lane);
    if (config_.second >= 0) add_cut(config_.second, "run", kPackedRun);
    add_cut(config_.lane, lane, config_.lanes);
    w_.Decode("rows", digits);
    w_.Let("idx", "n",
           absl::StrCat("lesser<idx>(", config_.lanes, ", ",
                        w_.Extent(config_.lane), " - ", lane, ")"));
  }

  void DeclareByColumn(const ValueList& values) {
    for (ValueId id : values) {
      w_.Stack(ArrayType(kernel_[id].dtype), absl::StrCat("k", id),
               {CeilPowerOfTwo(kernel_.column_count()), config_.lanes});
    }
  }

  void WritePacking() {
    DeclareByColumn(config_.packed);
    Pass packing;
    packing.roots = packing.keeps = config_.packed;
    WritePass(packing);
  }

  void WritePass(const Pass& pass) {
    const VarSet columns = kernel_.column_set();
    w_.Hoist(pass.roots, columns | Bit(config_.lane));
    ValueList shared = WorthKeeping(
        kernel_, pass.roots, config_.lane, kShareCost, [&](ValueId id) {
          return w_.Knows(id) || (kernel_[id].vars & columns) == 0;
        });
    KeepStrip(w_, config_.lane, config_.lanes, shared);

    Strip strip{.lane = config_.lane,
                .capacity = config_.lanes,
                .streams = ShouldStream(config_.work),
                .stores = pass.stores,
                .accumulates = pass.reductions};
    for (ValueId id : pass.keeps) {
      strip.keeps.emplace_back(id, absl::StrCat("k", id, "[column][j]"));
    }
    w_.For("column", "first", "last");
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
        std::min(config_.lanes, kernel_.indices.extent(config_.lane));
    const std::string pitch = w_.parameters().Size("pitch", width);
    const std::string segments =
        w_.parameters().Size("segments", config_.segments);
    std::vector<std::string> states;
    for (ValueId id : pass.reductions) {
      states.push_back(
          StateScratch(w_, id, config_.tiles * config_.segments * width));
    }
    w_.If(absl::StrCat(w_.StageNumber(), " == ", number));
    WritePass(pass);
    for (size_t i = 0; i < states.size(); ++i) {
      w_.ForLanes();
      w_.Assign(absl::StrCat(states[i], "[tile * ", pitch, " + j]"),
                absl::StrCat(AccumulatorName(pass.reductions[i]), ".get(j)"));
      w_.Close();
    }
    w_.Add({loop::Jump::kContinue});
    w_.Close();
    w_.For("s", absl::StrCat("rows * ", segments),
           absl::StrCat("(rows + 1) * ", segments));
    for (size_t i = 0; i < states.size(); ++i) {
      w_.ForLanes();
      w_.Call(absl::StrCat(AccumulatorName(pass.reductions[i]), ".merge(j, ",
                           states[i], "[s * ", pitch, " + j])"));
      w_.Close();
    }
    w_.Close();
  }

  const Kernel& kernel_;
  const ColumnConfig& config_;
  Writer w_;
  const std::string columns_;
};

}  // namespace

Verdict ScheduleColumn(const Kernel& kernel, VarId lane, const Target& target) {
  ColumnConfig config = ChooseConfig(kernel, lane, target);
  const double seconds = Estimate(config.work, target, config.stages[0].tiles,
                                  static_cast<int>(config.stages.size()));
  return Proposal{seconds, [kernel, config = std::move(config)] {
                    return ColumnWriter(kernel, config).Write();
                  }};
}

}  // namespace tarry::codegen::cpu
