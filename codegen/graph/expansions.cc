#include "codegen/graph/expansions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "codegen/kernel/cost.h"
#include "ir/expression.h"

namespace tarry::codegen {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

constexpr int64_t kLeastGrowth = 16;
constexpr int64_t kMostTerms = 8;
// Of the target's nominal rate, a kernel's arithmetic gets about this share.
constexpr double kEfficiency = 0.6;

bool IsShortSum(const ir::Graph& graph, const Node& node) {
  return node.op == Op::kReduce && node.combiner() == ir::Combiner::kSum &&
         std::has_single_bit(static_cast<uint64_t>(node.attrs[1])) &&
         graph[node.operands[0]].size() <= kMostTerms * node.size();
}

constexpr NodeId kNoReader = -1;
constexpr NodeId kSeveralKernels = -2;

// For each node, a reduction that it is inlined into, if any others run along
// the same axes and so can share that one's kernel.
std::vector<NodeId> FindReaders(const ir::Graph& graph) {
  std::vector<NodeId> readers(graph.size(), kNoReader);
  const auto alike = [&](const Node& a, const Node& b) {
    return a.attrs[1] == b.attrs[1] &&
           graph[a.operands[0]].shape == graph[b.operands[0]].shape;
  };
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    const NodeId reader = node.op == Op::kReduce ? id
                          : node.is_pointwise()  ? readers[id]
                                                 : kNoReader;
    if (reader == kNoReader) continue;
    for (const NodeId operand : node.operands) {
      NodeId& known = readers[operand];
      const bool joins =
          known == kNoReader ||
          (known >= 0 && reader >= 0 && alike(graph[known], graph[reader]));
      known = joins ? reader : kSeveralKernels;
    }
  }
  return readers;
}

}  // namespace

std::vector<bool> FindExpansions(const ir::Graph& graph, const Target& target) {
  struct Cone {
    int64_t bytes = 0;        // Of what it is computed from.
    double instructions = 0;  // For each element.
  };
  std::vector<Cone> cones(graph.size());
  std::vector<bool> expands(graph.size());
  const double affordable =
      kEfficiency * target.instructions_per_second / target.bytes_per_second;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.operands.empty() || node.bytes() <= target.cache_bytes) continue;
    const bool sums = IsShortSum(graph, node);
    const bool applies =
        ir::Info(node.op).elementwise && node.op != Op::kSource;
    if (!sums && !applies && !node.is_view()) continue;
    Cone& cone = cones[id];
    for (const NodeId& x : node.operands) {
      if (&x != std::ranges::find(node.operands, x)) continue;
      cone.bytes += expands[x] ? cones[x].bytes : graph[x].bytes();
      if (expands[x]) cone.instructions += cones[x].instructions;
    }
    if (!node.is_view())
      cone.instructions +=
          InstructionCost(sums ? Op::kAdd : node.op, node.dtype);
    if (sums)
      cone.instructions *= static_cast<double>(
          ir::CeilDiv(graph[node.operands[0]].size(), node.size()));
    expands[id] = cone.bytes <= node.bytes() / kLeastGrowth &&
                  cone.instructions <= affordable * itemsize(node.dtype);
  }
  return expands;
}

ir::Graph WriteOutSharedSums(const ir::Graph& graph, const Target& target) {
  const std::vector<bool> expands = FindExpansions(graph, target);
  if (std::ranges::count(expands, true) == 0) return graph;
  const std::vector<NodeId> readers = FindReaders(graph);
  return ir::Rewrite(graph, [&](ir::Graph& out, NodeId id, Node node) {
    if (!expands[id] || node.op != Op::kReduce ||
        readers[id] != kSeveralKernels || ir::IsNarrow(node.dtype))
      return out.Append(std::move(node));
    const ir::Expression terms(out, node.operands[0], node.math);
    const int axis = std::countr_zero(static_cast<uint64_t>(node.attrs[1]));
    ir::Expression total = terms.Slice(axis, 0, 1);
    for (int64_t i = 1; i < terms.shape(axis); ++i)
      total = total + terms.Slice(axis, i, 1);
    return total.id();
  });
}

}  // namespace tarry::codegen
