// The second half of fusion: merging tasks into kernels by estimated time.
//
// Tasks are taken in order. Each tries to join the kernels that it reads from,
// then kernels that read what it reads. A merge is kept if the result can be
// lowered, a schedule accepts it, and it is estimated to be faster than the two
// apart. Otherwise the reason is kept, for `explain`.

#ifndef TARRY_CODEGEN_FUSION_GROUPS_H_
#define TARRY_CODEGEN_FUSION_GROUPS_H_

#include <optional>
#include <vector>

#include "codegen/fusion/tasks.h"
#include "codegen/kernel.h"
#include "codegen/plan.h"
#include "codegen/schedule.h"

namespace tarry::codegen {

// One kernel, or one step that merges with nothing.
struct Group {
  // Absent for a matmul or a sort, whose nodes are `stored`.
  std::optional<Kernel> kernel;
  Proposal proposal;               // Empty for a matmul.
  std::vector<ir::NodeId> nodes;   // Computed.
  std::vector<ir::NodeId> stored;  // Written to memory.
  std::vector<ir::NodeId> reads;   // Read from memory.
};

struct Fusion {
  // In the order of their last tasks, which need not be an order to run them
  // in.
  std::vector<Group> groups;
  std::vector<Boundary> boundaries;
};

Fusion Fuse(const ir::Graph& graph, const Target& target, bool merge);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_GROUPS_H_
