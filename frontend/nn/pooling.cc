#include "tarry/pooling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "frontend/nn/spatial.h"
#include "frontend/nn/support.h"
#include "frontend/nn/windows.h"
#include "frontend/ops/build.h"
#include "tarry/elementwise.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::PositionsAlong;
using frontend::SpatialAxes;
using frontend::Window;

// `w` with its count.
Window Fitted(std::string_view op, const Array& x, Window w, bool ceil_mode) {
  if (w.before > w.size / 2) {
    Fail<ValueError>(op, "padding ", w.before,
                     " is more than half of kernel_size ", w.size);
  }
  const int64_t length = x.shape(w.axis);
  const int64_t slack =
      length + 2 * w.before - w.span() + (ceil_mode ? w.stride - 1 : 0);
  if (slack < 0) {
    Fail<ShapeError>(op, "on axis ", w.axis, " of shape ",
                     frontend::ShapeText(frontend::ShapeOf(x)),
                     " the window spans ", w.span(),
                     " elements, but the padded input has ",
                     length + 2 * w.before);
  }
  // No window starts after the last element.
  w.count = std::min(slack, length + w.before - 1) / w.stride + 1;
  return w;
}

template <typename Options>
std::vector<Window> WindowsOf(std::string_view op, const Array& x,
                              const Shape& kernel_size, const Shape& dilation,
                              const Options& options) {
  const SpatialAxes axes(op, x, options.layout);
  const ir::Shape sizes = axes.PerAxis("kernel_size", kernel_size, 1);
  const ir::Shape strides =
      axes.PerAxis("stride", options.stride.value_or(kernel_size), 1);
  const ir::Shape paddings = axes.PerAxis("padding", options.padding, 0);
  const ir::Shape dilations = axes.PerAxis("dilation", dilation, 1);
  std::vector<Window> windows;
  for (int i = 0; i < axes.count(); ++i) {
    const Window w = {.axis = axes.axis(i),
                      .size = sizes[i],
                      .stride = strides[i],
                      .dilation = dilations[i],
                      .before = paddings[i]};
    windows.push_back(Fitted(op, x, w, options.ceil_mode));
  }
  return windows;
}

// The adaptive windows of one axis, if they all have one size and stride.
std::optional<Window> EvenWindow(int axis, int64_t length, int64_t count) {
  const int64_t rest = length % count;
  if (rest > 1) return std::nullopt;
  return Window{.axis = axis,
                .count = count,
                .size = length / count + rest,
                .stride = length / count};
}

// Uneven adaptive windows along one axis, each filled up to the widest.
struct UnevenWindows {
  UnevenWindows(const Array& x, int axis, int64_t count, Scalar fill) {
    const int64_t length = x.shape(axis);
    frontend::CheckShape("adaptive pooling", {length, count});
    const int64_t widest =
        (length + 2 * count - 1 - std::gcd(length, count)) / count;
    const Array i = frontend::Iota({count, 1}, frontend::DeviceOf(x));
    const Array start = floor_divide(i * length, count);
    const Array end = floor_divide(i * length + (length + count - 1), count);
    const Array at = start + frontend::Iota({widest}, frontend::DeviceOf(x));
    ir::Shape inside(x.ndim() + 1 - axis, 1);
    inside[0] = count;
    inside[1] = widest;
    taps = where(frontend::Reshape("reshape", at < end, inside),
                 take(x, minimum(at, length - 1), axis), fill);
    sizes = frontend::AlongAxis(end - start, axis, x.ndim());
  }

  Array taps;  // Their axis follows that of the windows.
  Array sizes;
};

// Pools the uneven axes one by one, last first, and runs of even ones together.
template <typename Even, typename Uneven>
Array PoolAdaptively(std::string_view op, Array x, const Shape& output_size,
                     Layout layout, Even even, Uneven uneven) {
  const SpatialAxes axes(op, x, layout);
  const ir::Shape counts = axes.PerAxis("output_size", output_size, 1);
  std::vector<Window> run;
  for (int i = axes.count(); i-- > 0;) {
    const int axis = axes.axis(i);
    if (const auto window = EvenWindow(axis, x.shape(axis), counts[i])) {
      run.insert(run.begin(), *window);
    } else {
      x = uneven(run.empty() ? x : even(x, run), axis, counts[i]);
      run.clear();
    }
  }
  return run.empty() ? x : even(x, run);
}

Window ChannelWindow(std::string_view op, const Array& x, Int size,
                     const ChannelPoolOptions& options) {
  Window w = {.axis = frontend::ChannelAxis(op, x, options.layout),
              .size = size,
              .stride = options.stride.value_or(size),
              .before = options.padding};
  frontend::CheckWindowSetting(op, "size", w.size, 1);
  frontend::CheckWindowSetting(op, "stride", w.stride, 1);
  frontend::CheckWindowSetting(op, "padding", w.before, 0);
  return Fitted(op, x, w, /*ceil_mode=*/false);
}

}  // namespace

Array max_pool(const Array& x, const Shape& kernel_size,
               const MaxPoolOptions& options) {
  return frontend::MaxWindows(
      x, WindowsOf("max_pool", x, kernel_size, options.dilation, options));
}

std::tuple<Array, Array> max_pool_with_indices(const Array& x,
                                               const Shape& kernel_size,
                                               const MaxPoolOptions& options) {
  const std::vector<Window> windows = WindowsOf(
      "max_pool_with_indices", x, kernel_size, options.dilation, options);
  return {frontend::MaxWindows(x, windows),
          frontend::ArgMaxWindows(x, windows)};
}

Array max_unpool(const Array& x, const Array& indices, const Shape& size,
                 Layout layout) {
  constexpr std::string_view kOp = "max_unpool";
  const SpatialAxes axes(kOp, x, layout);
  frontend::CheckHasShape(kOp, "indices", indices, frontend::ShapeOf(x));
  const ir::Shape sizes = axes.PerAxis("size", size, 1);
  ir::Shape shape = frontend::CopyShape(frontend::ShapeOf(x));
  for (int i = 0; i < axes.count(); ++i) shape[axes.axis(i)] = sizes[i];
  frontend::CheckShape(kOp, shape);
  const int channel = frontend::ChannelAxis(kOp, x, layout);
  const Array batch = PositionsAlong(x, 0, x.shape(0));
  const Array channels = PositionsAlong(x, channel, x.shape(channel));
  const Array places = frontend::NonNegative(kOp, indices);
  Array y = frontend::Constant(0, x.dtype(), axes.Flattened(shape),
                               frontend::DeviceOf(x));
  if (layout == Layout::channels_first) {
    y.at(batch, channels, places) = x;
  } else {
    y.at(batch, places, channels) = x;
  }
  return frontend::Reshape(kOp, y, shape);
}

Array avg_pool(const Array& x, const Shape& kernel_size,
               const AvgPoolOptions& options) {
  const frontend::Precision precision("avg_pool", {x});
  return precision.Round(frontend::MeanWindows(
      precision.Widen(x),
      WindowsOf("avg_pool", x, kernel_size, options.dilation, options),
      options.count_include_pad));
}

Array adaptive_max_pool(const Array& x, const Shape& output_size,
                        Layout layout) {
  return PoolAdaptively(
      "adaptive_max_pool", x, output_size, layout, frontend::MaxWindows,
      [](const Array& x, int axis, int64_t count) {
        const UnevenWindows windows(x, axis, count,
                                    frontend::Lowest(x.dtype()));
        return frontend::FirstMaximum(windows.taps, {axis + 1});
      });
}

Array adaptive_avg_pool(const Array& x, const Shape& output_size,
                        Layout layout) {
  constexpr std::string_view kOp = "adaptive_avg_pool";
  const frontend::Precision precision(kOp, {x});
  return precision.Round(PoolAdaptively(
      kOp, precision.Widen(x), output_size, layout,
      [](const Array& x, absl::Span<const Window> windows) {
        return frontend::MeanWindows(x, windows, /*with_padding=*/false);
      },
      [](const Array& x, int axis, int64_t count) {
        const UnevenWindows windows(x, axis, count, 0);
        return sum(windows.taps, axis + 1) / windows.sizes;
      }));
}

Array channel_max_pool(const Array& x, Int size,
                       const ChannelPoolOptions& options) {
  return frontend::MaxWindows(
      x, {ChannelWindow("channel_max_pool", x, size, options)});
}

Array channel_avg_pool(const Array& x, Int size,
                       const ChannelPoolOptions& options) {
  constexpr std::string_view kOp = "channel_avg_pool";
  const frontend::Precision precision(kOp, {x});
  return precision.Round(frontend::MeanWindows(
      precision.Widen(x), {ChannelWindow(kOp, x, size, options)},
      /*with_padding=*/true));
}

}  // namespace tarry::nn
