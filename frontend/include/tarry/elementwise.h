// Functions of each element. Operands broadcast as in NumPy, and any Operand
// may be a host number.

#ifndef TARRY_ELEMENTWISE_H_
#define TARRY_ELEMENTWISE_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/dtype_info.h"
#include "tarry/export.h"

namespace tarry {

// Converts each element. Floats truncate and saturate to integers, with NaN
// giving 0, and integers wrap. Complex numbers convert only to complex or bool.
TARRY_API Array astype(const Array& x, DType dtype);

// The same bits as another dtype of that size, neither being bool or complex.
TARRY_API Array bitcast(const Array& x, DType dtype);

// `x1` where `condition` is true, and `x2` elsewhere.
TARRY_API Array where(const Operand& condition, const Operand& x1,
                      const Operand& x2);

// Arithmetic. Integers wrap.
TARRY_API Array add(const Operand& x1, const Operand& x2);
TARRY_API Array subtract(const Operand& x1, const Operand& x2);
TARRY_API Array multiply(const Operand& x1, const Operand& x2);
TARRY_API Array negative(const Array& x);
TARRY_API Array positive(const Array& x);
TARRY_API Array abs(const Array& x);
TARRY_API Array square(const Array& x);
// True division: integers give f32.
TARRY_API Array divide(const Operand& x1, const Operand& x2);
TARRY_API Array reciprocal(const Array& x);
// The quotient rounded down, and its remainder, which has the sign of `x2`. An
// integer divided by zero gives 0.
TARRY_API Array floor_divide(const Operand& x1, const Operand& x2);
TARRY_API Array remainder(const Operand& x1, const Operand& x2);
// `x1` to the power `x2`.
TARRY_API Array pow(const Operand& x1, const Operand& x2);
// x1 * x2 + x3, rounded once.
TARRY_API Array fma(const Operand& x1, const Operand& x2, const Operand& x3);

// The greater or lesser of each pair; NaN if either is NaN.
TARRY_API Array maximum(const Operand& x1, const Operand& x2);
TARRY_API Array minimum(const Operand& x1, const Operand& x2);
// `x` limited to [min, max]. Either may be `none`.
TARRY_API Array clip(const Array& x, std::optional<Operand> min,
                     std::optional<Operand> max);
// -1, 0, 1 or NaN; for a complex number, x / abs(x).
TARRY_API Array sign(const Array& x);
// The magnitude of `x1` with the sign of `x2`.
TARRY_API Array copysign(const Operand& x1, const Operand& x2);

// The next float after `x1` in the direction of `x2`.
TARRY_API Array nextafter(const Operand& x1, const Operand& x2);

// re + im * i, as c128 if either is f64 and otherwise as c64.
TARRY_API Array complex(const Operand& re, const Operand& im);
// The parts, the conjugate, and the argument in [-pi, pi]. They take reals too.
TARRY_API Array real(const Array& x);
TARRY_API Array imag(const Array& x);
TARRY_API Array conj(const Array& x);
TARRY_API Array angle(const Array& x);

// Comparisons and tests, which give bool.
TARRY_API Array equal(const Operand& x1, const Operand& x2);
TARRY_API Array not_equal(const Operand& x1, const Operand& x2);
TARRY_API Array less(const Operand& x1, const Operand& x2);
TARRY_API Array less_equal(const Operand& x1, const Operand& x2);
TARRY_API Array greater(const Operand& x1, const Operand& x2);
TARRY_API Array greater_equal(const Operand& x1, const Operand& x2);
TARRY_API Array isnan(const Array& x);
TARRY_API Array isinf(const Array& x);
TARRY_API Array isfinite(const Array& x);
TARRY_API Array signbit(const Array& x);

// Logic, in which anything but zero is true.
TARRY_API Array logical_and(const Operand& x1, const Operand& x2);
TARRY_API Array logical_or(const Operand& x1, const Operand& x2);
TARRY_API Array logical_xor(const Operand& x1, const Operand& x2);
TARRY_API Array logical_not(const Array& x);

// Bits of integers and bools.
TARRY_API Array bitwise_and(const Operand& x1, const Operand& x2);
TARRY_API Array bitwise_or(const Operand& x1, const Operand& x2);
TARRY_API Array bitwise_xor(const Operand& x1, const Operand& x2);
TARRY_API Array bitwise_invert(const Array& x);
// A negative count, or one of the width or more, shifts every bit out.
TARRY_API Array bitwise_left_shift(const Operand& x1, const Operand& x2);
TARRY_API Array bitwise_right_shift(const Operand& x1, const Operand& x2);

// Rounding to whole numbers of the same dtype. `round` takes halves to even.
TARRY_API Array floor(const Array& x);
TARRY_API Array ceil(const Array& x);
TARRY_API Array trunc(const Array& x);
TARRY_API Array round(const Array& x);
// To that many digits after the point, or before it if negative.
TARRY_API Array round(const Array& x, Int decimals);

// The functions of <cmath>. Integers and bools give f32.
TARRY_API Array sqrt(const Array& x);
TARRY_API Array exp(const Array& x);
TARRY_API Array expm1(const Array& x);
TARRY_API Array log(const Array& x);
TARRY_API Array log1p(const Array& x);
TARRY_API Array log2(const Array& x);
TARRY_API Array log10(const Array& x);
TARRY_API Array sin(const Array& x);
TARRY_API Array cos(const Array& x);
TARRY_API Array tan(const Array& x);
TARRY_API Array asin(const Array& x);
TARRY_API Array acos(const Array& x);
TARRY_API Array atan(const Array& x);
TARRY_API Array atan2(const Operand& x1, const Operand& x2);
TARRY_API Array hypot(const Operand& x1, const Operand& x2);
TARRY_API Array sinh(const Array& x);
TARRY_API Array cosh(const Array& x);
TARRY_API Array tanh(const Array& x);
TARRY_API Array asinh(const Array& x);
TARRY_API Array acosh(const Array& x);
TARRY_API Array atanh(const Array& x);
TARRY_API Array erf(const Array& x);
TARRY_API Array erfc(const Array& x);
TARRY_API Array lgamma(const Array& x);
// The inverse of `erf`.
TARRY_API Array erfinv(const Array& x);
// 1 / sqrt(x).
TARRY_API Array rsqrt(const Array& x);
// log(exp(x1) + exp(x2)), without overflow.
TARRY_API Array logaddexp(const Operand& x1, const Operand& x2);

}  // namespace tarry

#endif  // TARRY_ELEMENTWISE_H_
