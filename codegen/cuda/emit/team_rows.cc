#include "codegen/cuda/emit/team_rows.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/emit/reducer_text.h"
#include "codegen/cuda/emit/scan_text.h"

namespace tarry::codegen::cuda {

using absl::StrCat;

std::string ColumnTotals(int store) { return StrCat("column", store); }

TeamRows::TeamRows(KernelWriter& writer, const Team& team, TeamPlace& place)
    : writer_(writer),
      kernel_(writer.kernel),
      team_(team),
      place_(place),
      code_(writer.code),
      passes_(PlanPasses(kernel_)),
      row_lanes_(team.lanes.CountIn(kernel_.row_set())),
      stages_(writer, team.lanes),
      edges_(writer, {}, "edge") {
  for (size_t p = 0; p < passes_.list.size(); ++p) {
    states_.emplace_back(writer, team, passes_.list[p].reductions, p,
                         row_lanes_);
  }
  if (team.cluster > 1) code_.Add({loop::Barrier::kClusterArrive});
}

void TeamRows::Prefetch(std::string_view row_block, std::string_view end) {
  code_.If(StrCat(row_block, " < ", end));
  place_.DecodeRow(row_block);
  stages_.Prefetch(place_.columns());
  code_.Close();
}

void TeamRows::AwaitCluster() {
  if (!std::exchange(cluster_started_, true))
    code_.Add({loop::Barrier::kClusterWait});
}

void TeamRows::Write(std::string_view row_block) {
  place_.DecodeRow(row_block);
  if (team_.in_shared) stages_.KeepInShared(place_.columns(), team_.threads());
  // Or the whole cluster would wait for a second trip to memory.
  if (team_.peeled() && team_.cluster > 1) edges_.Prefetch(place_.EdgeChunks());
  if (team_.in_shared) code_.Add({loop::Barrier::kOwnCopies});
  for (size_t p = 0; p < passes_.list.size(); ++p) {
    WritePass(p);
    if (p == 0 && team_.prefetch_distance > 0) {
      const std::string distance =
          writer_.parameters.Size("ahead", team_.prefetch_distance);
      Prefetch(StrCat("(group + ", distance, ")"),
               writer_.parameters.Size("row_blocks", place_.row_blocks()));
    }
    if (!passes_.list[p].reductions.empty()) WriteMerge(p);
  }
  stages_.Write({.stores = passes_.row_stores,
                 .store_guard = team_.cluster > 1
                                    ? "live && member == 0 && part == 0"
                                    : "live && member == 0"});
}

Stage TeamRows::PassStage(size_t p, const std::string& states,
                          StageWriter& stages) {
  const Pass& pass = passes_.list[p];
  const bool in_turn = &stages == &stages_;
  const auto add = [=, this, &pass, &stages] {
    states_[p].Add(states, stages, in_turn);
    for (int store : pass.column_stores) {
      const std::string total = StrCat(
          ColumnTotals(store), team_.lanes.count > 1 ? "[k][l]" : "[k][0]");
      code_.AddIf(
          "live",
          {loop::Call{AddCall(kernel_, kernel_[kernel_.stores[store].value],
                              total, stages, in_turn)}});
    }
  };
  return {
      .chunks = place_.columns(),
      .keep = team_.in_shared && in_turn ? std::vector<ValueId>() : pass.keep,
      .needs = pass.needs,
      .each_lane = add,
      .stores = pass.stores,
      .store_guard = "live",
      .defers_weights = !team_.streamed};
}

void TeamRows::WriteEdges(size_t p, const std::string& states) {
  Stage stage = PassStage(p, states, edges_);
  stage.chunks = place_.EdgeChunks();
  stage.defers_weights = false;
  edges_.Write(stage);
}

void TeamRows::WritePass(size_t p) {
  if (const std::optional<ValueId> scan = passes_.list[p].scan) {
    const std::vector<ValueId> scans = {*scan};
    DeclareScans(scans, team_, writer_, stages_);
    GatherScans(scans, PassStage(p, "", stages_), team_, writer_, stages_);
    code_.Collective(ScanTile(*scan, team_));
    return;
  }
  TeamStates& states = states_[p];
  states.Start(states.total());
  if (team_.streamed) return WriteStreamedPass(p);
  stages_.Write(PassStage(p, states.total(), stages_));
  if (team_.peeled()) WriteEdges(p, states.total());
  states.Seal(states.total());
}

void TeamRows::WriteStreamedPass(size_t p) {
  TeamStates& states = states_[p];
  const Stage stage =
      PassStage(p, states.batched() ? "batch" : states.total(), stages_);
  stages_.WriteInvariants(stage);
  const int64_t batch = int64_t{team_.size} * team_.chunks;
  const std::string first = StrCat("part * ", batch, " + member");
  const std::string& end = place_.columns_text();
  const std::string step =
      writer_.parameters.Size("step", batch * team_.splits);
  const bool nests = states.batched() && team_.rounds_in_batch > 1;
  const std::string stride =
      nests ? StrCat(team_.rounds_in_batch, " * ", step) : step;
  code_.For(nests ? "start" : "first", first, end, stride, loop::For::kRolled);
  if (states.batched()) states.Start("batch");
  if (nests) {
    code_.Let(
        "idx", "stop",
        StrCat(end, " - start < ", stride, " ? ", end, " : start + ", stride));
    code_.For("first", "start", "stop", step, loop::For::kRolled);
  }
  stages_.Write(stage);
  if (nests) code_.Close();
  if (states.batched()) states.AddToTotal("batch");
  code_.Close();
  if (!team_.peeled()) return;
  states.Start("ends");
  WriteEdges(p, "ends");
  states.AddToTotal("ends");
}

void TeamRows::WriteMerge(size_t p) {
  TeamStates& states = states_[p];
  states.MergeInBlock();
  if (team_.cluster > 1) {
    AwaitCluster();
    states.MergeInCluster();
  }
  if (team_.splits > 1) states.MergeInGrid(place_.row_blocks());
  const bool has_lanes = row_lanes_ > 1;
  for (ValueId id : passes_.list[p].reductions) {
    std::string result = states.Result(id, stages_);
    code_.Registers(RegisterType(kernel_[id].dtype), StrCat("v", id),
                    {has_lanes ? row_lanes_ : 0});
    if (has_lanes) code_.Unrolled("l", row_lanes_);
    code_.Assign(states.Field(id), std::move(result));
    if (has_lanes) code_.Close();
    stages_.Define(id, states.Field(id));
    edges_.Define(id, states.Field(id));
  }
}

}  // namespace tarry::codegen::cuda
