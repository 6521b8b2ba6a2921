#include "codegen/graph/thin_chains.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "codegen/graph/products.h"
#include "codegen/graph/reductions.h"
#include "codegen/graph/uses.h"
#include "codegen/library/operands.h"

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
// The widths up to which a lone product in f32 beats a library's nearly empty
// tiles: in any layout, and where each sum runs along the matrix's rows.
constexpr int64_t kMostLoneWidth = 4;
constexpr int64_t kMostLoneWidthAlongRows = 10;
// A matrix with less than this share of the cache is not worth a compile.
constexpr int64_t kSharesOfCache = 3;
// A shorter side would leave the threads with little to share.
constexpr int64_t kLeastSummed = 64;
constexpr size_t kMostNodes = 64;

// What a chain ends in.
struct Sink {
  NodeId matrix;
  // Of a product: its width, and the matrix's axis that it sums.
  int64_t width = 0;
  int summed_axis = 0;
};

bool IsWideProduct(const ir::Graph& graph, const Node& node) {
  return IsRealProduct(node) && node.math != Math::strict &&
         node.rank() < ir::kMaxRank &&
         (node.dtype == f32 || node.dtype == f64) &&
         graph[node.operands[0]].dtype == node.dtype;
}

int64_t BytesOfRow(const Node& node) {
  return node.shape.back() * itemsize(node.dtype);
}

std::optional<Sink> SinkOf(const ir::Graph& graph, const Node& node,
                           const Target& target) {
  if (node.op == Op::kReduce) {
    const NodeId x = node.operands[0];
    const int64_t kept = RowsOfPairs(graph, node, target);
    if (kept < target.LeastContractionRows() ||
        graph[x].size() < kLeastSummed * kept)
      return std::nullopt;
    return Sink{x};
  }
  if (!IsWideProduct(graph, node)) return std::nullopt;
  const int64_t rows = node.shape.end()[-2];
  const int64_t width = std::min(rows, node.shape.back());
  const int64_t bytes = width * itemsize(node.dtype);
  if (bytes > (bytes % ir::kVectorBytes == 0 ? kMostBytesOfResult
                                             : kMostBytesOfPoorResult) ||
      2 * node.size() <
          target.LeastContractionRows() * std::max<int64_t>(width, 2) ||
      graph[node.operands[0]].shape.back() < kLeastSummed)
    return std::nullopt;
  return rows == width ? Sink{node.operands[1], width, node.rank() - 2}
                       : Sink{node.operands[0], width, node.rank() - 1};
}

bool IsQuickerAlone(const ir::Graph& graph, const Node& product,
                    const Sink& sink) {
  const std::optional<StridedArray> matrix = FoldViews(graph, sink.matrix);
  // A matrix that is repeated makes a batch one wide product.
  if (product.dtype != f32 || !matrix ||
      graph[matrix->buffer].size() < graph[sink.matrix].size())
    return false;
  return sink.width <= (matrix->strides[sink.summed_axis] == 1
                            ? kMostLoneWidthAlongRows
                            : kMostLoneWidth);
}

// For each node, whether it follows element by element from a product.
std::vector<bool> FindProductMatrices(const ir::Graph& graph) {
  std::vector<bool> found(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    found[id] = graph[id].op == Op::kMatmul ||
                std::ranges::any_of(graph[id].operands, [&](NodeId operand) {
                  return found[operand] && PassesOn(graph, id, operand);
                });
  }
  return found;
}

// The products that become sums for this sink. None do if the chain would read
// a matrix that is `barred`.
std::vector<NodeId> ProductsFor(const Uses& uses, NodeId end,
                                const std::vector<bool>& barred,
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
    if (node.size() != graph[sink->matrix].size()) continue;
    const bool is_own = !uses.is_output[id] &&
                        std::ranges::all_of(uses.users[id], [&](NodeId user) {
                          return chain.contains(user);
                        });
    if (is_own && IsWideProduct(graph, node) &&
        BytesOfRow(graph[node.operands[0]]) <= kMostBytesOfFactor) {
      // TF32 has a tiled kernel for all but a second product.
      if (node.math == Math::fast && sink->width == 0) return {};
      bytes += BytesOfRow(graph[node.operands[0]]);
      products.push_back(id);
    } else if (is_own && node.is_pointwise()) {
      computes |= !node.is_view();
      chain.insert(id);
      unread.insert(node.operands.begin(), node.operands.end());
    } else if (barred[id]) {
      return {};
    }
    if (chain.size() > kMostNodes || bytes > kMostBytesOfRows) return {};
  }
  if (sink->width == 0) return products;
  if (!products.empty() ||
      (computes && graph[end].dtype == f32 &&
       bytes <= kMostBytesOfPoorResult) ||
      (graph[end].math != Math::fast &&
       IsQuickerAlone(graph, graph[end], *sink)))
    products.push_back(end);
  return products;
}

}  // namespace

std::optional<ir::Graph> SumThinChains(const ir::Graph& graph,
                                       const Target& target,
                                       bool before_blocks) {
  const Uses uses(graph, {});
  const std::vector<bool> barred = before_blocks
                                       ? FindProductMatrices(graph)
                                       : std::vector<bool>(graph.size());
  std::vector<bool> summed(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId product : ProductsFor(uses, id, barred, target))
      summed[product] = true;
  }
  if (std::ranges::count(summed, true) == 0) return std::nullopt;
  return ir::Rewrite(graph, [&](ir::Graph& to, NodeId id, Node node) {
    return summed[id] ? AsSum(to, node) : to.Append(std::move(node));
  });
}

}  // namespace tarry::codegen
