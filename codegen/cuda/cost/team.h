// How threads share the rows of a reduction. The row, column and contraction
// schedules each choose a Team, and one emitter writes them all.

#ifndef TARRY_CODEGEN_CUDA_COST_TEAM_H_
#define TARRY_CODEGEN_CUDA_COST_TEAM_H_

#include <cstdint>
#include <string>

#include "codegen/cuda/cost/chunk_cost.h"
#include "codegen/cuda/cost/window.h"
#include "codegen/kernel/schedule.h"

namespace tarry::codegen::cuda {

// A block is `across` x `size` x `stacked` threads, fastest first, all powers
// of two. The first and last counts run over rows, and `size` threads share a
// row.
struct Team {
  Lanes lanes;
  int across = 1;
  int size = 1;
  int stacked = 1;
  // The chunks that a thread holds at once. Unless `streamed`, they are its
  // whole share of the row, and the first `whole_chunks` are known to exist.
  int chunks = 1;
  int whole_chunks = 0;
  bool streamed = false;
  // A streamed sum adds this many rounds of chunks before it adds them to its
  // total.
  int rounds_in_batch = 1;
  // The row waits in shared memory as it was loaded, and each pass starts from
  // that.
  bool in_shared = false;
  // The blocks that share a row: a cluster, if it stays on chip, or else
  // `splits` that meet through memory.
  int cluster = 1;
  int64_t splits = 1;
  // If not 0, a block copies this many rounds of rows through shared memory.
  int staged_rounds = 0;
  int resident_blocks = 1;
  // If not 0, a block that has its own data starts fetching that of the block
  // this much later, so that memory stays busy while it computes.
  int64_t prefetch_distance = 0;

  int threads() const { return across * size * stacked; }
  int64_t sharing() const { return splits * cluster * size; }  // One row.
  // Whether each row's unaligned ends are peeled off, so that the rest is read
  // in vectors.
  bool peeled() const { return lanes.anchor != Index{}; }
  int rows_in_block() const { return across * stacked; }
};

// The costs of a chunk of a row, and of a row's own values, for one thread.
struct TeamCost {
  ChunkCost chunk;
  ChunkCost row;
};
TeamCost EstimateTeam(const Kernel& kernel, const Team& team);
double ThreadInstructions(const Kernel& kernel, const Team& team,
                          TeamCost cost);
double TeamSeconds(const Kernel& kernel, const Team& team,
                   const Target& target);

// The shared memory in which a team merges its states.
int64_t MergeBytes(const Kernel& kernel, const Team& team);

// For `explain`.
std::string Describe(const Team& team);
std::vector<std::string_view> TagsOf(const Team& team);

Emitted EmitTeam(const Kernel& kernel, const Team& team, const Target& target,
                 std::string schedule);

}  // namespace tarry::codegen::cuda

#endif  // TARRY_CODEGEN_CUDA_COST_TEAM_H_
