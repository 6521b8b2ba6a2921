#include "tarry/counting.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/ops/build.h"
#include "frontend/ops/check.h"
#include "tarry/creation.h"
#include "tarry/eval.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/sorting.h"

namespace tarry {
namespace {

using frontend::DeviceOf;
using frontend::Fail;
using frontend::ShapeOf;
using frontend::TypeText;

constexpr std::string_view kHistogram = "histogram";

Array AllButFirst(const Array& x) { return x(slice(1, none)); }
Array AllButLast(const Array& x) { return x(slice(-1)); }

// `size` totals of `values`, each added at its one of the i64 `positions`.
Array AddAt(std::string_view op, int64_t size, const Array& positions,
            const Array& values) {
  frontend::CheckShape(op, {size});
  Array zero =
      frontend::Constant(0, values.dtype(), {size}, DeviceOf(positions));
  if (positions.size() == 0) return zero;
  return frontend::Make(op,
                        {.op = ir::Op::kScatter,
                         .dtype = values.dtype(),
                         .shape = {size},
                         .attrs = {static_cast<int64_t>(ir::Combiner::kSum)}},
                        {zero, values, positions});
}

Array Count(std::string_view op, int64_t size, const Array& positions,
            const std::optional<Array>& weights) {
  if (!weights) return AddAt(op, size, positions, ones_like(positions));
  if (ShapeOf(*weights) != ShapeOf(positions)) {
    Fail<ShapeError>(op, "the weights ", TypeText(*weights),
                     " do not match shape ",
                     frontend::ShapeText(ShapeOf(positions)));
  }
  // A sum over no axis gives the weights the dtype of a sum.
  const Array terms = sum(*weights, std::vector<int>());
  return frontend::Cast(
      AddAt(op, size, positions,
            frontend::Cast(terms, ir::ComputeType(terms.dtype()))),
      terms.dtype());
}

// The runs of equal elements in the sorted, ravelled array.
struct Runs {
  Array values;
  Array starts;
  Array counts;
  Array of_sorted;  // The run of each sorted element.
  Array order;      // As from argsort. It is evaluated only if asked for.
};

Runs FindRuns(const Array& x, bool needs_order) {
  const Array flat = ravel(x);
  if (x.size() == 0) {
    const Array empty = zeros_like(flat, i64);
    return {flat, empty, empty, empty, empty};
  }
  Runs runs;
  Array sorted;
  if (ir::IsComplex(x.dtype())) {
    const Array by_imaginary = argsort(imag(flat));
    runs.order = take(by_imaginary, argsort(take(real(flat), by_imaginary)));
    sorted = take(flat, runs.order);
  } else {
    runs.order = argsort(flat);
    sorted = sort(flat);
  }
  runs.of_sorted = cumulative_sum(AllButFirst(sorted) != AllButLast(sorted), 0,
                                  i64, include_initial);
  eval(sorted, runs.of_sorted, needs_order ? runs.order : sorted);
  const int64_t count = runs.of_sorted(-1).item<int64_t>() + 1;
  const Array bounds =
      searchsorted(runs.of_sorted, frontend::Iota({count + 1}, DeviceOf(x)));
  runs.starts = AllButLast(bounds);
  runs.counts = AllButFirst(bounds) - runs.starts;
  runs.values = take(sorted, runs.starts);
  return runs;
}

Array Inverse(const Array& x, const Runs& runs) {
  return reshape(AddAt("unique", x.size(), runs.order, runs.of_sorted),
                 x.shape());
}

// `x` in a dtype in which it can be compared with a bin's edge.
Array ToSamples(const Array& x) {
  if (ir::IsComplex(x.dtype())) {
    Fail<DTypeError>(kHistogram, "takes real numbers, but got ", TypeText(x));
  }
  return frontend::Cast(
      x, ir::IsFloat(x.dtype()) ? ir::ComputeType(x.dtype()) : f64);
}

Interval ChooseRange(const Array& x, std::optional<Interval> given) {
  Interval range = given.value_or(Interval(0, 1));
  if (!given && x.size() > 0) {
    const std::vector<double> ends =
        stack({min(x), max(x)}).to_vector<double>();
    range = {ends[0], ends[1]};
  }
  const double largest =
      ir::Literal::FromDouble(
          std::max(std::abs(range.low), std::abs(range.high)), x.dtype())
          .as_double();
  if (!(range.low <= range.high) || !std::isfinite(largest)) {
    Fail<ValueError>(kHistogram, given ? "the range [" : "the data's range [",
                     range.low, ", ", range.high,
                     "] must be finite and in order");
  }
  if (range.low == range.high) return {range.low - 0.5, range.high + 0.5};
  return range;
}

// These two give the bin of each sample that is between the outer edges.
Array SearchForBins(const Array& samples, const Array& edges) {
  return searchsorted(edges(slice(1, -1)), samples, Side::right);
}

Array ComputeBins(const Array& samples, const Array& edges, Interval range) {
  const int64_t bins = edges.size() - 1;
  const double extent = range.high - range.low;
  const double scale = static_cast<double>(bins) / extent;
  // The guess is within one bin if rounding is small beside a bin's width.
  const bool single = samples.dtype() == f32;
  const double rounding = 16 * (single ? 0x1p-24 : 0x1p-53) *
                          std::max(std::abs(range.low), std::abs(range.high));
  const double limit = single ? std::numeric_limits<float>::max()
                              : std::numeric_limits<double>::max();
  if (!(rounding * scale < 1 && extent < limit && scale < limit)) {
    return SearchForBins(samples, edges);
  }
  const Array guess =
      clip(frontend::Cast((samples - range.low) * scale, i64), 0, bins - 1);
  return minimum(guess - frontend::Cast(samples < take(edges, guess), i64) +
                     frontend::Cast(samples >= take(edges, guess + 1), i64),
                 bins - 1);
}

Array CountBins(const Array& samples, const Array& edges, const Array& bin,
                const std::optional<Array>& weights, Density scaled) {
  // One more bin takes the samples that are left out.
  const int64_t bins = edges.size() - 1;
  const Array inside = (samples >= edges(0)) & (samples <= edges(-1));
  Array hist = AllButLast(
      Count(kHistogram, bins + 1, where(inside, bin, bins), weights));
  if (!scaled) return hist;
  return hist / (AllButFirst(edges) - AllButLast(edges)) / sum(hist);
}

}  // namespace

Array unique_values(const Array& x) { return FindRuns(x, false).values; }

UniqueCounts unique_counts(const Array& x) {
  const Runs runs = FindRuns(x, false);
  return {runs.values, runs.counts};
}

UniqueInverse unique_inverse(const Array& x) {
  const Runs runs = FindRuns(x, true);
  return {runs.values, Inverse(x, runs)};
}

UniqueAll unique_all(const Array& x) {
  const Runs runs = FindRuns(x, true);
  return {runs.values, take(runs.order, runs.starts), Inverse(x, runs),
          runs.counts};
}

// Neighbouring columns are merged into one rank at a time, so the number of
// sorts grows with the logarithm of the slices' size.
UniqueAll unique_all(const Array& x, Int axis) {
  const int along = frontend::CheckAxis("unique", axis, x.ndim());
  if (x.size() > INT32_MAX)
    Fail<ShapeError>("unique",
                     "along an axis, takes fewer than 2^31 elements, but got ",
                     TypeText(x));
  const int64_t count = x.shape(along);
  Array keys = frontend::Constant(0, i64, {count, 1}, DeviceOf(x));
  if (x.size() > 0)
    keys = reshape(unique_inverse(moveaxis(x, along, 0)).inverse_indices,
                   {count, -1});
  while (keys.shape(1) > 1) {
    const Array pairs =
        reshape(pad(keys, {{0, 0}, {0, keys.shape(1) % 2}}), {count, -1, 2});
    keys = unique_inverse(pairs(ellipsis, 0) * keys.size() + pairs(ellipsis, 1))
               .inverse_indices;
  }
  UniqueAll found = unique_all(ravel(keys));
  found.values = take(x, found.indices, along);
  return found;
}

Array bincount(const Array& x, const std::optional<Array>& weights,
               Int minlength) {
  constexpr std::string_view kOp = "bincount";
  if (x.ndim() != 1) {
    Fail<ShapeError>(kOp, "counts a vector, but got ", TypeText(x));
  }
  if (!ir::IsInteger(x.dtype()) && x.dtype() != bool_) {
    Fail<DTypeError>(kOp, "counts integers, but got ", TypeText(x));
  }
  if (minlength < 0) {
    Fail<ValueError>(kOp, "minlength is negative: ", int64_t{minlength});
  }
  eval(x);
  // A huge u64 must ask for too large a result, not wrap.
  constexpr int64_t kHuge = std::numeric_limits<int64_t>::max() - 1;
  const Array positions =
      frontend::Cast(x.dtype() == u64 ? minimum(x, kHuge) : x, i64);
  int64_t size = minlength;
  if (x.size() > 0) {
    const std::vector<int64_t> ends =
        stack({min(positions), max(positions)}).to_vector<int64_t>();
    if (ends[0] < 0) {
      Fail<ValueError>(kOp, "cannot count the negative number ", ends[0]);
    }
    size = std::max(size, std::min(ends[1], kHuge) + 1);
  }
  return Count(kOp, size, positions, weights);
}

Histogram histogram(const Array& x, Int bins, std::optional<Interval> range,
                    Density scaled, const std::optional<Array>& weights) {
  if (bins < 1) {
    Fail<ValueError>(kHistogram, "needs at least one bin, but got ",
                     int64_t{bins});
  }
  frontend::CheckShape(kHistogram, {bins});
  const Array samples = ToSamples(x);
  const Interval ends = ChooseRange(samples, range);
  const Scope beside_x(x.device());
  const Array edges = linspace(ends.low, ends.high, bins + 1, samples.dtype());
  return {CountBins(samples, edges, ComputeBins(samples, edges, ends), weights,
                    scaled),
          edges};
}

Histogram histogram(const Array& x, const Array& bin_edges, Density scaled,
                    const std::optional<Array>& weights) {
  if (bin_edges.ndim() != 1 || bin_edges.size() < 2) {
    Fail<ShapeError>(kHistogram,
                     "needs a vector of at least two edges, but got ",
                     TypeText(bin_edges));
  }
  frontend::CheckDevice(kHistogram, DeviceOf(x), bin_edges);
  Array samples = x;
  Array edges = bin_edges;
  if (!ir::IsInteger(x.dtype()) || !ir::IsInteger(edges.dtype())) {
    samples = ToSamples(x);
    edges = ToSamples(edges);
    if (ir::IsInteger(x.dtype())) edges = astype(edges, f64);
    if (ir::IsInteger(bin_edges.dtype())) samples = astype(samples, f64);
  }
  if (!all(AllButLast(edges) <= AllButFirst(edges))) {
    Fail<ValueError>(kHistogram, "the edges must ascend");
  }
  Array hist =
      CountBins(samples, edges, SearchForBins(samples, edges), weights, scaled);
  return {std::move(hist), bin_edges};
}

}  // namespace tarry
