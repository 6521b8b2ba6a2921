#ifndef TARRY_CODEGEN_FUSION_GROUP_H_
#define TARRY_CODEGEN_FUSION_GROUP_H_

#include <memory>
#include <optional>
#include <vector>

#include "codegen/fusion/candidate.h"
#include "codegen/kernel/kernel.h"
#include "codegen/kernel/schedule.h"
#include "codegen/scatter/scatter.h"

namespace tarry::codegen {

// `result` is what the buffer of `base` holds once a patch has run.
struct Takeover {
  ir::NodeId base = 0;
  ir::NodeId result = 0;
};

// One kernel, or one step that merges with nothing.
struct Group {
  // Absent for a library call, a sort or a scatter, which is one node.
  std::optional<Kernel> kernel;
  std::shared_ptr<const Scatter> scatter;
  Proposal proposal;         // Empty for a library call.
  std::optional<Step> call;  // In place of a proposal, for a repeated plan.
  std::vector<ir::NodeId> nodes;   // Computed.
  std::vector<ir::NodeId> stored;  // Written to memory.
  std::vector<ir::NodeId> reads;   // Read from memory, or taken over.
  // Their bases' other readers must run first.
  std::vector<Takeover> takeovers;
  // With no `kernel`: results that may be written over a `base` that nothing
  // else needs.
  std::vector<Takeover> in_place;
};

inline bool IsCollective(const ir::Graph& graph, const Group& group) {
  return !group.nodes.empty() && graph[group.nodes[0]].op == Op::kCollective;
}

Group KernelGroup(const Candidate& candidate, Kernel kernel, Proposal proposal);
// For a library call, a scatter, a sort or a loop.
Group OpaqueGroup(const Candidate& candidate, const Target& target);

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_GROUP_H_
