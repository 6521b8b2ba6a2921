#include "codegen/cuda/team.h"

#include <algorithm>
#include <bit>

#include "codegen/cost.h"
#include "codegen/cuda/limits.h"
#include "codegen/cuda/reducer_text.h"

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

double TeamSeconds(const Kernel& kernel, const Team& team,
                   const Target& target) {
  constexpr double kChunkInstructions = 4;
  constexpr double kThreadInstructions = 16;
  constexpr double kMergeStepInstructions = 4;
  constexpr double kStagedInstructions = 6;
  TeamCost cost = EstimateTeam(kernel, team);
  if (team.staged_rounds > 0) cost.chunk.cache_time = kStagedInstructions;
  const int64_t sharing = team.splits * team.cluster * team.size;
  const auto threads =
      static_cast<double>(ChunkCount(kernel, kernel.rows, team.lanes)) *
      static_cast<double>(sharing);
  // The ends of a skewed row cost about a third of a chunk.
  const double chunks =
      static_cast<double>(ir::CeilDiv(
          ChunkCount(kernel, kernel.columns, team.lanes), sharing)) +
      (team.lanes.anchor != Index{} ? 0.3 : 0);
  const auto merges = static_cast<double>(
      std::ranges::count(kernel.values(), Value::kReduce, &Value::kind) *
      team.lanes.CountIn(kernel.row_set()) *
      std::countr_zero<unsigned>(team.size));
  Work work = MeasureWork(kernel);
  work.instructions =
      std::max(threads, static_cast<double>(kBusyThreads * target.processors)) *
      (chunks *
           (cost.chunk.total() +
            kChunkInstructions * static_cast<double>(kernel.columns.size())) +
       cost.row.total() + kThreadInstructions +
       merges * kMergeStepInstructions);
  return Seconds(work, target);
}

int64_t MergeBytes(const Kernel& kernel, const Team& team) {
  if (team.across * team.size <= kWarpThreads && team.cluster == 1) return 0;
  int64_t bytes = 0;
  for (const Value& value : kernel.values()) {
    if (value.kind == Value::kReduce) bytes += StateBytesAtMost(kernel, value);
  }
  return bytes * team.lanes.CountIn(kernel.row_set()) * team.across *
         (team.threads() / kWarpThreads +
          (team.cluster > 1 ? team.cluster : 0));
}

bool IsRowMajor(const Kernel& kernel, const Memory& memory, Index index,
                DType dtype) {
  const ir::IndexPool& pool = kernel.indices;
  return kernel.rows.size() == 1 && kernel.columns.size() == 1 &&
         pool.NonlinearVars(index) == 0 && pool.DataValues(index).empty() &&
         pool.Stride(index, kernel.columns[0]) == 1 &&
         pool.Stride(index, kernel.rows[0]) == kernel.column_count() &&
         memory.alignment == ir::kVectorBytes &&
         pool[index].constant * itemsize(dtype) % ir::kVectorBytes == 0;
}

}  // namespace tarry::codegen::cuda
