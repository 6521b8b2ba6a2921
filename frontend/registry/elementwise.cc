#include <cmath>

#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "ir/reference/scalar.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using O = const Operand&;
using Ternary = Entry<O, O, O>;

Function Unary(std::string_view name, Array (*target)(X),
               double (*of_number)(double) = nullptr) {
  return Entry<X>::Of(name, target, "x", of_number);
}

template <ir::Op kOp>
double OfNumber(double x) {
  return ir::reference::ApplyScalar(kOp, f64, f64,
                                    {ir::Literal::FromDouble(x, f64)})
      .as_double();
}

// A compiled function's number is converted from all of its 64 bits.
Array AsType(const Value& x, DType dtype) {
  const auto* array = std::get_if<Array>(&x);
  return astype(array != nullptr ? *array : AsArray(x), dtype);
}

Function Binary(std::string_view name, Array (*target)(O, O)) {
  return Entry<O, O>::Of(name, target, "x1, x2");
}

}  // namespace

std::vector<Function> ElementwiseFunctions() {
  return {
      Plain("astype", AsType, "x, dtype"),
      Plain("where", where, "condition, x1, x2")
          .Doc("`x1` where `condition` is true, and `x2` elsewhere."),
      Plain("clip", clip, "x, min=None, max=None")
          .Doc("`x` limited to [min, max]."),
      Ternary::Of("fma", fma, "x1, x2, x3").Doc("x1 * x2 + x3, rounded once."),
      Binary("add", add).Doc("x1 + x2. Integers wrap."),
      Binary("subtract", subtract).Doc("x1 - x2. Integers wrap."),
      Binary("multiply", multiply).Doc("x1 * x2. Integers wrap."),
      Binary("divide", divide).Doc("x1 / x2. Integers give float32."),
      Binary("floor_divide", floor_divide)
          .Doc(
              "The quotient rounded down. An integer divided by zero gives 0."),
      Binary("remainder", remainder)
          .Doc("The remainder of `floor_divide`, which has the sign of `x2`."),
      Binary("pow", pow).Doc("`x1` to the power `x2`."),
      Binary("maximum", maximum)
          .Doc("The greater of each pair; NaN if either is NaN."),
      Binary("minimum", minimum)
          .Doc("The lesser of each pair; NaN if either is NaN."),
      Binary("copysign", copysign)
          .Doc("The magnitude of `x1` with the sign of `x2`."),
      Binary("atan2", atan2)
          .Doc("The angle of the point (x2, x1), in [-pi, pi]."),
      Binary("hypot", hypot).Doc("sqrt(x1 ** 2 + x2 ** 2), without overflow."),
      Binary("logaddexp", logaddexp)
          .Doc("log(exp(x1) + exp(x2)), without overflow."),
      Binary("equal", equal).Doc("x1 == x2, for each pair."),
      Binary("not_equal", not_equal).Doc("x1 != x2, for each pair."),
      Binary("less", less).Doc("x1 < x2, for each pair."),
      Binary("less_equal", less_equal).Doc("x1 <= x2, for each pair."),
      Binary("greater", greater).Doc("x1 > x2, for each pair."),
      Binary("greater_equal", greater_equal).Doc("x1 >= x2, for each pair."),
      Binary("logical_and", logical_and).Doc("Whether neither is zero."),
      Binary("logical_or", logical_or).Doc("Whether either is not zero."),
      Binary("logical_xor", logical_xor)
          .Doc("Whether exactly one is not zero."),
      Binary("bitwise_and", bitwise_and)
          .Doc("The bits that are set in both, of integers or bools."),
      Binary("bitwise_or", bitwise_or)
          .Doc("The bits that are set in either, of integers or bools."),
      Binary("bitwise_xor", bitwise_xor)
          .Doc("The bits that are set in exactly one, of integers or bools."),
      Binary("bitwise_left_shift", bitwise_left_shift)
          .Doc("x1 << x2. A negative count, or the width or more, shifts every "
               "bit out."),
      Binary("bitwise_right_shift", bitwise_right_shift)
          .Doc("x1 >> x2. A negative count, or the width or more, shifts every "
               "bit out."),
      Unary("negative", negative).Doc("-x."),
      Unary("positive", positive).Doc("The same values."),
      Unary("stop_gradient", stop_gradient),
      Unary("abs", abs).Doc("The magnitude of each element."),
      Unary("square", square).Doc("x * x."),
      Unary("reciprocal", reciprocal).Doc("1 / x."),
      Unary("sign", sign)
          .Doc("-1, 0, 1 or NaN; for a complex number, x / abs(x)."),
      Unary("isnan", isnan).Doc("Whether each element is NaN."),
      Unary("isinf", isinf).Doc("Whether each element is infinite."),
      Unary("isfinite", isfinite)
          .Doc("Whether each element is neither infinite nor NaN."),
      Unary("signbit", signbit)
          .Doc("Whether each element's sign bit is set, as it is in -0.0."),
      Unary("logical_not", logical_not).Doc("Whether each element is zero."),
      Unary("bitwise_invert", bitwise_invert)
          .Doc("Flips every bit of integers, or negates bools."),
      Unary("floor", floor)
          .Doc("Rounds down to whole numbers of the same dtype."),
      Unary("ceil", ceil).Doc("Rounds up to whole numbers of the same dtype."),
      Unary("trunc", trunc)
          .Doc("Rounds towards zero, to whole numbers of the same dtype."),
      Entry<const Array&, Int>::Of("round", round, "x, decimals=0")
          .Doc("Rounds to that many digits after the point, with halves going "
               "to even ones."),
      Unary("sqrt", sqrt, std::sqrt).Doc("The square root."),
#define TARRY_FUNCTION(id, name, cost, value, description) \
  Unary(#name, name, OfNumber<ir::Op::k##id>).Doc(description),
#include "ir/primitives.def"
      Binary("nextafter", nextafter)
          .Doc("The next float after `x1` in the direction of `x2`."),
      Plain("bitcast", bitcast, "x, dtype")
          .Doc("The same bits as another dtype of that size, neither being "
               "bool or complex."),
      Plain("complex", complex, "real, imag")
          .Doc("real + imag * 1j: complex128 if either is float64, and else "
               "complex64."),
      Unary("real", real).Doc("The real parts."),
      Unary("imag", imag)
          .Doc("The imaginary parts, which are zeros for a real array."),
      Unary("conj", conj).Doc("The complex conjugate."),
      Unary("angle", angle)
          .Doc("The argument of each complex number, in [-pi, pi]."),
  };
}

}  // namespace tarry::frontend
