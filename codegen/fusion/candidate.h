#ifndef TARRY_CODEGEN_FUSION_CANDIDATE_H_
#define TARRY_CODEGEN_FUSION_CANDIDATE_H_

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/fusion/tasks.h"
#include "ir/graph.h"

namespace tarry::codegen {

// Some tasks that might become one kernel.
class Candidate {
 public:
  // `members` are in increasing order.
  Candidate(const ir::Graph& graph, const Tasks& tasks,
            std::vector<TaskId> members);

  const ir::Graph& graph() const { return graph_; }
  const Tasks& tasks() const { return tasks_; }
  const std::vector<TaskId>& members() const { return members_; }

  // Whether the kernel finds the node in memory, and does not compute it.
  bool Loads(ir::NodeId id) const;
  // The members whose values are results, or are read by other kernels.
  const std::vector<const Task*>& stored() const { return stored_; }
  // The nodes that the kernel computes, in increasing order.
  const std::vector<ir::NodeId>& nodes() const { return nodes_; }

 private:
  const ir::Graph& graph_;
  const Tasks& tasks_;
  std::vector<TaskId> members_;
  absl::flat_hash_set<ir::NodeId> own_roots_;
  std::vector<const Task*> stored_;
  std::vector<ir::NodeId> nodes_;
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_FUSION_CANDIDATE_H_
