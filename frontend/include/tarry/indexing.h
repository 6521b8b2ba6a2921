// Picking elements by position. Negative indices count from the end. One that
// is out of range reads zero, and reading the result then throws IndexError.

#ifndef TARRY_INDEXING_H_
#define TARRY_INDEXING_H_

#include <optional>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// `x` with `axis` replaced by the axes of `indices`. With no axis, `x` is
// ravelled first.
TARRY_API Array take(const Array& x, const Array& indices,
                     std::optional<Int> axis = none);

// What an index out of range means: an error, its remainder, or the nearest
// end. With `clip`, a negative one means 0.
enum class TakeMode : std::uint8_t { raise, wrap, clip };
TARRY_API Array take(const Array& x, const Array& indices,
                     std::optional<Int> axis, TakeMode mode);

// Picks from each line of `x` along `axis` by the matching line of `indices`,
// which has the same rank. The other axes broadcast.
TARRY_API Array take_along_axis(const Array& x, const Array& indices,
                                Int axis = -1);

// The coordinates of the elements that are not zero, an array for each axis.
// Their number depends on the data, so this evaluates `x` and waits.
TARRY_API std::vector<Array> nonzero(const Array& x);

// A block of `sizes` whose offsets are data, so that one kernel serves them
// all. `start` has an integer for each of `axis`, by default the first axes.
// A negative one counts from the end. A block that is not inside `x` is an
// IndexError, when the result is read.
TARRY_API Array dynamic_slice(const Array& x, const Array& start,
                              const Shape& sizes, const Axes& axis = all_axes);

// `x` with such a block replaced by `update`, which has the same rank.
TARRY_API Array dynamic_update_slice(const Array& x, const Array& update,
                                     const Array& start,
                                     const Axes& axis = all_axes);

}  // namespace tarry

#endif  // TARRY_INDEXING_H_
