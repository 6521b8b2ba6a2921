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

}  // namespace

std::vector<Function> ManipulationFunctions() {
  return {
      Plain("reshape", reshape, "x, shape"),
      Plain("ravel", ravel, "x"),
      Plain("expand_dims", expand_dims, "x, axis=0"),
      Plain("squeeze", squeeze, "x, axis=None"),
      Plain("permute_dims", permute_dims, "x, axes"),
      Plain("transpose", transpose, "x, axes=None"),
      Plain("swapaxes", swapaxes, "x, axis1, axis2"),
      Plain("matrix_transpose", matrix_transpose, "x"),
      Plain("moveaxis", moveaxis, "x, source, destination"),
      Plain("broadcast_to", broadcast_to, "x, shape"),
      Plain("flip", flip, "x, axis=None"),
      Plain("roll", roll, "x, shift, axis=None"),
      Plain("concat", concat, "arrays, axis=0"),
      Plain("stack", stack, "arrays, axis=0"),
      Plain("hstack", hstack, "arrays"),
      Plain("vstack", vstack, "arrays"),
      Plain("pad", Pad, "x, pad_width, mode='constant', constant_values=0"),
      Plain("ascontiguousarray", ascontiguousarray, "x"),
      Plain("take", take, "x, indices, axis=None"),
      Plain("take_along_axis", take_along_axis, "x, indices, axis=-1"),
      Plain("broadcast_arrays", broadcast_arrays, "*arrays"),
      Plain("broadcast_shapes", BroadcastShapes, "*shapes"),
      Plain("tile", tile, "x, repetitions"),
      Plain("repeat", Repeat, "x, repeats, axis=None"),
      Plain("sliding_window_view", sliding_window_view,
            "x, window_shape, axis=None"),
      Plain("split", Split, "x, indices_or_sections, axis=0"),
      Plain("unstack", unstack, "x, axis=0"),
      Plain("nonzero", nonzero, "x"),
      Plain("dynamic_slice", dynamic_slice, "x, start, sizes, axis=None"),
      Plain("dynamic_update_slice", dynamic_update_slice,
            "x, update, start, axis=None"),
  };
}

}  // namespace tarry::frontend
