// The functions of tarry/normalization.h that go by a window around each
// element.

#include <vector>

#include "frontend/nn/spatial.h"
#include "frontend/nn/support.h"
#include "frontend/nn/windows.h"
#include "tarry/elementwise.h"
#include "tarry/normalization.h"
#include "tarry/operators.h"

namespace tarry::nn {
namespace {

using frontend::Window;

Window Around(const Array& x, int axis, int64_t size) {
  return {
      .axis = axis, .count = x.shape(axis), .size = size, .before = size / 2};
}

std::vector<Window> InSpace(std::string_view op, const Array& x,
                            const Shape& size, Layout layout) {
  const frontend::SpatialAxes axes(op, x, layout);
  const ir::Shape sizes = axes.PerAxis("size", size, 1);
  std::vector<Window> windows(axes.count());
  for (int i = 0; i < axes.count(); ++i)
    windows[i] = Around(x, axes.axis(i), sizes[i]);
  return windows;
}

Array Response(std::string_view op, const Array& x,
               absl::Span<const Window> windows,
               const LocalResponseNormOptions& options) {
  const frontend::Precision precision(op, {x});
  const Array wide = precision.Widen(x);
  if (x.size() == 0) return precision.Round(wide);
  double alpha = options.alpha;
  for (const Window& window : windows)
    alpha /= static_cast<double>(window.size);
  const Array power = frontend::SumWindows(square(wide), windows);
  return precision.Round(wide * pow(options.k + alpha * power, -options.beta));
}

}  // namespace

Array local_response_norm(const Array& x, Int size,
                          const LocalResponseNormOptions& options) {
  constexpr std::string_view kOp = "local_response_norm";
  const int channel = frontend::ChannelAxis(kOp, x, options.layout);
  frontend::CheckWindowSetting(kOp, "size", size, 1);
  return Response(kOp, x, {Around(x, channel, size)}, options);
}

Array spatial_response_norm(const Array& x, const Shape& size,
                            const LocalResponseNormOptions& options) {
  constexpr std::string_view kOp = "spatial_response_norm";
  return Response(kOp, x, InSpace(kOp, x, size, options.layout), options);
}

Array local_contrast_norm(const Array& x, const Shape& size,
                          const NormOptions& options) {
  constexpr std::string_view kOp = "local_contrast_norm";
  const std::vector<Window> windows = InSpace(kOp, x, size, options.layout);
  frontend::CheckBetween(kOp, "eps", options.eps, 0);
  const auto local_mean = [&](const Array& y) {
    return frontend::MeanWindows(y, windows, /*with_padding=*/false);
  };
  const frontend::Precision precision(kOp, {x});
  const Array wide = precision.Widen(x);
  const Array contrast = wide - local_mean(wide);
  return precision.Round(contrast *
                         rsqrt(local_mean(square(contrast)) + options.eps));
}

}  // namespace tarry::nn
