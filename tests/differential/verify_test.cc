// Generated graphs show that Verify accepts what is valid. These are not.

#include "ir/verify.h"

#include <gtest/gtest.h>

#include "tarry/error.h"
#include "tests/differential/builder.h"

namespace tarry::differential {
namespace {

bool Refused(const Term& term) {
  try {
    ir::Verify(term.builder->Finish({term}).graph);
  } catch (const InternalError&) {
    return true;
  }
  return false;
}

TEST(Verify, RefusesAnUpdateThatLeavesItsArrayOrRepeatsAnElement) {
  Builder b;
  const Term x = b.Input(f32, {6});
  const auto update = [&](const Shape& shape, const ir::Attrs& view) {
    return b.Add({.op = Op::kUpdate, .shape = x.shape, .attrs = view},
                 {x, b.Input(f32, shape)});
  };
  EXPECT_FALSE(Refused(update({3}, {0, 2, 1})));
  EXPECT_TRUE(Refused(update({3}, {0, 2, 2})));
  EXPECT_TRUE(Refused(update({3}, {0, 0, 0})));
  EXPECT_FALSE(Refused(update({2, 3}, {0, 3, 0, 1, 0})));
  EXPECT_TRUE(Refused(update({2, 3}, {0, 2, 0, 1, 0})));
}

TEST(Verify, RefusesAScatterWhoseOperandsDoNotFit) {
  Builder b;
  const Term x = b.Input(f32, {4, 3});
  const Term values = b.Input(f32, {5, 3});
  const Term index = b.Input(i64, {5});
  const auto position = static_cast<int64_t>(Combiner::kArgMax);
  EXPECT_FALSE(Refused(Scatter(ir::kReplace, x, values, {index})));
  EXPECT_TRUE(Refused(Scatter(position, x, values, {index})));
  EXPECT_TRUE(Refused(Scatter(ir::kReplace, x, x, {index})));
  EXPECT_TRUE(Refused(Scatter(ir::kReplace, x, values, {Cast(index, i32)})));
}

TEST(Verify, RefusesASortAlongAMissingAxisAndABitcastThatResizes) {
  Builder b;
  const Term x = b.Input(f32, {4});
  EXPECT_TRUE(Refused(b.Add({.op = Op::kSort, .attrs = {1, 0, 4}}, {x})));
  EXPECT_TRUE(Refused(Bitcast(x, i64)));
}

TEST(Verify, RefusesComplexNumbersWhereThePartsWouldMix) {
  Builder b;
  const Term z = b.Input(c64, {4});
  EXPECT_FALSE(Refused(Reduce(Combiner::kSum, z + z, 1)));
  EXPECT_TRUE(Refused(z * z));
  EXPECT_TRUE(Refused(Reduce(Combiner::kProd, z, 1)));
}

}  // namespace
}  // namespace tarry::differential
