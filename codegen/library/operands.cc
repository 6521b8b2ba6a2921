#include "codegen/library/operands.h"

#include "ir/index.h"
#include "ir/library.h"
#include "ir/movement.h"
#include "ir/results.h"

namespace tarry::codegen {

using ir::NodeId;

StridedArray Stored(const ir::Operation& node, NodeId id) {
  return {id, 0, node.shape, ir::RowMajorStrides(node.shape), node.dtype};
}

std::optional<StridedArray> FoldViews(const ir::Graph& graph, NodeId id,
                                      int views) {
  StridedArray array = Stored(graph[id], id);
  ir::IndexPool pool;
  ir::Index position =
      pool.Flatten(pool.NewCoordinates(array.shape), array.shape);
  for (int i = 0; i < views && graph[id].is_view(); ++i) {
    const NodeId operand = graph[id].operands[0];
    position = OperandPosition(pool, graph[id], graph[operand], position);
    id = operand;
  }
  if (pool.NonlinearVars(position) != 0) return std::nullopt;
  array.buffer = id;
  array.offset = pool[position].constant;
  for (int axis = 0, var = 0; axis < std::ssize(array.shape); ++axis) {
    if (array.shape[axis] > 1)
      array.strides[axis] = pool.Stride(position, var++);
  }
  return array;
}

std::optional<StridedArray> FoldDense(const ir::Graph& graph, NodeId id) {
  const std::optional<StridedArray> array = FoldViews(graph, id);
  const bool dense =
      array &&
      array->offset * itemsize(graph[id].dtype) % ir::kVectorBytes == 0 &&
      array->strides == ir::RowMajorStrides(array->shape);
  return dense ? array : std::nullopt;
}

LibraryCall FoldedCall(
    const ir::Graph& graph, const ir::Node& node, NodeId result,
    absl::FunctionRef<std::optional<StridedArray>(size_t)> fold) {
  LibraryCall call = {.operation = node};
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const NodeId id = node.operands[i];
    if (i == 2 && ir::Epilogue::Of(node).scale) {
      call.scale = static_cast<int32_t>(graph[id].attrs[0]);
    } else {
      // A reshape of what must be copied shares that copy.
      const ir::Node& x = graph[id];
      const bool shares =
          x.op == ir::Op::kReshape && graph[x.operands[0]].is_view();
      call.arrays.push_back(
          fold(i).value_or(Stored(x, shares ? x.operands[0] : id)));
    }
  }
  const std::vector<ir::Operation> results =
      ir::HasResults(node.op) ? ir::ResultsOf(graph, node)
                              : std::vector<ir::Operation>{node};
  for (const ir::Operation& each : results)
    call.arrays.push_back(Stored(each, result));
  call.results = results.size();
  return call;
}

}  // namespace tarry::codegen
