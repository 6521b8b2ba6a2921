#include "ir/graph.h"

namespace tarry::ir {

ViewMap ViewMap::Of(const Attrs& attrs, int view_rank) {
  ViewMap map;
  const int64_t* next = attrs.data();
  for (int axis = 0; axis < view_rank; ++axis, next += 2) {
    map.axes.push_back({next[0], next[1]});
  }
  map.starts.assign(next, attrs.data() + attrs.size());
  return map;
}

Attrs ViewMap::ToAttrs() const {
  Attrs attrs;
  attrs.reserve(2 * axes.size() + starts.size());
  for (const Axis& axis : axes) {
    attrs.push_back(axis.step == 0 ? 0 : axis.source);
    attrs.push_back(axis.step);
  }
  attrs.insert(attrs.end(), starts.begin(), starts.end());
  return attrs;
}

NodeId Graph::Add(Operation operation, absl::Span<const NodeId> operands) {
  const NodeId id = size();
  if (operation.op == Op::kInput) {
    operation.attrs = {static_cast<int64_t>(inputs.size())};
    inputs.push_back({.node = id});
  } else if (operation.op == Op::kScalar) {
    operation.attrs = {static_cast<int64_t>(scalars.size())};
    scalars.push_back(id);
  }
  nodes.push_back({std::move(operation), {operands.begin(), operands.end()}});
  return id;
}

Graph Rewrite(const Graph& graph,
              absl::FunctionRef<NodeId(Graph&, NodeId, Node)> replace) {
  Graph out = {.inputs = graph.inputs,
               .scalars = graph.scalars,
               .outputs = graph.outputs};
  std::vector<NodeId> mapped;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    for (NodeId& operand : node.operands) operand = mapped[operand];
    mapped.push_back(replace(out, id, std::move(node)));
  }
  for (InputInfo& input : out.inputs) input.node = mapped[input.node];
  for (NodeId& id : out.scalars) id = mapped[id];
  for (NodeId& id : out.outputs) id = mapped[id];
  return out;
}

}  // namespace tarry::ir
