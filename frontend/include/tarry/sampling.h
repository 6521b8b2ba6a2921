// Resampling of [N, C, ...] or [N, ..., C], with one to three spatial axes.

#ifndef TARRY_SAMPLING_H_
#define TARRY_SAMPLING_H_

#include <cstdint>
#include <vector>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"

namespace tarry::nn {

// `linear` and `cubic` apply along each axis. `nearest` rounds a position down,
// as PyTorch's does, and `nearest_exact` takes the element with the nearest
// centre.
enum class Interpolation : std::uint8_t {
  nearest,
  linear,
  cubic,
  nearest_exact
};

// The tag changes with the fields, so a program built with others cannot load.
struct [[gnu::abi_tag("v2")]] ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  // For `linear` and `cubic`: matches the centres of the corner elements, not
  // their edges.
  bool align_corners = false;
  Layout layout = Layout::channels_first;
  // For those too: widens the filter when shrinking, as Pillow does.
  bool antialias = false;
};

// Resamples the spatial axes to `size`, which has a value for each or one for
// all.
TARRY_API Array resize(const Array& x, const Shape& size,
                       const ResizeOptions& options = {});

// The same by factors. The sizes are rounded down, and the positions are not.
TARRY_API Array rescale(const Array& x, const std::vector<double>& factors,
                        const ResizeOptions& options = {});

// The points of a grid from -1 to 1, moved by `theta` [N, D, D + 1]. `size` is
// the [N, C, ...] of an image with D spatial axes. It gives [N, ..., D], in
// which the last spatial axis has the first coordinate.
TARRY_API Array affine_grid(const Array& theta, const Shape& size,
                            bool align_corners = false);

// What lies outside an image.
enum class PaddingMode : std::uint8_t { zeros, border, reflection };

struct GridSampleOptions {
  Interpolation mode = Interpolation::linear;
  PaddingMode padding_mode = PaddingMode::zeros;
  bool align_corners =
      false;  // -1 and 1 are the corners' centres, not their edges.
  Layout layout = Layout::channels_first;
};

// `x` at the points of such a grid. Both nearest modes take the nearest centre.
TARRY_API Array grid_sample(const Array& x, const Array& grid,
                            const GridSampleOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_SAMPLING_H_
