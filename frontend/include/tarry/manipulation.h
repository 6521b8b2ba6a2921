// Rearranging elements. None of these copies: each becomes index arithmetic in
// the kernel that uses the result.

#ifndef TARRY_MANIPULATION_H_
#define TARRY_MANIPULATION_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry {

// The same elements in row-major order. One size may be -1, to be worked out.
TARRY_API Array reshape(const Array& x, const Shape& shape);
// The same elements along one axis.
TARRY_API Array ravel(const Array& x);
// Inserts axes of size 1, at these positions of the result.
TARRY_API Array expand_dims(const Array& x, const Axes& axis = 0);
// Removes these axes, which have size 1; by default, all that have.
TARRY_API Array squeeze(const Array& x, const Axes& axis = all_axes);

// Axis i of the result is axis `axes[i]` of `x`.
TARRY_API Array permute_dims(const Array& x, const Axes& axes);
// The same; by default, reverses the order of the axes.
TARRY_API Array transpose(const Array& x, const Axes& axes = all_axes);
// Exchanges two axes.
TARRY_API Array swapaxes(const Array& x, Int axis1, Int axis2);
// Exchanges the last two axes.
TARRY_API Array matrix_transpose(const Array& x);
// Moves axes to new positions, and keeps the others in order.
TARRY_API Array moveaxis(const Array& x, const Axes& source,
                         const Axes& destination);

// Repeats `x` along new leading axes and along axes of size 1.
TARRY_API Array broadcast_to(const Array& x, const Shape& shape);
// Reverses the elements along these axes.
TARRY_API Array flip(const Array& x, const Axes& axis = all_axes);
// Shifts the elements along these axes, or in row-major order, wrapping round.
// There is a shift for each axis, or one for them all.
TARRY_API Array roll(const Array& x, const Shape& shift,
                     const Axes& axis = all_axes);

// Joins arrays along an axis that they have. With `none`, ravels them first.
TARRY_API Array concat(const std::vector<Array>& arrays,
                       std::optional<Int> axis = 0);
// Joins arrays of one shape along a new axis.
TARRY_API Array stack(const std::vector<Array>& arrays, Int axis = 0);

// Joins arrays side by side: along axis 1, or end to end if they are vectors.
TARRY_API Array hstack(const std::vector<Array>& arrays);

// Joins arrays one above another. A vector is a row.
TARRY_API Array vstack(const std::vector<Array>& arrays);

// How much `pad` adds: one number for every side, `{before, after}` for every
// axis, or `{{before, after}, ...}` with a pair for each axis.
class PadWidth {
 public:
  struct Pair {
    Pair(Int low, Int high) : before(low), after(high) {}

    std::int64_t before;
    std::int64_t after;
  };

  template <typename T, detail::IfInteger<T> = 0>
  PadWidth(T width) : pairs_{Pair(width, width)} {}
  PadWidth(Int before, Int after) : pairs_{Pair(before, after)} {}
  PadWidth(std::initializer_list<Pair> pairs) : pairs_(pairs) {}
  PadWidth(const std::vector<Pair>& pairs) : pairs_(pairs) {}

  const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  std::vector<Pair> pairs_;
};

// Surrounds `x` with one value.
TARRY_API Array pad(const Array& x, const PadWidth& pad_width,
                    const Operand& constant_values = 0);

// What `pad` puts before 1 2 3: 0 0, 1 1, 3 2, 2 1 or 2 3.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

// Surrounds `x` with its own elements.
TARRY_API Array pad(const Array& x, const PadWidth& pad_width, PadMode mode);

// The arrays, broadcast to one shape.
TARRY_API std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
// The shape to which all of these broadcast.
TARRY_API Shape broadcast_shapes(const std::vector<Shape>& shapes);

// Repeats the whole array along each of the last axes.
TARRY_API Array tile(const Array& x, const Shape& repetitions);
// Repeats each element along an axis, or in row-major order. An array of
// counts, one for each element, is evaluated.
TARRY_API Array repeat(const Array& x, Int repeats,
                       std::optional<Int> axis = none);
TARRY_API Array repeat(const Array& x, const Array& repeats,
                       std::optional<Int> axis = none);
// Every window of this shape along these axes. The window's axes come last.
TARRY_API Array sliding_window_view(const Array& x, const Shape& window_shape,
                                    const Axes& axis = all_axes);

namespace detail {
TARRY_API std::vector<Array> split_evenly(const Array& x, Int sections,
                                          Int axis);
}  // namespace detail

// Cuts `x` before each of `{2, 5}`, or into a number of equal parts.
TARRY_API std::vector<Array> split(const Array& x,
                                   const std::vector<std::int64_t>& indices,
                                   Int axis = 0);
template <typename T, detail::IfInteger<T> = 0>
std::vector<Array> split(const Array& x, T sections, Int axis = 0) {
  return detail::split_evenly(x, sections, axis);
}
// The array at each position along an axis.
TARRY_API std::vector<Array> unstack(const Array& x, Int axis = 0);

// Returns `x`, since every stored array is row-major.
TARRY_API Array ascontiguousarray(const Array& x);

}  // namespace tarry

#endif  // TARRY_MANIPULATION_H_
