#include "tarry/training.h"

#include <numbers>
#include <optional>

#include "frontend/nn/support.h"
#include "frontend/nn/windows.h"
#include "frontend/ops/build.h"
#include "tarry/activation.h"
#include "tarry/creation.h"
#include "tarry/device.h"
#include "tarry/elementwise.h"
#include "tarry/grad.h"
#include "tarry/linalg.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"
#include "tarry/sorting.h"

namespace tarry {
namespace {

using frontend::Cast;
using frontend::CheckBetween;
using frontend::Fail;
using frontend::Precision;

// The positive number or the array with no axes that goes with all the
// gradients.
void CheckFactor(std::string_view op, std::string_view name,
                 const Operand& factor, const std::vector<Array>& gradients) {
  if (gradients.empty()) Fail<ValueError>(op, "there are no gradients");
  if (factor.array() != nullptr)
    return frontend::CheckHasShape(op, name, *factor.array(), {});
  frontend::CheckPositive(op, name, factor.scalar().as_double());
}

Array Beside(std::string_view op, const Operand& factor, const Array& x) {
  return frontend::ToArray(op, factor, x.dtype(), frontend::DeviceOf(x));
}

// `limited` of a matrix with a row for each slice.
Array LimitSlices(std::string_view op, const Array& x, double limit, Int axis,
                  auto limited) {
  frontend::CheckPositive(op, "limit", limit);
  const int along = frontend::CheckAxis(op, axis, x.ndim());
  const Precision precision(op, {x});
  if (x.size() == 0) return precision.Round(x);
  const Array slices = moveaxis(precision.Widen(x), along, 0);
  const Array rows = limited(reshape(slices, {x.shape(along), -1}));
  return precision.Round(moveaxis(reshape(rows, slices.shape()), 0, along));
}

// f32 would not tell the late steps of a long run apart.
Array Schedule(std::string_view op, const Operand& step, auto factor) {
  if (step.array() == nullptr)
    CheckBetween(op, "step", step.scalar().as_double(), 0);
  const Array steps = step.array() != nullptr
                          ? *step.array()
                          : asarray(step.scalar().as_double(), f64);
  return Cast(factor(Cast(steps, f64)), default_float());
}

}  // namespace

namespace detail {

std::vector<Array> clip_by_global_norm(std::vector<Array> gradients,
                                       const Operand& max_norm) {
  constexpr std::string_view kOp = "clip_by_global_norm";
  CheckFactor(kOp, "max_norm", max_norm, gradients);
  std::optional<Array> total;
  for (const Array& g : gradients) {
    const Array part = sum(square(Precision(kOp, {g}).Widen(g)));
    total = total ? *total + part : part;
  }
  const Array size = sqrt(*total);
  const Array limit = Beside(kOp, max_norm, size);
  const Array factor = where(size <= limit, 1, limit / maximum(size, limit));
  for (Array& g : gradients) {
    const Precision precision(kOp, {g});
    g = precision.Round(precision.Widen(g) * precision.Widen(factor));
  }
  gradients.push_back(size);
  return gradients;
}

std::vector<Array> unscale(std::vector<Array> gradients, const Operand& scale) {
  constexpr std::string_view kOp = "unscale";
  CheckFactor(kOp, "scale", scale, gradients);
  std::optional<Array> finite;
  for (Array& g : gradients) {
    g = Precision(kOp, {g}).Widen(g);
    g = g / Beside(kOp, scale, g);
    finite = finite ? *finite & all(isfinite(g)) : all(isfinite(g));
  }
  gradients.push_back(*finite);
  return gradients;
}

}  // namespace detail

namespace nn {

Array limit_norm(const Array& x, double limit, Int axis) {
  return LimitSlices("limit_norm", x, limit, axis, [&](const Array& rows) {
    const Array size = norm(rows, none, 1, keepdims);
    return where(size <= limit, rows, rows * (limit / maximum(size, limit)));
  });
}

// Every magnitude falls by one amount. Shrinking only the k greatest would take
// (their sum - limit) / k, and the right k is the one that makes that greatest.
Array limit_l1_norm(const Array& x, double limit, Int axis) {
  return LimitSlices("limit_l1_norm", x, limit, axis, [&](const Array& rows) {
    const Array sums = cumulative_sum(sort(abs(rows), descending), 1);
    const Array counts = Cast(
        frontend::PositionsAlong(rows, 1, rows.shape(1)) + 1, rows.dtype());
    const Array fall = relu(max((sums - limit) / counts, 1, keepdims));
    return where(fall == 0, rows, sign(rows) * relu(abs(rows) - fall));
  });
}

Array step_schedule(const Operand& step, Int period, double gamma) {
  constexpr std::string_view kOp = "step_schedule";
  frontend::CheckPositive(kOp, "period", static_cast<double>(period));
  CheckBetween(kOp, "gamma", gamma, 0);
  return Schedule(kOp, step, [&](const Array& n) {
    return pow(gamma, floor_divide(n, int64_t{period}));
  });
}

Array exponential_schedule(const Operand& step, double gamma) {
  constexpr std::string_view kOp = "exponential_schedule";
  CheckBetween(kOp, "gamma", gamma, 0);
  return Schedule(kOp, step, [&](const Array& n) { return pow(gamma, n); });
}

Array cosine_schedule(const Operand& step, Int steps, double last) {
  constexpr std::string_view kOp = "cosine_schedule";
  frontend::CheckPositive(kOp, "steps", static_cast<double>(steps));
  return Schedule(kOp, step, [&](const Array& n) {
    return last +
           (1 - last) / 2 *
               (1 + cos(std::numbers::pi * clip(n / int64_t{steps}, 0, 1)));
  });
}

Array warmup_schedule(const Operand& step, Int steps) {
  constexpr std::string_view kOp = "warmup_schedule";
  frontend::CheckPositive(kOp, "steps", static_cast<double>(steps));
  return Schedule(kOp, step, [&](const Array& n) {
    return minimum((n + 1) / int64_t{steps}, 1);
  });
}

std::tuple<Array, Array> update_loss_scale(const Array& scale,
                                           const Array& good_steps,
                                           const Array& finite,
                                           const LossScaleOptions& options) {
  constexpr std::string_view kOp = "update_loss_scale";
  frontend::CheckHasShape(kOp, "scale", scale, {});
  frontend::CheckHasShape(kOp, "good_steps", good_steps, {});
  frontend::CheckHasShape(kOp, "finite", finite, {});
  if ((scale.dtype() != f32 && scale.dtype() != f64) ||
      !ir::IsInteger(good_steps.dtype()) || finite.dtype() != bool_) {
    Fail<DTypeError>(kOp,
                     "takes an f32 or f64, an integer and a bool, but got ",
                     name(scale.dtype()), ", ", name(good_steps.dtype()),
                     " and ", name(finite.dtype()));
  }
  CheckBetween(kOp, "growth", options.growth, 1);
  frontend::CheckPositive(kOp, "backoff", options.backoff);
  CheckBetween(kOp, "backoff", options.backoff, 0, 1);
  frontend::CheckPositive(kOp, "interval",
                          static_cast<double>(options.interval));
  const Array count = where(finite, good_steps + 1, 0);
  const Array grows = count >= int64_t{options.interval};
  const Array next = where(finite, where(grows, scale * options.growth, scale),
                           scale * options.backoff);
  // It could never come back from 0 or infinity.
  return {where(isfinite(next) & (next > 0), next, scale),
          where(grows, 0, count)};
}

}  // namespace nn
}  // namespace tarry
