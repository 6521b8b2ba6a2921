#include "codegen/compile.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "codegen/chains/fuse.h"
#include "codegen/fusion/groups.h"
#include "codegen/graph/attention.h"
#include "codegen/graph/buckets.h"
#include "codegen/graph/epilogue.h"
#include "codegen/graph/expansions.h"
#include "codegen/graph/invariants.h"
#include "codegen/graph/layout.h"
#include "codegen/graph/products.h"
#include "codegen/graph/reductions.h"
#include "codegen/graph/selection.h"
#include "codegen/graph/solvers.h"
#include "codegen/graph/thin.h"
#include "codegen/graph/thin_chains.h"
#include "codegen/graph/transforms.h"
#include "codegen/library/descriptor.h"
#include "codegen/plan/buffers.h"
#include "codegen/plan/group_order.h"
#include "codegen/plan/steps.h"
#include "ir/complex.h"
#include "ir/simplify.h"
#include "ir/verify.h"

namespace tarry::codegen {
namespace {

bool ChecksIndices(const Step& step) {
  const auto* call = std::get_if<LibraryCall>(&step.action);
  return call != nullptr ? call->index_flag.has_value() : RaisesFaults(step);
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

ir::Graph Optimize(const ir::Graph& graph, const Target& target,
                   const CompileOptions& options, ChainStorage* storage) {
  const bool cuda = target.kind == Target::kCuda;
  // The CPU widens halves only at the end, so that an epilogue is widened too.
  ir::SimplifyOptions simplify = {
      .f16_products = !cuda || target.Multiplies(f16),
      .bf16_products = !cuda || target.Multiplies(bf16),
      .contract = false};
  const bool extras = options.fuse && options.library_extras;
  ir::Graph real = ir::ExpandComplex(graph);
  const auto has = [&](Op op) {
    return std::ranges::count(real.nodes, op, &ir::Node::op) > 0;
  };
  const auto tidy = [&](const ir::Graph& untidy) {
    return ir::Simplify(untidy, simplify);
  };
  const auto sum_thin_chains = [&](bool before_blocks) {
    if (const auto summed = SumThinChains(real, target, before_blocks))
      real = tidy(*summed);
  };
  const bool chains = extras && storage != nullptr;
  if (options.fuse && has(Op::kCollective)) real = FillBuckets(real);
  if (has(Op::kSolver)) real = GenerateSmallSolvers(real);
  if (extras && has(Op::kSmallSolver)) real = SumTinyProducts(real);
  if (cuda && has(Op::kFourier)) real = FitTransformsToCufft(real);
  if (has(Op::kAttention) || has(Op::kAttentionGradient)) {
    real = ChooseAttention(tidy(real), target, extras, options.declined);
  }
  if (extras && has(Op::kMatmul)) {
    real = tidy(real);
    if (cuda) {
      real = tidy(NarrowProducts(real, target));
      sum_thin_chains(/*before_blocks=*/true);
    }
    if (chains) real = FuseChains(real, graph.known_scalars, target, *storage);
  }
  if (has(Op::kSort)) real = ChooseSelections(real, target, options.fuse);
  if (has(Op::kConvolution)) {
    real = ChooseLayouts(tidy(real), target);
    if (cuda && extras) real = WidenThinConvolutions(real);
  }
  if (cuda && extras && has(Op::kMatmul)) {
    real = tidy(WidenResults(tidy(real)));
    sum_thin_chains(/*before_blocks=*/false);
    real = AlignProducts(SumThinProducts(real, target), target);
  } else if (extras && has(Op::kMatmul)) {
    real = SumThinProducts(tidy(real), target);
  }
  if (extras && (has(Op::kConvolution) || (cuda && has(Op::kMatmul)))) {
    const ir::Graph simple = tidy(real);
    real =
        FoldEpilogues({simple, graph.known_scalars}, target, options.declined);
  }
  if (chains && cuda && has(Op::kMatmul))
    real = FuseEpilogues(tidy(real), target, *storage);
  if (has(Op::kMatmul)) real = SumIntegerProducts(real);
  if (options.fuse && has(Op::kReduce)) real = WriteOutSharedSums(real, target);
  if (options.fuse) real = SplitOuterReductions(std::move(real), target);
  simplify = {.f16_products = target.Multiplies(f16),
              .bf16_products = target.Multiplies(bf16),
              .contract = true};
  real = ir::Simplify(real, simplify);
  return has(Op::kMatmul) ? TransposeAfterCopying(real) : real;
}

namespace {

// A loop's step has had its complex numbers expanded, which Verify refuses.
Plan CompileValid(const ir::Graph& graph, const Target& target,
                  const CompileOptions& options) {
  ChainStorage storage;
  ir::Graph optimized = Optimize(graph, target, options, &storage);
  ir::Dependents dependents = ir::FindDependents(optimized);
  std::vector<int32_t> input_sets;
  for (ir::NodeId id = 0; id < optimized.size(); ++id) {
    ir::Node& node = optimized.nodes[id];
    if (node.may_index()) node.set_index_flag(dependents.set_of[id]);
  }
  for (const ir::InputInfo& input : optimized.inputs)
    input_sets.push_back(dependents.set_of[input.node]);
  Fusion fusion = Fuse(std::move(optimized), target, options.fuse);
  ir::Graph& simple = fusion.graph;
  fusion.groups = DelayUntilNeeded(simple, std::move(fusion.groups));
  Plan plan =
      AssignBuffers(simple, MakeSteps(simple, fusion.groups, target,
                                      {options.fuse, options.keep_stages}));

  plan.output_sets = std::move(dependents.sets);
  plan.input_sets = std::move(input_sets);
  plan.checks_indices = std::ranges::any_of(plan.steps, ChecksIndices);
  for (const Step& step : plan.steps) {
    if (const auto* call = std::get_if<LibraryCall>(&step.action);
        call != nullptr && call->loop != nullptr) {
      call->loop->plan = std::make_shared<Plan>(
          CompileValid(call->loop->step, target, options));
    }
    plan.bytes_moved += step.report.bytes_read + step.report.bytes_written;
  }
  plan.minimum_bytes = MinimumBytes(simple, fusion.groups);
  plan.boundaries = std::move(fusion.boundaries);
  plan.graph = std::move(simple);
  return plan;
}

}  // namespace

Plan Compile(const ir::Graph& graph, const Target& target,
             const CompileOptions& options) {
  ir::Verify(graph);
  std::deque<ir::Region> regions;
  return CompileValid(
      options.fuse ? SinkInvariants(graph, target, regions) : graph, target,
      options);
}

}  // namespace tarry::codegen
