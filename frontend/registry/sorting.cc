#include "tarry/sorting.h"

#include <optional>
#include <string_view>
#include <variant>

#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

using X = const Array&;
using MaybeArray = const std::optional<Array>&;

// A stable sort will do where an unstable one is allowed.
constexpr std::string_view kSort = "x, axis=-1, descending=False, stable=True";

Array Sort(X x, std::optional<Int> axis, Descending order, bool /*stable*/) {
  return sort(x, axis, order);
}

Array ArgSort(X x, std::optional<Int> axis, Descending order, bool /*stable*/) {
  return argsort(x, axis, order);
}

Value TopKTuple(X x, Int k, Int axis, Largest largest) {
  const TopK top = top_k(x, k, axis, largest);
  return Sequence("values, indices", {top.values, top.indices});
}

Array Search(X x1, const Operand& x2, std::string_view side,
             MaybeArray sorter) {
  return searchsorted(
      x1, x2, Choose<Side>("searchsorted", side, {"left", "right"}), sorter);
}

Array IsIn(const Operand& x1, const Operand& x2, bool invert) {
  const Array found = isin(x1, x2);
  return invert ? logical_not(found) : found;
}

// Shares written as numbers must not be rounded to f32.
Array Quantile(X x, const Value& q, const Axes& axis, KeepDims keep) {
  if (!std::holds_alternative<Sequence>(q))
    return quantile(x, HeldOperand(q), axis, keep);
  const Scope scope{x.device()};
  return quantile(x, AsArray(q, f64), axis, keep);
}

Value UniqueCountsTuple(X x) {
  const UniqueCounts found = unique_counts(x);
  return Sequence("values, counts", {found.values, found.counts});
}

Value UniqueInverseTuple(X x) {
  const UniqueInverse found = unique_inverse(x);
  return Sequence("values, inverse_indices",
                  {found.values, found.inverse_indices});
}

Value UniqueAllTuple(X x) {
  const UniqueAll found = unique_all(x);
  return Sequence(
      "values, indices, inverse_indices, counts",
      {found.values, found.indices, found.inverse_indices, found.counts});
}

Value Unique(X x, bool index, bool inverse, bool counts,
             std::optional<Int> axis) {
  if (!index && !inverse && !counts && !axis) return unique_values(x);
  const UniqueAll found = axis ? unique_all(x, *axis) : unique_all(x);
  std::vector<Value> parts = {found.values};
  if (index) parts.emplace_back(found.indices);
  if (inverse) parts.emplace_back(found.inverse_indices);
  if (counts) parts.emplace_back(found.counts);
  return parts.size() == 1 ? parts[0]
                           : Sequence(Sequence::kTuple, std::move(parts));
}

std::optional<Interval> ToInterval(const Value& range) {
  if (std::holds_alternative<None>(range)) return std::nullopt;
  const auto* ends = std::get_if<Sequence>(&range);
  if (ends == nullptr || ends->items().size() != 2) {
    FailExpected("a histogram's range as a pair of numbers", range);
  }
  return Interval(ToScalar(ends->items()[0]), ToScalar(ends->items()[1]));
}

// Edges written as numbers must not be rounded more than the samples are.
Array ToEdges(const Value& bins, X x) {
  Array edges = AsArray(bins);
  const bool rounded = std::holds_alternative<Sequence>(bins) &&
                       edges.dtype() == f32 && x.dtype() != f32;
  return rounded ? AsArray(bins, f64) : edges;
}

Value HistogramTuple(X x, const Value& bins, const Value& range, Density scaled,
                     MaybeArray weights) {
  const Histogram found =
      std::holds_alternative<Scalar>(bins)
          ? histogram(x, ToInteger(bins), ToInterval(range), scaled, weights)
          : histogram(x, ToEdges(bins, x), scaled, weights);
  return Sequence("hist, bin_edges", {found.hist, found.bin_edges});
}

}  // namespace

std::vector<Function> SortingFunctions() {
  return {
      Plain("sort", Sort, kSort)
          .Doc("Sorts each line along `axis`. NaN is greatest, and every sort "
               "is stable.",
               "axis: int | None"),
      Plain("argsort", ArgSort, kSort)
          .Doc("The positions along `axis` that `sort` takes its elements "
               "from.",
               "axis: int | None"),
      Plain("top_k", TopKTuple, "x, k, axis=-1, largest=True")
          .Doc("The `k` greatest or least elements along `axis`, in order, and "
               "their places.",
               "return: TopK"),
      Plain("searchsorted", Search, "x1, x2, side='left', sorter=None")
          .Doc("Where each of `x2` would go in the ascending vector "
               "`x1`.\n\n`side` is 'left' or 'right' of any equal elements. "
               "`sorter` is argsort(x1), if `x1` is not sorted."),
      Entry<X, const Axes&, KeepDims>::Of("median", median,
                                          "x, axis=None, keepdims=False")
          .Doc("The middle element, or the mean of the middle two. NaN if "
               "there is a NaN."),
      Plain("quantile", Quantile, "x, q, axis=None, keepdims=False")
          .Doc("The value below which a share `q` of the elements lie, "
               "interpolated linearly.\n\nThe axes of `q` come first. An "
               "element of it outside [0, 1] gives NaN."),
      Plain("isin", IsIn, "x1, x2, invert=False")
          .Doc("Whether each element of `x1` equals any element of `x2`."),
      Plain("unique", Unique,
            "x, return_index=False, return_inverse=False, return_counts=False, "
            "axis=None")
          .Doc("The distinct elements, or slices along `axis`, and those parts "
               "of `unique_all` that are asked for. Each NaN is distinct.",
               "return: Any"),
      Plain("unique_values", unique_values, "x")
          .Doc("The distinct elements, ascending. Each NaN is distinct. "
               "Evaluates `x`."),
      Plain("unique_counts", UniqueCountsTuple, "x")
          .Doc("The distinct elements, and how often each occurs. Evaluates "
               "`x`.",
               "return: UniqueCounts"),
      Plain("unique_inverse", UniqueInverseTuple, "x")
          .Doc("The distinct elements, and each element's place among them. "
               "Evaluates `x`.",
               "return: UniqueInverse"),
      Plain("unique_all", UniqueAllTuple, "x")
          .Doc("All that the other unique functions give, and each value's "
               "first position.",
               "return: UniqueAll"),
      Plain("bincount", bincount, "x, weights=None, minlength=0")
          .Doc("How often each of 0 to max(x) occurs, or the sums of their "
               "`weights`."),
      Plain("histogram", HistogramTuple,
            "x, bins=10, range=None, density=False, weights=None")
          .Doc("Counts the elements in a number of equal bins over `range`, or "
               "between edges.\n\nA bin has its left edge, and the last one "
               "has both.",
               "range: tuple[float, float] | None; return: Histogram"),
  };
}

}  // namespace tarry::frontend
