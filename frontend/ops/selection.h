// NumPy's indices, resolved against a shape.

#ifndef TARRY_FRONTEND_OPS_SELECTION_H_
#define TARRY_FRONTEND_OPS_SELECTION_H_

#include <vector>

#include "ir/graph.h"
#include "tarry/array.h"

namespace tarry::frontend {

struct Selection {
  // The view that all but the array indices give. It keeps the axes that arrays
  // index whole.
  ir::Shape shape;
  ir::ViewMap map;

  // The array indices, and for each its axis in the view.
  std::vector<Array> arrays;
  ir::Shape array_axes;
  // How many of the view's other axes come before the arrays' in the result.
  int arrays_at = 0;
};

// A mask is evaluated, and becomes an integer array for each of its axes.
Selection Select(ir::ShapeSpan shape, const std::vector<Index>& indices);

// The selected elements of `x`.
Array Selected(const Array& x, const Selection& part);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_OPS_SELECTION_H_
