#include "tests/differential/range.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "ir/reference/scalar.h"
#include "tests/differential/case.h"

namespace tarry::differential {
namespace {

using ir::Literal;
using ir::Op;
using ir::reference::ScalarOperands;

// Approximate functions under Math::fast. The contract gives no figure, so
// these are the bounds that NVIDIA documents for its instructions, doubled.
constexpr double kFastRelativeError = 0x1p-20;
constexpr double kFastTanhError = 0x1p-10;
constexpr double kFastLogError = 0x1p-20;
constexpr double kFastGreatestOperand = 0x1p126;

Literal OfDouble(double x) { return {std::bit_cast<uint64_t>(x)}; }

// Sorts as the values do.
int64_t Key(Literal x, DType dtype) {
  if (ir::IsFloat(dtype)) {
    return x.as_int() < 0 ? x.as_int() ^ INT64_MAX : x.as_int();
  }
  return ir::IsSigned(dtype) ? x.as_int() : x.as_int() ^ INT64_MIN;
}

// Whether IEEE 754 leaves the result's last bits open.
bool IsFunction(Op op) {
  switch (op) {
#define TARRY_FUNCTION(id, ...) case Op::k##id:
#include "ir/primitives.def"
    case Op::kAtan2:
    case Op::kHypot:
    case Op::kPow:
      return true;
    default:
      return false;
  }
}

// The contract's bound on a function, plus the reference's own rounding.
double UlpsOf(Op op) {
  if (op == Op::kErfinv || op == Op::kLgamma) return 8.5;
  return op == Op::kErfc ? 5.5 : 4.5;
}

// Functions are exact at these operands when they give zero or infinity.
bool IsKnownScalar(double x) {
  return x == 0 || std::abs(x) == 1 || std::isinf(x);
}

// All within `ulps` of `value`, and `extra` more. An infinity stands for
// anything beyond the greatest finite value.
Range Around(double value, double ulps, double extra, DType dtype) {
  const Precision precision(dtype);
  const double size = std::min(std::abs(value), precision.greatest);
  const double ulp = size < precision.least_normal
                         ? precision.tiny
                         : std::ldexp(2 * precision.unit, std::ilogb(size));
  const double error = ulps * ulp + extra;
  const double low = std::max(size - error, 0.0);
  const double high = size + error;
  return std::signbit(value) ? Range::Between(-high, -low, dtype)
                             : Range::Between(low, high, dtype);
}

Range Approximately(Op op, double value, double a, double b, DType dtype) {
  const auto unsupported = [](double x) {
    return x != 0 && std::isfinite(x) &&
           (std::abs(x) < FLT_MIN || std::abs(x) > kFastGreatestOperand);
  };
  if (unsupported(a) || unsupported(b)) return Range::Anything(dtype);
  if (std::isnan(value)) return Range::Exactly(OfDouble(value), dtype);
  if (op == Op::kLog && std::isfinite(value)) {
    const double error = kFastLogError * (1 + std::abs(value));
    return Range::Between(value - error, value + error, dtype);
  }
  double relative = op == Op::kTanh ? kFastTanhError : kFastRelativeError;
  if (op == Op::kExp) relative *= 1 + std::min(std::abs(a), 128.0) / 4;
  return Around(value, 1,
                relative * std::min<double>(std::abs(value), FLT_MAX) + FLT_MIN,
                dtype);
}

// What may come of these exact operands.
Range AtPoint(Op op, Math math, DType taken, DType given,
              const ScalarOperands& x) {
  if (op == Op::kCast || op == Op::kBitcast || !ir::IsFloat(given)) {
    return Range::Exactly(ir::reference::ApplyScalar(op, taken, given, x),
                          given);
  }
  const DType compute = ir::ComputeType(given);
  const double a = x[0].as_double();
  const double b = x[1].as_double();
  const double value =
      ir::reference::ApplyScalar(op, compute, compute, x).as_double();
  const bool fast = math == Math::fast;
  if (fast && compute == f32 &&
      (op == Op::kExp || op == Op::kLog || op == Op::kTanh ||
       op == Op::kDivide || op == Op::kSqrt || op == Op::kRsqrt)) {
    return Approximately(op, value, a, b, given);
  }
  if (std::isnan(value)) return {.nan = Range::kAlways};
  if ((op == Op::kMaximum || op == Op::kMinimum) && a == b && x[0] != x[1]) {
    return Range::Between(-0.0, 0.0, given);
  }
  // A contracted product can be too small to represent, and still give its
  // sign.
  if (fast && value == 0 && (op == Op::kAdd || op == Op::kSubtract)) {
    return Range::Between(-0.0, 0.0, given);
  }
  if (op == Op::kCopySign && std::isnan(b)) {
    return Range::Between(-std::abs(a), std::abs(a), given);
  }
  const bool special =
      (value == 0 || std::isinf(value)) &&
      (IsKnownScalar(a) || (ir::Info(op).operands > 1 && IsKnownScalar(b)));
  if (op == Op::kLgamma && a < 0 && std::isfinite(value)) {
    // It has zeros here, near which only the absolute error is small.
    const double error =
        UlpsOf(op) * 2 * Precision(given).unit * std::max(1.0, std::abs(value));
    return Range::Between(value - error, value + error, given);
  }
  if (IsFunction(op) && !special) return Around(value, UlpsOf(op), 0, given);
  const Range rounded = Range::Between(value, value, given);
  if (!fast || op != Op::kMultiply || special) return rounded;
  // A product that is contracted is not rounded, not even to a half type.
  const bool exact = value != 0 && std::fma(a, b, -value) == 0;
  return Hull(rounded,
              exact ? Range::Between(value, value, compute)
                    : Around(value, 1, 0, compute),
              given);
}

// The ends, and the points between them at which some primitive turns or jumps.
absl::InlinedVector<Literal, 7> Corners(const Range& x, DType dtype) {
  absl::InlinedVector<Literal, 7> corners;
  if (x.nan != Range::kNever) corners.push_back(OfDouble(NAN));
  if (x.nan == Range::kAlways) return corners;
  corners.push_back(x.low);
  if (x.low == x.high) return corners;
  corners.push_back(x.high);
  if (!ir::IsFloat(dtype)) return corners;
  for (double point : {-1.0, -0.0, 0.0, 1.0}) {
    if (x.Allows(OfDouble(point), dtype)) corners.push_back(OfDouble(point));
  }
  return corners;
}

// Whether the extremes over inexact operands lie at Corners.
bool CornersSuffice(Op op, DType taken, DType given, const RangeOperands& x) {
  if (taken == bool_) return true;
  if (ir::IsInteger(taken)) {
    return op == Op::kLess || op == Op::kLessEqual || op == Op::kMaximum ||
           op == Op::kMinimum || ir::IsFloat(given);
  }
  if (op == Op::kLgamma) {
    // It is least near 1.4616, and has poles from 0 down.
    const double low = x[0].low.as_double();
    return low > 1.47 || (low >= 0 && x[0].high.as_double() < 1.46);
  }
  if (op == Op::kPow) return x[1].exact() || x[0].low.as_int() >= 0;
  if (op == Op::kSin || op == Op::kCos || op == Op::kTan) {
    // They turn or jump only at multiples of a right angle.
    constexpr double kMargin = 1e-9;
    const double low = x[0].low.as_double() * 2 / std::numbers::pi;
    const double high = x[0].high.as_double() * 2 / std::numbers::pi;
    if (x[0].magnitude() < 1) return true;
    return x[0].magnitude() < 1e5 &&
           std::floor(low - kMargin) == std::floor(high + kMargin);
  }
  return op != Op::kFloorDivide && op != Op::kRemainder;
}

Range Equality(Op op, DType taken, const RangeOperands& x) {
  const auto at_most = [&](const Range& a, const Range& b) {
    return ApplyToRanges(Op::kLessEqual, Math::standard, taken, bool_, {a, b});
  };
  const Range up = at_most(x[0], x[1]);
  const Range down = at_most(x[1], x[0]);
  const uint64_t surely = up.low.bits & down.low.bits;
  const uint64_t maybe = up.high.bits & down.high.bits;
  if (op == Op::kEqual) return {{surely}, {maybe}};
  return {{1 - maybe}, {1 - surely}};
}

}  // namespace

Precision::Precision(DType dtype)
    : unit(dtype == f64 ? 0x1p-53 : 0x1p-24),
      tiny(dtype == f64 ? DBL_TRUE_MIN : FLT_TRUE_MIN),
      least_normal(dtype == f64 ? DBL_MIN : FLT_MIN),
      greatest(dtype == f64 ? DBL_MAX : FLT_MAX) {}

Range Range::Exactly(Literal value, DType dtype) {
  if (ir::IsFloat(dtype) && std::isnan(value.as_double())) {
    return {.nan = kAlways};
  }
  return {value, value};
}

Range Range::Anything(DType dtype) {
  return {.low = Literal::Lowest(dtype),
          .high = Literal::Highest(dtype),
          .nan = ir::IsFloat(dtype) ? kMaybe : kNever};
}

Range Range::Between(double low, double high, DType dtype) {
  const auto round = [dtype](double x) {
    return Literal::FromDouble(dtype == f64 ? x : static_cast<float>(x), dtype);
  };
  const Literal first = round(low);
  return {first, OfDouble(low) == OfDouble(high) ? first : round(high)};
}

double Range::magnitude() const {
  return std::max(std::abs(low.as_double()), std::abs(high.as_double()));
}

bool Range::Allows(Literal value, DType dtype) const {
  if (ir::IsFloat(dtype) && std::isnan(value.as_double())) return nan != kNever;
  return nan != kAlways && Key(low, dtype) <= Key(value, dtype) &&
         Key(value, dtype) <= Key(high, dtype);
}

std::string Range::Text(DType dtype) const {
  if (nan == kAlways) return "nan";
  if (exact()) return ElementText(low, dtype);
  return absl::StrCat("[", ElementText(low, dtype), ", ",
                      ElementText(high, dtype),
                      nan == kMaybe ? "] or nan" : "]");
}

Range Hull(const Range& a, const Range& b, DType dtype) {
  Range hull = a.nan == Range::kAlways ? b : a;
  if (b.nan != Range::kAlways) {
    if (Key(b.low, dtype) < Key(hull.low, dtype)) hull.low = b.low;
    if (Key(b.high, dtype) > Key(hull.high, dtype)) hull.high = b.high;
  }
  hull.nan = a.nan == b.nan ? a.nan : Range::kMaybe;
  return hull;
}

Range ApplyToRanges(Op op, Math math, DType taken, DType given,
                    const RangeOperands& x) {
  if (op == Op::kWhere) {
    Range chosen =
        x[0].exact() ? x[2 - x[0].low.bits] : Hull(x[1], x[2], given);
    chosen.slack = 0;
    return chosen;
  }
  if (op == Op::kBitcast && (x[0].nan != Range::kNever || !x[0].exact())) {
    return Range::Anything(given);
  }
  if (std::ranges::all_of(x, &Range::exact)) {
    const auto point = [&](int i) {
      return x[i].nan == Range::kAlways ? OfDouble(NAN) : x[i].low;
    };
    return AtPoint(op, math, taken, given, {point(0), point(1), point(2)});
  }
  if (op == Op::kEqual || op == Op::kNotEqual) return Equality(op, taken, x);
  if (!CornersSuffice(op, taken, given, x)) return Range::Anything(given);
  std::optional<Range> hull;
  const auto seconds = Corners(x[1], taken);
  const auto thirds = Corners(x[2], taken);
  for (Literal a : Corners(x[0], taken)) {
    for (Literal b : seconds) {
      for (Literal c : thirds) {
        const Range point = AtPoint(op, math, taken, given, {a, b, c});
        hull = hull ? Hull(*hull, point, given) : point;
      }
    }
  }
  return *hull;
}

double ProductSlack(const Range& a, const Range& b, const Range& product,
                    DType dtype) {
  const double size = product.magnitude();
  // A multiply-add has no overflow to round to.
  if (std::isinf(size)) {
    return std::isinf(a.magnitude()) || std::isinf(b.magnitude()) ? 0 : size;
  }
  const bool rounded = !a.exact() || !b.exact() ||
                       std::fma(a.low.as_double(), b.low.as_double(),
                                -product.low.as_double()) != 0;
  const Precision precision(dtype);
  double slack = rounded ? precision.unit * size + precision.tiny : 0;
  if (a.slack > 0) slack += a.slack * (b.magnitude() + b.slack);
  if (b.slack > 0) slack += b.slack * a.magnitude();
  return slack;
}

}  // namespace tarry::differential
