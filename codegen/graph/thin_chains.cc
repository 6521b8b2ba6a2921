#include "codegen/graph/thin_chains.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "codegen/graph/products.h"
#include "codegen/graph/reductions.h"
#include "codegen/graph/uses.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

// A thread holds a row of each thin matrix. These are for a shallow factor, for
// the result, for a result that gains less, and for all together.
constexpr int64_t kMostBytesOfFactor = 128;
constexpr int64_t kMostBytesOfResult = 96;
constexpr int64_t kMostBytesOfPoorResult = 64;
constexpr int64_t kMostBytesOfRows = 192;
// A matrix with less than this share of the cache is not worth a compile.
constexpr int64_t kSharesOfCache = 3;
// Shorter sides would leave the card idle, or the threads with little to share.
constexpr int64_t kLeastKeptByProcessor = 4;
constexpr int64_t kLeastSummed = 64;
constexpr size_t kMostNodes = 64;

// What a chain ends in.
struct Sink {
  NodeId matrix;
  int64_t width = 0;  // Of a product.
};

bool IsWideProduct(const ir::Graph& graph, const Node& node) {
  return IsRealProduct(node) && node.math != Math::strict &&
         node.rank() < ir::kMaxRank &&
         (node.dtype == f32 || node.dtype == f64) &&
         graph[node.operands[0]].dtype == node.dtype;
}

std::optional<Sink> SinkOf(const ir::Graph& graph, const Node& node,
                           const Target& target) {
  const int64_t least_kept = kLeastKeptByProcessor * target.processors;
  if (node.op == Op::kReduce) {
    const NodeId x = node.operands[0];
    const int64_t kept = RowsOfPairs(graph, node, target);
    if (kept < 2 * least_kept || graph[x].size() < kLeastSummed * kept)
      return std::nullopt;
    return Sink{x};
  }
  if (!IsWideProduct(graph, node)) return std::nullopt;
  const int64_t rows = node.shape.end()[-2];
  const int64_t width = std::min(rows, node.shape.back());
  const int64_t bytes = width * itemsize(node.dtype);
  if (bytes > (bytes % ir::kVectorBytes == 0 ? kMostBytesOfResult
                                             : kMostBytesOfPoorResult) ||
      node.size() < least_kept * std::max<int64_t>(width, 2) ||
      graph[node.operands[0]].shape.back() < kLeastSummed)
    return std::nullopt;
  return Sink{node.operands[rows == width ? 1 : 0], width};
}

// The products that become sums for this sink, if any do.
std::vector<NodeId> ProductsFor(const Uses& uses, NodeId end,
                                const Target& target) {
  const ir::Graph& graph = uses.graph;
  const std::optional<Sink> sink = SinkOf(graph, graph[end], target);
  if (!sink ||
      graph[sink->matrix].bytes() < target.cache_bytes / kSharesOfCache)
    return {};
  std::vector<NodeId> products;
  int64_t bytes = sink->width * itemsize(graph[end].dtype);
  bool computes = false;
  // The latest comes first, so that a node's users are judged before it.
  std::set<NodeId> unread = {sink->matrix};
  std::set<NodeId> chain = {end};
  while (!unread.empty()) {
    const NodeId id = unread.extract(std::prev(unread.end())).value();
    const Node& node = graph[id];
    if (node.size() != graph[sink->matrix].size() || uses.is_output[id] ||
        !std::ranges::all_of(uses.users[id],
                             [&](NodeId user) { return chain.contains(user); }))
      continue;
    if (IsWideProduct(graph, node)) {
      const int64_t row =
          graph[node.operands[0]].shape.back() * itemsize(node.dtype);
      if (row > kMostBytesOfFactor) continue;
      // TF32 has a tiled kernel for all but a second product.
      if (node.math == Math::fast && sink->width == 0) return {};
      bytes += row;
      products.push_back(id);
    } else if (node.is_view() || ir::Info(node.op).elementwise) {
      computes |= !node.is_view();
      chain.insert(id);
      unread.insert(node.operands.begin(), node.operands.end());
    }
    if (chain.size() > kMostNodes || bytes > kMostBytesOfRows) return {};
  }
  const bool gains =
      !products.empty() ||
      (computes && graph[end].dtype == f32 && bytes <= kMostBytesOfPoorResult);
  if (sink->width > 0 && gains) products.push_back(end);
  return products;
}

}  // namespace

ir::Graph SumThinChains(const ir::Graph& graph, const Target& target) {
  const Uses uses(graph, {});
  std::vector<bool> summed(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId product : ProductsFor(uses, id, target))
      summed[product] = true;
  }
  return ir::Rewrite(graph, [&](ir::Graph& to, NodeId id, Node node) {
    return summed[id] ? AsSum(to, node) : to.Append(std::move(node));
  });
}

}  // namespace tarry::codegen
