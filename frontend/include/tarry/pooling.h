// Pooling of [N, C, ...] or [N, ..., C], with one to three spatial
// axes. Each list has one value for every spatial axis, or one for them all.

#ifndef TARRY_POOLING_H_
#define TARRY_POOLING_H_

#include <optional>
#include <tuple>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"
#include "tarry/sampling.h"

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

// The same, and the i64 row-major position of each among the spatial axes.
TARRY_API std::tuple<Array, Array> max_pool_with_indices(
    const Array& x, const Shape& kernel_size,
    const MaxPoolOptions& options = {});

// Zeros of the spatial `size`, with `x` at such positions. They are checked
// like any index.
TARRY_API Array max_unpool(const Array& x, const Array& indices,
                           const Shape& size,
                           Layout layout = Layout::channels_first);

// The tag changes with the fields, so a program built with others cannot load.
struct [[gnu::abi_tag("v2")]] AvgPoolOptions {
  std::optional<Shape> stride = none;
  Shape padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;  // Whether the padding's zeros count.
  Layout layout = Layout::channels_first;
  Shape dilation = 1;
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

struct ChannelPoolOptions {
  std::optional<Int> stride = none;  // By default, the window's size.
  Int padding = 0;
  Layout layout = Layout::channels_first;
};

// Pooling over `size` neighbouring channels, with any number of spatial axes.
// The maximum is a maxout layer. The padding's zeros count in the mean.
TARRY_API Array channel_max_pool(const Array& x, Int size,
                                 const ChannelPoolOptions& options = {});
TARRY_API Array channel_avg_pool(const Array& x, Int size,
                                 const ChannelPoolOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_POOLING_H_
