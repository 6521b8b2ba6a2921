// First values for weights. A `shape` is [out, in, ...], or [out, ..., in] for
// channels-last, and the other axes count in both fans.

#ifndef TARRY_INITIALIZER_H_
#define TARRY_INITIALIZER_H_

#include <cstdint>

#include "tarry/array.h"
#include "tarry/convolution.h"
#include "tarry/export.h"
#include "tarry/random.h"

namespace tarry::nn {

// A variance of 2 gain^2 / (fan_in + fan_out).
TARRY_API Array xavier_uniform(random::Key key, const Shape& shape,
                               DType dtype = default_float(), double gain = 1,
                               Layout layout = Layout::channels_first);
TARRY_API Array xavier_normal(random::Key key, const Shape& shape,
                              DType dtype = default_float(), double gain = 1,
                              Layout layout = Layout::channels_first);

// Whether the variance of the activations is kept, or that of the gradients.
enum class Fan : std::uint8_t { fan_in, fan_out };

// A variance of 2 / ((1 + negative_slope^2) fan), for `leaky_relu`.
TARRY_API Array he_uniform(random::Key key, const Shape& shape,
                           DType dtype = default_float(),
                           double negative_slope = 0, Fan mode = Fan::fan_in,
                           Layout layout = Layout::channels_first);
TARRY_API Array he_normal(random::Key key, const Shape& shape,
                          DType dtype = default_float(),
                          double negative_slope = 0, Fan mode = Fan::fan_in,
                          Layout layout = Layout::channels_first);

// `gain` times a matrix [out, all the rest], drawn evenly from those whose rows
// or columns are orthonormal.
TARRY_API Array orthogonal(random::Key key, const Shape& shape,
                           DType dtype = default_float(), double gain = 1);

}  // namespace tarry::nn

#endif  // TARRY_INITIALIZER_H_
