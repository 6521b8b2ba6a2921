// Finding and counting the values in an array. Where a result's shape depends
// on the data, the function evaluates its argument and waits for it.

#ifndef TARRY_COUNTING_H_
#define TARRY_COUNTING_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

struct UniqueAll {
  Array values;
  Array indices;          // Where each value first is, in `ravel(x)`.
  Array inverse_indices;  // Shaped like `x`: each element's place in `values`.
  Array counts;
};

struct UniqueCounts {
  Array values;
  Array counts;
};

struct UniqueInverse {
  Array values;
  Array inverse_indices;
};

// The distinct elements, as an ascending vector. Each NaN is distinct, and -0.0
// equals 0.0. Complex numbers go by their real parts first. These evaluate `x`.
TARRY_API Array unique_values(const Array& x);
TARRY_API UniqueCounts unique_counts(const Array& x);
TARRY_API UniqueInverse unique_inverse(const Array& x);
TARRY_API UniqueAll unique_all(const Array& x);

// The same for whole slices along an axis, in the order of their elements. The
// other three results are vectors of positions and counts along it.
TARRY_API UniqueAll unique_all(const Array& x, Int axis);

// How often each of 0 to `max(x)` is in a vector of integers, none negative; or
// the sums of their `weights`, with the dtypes of `sum`. Evaluates `x`.
TARRY_API Array bincount(const Array& x,
                         const std::optional<Array>& weights = none,
                         Int minlength = 0);

struct Histogram {
  Array hist;
  Array bin_edges;
};

struct Interval {
  Interval(Scalar from, Scalar to)
      : low(from.as_double()), high(to.as_double()) {}

  double low;
  double high;
};

struct Density : detail::Flag {
  using Flag::Flag;
};
// Scales a histogram so that its integral is 1.
inline constexpr Density density{true};

// Counts the elements, or sums their `weights`, in equal bins over `range`. A
// bin has its left edge, and the last one has both. Other elements are left
// out. The edges are f32 for f32, f16 and bf16, and otherwise f64. With no
// range, evaluates `x` to find its least and greatest elements.
TARRY_API Histogram histogram(const Array& x, Int bins = 10,
                              std::optional<Interval> range = none,
                              Density scaled = Density(false),
                              const std::optional<Array>& weights = none);
inline Histogram histogram(const Array& x, Int bins,
                           std::optional<Interval> range,
                           const Array& weights) {
  return histogram(x, bins, range, Density(false), weights);
}

// The same between these edges, which it evaluates to check that they ascend.
TARRY_API Histogram histogram(const Array& x, const Array& bin_edges,
                              Density scaled = Density(false),
                              const std::optional<Array>& weights = none);
inline Histogram histogram(const Array& x, const Array& bin_edges,
                           const Array& weights) {
  return histogram(x, bin_edges, Density(false), weights);
}

}  // namespace tarry

#endif  // TARRY_COUNTING_H_
