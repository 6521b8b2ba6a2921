#include "tests/numerics/accuracy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <limits>
#include <numbers>
#include <random>
#include <string>

namespace tarry::numerics {
namespace {

using ir::Op;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kUsualSamples = 20000;

struct Format {
  int digits;
  int max_exponent;

  double largest() const {
    return std::ldexp(2 - std::ldexp(2, -digits), max_exponent);
  }
};

Format FormatOf(DType dtype) {
  if (dtype == f16) return {11, 15};
  if (dtype == f64) return {53, 1023};
  return {dtype == bf16 ? 8 : 24, 127};
}

double Rounded(double x, DType dtype) {
  return ir::Literal::FromDouble(x, dtype).as_double();
}

// Newton's method, which approaches from below since erf is concave there.
Exact InverseErf(Exact x) {
  const Exact size = std::abs(x);
  if (!(size < 1)) return size == 1 ? x * kInfinity : std::nan("");
  Exact y = 0.88L * std::sqrt(-std::log1p(-size * size));
  for (Exact step = y; std::abs(step) > y * 1e-12L; y += step) {
    const Exact gap =
        size < 0.5 ? size - std::erf(y) : std::erfc(y) - (1 - size);
    step = gap * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Exact>);
  }
  return std::copysign(y, x);
}

double Draw(std::mt19937_64& random, DType dtype) {
  const Format format = FormatOf(dtype);
  const double u = std::uniform_real_distribution<double>(-1, 1)(random);
  const auto scaled = [&](int from, int to) {
    return std::ldexp(u, from + static_cast<int>(random() % (to - from)));
  };
  switch (random() % 8) {
    case 0:
      return scaled(-format.max_exponent - format.digits,
                    format.max_exponent + 2);
    case 1:
      return u * 1.1 * std::log(format.largest());
    case 2:
      return 1 + scaled(-format.digits, 0);
    case 3:
      return std::round(scaled(1, 20)) * std::numbers::pi / 2;
    case 4:
      return scaled(-30, 30);
    default:
      return scaled(0, 6);
  }
}

// lgamma has zeros among the negative numbers, where it is a difference of
// terms that are not small.
double Error(Op op, double x, double got, Exact exact, DType dtype) {
  if (op != Op::kLgamma || !(x < 0) || !(std::abs(exact) < 1)) {
    return UlpError(got, exact, dtype);
  }
  if (std::isnan(got)) return kInfinity;
  return static_cast<double>(
      std::ldexp(std::abs(got - exact), FormatOf(dtype).digits - 1));
}

}  // namespace

const std::vector<Function>& Functions() {
#define TARRY_UNARY(function) [](Exact x, Exact) { return function(x); }
  static const auto* const functions = new std::vector<Function>{
      {Op::kFloor, TARRY_UNARY(floorl), 0},
      {Op::kCeil, TARRY_UNARY(ceill), 0},
      {Op::kTrunc, TARRY_UNARY(truncl), 0},
      {Op::kRound, TARRY_UNARY(rintl), 0},
      {Op::kDivide, [](Exact x, Exact y) { return x / y; }, 0.5},
      {Op::kSqrt, TARRY_UNARY(sqrtl), 0.5},
      {Op::kRsqrt, TARRY_UNARY(1 / sqrtl)},
      {Op::kExp, TARRY_UNARY(expl)},
      {Op::kExpm1, TARRY_UNARY(expm1l)},
      {Op::kLog, TARRY_UNARY(logl)},
      {Op::kLog2, TARRY_UNARY(log2l)},
      {Op::kLog10, TARRY_UNARY(log10l)},
      {Op::kLog1p, TARRY_UNARY(log1pl)},
      {Op::kPow, powl},
      {Op::kHypot, hypotl},
      {Op::kSin, TARRY_UNARY(sinl)},
      {Op::kCos, TARRY_UNARY(cosl)},
      {Op::kTan, TARRY_UNARY(tanl)},
      {Op::kAsin, TARRY_UNARY(asinl)},
      {Op::kAcos, TARRY_UNARY(acosl)},
      {Op::kAtan, TARRY_UNARY(atanl)},
      {Op::kAtan2, atan2l},
      {Op::kSinh, TARRY_UNARY(sinhl)},
      {Op::kCosh, TARRY_UNARY(coshl)},
      {Op::kTanh, TARRY_UNARY(tanhl)},
      {Op::kAsinh, TARRY_UNARY(asinhl)},
      {Op::kAcosh, TARRY_UNARY(acoshl)},
      {Op::kAtanh, TARRY_UNARY(atanhl)},
      {Op::kErf, TARRY_UNARY(erfl)},
      {Op::kErfc, TARRY_UNARY(erfcl), 5},
      {Op::kErfinv, TARRY_UNARY(InverseErf), 8},
      {Op::kLgamma, TARRY_UNARY(lgammal), 8},
  };
#undef TARRY_UNARY
  return *functions;
}

Samples DrawSamples(DType dtype) {
  const Format format = FormatOf(dtype);
  Samples samples{.dtype = dtype};
  const auto add = [&](double x, double y) {
    samples.x.push_back(Rounded(x, dtype));
    samples.y.push_back(Rounded(y, dtype));
  };
  const double step = std::ldexp(1, -format.digits);
  const double least_normal = std::ldexp(2, -format.max_exponent);
  std::vector<double> specials = {std::nan("")};
  for (double x : {0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 1e7 + 1, 1e30, 1 - step,
                   1 + 2 * step, least_normal, least_normal * 2 * step,
                   format.largest(), std::log(format.largest()), kInfinity}) {
    specials.insert(specials.end(), {x, -x});
  }
  for (double x : specials) {
    for (double y : specials) add(x, y);
  }

  const char* const wanted = std::getenv("TARRY_MATH_SAMPLES");
  const size_t count = wanted != nullptr ? std::stoul(wanted) : kUsualSamples;
  constexpr size_t kHalves = 1 << 16;
  std::mt19937_64 random(7);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (size_t i = 0; i < (ir::IsHalf(dtype) ? std::min(count, kHalves) : count);
       ++i) {
    // An odd multiplier visits every half, in a scattered order.
    const double x =
        ir::IsHalf(dtype)
            ? ir::NarrowToDouble(static_cast<uint16_t>(i * 40503), dtype)
            : Rounded(Draw(random, dtype), dtype);
    // Half of the exponents spread powers over the whole range of results.
    const double spread =
        unit(random) * std::log(format.largest()) / std::log(std::abs(x));
    add(x, i % 2 == 0 ? Draw(random, dtype)
           : x < 0    ? std::round(spread)
                      : spread);
  }
  return samples;
}

double UlpError(double got, Exact exact, DType dtype) {
  if (std::isnan(exact) || std::isnan(got)) {
    return std::isnan(exact) && std::isnan(got) ? 0 : kInfinity;
  }
  if (std::signbit(got) != std::signbit(exact)) return kInfinity;
  if (got == exact) return 0;
  if (std::isinf(exact) || exact == 0) return kInfinity;
  // Overflow counts as the next power of two.
  const Format format = FormatOf(dtype);
  const Exact top = std::ldexp(Exact{2}, format.max_exponent);
  const Exact size = std::min(std::abs(exact), top);
  const int exponent = std::clamp(std::ilogb(size), 1 - format.max_exponent,
                                  format.max_exponent);
  return static_cast<double>(
      std::ldexp(std::abs(std::min<Exact>(std::abs(got), top) - size),
                 format.digits - 1 - exponent));
}

void ExpectAccurate(const Function& function, const Samples& samples,
                    const std::vector<double>& results) {
  double worst = 0;
  size_t at = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const double error =
        Error(function.op, samples.x[i], results[i],
              function.exact(samples.x[i], samples.y[i]), samples.dtype);
    if (error > worst) at = i;
    worst = std::max(worst, error);
  }
  double bound = function.ulps;
  if (ir::IsHalf(samples.dtype) && bound > 0.5) {
    // The f32 result's error, and then one rounding.
    bound = 0.5 + std::ldexp(bound, FormatOf(samples.dtype).digits -
                                        FormatOf(f32).digits);
  }
  std::cout << ir::Info(function.op).name << " " << name(samples.dtype) << " "
            << std::fixed << std::setprecision(2) << worst << " ULP\n";
  EXPECT_LE(worst, bound) << ir::Info(function.op).name << std::hexfloat
                          << " of " << samples.x[at] << ", " << samples.y[at]
                          << " is " << results[at];
}

}  // namespace tarry::numerics
