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
  };
}

}  // namespace tarry::frontend
