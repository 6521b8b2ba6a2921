// The registry: one line for each public operation.

#include <cmath>

#include "frontend/registry/entry.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using O = const Operand&;

using Ternary = Entry<O, O, O>;
using Range =
    Entry<Scalar, std::optional<Scalar>, Scalar, std::optional<DType>>;
using Diagonal = Entry<Int, std::optional<Int>, Int, DType>;
using Reduction = Entry<X, const Axes&, KeepDims>;
using Total = Entry<X, const Axes&, std::optional<DType>, KeepDims>;
using Moment = Entry<X, const Axes&, Correction, KeepDims>;

constexpr std::string_view kReduction = "x, axis=None, keepdims=False";
constexpr std::string_view kTotal = "x, axis=None, dtype=None, keepdims=False";
constexpr std::string_view kMoment =
    "x, axis=None, correction|ddof=0, keepdims=False";
constexpr std::string_view kCumulative =
    "x, axis=None, dtype=None, include_initial=False";

Function Unary(std::string_view name, Array (*target)(X),
               double (*of_number)(double) = nullptr) {
  return Entry<X>::Of(name, target, "x", of_number);
}

Function Binary(std::string_view name, Array (*target)(O, O)) {
  return Entry<O, O>::Of(name, target, "x1, x2");
}

}  // namespace

absl::Span<const Function> AllFunctions() {
  static const Function kFunctions[] = {
      // Creation.
      Plain("asarray", AsArray, "obj, dtype=None"),
      Plain("zeros", zeros, "shape, dtype=f32"),
      Plain("ones", ones, "shape, dtype=f32"),
      Plain("full", full, "shape, fill_value, dtype=None"),
      Plain("zeros_like", zeros_like, "x, dtype=None"),
      Plain("ones_like", ones_like, "x, dtype=None"),
      Plain("full_like", full_like, "x, fill_value, dtype=None"),
      Range::Of("arange", arange, "start, stop=None, step=1, dtype=None"),
      Plain("linspace", linspace, "start, stop, num, dtype=f32, endpoint=True"),
      Diagonal::Of("eye", eye, "n_rows, n_cols=None, k=0, dtype=f32"),

      // Functions of each element.
      Plain("astype", astype, "x, dtype"),
      Plain("where", where, "condition, x1, x2"),
      Plain("clip", clip, "x, min=None, max=None"),
      Ternary::Of("fma", fma, "x1, x2, x3"),
      Binary("add", add),
      Binary("subtract", subtract),
      Binary("multiply", multiply),
      Binary("divide", divide),
      Binary("floor_divide", floor_divide),
      Binary("remainder", remainder),
      Binary("pow", pow),
      Binary("maximum", maximum),
      Binary("minimum", minimum),
      Binary("copysign", copysign),
      Binary("atan2", atan2),
      Binary("hypot", hypot),
      Binary("logaddexp", logaddexp),
      Binary("equal", equal),
      Binary("not_equal", not_equal),
      Binary("less", less),
      Binary("less_equal", less_equal),
      Binary("greater", greater),
      Binary("greater_equal", greater_equal),
      Binary("logical_and", logical_and),
      Binary("logical_or", logical_or),
      Binary("logical_xor", logical_xor),
      Binary("bitwise_and", bitwise_and),
      Binary("bitwise_or", bitwise_or),
      Binary("bitwise_xor", bitwise_xor),
      Binary("bitwise_left_shift", bitwise_left_shift),
      Binary("bitwise_right_shift", bitwise_right_shift),
      Unary("negative", negative),
      Unary("positive", positive),
      Unary("abs", abs),
      Unary("square", square),
      Unary("reciprocal", reciprocal),
      Unary("sign", sign),
      Unary("isnan", isnan),
      Unary("isinf", isinf),
      Unary("isfinite", isfinite),
      Unary("signbit", signbit),
      Unary("logical_not", logical_not),
      Unary("bitwise_invert", bitwise_invert),
      Unary("floor", floor),
      Unary("ceil", ceil),
      Unary("trunc", trunc),
      Unary("round", round),
      Unary("sqrt", sqrt, std::sqrt),
      Unary("exp", exp, std::exp),
      Unary("expm1", expm1, std::expm1),
      Unary("log", log, std::log),
      Unary("log1p", log1p, std::log1p),
      Unary("log2", log2, std::log2),
      Unary("log10", log10, std::log10),
      Unary("sin", sin, std::sin),
      Unary("cos", cos, std::cos),
      Unary("tan", tan, std::tan),
      Unary("asin", asin, std::asin),
      Unary("acos", acos, std::acos),
      Unary("atan", atan, std::atan),
      Unary("sinh", sinh, std::sinh),
      Unary("cosh", cosh, std::cosh),
      Unary("tanh", tanh, std::tanh),
      Unary("asinh", asinh, std::asinh),
      Unary("acosh", acosh, std::acosh),
      Unary("atanh", atanh, std::atanh),
      Unary("erf", erf, std::erf),
      Unary("rsqrt", rsqrt, [](double x) { return 1 / std::sqrt(x); }),

      // Rearranging and picking.
      Plain("reshape", reshape, "x, shape"),
      Plain("ravel", ravel, "x"),
      Plain("expand_dims", expand_dims, "x, axis=0"),
      Plain("squeeze", squeeze, "x, axis=None"),
      Plain("permute_dims", permute_dims, "x, axes"),
      Plain("transpose", transpose, "x, axes=None"),
      Plain("swapaxes", swapaxes, "x, axis1, axis2"),
      Plain("matrix_transpose", matrix_transpose, "x"),
      Plain("moveaxis", moveaxis, "x, source, destination"),
      Plain("broadcast_to", broadcast_to, "x, shape"),
      Plain("flip", flip, "x, axis=None"),
      Plain("roll", roll, "x, shift, axis=None"),
      Plain("concat", concat, "arrays, axis=0"),
      Plain("stack", stack, "arrays, axis=0"),
      Plain("pad", pad, "x, pad_width, constant_values=0"),
      Plain("ascontiguousarray", ascontiguousarray, "x"),
      Plain("take", take, "x, indices, axis=None"),
      Plain("take_along_axis", take_along_axis, "x, indices, axis=-1"),

      // Reductions and products.
      Total::Of("sum", sum, kTotal),
      Total::Of("prod", prod, kTotal),
      Reduction::Of("max", max, kReduction),
      Reduction::Of("min", min, kReduction),
      Reduction::Of("argmax", argmax, kReduction),
      Reduction::Of("argmin", argmin, kReduction),
      Reduction::Of("any", any, kReduction),
      Reduction::Of("all", all, kReduction),
      Reduction::Of("mean", mean, kReduction),
      Moment::Of("var", var, kMoment),
      Moment::Of("std", tarry::std, kMoment),
      Plain("cumulative_sum", cumulative_sum, kCumulative),
      Plain("cumulative_prod", cumulative_prod, kCumulative),
      Plain("cumsum", cumsum, "x, axis=None, dtype=None"),
      Plain("cumprod", cumprod, "x, axis=None, dtype=None"),
      Plain("matmul", matmul, "x1, x2"),
      Plain("dot", dot, "x1, x2"),
      Plain("outer", outer, "x1, x2"),
  };
  return kFunctions;
}

}  // namespace tarry::frontend
