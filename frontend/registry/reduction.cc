#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using Reduction = Entry<X, const Axes&, KeepDims>;
using Total = Entry<X, const Axes&, std::optional<DType>, KeepDims>;
using Moment = Entry<X, const Axes&, Correction, KeepDims>;

constexpr std::string_view kReduction = "x, axis=None, keepdims=False";
constexpr std::string_view kExtreme =
    "x, axis=None, keepdims=False, initial=None";
constexpr std::string_view kTotal = "x, axis=None, dtype=None, keepdims=False";
constexpr std::string_view kMoment =
    "x, axis=None, correction|ddof=0, keepdims=False";
constexpr std::string_view kCumulative =
    "x, axis=None, dtype=None, include_initial=False";

using Einsum = Entry<std::string_view, const std::vector<Array>&>;

Array Max(X x, const Axes& axis, KeepDims keep,
          std::optional<Operand> initial) {
  return initial ? max(x, axis, keep, *initial) : max(x, axis, keep);
}

Array Min(X x, const Axes& axis, KeepDims keep,
          std::optional<Operand> initial) {
  return initial ? min(x, axis, keep, *initial) : min(x, axis, keep);
}

Array Tensordot(X x1, X x2, const Value& axes) {
  const auto* pair = std::get_if<Sequence>(&axes);
  if (pair == nullptr) return tensordot(x1, x2, ToInteger(axes));
  if (pair->items().size() != 2) FailExpected("the axes of two arrays", axes);
  return tensordot(x1, x2, ToIntegers(pair->items()[0]),
                   ToIntegers(pair->items()[1]));
}

}  // namespace

std::vector<Function> ReductionFunctions() {
  return {
      Total::Of("sum", sum, kTotal)
          .Doc(
              "The sum. By default, bools and integers are summed in 64 bits."),
      Total::Of("prod", prod, kTotal)
          .Doc("The product, with the dtypes of `sum`."),
      Plain("max", Max, kExtreme)
          .Doc("The greatest element, or NaN if there is one. `initial` counts "
               "as one more."),
      Plain("min", Min, kExtreme)
          .Doc("The least element, or NaN if there is one. `initial` counts as "
               "one more."),
      Reduction::Of("argmax", argmax, kReduction)
          .Doc("The position of the first greatest element, or of the first "
               "NaN."),
      Reduction::Of("argmin", argmin, kReduction)
          .Doc("The position of the first least element, or of the first NaN."),
      Reduction::Of("any", any, kReduction)
          .Doc("Whether any element is not zero."),
      Reduction::Of("all", all, kReduction).Doc("Whether no element is zero."),
      Reduction::Of("mean", mean, kReduction)
          .Doc("The mean. Bools and integers give float32."),
      Moment::Of("var", var, kMoment)
          .Doc("The variance. It divides by the count less `correction`, also "
               "called `ddof`."),
      Moment::Of("std", tarry::std, kMoment).Doc("The square root of `var`."),
      Plain("cumulative_sum", cumulative_sum, kCumulative)
          .Doc("Running sums. Only a vector may leave `axis` out."),
      Plain("cumulative_prod", cumulative_prod, kCumulative)
          .Doc("Running products. Only a vector may leave `axis` out."),
      Plain("cumsum", cumsum, "x, axis=None, dtype=None")
          .Doc("NumPy's running sums, which ravel `x` if there is no axis."),
      Plain("cumprod", cumprod, "x, axis=None, dtype=None")
          .Doc(
              "NumPy's running products, which ravel `x` if there is no axis."),
      Plain("matmul", matmul, "x1, x2")
          .Doc("The matrix product over the last two axes; the axes before "
               "them broadcast."),
      Plain("grouped_matmul", grouped_matmul, "x1, x2, ends")
          .Doc("A product for each group, as in a mixture of experts.\n\nGroup "
               "g runs from the end of the one before up to ends[g]. For [M, "
               "K] and [G, K, N], each group of rows meets its own matrix. For "
               "[M, K] and [K, N], each group of K is summed apart, which "
               "gives [G, M, N]."),
      Plain("dot", dot, "x1, x2")
          .Doc("Sums over the last axis of `x1` and the last but one of `x2`, "
               "or its only one."),
      Plain("outer", outer, "x1, x2")
          .Doc(
              "The matrix of each element of `x1` times each element of `x2`."),
      Reduction::Of("count_nonzero", count_nonzero, kReduction)
          .Doc("How many elements are not zero."),
      Reduction::Of("logsumexp", logsumexp, kReduction)
          .Doc("log(sum(exp(x))), without overflow."),
      Plain("norm", norm, "x, ord=None, axis=None, keepdims=False")
          .Doc("The Euclidean norm over any axes, or with `ord` that vector "
               "norm along one."),
      Plain("cumulative_max", cumulative_max, "x, axis=None")
          .Doc("The greatest element so far. Only a vector may leave `axis` "
               "out."),
      Plain("cumulative_min", cumulative_min, "x, axis=None")
          .Doc("The least element so far. Only a vector may leave `axis` out."),
      Plain("diff", diff, "x, n=1, axis=-1, prepend=None, append=None")
          .Doc("Each element less the one before it, `n` times "
               "over.\n\n`prepend` and `append` are joined on first."),
      Plain("inner", inner, "x1, x2")
          .Doc("Sums over the last axis of both, for each pair of their other "
               "positions."),
      Plain("kron", kron, "x1, x2")
          .Doc("The Kronecker product: a copy of `x2` for each element of "
               "`x1`, times that."),
      Plain("vecdot", vecdot, "x1, x2, axis=-1")
          .Doc("Sums conj(x1) * x2 along an axis. The other axes broadcast."),
      Plain("tensordot", Tensordot, "x1, x2, axes=2")
          .Doc("Sums over the last `axes` of `x1` and the first of `x2`, or "
               "over those listed.",
               "axes: int | tuple[Ints, Ints]"),
      Einsum::Of("einsum", einsum, "subscripts, *operands")
          .Doc("A sum of products in NumPy's notation: einsum('bij,bjk->bik', "
               "a, b)."),
      Plain("diagonal", diagonal, "x, offset=0, axis1=0, axis2=1")
          .Doc("A diagonal of two axes, as a last axis in their place."),
      Plain("diag", diag, "x, k=0")
          .Doc("A matrix with a vector on diagonal `k`; or that diagonal of a "
               "matrix."),
      Plain("cross", cross, "x1, x2, axis=-1")
          .Doc("The cross product along an axis of size 3. The other axes "
               "broadcast."),
      Plain("trace", trace, "x, offset=0, axis1=0, axis2=1")
          .Doc("The sum of a diagonal of two axes."),
  };
}

}  // namespace tarry::frontend
