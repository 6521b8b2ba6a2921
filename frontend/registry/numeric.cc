#include "tarry/numeric.h"

#include "frontend/ops/check.h"
#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {
namespace {

using MaybeArray = const std::optional<Array>&;

constexpr std::string_view kClose =
    "a, b, rtol=1e-05, atol=1e-08, equal_nan=False";

std::optional<Array> AsRows(MaybeArray x, bool rowvar) {
  return x && !rowvar ? transpose(*x) : x;
}

Array Cov(const Array& m, MaybeArray y, bool rowvar, bool bias,
          std::optional<double> ddof) {
  return cov(rowvar ? m : transpose(m), AsRows(y, rowvar),
             correction(ddof.value_or(bias ? 0 : 1)));
}

Array Corrcoef(const Array& x, MaybeArray y, bool rowvar) {
  return corrcoef(rowvar ? x : transpose(x), AsRows(y, rowvar));
}

Overlap OverlapOf(std::string_view op, std::string_view mode) {
  return Choose<Overlap>(op, mode, {"full", "same", "valid"});
}

Array Convolve(const Array& a, const Array& v, std::string_view mode) {
  return convolve(a, v, OverlapOf("convolve", mode));
}

Array Correlate(const Array& a, const Array& v, std::string_view mode) {
  return correlate(a, v, OverlapOf("correlate", mode));
}

Value Gradient(const Array& f, const Value& spacings, const Axes& axis,
               Int edge_order) {
  const ir::Shape axes = CheckAxes("gradient", axis, f.ndim());
  std::vector<Value> each = std::get<Sequence>(spacings).items();
  if (each.size() <= 1)
    each.resize(axes.size(), each.empty() ? Scalar(1) : each[0]);
  if (each.size() != axes.size())
    Fail<ValueError>("gradient", "got ", each.size(), " spacings for ",
                     axes.size(), " axes");
  for (size_t i = 0; i < axes.size(); ++i)
    each[i] = gradient(f, HeldOperand(each[i]), axes[i], edge_order);
  return each.size() == 1 ? each[0]
                          : Sequence(Sequence::kTuple, std::move(each));
}

}  // namespace

std::vector<Function> NumericFunctions() {
  return {
      Plain("isclose", isclose, kClose)
          .Doc("Whether `abs(a - b) <= atol + rtol * abs(b)`, or the two are "
               "equal."),
      Plain("allclose", allclose, kClose)
          .Doc("Whether `isclose` holds everywhere."),
      Plain("nan_to_num", nan_to_num, "x, nan=0, posinf=None, neginf=None")
          .Doc("Replaces NaN and the infinities. Those become the dtype's "
               "limits by default."),
      Plain("interp", interp, "x, xp, fp, left=None, right=None")
          .Doc("The line through the points (`xp`, `fp`), read at `x`. `xp` "
               "ascends."),
      Plain("convolve", Convolve, "a, v, mode='full'")
          .Doc("The convolution of two vectors, summed directly. `mode` is "
               "'full', 'same' or 'valid'."),
      Plain("correlate", Correlate, "a, v, mode='valid'")
          .Doc("The sums of `a` times conj(v), as `v` slides along it."),
      Plain("gradient", Gradient, "f, *spacings, axis=None, edge_order=1")
          .Doc("The slope along each axis, by differences. A spacing is a "
               "number or a vector of coordinates. One axis gives an array, "
               "and more give a tuple.",
               "return: Any"),
      Plain("trapezoid", trapezoid, "y, x=None, dx=1.0, axis=-1")
          .Doc("The integral by the trapezoidal rule, at the points `x`, or at "
               "those `dx` apart."),
      Plain("cov", Cov, "m, y=None, rowvar=True, bias=False, ddof=None")
          .Doc("The sample covariance of the rows of `m` and `y`, or of their "
               "columns."),
      Plain("corrcoef", Corrcoef, "x, y=None, rowvar=True")
          .Doc("Pearson's correlations of the rows of `x` and `y`, or of their "
               "columns."),
  };
}

}  // namespace tarry::frontend
