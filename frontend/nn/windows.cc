#include "frontend/nn/windows.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "ir/movement.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::frontend {
namespace {

// A view of `x` in which an axis of taps follows each axis of windows.
Array Taps(const Array& x, absl::Span<const Window> windows, Scalar fill) {
  std::vector<PadWidth::Pair> widths(x.ndim(), {0, 0});
  ir::Shape shape = CopyShape(ShapeOf(x));
  ir::ViewMap map = ir::IdentityMap(x.ndim());
  for (auto w = windows.rbegin(); w != windows.rend(); ++w) {
    const int64_t end = (w->count - 1) * w->stride + w->span() - w->before;
    widths[w->axis] = {w->before, std::max<int64_t>(end - x.shape(w->axis), 0)};
    shape[w->axis] = w->count;
    shape.insert(shape.begin() + w->axis + 1, w->size);
    map.axes[w->axis].step = w->stride;
    map.axes.insert(map.axes.begin() + w->axis + 1, {w->axis, w->dilation});
  }
  return View("pool", pad(x, widths, fill), shape, map);
}

std::vector<int> TapAxes(absl::Span<const Window> windows) {
  std::vector<int> axes;
  for (const Window& window : windows) {
    axes.push_back(window.axis + static_cast<int>(axes.size()) + 1);
  }
  return axes;
}

// How many taps each window has in the array, or in it and its padding.
Array Covered(const Array& x, const Window& w, bool with_padding) {
  const int64_t margin = with_padding ? w.before : 0;
  const Array start = PositionsAlong(x, w.axis, w.count) * w.stride - w.before;
  const auto taps_before = [&](int64_t end) {
    const Array reach = end - start;
    return clip(w.dilation == 1
                    ? reach
                    : floor_divide(reach + (w.dilation - 1), w.dilation),
                0, w.size);
  };
  return taps_before(x.shape(w.axis) + margin) - taps_before(-margin);
}

}  // namespace

void CheckWindowSetting(std::string_view op, std::string_view name,
                        int64_t value, int64_t least) {
  constexpr int64_t kLargest = (int64_t{1} << 31) - 1;
  if (value < least || value > kLargest) {
    Fail<ValueError>(op, name, " must be from ", least, " to ", kLargest,
                     ", but is ", value);
  }
}

Array MaxWindows(const Array& x, absl::Span<const Window> windows) {
  return FirstMaximum(Taps(x, windows, Lowest(x.dtype())), TapAxes(windows));
}

Array SumWindows(const Array& x, absl::Span<const Window> windows) {
  return sum(Taps(x, windows, 0), TapAxes(windows));
}

Array MeanWindows(const Array& x, absl::Span<const Window> windows,
                  bool with_padding) {
  double whole = 1;
  std::optional<Array> partial;
  for (const Window& w : windows) {
    const int64_t margin = with_padding ? w.before : 0;
    const int64_t end = (w.count - 1) * w.stride + w.span() - w.before;
    if (w.before == margin && end <= x.shape(w.axis) + margin) {
      whole *= static_cast<double>(w.size);
    } else {
      const Array count = Cast(Covered(x, w, with_padding), x.dtype());
      partial = partial ? *partial * count : count;
    }
  }
  const Array sums = SumWindows(x, windows);
  return partial ? sums / (*partial * whole) : sums / whole;
}

Array ArgMaxWindows(const Array& x, absl::Span<const Window> windows) {
  ir::Shape plane(x.ndim(), 1);
  for (const Window& w : windows) plane[w.axis] = x.shape(w.axis);
  const std::vector<int> axes = TapAxes(windows);
  const Array taps = Taps(stop_gradient(x), windows, Lowest(x.dtype()));
  const Array wins = (taps == max(taps, axes, keepdims)) | isnan(taps);
  return min(where(wins, Taps(Iota(plane, DeviceOf(x)), windows, INT64_MAX),
                   INT64_MAX),
             axes);
}

Array FirstMaximum(const Array& x, const std::vector<int>& axes) {
  return WithBackward(
      x, max(x, axes), [axes](const Array& g, const Array&, const Array& x) {
        ir::Shape taps(x.ndim(), 1);
        for (int axis : axes) taps[axis] = x.shape(axis);
        // It is stored where windows overlap, so the smaller the better.
        const DType small = ir::ElementCount(taps) <= 256 ? u8 : i64;
        const Array winner = Cast(argmax(x, axes, keepdims), small);
        return where(winner == Cast(Iota(taps, DeviceOf(x)), small),
                     expand_dims(g, axes), 0);
      });
}

Scalar Lowest(DType dtype) {
  if (ir::IsFloat(dtype)) return -kInfinity;
  return dtype == bool_ ? 0 : iinfo(dtype).min;
}

}  // namespace tarry::frontend
