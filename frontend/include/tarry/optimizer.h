// One step of an optimiser for one parameter. Each gives the new parameter and
// the new state, with the dtypes of the old, and is one kernel:
//
//   std::tie(w, m, v) = nn::adam(w, gradient, m, v, step, 1e-3);
//
// State has the parameter's shape, and starts as zeros. The learning rate and
// the step's number may be arrays of rank 0. `weight_decay` times the parameter
// is added to the gradient, except in `adamw`.

#ifndef TARRY_OPTIMIZER_H_
#define TARRY_OPTIMIZER_H_

#include <tuple>

#include "tarry/array.h"
#include "tarry/export.h"

namespace tarry::nn {

// parameter - lr * gradient.
TARRY_API Array sgd(const Array& parameter, const Array& gradient,
                    const Operand& lr, double weight_decay = 0);

struct MomentumOptions {
  double momentum = 0.9;
  bool nesterov = false;
  double weight_decay = 0;
};

// Steps along velocity = momentum * velocity + gradient.
TARRY_API std::tuple<Array, Array> sgd_momentum(
    const Array& parameter, const Array& gradient, const Array& velocity,
    const Operand& lr, const MomentumOptions& options = {});

struct AdagradOptions {
  double eps = 1e-10;
  double weight_decay = 0;
};

// Divides the gradient by the root of the sum of its squares so far.
TARRY_API std::tuple<Array, Array> adagrad(const Array& parameter,
                                           const Array& gradient,
                                           const Array& square_sum,
                                           const Operand& lr = 1e-2,
                                           const AdagradOptions& options = {});

struct RmspropOptions {
  double alpha = 0.99;  // The old mean's share of the new.
  double eps = 1e-8;
  double weight_decay = 0;
};

// Divides the gradient by the root of a running mean of its squares.
TARRY_API std::tuple<Array, Array> rmsprop(const Array& parameter,
                                           const Array& gradient,
                                           const Array& square_mean,
                                           const Operand& lr = 1e-2,
                                           const RmspropOptions& options = {});

struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0;
};

// `mean` and `square_mean` are running means of the gradient and its square.
// `step` counts from 1.
TARRY_API std::tuple<Array, Array, Array> adam(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Operand& step, const Operand& lr = 1e-3,
    const AdamOptions& options = {});

struct AdamwOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

// The same, but the decay scales the parameter by 1 - lr * weight_decay.
TARRY_API std::tuple<Array, Array, Array> adamw(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Operand& step, const Operand& lr = 1e-3,
    const AdamwOptions& options = {});

struct AdadeltaOptions {
  double rho = 0.9;  // The old means' share of the new.
  double eps = 1e-6;
  double weight_decay = 0;
};

// The state is running means of the squares of the gradient and of the step.
TARRY_API std::tuple<Array, Array, Array> adadelta(
    const Array& parameter, const Array& gradient, const Array& square_mean,
    const Array& step_square_mean, const Operand& lr = 1,
    const AdadeltaOptions& options = {});

struct Smorms3Options {
  double eps = 1e-16;
  double weight_decay = 0;
};

// Funk's SMORMS3. Its means are over about `memory` + 2 steps, a number that
// grows where the gradient is noisy.
TARRY_API std::tuple<Array, Array, Array, Array> smorms3(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Array& memory, const Operand& lr = 1e-3,
    const Smorms3Options& options = {});

struct GravesOptions {
  double alpha = 0.95;  // The old means' share of the new.
  double momentum = 0.9;
  double eps = 1e-4;
  double weight_decay = 0;
};

// Graves's RMSProp: adds velocity = momentum * velocity - lr * gradient /
// sqrt(square_mean - mean^2 + eps).
TARRY_API std::tuple<Array, Array, Array, Array> rmsprop_graves(
    const Array& parameter, const Array& gradient, const Array& mean,
    const Array& square_mean, const Array& velocity, const Operand& lr = 1e-4,
    const GravesOptions& options = {});

}  // namespace tarry::nn

#endif  // TARRY_OPTIMIZER_H_
