// Normalisation layers. Each scales by `weight` and adds `bias`, if given.

#ifndef TARRY_NORMALIZATION_H_
#define TARRY_NORMALIZATION_H_

#include <optional>
#include <tuple>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"

namespace tarry::nn {

// Gives a mean of 0 and a variance of 1 over the last axes, which have
// `normalized_shape`, as `weight` and `bias` do.
TARRY_API Array layer_norm(const Array& x, const Shape& normalized_shape,
                           const std::optional<Array>& weight = none,
                           const std::optional<Array>& bias = none,
                           double eps = 1e-5);

// x / sqrt(mean(x * x) + eps) over the same axes. The default `eps` is the
// machine epsilon of f32, or of f64 for f64.
TARRY_API Array rms_norm(const Array& x, const Shape& normalized_shape,
                         const std::optional<Array>& weight = none,
                         std::optional<double> eps = none);

// In the rest, `x` is [N, C, ...] or [N, ..., C], and every other array is [C].
struct NormOptions {
  double eps = 1e-5;
  Layout layout = Layout::channels_first;
};

// Normalises each sample over each of `groups` runs of channels.
TARRY_API Array group_norm(const Array& x, Int groups,
                           const std::optional<Array>& weight = none,
                           const std::optional<Array>& bias = none,
                           const NormOptions& options = {});

// Normalises each channel of each sample.
TARRY_API Array instance_norm(const Array& x,
                              const std::optional<Array>& weight = none,
                              const std::optional<Array>& bias = none,
                              const NormOptions& options = {});

// Normalises each channel by the statistics given, as in inference.
TARRY_API Array batch_norm(const Array& x, const Array& running_mean,
                           const Array& running_var,
                           const std::optional<Array>& weight = none,
                           const std::optional<Array>& bias = none,
                           const NormOptions& options = {});

struct BatchNormTrainingOptions {
  double momentum = 0.1;  // The batch's share of the new running statistics.
  double eps = 1e-5;
  Layout layout = Layout::channels_first;
};

// Normalises each channel by the batch's own statistics. Gives the result, and
// the new running mean and unbiased variance, which have no gradient.
TARRY_API std::tuple<Array, Array, Array> batch_norm_training(
    const Array& x, const Array& running_mean, const Array& running_var,
    const std::optional<Array>& weight = none,
    const std::optional<Array>& bias = none,
    const BatchNormTrainingOptions& options = {});

struct LocalResponseNormOptions {
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 1;
  Layout layout = Layout::channels_first;
};

// x / (k + alpha * mean(x * x))^beta, over `size` neighbouring channels.
TARRY_API Array local_response_norm(
    const Array& x, Int size, const LocalResponseNormOptions& options = {});

// The same within each channel, over a window of `size` along the spatial axes.
TARRY_API Array
spatial_response_norm(const Array& x, const Shape& size,
                      const LocalResponseNormOptions& options = {});

// d / sqrt(mean(d * d) + eps), where d = x - mean(x). Each mean is over such a
// window's part inside the image.
TARRY_API Array local_contrast_norm(const Array& x, const Shape& size,
                                    const NormOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_NORMALIZATION_H_
