#include "ir/region.h"

#include <utility>

namespace tarry::ir {

std::vector<bool> Region::Needed(std::vector<bool> wanted) const {
  std::vector<bool> reached(body.size());
  std::vector<NodeId> unread;
  for (int i = 0; i < std::ssize(body.outputs); ++i) {
    if (i == results() || wanted[i]) unread.push_back(body.outputs[i]);
  }
  while (!unread.empty()) {
    const NodeId id = unread.back();
    unread.pop_back();
    if (reached[id]) continue;
    reached[id] = true;
    const Node& node = body[id];
    unread.insert(unread.end(), node.operands.begin(), node.operands.end());
    if (node.op == Op::kInput && node.attrs[0] >= 1 &&
        node.attrs[0] <= carries) {
      wanted[node.attrs[0] - 1] = true;
      unread.push_back(body.outputs[node.attrs[0] - 1]);
    }
  }
  return wanted;
}

std::vector<Operation> LoopResults(const Operation& loop) {
  const Region& region = Region::Of(loop);
  std::vector<Operation> results;
  for (int i = 0; i < region.results(); ++i) {
    const Node& output = region.body[region.body.outputs[i]];
    Shape& shape = results
                       .emplace_back(Operation{.dtype = output.dtype,
                                               .shape = output.shape})
                       .shape;
    if (i >= region.carries)
      shape.insert(shape.begin(), Region::LengthOf(loop));
  }
  return results;
}

bool IsValidLoop(const Graph& graph, const Node& loop) {
  const Region& region = Region::Of(loop);
  const Graph& body = region.body;
  if (loop.operands.size() != body.inputs.size()) return false;
  for (int i = 0; i < std::ssize(body.inputs); ++i) {
    Operation type = body[body.inputs[i].node];
    const auto matches = [&](const Node& node) {
      return node.dtype == type.dtype && node.shape == type.shape;
    };
    if (i > region.carries && i < region.first_invariant())
      type.shape.insert(type.shape.begin(), Region::LengthOf(loop));
    if (!matches(graph[loop.operands[i]]) ||
        (i >= 1 && i <= region.carries && !matches(body[body.outputs[i - 1]])))
      return false;
  }
  return true;
}

}  // namespace tarry::ir
