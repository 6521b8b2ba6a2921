#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "codegen/compile.h"
#include "tests/library/support.h"

namespace tarry::differential {
namespace {

struct Problem {
  DType dtype = f16;
  int64_t heads = 4;
  int64_t key_heads = 4;
  int64_t queries = 40;
  int64_t keys = 40;
  int64_t depth = 64;
  bool causal = false;
  bool heads_inside = false;  // In the inputs.
};

Case Attention(const Problem& p) {
  constexpr int64_t kBatch = 2;
  constexpr double kScale = 0.0625;
  Builder b;
  const auto input = [&](int64_t heads, int64_t length) {
    const Filling filling = {.seed = b.terms().size()};
    if (!p.heads_inside)
      return b.Input(p.dtype, {kBatch, heads, length, p.depth}, filling);
    return Permute(b.Input(p.dtype, {kBatch, length, heads, p.depth}, filling),
                   {0, 2, 1, 3});
  };
  const auto for_each_head = [&](const Term& x) {
    const Shape shared = {kBatch, p.key_heads, p.heads / p.key_heads, p.keys,
                          p.depth};
    return Cast(Reshape(Broadcast(Expand(x, 2), shared),
                        {kBatch, p.heads, p.keys, p.depth}),
                f32);
  };
  const Term q = input(p.heads, p.queries);
  const Term k = input(p.key_heads, p.keys);
  const Term v = input(p.key_heads, p.keys);
  Term scores = Matmul(Cast(q, f32), Permute(for_each_head(k), {0, 1, 3, 2}));
  scores = scores * Number(scores, kScale);
  if (p.causal) {
    const Term seen =
        Apply(Op::kLessEqual, {b.Iota({p.keys}), b.Iota({p.queries, 1})});
    scores = Apply(Op::kWhere,
                   {seen, scores,
                    Number(scores, -std::numeric_limits<double>::infinity())});
  }
  const Term e = Apply(Op::kExp, {scores - Reduce(Combiner::kMax, scores, 8)});
  const Term composed =
      Cast(Matmul(e / Reduce(Combiner::kSum, e, 8), for_each_head(v)), p.dtype);
  return b.Finish(
      {b.Add({Op::kAttention, p.dtype, Math::standard, composed.shape,
              ir::Attention{kScale, p.causal}.ToAttrs()},
             {q, k, v, composed})});
}

bool UsesCudnn(const Problem& problem, int arch) {
  const codegen::Plan plan =
      codegen::Compile(Attention(problem).graph, codegen::CudaTarget(arch));
  return plan.steps[0].report.schedule == "attention";
}

TEST(AttentionPlans, CudnnGetsHalvesOnAmpereAndLater) {
  EXPECT_TRUE(UsesCudnn({}, 80));
  EXPECT_TRUE(UsesCudnn({.heads_inside = true}, 90));
  EXPECT_FALSE(UsesCudnn({}, 75));
  EXPECT_FALSE(UsesCudnn({.dtype = f32}, 90));
  EXPECT_FALSE(UsesCudnn({.depth = 20}, 90));
  EXPECT_FALSE(UsesCudnn({.queries = 1}, 90));
}

TEST(AttentionPlans, ADeclinedCallIsComposed) {
  const ir::Graph graph = Attention({}).graph;
  const codegen::Plan plan = codegen::Compile(
      graph, codegen::CudaTarget(90), {.declined = {graph[graph.outputs[0]]}});
  for (const codegen::Step& step : plan.steps)
    EXPECT_NE(step.report.schedule, "attention");
}

class Attentions : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Attentions);

TEST_P(Attentions, MatchTheirComposition) {
  for (const Problem& problem :
       {Problem{.key_heads = 2, .causal = true, .heads_inside = true},
        Problem{},
        Problem{.dtype = bf16, .queries = 17, .keys = 131, .depth = 40},
        Problem{.dtype = bf16,
                .queries = 130,
                .keys = 130,
                .depth = 128,
                .causal = true}}) {
    const Case test = Attention(problem);
    // The weights are rounded to the half type, and then the result.
    EXPECT_TRUE(Agree(RunOn(device(), test), Reference(test, test.graph),
                      2 * Tolerance(problem.dtype)));
    if (!on_gpu() || device().target().arch < 80) return;
    EXPECT_THAT(CallsOn(device(), test),
                testing::ElementsAre(testing::StartsWith("attention")));
  }
}

}  // namespace
}  // namespace tarry::differential
