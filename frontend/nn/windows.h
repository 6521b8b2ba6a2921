// Reductions over sliding windows, made of pads and views so that they fuse and
// keep their operand's layout. Their gradients gather, and so need no atomics.

#ifndef TARRY_FRONTEND_NN_WINDOWS_H_
#define TARRY_FRONTEND_NN_WINDOWS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "tarry/array.h"

namespace tarry::frontend {

// Along `axis`, tap t of window i is element i * stride + t * dilation -
// before. Those outside the array count for nothing.
struct Window {
  int axis = 0;
  int64_t count = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
};

// Throws unless `value` is at least `least`, and so small that no product of
// two such overflows.
void CheckWindowSetting(std::string_view op, std::string_view name,
                        int64_t value, int64_t least);

// The windows are in the order of their axes. The first greatest element of
// each, in row-major order, gets the gradient.
Array MaxWindows(const Array& x, absl::Span<const Window> windows);
Array SumWindows(const Array& x, absl::Span<const Window> windows);
Array MeanWindows(const Array& x, absl::Span<const Window> windows,
                  bool with_padding);
// That element's row-major position among the windows' axes.
Array ArgMaxWindows(const Array& x, absl::Span<const Window> windows);

// `max` over axes that are listed in order, with the same rule.
Array FirstMaximum(const Array& x, const std::vector<int>& axes);

// What stands for padding in a maximum.
Scalar Lowest(DType dtype);

}  // namespace tarry::frontend

#endif  // TARRY_FRONTEND_NN_WINDOWS_H_
