#include "tarry/numeric.h"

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

}  // namespace

std::vector<Function> NumericFunctions() {
  return {
      Plain("isclose", isclose, kClose),
      Plain("allclose", allclose, kClose),
      Plain("nan_to_num", nan_to_num, "x, nan=0, posinf=None, neginf=None"),
      Plain("interp", interp, "x, xp, fp, left=None, right=None"),
      Plain("cov", Cov, "m, y=None, rowvar=True, bias=False, ddof=None"),
      Plain("corrcoef", Corrcoef, "x, y=None, rowvar=True"),
  };
}

}  // namespace tarry::frontend
