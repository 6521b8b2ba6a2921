#include "ir/attention.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tarry::ir {

Attention Attention::Of(const Operation& node) {
  const Attrs& a = node.attrs;
  return {std::bit_cast<double>(a[0]),
          a[1] != 0,
          a[2],
          std::bit_cast<double>(a[3]),
          a[4] != 0,
          a[5] != 0,
          a[6] != 0,
          a[7]};
}

Attrs Attention::ToAttrs() const {
  return {std::bit_cast<int64_t>(scale),
          int{causal},
          window,
          std::bit_cast<int64_t>(dropout),
          int{has_bias},
          int{has_lengths},
          int{own_draws},
          heads_inside};
}

bool IsValidAttention(const Graph& graph, const Node& node) {
  if (node.attrs.size() != Attention().ToAttrs().size() || !IsFloat(node.dtype))
    return false;
  const Attention call = Attention::Of(node);
  const bool gradient = node.op == Op::kAttentionGradient;
  if (std::ssize(node.operands) !=
      (gradient ? call.cotangent() + 1 : call.output()))
    return false;
  const auto operand = [&](int i) -> const Node& {
    return graph[node.operands[i]];
  };
  const auto is = [&](int i, DType dtype, const Shape& shape) {
    return operand(i).dtype == dtype && operand(i).shape == shape;
  };
  const Shape& q = operand(0).shape;
  const Shape& v = operand(2).shape;
  if (q.size() != 4 || v.size() != 4 || v[1] == 0 || q[1] % v[1] != 0 ||
      v[2] == 0)
    return false;
  const Shape scores = {q[0], q[1], q[2], v[2]};
  const Shape output = {q[0], q[1], q[2], v[3]};
  const auto fits = [](int64_t size, int64_t whole) {
    return size == 1 || size == whole;
  };
  return is(1, node.dtype, {q[0], v[1], v[2], q[3]}) &&
         is(2, node.dtype, {q[0], v[1], v[2], v[3]}) &&
         (call.causal || call.window == 0) &&
         (!call.has_bias || (IsFloat(operand(Attention::kBias).dtype) &&
                             std::ranges::equal(operand(Attention::kBias).shape,
                                                scores, fits))) &&
         (!call.has_lengths || is(call.lengths(), i32, {q[0]})) &&
         (call.dropout == 0 || is(call.seed(), u64, {1})) &&
         (!gradient || (is(call.output(), node.dtype, output) &&
                        is(call.cotangent(), node.dtype, output) &&
                        is(call.statistics(), ComputeType(node.dtype),
                           {q[0], q[1], q[2], 1})));
}

std::vector<Operation> AttentionResults(
    const Operation& operation, absl::Span<const Operation* const> operands) {
  const Attention call = Attention::Of(operation);
  const Shape& q = operands[0]->shape;
  std::vector<Operation> results;
  if (operation.op == Op::kAttention) {
    results = {{.dtype = operation.dtype,
                .shape = {q[0], q[1], q[2], operands[2]->shape[3]}},
               {.dtype = ComputeType(operation.dtype),
                .shape = {q[0], q[1], q[2], 1}}};
  } else {
    for (const Operation* x : operands.first(call.lengths()))
      results.push_back({.dtype = x->dtype, .shape = x->shape});
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if ((call.heads_inside >> i & 1) != 0)
      std::swap(results[i].shape[1], results[i].shape[2]);
  }
  return results;
}

}  // namespace tarry::ir
