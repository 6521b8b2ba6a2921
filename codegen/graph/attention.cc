#include "codegen/graph/attention.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/attention.h"
#include "ir/expression.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Attention;
using ir::Expression;
using ir::Node;
using ir::NodeId;
using ir::Op;

// The scores of one block. On a GPU they must fill the card, and on a CPU they
// should stay in its caches.
constexpr int64_t kScoresOnGpu = int64_t{32} << 20;
constexpr int64_t kScoresOnCpu = int64_t{2} << 20;
// cuDNN plans each length anew, which a short decoding step would not repay.
constexpr int64_t kLeastBytesForOneQuery = 16 << 20;

// With fewer keys, a mask leaves no whole tile out.
constexpr int64_t kLeastKeysToSkip = 1024;
// A tile takes as long with fewer queries than about this.
constexpr int64_t kRowsInTile = 16;

// Bits for the results of a node: those that are used, and those that some view
// wants with the heads inside the positions.
struct Uses {
  int64_t any = 0;
  int64_t heads_inside = 0;
};

std::vector<Uses> FindUses(const ir::Graph& graph) {
  std::vector<Uses> uses(graph.size());
  for (const Node& node : graph.nodes) {
    if (node.op == Op::kResult)
      uses[node.operands[0]].any |= 1 << node.attrs[0];
    if (node.op != Op::kView || graph[node.operands[0]].op != Op::kResult)
      continue;
    const Node& result = graph[node.operands[0]];
    const auto axes = ir::ViewMap::Of(node).axes;
    const auto place = [&](int64_t source) {
      return std::ranges::find_if(axes, [&](auto axis) {
        return axis.step != 0 && axis.source == source;
      });
    };
    if (place(2) < place(1))
      uses[result.operands[0]].heads_inside |= 1 << result.attrs[0];
  }
  return uses;
}

// With dropout it must say the same of a node and of its gradient, since cuDNN
// makes draws of its own.
bool SuitsCudnn(const ir::Graph& graph, const Node& node,
                const Target& target) {
  const Attention call = Attention::Of(node);
  const ir::Shape& q = graph[node.operands[0]].shape;
  const Node& v = graph[node.operands[2]];
  const bool trains = node.op == Op::kAttentionGradient || call.dropout > 0;
  const int64_t widest =
      target.arch == 90 && (!trains || q[3] == v.shape[3]) ? 256 : 128;
  const auto fits = [&](int64_t head) {
    return head > 0 && head % 8 == 0 && head <= widest;
  };
  const bool shifted = call.causal && q[2] != v.shape[2];
  if ((shifted && (q[2] > v.shape[2] || call.has_lengths)) ||
      ((shifted || call.window > 0) && (call.has_bias || call.dropout > 0)) ||
      (q[2] == 1 && (trains || 2 * v.bytes() < kLeastBytesForOneQuery))) {
    return false;
  }
  return target.kind == Target::kCuda && target.arch >= 80 &&
         ir::IsHalf(node.dtype) && node.math != Math::strict &&
         !call.own_draws && v.shape[2] > 1 && fits(q[3]) && fits(v.shape[3]);
}

bool SuitsTiles(const ir::Graph& graph, const Node& node,
                const Target& target) {
  return target.tensor_cores != Target::kUnused && ir::IsHalf(node.dtype) &&
         node.math != Math::strict &&
         std::max(graph[node.operands[0]].shape[3],
                  graph[node.operands[2]].shape[3]) <= Target::kMostTiledWidth;
}

// cuDNN reads all of a mask and skips nothing. A tiled kernel is as quick where
// it skips nothing either, given enough work for it to be chosen.
bool IsQuickerInTiles(const ir::Graph& graph, const Node& node,
                      const Target& target) {
  const Attention call = Attention::Of(node);
  const ir::Shape& q = graph[node.operands[0]].shape;
  const int64_t keys = graph[node.operands[1]].shape[2];
  return node.op == Op::kAttention && call.has_bias && !call.has_lengths &&
         call.dropout == 0 && target.tensor_cores == Target::kWgmma &&
         SuitsTiles(graph, node, target) && keys >= kLeastKeysToSkip &&
         q[0] * q[1] * std::max(q[2], kRowsInTile) * keys >= kScoresOnGpu;
}

// How often a node repeats each head of another, which is given too. Models do
// that to keys and values where attention takes no groups.
std::pair<int64_t, Expression> RepeatedHeads(ir::Graph& graph, NodeId id) {
  const Node merged = graph[id];
  if (merged.op == Op::kReshape) {
    const Expression spread(graph, merged.operands[0]);
    ir::Shape shape = merged.shape;
    if (graph[spread.id()].op == Op::kView && spread.rank() == 5 &&
        ir::ViewMap::Of(graph[spread.id()]).axes[2].step == 0 &&
        spread.shape() == ir::Shape{shape[0], shape[1] / spread.shape(2),
                                    spread.shape(2), shape[2], shape[3]}) {
      shape[1] = spread.shape(1);
      return {spread.shape(2), spread.Slice(2, 0, 1).Reshape(shape)};
    }
  }
  return {1, {graph, id}};
}

void ShareRepeatedHeads(ir::Graph& graph, Node& node) {
  const auto [key_repeats, k] = RepeatedHeads(graph, node.operands[1]);
  const auto [value_repeats, v] = RepeatedHeads(graph, node.operands[2]);
  if (key_repeats != value_repeats) return;
  node.operands[1] = k.id();
  node.operands[2] = v.id();
}

// With every key, in rows of whole vectors.
NodeId AlignedBias(const Expression& bias, int64_t queries, int64_t keys) {
  ir::Shape shape = bias.shape();
  shape[3] = keys;
  const Expression rows = bias.Broadcast(shape);
  shape[3] = ir::RoundUp(keys, ir::kVectorBytes / itemsize(bias.dtype()));
  return rows.Pad(shape)
      .Slice(3, 0, keys)
      .Broadcast({shape[0], shape[1], queries, keys})
      .id();
}

std::vector<NodeId> AddCall(ir::Graph& graph, Node node) {
  const Attention call = Attention::Of(node);
  const auto operand = [&](int i) {
    return Expression(graph, node.operands[i]);
  };
  const int64_t batch = operand(0).shape(0);
  const int64_t queries = operand(0).shape(2);
  const int64_t keys = operand(1).shape(2);
  if (call.has_bias)
    node.operands[Attention::kBias] =
        AlignedBias(operand(Attention::kBias), queries, keys);
  if (call.has_lengths)
    node.operands.push_back(operand(call.lengths())
                                .Integer(queries)
                                .Reshape({1})
                                .Broadcast({batch})
                                .id());
  if (call.dropout > 0)
    node.operands.push_back(operand(call.seed()).Integer(0).Reshape({1}).id());
  std::vector<NodeId> results = ir::AddWithResults(graph, node);
  const bool gradient = node.op == Op::kAttentionGradient;
  for (int i = 0; i < (gradient ? 3 : 1); ++i) {
    Expression result(graph, results[i]);
    if ((call.heads_inside >> i & 1) != 0) result = result.Swap(1, 2);
    if (call.has_lengths) {
      // cuDNN leaves what belongs to padding unwritten.
      const Expression lengths =
          operand(call.lengths()).Cast(i64).Reshape({batch, 1, 1, 1});
      result = Where(
          (i == 0 ? lengths.Integer(0) : result.Iota({keys, 1})) < lengths,
          result, result.Float(0));
    }
    results[i] = result.id();
  }
  return results;
}

}  // namespace

ir::Graph ChooseAttention(const ir::Graph& graph, const Target& target,
                          bool may_call,
                          absl::Span<const ir::Operation> declined) {
  constexpr int64_t kOfBias = 1 << Attention::kBias;
  const std::vector<Uses> uses = FindUses(graph);
  return ir::RewriteResults(graph, [&](ir::Graph& out, NodeId id, Node node) {
    if (node.op != Op::kAttention && node.op != Op::kAttentionGradient)
      return std::vector<NodeId>();
    Attention attention = Attention::Of(node);
    if (node.op == Op::kAttention && attention.dropout == 0)
      ShareRepeatedHeads(out, node);
    attention.heads_inside =
        uses[id].heads_inside & (node.op == Op::kAttention ? 1 : kOfBias - 1);
    Node call = node;
    call.attrs = attention.ToAttrs();
    if (may_call && !IsQuickerInTiles(out, node, target) &&
        SuitsCudnn(out, node, target) && (uses[id].any & kOfBias) == 0 &&
        std::ranges::count(declined, ir::Operation(call)) == 0) {
      return AddCall(out, std::move(call));
    }
    // As one block it is a chain, unless the bias has a gradient as large as
    // the scores.
    if (may_call && SuitsTiles(out, node, target) &&
        (uses[id].any & kOfBias) == 0)
      return ir::ExpandAttention(out, node, INT64_MAX);
    return ir::ExpandAttention(
        out, node, target.kind == Target::kCuda ? kScoresOnGpu : kScoresOnCpu);
  });
}

}  // namespace tarry::codegen
