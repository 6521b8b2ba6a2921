#include "codegen/graph/buckets.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ir/collective.h"
#include "ir/results.h"

namespace tarry::codegen {
namespace {

using ir::Collective;
using ir::Node;
using ir::NodeId;
using ir::Op;

// This much keeps a link busy. A larger bucket would only start later.
constexpr int64_t kBucketBytes = 16 << 20;

struct Stage {
  std::vector<NodeId> bucket;  // Empty in the first stage.
  int64_t bytes = 0;
  // The nodes that depend on this bucket and on no later one.
  std::vector<NodeId> nodes;
};

bool Follows(const ir::Graph& graph, const Node& node, NodeId earlier) {
  const Node& token = graph[node.operands[0]];
  return Collective::Of(node).group == Collective::Of(graph[earlier]).group &&
         (token.op == Op::kScalar ||
          (token.op == Op::kResult && token.operands[0] == earlier));
}

std::vector<Stage> StagesOf(const ir::Graph& graph) {
  std::vector<Stage> stages(1);
  std::vector<size_t> stage_of(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    size_t& stage = stage_of[id];
    if (node.op != Op::kCollective) {
      for (const NodeId x : node.operands) stage = std::max(stage, stage_of[x]);
      stages[stage].nodes.push_back(id);
      continue;
    }
    const NodeId x = node.operands[1];
    const Stage& last = stages.back();
    if (stage_of[x] + 1 == stages.size() ||
        last.bytes + graph[x].bytes() > kBucketBytes ||
        !Follows(graph, node, last.bucket.back()))
      stages.emplace_back();
    stages.back().bucket.push_back(id);
    stages.back().bytes += graph[x].bytes();
    stage = stages.size() - 1;
  }
  return stages;
}

}  // namespace

ir::Graph FillBuckets(const ir::Graph& graph) {
  ir::Graph out = {.inputs = graph.inputs};
  std::vector<NodeId> mapped(graph.size());
  // For a collective, its array and its token.
  std::vector<std::array<NodeId, 2>> results(graph.size());
  for (const auto& [bucket, bytes, nodes] : StagesOf(graph)) {
    if (!bucket.empty()) {
      Node joined = graph[bucket[0]];
      Collective collective = Collective::Of(joined);
      collective.items.clear();
      joined.operands = {mapped[joined.operands[0]]};
      for (const NodeId id : bucket) {
        collective.items.push_back(Collective::Of(graph[id]).items[0]);
        joined.operands.push_back(mapped[graph[id].operands[1]]);
      }
      joined.attrs = collective.ToAttrs();
      const std::vector<NodeId> all = AddWithResults(out, std::move(joined));
      for (size_t i = 0; i < bucket.size(); ++i)
        results[bucket[i]] = {all[i], all.back()};
    }
    for (const NodeId id : nodes) {
      Node node = graph[id];
      if (node.op == Op::kResult &&
          graph[node.operands[0]].op == Op::kCollective) {
        mapped[id] = results[node.operands[0]][node.attrs[0]];
        continue;
      }
      for (NodeId& operand : node.operands) operand = mapped[operand];
      mapped[id] = out.Append(std::move(node));
    }
  }
  for (ir::InputInfo& input : out.inputs) input.node = mapped[input.node];
  for (const NodeId id : graph.scalars) out.scalars.push_back(mapped[id]);
  for (const NodeId id : graph.outputs) out.outputs.push_back(mapped[id]);
  return out;
}

}  // namespace tarry::codegen
