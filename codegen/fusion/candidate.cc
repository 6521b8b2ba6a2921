#include "codegen/fusion/candidate.h"

#include <algorithm>
#include <utility>

namespace tarry::codegen {

Candidate::Candidate(const ir::Graph& graph, const Tasks& tasks,
                     std::vector<TaskId> members)
    : graph_(graph), tasks_(tasks), members_(std::move(members)) {
  const auto outside = [this](TaskId id) {
    return !std::ranges::binary_search(members_, id);
  };
  std::vector<ir::NodeId> unread;
  for (TaskId id : members_) {
    const Task& task = tasks.list[id];
    if (!task.is_piece()) own_roots_.insert(task.root);
    if (task.is_piece() || tasks.is_output[task.root] ||
        std::ranges::any_of(tasks.readers[task.root], outside)) {
      stored_.push_back(&task);
    }
    unread.push_back(task.value);
  }
  absl::flat_hash_set<ir::NodeId> seen;
  while (!unread.empty()) {
    const ir::NodeId id = unread.back();
    unread.pop_back();
    if (Loads(id) || !seen.insert(id).second) continue;
    nodes_.push_back(id);
    unread.insert(unread.end(), graph[id].operands.begin(),
                  graph[id].operands.end());
  }
  std::ranges::sort(nodes_);
}

bool Candidate::Loads(ir::NodeId id) const {
  return graph_[id].op == ir::Op::kInput ||
         (tasks_.is_root(id) && !own_roots_.contains(id));
}

}  // namespace tarry::codegen
