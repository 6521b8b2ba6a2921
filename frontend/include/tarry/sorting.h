// Sorting and searching, for every dtype but the complex ones. NaN is greater
// than every number, and -0.0 equals 0.0. Every sort is stable.

#ifndef TARRY_SORTING_H_
#define TARRY_SORTING_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"
#include "tarry/reduction.h"

namespace tarry {

struct Descending : detail::Flag {
  using Flag::Flag;
};
// Puts the greatest first. Equal elements still keep their order.
inline constexpr Descending descending{true};

// Sorts each line along `axis`. With `none`, ravels `x` first.
TARRY_API Array sort(const Array& x, std::optional<Int> axis = -1,
                     Descending order = Descending(false));
inline Array sort(const Array& x, Descending order) {
  return sort(x, -1, order);
}

// The positions along `axis` that `sort` takes its elements from, as i64.
TARRY_API Array argsort(const Array& x, std::optional<Int> axis = -1,
                        Descending order = Descending(false));
inline Array argsort(const Array& x, Descending order) {
  return argsort(x, -1, order);
}

struct Largest : detail::Flag {
  using Flag::Flag;
};
// Makes `top_k` give the least elements.
inline constexpr Largest smallest{false};

struct TopK {
  Array values;
  Array indices;
};

// The `k` greatest elements of each line along `axis`, greatest first, and
// their positions. Of equal elements, the first ones win.
TARRY_API TopK top_k(const Array& x, Int k, Int axis = -1,
                     Largest largest = Largest(true));

enum class Side : std::uint8_t { left, right };

// Where each of `x2` would go in the ascending vector `x1`, as i64: on that
// side of any equal elements. `sorter` is `argsort(x1)`, if `x1` is not sorted.
TARRY_API Array searchsorted(const Array& x1, const Operand& x2,
                             Side side = Side::left,
                             const std::optional<Array>& sorter = none);

// The middle element, or the mean of the middle two, with the dtypes of `mean`.
// It is NaN if there is a NaN, or no element.
TARRY_API Array median(const Array& x, const Axes& axis = all_axes,
                       KeepDims keep = KeepDims(false));
inline Array median(const Array& x, KeepDims keep) {
  return median(x, all_axes, keep);
}

// The value below which a share `q` of the elements lie, interpolated linearly,
// with the dtypes and NaNs of `median`. The axes of `q` come first. A host
// number outside [0, 1] throws, and such an element of an array gives NaN.
TARRY_API Array quantile(const Array& x, const Operand& q,
                         const Axes& axis = all_axes,
                         KeepDims keep = KeepDims(false));

// Whether each of `x1` equals any of `x2`. They may be complex.
TARRY_API Array isin(const Operand& x1, const Operand& x2);

}  // namespace tarry

#endif  // TARRY_SORTING_H_
