#ifndef TARRY_FRONTEND_NN_SPATIAL_H_
#define TARRY_FRONTEND_NN_SPATIAL_H_

#include <string_view>

#include "frontend/nn/support.h"
#include "frontend/nn/windows.h"

namespace tarry::frontend {

// The spatial axes of a batch of images, and settings that go with them.
class SpatialAxes {
 public:
  // Throws unless there are 1 to 3, none of them empty.
  SpatialAxes(std::string_view op, const Array& x, nn::Layout layout)
      : op_(op),
        count_(x.ndim() - 2),
        first_(layout == nn::Layout::channels_last ? 1 : 2) {
    if (count_ < 1 || count_ > 3) {
      Fail<ShapeError>(op, "the input needs a batch axis, a channel axis and ",
                       "1 to 3 spatial axes, but has shape ",
                       ShapeText(ShapeOf(x)));
    }
    for (int i = 0; i < count_; ++i) {
      if (x.shape(axis(i)) > 0) continue;
      Fail<ShapeError>(op, "spatial axis ", axis(i), " of shape ",
                       ShapeText(ShapeOf(x)), " is empty");
    }
    if (ir::IsComplex(x.dtype())) {
      Fail<DTypeError>(op, "takes real numbers, but got ", name(x.dtype()));
    }
  }

  int count() const { return count_; }
  int axis(int i) const { return first_ + i; }

  // A value for each axis, from as many or from one.
  ir::Shape PerAxis(std::string_view name, const Shape& given,
                    int64_t least) const {
    CheckCount(name, std::ssize(given));
    for (int64_t value : given) CheckWindowSetting(op_, name, value, least);
    return given.size() == 1 ? ir::Shape(count_, given[0]) : CopyShape(given);
  }

  void CheckCount(std::string_view name, int64_t given) const {
    if (given != 1 && given != count_) {
      Fail<ValueError>(op_, name, " has ", given, " values, but the input has ",
                       count_, " spatial axes");
    }
  }

  // A shape like the input's, with one axis for all the spatial ones.
  ir::Shape Flattened(ir::ShapeSpan shape) const {
    const int64_t area = ir::ElementCount(shape.subspan(first_, count_));
    return first_ == 1 ? ir::Shape{shape[0], area, shape.back()}
                       : ir::Shape{shape[0], shape[1], area};
  }

 private:
  std::string_view op_;
  int count_;
  int first_;
};

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_NN_SPATIAL_H_
