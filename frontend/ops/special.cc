// The special functions that are not the gamma function's relatives.

#include "frontend/ops/special.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/promotion.h"
#include "tarry/operators.h"
#include "tarry/special.h"

namespace tarry::frontend {

Array OfReals(std::string_view op, absl::Span<const Operand> operands,
              bool delicate,
              absl::FunctionRef<Array(const std::vector<Array>&)> function) {
  const DType dtype = PromoteToFloat(operands);
  if (ir::IsComplex(dtype))
    Fail<DTypeError>(op, "takes real numbers, but got ", name(dtype));
  std::vector<Array> wide;
  bool defaulted = true;
  for (const Operand& x : operands) {
    const Array given =
        ToArray(op, x, ir::ComputeType(dtype), DeviceOf(operands));
    defaulted &= IsDefaulted(given);
    wide.push_back(delicate && given.dtype() == f32 ? Widen(op, given, false)
                                                    : given);
    Broadcast(op, ShapeOf(wide[0]), ShapeOf(given));
  }
  const Array y = Cast(op, function(wide), dtype);
  return defaulted ? y : Stated(y);
}

Array OfReal(std::string_view op, const Array& x,
             Array (*function)(const Array&)) {
  return OfReals(op, {x}, false,
                 [&](const std::vector<Array>& in) { return function(in[0]); });
}

Array Polynomial(const Array& x, absl::Span<const double> coefficients) {
  Array total = Fixed(coefficients.back(), x);
  for (size_t i = coefficients.size() - 1; i-- > 0;)
    total = fma(total, x, Fixed(coefficients[i], x));
  return total;
}

Array WithSlope(const Array& y, const Array& x,
                Array (*slope)(const Array&, const Array&)) {
  return WithGradient(
      y, {x},
      [slope](const Array& g, const Array& result, absl::Span<const Array> in,
              int) { return g * slope(in[0], result); });
}

namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNormalPeak = inv_sqrtpi / sqrt2;

// Series have the terms that f64 needs, whatever the dtype, since a default
// float may be built again in f64.

// exp(-|x|) I(x) of order 0 or 1: the power series near zero, and Hankel's
// expansion beyond.
Array ScaledBesselI(const Array& x, int order) {
  constexpr double kChange = 20;
  constexpr int kNearTerms = 36;
  constexpr int kFarTerms = 26;
  // In (x / kChange)^2 and in kChange / x, so that f32 holds the coefficients.
  std::vector<double> near = {1};
  for (int k = 1; k < kNearTerms; ++k)
    near.push_back(near.back() * (kChange * kChange / 4) / (k * (k + order)));
  std::vector<double> far = {kNormalPeak};
  for (int k = 1; k < kFarTerms; ++k)
    far.push_back(far.back() * ((2 * k - 1) * (2 * k - 1) - 4 * order) /
                  (8 * k * kChange));
  const Array size = abs(x);
  const Array series = Polynomial(square(size / kChange), near) * exp(-size);
  const Array y =
      where(size < kChange, order == 0 ? series : series * size * 0.5,
            Polynomial(kChange / size, far) / sqrt(size));
  return order == 0 ? y : copysign(y, x);
}

Array ScaledI0(const Array& x);

// I1(x) / x, which is 1 / 2 at zero.
Array OverX(const Array& y, const Array& x) {
  return where(x == 0, 0.5, y / where(x == 0, 1, x));
}

Array ScaledI1(const Array& x) {
  return WithSlope(ScaledBesselI(x, 1), x, [](const Array& at, const Array& y) {
    return ScaledI0(at) - OverX(y, at) - sign(at) * y;
  });
}

Array ScaledI0(const Array& x) {
  return WithSlope(ScaledBesselI(x, 0), x, [](const Array& at, const Array& y) {
    return ScaledI1(at) - sign(at) * y;
  });
}

// In two halves, since the product is finite for a little longer than exp is.
Array Grown(const Array& scaled, const Array& x) {
  const Array half = exp(abs(x) * 0.5);
  return where(isinf(x), copysign(kInfinity, scaled), scaled * half * half);
}

Array BesselI0(const Array& x);

Array BesselI1(const Array& x) {
  return WithSlope(Grown(ScaledBesselI(x, 1), x), x,
                   [](const Array& at, const Array& y) {
                     return BesselI0(at) - OverX(y, at);
                   });
}

Array BesselI0(const Array& x) {
  return WithSlope(Grown(ScaledBesselI(x, 0), x), x,
                   [](const Array& at, const Array&) { return BesselI1(at); });
}

// exp(factor x^2), without the error of rounding the square. The factor is a
// power of two.
Array ExpOfSquare(const Array& x, double factor) {
  const Array high = x * x;
  const Array grown = exp(high * factor);
  return where(isinf(high), grown, grown * (1 + fma(x, x, -high) * factor));
}

// erfcx(x) sqrt(pi) x - 1 by the asymptotic series, from kFarErfc on.
constexpr double kFarErfc = 9;
Array FarErfcExcess(const Array& x) {
  constexpr int kTerms = 18;
  std::vector<double> terms = {-0.5};
  for (int k = 2; k <= kTerms; ++k) terms.push_back(terms.back() * (0.5 - k));
  const Array inverse = reciprocal(x * x);
  return Polynomial(inverse, terms) * inverse;
}

Array ScaledErfc(const Array& x) {
  const Array y = where(x < kFarErfc, ExpOfSquare(x, 1) * erfc(x),
                        (1 + FarErfcExcess(x)) * inv_sqrtpi / x);
  return WithSlope(y, x, [](const Array& at, const Array& value) {
    const Array far = FarErfcExcess(maximum(at, kFarErfc)) * inv_sqrtpi;
    return 2 * where(at < kFarErfc, at * value - inv_sqrtpi, far);
  });
}

// The chance of less than `x`, over exp(-x^2 / 2).
Array ScaledTail(const Array& x) { return 0.5 * ScaledErfc(x * (-1 / sqrt2)); }

Array Normal(const Array& x) {
  const Array y = where(x < -1, ScaledTail(x) * ExpOfSquare(x, -0.5),
                        0.5 * erfc(x * (-1 / sqrt2)));
  return WithSlope(y, x, [](const Array& at, const Array&) {
    return kNormalPeak * exp(-0.5 * at * at);
  });
}

Array LogNormal(const Array& x) {
  const Array left = -abs(x);
  const Array tail = ScaledTail(left);
  const Array y = where(x < 0, log(tail) - 0.5 * x * x,
                        log1p(-tail * ExpOfSquare(x, -0.5)));
  return WithSlope(y, x, [](const Array& at, const Array&) {
    return where(at < 0, kNormalPeak / ScaledTail(minimum(at, 0)),
                 kNormalPeak * exp(-0.5 * at * at) / Normal(maximum(at, 0)));
  });
}

// Where 2 p - 1 would lose digits, a step of Halley's method on the logarithm
// restores them. Further out the first guess is asymptotic, and takes two.
Array InverseNormal(const Array& p) {
  constexpr double kMiddle = 0.25;
  constexpr double kFar = 1e-4;
  const Array tail = minimum(p, 1 - p);
  const Array middle = sqrt2 * erfinv(2 * tail - 1);
  const Array level = log(tail);
  Array x =
      where(tail > kFar, middle, -sqrt(-2 * level - log(-4 * pi * level)));
  for (int step = 0; step < 2; ++step) {
    const Array scaled = ScaledTail(x);
    const Array slope = kNormalPeak / scaled;
    const Array newton = (log(scaled) - 0.5 * x * x - level) / slope;
    x -= newton / (1 + 0.5 * newton * (x + slope));
  }
  x = where(tail >= kMiddle, middle, where(tail == 0, -kInfinity, x));
  return WithSlope(where(p > 0.5, -x, x), p, [](const Array&, const Array& y) {
    return exp(0.5 * y * y) / kNormalPeak;
  });
}

Array BesselJ(std::string_view op, ir::Op primitive, const Array& x) {
  return OfReals(op, {x}, false, [&](const std::vector<Array>& in) {
    return Elementwise(op, primitive, in[0].dtype(), {in[0]});
  });
}

}  // namespace
}  // namespace tarry::frontend

namespace tarry::special {

using frontend::OfReal;

Array j0(const Array& x) {
  return frontend::BesselJ("j0", ir::Op::kBesselJ0, x);
}
Array j1(const Array& x) {
  return frontend::BesselJ("j1", ir::Op::kBesselJ1, x);
}
Array i0(const Array& x) { return OfReal("i0", x, frontend::BesselI0); }
Array i1(const Array& x) { return OfReal("i1", x, frontend::BesselI1); }
Array i0e(const Array& x) { return OfReal("i0e", x, frontend::ScaledI0); }
Array i1e(const Array& x) { return OfReal("i1e", x, frontend::ScaledI1); }
Array erfcx(const Array& x) { return OfReal("erfcx", x, frontend::ScaledErfc); }
Array ndtr(const Array& x) { return OfReal("ndtr", x, frontend::Normal); }
Array log_ndtr(const Array& x) {
  return OfReal("log_ndtr", x, frontend::LogNormal);
}
Array ndtri(const Array& p) {
  return OfReal("ndtri", p, frontend::InverseNormal);
}

}  // namespace tarry::special
