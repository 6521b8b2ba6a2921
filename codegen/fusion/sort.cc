#include "codegen/fusion/sort.h"

#include "codegen/fusion/roots.h"

namespace tarry::codegen {

SortSpec SortCall(const ir::Graph& graph, absl::Span<const ir::NodeId> nodes) {
  const ir::Node& node = graph[nodes[0]];
  const ir::NodeId operand = BeforeReshape(graph, node.operands[0]);
  const ir::ShapeSpan shape = node.shape;
  const int64_t axis = node.attrs[0];
  SortSpec spec = {.dtype = graph[operand].dtype,
                   .outer = ir::ElementCount(shape.first(axis)),
                   .length = shape[axis],
                   .inner = ir::ElementCount(shape.subspan(axis + 1)),
                   .descending = node.attrs[1] != 0,
                   .operand = MemoryOf(graph, operand)};
  for (ir::NodeId id : nodes) {
    (graph[id].op == Op::kSort ? spec.values : spec.positions) = id;
  }
  return spec;
}

}  // namespace tarry::codegen
