#include "codegen/chains/editor.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "ir/check.h"

namespace tarry::codegen {

using ir::NodeId;

namespace {

// Calls `leave` on each node that `root` needs, after its operands. `is_done`
// must hold for a node once it has been left.
template <typename Operands, typename IsDone, typename Leave>
void PostOrder(NodeId root, Operands operands, IsDone is_done, Leave leave) {
  std::vector<std::pair<NodeId, bool>> stack = {{root, false}};
  absl::flat_hash_set<NodeId> open;
  while (!stack.empty()) {
    const auto [id, entered] = stack.back();
    stack.pop_back();
    if (entered) {
      leave(id);
    } else if (!is_done(id)) {
      TARRY_CHECK(open.insert(id).second);
      stack.emplace_back(id, true);
      const auto all = operands(id);
      for (size_t i = all.size(); i-- > 0;) stack.emplace_back(all[i], false);
    }
  }
}

}  // namespace

Editor::Editor(Uses original)
    : uses_(std::move(original)), graph_(uses_.graph), taken_(graph_.size()) {}

NodeId Editor::BehindViews(NodeId id) const {
  while (graph_[id].is_view()) id = graph_[id].operands[0];
  return id;
}

NodeId Editor::Current(NodeId id) const {
  const auto found = replacements_.find(id);
  return found == replacements_.end() ? id : found->second;
}

void Editor::Replace(NodeId id, const ir::Expression& by) {
  TARRY_CHECK(by.shape() == graph_[id].shape && by.dtype() == graph_[id].dtype);
  Take(id);
  replacements_[id] = by.id();
  absl::flat_hash_set<NodeId> seen;
  NodeId reach = id;
  PostOrder(
      by.id(), [&](NodeId each) { return graph_[each].operands; },
      [&](NodeId each) {
        if (each < original().size()) reach = std::max(reach, each);
        return each < original().size() || seen.contains(each);
      },
      [&](NodeId each) { seen.insert(each); });
  if (reach > id)
    reaches_.insert(std::ranges::upper_bound(reaches_, std::pair(id, reach)),
                    {id, reach});
}

std::vector<uint64_t> Editor::Dependence(
    absl::Span<const NodeId> nodes, absl::Span<const NodeId> marked) const {
  // No node before this depends on one that is marked.
  NodeId floor = std::ranges::min(marked);
  for (size_t i = reaches_.size(); i-- > 0;) {
    if (reaches_[i].second >= floor) floor = std::min(floor, reaches_[i].first);
  }
  absl::flat_hash_map<NodeId, uint64_t> bits;
  for (size_t i = 0; i < marked.size(); ++i)
    bits[marked[i]] |= uint64_t{1} << i % 64;
  const auto operands = [&](NodeId id) {
    return Current(id) == id ? graph_[id].operands
                             : decltype(ir::Node::operands){Current(id)};
  };
  std::vector<uint64_t> found;
  for (const NodeId root : nodes) {
    PostOrder(
        root, operands,
        [&](NodeId id) { return id < floor || bits.contains(id); },
        [&](NodeId id) {
          uint64_t own = 0;
          for (const NodeId operand : operands(id)) own |= bits[operand];
          bits[id] = own;
        });
    found.push_back(bits[root]);
  }
  return found;
}

ir::Graph Editor::Finish() && {
  const auto operands = [&](NodeId id) {
    auto all = graph_[id].operands;
    for (NodeId& operand : all) operand = Current(operand);
    return all;
  };
  std::vector<bool> live(graph_.size());
  for (const NodeId id : graph_.outputs) {
    PostOrder(
        Current(id), operands, [&](NodeId each) -> bool { return live[each]; },
        [&](NodeId each) { live[each] = true; });
  }
  ir::Graph out = {.inputs = graph_.inputs,
                   .scalars = graph_.scalars,
                   .outputs = graph_.outputs};
  std::vector<NodeId> mapped(graph_.size(), -1);
  for (NodeId id = 0; id < original().size(); ++id) {
    const ir::Op op = graph_[id].op;
    if (!live[Current(id)] && op != ir::Op::kInput && op != ir::Op::kScalar)
      continue;
    PostOrder(
        Current(id), operands, [&](NodeId each) { return mapped[each] >= 0; },
        [&](NodeId each) {
          ir::Node node = graph_[each];
          for (NodeId& operand : node.operands)
            operand = mapped[Current(operand)];
          mapped[each] = out.Append(std::move(node));
        });
  }
  for (ir::InputInfo& input : out.inputs) input.node = mapped[input.node];
  for (NodeId& id : out.scalars) id = mapped[id];
  for (NodeId& id : out.outputs) id = mapped[Current(id)];
  return out;
}

}  // namespace tarry::codegen
