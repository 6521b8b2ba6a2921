// EmitTeam, declared in codegen/cuda/team.h.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/column_totals.h"
#include "codegen/cuda/passes.h"
#include "codegen/cuda/reducer_text.h"
#include "codegen/cuda/scan_text.h"
#include "codegen/cuda/spans.h"
#include "codegen/cuda/stage.h"
#include "codegen/cuda/team.h"

namespace tarry::codegen::cuda {
namespace {

using absl::StrCat;

// With this many blocks for each multiprocessor, an uneven start evens out.
constexpr int64_t kManyWaves = 32;

class TeamWriter {
 public:
  TeamWriter(const Kernel& kernel, const Team& team, const Target& target)
      : kernel_(kernel),
        team_(team),
        passes_(PlanPasses(kernel)),
        writer_(kernel, target),
        code_(writer_.code),
        stages_(writer_, team.lanes),
        edges_(writer_, {}, "edge"),
        skewed_(team.lanes.anchor != Index{}),
        row_lanes_(team.lanes.In(kernel.row_set())),
        persistent_(kernel.Has(Value::kColumnReduce)),
        row_chunks_(ChunkCount(kernel, kernel.rows, team.lanes)),
        column_chunks_(ChunkCount(kernel, kernel.columns, team.lanes)),
        row_blocks_(ir::CeilDiv(row_chunks_, team.rows_in_block())) {}

  Emitted Run(std::string schedule) && {
    WritePlace();
    columns_ = ColumnChunks();
    for (size_t p = 0; p < passes_.list.size(); ++p) DeclareStates(p);
    if (team_.cluster > 1) code_.Line("cluster_arrive();");
    if (persistent_) {
      WritePersistent();
    } else if (team_.staged_rounds > 0) {
      WriteStaged();
    } else {
      WriteRows("group");
    }
    const int64_t blocks = Groups() * team_.cluster * team_.splits;
    const int64_t processors = writer_.target.processors;
    Emitted emitted = writer_.Finish(
        std::move(schedule), Describe(team_),
        {blocks, team_.threads(), team_.cluster, team_.resident_blocks,
         !team_.streamed || blocks <= processors ||
             blocks > kManyWaves * processors});
    emitted.scratch_bytes = scratch_bytes_;
    emitted.launches[0].counters = team_.splits > 1 ? row_blocks_ : 0;
    if (persistent_) {
      FinishColumnTotals(kernel_, PartialRows(), partials_, writer_.target,
                         emitted);
    }
    return emitted;
  }

 private:
  // How many sets of blocks work on different rows.
  int64_t Groups() const {
    if (team_.staged_rounds > 0) {
      return ir::CeilDiv(row_blocks_, team_.staged_rounds);
    }
    if (!persistent_) return row_blocks_;
    return std::clamp<int64_t>(
        writer_.target.processors * team_.resident_blocks / team_.cluster, 1,
        row_blocks_);
  }

  int64_t TakeScratch(int64_t bytes) {
    return std::exchange(scratch_bytes_,
                         ir::RoundUp(scratch_bytes_ + bytes, kBufferAlignment));
  }

  std::string Template() const {
    return StrCat(team_.across, ", ", team_.size);
  }

  // Defines `group`, `part` (of the blocks that share rows), and the thread's
  // place in its block: `member` of its team, and `own_row`.
  void WritePlace() {
    if (team_.splits > 1) {
      writer_.Lines(writer_.Divide("block", row_blocks_ * team_.splits,
                                   row_blocks_, "part", "group"));
    } else {
      code_.Line("const idx group = (u32)block / ", team_.cluster, ";");
      code_.Line("const idx part = (u32)block % ", team_.cluster, ";");
    }
    code_.Line("const int member = (u32)thread / ", team_.across, " % ",
               team_.size, ";");
    code_.Line("const int own_row = (u32)thread / ", team_.across * team_.size,
               " * ", team_.across, " + (u32)thread % ", team_.across, ";");
    rows_text_ = writer_.parameters.Size("rows", row_chunks_);
    columns_text_ = skewed_
                        ? "row_chunks"
                        : writer_.parameters.Size("columns", column_chunks_);
    if (skewed_)
      width_text_ = writer_.parameters.Size("width", kernel_.column_count());
  }

  Chunks ColumnChunks() {
    const int64_t sharing = int64_t{team_.size} * team_.cluster;
    Chunks chunks = {
        .vars = kernel_.column_set(),
        .count = team_.chunks,
        .prologue = writer_.Decode(kernel_.columns, team_.lanes, "c",
                                   column_chunks_ + sharing * team_.chunks)};
    if (skewed_) {
      chunks.prologue = {StrCat("const idx i", team_.lanes.var,
                                " = head + c * ", team_.lanes.count, ";")};
    }
    const std::string chunk =
        kernel_.Has(Value::kScan) ? ScanChunk(team_)
        : team_.streamed
            ? StrCat("first + k * ", team_.size)
            : StrCat("k * ", sharing, " + part * ", team_.size, " + member");
    chunks.prologue.insert(chunks.prologue.begin(),
                           StrCat("const idx c = ", chunk, ";"));
    if (team_.whole_chunks < team_.chunks) {
      chunks.guard = StrCat(team_.whole_chunks > 0
                                ? StrCat("k < ", team_.whole_chunks, " || ")
                                : "",
                            "c < ", columns_text_);
    }
    return chunks;
  }

  // The states of a pass's reductions form one struct, so that they are merged
  // with one barrier.
  void DeclareStates(size_t p) {
    const std::vector<ValueId>& reductions = passes_.list[p].reductions;
    if (reductions.empty()) return;
    Code& types = writer_.types;
    const std::string loop = row_lanes_ ? StrCat("for (int l = 0; l < ",
                                                 team_.lanes.count, "; ++l) ")
                                        : "";
    types.Open("struct Pass", p);
    for (ValueId id : reductions) {
      types.Line(StateType(kernel_, kernel_[id]), " v", id,
                 row_lanes_ ? StrCat("[", team_.lanes.count, "]") : "", ";");
    }
    types.Open("TA_FN void reset()");
    for (ValueId id : reductions) {
      types.Line(loop, Field(id), " = ", EmptyState(kernel_, kernel_[id]), ";");
    }
    types.Close();
    types.Open("TA_FN void merge(const Pass", p, "& other)");
    for (ValueId id : reductions) {
      types.Line(loop, Field(id), ".merge(other.", Field(id), ");");
    }
    types.Close();
    types.Close(";\n");
    if (MergesInBlock()) {
      code_.Line("TA_SHARED(Pass", p, ", slots", p, ", ",
                 team_.threads() / kWarpThreads * team_.across, ");");
    }
    if (team_.cluster > 1) {
      code_.Line("TA_SHARED(Pass", p, ", cluster_slots", p, ", ",
                 team_.cluster * team_.across, ");");
    }
  }

  bool MergesInBlock() const {
    return team_.across * team_.size > kWarpThreads;
  }

  std::string Field(ValueId id) const {
    return StrCat("v", id, row_lanes_ ? "[l]" : "");
  }

  std::string ColumnTotal(int store) const {
    return StrCat("column", store, "[k][", team_.lanes.count > 1 ? "l" : "0",
                  "]");
  }

  // Defines the row variables. A thread past the last row repeats that row,
  // since it must still reach the barriers, but is not `live`.
  void DecodeRow(std::string_view row_block) {
    code_.Line("const idx nominal_row = ", row_block, " * ",
               team_.rows_in_block(), " + own_row;");
    code_.Line(
        "const bool live = ",
        team_.rows_in_block() > 1 ? "nominal_row < " + rows_text_ : "true",
        ";");
    code_.Line("const idx row = live ? nominal_row : ", rows_text_, " - 1;");
    writer_.Lines(
        writer_.Decode(kernel_.rows, team_.lanes, "row", row_chunks_));
    if (!skewed_) return;
    writer_.body.var_name = [this](VarId var) {
      return var == team_.lanes.var ? "0" : StrCat("i", var);
    };
    code_.Line("const idx head = -(",
               writer_.body.IndexText(team_.lanes.anchor), ") & ",
               team_.lanes.count - 1, ";");
    code_.Line("const idx row_chunks = (u64)(", width_text_, " - head) / ",
               team_.lanes.count, team_.lanes.may_straddle ? " - 1;" : ";");
  }

  void PrefetchRows(std::string_view row_block, std::string_view end) {
    code_.Open("if (", row_block, " < ", end, ")");
    DecodeRow(row_block);
    stages_.Prefetch(columns_);
    code_.Close();
  }

  void WriteRows(std::string_view row_block) {
    DecodeRow(row_block);
    if (team_.parked) stages_.Park(columns_);
    // Or the whole cluster would wait for a second trip to memory.
    if (skewed_ && team_.cluster > 1) edges_.Prefetch(EdgeChunks());
    if (team_.parked) code_.Line("finish_copies();");
    for (size_t p = 0; p < passes_.list.size(); ++p) {
      WritePass(p);
      if (p == 0 && team_.prefetch_distance > 0) {
        const std::string distance =
            writer_.parameters.Size("ahead", team_.prefetch_distance);
        PrefetchRows(StrCat("(group + ", distance, ")"),
                     writer_.parameters.Size("row_blocks", row_blocks_));
      }
      if (!passes_.list[p].reductions.empty()) WriteMerge(p);
    }
    stages_.Write({.stores = passes_.row_stores,
                   .store_guard = team_.cluster > 1
                                      ? "live && member == 0 && part == 0"
                                      : "live && member == 0"});
  }

  Stage PassStage(const Pass& pass, const std::string& states,
                  StageWriter& stages) {
    const auto add = [this, &pass, states, &stages] {
      const bool in_turn = &stages == &stages_;
      for (ValueId id : pass.reductions) {
        code_.Line(AddStatement(kernel_, kernel_[id],
                                StrCat(states, ".", Field(id)), stages,
                                in_turn));
      }
      for (int store : pass.column_stores) {
        code_.Line("if (live) ",
                   AddStatement(kernel_, kernel_[kernel_.stores[store].value],
                                ColumnTotal(store), stages, in_turn));
      }
    };
    return {.chunks = columns_,
            .keep = team_.parked && &stages == &stages_ ? std::vector<ValueId>()
                                                        : pass.keep,
            .needs = pass.needs,
            .each_lane = add,
            .stores = pass.stores,
            .store_guard = "live",
            .defers_weights = !team_.streamed};
  }

  // The elements before a skewed row's first whole vector and after its last.
  Chunks EdgeChunks() const {
    const VarId column = team_.lanes.var;
    return {.vars = Bit(column),
            .prologue = {StrCat(
                "const idx i", column,
                " = member < head ? member : member + row_chunks * ",
                team_.lanes.count, ";")},
            .guard = StrCat("part == 0 && i", column, " < ", width_text_)};
  }

  void WriteEdges(const Pass& pass, const std::string& states) {
    Stage stage = PassStage(pass, states, edges_);
    stage.chunks = EdgeChunks();
    stage.defers_weights = false;
    edges_.Write(stage);
  }

  void WritePass(size_t p) {
    const Pass& pass = passes_.list[p];
    if (pass.scan) {
      const std::vector<ValueId> scans = {*pass.scan};
      DeclareScans(scans, team_, writer_, stages_);
      GatherScans(scans, PassStage(pass, "", stages_), team_, writer_, stages_);
      code_.Line(ScanTile(*pass.scan, team_), ";");
      return;
    }
    const std::string total = StrCat("pass", p);
    const auto declare = [&](std::string_view name) {
      if (!pass.reductions.empty()) {
        code_.Line("Pass", p, " ", name, ";");
        code_.Line(name, ".reset();");
      }
    };
    declare(total);
    if (!team_.streamed) {
      stages_.Write(PassStage(pass, total, stages_));
      if (skewed_) WriteEdges(pass, total);
      Seal(pass, total);
      return;
    }
    // Sums are made batch by batch, which keeps their error near a pairwise
    // sum's.
    const bool batched = std::ranges::any_of(pass.reductions, [&](ValueId id) {
      const Combiner combiner = kernel_[id].combiner;
      return ir::IsFloat(kernel_[id].dtype) &&
             (combiner == Combiner::kSum ||
              combiner >= Combiner::kSquaredDeviation);
    });
    const Stage stage = PassStage(pass, batched ? "batch" : total, stages_);
    stages_.WriteInvariants(stage);
    const int64_t batch = int64_t{team_.size} * team_.chunks;
    code_.Line("#pragma unroll 1");
    code_.Open("for (idx first = part * ", batch, " + member; first < ",
               columns_text_, "; first += ",
               writer_.parameters.Size("step", batch * team_.splits), ")");
    if (batched) declare("batch");
    stages_.Write(stage);
    if (batched) {
      Seal(pass, "batch");
      code_.Line(total, ".merge(batch);");
    }
    code_.Close();
    if (!skewed_) return;
    declare("ends");
    WriteEdges(pass, "ends");
    Seal(pass, "ends");
    if (!pass.reductions.empty()) code_.Line(total, ".merge(ends);");
  }

  void Seal(const Pass& pass, std::string_view states) {
    for (ValueId id : pass.reductions) {
      if (kernel_[id].combiner != Combiner::kSquaredDeviation) continue;
      if (row_lanes_) writer_.OpenUnrolled("l", team_.lanes.count);
      code_.Line(states, ".", Field(id), ".seal();");
      if (row_lanes_) code_.Close();
    }
  }

  void WriteMerge(size_t p) {
    const std::string total = StrCat("pass", p);
    if (MergesInBlock()) {
      code_.Line("merge_in_block<", Template(), ">(", total, ", slots", p,
                 ");");
    } else if (team_.size > 1) {
      code_.Line("merge_in_warp<", Template(), ">(", total, ");");
    }
    if (team_.cluster > 1) {
      AwaitCluster();
      code_.Line("merge_in_cluster<", Template(), ", ", team_.cluster, ">(",
                 total, ", cluster_slots", p, ", part);");
    }
    if (team_.splits > 1) WriteGridMerge(p);
    for (ValueId id : passes_.list[p].reductions) {
      const Value& value = kernel_[id];
      std::string centre =
          ir::GivesIndex(value.combiner) ? WorstValue(kernel_, value) : "";
      if (value.combiner >= Combiner::kSquaredDeviation) {
        stages_.Write({.keep = {value.operands[1]}});
        centre = stages_.Name(value.operands[1]);
      }
      code_.Line(RegisterType(value.dtype), " v", id,
                 row_lanes_ ? StrCat("[", team_.lanes.count, "]") : "", ";");
      if (row_lanes_) writer_.OpenUnrolled("l", team_.lanes.count);
      code_.Line(Field(id), " = ", total, ".", Field(id), ".result(", centre,
                 ");");
      if (row_lanes_) code_.Close();
      stages_.Define(id, Field(id));
      edges_.Define(id, Field(id));
    }
  }

  // No block may be written to before it has started.
  void AwaitCluster() {
    if (!std::exchange(cluster_started_, true)) code_.Line("cluster_wait();");
  }

  void WriteGridMerge(size_t p) {
    int64_t bytes = 0;
    for (ValueId id : passes_.list[p].reductions) {
      bytes += StateBytesAtMost(kernel_, kernel_[id]);
    }
    const int64_t states = row_blocks_ * team_.splits * team_.across;
    const std::string partials = writer_.parameters.Scratch(
        "u64",
        TakeScratch(bytes * team_.lanes.CountIn(kernel_.row_set()) * states));
    const std::string splits = writer_.parameters.Size("splits", team_.splits);
    code_.Open("if (!merge_in_grid<", Template(), ">(pass", p, ", slots", p,
               ", (Pass", p, "*)", partials, " + group * ", splits, " * ",
               team_.across, ", ", writer_.parameters.Counters(),
               " + group, part, ", splits, "))");
    code_.Line("return;");
    code_.Close();
  }

  void WriteStaged() {
    const std::vector<std::string> copies_out =
        StageSpans(FindSpans(kernel_), "group",
                   int64_t{team_.rows_in_block()} * team_.staged_rounds,
                   rows_text_, writer_, stages_);
    code_.Line("#pragma unroll 1");
    code_.Open("for (int turn = 0; turn < ", team_.staged_rounds, "; ++turn)");
    WriteRows(StrCat("(group * ", team_.staged_rounds, " + turn)"));
    code_.Close();
    writer_.Lines(copies_out);
  }

  // Each team takes many rows in turn, and gathers its own totals of the
  // columns.
  void WritePersistent() {
    ForEachColumnStore([&](int store, const Value& value) {
      code_.Line(StateType(kernel_, value), " column", store, "[", team_.chunks,
                 "][", team_.lanes.count, "];");
      writer_.OpenUnrolled("i", int64_t{team_.chunks} * team_.lanes.count);
      code_.Line("column", store, "[i / ", team_.lanes.count, "][i % ",
                 team_.lanes.count, "] = ", EmptyState(kernel_, value), ";");
      code_.Close();
    });
    if (team_.cluster > 1) AwaitCluster();
    const std::string groups = writer_.parameters.Size("groups", Groups());
    const std::string end = writer_.parameters.Size("row_blocks", row_blocks_);
    code_.Line("#pragma unroll 1");
    code_.Open("for (idx turn = group; turn < ", end, "; turn += ", groups,
               ")");
    PrefetchRows(StrCat("(turn + ", groups, ")"), end);
    WriteRows("turn");
    // The slots must be read before the next row overwrites them.
    if (team_.cluster > 1) {
      code_.Line("cluster_sync();");
    } else if (MergesInBlock()) {
      code_.Line("__syncthreads();");
    }
    code_.Close();
    WriteColumnTotals();
  }

  template <typename Visit>
  void ForEachColumnStore(Visit visit) const {
    for (const Pass& pass : passes_.list) {
      for (int store : pass.column_stores) {
        visit(store, kernel_[kernel_.stores[store].value]);
      }
    }
  }

  int64_t PartialRows() const { return Groups() * team_.rows_in_block(); }

  void WriteColumnTotals() {
    const int lanes = team_.lanes.count;
    writer_.OpenUnrolled("k", team_.chunks);
    code_.Line(columns_.prologue[0]);
    code_.Line("if (c >= ", columns_text_, ") continue;");
    code_.Line("const idx at = ((group * ", team_.rows_in_block(),
               " + own_row) * ", columns_text_, " + c) * ", lanes, ";");
    ForEachColumnStore([&](int store, const Value& value) {
      const int bytes = itemsize(value.dtype);
      partials_.push_back(
          {store, TakeScratch(PartialRows() * kernel_.column_count() * bytes)});
      const std::string partials = writer_.parameters.Scratch(
          StorageType(value.dtype), partials_.back().offset);
      const int piece = std::min(lanes, ir::kVectorBytes / bytes);
      for (int l = 0; l < lanes; l += piece * bytes < 4 ? 1 : piece) {
        const std::string total = StrCat("column", store, "[k][", l, "].value");
        code_.Line(piece * bytes < 4
                       ? StrCat(partials, "[at + ", l, "] = ", total, ";")
                       : StrCat("store_vector<", piece, ">(", partials,
                                " + at + ", l, ", &", total, ");"));
      }
    });
    code_.Close();
  }

  const Kernel& kernel_;
  const Team& team_;
  Passes passes_;
  KernelWriter writer_;
  Code& code_;
  StageWriter stages_;
  StageWriter edges_;  // For the ends of a skewed row, an element to a thread.
  bool skewed_;
  bool row_lanes_;
  bool persistent_;
  int64_t row_chunks_;
  int64_t column_chunks_;
  int64_t row_blocks_;
  std::string rows_text_;
  std::string columns_text_;
  std::string width_text_;
  Chunks columns_;
  bool cluster_started_ = false;
  int64_t scratch_bytes_ = 0;
  std::vector<PartialTotals> partials_;
};

}  // namespace

Emitted EmitTeam(const Kernel& kernel, const Team& team, const Target& target,
                 std::string schedule) {
  return TeamWriter(kernel, team, target).Run(std::move(schedule));
}

}  // namespace tarry::codegen::cuda
