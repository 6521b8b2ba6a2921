#ifndef TARRY_IR_REFERENCE_CURSOR_H_
#define TARRY_IR_REFERENCE_CURSOR_H_

#include <cstdint>
#include <utility>

#include "ir/graph.h"

namespace tarry::ir::reference {

// Visits the points of a shape in row-major order, keeping the offset of each
// under some strides. After the last point it returns to the first.
class Cursor {
 public:
  Cursor(Shape shape, Shape strides, int64_t start = 0)
      : shape_(std::move(shape)),
        strides_(std::move(strides)),
        point_(shape_.size()),
        offset_(start) {}

  // Over `to`, giving offsets into a row-major `from` that broadcasts to it.
  static Cursor Broadcasting(ShapeSpan from, ShapeSpan to) {
    const Shape own = RowMajorStrides(from);
    Shape strides(to.size());
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis] != 1) strides[to.size() - from.size() + axis] = own[axis];
    }
    return {Shape(to.begin(), to.end()), std::move(strides)};
  }

  int64_t size() const { return ElementCount(shape_); }

  // Returns the current point's offset, and moves on.
  int64_t Next() {
    const int64_t current = offset_;
    for (size_t axis = shape_.size(); axis-- > 0;) {
      offset_ += strides_[axis];
      if (++point_[axis] < shape_[axis]) break;
      offset_ -= strides_[axis] * std::exchange(point_[axis], 0);
    }
    return current;
  }

 private:
  Shape shape_;
  Shape strides_;
  Shape point_;
  int64_t offset_;
};

// The operand of a reduction, a scan or a sort, as independent lines. An
// element's offset is that of its line plus its own along the line.
struct Lines {
  static Lines Of(const Operation& node, const Shape& operand) {
    const bool sorts = node.op == Op::kSort;
    Shape across = operand;
    Shape along = operand;
    for (int axis = 0; axis < std::ssize(operand); ++axis) {
      const bool in_line = sorts ? axis == node.attrs[0] : node.combines(axis);
      (in_line ? across : along)[axis] = 1;
    }
    const Shape strides = RowMajorStrides(operand);
    return {.across = {across, strides}, .along = {along, strides}};
  }

  Cursor across;
  Cursor along;
};

}  // namespace tarry::ir::reference

#endif  // TARRY_IR_REFERENCE_CURSOR_H_
