// ExpandAttention, declared in ir/attention.h.

#include <algorithm>
#include <limits>
#include <optional>

#include "ir/attention.h"
#include "ir/expression.h"

namespace tarry::ir {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();
// Products of thinner blocks are slow.
constexpr int64_t kLeastBlock = 64;

struct Run {
  int64_t start = 0;
  int64_t length = 0;

  int64_t end() const { return start + length; }
};

Expression Part(const Expression& x, Run run, int axis = 2) {
  return x.Slice(axis, run.start, run.length);
}

// Of each query's softmax. A row that is all hidden has 0 and 1.
struct Normaliser {
  Expression top;
  Expression total;
};

class Blocks {
 public:
  Blocks(Graph& graph, const Node& node, int64_t most_scores)
      : call_(Attention::Of(node)),
        dtype_(node.dtype),
        wide_(ComputeType(dtype_)),
        most_scores_(most_scores) {
    for (const NodeId id : node.operands)
      operands_.emplace_back(graph, id, node.math);
  }

  std::vector<Expression> Forward() const {
    std::vector<Expression> outputs;
    std::vector<Expression> statistics;
    for (const Run rows : Cut(queries(), keys())) {
      const Run columns = KeysSeenBy(rows);
      const Expression scores = Scores(rows, columns);
      const Normaliser by = NormaliserOf(scores);
      const Expression weights = Dropped(Weights(scores, by), rows, columns);
      outputs.push_back(Shared(weights.Cast(dtype_), Part(v(), columns)));
      statistics.push_back(by.top + Apply(Op::kLog, {by.total}));
    }
    return {Concat(outputs, 2), Concat(statistics, 2)};
  }

  // Adding up the keys' cotangents over blocks of queries would keep every
  // block's share, so they take a second pass by blocks of keys. With one block
  // the two passes have the same nodes, which simplification merges.
  std::vector<Expression> Backward() const {
    std::vector<Expression> tops, totals, means, of_q, of_k, of_v, of_bias;
    for (const Run rows : Cut(queries(), keys())) {
      const Run columns = KeysSeenBy(rows);
      const Expression scores = Scores(rows, columns);
      const Normaliser by = NormaliserOf(scores);
      const Expression weights = Weights(scores, by);
      const Expression of_weights = OfWeights(rows, columns);
      tops.push_back(by.top);
      totals.push_back(by.total);
      means.push_back((weights * of_weights).Reduce(Combiner::kSum, 3));
      const Expression of_scores = weights * (of_weights - means.back());
      of_q.push_back(
          Shared(Scaled(of_scores).Cast(dtype_), Part(k(), columns)));
      if (call_.has_bias) of_bias.push_back(OfBias(of_scores, columns));
    }
    const Normaliser whole = {Concat(tops, 2), Concat(totals, 2)};
    const Expression mean = Concat(means, 2);
    for (const Run columns : Cut(keys(), queries())) {
      const Run rows = QueriesSeeing(columns);
      const Expression weights =
          Weights(Scores(rows, columns),
                  {Part(whole.top, rows), Part(whole.total, rows)});
      const Expression of_scores =
          weights * (OfWeights(rows, columns) - Part(mean, rows));
      of_k.push_back(OverQueries(Scaled(of_scores), Part(q(), rows)));
      of_v.push_back(OverQueries(Dropped(weights, rows, columns),
                                 Part(cotangent(), rows)));
    }
    std::vector<Expression> results = {Concat(of_q, 2), Concat(of_k, 2),
                                       Concat(of_v, 2)};
    if (call_.has_bias)
      results.push_back(Concat(of_bias, 2)
                            .ReduceTo(Combiner::kSum, bias().shape())
                            .Cast(bias().dtype()));
    return results;
  }

 private:
  const Expression& q() const { return operands_[0]; }
  const Expression& k() const { return operands_[1]; }
  const Expression& v() const { return operands_[2]; }
  const Expression& bias() const { return operands_[Attention::kBias]; }
  const Expression& cotangent() const { return operands_[call_.cotangent()]; }
  int64_t queries() const { return q().shape(2); }
  int64_t keys() const { return k().shape(2); }
  // The key at the position of query 0.
  int64_t lead() const { return keys() - queries(); }

  std::vector<Run> Cut(int64_t length, int64_t across) const {
    const int64_t fit =
        most_scores_ /
        std::max<int64_t>(q().shape(0) * q().shape(1) * across, 1);
    const int64_t size =
        fit >= length ? length : std::max(fit - fit % kLeastBlock, kLeastBlock);
    std::vector<Run> runs = {{0, std::min(size, length)}};
    while (runs.back().end() < length)
      runs.push_back(
          {runs.back().end(), std::min(size, length - runs.back().end())});
    return runs;
  }

  // Never empty. It starts on a whole block, which keeps products aligned.
  static Run Within(int64_t first, int64_t end, int64_t length) {
    first = std::clamp<int64_t>(first, 0, length - 1);
    first -= first % kLeastBlock;
    return {first,
            std::min(RoundUp(std::max(end, first + 1), kLeastBlock), length) -
                first};
  }

  Run KeysSeenBy(Run rows) const {
    if (!call_.causal) return {0, keys()};
    return Within(call_.window > 0 ? rows.start + lead() - call_.window + 1 : 0,
                  rows.end() + lead(), keys());
  }

  Run QueriesSeeing(Run columns) const {
    if (!call_.causal) return {0, queries()};
    return Within(
        columns.start - lead(),
        call_.window > 0 ? columns.end() - lead() + call_.window : queries(),
        queries());
  }

  // The heads that share a key head become rows of one matrix, so that it is
  // read once.
  Expression Grouped(const Expression& x) const {
    const int64_t groups = k().shape(1);
    return x.Reshape(
        {x.shape(0), groups, x.shape(1) / groups * x.shape(2), x.shape(3)});
  }

  // [B, H, R, X] by [B, G, X, Y].
  Expression Shared(const Expression& a, const Expression& b) const {
    return Matmul(Grouped(a), b)
        .Reshape({a.shape(0), a.shape(1), a.shape(2), b.shape(3)});
  }

  // [B, H, R, X] and [B, H, R, Y] give [B, G, X, Y].
  Expression OverQueries(const Expression& a, const Expression& b) const {
    return Matmul(Grouped(a.Cast(dtype_)).Swap(2, 3), Grouped(b));
  }

  // Half-precision results would lose the differences between large scores.
  // TF32 holds every f16 and bf16, so it costs nothing.
  Expression Pairs(const Expression& x, Run rows, const Expression& y,
                   Run columns) const {
    const Expression left = Part(x.Cast(wide_), rows);
    const Expression pairs =
        Shared(IsHalf(dtype_) ? left.With(Math::fast) : left,
               Part(y.Cast(wide_), columns).Swap(2, 3));
    return pairs.With(x.math());
  }

  Expression Scaled(const Expression& x) const {
    return x * x.Float(call_.scale);
  }

  Expression Scores(Run rows, Run columns) const {
    Expression scores = Scaled(Pairs(q(), rows, k(), columns));
    if (call_.has_bias) {
      const Expression whole = bias().Broadcast(
          {bias().shape(0), bias().shape(1), queries(), keys()});
      const Expression added = Part(Part(whole, rows), columns, 3).Cast(wide_);
      // What is hidden may be NaN.
      scores = Where(added == added.Float(kHidden), added, scores + added);
    }
    const auto show_only = [&](const Expression& seen) {
      scores = Where(seen, scores, scores.Float(kHidden));
    };
    const Expression key = Part(q().Iota({keys()}), columns, 0);
    // A slice, unlike a sum, leaves its offset out of the kernel's text.
    const auto line = [&](int64_t start, int64_t length) {
      return q().Iota({start + length}).Slice(0, start, length);
    };
    const auto query = [&](int64_t offset) {
      return line(rows.start + offset, rows.length).Reshape({rows.length, 1});
    };
    if (call_.causal)
      show_only(line(columns.start + queries(), columns.length) <=
                query(keys()));
    if (call_.window > 0)
      show_only(query(keys()) <
                line(columns.start + queries() + call_.window, columns.length));
    if (call_.has_lengths)
      show_only(key < operands_[call_.lengths()].Cast(i64).Reshape(
                          {q().shape(0), 1, 1, 1}));
    return scores;
  }

  static Normaliser NormaliserOf(const Expression& scores) {
    const Expression most = scores.Reduce(Combiner::kMax, 3);
    const Expression blind = most == most.Float(kHidden);
    const Expression top = Where(blind, most.Float(0), most);
    const Expression total =
        Apply(Op::kExp, {scores - top}).Reduce(Combiner::kSum, 3);
    return {top, Where(blind, total.Float(1), total)};
  }

  static Expression Weights(const Expression& scores, const Normaliser& by) {
    return Apply(Op::kExp, {scores - by.top}) * (by.total.Float(1) / by.total);
  }

  Expression Dropped(const Expression& x, Run rows, Run columns) const {
    if (call_.dropout == 0) return x;
    const Expression& seed = operands_[call_.seed()];
    const Expression positions =
        x.Iota({x.shape(0), x.shape(1), queries(), keys()});
    const Expression bits =
        Apply(Op::kPhiloxLow,
              {seed, Part(Part(positions, rows), columns, 3).Cast(u64),
               seed.Integer(0)})
            .Cast(u32);
    return Where(bits.Integer(call_.least_kept()) <= bits,
                 x * x.Float(1 / (1 - call_.dropout)), x.Float(0));
  }

  Expression OfWeights(Run rows, Run columns) const {
    return Dropped(Pairs(cotangent(), rows, v(), columns), rows, columns);
  }

  // A block's share, over all the keys.
  Expression OfBias(const Expression& of_scores, Run columns) const {
    Shape shape = bias().shape();
    if (shape[2] > 1) shape[2] = of_scores.shape(2);
    shape[3] = columns.length;
    const Expression share = of_scores.ReduceTo(Combiner::kSum, shape);
    shape[3] = keys();
    return share.Make(Op::kPad, wide_, shape, {0, 0, 0, columns.start},
                      {share, share.Float(0)});
  }

  const Attention call_;
  const DType dtype_;
  const DType wide_;
  const int64_t most_scores_;
  std::vector<Expression> operands_;
};

}  // namespace

std::vector<NodeId> ExpandAttention(Graph& graph, const Node& node,
                                    int64_t most_scores) {
  const Blocks blocks(graph, node, most_scores);
  return IdsOf(node.op == Op::kAttention ? blocks.Forward()
                                         : blocks.Backward());
}

}  // namespace tarry::ir
