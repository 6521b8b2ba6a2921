#include "ir/print.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/solver.h"
#include "ir/user_code.h"

namespace tarry::ir {
namespace {

std::string IdList(absl::Span<const NodeId> ids) {
  return absl::StrJoin(ids, ", ", [](std::string* out, NodeId id) {
    absl::StrAppend(out, "%", id);
  });
}

}  // namespace

std::string_view OperationName(const Operation& operation) {
  if (operation.op == Op::kReduce && !operation.attrs.empty()) {
    return CombinerName(operation.combiner());
  }
  if (operation.op == Op::kSource && !operation.attrs.empty()) {
    return SourceFunction::Of(operation.attrs[0]).name;
  }
  if ((operation.op == Op::kSolver || operation.op == Op::kSmallSolver) &&
      !operation.attrs.empty()) {
    return Solver::Of(operation).name();
  }
  return Info(operation.op).name;
}

std::string NodeText(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string text = absl::StrCat(
      "%", id,
      HasResults(node.op) ? "" : ": " + TypeText(node.dtype, node.shape), " = ",
      OperationName(node), "(", IdList(node.operands), ")");
  if (!node.attrs.empty() && node.op != Op::kSource && node.op != Op::kLoop &&
      node.op != Op::kTiles) {
    absl::StrAppend(&text, " {", absl::StrJoin(node.attrs, ", "), "}");
  }
  if (node.math == Math::strict) text += " strict";
  if (node.math == Math::fast) text += " fast";
  return text;
}

std::string GraphText(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    absl::StrAppend(&text, NodeText(graph, id), "\n");
  }
  return absl::StrCat(text, "return ", IdList(graph.outputs), "\n");
}

}  // namespace tarry::ir
