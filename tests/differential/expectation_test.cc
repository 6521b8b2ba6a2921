// The comparison must accept the reference and reject small faults, or the
// differential tests would mean nothing.

#include "tests/differential/expectation.h"

#include <gtest/gtest.h>

#include <set>

#include "ir/verify.h"
#include "tests/differential/builder.h"
#include "tests/differential/families.h"

namespace tarry::differential {
namespace {

// Whether `other`, which reads the same inputs, passes for `right`.
bool PassesFor(const Term& other, const Term& right) {
  const Case test = right.builder->Finish({right});
  const Case variant = other.builder->Finish({other});
  return Expectation(test, Inputs(test))
      .Mismatch(RunReference(variant, Inputs(variant)))
      .empty();
}

Term Number(Builder& b, double value, DType dtype = f32) {
  return b.Constant(ir::Literal::FromDouble(value, dtype), dtype);
}

Term Sum(const Term& x) { return Reduce(Combiner::kSum, x, 1); }

TEST(Expectation, AcceptsTheReferenceAndPinsDownMostElements) {
  constexpr int kSeeds = 6000;
  double sharpness = 0;
  std::set<Op> ops;
  std::set<DType> dtypes;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Case test = Generate(FamilyOf(seed), seed, 500);
    ASSERT_NO_THROW(ir::Verify(test.graph)) << seed << "\n" << CaseText(test);
    const Expectation expected(test, Inputs(test));
    EXPECT_EQ(expected.Mismatch(expected.reference()), "") << seed << "\n"
                                                           << CaseText(test);
    sharpness += expected.Sharpness() / kSeeds;
    for (const ir::Node& node : test.graph.nodes) {
      ops.insert(node.op);
      dtypes.insert(node.dtype);
    }
  }
  EXPECT_GT(sharpness, 0.85);
  // tests/library has the random graphs for these.
  ops.insert({Op::kConvolution, Op::kAttention, Op::kAttentionGradient,
              Op::kGroupedMatmul});
  ops.insert(Op::kLoop);  // tests/python/loops_test.py draws random bodies.
  // Only the compiler makes these.
  ops.insert({Op::kSelect, Op::kTiles, Op::kSmallSolver});
  // tests/python/numerical compares these with SciPy.
  ops.insert({Op::kSolver, Op::kFourier, Op::kSparse, Op::kGamma, Op::kBesselJ0,
              Op::kBesselJ1});
  // These run users' code, and are tested in tests/embed.
  ops.insert({Op::kCustom, Op::kSource, Op::kCollective});
  EXPECT_EQ(ops.size(), ir::AllOps().size());
  EXPECT_EQ(dtypes.size(), ir::kAllDTypes.size() + 2);  // And c64 and c128.
}

TEST(Expectation, AllowsContractionOnlyInFastMode) {
  for (Math math : {Math::standard, Math::strict, Math::fast}) {
    Builder b;
    b.math = math;
    const Term x = b.Input(f32, {1000}, {.seed = 1});
    const Term y = b.Input(f32, {1000}, {.seed = 2});
    EXPECT_EQ(PassesFor(Apply(Op::kFma, {x, y, x}), x * y + x),
              math == Math::fast);
  }
}

TEST(Expectation, RejectsSkippedRoundingOfHalfTypes) {
  Builder b;
  const Term x = b.Input(bf16, {1000});
  const Term wide = Cast(x, f32);
  EXPECT_FALSE(PassesFor(Cast(wide * wide + wide, bf16), x * x + x));
}

TEST(Expectation, AllowsAFunctionFourUlpAndNoMore) {
  Builder b;
  const Term y = Apply(Op::kExp, {b.Input(f32, {1000})});
  EXPECT_TRUE(PassesFor(y * Number(b, 1 + 0x1p-22), y));
  EXPECT_FALSE(PassesFor(y * Number(b, 1 + 0x1p-21), y));
}

TEST(Expectation, RejectsTheWrongSignOfZero) {
  Builder b;
  const Term x = b.Input(f32, {100}, {Filling::kWhole});
  EXPECT_FALSE(PassesFor(Number(b, 0) - x, Apply(Op::kNegative, {x})));
}

TEST(Expectation, NoticesOneMissingFromALongSumOfWholeNumbers) {
  Builder b;
  const Term x = b.Input(f32, {1000000}, {Filling::kWhole});
  EXPECT_FALSE(PassesFor(Sum(x) - Number(b, 1), Sum(x)));
}

TEST(Expectation, AllowsASumToBeReordered) {
  Builder b;
  const Term x = b.Input(f32, {1000});
  EXPECT_TRUE(
      PassesFor(Sum(Slice(x, 0, 0, 300)) + Sum(Slice(x, 0, 300, 700)), Sum(x)));
  EXPECT_FALSE(PassesFor(Sum(Slice(x, 0, 1, 999)), Sum(x)));
}

TEST(Expectation, RejectsAVarianceFromSumsOfSquares) {
  Builder b;
  const Term x = b.Input(f32, {100}, {Filling::kLargeMean});
  const Term mean = Sum(x) / Number(b, 100);
  const Term d = x - mean;
  EXPECT_FALSE(PassesFor(Sum(x * x) - Sum(x) * mean, Sum(d * d)));
}

TEST(Expectation, RejectsTheLastOfTiedPositions) {
  Builder b;
  const Term x = b.Input(f32, {100}, {Filling::kWhole});
  const Term last = Number(b, 99, i64) -
                    Reduce(Combiner::kArgMax, Slice(x, 0, 99, 100, -1), 1);
  EXPECT_FALSE(PassesFor(last, Reduce(Combiner::kArgMax, x, 1)));
}

}  // namespace
}  // namespace tarry::differential
