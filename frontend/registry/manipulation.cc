#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {
namespace {

Array Pad(const Array& x, const PadWidth& width, std::string_view mode,
          const Operand& value) {
  const auto chosen = Choose<PadMode>(
      "pad", mode, {"constant", "edge", "reflect", "symmetric", "wrap"});
  return chosen == PadMode::constant ? pad(x, width, value)
                                     : pad(x, width, chosen);
}

Array Repeat(const Array& x, const Value& repeats, std::optional<Int> axis) {
  return std::holds_alternative<Scalar>(repeats)
             ? repeat(x, ToInteger(repeats), axis)
             : repeat(x, AsArray(repeats), axis);
}

std::vector<Array> Split(const Array& x, const Value& where, Int axis) {
  return std::holds_alternative<Scalar>(where)
             ? split(x, ToInteger(where), axis)
             : split(x, ToIntegers(where), axis);
}

Sequence BroadcastShapes(const Value& shapes) {
  std::vector<Shape> given;
  for (const Value& item : std::get<Sequence>(shapes).items())
    given.emplace_back(ToIntegers(item));
  const Shape common = broadcast_shapes(given);
  std::vector<Value> sizes;
  for (const int64_t size : common) sizes.emplace_back(Scalar(size));
  return {Sequence::kTuple, std::move(sizes)};
}

Array Take(const Array& x, const Array& indices, std::optional<Int> axis,
           std::string_view mode) {
  return take(x, indices, axis,
              Choose<TakeMode>("take", mode, {"raise", "wrap", "clip"}));
}

}  // namespace

std::vector<Function> ManipulationFunctions() {
  return {
      Plain("reshape", reshape, "x, shape"),
      Plain("ravel", ravel, "x")
          .Doc("The same elements along one axis, in row-major order."),
      Plain("expand_dims", expand_dims, "x, axis=0"),
      Plain("squeeze", squeeze, "x, axis=None")
          .Doc("Removes these axes, which have size 1; by default, all that "
               "have."),
      Plain("permute_dims", permute_dims, "x, axes")
          .Doc("Axis i of the result is axis `axes[i]` of `x`."),
      Plain("transpose", transpose, "x, axes=None")
          .Doc(
              "As `permute_dims`; by default, reverses the order of the axes."),
      Plain("swapaxes", swapaxes, "x, axis1, axis2").Doc("Exchanges two axes."),
      Plain("matrix_transpose", matrix_transpose, "x")
          .Doc("Exchanges the last two axes."),
      Plain("moveaxis", moveaxis, "x, source, destination")
          .Doc("Moves axes to new positions, and keeps the others in order."),
      Plain("broadcast_to", broadcast_to, "x, shape")
          .Doc("Repeats `x` along new leading axes and along axes of size 1."),
      Plain("flip", flip, "x, axis=None")
          .Doc(
              "Reverses the elements along these axes; by default, along all."),
      Plain("roll", roll, "x, shift, axis=None")
          .Doc("Shifts the elements along axes, or in row-major order, "
               "wrapping round."),
      Plain("concat", concat, "arrays, axis=0")
          .Doc("Joins arrays along an axis that they have. With None, ravels "
               "them first.",
               "axis: int | None"),
      Plain("stack", stack, "arrays, axis=0")
          .Doc("Joins arrays of one shape along a new axis."),
      Plain("hstack", hstack, "arrays")
          .Doc("Joins arrays side by side: along axis 1, or end to end if they "
               "are vectors."),
      Plain("vstack", vstack, "arrays")
          .Doc("Joins arrays one above another. A vector is a row."),
      Plain("pad", Pad, "x, pad_width, mode='constant', constant_values=0")
          .Doc("Surrounds `x` with a constant, or with its own "
               "elements.\n\n`pad_width` is one number, a pair (before, "
               "after), or a pair for each axis. `mode` is 'constant', 'edge', "
               "'reflect', 'symmetric' or 'wrap'.",
               "pad_width: int | Sequence[Ints]"),
      Plain("ascontiguousarray", ascontiguousarray, "x")
          .Doc("The same values, since every stored array is row-major."),
      Plain("take", Take, "x, indices, axis=None, mode='raise'")
          .Doc("`x` with `axis` replaced by the axes of `indices`; with no "
               "axis, of ravel(x).\n\nAn index out of range makes reading the "
               "result raise IndexError, unless `mode` is 'wrap' or 'clip'."),
      Plain("take_along_axis", take_along_axis, "x, indices, axis=-1")
          .Doc("Picks from each line along `axis` by the matching line of "
               "`indices`."),
      Plain("broadcast_arrays", broadcast_arrays, "*arrays")
          .Doc("The arrays, broadcast to one shape.",
               "return: tuple[Array, ...]"),
      Plain("broadcast_shapes", BroadcastShapes, "*shapes")
          .Doc("The shape to which these shapes broadcast.",
               "shapes: Sequence[int]; return: tuple[int, ...]"),
      Plain("tile", tile, "x, repetitions")
          .Doc("Repeats the whole array along each of the last axes."),
      Plain("repeat", Repeat, "x, repeats, axis=None")
          .Doc("Repeats each element along an axis, or in row-major "
               "order.\n\nAn array of counts, one for each element, is "
               "evaluated."),
      Plain("sliding_window_view", sliding_window_view,
            "x, window_shape, axis=None")
          .Doc("Every window of this shape along these axes. The window's axes "
               "come last."),
      Plain("split", Split, "x, indices_or_sections, axis=0")
          .Doc("Cuts `x` into a number of equal parts, or before each of some "
               "positions.",
               "indices_or_sections: Ints; return: tuple[Array, ...]"),
      Plain("unstack", unstack, "x, axis=0")
          .Doc("The array at each position along an axis.",
               "return: tuple[Array, ...]"),
      Plain("nonzero", nonzero, "x")
          .Doc("The coordinates of the elements that are not zero. Evaluates "
               "`x` and waits.",
               "return: tuple[Array, ...]"),
      Plain("dynamic_slice", dynamic_slice, "x, start, sizes, axis=None")
          .Doc("A block of `sizes` whose offsets are data. It must be inside "
               "`x`.\n\n`start` has an integer for each of `axis`, by default "
               "the first axes."),
      Plain("dynamic_update_slice", dynamic_update_slice,
            "x, update, start, axis=None")
          .Doc("`x` with the block of `dynamic_slice` replaced by `update`."),
  };
}

}  // namespace tarry::frontend
