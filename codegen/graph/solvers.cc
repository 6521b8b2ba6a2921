#include "codegen/graph/solvers.h"

#include <utility>
#include <vector>

#include "ir/expression.h"
#include "ir/results.h"
#include "ir/solver.h"

namespace tarry::codegen {

ir::Graph GenerateSmallSolvers(const ir::Graph& graph) {
  return ir::RewriteResults(
      graph, [](ir::Graph& out, ir::NodeId, const ir::Node& node) {
        std::vector<ir::NodeId> parts;
        if (node.op != ir::Op::kSolver) return parts;
        const ir::Solver solver = ir::Solver::Of(node);
        if (!solver.IsSmall(node.dtype)) return parts;
        ir::Node small = node;
        small.op = ir::Op::kSmallSolver;
        small.shape = solver.BatchOf(out[node.operands[0]].shape);
        small.shape.push_back(solver.ResultWidth(node.dtype));
        const ir::Expression all(out, out.Append(std::move(small)));
        const std::vector<ir::Operation> each = solver.Results(node.dtype);
        int64_t start = 0;
        for (const ir::Operation& result : ir::ResultsOf(out, node)) {
          const int64_t width = each[parts.size()].size();
          parts.push_back(all.Slice(-1, start, width)
                              .Reshape(result.shape)
                              .Cast(result.dtype)
                              .id());
          start += width;
        }
        return parts;
      });
}

}  // namespace tarry::codegen
