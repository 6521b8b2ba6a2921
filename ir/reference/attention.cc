#include "ir/reference/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/attention.h"
#include "ir/reference/cursor.h"
#include "ir/reference/library.h"
#include "ir/reference/scalar.h"
#include "ir/results.h"

namespace tarry::ir::reference {
namespace {

// What multiplies the weight at a position, for dropout.
long double Factor(const Attention& call, Literal seed, int64_t position) {
  if (call.dropout == 0) return 1;
  const Literal bits = ApplyScalar(Op::kPhiloxLow, u64, u64,
                                   {seed, Literal::FromInt(position, u64), {}});
  return static_cast<uint32_t>(bits.bits) >= call.least_kept()
             ? 1 / (1.0L - call.dropout)
             : 0;
}

// Turns scores into weights, and gives their log-sum-exp.
long double Normalise(Values& scores) {
  if (std::ranges::count(scores, -INFINITY) == std::ssize(scores)) {
    std::ranges::fill(scores, 0);
    return 0;
  }
  const long double top = std::ranges::max(scores);
  long double total = 0;
  for (long double& x : scores) total += x = std::exp(x - top);
  for (long double& x : scores) x /= total;
  return top + std::log(total);
}

// Rows of a matrix, or of a stack of them.
struct Rows {
  Values values;
  int64_t width = 0;

  long double Dot(int64_t row, const Rows& other, int64_t other_row) const {
    const auto first = values.begin() + row * width;
    return std::inner_product(first, first + width,
                              other.values.begin() + other_row * width, 0.0L);
  }
  void Add(int64_t row, long double factor, const Rows& other,
           int64_t other_row) {
    for (int64_t i = 0; i < width; ++i)
      values[row * width + i] += factor * other.values[other_row * width + i];
  }
};

}  // namespace

void Attend(const Graph& graph, const Node& node,
            absl::Span<const std::byte* const> operands, std::byte* results) {
  const Attention call = Attention::Of(node);
  const bool gradient = node.op == Op::kAttentionGradient;
  const auto shape = [&](int i) { return graph[node.operands[i]].shape; };
  const auto read = [&](int i, bool present = true) {
    return present
               ? Rows{Read(graph[node.operands[i]], operands[i]), shape(i)[3]}
               : Rows();
  };
  const Rows q = read(0), k = read(1), v = read(2);
  const Rows bias = read(Attention::kBias, call.has_bias);
  const Rows g = read(call.cotangent(), gradient);
  const Literal seed =
      call.dropout > 0 ? Literal::Read(operands[call.seed()], u64) : Literal();
  const std::vector<Operation> types = ResultsOf(graph, node);
  std::vector<Rows> out;
  out.reserve(types.size());
  for (const Operation& type : types)
    out.push_back({Values(type.size()), type.shape[3]});

  const int64_t heads = shape(0)[1], queries = shape(0)[2], keys = shape(1)[2];
  Cursor in_bias =
      Cursor::Broadcasting(call.has_bias ? shape(Attention::kBias) : Shape(),
                           {shape(0)[0], heads, queries, keys});
  Values weights(keys);
  Values of_weights(keys);
  std::vector<int64_t> places(keys);
  for (int64_t row = 0; row < shape(0)[0] * heads * queries; ++row) {
    const int64_t first = row / queries / (heads / shape(1)[1]) * keys;
    const int64_t own = row % queries + keys - queries;
    const int64_t length =
        call.has_lengths
            ? Literal::Read(operands[call.lengths()] +
                                row / queries / heads * itemsize(i32),
                            i32)
                  .as_int()
            : keys;
    for (int64_t j = 0; j < keys; ++j) {
      places[j] = in_bias.Next();
      const long double added = call.has_bias ? bias.values[places[j]] : 0;
      const bool hidden = j >= length || (call.causal && j > own) ||
                          (call.window > 0 && j <= own - call.window) ||
                          added == -INFINITY;
      weights[j] =
          hidden ? -INFINITY : call.scale * q.Dot(row, k, first + j) + added;
    }
    const long double statistic = Normalise(weights);
    if (!gradient) out[1].values[row] = statistic;
    long double mean = 0;
    for (int64_t j = 0; j < keys; ++j) {
      const long double factor = Factor(call, seed, row * keys + j);
      if (gradient) {
        out[2].Add(first + j, weights[j] * factor, g, row);
        of_weights[j] = factor * g.Dot(row, v, first + j);
        mean += weights[j] * of_weights[j];
      } else {
        out[0].Add(row, weights[j] * factor, v, first + j);
      }
    }
    for (int64_t j = 0; gradient && j < keys; ++j) {
      const long double of_score = weights[j] * (of_weights[j] - mean);
      out[0].Add(row, of_score * call.scale, k, first + j);
      out[1].Add(first + j, of_score * call.scale, q, row);
      if (call.has_bias) out[3].values[places[j]] += of_score;
    }
  }
  for (size_t i = 0; i < types.size(); ++i)
    results = Write(out[i].values, types[i].dtype, results);
}

}  // namespace tarry::ir::reference
