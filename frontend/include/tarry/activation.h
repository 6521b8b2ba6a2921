// Activation functions and softmax.

#ifndef TARRY_ACTIVATION_H_
#define TARRY_ACTIVATION_H_

#include <cstdint>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::nn {

// maximum(x, 0), in the dtype of `x`. Its gradient at 0 is 0.
TARRY_API Array relu(const Array& x);
// `x` where it is positive, else x * negative_slope. An array of slopes
// broadcasts, which makes this PReLU.
TARRY_API Array leaky_relu(const Array& x,
                           const Operand& negative_slope = 0.01);
// `x` limited to [min_val, max_val], and to [0, 6].
TARRY_API Array hardtanh(const Array& x, double min_val = -1,
                         double max_val = 1);
TARRY_API Array relu6(const Array& x);
// relu6(x + 3) / 6, and `x` times that.
TARRY_API Array hardsigmoid(const Array& x);
TARRY_API Array hardswish(const Array& x);

// `x` where it is positive, else alpha * expm1(x), or alpha * expm1(x / alpha).
TARRY_API Array elu(const Array& x, double alpha = 1);
TARRY_API Array celu(const Array& x, double alpha = 1);
// `elu` with the constants that keep a mean of 0 and a variance of 1.
TARRY_API Array selu(const Array& x);

// 1 / (1 + exp(-x)), its logarithm, and `x` times it.
TARRY_API Array sigmoid(const Array& x);
TARRY_API Array log_sigmoid(const Array& x);
TARRY_API Array silu(const Array& x);
// The first half of an axis times the sigmoid of the second.
TARRY_API Array glu(const Array& x, Int axis = -1);

// log1p(exp(beta * x)) / beta, or `x` where beta * x passes `threshold`.
TARRY_API Array softplus(const Array& x, double beta = 1,
                         double threshold = 20);
// x * tanh(softplus(x)).
TARRY_API Array mish(const Array& x);
// x / (1 + abs(x)).
TARRY_API Array softsign(const Array& x);

enum class Approximate : std::uint8_t { none, tanh };

// `x` times the normal distribution function of `x`.
TARRY_API Array gelu(const Array& x,
                     Approximate approximate = Approximate::none);

// exp(x) / sum(exp(x)) without overflow, and its logarithm.
TARRY_API Array softmax(const Array& x, const Axes& axis = -1);
TARRY_API Array log_softmax(const Array& x, const Axes& axis = -1);

}  // namespace tarry::nn

#endif  // TARRY_ACTIVATION_H_
