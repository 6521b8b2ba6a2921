#include "codegen/fusion/matmul.h"

#include <optional>

#include "ir/index.h"
#include "ir/movement.h"

namespace tarry::codegen {
namespace {

// Longer chains of views are copied, which keeps this linear.
constexpr int kMaxFoldedViews = 8;

std::optional<Gemm::Operand> FoldViews(const ir::Graph& graph, ir::NodeId id) {
  const ir::Shape& shape = graph[id].shape;
  const int rank = graph[id].rank();
  ir::IndexPool pool;
  const ir::Indices coordinates = pool.NewCoordinates(shape);
  ir::Index position = pool.Flatten(coordinates, shape);
  for (int i = 0; i < kMaxFoldedViews && graph[id].is_view(); ++i) {
    const ir::NodeId operand = graph[id].operands[0];
    position = OperandPosition(pool, graph[id], graph[operand], position);
    id = operand;
  }
  if (pool.NonlinearVars(position) != 0) return std::nullopt;

  ir::Shape strides(rank);
  for (int axis = 0, var = 0; axis < rank; ++axis) {
    if (shape[axis] > 1) strides[axis] = pool.Stride(position, var++);
  }
  Gemm::Operand folded = {.buffer = id, .offset = pool[position].constant};
  int64_t inner_batch = 1;
  for (int axis = rank - 3; axis >= 0; inner_batch *= shape[axis--]) {
    if (shape[axis] == 1) continue;
    if (inner_batch == 1) folded.batch_stride = strides[axis];
    if (strides[axis] < 0 ||
        strides[axis] != folded.batch_stride * inner_batch) {
      return std::nullopt;
    }
  }
  for (const bool transposed : {false, true}) {
    const int inner = rank - (transposed ? 2 : 1);
    const int outer = rank - (transposed ? 1 : 2);
    folded.transposed = transposed;
    folded.leading = shape[outer] == 1 ? shape[inner] : strides[outer];
    if ((shape[inner] == 1 || strides[inner] == 1) &&
        folded.leading >= shape[inner]) {
      return folded;
    }
  }
  return std::nullopt;
}

}  // namespace

Gemm::Operand MatmulOperand(const ir::Graph& graph, ir::NodeId operand) {
  const ir::Shape& shape = graph[operand].shape;
  return FoldViews(graph, operand)
      .value_or(Gemm::Operand{.buffer = operand,
                              .batch_stride = shape.back() * shape.end()[-2],
                              .leading = shape.back()});
}

Gemm MatmulCall(const ir::Graph& graph, ir::NodeId matmul) {
  const ir::Node& node = graph[matmul];
  const int64_t m = node.shape.end()[-2];
  const int64_t n = node.shape.back();
  return {.dtype = node.dtype,
          .math = node.math,
          .batch = node.size() / (m * n),
          .m = m,
          .n = n,
          .k = graph[node.operands[0]].shape.back(),
          .a = MatmulOperand(graph, node.operands[0]),
          .b = MatmulOperand(graph, node.operands[1]),
          .c = matmul};
}

}  // namespace tarry::codegen
