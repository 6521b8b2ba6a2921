#include "frontend/cli/agreement.h"

#include <cmath>

#include "frontend/access.h"
#include "runtime/lazy/evaluate.h"
#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

using cli::CountDisagreements;
using cli::Slack;

using BenchCheck = OnEachDevice;
TARRY_TEST_ON_EACH_DEVICE(BenchCheck);

Slack SlackOf(const Array& y) {
  return cli::OutputSlack(runtime::CaptureGraph({&frontend::NodeOf(y)}),
                          /*same_functions=*/true)[0];
}

Array Changed(Array x, int count, Scalar by) {
  x.at(slice(count)) += by;
  return x;
}

TEST_P(BenchCheck, AnElementwiseResultMustMatchToTheBit) {
  const Array x = ones(2000) * 1.5;
  EXPECT_EQ(CountDisagreements(x, x, SlackOf(x)), 0);
  EXPECT_EQ(CountDisagreements(Changed(x, 1, 0x1p-23), x, SlackOf(x)), 1);
}

TEST_P(BenchCheck, ASumMayBeReorderedButNotLoseATerm) {
  const Array x = sum(ones({8, 1000}), 1);
  EXPECT_EQ(CountDisagreements(Changed(x, 8, 1e-3), x, SlackOf(x)), 0);
  EXPECT_EQ(CountDisagreements(Changed(x, 2, -1), x, SlackOf(x)), 2);
}

TEST_P(BenchCheck, AttentionInHalvesMovesByARoundingOfItsLargest) {
  const Array q = zeros({1000, 8}, bf16);
  const Slack slack = SlackOf(nn::scaled_dot_product_attention(q, q, q));
  Array x = zeros(1000);
  x.at(-1) = 4;
  EXPECT_EQ(CountDisagreements(Changed(x, 9, 0x1p-6), x, slack), 0);
  EXPECT_EQ(CountDisagreements(Changed(x, 9, 0x1p-5), x, slack), 9);
}

TEST_P(BenchCheck, OnlyAFewIndicesMayMoveWithNearTies) {
  const Array x = argmin(sum(ones({2000, 3, 2}), 2), 1);
  EXPECT_EQ(CountDisagreements(Changed(x, 2, 1), x, SlackOf(x)), 0);
  EXPECT_EQ(CountDisagreements(Changed(x, 3, 1), x, SlackOf(x)), 3);
  const Array exact = argmin(ones({2000, 3}), 1);
  EXPECT_EQ(CountDisagreements(Changed(exact, 1, 1), exact, SlackOf(exact)), 1);
}

TEST_P(BenchCheck, ANonFiniteValueAgreesOnlyWithItself) {
  const Array x = asarray<float>({NAN, INFINITY, 1, 1});
  const Array y = asarray<float>({1, 1, NAN, INFINITY});
  EXPECT_EQ(CountDisagreements(x, x, {.relative = 0.01}), 0);
  EXPECT_EQ(CountDisagreements(x, y, {.relative = 0.01}), 4);
}

}  // namespace
}  // namespace tarry::test
