#include "ir/results.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/attention.h"
#include "ir/collective.h"
#include "ir/fourier.h"
#include "ir/region.h"
#include "ir/solver.h"

namespace tarry::ir {

std::vector<Operation> ResultsOf(const Operation& operation,
                                 absl::Span<const Operation* const> operands) {
  std::vector<Operation> results;
  if (operation.op == Op::kSort) {
    Shape shape = operands[0]->shape;
    shape[operation.attrs[0]] = operation.attrs[2];
    results = {{.dtype = operation.dtype, .shape = shape},
               {.dtype = i64, .shape = shape}};
  } else if (operation.op == Op::kLoop) {
    results = LoopResults(operation);
  } else if (operation.op == Op::kSolver) {
    results = SolverResults(operation, *operands[0]);
  } else if (operation.op == Op::kCollective) {
    results = CollectiveResults(operation, operands);
  } else if (operation.op == Op::kFourier) {
    results = FourierResults(operation, *operands[0]);
  } else {
    results = AttentionResults(operation, operands);
  }
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    results[i].op = Op::kResult;
    results[i].attrs = {i};
  }
  return results;
}

std::vector<Operation> ResultsOf(const Graph& graph, const Node& node) {
  std::vector<const Operation*> operands;
  operands.reserve(node.operands.size());
  for (const NodeId id : node.operands) operands.push_back(&graph[id]);
  return ResultsOf(node, operands);
}

std::optional<int> InPlaceResult(const Operation& operation) {
  if (operation.op == Op::kSolver) return 0;
  if (operation.op == Op::kFourier &&
      Fourier::Of(operation).kind == Fourier::kToReal)
    return 1;
  return std::nullopt;
}

std::vector<NodeId> AddWithResults(Graph& graph, Node node) {
  const NodeId id = graph.Append(std::move(node));
  std::vector<NodeId> results;
  for (Operation& result : ResultsOf(graph, graph[id]))
    results.push_back(graph.Add(std::move(result), {id}));
  return results;
}

Graph RewriteResults(
    const Graph& graph,
    absl::FunctionRef<std::vector<NodeId>(Graph&, NodeId, const Node&)>
        replace) {
  absl::flat_hash_map<NodeId, std::vector<NodeId>> replaced;
  return Rewrite(graph, [&](Graph& out, NodeId id, Node node) {
    if (HasResults(node.op)) {
      if (std::vector<NodeId> results = replace(out, id, node);
          !results.empty()) {
        return (replaced[id] = std::move(results))[0];
      }
    } else if (node.op == Op::kResult) {
      const auto found = replaced.find(graph[id].operands[0]);
      if (found != replaced.end()) return found->second[node.attrs[0]];
    }
    return out.Append(std::move(node));
  });
}

}  // namespace tarry::ir
