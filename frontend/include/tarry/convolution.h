// Convolutions over one, two or three spatial axes, in f16, bf16, f32 and f64.
// As in every neural-network library, the filter is not flipped.

#ifndef TARRY_CONVOLUTION_H_
#define TARRY_CONVOLUTION_H_

#include <cstdint>
#include <optional>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::nn {

// Whether a batch of images is [N, C, H, W] or [N, H, W, C]. A filter's second
// axis moves likewise. Neither is slower inside a network.
enum class Layout : std::uint8_t { channels_first, channels_last };

// Each list has one value for every spatial axis, or one for them all.
struct ConvOptions {
  Shape stride = 1;
  Shape padding = 0;  // Zeros on both sides. For any other, `pad` first.
  Shape dilation = 1;
  Int groups = 1;
  Layout layout = Layout::channels_first;
};

// Filters `x` [N, C, ...] with `weight` [F, C / groups, ...], which gives
// [N, F, ...], and adds `bias` [F].
TARRY_API Array conv(const Array& x, const Array& weight,
                     const std::optional<Array>& bias = none,
                     const ConvOptions& options = {});

struct ConvTransposeOptions {
  Shape stride = 1;
  Shape padding = 0;  // Taken off both sides of the result.
  // Added to the result's far side. It must be less than the stride.
  Shape output_padding = 0;
  Shape dilation = 1;
  Int groups = 1;
  Layout layout = Layout::channels_first;
};

// The transpose of `conv`: spreads `x` [N, C, ...] through `weight`
// [C, F / groups, ...], which gives [N, F, ...], and adds `bias` [F].
TARRY_API Array conv_transpose(const Array& x, const Array& weight,
                               const std::optional<Array>& bias = none,
                               const ConvTransposeOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_CONVOLUTION_H_
