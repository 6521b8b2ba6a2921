#include "ir/shape.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tarry::ir {

int64_t ElementCount(ShapeSpan shape) {
  int64_t count = 1;
  for (int64_t size : shape) count *= size;
  return count;
}

Shape RowMajorStrides(ShapeSpan shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::string TypeText(DType dtype, ShapeSpan shape) {
  return absl::StrCat(name(dtype), "[", absl::StrJoin(shape, ", "), "]");
}

}  // namespace tarry::ir
