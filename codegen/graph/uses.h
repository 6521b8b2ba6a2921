#ifndef TARRY_CODEGEN_GRAPH_USES_H_
#define TARRY_CODEGEN_GRAPH_USES_H_

#include <cmath>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/graph.h"
#include "ir/library.h"

namespace tarry::codegen {

// Whether a node only changes or rearranges the elements of this operand.
inline bool PassesOn(const ir::Graph& graph, ir::NodeId node,
                     ir::NodeId operand) {
  return graph[node].size() == graph[operand].size() &&
         graph[node].is_pointwise();
}

// What matching a pattern needs to know about a graph with no dead node.
struct Uses {
  Uses(const ir::Graph& of, absl::Span<const std::optional<double>> scalars)
      : graph(of),
        known_scalars(scalars),
        users(of.size()),
        is_output(of.size()) {
    for (ir::NodeId id : graph.outputs) is_output[id] = true;
    for (ir::NodeId id = 0; id < graph.size(); ++id) {
      for (ir::NodeId operand : graph[id].operands)
        users[operand].push_back(id);
    }
  }

  // The value of a float constant, or of a scalar that is a known_scalar.
  std::optional<double> Value(ir::NodeId id) const {
    return IsLargeFill(id) ? std::nullopt : Known(graph[id]);
  }

  bool IsLargeFill(ir::NodeId id) const {
    const std::optional<double> known = Known(graph[id]);
    return known && std::isfinite(*known) && *known <= ir::kLargeFill;
  }

  const ir::Graph& graph;
  absl::Span<const std::optional<double>> known_scalars;
  std::vector<absl::InlinedVector<ir::NodeId, 2>> users;  // One for each edge.
  std::vector<bool> is_output;

 private:
  std::optional<double> Known(const ir::Node& node) const {
    if (node.op == ir::Op::kConstant && ir::IsFloat(node.dtype)) {
      return ir::Literal{static_cast<uint64_t>(node.attrs[0])}.as_double();
    }
    if (node.op != ir::Op::kScalar || known_scalars.empty())
      return std::nullopt;
    return known_scalars[node.attrs[0]];
  }
};

}  // namespace tarry::codegen

#endif  // TARRY_CODEGEN_GRAPH_USES_H_
