// Picking elements by position. Negative indices count from the end. One that
// is out of range reads zero, and reading the result then throws IndexError.

#ifndef TARRY_INDEXING_H_
#define TARRY_INDEXING_H_

#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// `x` with `axis` replaced by the axes of `indices`. With no axis, `x` is
// ravelled first.
TARRY_API Array take(const Array& x, const Array& indices,
                     std::optional<Int> axis = none);

// Picks from each line of `x` along `axis` by the matching line of `indices`,
// which has the same rank. The other axes broadcast.
TARRY_API Array take_along_axis(const Array& x, const Array& indices,
                                Int axis = -1);

}  // namespace tarry

#endif  // TARRY_INDEXING_H_
