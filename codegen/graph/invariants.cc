#include "codegen/graph/invariants.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "codegen/graph/expansions.h"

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

// On a GPU, a product with a vector becomes a sum, and so does not count.
std::vector<bool> FindStoredForLibraries(const ir::Graph& body,
                                         bool sums_products) {
  std::vector<bool> stored(body.size());
  for (NodeId id = body.size(); id-- > 0;) {
    const Node& node = body[id];
    const bool by_vector =
        node.op == Op::kMatmul &&
        std::min(node.shape.back(), node.shape.end()[-2]) == 1;
    const bool opaque = ir::IsLibraryCall(node.op) || ir::HasResults(node.op) ||
                        node.op == Op::kSparse;
    if (node.is_view() ? stored[id] : opaque && !(by_vector && sums_products)) {
      for (const NodeId operand : node.operands) stored[operand] = true;
    }
  }
  return stored;
}

class Sinker {
 public:
  Sinker(const ir::Graph& graph, const std::vector<Sinking>& sinkings,
         const std::vector<bool>& expands, Node& loop)
      : graph_(graph), sinkings_(sinkings), expands_(expands), loop_(loop) {}

  // Gives the loop its new operands.
  ir::Region Run(const Target& target) && {
    ir::Region region = ir::Region::Of(loop_);
    const auto given = std::exchange(loop_.operands, {});
    std::vector<NodeId> ids(region.body.size());
    const std::vector<bool> stored =
        FindStoredForLibraries(region.body, target.kind == Target::kCuda);
    const auto invariants =
        absl::MakeSpan(given).subspan(region.first_invariant());
    invariants_ = {invariants.begin(), invariants.end()};
    for (int i = 0; i < std::ssize(given); ++i) {
      const NodeId input = region.body.inputs[i].node;
      ids[input] = i < region.first_invariant()
                       ? Pass(given[i], region.body[input])
                       : Inside(given[i], !stored[input]);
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

  NodeId Inside(NodeId id, bool may_expand) {
    if (const auto found = inside_.find(id); found != inside_.end())
      return found->second;
    Node node = graph_[id];
    const bool sinks =
        sinkings_[id].depth > 0 || (may_expand && expands_[id]) ||
        (node.is_view() && invariants_.contains(node.operands[0]));
    if (!sinks) return inside_[id] = Pass(id, node);
    for (NodeId& operand : node.operands) operand = Inside(operand, may_expand);
    return inside_[id] = body_.Append(std::move(node));
  }

  const ir::Graph& graph_;
  const std::vector<Sinking>& sinkings_;
  const std::vector<bool>& expands_;
  Node& loop_;
  absl::flat_hash_set<NodeId> invariants_;
  ir::Graph body_;
  absl::flat_hash_map<NodeId, NodeId> inside_;
};

}  // namespace

ir::Graph SinkInvariants(const ir::Graph& graph, const Target& target,
                         std::deque<ir::Region>& regions) {
  ir::Graph sunk = graph;
  std::vector<Sinking> sinkings;
  const std::vector<bool> expands = FindExpansions(graph, target);
  // Equal loops stay equal, so that they are merged.
  absl::flat_hash_map<Node, Node> replaced;
  for (Node& node : sunk.nodes) {
    sinkings.push_back(SinkingOf(graph, node, sinkings));
    if (node.op != Op::kLoop) continue;
    const auto [entry, is_new] = replaced.try_emplace(node, node);
    if (is_new) {
      ir::Region region =
          Sinker(graph, sinkings, expands, entry->second).Run(target);
      region.body = SinkInvariants(region.body, target, regions);
      regions.push_back(std::move(region));
      entry->second.attrs[0] = std::bit_cast<int64_t>(&regions.back());
    }
    node = entry->second;
  }
  return sunk;
}

}  // namespace tarry::codegen
