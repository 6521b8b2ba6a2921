#include "tarry/elementwise.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "frontend/grad/nodes.h"
#include "frontend/grad/record.h"
#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "frontend/ops/complex.h"
#include "frontend/ops/default_float.h"
#include "frontend/ops/numbers.h"
#include "frontend/ops/promotion.h"
#include "frontend/ops/weak.h"
#include "tarry/creation.h"
#include "tarry/operators.h"

namespace tarry {
namespace {

using frontend::Elementwise;
using frontend::Promote;
using ir::Op;
using Operands = absl::Span<const Operand>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Array Promoted(std::string_view op, Op primitive, Operands operands) {
  return Elementwise(op, primitive, Promote(op, operands), operands);
}

bool IsNumber(const Operand& x) {
  return x.array() == nullptr || frontend::IsWeak(*x.array());
}

bool IsNegative(const Operand& number) {
  return frontend::Holds(number,
                         [](Scalar value) { return value.as_double() < 0; });
}

// Whether f32 could lose all of their difference: that of long integers from
// their mean, or from a large number.
bool MayCancel(const Operand& integers, const Operand& origin) {
  if (IsNumber(integers)) return false;
  const DType dtype = integers.array()->dtype();
  if (!ir::IsInteger(dtype) || itemsize(dtype) <= 2) return false;
  if (!IsNumber(origin)) return frontend::HasWideValue(*origin.array());
  return frontend::Holds(origin, [](Scalar value) {
    return std::abs(value.as_double()) >= 0x1p24;
  });
}

// Whether `x` is a number that lies beyond all the values of an integer dtype.
bool IsBeyond(const Operand& x, DType dtype) {
  return IsNumber(x) && ir::IsInteger(dtype) &&
         frontend::Holds(x, [dtype](Scalar value) {
           return !frontend::Fits(value, dtype);
         });
}

Array Compared(std::string_view op, Op primitive, Operands operands) {
  if (frontend::GivesWeak(operands)) return Promoted(op, primitive, operands);
  const DType dtype = frontend::PromoteToCompare(op, operands);
  for (const size_t i : {0, 1}) {
    if (IsNumber(operands[1 - i]) || !IsBeyond(operands[i], dtype)) continue;
    Operand ends[] = {operands[0], operands[1]};
    ends[i] = IsNegative(operands[i]) ? -kInfinity : kInfinity;
    return Elementwise(op, primitive, f32, ends);
  }
  if (dtype == Promote(op, operands))
    return Elementwise(op, primitive, dtype, operands);
  return Elementwise(op, primitive, dtype,
                     {frontend::ToCompared(op, operands, 0, dtype),
                      frontend::ToCompared(op, operands, 1, dtype)});
}

bool AreNativeIntegers(const Operand& x1, const Operand& x2) {
  return frontend::GivesNative({x1, x2}) &&
         !ir::IsFloat(Promote("divide", {x1, x2}));
}

// C++ rounds a quotient towards zero.
Array DivideNatively(std::string_view op, const Operand& x1,
                     const Operand& x2) {
  return frontend::ComputeWeak(
      [op](absl::Span<const Scalar> x) {
        using frontend::NumberOperation;
        Scalar whole = NumberOperation("//", x[0], x[1]);
        if (whole.as_double() < 0 &&
            NumberOperation("%", x[0], x[1]).bits() != 0) {
          whole = NumberOperation("+", whole, 1);
        }
        return op == "/" ? whole
                         : NumberOperation("-", x[0],
                                           NumberOperation("*", whole, x[1]));
      },
      {x1, x2});
}

// NumPy's `+` and `*` of bools are logical.
Array Arithmetic(std::string_view op, Op numeric, Op logical,
                 Operands operands) {
  DType dtype = Promote(op, operands);
  if (dtype == bool_ && frontend::GivesNative(operands)) dtype = i64;
  return Elementwise(op, dtype == bool_ ? logical : numeric, dtype, operands);
}

Array Floating(std::string_view op, Op primitive, Operands operands) {
  return Elementwise(op, primitive, frontend::PromoteToFloat(operands),
                     operands);
}

Array Floating(Op primitive, const Array& x) {
  return Floating(ir::Info(primitive).name, primitive, {x});
}

Array Rounded(Op primitive, const Array& x) {
  return frontend::KindRank(x.dtype()) < frontend::KindRank(f32)
             ? x
             : Floating(primitive, x);
}

// Applies a composition with no rounding to f16 or bf16 between its steps.
template <typename Function>
Array Widened(const Array& x, Function function) {
  return frontend::Cast(function(frontend::Cast(x, ir::ComputeType(x.dtype()))),
                        x.dtype());
}

// `x` to a power that a few products give within the error bound of `pow`.
// The square root differs from C's `pow` at -0.0 and -inf, as NumPy's does.
std::optional<Array> SmallPower(const Array& x, double exponent) {
  if (exponent == 0) return ones_like(x);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3)
    return Widened(x, [](const Array& y) { return y * y * y; });
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -1) return reciprocal(x);
  if (exponent == -2) {
    // Squaring first would overflow where the result is still above zero.
    return Widened(x, [](const Array& y) { return square(reciprocal(y)); });
  }
  return std::nullopt;
}

// One side of `clip`. On the limit, all of the gradient goes to `x`.
Array Limited(Op primitive, const Array& x, const Operand& limit) {
  if (IsBeyond(limit, Promote("clip", {x, limit})) &&
      IsNegative(limit) == (primitive == Op::kMaximum))
    return x;
  return frontend::WithGradientOf(Promoted("clip", primitive, {x, limit}), [&] {
    return where(primitive == Op::kMaximum ? x < limit : x > limit, limit, x);
  });
}

// The logistic function of the difference. Each branch is smooth through zero.
Array LogAddExpGradient(const Array& g, const Array& /*result*/,
                        absl::Span<const Array> operands, int i) {
  const Array& x = operands[i];
  const Array& other = operands[1 - i];
  const Array lead = where(isinf(x) & (x == other), 0, x - other);
  const Array small = exp(where(lead < 0, lead, -lead));
  return frontend::SumTo(g * (where(lead < 0, small, 1) / (1 + small)),
                         frontend::ShapeOf(x));
}

}  // namespace

Array astype(const Array& x, DType dtype) {
  constexpr std::string_view kOp = "astype";
  // The number is converted as an array's element is, and so may wrap.
  if (frontend::IsWeak(x))
    return astype(frontend::FromWeak(kOp, x, x.dtype()), dtype);
  const bool widens =
      frontend::IsSingle(x.dtype()) && frontend::IsDouble(dtype);
  frontend::CheckConversion(kOp, x.dtype(), dtype);
  return frontend::Stated(
      frontend::Cast(kOp, widens ? frontend::Widen(kOp, x, false) : x, dtype));
}

Array detail::quotient(const Operand& x1, const Operand& x2) {
  return AreNativeIntegers(x1, x2) ? DivideNatively("/", x1, x2)
                                   : divide(x1, x2);
}

Array detail::modulus(const Operand& x1, const Operand& x2) {
  return AreNativeIntegers(x1, x2) ? DivideNatively("%", x1, x2)
                                   : remainder(x1, x2);
}

Array bitcast(const Array& x, DType dtype) {
  if (itemsize(dtype) != itemsize(x.dtype()) ||
      !ir::Accepts(ir::Takes::kNumbers, dtype) ||
      !ir::Accepts(ir::Takes::kNumbers, x.dtype()) || ir::IsComplex(dtype) ||
      ir::IsComplex(x.dtype())) {
    frontend::Fail<DTypeError>("bitcast",
                               "takes integers or floats of one size, but got ",
                               name(x.dtype()), " and ", name(dtype));
  }
  if (x.dtype() == dtype) return x;
  return frontend::Make("bitcast",
                        {.op = Op::kBitcast,
                         .dtype = dtype,
                         .shape = frontend::CopyShape(frontend::ShapeOf(x))},
                        {&x, 1});
}

Array where(const Operand& condition, const Operand& x1, const Operand& x2) {
  DType dtype = Promote("where", {x1, x2});
  if (frontend::GivesWeak({x1, x2}) &&
      !frontend::GivesWeak({condition, x1, x2})) {
    dtype = frontend::PromoteWeak(bool_, dtype);
  }
  return Elementwise("where", Op::kWhere, dtype, {condition, x1, x2});
}

Array add(const Operand& x1, const Operand& x2) {
  return Arithmetic("add", Op::kAdd, Op::kOr, {x1, x2});
}

Array subtract(const Operand& x1, const Operand& x2) {
  constexpr std::string_view kOp = "subtract";
  const Operand both[] = {x1, x2};
  const DType dtype = Promote(kOp, both);
  if (dtype != f32 || !(MayCancel(x1, x2) || MayCancel(x2, x1)))
    return Elementwise(kOp, Op::kSubtract, dtype, both);
  const Array exact = frontend::ToCompared(kOp, both, 0, f64) -
                      frontend::ToCompared(kOp, both, 1, f64);
  Array rounded = frontend::Cast(exact, dtype);
  // In a trace that keeps no memory alive.
  if (frontend::NodeOf(exact).needs_placeholder())
    frontend::NoteStandsFor(frontend::NodeOf(rounded), exact);
  return rounded;
}

Array multiply(const Operand& x1, const Operand& x2) {
  return Arithmetic("multiply", Op::kMultiply, Op::kAnd, {x1, x2});
}

Array negative(const Array& x) {
  return Promoted("negative", Op::kNegative, {x});
}

Array positive(const Array& x) { return x; }

Array abs(const Array& x) {
  if (x.dtype() == bool_ || ir::IsUnsigned(x.dtype())) return x;
  return Promoted("abs", Op::kAbs, {x});
}

Array square(const Array& x) { return x * x; }

Array divide(const Operand& x1, const Operand& x2) {
  // A power of two has an exact reciprocal, in this range even in f16.
  constexpr int kMaxExponent = 14;
  if (x1.array() != nullptr && x2.array() == nullptr &&
      x2.scalar().imaginary() == 0) {
    const DType dtype = frontend::PromoteToFloat({x1, x2});
    const double divisor = x2.scalar().as_double();
    int exponent = 0;
    if (!ir::IsComplex(dtype) && !ir::IsFp8(dtype) &&
        std::abs(std::frexp(divisor, &exponent)) == 0.5 &&
        std::abs(exponent - 1) <= kMaxExponent) {
      return Elementwise("divide", Op::kMultiply, dtype, {x1, 1 / divisor});
    }
  }
  return Floating("divide", Op::kDivide, {x1, x2});
}

Array reciprocal(const Array& x) {
  if (frontend::IsWeak(x)) return 1.0 / x;
  // A constant 1 lets the back end use its reciprocal instruction.
  return frontend::Constant(1, x.dtype(), {}, frontend::DeviceOf(x)) / x;
}

Array floor_divide(const Operand& x1, const Operand& x2) {
  return Promoted("floor_divide", Op::kFloorDivide, {x1, x2});
}

Array remainder(const Operand& x1, const Operand& x2) {
  return Promoted("remainder", Op::kRemainder, {x1, x2});
}

Array pow(const Operand& x1, const Operand& x2) {
  if (frontend::GivesNative({x1, x2}))
    return Floating("pow", Op::kPow, {x1, x2});
  const DType dtype = Promote("pow", {x1, x2});
  if (IsNumber(x2) && ir::IsInteger(dtype) && IsNegative(x2)) {
    frontend::Fail<ValueError>("pow", "cannot raise ", name(dtype),
                               " to the negative power ",
                               frontend::ScalarText(frontend::ValueOf(x2)),
                               "; convert it to a float first");
  }
  if (!IsNumber(x1) && x2.array() == nullptr && dtype != bool_ &&
      x2.scalar().imaginary() == 0) {
    const Array base = frontend::Cast("pow", *x1.array(), dtype);
    if (auto power = SmallPower(base, x2.scalar().as_double())) return *power;
  }
  return Elementwise("pow", Op::kPow, dtype, {x1, x2});
}

Array fma(const Operand& x1, const Operand& x2, const Operand& x3) {
  return Floating("fma", Op::kFma, {x1, x2, x3});
}

Array maximum(const Operand& x1, const Operand& x2) {
  return Promoted("maximum", Op::kMaximum, {x1, x2});
}

Array minimum(const Operand& x1, const Operand& x2) {
  return Promoted("minimum", Op::kMinimum, {x1, x2});
}

Array clip(const Array& x, std::optional<Operand> min,
           std::optional<Operand> max) {
  const Array above = min ? Limited(Op::kMaximum, x, *min) : x;
  return max ? Limited(Op::kMinimum, above, *max) : above;
}

Array sign(const Array& x) {
  if (x.dtype() == bool_) return x;
  if (ir::IsComplex(x.dtype())) return frontend::ComplexSign(x);
  if (frontend::IsWeak(x)) return where(x > 0, 1, where(x < 0, -1, x));
  const Array unit =
      frontend::Cast(x > 0, x.dtype()) - frontend::Cast(x < 0, x.dtype());
  return ir::IsFloat(x.dtype()) ? where(isnan(x), x, unit) : unit;
}

Array copysign(const Operand& x1, const Operand& x2) {
  return Floating("copysign", Op::kCopySign, {x1, x2});
}

Array equal(const Operand& x1, const Operand& x2) {
  return Compared("equal", Op::kEqual, {x1, x2});
}

Array not_equal(const Operand& x1, const Operand& x2) {
  return Compared("not_equal", Op::kNotEqual, {x1, x2});
}

Array less(const Operand& x1, const Operand& x2) {
  return Compared("less", Op::kLess, {x1, x2});
}

Array less_equal(const Operand& x1, const Operand& x2) {
  return Compared("less_equal", Op::kLessEqual, {x1, x2});
}

Array greater(const Operand& x1, const Operand& x2) {
  return Compared("greater", Op::kLess, {x2, x1});
}

Array greater_equal(const Operand& x1, const Operand& x2) {
  return Compared("greater_equal", Op::kLessEqual, {x2, x1});
}

Array isnan(const Array& x) { return not_equal(x, x); }

Array isinf(const Array& x) {
  if (ir::IsComplex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  return ir::IsFloat(x.dtype()) ? abs(x) == kInfinity : zeros_like(x, bool_);
}

Array isfinite(const Array& x) {
  if (ir::IsComplex(x.dtype())) return isfinite(real(x)) & isfinite(imag(x));
  return ir::IsFloat(x.dtype()) ? abs(x) < kInfinity : ones_like(x, bool_);
}

Array signbit(const Array& x) { return copysign(1, x) < 0; }

Array logical_and(const Operand& x1, const Operand& x2) {
  return Elementwise("logical_and", Op::kAnd, bool_, {x1, x2});
}

Array logical_or(const Operand& x1, const Operand& x2) {
  return Elementwise("logical_or", Op::kOr, bool_, {x1, x2});
}

Array logical_xor(const Operand& x1, const Operand& x2) {
  return Elementwise("logical_xor", Op::kXor, bool_, {x1, x2});
}

Array logical_not(const Array& x) {
  return Elementwise("logical_not", Op::kNot, bool_, {x});
}

Array bitwise_and(const Operand& x1, const Operand& x2) {
  return Promoted("bitwise_and", Op::kAnd, {x1, x2});
}

Array bitwise_or(const Operand& x1, const Operand& x2) {
  return Promoted("bitwise_or", Op::kOr, {x1, x2});
}

Array bitwise_xor(const Operand& x1, const Operand& x2) {
  return Promoted("bitwise_xor", Op::kXor, {x1, x2});
}

Array bitwise_invert(const Array& x) {
  return Promoted("bitwise_invert", Op::kNot, {x});
}

Array bitwise_left_shift(const Operand& x1, const Operand& x2) {
  return Promoted("bitwise_left_shift", Op::kShiftLeft, {x1, x2});
}

Array bitwise_right_shift(const Operand& x1, const Operand& x2) {
  return Promoted("bitwise_right_shift", Op::kShiftRight, {x1, x2});
}

Array floor(const Array& x) { return Rounded(Op::kFloor, x); }
Array ceil(const Array& x) { return Rounded(Op::kCeil, x); }
Array trunc(const Array& x) { return Rounded(Op::kTrunc, x); }
Array round(const Array& x) { return Rounded(Op::kRound, x); }

Array sqrt(const Array& x) { return Floating(Op::kSqrt, x); }

#define TARRY_FUNCTION(id, name, ...) \
  Array name(const Array& x) { return Floating(Op::k##id, x); }
#include "ir/primitives.def"

Array atan2(const Operand& x1, const Operand& x2) {
  return Floating("atan2", Op::kAtan2, {x1, x2});
}

Array hypot(const Operand& x1, const Operand& x2) {
  return Floating("hypot", Op::kHypot, {x1, x2});
}

Array logaddexp(const Operand& x1, const Operand& x2) {
  const DType dtype = frontend::PromoteToFloat({x1, x2});
  const DType wide = ir::ComputeType(dtype);
  runtime::Device& device = frontend::DeviceOf({x1, x2});
  const Array a = frontend::ToArray("logaddexp", x1, wide, device);
  const Array b = frontend::ToArray("logaddexp", x2, wide, device);
  const Array high = Elementwise("logaddexp", Op::kMaximum, wide, {a, b});
  const Array low = Elementwise("logaddexp", Op::kMinimum, wide, {a, b});
  // Equal infinities would give NaN in the difference.
  const Array result =
      high + where(high == low, std::numbers::ln2, log1p(exp(low - high)));
  return frontend::Cast(
      frontend::WithGradient(result, {a, b}, LogAddExpGradient), dtype);
}

Array nextafter(const Operand& x1, const Operand& x2) {
  const Operand operands[] = {x1, x2};
  const DType dtype = frontend::PromoteToFloat(operands);
  runtime::Device& device = frontend::DeviceOf(operands);
  const Array from = frontend::ToArray("nextafter", x1, dtype, device);
  const Array to = frontend::ToArray("nextafter", x2, dtype, device);
  const Array up = Promoted("nextafter", Op::kLess, {from, to});
  // Floats of one sign are in the order of their bits. Zero steps away from
  // itself, on the side of `to`.
  const DType integer = dtype == f64 ? i64 : dtype == f32 ? i32 : i16;
  const Array bits = bitcast(where(from == 0, copysign(0, to), from), integer);
  const Array outward = (from == 0) | (up == (from > 0));
  const Array next = bitcast(where(outward, bits + 1, bits - 1), dtype);
  const Array result =
      where(isnan(from) | isnan(to), from + to, where(from == to, to, next));
  return frontend::WithGradientOf(result, [&] { return from; });
}

}  // namespace tarry
