#include "codegen/cuda/cost/team.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "codegen/cuda/cost/limits.h"
#include "codegen/cuda/emit/reducer_text.h"
#include "codegen/kernel/cost.h"

namespace tarry::codegen::cuda {

TeamCost EstimateTeam(const Kernel& kernel, const Team& team) {
  Warp warp;
  warp.Spread(kernel, kernel.rows, team.lanes, [&](int t) {
    return t % team.across + t / (team.across * team.size) * team.across;
  });
  warp.Spread(kernel, kernel.columns, team.lanes,
              [&](int t) { return t / team.across % team.size; });
  const VarSet columns = kernel.column_set();
  return {EstimateChunk(kernel, team.lanes, warp,
                        [&](VarSet vars) { return (vars & columns) != 0; }),
          EstimateChunk(kernel, team.lanes, warp,
                        [&](VarSet vars) { return (vars & columns) == 0; })};
}

double ThreadInstructions(const Kernel& kernel, const Team& team,
                          TeamCost cost) {
  constexpr double kChunkInstructions = 4;
  constexpr double kThreadInstructions = 16;
  constexpr double kMergeStepInstructions = 4;
  constexpr double kStagedInstructions = 6;
  if (team.staged_rounds > 0) cost.chunk.cache_time = kStagedInstructions;
  // The ends of a peeled row cost about a third of a chunk.
  const double chunks =
      static_cast<double>(ir::CeilDiv(
          ChunkCount(kernel, kernel.columns, team.lanes), team.sharing())) +
      (team.lanes.anchor != Index{} ? 0.3 : 0);
  const auto merges = static_cast<double>(
      std::ranges::count(kernel.values(), Value::kReduce, &Value::kind) *
      team.lanes.CountIn(kernel.row_set()) *
      std::countr_zero<unsigned>(team.size));
  return chunks *
             (cost.chunk.total() +
              kChunkInstructions * static_cast<double>(kernel.columns.size())) +
         cost.row.total() + kThreadInstructions +
         merges * kMergeStepInstructions;
}

double TeamSeconds(const Kernel& kernel, const Team& team,
                   const Target& target) {
  const auto threads =
      static_cast<double>(ChunkCount(kernel, kernel.rows, team.lanes)) *
      static_cast<double>(team.sharing());
  Work work = MeasureWork(kernel);
  work.instructions =
      std::max(threads,
               static_cast<double>(target.busy_threads * target.processors)) *
      ThreadInstructions(kernel, team, EstimateTeam(kernel, team));
  return Seconds(work, target);
}

int64_t MergeBytes(const Kernel& kernel, const Team& team) {
  if (team.across * team.size <= kWarpThreads && team.cluster == 1) return 0;
  int64_t bytes = 0;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kReduce) bytes += StateBytesAtMost(kernel, value);
    if (value.kind == Value::kScan) bytes += 3 * itemsize(value.dtype);
  }
  return bytes * team.lanes.CountIn(kernel.row_set()) * team.across *
         (team.threads() / kWarpThreads +
          (team.cluster > 1 ? team.cluster : 0));
}

std::string Describe(const Team& team) {
  std::string text =
      absl::StrCat(team.size, team.size == 1 ? " thread" : " threads");
  if (team.cluster > 1)
    absl::StrAppend(&text, " x a cluster of ", team.cluster);
  absl::StrAppend(&text, team.across > 1 ? " a column" : " a row", ", ");
  if (!team.streamed) {
    absl::StrAppend(&text, team.chunks, " x ", team.lanes.count,
                    " elements each in ",
                    team.in_shared ? "shared memory" : "registers");
  } else {
    absl::StrAppend(&text, "streamed");
  }
  if (team.lanes.anchor != Index{}) text += ", peeled";
  if (team.splits > 1) absl::StrAppend(&text, ", split ", team.splits, " ways");
  return team.staged_rounds > 0 ? text + ", staged in shared memory" : text;
}

std::vector<std::string_view> TagsOf(const Team& team) {
  const std::pair<std::string_view, bool> all[] = {
      {"cluster", team.cluster > 1},    {"streamed", team.streamed},
      {"split", team.splits > 1},       {"staged", team.staged_rounds > 0},
      {"peeled", team.peeled()},        {"kept in shared", team.in_shared},
      {"vectors", team.lanes.count > 1}};
  std::vector<std::string_view> tags;
  for (const auto& [tag, applies] : all) {
    if (applies) tags.push_back(tag);
  }
  return tags;
}

}  // namespace tarry::codegen::cuda
