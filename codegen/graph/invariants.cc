#include "codegen/graph/invariants.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

constexpr int64_t kFewElements = 64;
// Of nodes under an invariant, so that a long chain stays outside.
constexpr int kMostDepth = 12;

// How far a node is from what must be passed to the loop. 0 if it must itself.
struct Sinking {
  int depth = 0;
  bool from_numbers = false;
  bool broadcasts = false;
};

Sinking SinkingOf(const ir::Graph& graph, const Node& node,
                  const std::vector<Sinking>& earlier) {
  const bool few = node.size() <= kFewElements;
  if (node.op == Op::kScalar) return {.from_numbers = true};
  if (node.op == Op::kConstant || node.op == Op::kIota)
    return {.depth = 1, .from_numbers = true};
  Sinking sinking = {.depth = 1, .from_numbers = true};
  for (const NodeId id : node.operands) {
    sinking.depth = std::max(sinking.depth, earlier[id].depth + 1);
    sinking.from_numbers &= earlier[id].from_numbers;
    sinking.broadcasts |= node.is_view() && (earlier[id].broadcasts ||
                                             node.size() > graph[id].size());
  }
  const bool sinks = node.is_view()
                         ? few || sinking.broadcasts
                         : ir::Info(node.op).elementwise && few &&
                               sinking.from_numbers && node.op != Op::kSource;
  return sinks && sinking.depth <= kMostDepth ? sinking : Sinking{};
}

class Sinker {
 public:
  Sinker(const ir::Graph& graph, const std::vector<Sinking>& sinkings,
         Node& loop)
      : graph_(graph), sinkings_(sinkings), loop_(loop) {}

  // Gives the loop its new operands.
  ir::Region Run() && {
    ir::Region region = ir::Region::Of(loop_);
    const auto given = std::exchange(loop_.operands, {});
    std::vector<NodeId> ids(region.body.size());
    for (int i = 0; i < std::ssize(given); ++i) {
      const NodeId input = region.body.inputs[i].node;
      ids[input] = i < region.first_invariant()
                       ? Pass(given[i], region.body[input])
                       : Inside(given[i]);
    }
    for (NodeId id = 0; id < region.body.size(); ++id) {
      Node node = region.body[id];
      if (node.op == Op::kInput) continue;
      for (NodeId& operand : node.operands) operand = ids[operand];
      ids[id] = body_.Append(std::move(node));
    }
    for (const NodeId id : region.body.outputs)
      body_.outputs.push_back(ids[id]);
    region.body = std::move(body_);
    return region;
  }

 private:
  NodeId Pass(NodeId id, const Node& type) {
    loop_.operands.push_back(id);
    return body_.Add({.dtype = type.dtype, .shape = type.shape});
  }

  NodeId Inside(NodeId id) {
    if (const auto found = inside_.find(id); found != inside_.end())
      return found->second;
    Node node = graph_[id];
    if (sinkings_[id].depth == 0) return inside_[id] = Pass(id, node);
    for (NodeId& operand : node.operands) operand = Inside(operand);
    return inside_[id] = body_.Append(std::move(node));
  }

  const ir::Graph& graph_;
  const std::vector<Sinking>& sinkings_;
  Node& loop_;
  ir::Graph body_;
  absl::flat_hash_map<NodeId, NodeId> inside_;
};

}  // namespace

ir::Graph SinkInvariants(const ir::Graph& graph,
                         std::deque<ir::Region>& regions) {
  ir::Graph sunk = graph;
  std::vector<Sinking> sinkings;
  // Equal loops stay equal, so that they are merged.
  absl::flat_hash_map<Node, Node> replaced;
  for (Node& node : sunk.nodes) {
    sinkings.push_back(SinkingOf(graph, node, sinkings));
    if (node.op != Op::kLoop) continue;
    const auto [entry, is_new] = replaced.try_emplace(node, node);
    if (is_new) {
      ir::Region region = Sinker(graph, sinkings, entry->second).Run();
      region.body = SinkInvariants(region.body, regions);
      regions.push_back(std::move(region));
      entry->second.attrs[0] = std::bit_cast<int64_t>(&regions.back());
    }
    node = entry->second;
  }
  return sunk;
}

}  // namespace tarry::codegen
