// Gradients where a function has a corner, or its plain formula overflows.

#include <cmath>
#include <limits>

#include "tests/frontend/fixture.h"

namespace tarry::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

class Points : public OnEachDevice {};
TARRY_TEST_ON_EACH_DEVICE(Points);

auto SumOf(const std::string& text) {
  return [=](const Array& x) { return sum(RunText(text, {{"x", x}})[0]); };
}

void Expect(const std::string& text, const Doubles& at, const Doubles& slopes,
            DType dtype = f32) {
  const Doubles actual =
      grad(SumOf(text))(asarray(at, dtype)).to_vector<double>();
  for (size_t i = 0; i < at.size(); ++i) {
    if (std::isinf(slopes[i])) {
      EXPECT_EQ(actual[i], slopes[i]) << text;
    } else {
      EXPECT_NEAR(actual[i], slopes[i],
                  4 * finfo(dtype).eps * std::abs(slopes[i]))
          << text << " at " << at[i];
    }
  }
}

TEST_P(Points, CornersHaveASubgradient) {
  Expect("abs(x)", {-2, 0, 3}, {-1, 0, 1});
  Expect("maximum(x, 0)", {-1, 0, 1}, {0, 0.5, 1});
  Expect("minimum(x, x)", {1}, {1});
  Expect("clip(x, 0, 1)", {-1, 0, 1, 2}, {0, 1, 1, 0});
  Expect("max(x)", {1, 3, 3, 3}, {0, 1. / 3, 1. / 3, 1. / 3});
  Expect("max(x)", {1, std::nan(""), 3}, {0, 1, 0});
  Expect("cumulative_max(x)", {2, 1, 2, 0}, {2, 0, 2, 0});
  Expect("x[:1].at[[0, 0]].max(x[1:])", {2, 2, 1}, {0.5, 0.5, 0});
  Expect("median(x)", {4, 1, 3, 2}, {0, 0, 0.5, 0.5});
  Expect("norm(x) + norm(x, 1) + norm(x, 3) + hypot(x, x) + atan2(x, x)",
         {0, 0}, {0, 0});
  Expect("norm(x, 0.5)", {0, 4}, {0, 1});
  Expect("std(x) + var(x)", {5, 5, 5}, {0, 0, 0});
  Expect("abs(complex(x, x))", {0}, {0});
}

TEST_P(Points, PowersOfZeroAreFlatWhereTheyAreConstant) {
  Expect("x ** 0", {0}, {0});
  Expect("x ** 5", {0, 2}, {0, 80});
  Expect("x ** 0.5", {0, 4}, {kInf, 0.25});
  Expect("x ** asarray([0.0, 1.0, 2.0])", {0, 0, 0}, {0, 1, 0});
  Expect("zeros(2) ** x", {0, 2}, {0, 0});
}

TEST_P(Points, ABranchThatIsNotTakenMakesNoNan) {
  Expect("where(x > 0, sqrt(x), x)", {-1, 0, 4}, {1, 1, 0.25});
  Expect("where(x > 0, x * log(x), 0)", {-1, 0, 1}, {0, 0, 1});
  Expect("where(x < 20, log1p(exp(x)), x)", {0, 1000}, {0.5, 1});
  Expect("where(x != 0, ones((3, 1)) / x, 0)", {0, 2}, {0, -0.75});
  Expect("n = sqrt(sum(x * x)); where(n > 0, n, 0)", {0, 0}, {0, 0});
  Expect("maximum(log(x), -5)", {0, 2}, {0, 0.5});
  const auto curvature = grad([](const Array& x) {
    return sum(grad(SumOf("where(x > 0, x * log(x), 0)"))(x));
  });
  EXPECT_TRUE(Holds(curvature(asarray({-1.0, 0.0, 2.0})), {0, 0, 0.5}));
}

TEST_P(Points, ExponentialsStayInRange) {
  Expect("logsumexp(x)", {1e30, 1e30, -kInf}, {0.5, 0.5, 0});
  Expect("logsumexp(x)", {-kInf, -kInf}, {0, 0});
  Expect("logaddexp(x[0], x[1])", {-kInf, -kInf}, {0.5, 0.5});
  Expect("logaddexp(x, 0)", {-kInf, -1e4, 0, 1e4, kInf}, {0, 0, 0.5, 1, 1});
  Expect("e = exp(x - max(x)); (e / sum(e))[0]", {1e4, 1e4, -kInf},
         {0.25, -0.25, 0});
  Expect("tanh(x) + atan(x) + erf(x)", {-1e30, kInf}, {0, 0});
  Expect("expm1(x)", {-30}, {std::exp(-30)});
  Expect("hypot(x, x)", {1e30, 1e-30}, {std::sqrt(2), std::sqrt(2)});
  Expect(
      "nn.sigmoid(x) + nn.silu(x) + nn.softplus(x) + nn.gelu(x) + nn.mish(x) + "
      "nn.elu(x)",
      {-1e4, 1e4}, {0, 5});
  Expect("nn.log_sigmoid(x) + nn.gelu(x, 'tanh')", {-1e4, 1e4}, {1, 1});
  Expect("nn.relu(x)", {-1, 0, 1}, {0, 0, 1});
}

TEST_P(Points, ProductsNeverDivide) {
  Expect("prod(x)", {0, 2, 3}, {6, 0, 0});
  Expect("prod(x)", {0, 0, 3}, {0, 0, 0});
  Expect("prod(x)", {0x1p-100, 0x1p-100}, {0x1p-100, 0x1p-100});
  Expect("cumprod(x)", {2, 0, 3, 0}, {1, 8, 0, 0});
}

TEST_P(Points, HalvesAreRoundedOnceAndSummedInF32) {
  // The slope of rsqrt is -y^3 / 2, and that overflows f16 here.
  Expect("astype(rsqrt(x), f32) / 4096", {0x1p-14}, {-256}, f16);
  Expect("x * ones((4096, 1), bf16)", {1}, {4096}, bf16);
  Expect("x[zeros(4096, i64)]", {1}, {4096}, bf16);
  Expect("max(broadcast_to(x, (100000, 1))) * 1024", {1}, {1024}, f16);
  Expect("astype(x, f64) * 3 + astype(x, i32)", {1.5}, {3}, f16);
}

TEST_P(Points, AnIndexOutOfRangeIsAnErrorOfTheGradientToo) {
  for (const char* text : {"x[[5]]", "take_along_axis(x, [5])"}) {
    EXPECT_ERROR(IndexError, wait(grad(SumOf(text))(ones({2}))),
                 "out of range");
  }
}

}  // namespace
}  // namespace tarry::test
