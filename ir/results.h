// Nodes with several results.

#ifndef TARRY_IR_RESULTS_H_
#define TARRY_IR_RESULTS_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/graph.h"

namespace tarry::ir {

// The kResult operations of a node for which HasResults holds.
std::vector<Operation> ResultsOf(const Graph& graph, const Node& node);
std::vector<Operation> ResultsOf(const Operation& operation,
                                 absl::Span<const Operation* const> operands);

// The result that a library computes in place, from a copy of the first
// operand.
std::optional<int> InPlaceResult(const Operation& operation);

// Appends the node, and gives its results.
std::vector<NodeId> AddWithResults(Graph& graph, Node node);

// Replaces the results of each such node by those that `replace` gives, if it
// gives any. It gets what ir::Rewrite's function does.
Graph RewriteResults(
    const Graph& graph,
    absl::FunctionRef<std::vector<NodeId>(Graph&, NodeId, const Node&)>
        replace);

}  // namespace tarry::ir

#endif  // TARRY_IR_RESULTS_H_
