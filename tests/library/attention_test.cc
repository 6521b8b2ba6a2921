#include "ir/attention.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "codegen/compile.h"
#include "ir/results.h"
#include "tests/library/support.h"

namespace tarry::differential {
namespace {

struct Problem {
  DType dtype = f16;
  int64_t key_heads = 4;  // Of 4.
  int64_t queries = 40;
  int64_t keys = 40;
  int64_t depth = 64;
  ir::Attention call = {};
  Shape bias = {2, 1, queries, keys};  // It hides some keys, and whole rows.
  bool heads_inside = false;
  bool gradient = false;
  bool learns_bias = false;
};

std::vector<Term> ResultsOf(Builder& b, Op op, const ir::Attention& call,
                            const std::vector<Term>& operands) {
  const ir::Operation operation = {
      .op = op, .dtype = operands[0].dtype, .attrs = call.ToAttrs()};
  std::vector<ir::Operation> types;
  std::vector<const ir::Operation*> pointers;
  types.reserve(operands.size());
  for (const Term& x : operands)
    pointers.push_back(
        &types.emplace_back(ir::Operation{.dtype = x.dtype, .shape = x.shape}));
  const Term whole = b.Add(operation, operands);
  std::vector<Term> results;
  for (const ir::Operation& result : ir::ResultsOf(operation, pointers))
    results.push_back(b.Add(result, {whole}));
  return results;
}

Case Attention(Problem p) {
  Builder b;
  p.call.scale = 0.0625;
  const auto input = [&](int64_t heads, int64_t length) {
    const Filling filling = {.seed = b.terms().size()};
    if (!p.heads_inside)
      return b.Input(p.dtype, {2, heads, length, p.depth}, filling);
    return Permute(b.Input(p.dtype, {2, length, heads, p.depth}, filling),
                   {0, 2, 1, 3});
  };
  std::vector<Term> operands = {input(4, p.queries), input(p.key_heads, p.keys),
                                input(p.key_heads, p.keys)};
  const auto hiding = [&](const Term& x, const Shape& shape, int64_t period) {
    const Term at = b.Iota(shape);
    return Apply(
        Op::kWhere,
        {Apply(Op::kEqual, {Apply(Op::kRemainder, {at, Number(at, period)}),
                            Number(at, 1)}),
         Number(x, -INFINITY), x});
  };
  if (p.call.has_bias) {
    operands.push_back(
        hiding(hiding(b.Input(p.dtype, p.bias, {.seed = 9}), p.bias, 7),
               {p.bias[2], 1}, 11));
  }
  if (p.call.has_lengths) {
    const Term batch = Cast(b.Iota({2}), i32);
    operands.push_back(batch * Number(batch, p.keys - 9));
  }
  if (p.call.dropout > 0) operands.push_back(b.Input(u64, {1}));
  std::vector<Term> results = ResultsOf(b, Op::kAttention, p.call, operands);
  if (p.gradient) {
    operands.insert(operands.end(),
                    {results[0], results[1], input(4, p.queries)});
    const std::vector<Term> shares =
        ResultsOf(b, Op::kAttentionGradient, p.call, operands);
    results.insert(results.begin() + 1, shares.begin(),
                   shares.begin() + (p.learns_bias ? 4 : 3));
  }
  results.pop_back();
  for (Term& y : results) y = p.heads_inside ? Permute(y, {0, 2, 1, 3}) : y;
  return b.Finish(results);
}

// All that cuDNN takes.
std::vector<Problem> FusedProblems() {
  return {
      {},
      {.key_heads = 2, .call = {.causal = true}, .heads_inside = true},
      {.dtype = bf16, .queries = 17, .keys = 131, .depth = 40},
      {.dtype = bf16,
       .queries = 130,
       .keys = 130,
       .depth = 128,
       .call = {.causal = true}},
      {.key_heads = 1, .queries = 70, .keys = 200, .call = {.causal = true}},
      {.queries = 200, .keys = 200, .call = {.causal = true, .window = 70}},
      {.queries = 70, .keys = 200, .call = {.causal = true, .window = 9}},
      {.key_heads = 2, .queries = 77, .keys = 131, .call = {.has_bias = true}},
      {.queries = 136,
       .keys = 136,
       .call = {.causal = true, .has_bias = true},
       .bias = {1, 4, 136, 136}},
      {.queries = 77,
       .keys = 131,
       .call = {.has_bias = true},
       .bias = {2, 1, 1, 131}},
      {.key_heads = 2,
       .queries = 77,
       .keys = 131,
       .call = {.has_lengths = true}},
      {.queries = 140,
       .keys = 140,
       .call = {.causal = true, .window = 33, .has_lengths = true}}};
}

std::vector<Problem> OtherProblems() {
  return {{.dtype = f32,
           .queries = 150,
           .keys = 70,
           .depth = 5,
           .call = {.causal = true}},
          {.dtype = f32,
           .key_heads = 2,
           .queries = 1,
           .keys = 150,
           .call = {.causal = true, .window = 20}},
          {.dtype = f32,
           .queries = 130,
           .keys = 140,
           .depth = 4,
           .call = {.causal = true, .dropout = 0.3, .has_bias = true},
           .learns_bias = true},
          {.dtype = f32,
           .queries = 130,
           .keys = 70,
           .depth = 4,
           .call = {.has_bias = true},
           .bias = {1, 4, 1, 70},
           .learns_bias = true}};
}

bool UsesCudnn(const Problem& problem, int arch,
               const codegen::CompileOptions& options = {}) {
  return std::ranges::any_of(
      codegen::Compile(Attention(problem).graph, codegen::CudaTarget(arch),
                       options)
          .steps,
      [](const codegen::Step& step) {
        return step.report.schedule == "attention";
      });
}

TEST(AttentionPlans, CudnnGetsHalvesOnAmpereAndLater) {
  EXPECT_TRUE(UsesCudnn({}, 80));
  EXPECT_TRUE(UsesCudnn({.heads_inside = true}, 90));
  EXPECT_TRUE(UsesCudnn({.queries = 1, .keys = 65536}, 90));
  EXPECT_FALSE(UsesCudnn({}, 75));
  EXPECT_FALSE(UsesCudnn({.dtype = f32}, 90));
  EXPECT_FALSE(UsesCudnn({.depth = 20}, 90));
  EXPECT_FALSE(UsesCudnn({.queries = 1}, 90));
}

TEST(AttentionPlans, ADeclinedCallIsComposed) {
  const ir::Graph graph = Attention({}).graph;
  EXPECT_FALSE(UsesCudnn(
      {}, 90, {.declined = {graph[graph[graph.outputs[0]].operands[0]]}}));
}

TEST(AttentionPlans, TrainingIsTwoCallsThatNeedNoCopy) {
  EXPECT_EQ(codegen::Compile(Attention({.key_heads = 2,
                                        .call = {.causal = true},
                                        .heads_inside = true,
                                        .gradient = true})
                                 .graph,
                             codegen::CudaTarget(90))
                .steps.size(),
            2);
}

TEST(AttentionPlans, MemoryIsLinearInTheLengthWithoutALibrary) {
  for (const codegen::Target& target :
       {codegen::CpuTarget(4), codegen::CudaTarget(90)}) {
    const int64_t length = target.kind == codegen::Target::kCpu ? 2048 : 8192;
    const auto bytes = [&](int64_t n) {
      return codegen::Compile(
                 Attention(
                     {.dtype = f32, .queries = n, .keys = n, .gradient = true})
                     .graph,
                 target)
          .arena_bytes;
    };
    EXPECT_LT(bytes(2 * length), 2 * bytes(length));
    EXPECT_LT(bytes(length), 8 * length * length * 4 / 2);
  }
}

TEST(AttentionBlocks, GiveTheValuesOfTheWhole) {
  for (const std::vector<Problem>& problems :
       {FusedProblems(), OtherProblems()}) {
    for (Problem problem : problems) {
      problem.dtype = f64;
      problem.depth = 3;
      problem.gradient = true;
      const Case test = Attention(problem);
      const ir::Graph blocks = ir::RewriteResults(
          test.graph, [](ir::Graph& out, ir::NodeId, const ir::Node& node) {
            return ir::ExpandAttention(out, node, 1);
          });
      EXPECT_TRUE(Agree(Reference(test, blocks), Reference(test, test.graph),
                        Tolerance(f64)));
    }
  }
}

class Attentions : public OnEachDevice {
 protected:
  static Case Check(Problem problem) {
    problem.gradient = true;
    Case test = Attention(problem);
    // The weights are rounded to the half type, and then the result.
    EXPECT_TRUE(Agree(RunOn(device(), test), Reference(test, test.graph),
                      2 * Tolerance(problem.dtype)))
        << problem.queries << " x " << problem.keys << ": "
        << testing::PrintToString(problem.call.ToAttrs());
    return test;
  }
};
TARRY_TEST_ON_EACH_DEVICE(Attentions);

TEST_P(Attentions, AndTheirGradientsAreFusedAndMatchTheReference) {
  std::vector<Problem> problems = FusedProblems();
  if (!on_gpu()) problems = {problems[1], problems[7]};
  for (const Problem& problem : problems) {
    const Case test = Check(problem);
    if (!on_gpu() || device().target().arch < 80) continue;
    EXPECT_THAT(
        CallsOn(device(), test),
        testing::ElementsAre(testing::StartsWith("attention"),
                             testing::StartsWith("attention_gradient")));
  }
}

TEST_P(Attentions, MatchTheReferenceWithoutALibrary) {
  for (const Problem& problem : OtherProblems()) Check(problem);
}

}  // namespace
}  // namespace tarry::differential
