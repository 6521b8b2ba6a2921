// Pooling and resizing of [N, C, ...] or [N, ..., C], with one to three spatial
// axes. Each list has one value for every spatial axis, or one for them all.

#ifndef TARRY_POOLING_H_
#define TARRY_POOLING_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"

namespace tarry::nn {

struct MaxPoolOptions {
  std::optional<Shape> stride = none;  // By default, the window's size.
  Shape padding = 0;                   // At most half a window on each side.
  Shape dilation = 1;
  bool ceil_mode = false;  // Keeps a last window that overhangs the end.
  Layout layout = Layout::channels_first;
};

// The greatest element of each window. The first such gets the gradient.
TARRY_API Array max_pool(const Array& x, const Shape& kernel_size,
                         const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  std::optional<Shape> stride = none;
  Shape padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;  // Whether the padding's zeros count.
  Layout layout = Layout::channels_first;
};

// The mean of each window.
TARRY_API Array avg_pool(const Array& x, const Shape& kernel_size,
                         const AvgPoolOptions& options = {});

// The same, with windows chosen to give `output_size`: along an axis, result i
// of m covers elements floor(i * n / m) up to ceil((i + 1) * n / m).
TARRY_API Array adaptive_max_pool(const Array& x, const Shape& output_size,
                                  Layout layout = Layout::channels_first);
TARRY_API Array adaptive_avg_pool(const Array& x, const Shape& output_size,
                                  Layout layout = Layout::channels_first);

// `linear` is bilinear over two axes, and trilinear over three.
enum class Interpolation : std::uint8_t { nearest, linear };

struct ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  // For `linear`: matches the centres of the corner elements, not their edges.
  bool align_corners = false;
  Layout layout = Layout::channels_first;
};

// Resamples the spatial axes to `size`, up or down, with no smoothing first.
TARRY_API Array resize(const Array& x, const Shape& size,
                       const ResizeOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_POOLING_H_
