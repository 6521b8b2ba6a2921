#include "codegen/compile.h"

#include <algorithm>
#include <utility>

#include "codegen/buffers.h"
#include "codegen/fusion/groups.h"
#include "codegen/steps.h"
#include "ir/complex.h"
#include "ir/simplify.h"
#include "ir/verify.h"

namespace tarry::codegen {
namespace {

bool ChecksIndices(const Step& step) {
  const auto* launch = std::get_if<Launch>(&step.action);
  return launch != nullptr &&
         std::ranges::count(launch->arguments, Argument::kIndexError,
                            &Argument::kind) > 0;
}

// Each input that is read and each output that is computed, once.
int64_t MinimumBytes(const ir::Graph& graph, const std::vector<Group>& groups) {
  std::vector<int64_t> bytes(graph.size());
  for (const Group& group : groups) {
    for (ir::NodeId id : group.reads) {
      if (graph[id].op == Op::kInput) bytes[id] = graph[id].bytes();
    }
  }
  for (ir::NodeId id : graph.outputs) {
    if (graph[id].op != Op::kInput) bytes[id] = graph[id].bytes();
  }
  int64_t total = 0;
  for (int64_t part : bytes) total += part;
  return total;
}

}  // namespace

Plan Compile(const ir::Graph& graph, const Target& target,
             const CompileOptions& options) {
  ir::Verify(graph);
  Fusion fusion =
      Fuse(ir::Simplify(ir::ExpandComplex(graph),
                        {.half_matmul = target.kind == Target::kCuda}),
           target, options.fuse);
  ir::Graph& simple = fusion.graph;
  Plan plan = AssignBuffers(
      simple, MakeSteps(simple, fusion.groups, target, options.fuse));

  plan.checks_indices = std::ranges::any_of(plan.steps, ChecksIndices);
  for (const Step& step : plan.steps) {
    plan.bytes_moved += step.report.bytes_read + step.report.bytes_written;
  }
  plan.minimum_bytes = MinimumBytes(simple, fusion.groups);
  plan.boundaries = std::move(fusion.boundaries);
  plan.graph = std::move(simple);
  return plan;
}

}  // namespace tarry::codegen
