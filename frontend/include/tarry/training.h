// What goes around an optimiser's step. None of it waits for the device, and
// all of it works inside `compile` and loops.

#ifndef TARRY_TRAINING_H_
#define TARRY_TRAINING_H_

#include <tuple>
#include <utility>
#include <vector>

#include "tarry/array.h"
#include "tarry/export.h"
#include "tarry/nest.h"

namespace tarry {

namespace detail {

// Each gives the arrays, and then its other result.
TARRY_API std::vector<Array> clip_by_global_norm(std::vector<Array> gradients,
                                                 const Operand& max_norm);
TARRY_API std::vector<Array> unscale(std::vector<Array> gradients,
                                     const Operand& scale);

template <typename Nest>
std::pair<Nest, Array> with_arrays_and_last(const Nest& nest,
                                            std::vector<Array> arrays) {
  Array last = arrays.back();
  return {with_arrays(nest, std::move(arrays)), std::move(last)};
}

}  // namespace detail

namespace nn {

// The gradients, scaled so that their joint norm is at most `max_norm`; and
// that norm before.
template <typename Nest>
std::pair<Nest, Array> clip_by_global_norm(const Nest& gradients,
                                           const Operand& max_norm) {
  return detail::with_arrays_and_last(
      gradients,
      detail::clip_by_global_norm(detail::arrays_of(gradients), max_norm));
}

// The nearest array in which each slice along `axis`, such as one unit's
// weights, has a Euclidean or an L1 norm of at most `limit`. The second makes
// small elements 0.
TARRY_API Array limit_norm(const Array& x, double limit, Int axis = 0);
TARRY_API Array limit_l1_norm(const Array& x, double limit, Int axis = 0);

// Factors for the learning rate, after `step` steps. They are arrays of the
// default float, and may be multiplied together.

// gamma^floor(step / period).
TARRY_API Array step_schedule(const Operand& step, Int period,
                              double gamma = 0.1);
// gamma^step.
TARRY_API Array exponential_schedule(const Operand& step, double gamma);
// Half a cosine from 1 to `last`, which it keeps from `steps` on.
TARRY_API Array cosine_schedule(const Operand& step, Int steps,
                                double last = 0);
// minimum((step + 1) / steps, 1).
TARRY_API Array warmup_schedule(const Operand& step, Int steps);

// Loss scaling keeps small gradients within f16's range. Multiply the loss by
// `scale`, and skip the steps whose gradients are not finite.

// The gradients over `scale`, in at least f32; and whether all are finite.
template <typename Nest>
std::pair<Nest, Array> unscale(const Nest& gradients, const Operand& scale) {
  return detail::with_arrays_and_last(
      gradients, detail::unscale(detail::arrays_of(gradients), scale));
}

struct LossScaleOptions {
  double growth = 2;     // After `interval` finite steps in a row.
  double backoff = 0.5;  // After any other.
  Int interval = 2000;
};

// The next scale, which is f32 or f64, and the next integer count of such
// steps, which starts at 0.
TARRY_API std::tuple<Array, Array> update_loss_scale(
    const Array& scale, const Array& good_steps, const Array& finite,
    const LossScaleOptions& options = {});

}  // namespace nn
}  // namespace tarry

#endif  // TARRY_TRAINING_H_
