#include "codegen/graph/reductions.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tarry::codegen {

namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

// The first step must shrink the array at least this much.
constexpr int64_t kLeastShrinking = 32;
// A pass that takes fewer launches' time than this is not worth another launch.
constexpr double kLeastLaunches = 2;
// Shorter rows would spend too much of their time on merging and storing.
constexpr int64_t kLeastColumns = 256;
// Keeps the search linear.
constexpr size_t kMostRelated = 16;

// For each node, one that stands for all that elementwise operations and flips
// join it to.
std::vector<NodeId> Families(const ir::Graph& graph) {
  std::vector<NodeId> leader(graph.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](NodeId id) {
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!ir::Info(graph[id].op).elementwise && graph[id].op != Op::kView)
      continue;
    for (const NodeId operand : graph[id].operands) {
      if (graph[operand].shape == graph[id].shape)
        leader[find(id)] = find(operand);
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) leader[id] = find(id);
  return leader;
}

// For each node, the size of the largest that is computed from it.
std::vector<int64_t> LargestDependents(const ir::Graph& graph) {
  std::vector<int64_t> largest(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    for (const NodeId operand : graph[id].operands)
      largest[operand] =
          std::max({largest[operand], largest[id], graph[id].size()});
  }
  return largest;
}

// For each node, whether it is computed in place from a pairing of floats that
// is far larger than both its sides.
std::vector<bool> FindPairs(const ir::Graph& graph) {
  std::vector<bool> pairs(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!node.is_pointwise() && node.op != Op::kReduce) continue;
    const bool applies = ir::Info(node.op).elementwise;
    bool grows = applies && ir::IsFloat(node.dtype);
    for (const NodeId x : node.operands) {
      grows &= graph[x].size() * kLeastShrinking <= node.size();
      if (pairs[x] && graph[x].size() >= node.size() &&
          graph[x].size() <= kLeastShrinking * node.size())
        pairs[id] = true;
    }
    if (grows && node.operands.size() > 1) pairs[id] = true;
  }
  return pairs;
}

// `model` has the shape and the axes of the first step.
NodeId InTwoSteps(ir::Graph& out, Node total, const Node& model) {
  const DType dtype = total.dtype;
  const DType wide = ir::ComputeType(dtype);
  const NodeId x = total.operands[0];
  const NodeId widened =
      out.Add({Op::kCast, wide, Math::standard, out[x].shape}, {x});
  total.dtype = wide;
  total.operands = {out.Add({Op::kReduce,
                             wide,
                             total.math,
                             model.shape,
                             {total.attrs[0], model.attrs[1]}},
                            {widened})};
  return out.Add({Op::kCast, dtype, Math::standard, total.shape},
                 {out.Append(total)});
}

}  // namespace

int64_t RowsOfPairs(const ir::Graph& graph, const Node& reduce,
                    const Target& target) {
  const Node& x = graph[reduce.operands[0]];
  const bool has_enough = reduce.size() >= target.LeastContractionRows();
  if (has_enough || x.size() == 0 || x.rank() == 0 ||
      !reduce.combines(x.rank() - 1) || ir::GivesIndex(reduce.combiner()) ||
      x.shape.back() < kLeastColumns)
    return reduce.size();
  return x.size() / x.shape.back();
}

ir::Graph SplitOuterReductions(ir::Graph graph, const Target& target) {
  const double least_bytes =
      kLeastLaunches * target.launch_seconds * target.bytes_per_second;
  std::vector<NodeId> large;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::kReduce &&
        static_cast<double>(graph[graph[id].operands[0]].bytes()) >=
            least_bytes)
      large.push_back(id);
  }
  if (large.empty()) return graph;
  const std::vector<NodeId> families = Families(graph);
  absl::flat_hash_map<NodeId, std::vector<NodeId>> related;
  for (const NodeId id : large)
    related[families[graph[id].operands[0]]].push_back(id);
  const std::vector<int64_t> largest = LargestDependents(graph);
  absl::flat_hash_map<NodeId, Node> models;
  const std::vector<bool> pairs = FindPairs(graph);
  for (const NodeId id : large) {
    Node first = graph[id];
    const int64_t rows = RowsOfPairs(graph, first, target);
    if (target.kind != Target::kCuda || !pairs[first.operands[0]] ||
        rows == first.size() || rows < target.LeastContractionRows())
      continue;
    first.shape = graph[first.operands[0]].shape;
    first.shape.back() = 1;
    first.attrs[1] = int64_t{1} << (first.rank() - 1);
    models[id] = std::move(first);
  }
  for (const NodeId id : large) {
    const Node& node = graph[id];
    const int64_t size = graph[node.operands[0]].size();
    const std::vector<NodeId>& others = related[families[node.operands[0]]];
    // The statistics of a norm are better off together, in a kernel of their
    // own rows.
    const auto is_applied = [&](NodeId other) {
      return graph[other].shape == node.shape && largest[other] >= size;
    };
    if (ir::GivesIndex(node.combiner()) || others.size() > kMostRelated ||
        std::ranges::any_of(others, is_applied))
      continue;
    for (const NodeId other : others) {
      const int64_t partials = graph[other].size();
      if ((graph[other].attrs[1] & ~node.attrs[1]) == 0 &&
          partials > node.size() && partials * kLeastShrinking <= size)
        models[id] = graph[other];
    }
  }
  if (models.empty()) return graph;
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId id, Node node) {
    const auto model = models.find(id);
    return model == models.end()
               ? out.Append(std::move(node))
               : InTwoSteps(out, std::move(node), model->second);
  });
}

}  // namespace tarry::codegen
