#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"
#include "tarry/tarry.h"

namespace tarry::frontend {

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
      Plain("pad", pad, "x, pad_width, constant_values=0"),
      Plain("ascontiguousarray", ascontiguousarray, "x"),
      Plain("take", take, "x, indices, axis=None"),
      Plain("take_along_axis", take_along_axis, "x, indices, axis=-1"),
  };
}

}  // namespace tarry::frontend
