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
constexpr std::string_view kTotal = "x, axis=None, dtype=None, keepdims=False";
constexpr std::string_view kMoment =
    "x, axis=None, correction|ddof=0, keepdims=False";
constexpr std::string_view kCumulative =
    "x, axis=None, dtype=None, include_initial=False";

using Einsum = Entry<std::string_view, const std::vector<Array>&>;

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
      Reduction::Of("count_nonzero", count_nonzero, kReduction),
      Reduction::Of("logsumexp", logsumexp, kReduction),
      Plain("norm", norm, "x, ord=None, axis=None, keepdims=False"),
      Plain("cumulative_max", cumulative_max, "x, axis=None"),
      Plain("cumulative_min", cumulative_min, "x, axis=None"),
      Plain("diff", diff, "x, n=1, axis=-1, prepend=None, append=None"),
      Plain("inner", inner, "x1, x2"),
      Plain("vecdot", vecdot, "x1, x2, axis=-1"),
      Plain("tensordot", Tensordot, "x1, x2, axes=2"),
      Einsum::Of("einsum", einsum, "subscripts, *operands"),
      Plain("diagonal", diagonal, "x, offset=0, axis1=0, axis2=1"),
      Plain("diag", diag, "x, k=0"),
      Plain("cross", cross, "x1, x2, axis=-1"),
      Plain("trace", trace, "x, offset=0, axis1=0, axis2=1"),
  };
}

}  // namespace tarry::frontend
