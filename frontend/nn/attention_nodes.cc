#include "frontend/nn/attention_nodes.h"

#include <utility>

#include "frontend/grad/record.h"
#include "frontend/grad/tape.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/transforms/loop_gradient.h"

namespace tarry::frontend {
namespace {

constexpr std::string_view kOp = "scaled_dot_product_attention";

ir::Operation OperationOf(ir::Op op, const ir::Attention& call,
                          const Array& q) {
  return {.op = op,
          .dtype = q.dtype(),
          .math = math_mode(),
          .attrs = call.ToAttrs()};
}

// The node's results as ordinary operations, which have gradients of any order.
std::vector<Array> Composed(const ir::Operation& operation,
                            const std::vector<Array>& operands) {
  ir::Graph graph;
  ir::Node node = {operation};
  for (const Array& x : operands)
    node.operands.push_back(
        graph.Add({.dtype = x.dtype(), .shape = CopyShape(ShapeOf(x))}));
  graph.outputs = ir::ExpandAttention(graph, node, INT64_MAX);
  return Replay(kOp, graph, operands);
}

}  // namespace

std::vector<Array> Attend(const ir::Attention& call,
                          const std::vector<Array>& operands) {
  std::vector<Array> results = MakeResults(
      kOp, OperationOf(ir::Op::kAttention, call, operands[0]), operands);
  if (!IsRecorded(operands)) return results;
  auto rule = [call](const std::vector<Array>& cotangents,
                     const std::vector<Array>& values,
                     absl::Span<const Array> given, const std::vector<bool>&) {
    std::vector<Array> shares = AttentionGradient(
        call, {given.begin(), given.end()}, values, cotangents[0]);
    shares.resize(given.size());
    return shares;
  };
  return RecordCall({std::move(results), std::move(rule)}, operands);
}

std::vector<Array> AttentionGradient(const ir::Attention& call,
                                     std::vector<Array> operands,
                                     const std::vector<Array>& results,
                                     const Array& cotangent) {
  operands.insert(operands.end(), {results[0], results[1], cotangent});
  const ir::Operation operation =
      OperationOf(ir::Op::kAttentionGradient, call, operands[0]);
  std::vector<Array> shares = MakeResults(kOp, operation, operands);
  if (!IsRecorded(operands)) return shares;
  auto rule = [call, operation](const std::vector<Array>& cotangents,
                                const std::vector<Array>&,
                                absl::Span<const Array> given,
                                const std::vector<bool>& wanted) {
    if (call.dropout > 0 && !call.own_draws && ir::IsHalf(operation.dtype) &&
        operation.math != Math::strict) {
      Fail<ValueError>(kOp, "in ", name(operation.dtype),
                       " with dropout, a second derivative needs Math::strict, "
                       "since cuDNN does not show which weights it drops");
    }
    return Cotangents(
        [&](const Arrays& arrays) { return Composed(operation, arrays); },
        Joined({given}), wanted, cotangents);
  };
  return RecordCall({std::move(shares), std::move(rule)}, operands);
}

}  // namespace tarry::frontend
