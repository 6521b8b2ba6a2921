#include "tarry/normalization.h"

#include <numeric>
#include <vector>

#include "frontend/nn/support.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

using AxisList = std::vector<int>;

// A mean of 0 and a variance of 1. The gradient's two sums do not depend on one
// another, so they take one pass.
Array Standardize(const Array& input, const AxisList& axes, double eps) {
  const auto scale = [=](const Array& x) {
    return rsqrt(var(x, axes, keepdims) + eps);
  };
  return frontend::WithBackward(
      input, (input - mean(input, axes, keepdims)) * scale(input),
      [=](const Array& g, const Array& y, const Array& x) {
        return scale(x) *
               (g - mean(g, axes, keepdims) - y * mean(g * y, axes, keepdims));
      });
}

// Checks the arguments of one call. The input's parameters span `rank` axes
// from `first`.
class Norm {
 public:
  Norm(std::string_view op, const Array& x, int first, int rank, double eps)
      : op_(op),
        precision_(op, {x}),
        x_(precision_.Widen(x)),
        first_(first),
        shape_(frontend::CopyShape(ShapeOf(x).subspan(first, rank))) {
    frontend::CheckBetween(op, "eps", eps, 0);
  }

  static Norm OverLastAxes(std::string_view op, const Array& x,
                           const Shape& shape, double eps) {
    const int rank = static_cast<int>(shape.size());
    if (rank == 0 || rank > x.ndim() ||
        ShapeOf(x).last(rank) != ir::ShapeSpan(shape)) {
      Fail<ShapeError>(op, "normalized_shape ", ShapeText(shape),
                       " is not the last axes of shape ",
                       ShapeText(ShapeOf(x)));
    }
    return {op, x, x.ndim() - rank, rank, eps};
  }

  template <typename Options>
  static Norm ByChannel(std::string_view op, const Array& x,
                        const Options& options) {
    return {op, x, frontend::ChannelAxis(op, x, options.layout), 1,
            options.eps};
  }

  const Array& x() const { return x_; }
  int first() const { return first_; }

  AxisList ParameterAxes() const {
    AxisList axes(shape_.size());
    std::iota(axes.begin(), axes.end(), first_);
    return axes;
  }

  // The axes from `start` on, but for the channels'.
  AxisList OtherAxes(int start) const {
    AxisList axes;
    for (int axis = start; axis < x_.ndim(); ++axis) {
      if (axis != first_) axes.push_back(axis);
    }
    return axes;
  }

  Array Parameter(std::string_view name, const Array& values) const {
    frontend::CheckHasShape(op_, name, values, shape_);
    frontend::CheckDevice(op_, frontend::DeviceOf(x_), values);
    ir::Shape shape = shape_;
    shape.resize(x_.ndim() - first_, 1);
    return frontend::Reshape(op_, precision_.Widen(values), shape);
  }

  Array Finish(Array y, const std::optional<Array>& weight,
               const std::optional<Array>& bias) const {
    if (weight) y = y * Parameter("the weight", *weight);
    if (bias) y = y + Parameter("the bias", *bias);
    return precision_.Round(y);
  }

 private:
  std::string_view op_;
  frontend::Precision precision_;
  Array x_;
  int first_;
  ir::Shape shape_;
};

}  // namespace

Array layer_norm(const Array& x, const Shape& normalized_shape,
                 const std::optional<Array>& weight,
                 const std::optional<Array>& bias, double eps) {
  const Norm norm = Norm::OverLastAxes("layer_norm", x, normalized_shape, eps);
  return norm.Finish(Standardize(norm.x(), norm.ParameterAxes(), eps), weight,
                     bias);
}

Array rms_norm(const Array& x, const Shape& normalized_shape,
               const std::optional<Array>& weight, std::optional<double> eps) {
  if (!eps) eps = finfo(x.dtype() == f64 ? f64 : f32).eps;
  const Norm norm = Norm::OverLastAxes("rms_norm", x, normalized_shape, *eps);
  const Array power = mean(square(norm.x()), norm.ParameterAxes(), keepdims);
  return norm.Finish(norm.x() * rsqrt(power + *eps), weight, none);
}

Array group_norm(const Array& x, Int groups, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, const NormOptions& options) {
  constexpr std::string_view kOp = "group_norm";
  const Norm norm = Norm::ByChannel(kOp, x, options);
  const int channel = norm.first();
  if (groups < 1 || x.shape(channel) % groups != 0) {
    Fail<ShapeError>(kOp, int64_t{groups}, " groups do not divide the ",
                     x.shape(channel), " channels of shape ",
                     ShapeText(ShapeOf(x)));
  }
  ir::Shape grouped = frontend::CopyShape(ShapeOf(x));
  grouped[channel] /= groups;
  grouped.insert(grouped.begin() + channel, groups);
  AxisList axes = norm.OtherAxes(1);
  axes.push_back(x.ndim());
  const Array y =
      Standardize(frontend::Reshape(kOp, norm.x(), grouped), axes, options.eps);
  return norm.Finish(frontend::Reshape(kOp, y, ShapeOf(x)), weight, bias);
}

Array instance_norm(const Array& x, const std::optional<Array>& weight,
                    const std::optional<Array>& bias,
                    const NormOptions& options) {
  if (x.ndim() < 3) {
    Fail<ShapeError>("instance_norm", "the input needs a batch axis, a ",
                     "channel axis and a spatial axis, but has shape ",
                     ShapeText(ShapeOf(x)));
  }
  const Norm norm = Norm::ByChannel("instance_norm", x, options);
  return norm.Finish(Standardize(norm.x(), norm.OtherAxes(1), options.eps),
                     weight, bias);
}

Array batch_norm(const Array& x, const Array& running_mean,
                 const Array& running_var, const std::optional<Array>& weight,
                 const std::optional<Array>& bias, const NormOptions& options) {
  const Norm norm = Norm::ByChannel("batch_norm", x, options);
  const Array centred = norm.x() - norm.Parameter("running_mean", running_mean);
  Array scale = rsqrt(norm.Parameter("running_var", running_var) + options.eps);
  if (weight) scale = scale * norm.Parameter("the weight", *weight);
  return norm.Finish(centred * scale, none, bias);
}

std::tuple<Array, Array, Array> batch_norm_training(
    const Array& x, const Array& running_mean, const Array& running_var,
    const std::optional<Array>& weight, const std::optional<Array>& bias,
    const BatchNormTrainingOptions& options) {
  constexpr std::string_view kOp = "batch_norm_training";
  const Norm norm = Norm::ByChannel(kOp, x, options);
  frontend::CheckBetween(kOp, "momentum", options.momentum, 0, 1);
  const AxisList axes = norm.OtherAxes(0);
  double count = 1;
  for (int axis : axes) count *= static_cast<double>(x.shape(axis));
  if (count < 2) {
    Fail<ShapeError>(kOp, "needs more than one value in each channel, but ",
                     "the input has shape ", ShapeText(ShapeOf(x)));
  }
  const auto blend = [&](std::string_view name, const Array& running,
                         const Array& batch) {
    const Array old = norm.Parameter(name, running);
    const Array blended =
        (1 - options.momentum) * old + options.momentum * batch;
    return frontend::Precision(kOp, {running})
        .Round(
            frontend::Reshape(kOp, stop_gradient(blended), ShapeOf(running)));
  };
  return {norm.Finish(Standardize(norm.x(), axes, options.eps), weight, bias),
          blend("running_mean", running_mean, mean(norm.x(), axes, keepdims)),
          blend("running_var", running_var,
                var(norm.x(), axes, keepdims) * (count / (count - 1)))};
}

}  // namespace tarry::nn
