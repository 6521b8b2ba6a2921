// nn::resize and nn::rescale, declared in tarry/sampling.h.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "frontend/nn/filters.h"
#include "frontend/nn/spatial.h"
#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Cast;
using frontend::Fail;

// One axis of one call.
struct Line {
  int axis;
  int64_t length;
  int64_t size;
  // Only if it does not take the length to exactly the size.
  std::optional<double> factor = {};

  // Elements for each result.
  double ratio() const {
    return factor ? 1 / *factor
                  : static_cast<double>(length) / static_cast<double>(size);
  }
  Array Results(const Array& x) const {
    return frontend::Iota({size}, frontend::DeviceOf(x));
  }
  Array Centres(const Array& x) const {
    return (Cast(Results(x), f64) + 0.5) * ratio();
  }
};

Array Nearest(const Array& x, const Line& line, bool exact) {
  const auto& [axis, length, size, factor] = line;
  if (!factor && size % length == 0) return repeat(x, size / length, axis);
  if (!factor && length % size == 0) {
    const int64_t step = length / size;
    return frontend::SliceAxis(x, axis,
                               slice(exact ? step / 2 : 0, none, step));
  }
  // PyTorch rounds the ratio and the product to f32, and trained networks
  // expect the elements that this picks. Beyond 2^22 it would skip some.
  const DType dtype = std::max(length, size) < 1 << 22 ? f32 : f64;
  const Scope standard{Math::standard};
  const Array i = Cast(line.Results(x), dtype);
  return take(
      x, minimum(Cast((exact ? i + 0.5 : i) * line.ratio(), i64), length - 1),
      axis);
}

// The element at or before each result, and the share of the way to the next.
// With no factor that is a fraction of integers, so no rounding moves it.
std::pair<Array, Array> Positions(const Array& x, const Line& line,
                                  const ResizeOptions& options) {
  const bool linear = options.mode == Interpolation::linear;
  if (line.factor && !options.align_corners) {
    const Array at = maximum(line.Centres(x) - 0.5, linear ? 0 : -1);
    return {Cast(floor(at), i64), Cast(at - floor(at), x.dtype())};
  }
  const Array i = line.Results(x);
  Array numerator = options.align_corners
                        ? i * (line.length - 1)
                        : i * (2 * line.length) + (line.length - line.size);
  if (linear) numerator = maximum(numerator, 0);
  const int64_t denominator = options.align_corners
                                  ? std::max<int64_t>(line.size - 1, 1)
                                  : 2 * line.size;
  const Array low = floor_divide(numerator, denominator);
  return {low, Cast(numerator - low * denominator, x.dtype()) / denominator};
}

Array Interpolated(const Array& x, const Line& line,
                   const ResizeOptions& options) {
  const auto [low, share] = Positions(x, line, options);
  std::optional<Array> y;
  for (const auto& [offset, weight] : frontend::TapsAt(
           frontend::AlongAxis(share, line.axis, x.ndim()), options.mode)) {
    const Array term =
        take(x, clip(low + offset, 0, line.length - 1), line.axis) * weight;
    y = y ? *y + term : term;
  }
  return *y;
}

// The filter is as wide as a result, and its part inside the image sums to 1.
Array Smoothed(const Array& x, const Line& line, Interpolation mode) {
  constexpr double kSlope = -0.5;
  const bool linear = mode == Interpolation::linear;
  const double width = std::max(line.ratio(), 1.0);
  const double reach = linear ? width : 2 * width;
  const int64_t taps =
      std::min(line.length, static_cast<int64_t>(std::ceil(2 * reach)));
  const Array centres = expand_dims(line.Centres(x), 1);
  const Array at =
      clip(Cast(floor(centres + (0.5 - reach)), i64), 0, line.length - taps) +
      frontend::Iota({taps}, frontend::DeviceOf(x));
  const Array d = abs(Cast(at, f64) + 0.5 - centres) / width;
  const Array weights = linear
                            ? maximum(1 - d, 0)
                            : where(d < 1, frontend::NearCubic(d, kSlope),
                                    frontend::FarCubic(minimum(d, 2), kSlope));
  ir::Shape shape(x.ndim() + 1 - line.axis, 1);
  shape[0] = line.size;
  shape[1] = taps;
  const Array shares = frontend::Reshape(
      "resize", Cast(weights / sum(weights, 1, keepdims), x.dtype()), shape);
  return sum(where(shares == 0, 0, take(x, at, line.axis) * shares),
             line.axis + 1);
}

Array Resample(std::string_view op, const Array& x,
               const std::vector<Line>& lines, const ResizeOptions& options) {
  const bool interpolates = frontend::Interpolates(options.mode);
  if (!interpolates && (options.align_corners || options.antialias)) {
    Fail<ValueError>(op, options.antialias ? "antialias" : "align_corners",
                     " is for the linear and cubic modes");
  }
  if (options.align_corners && options.antialias)
    Fail<ValueError>(op, "antialias and align_corners cannot be combined");
  const frontend::Precision precision(op, {x});
  Array y = interpolates ? precision.Widen(x) : x;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (line->size == line->length && !line->factor) continue;
    frontend::CheckShape(op, {line->length, line->size});
    y = options.antialias ? Smoothed(y, *line, options.mode)
        : interpolates
            ? Interpolated(y, *line, options)
            : Nearest(y, *line, options.mode == Interpolation::nearest_exact);
  }
  return interpolates ? precision.Round(y) : y;
}

}  // namespace

Array resize(const Array& x, const Shape& size, const ResizeOptions& options) {
  const frontend::SpatialAxes axes("resize", x, options.layout);
  const ir::Shape sizes = axes.PerAxis("size", size, 1);
  std::vector<Line> lines(axes.count());
  for (int i = 0; i < axes.count(); ++i)
    lines[i] = {axes.axis(i), x.shape(axes.axis(i)), sizes[i]};
  return Resample("resize", x, lines, options);
}

Array rescale(const Array& x, const std::vector<double>& factors,
              const ResizeOptions& options) {
  constexpr std::string_view kOp = "rescale";
  const frontend::SpatialAxes axes(kOp, x, options.layout);
  axes.CheckCount("factors", std::ssize(factors));
  std::vector<Line> lines;
  for (int i = 0; i < axes.count(); ++i) {
    const int64_t length = x.shape(axes.axis(i));
    const double factor = factors[i % factors.size()];
    const double size = static_cast<double>(length) * factor;
    frontend::CheckBetween(kOp,
                           absl::StrCat("the new size of axis ", axes.axis(i)),
                           size, 1, INT32_MAX);
    lines.push_back({axes.axis(i), length, static_cast<int64_t>(size)});
    if (size != std::floor(size)) lines.back().factor = factor;
  }
  return Resample(kOp, x, lines, options);
}

}  // namespace tarry::nn
