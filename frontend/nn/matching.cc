// The losses of tarry/loss.h that match two things by a loop. Their gradients
// are the loop's.

#include <tuple>
#include <utility>

#include "frontend/nn/support.h"
#include "frontend/nn/windows.h"
#include "frontend/ops/build.h"
#include "tarry/control.h"
#include "tarry/creation.h"
#include "tarry/elementwise.h"
#include "tarry/indexing.h"
#include "tarry/loss.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::ShapeOf;
using frontend::ShapeText;

// Stands for the logarithm of 0, whose gradient would be NaN.
constexpr double kImpossible = -1e30;

// Each row, moved to the right.
Array Later(const Array& rows, int64_t steps, Scalar fill) {
  return pad(rows, {{0, 0}, {steps, 0}}, fill)(slice(), slice(rows.shape(1)));
}

Array LogOfSum(const Array& a, const Array& b, const Array& c) {
  const Array most = stop_gradient(maximum(maximum(a, b), c));
  return most + log(exp(a - most) + exp(b - most) + exp(c - most));
}

// The labels with a blank before and after each, as [N, 2 S + 1].
Array States(std::string_view op, const Array& targets, const Array& lengths,
             int64_t blank) {
  const Array labels = frontend::NonNegative(op, targets);
  const Array used =
      frontend::PositionsAlong(labels, 1, labels.shape(1)) < lengths;
  const Array checked =
      where(used, where(labels == blank, INT64_MAX, labels), blank);
  const Array pairs = stack({full_like(checked, blank), checked}, -1);
  return pad(reshape(pairs, {labels.shape(0), 2 * labels.shape(1)}),
             {{0, 0}, {0, 1}}, blank);
}

// masses * exp(logs). Only beside a mass of 0 can that overflow.
Array Weighed(const Array& masses, const Array& logs) {
  constexpr double kGreatestExponent = 60;
  return masses * exp(minimum(logs, kGreatestExponent));
}

// What makes each line of such terms along `axis` sum to 1.
Array Potential(const Array& masses, const Array& logs, int axis) {
  const Array most =
      max(where(masses > 0, stop_gradient(logs), kImpossible), axis, keepdims);
  return -most - log(sum(Weighed(masses, logs - most), axis, keepdims));
}

}  // namespace

Array ctc_loss(const Array& log_probabilities, const Array& targets,
               const Array& input_lengths, const Array& target_lengths,
               const CtcOptions& options) {
  constexpr std::string_view kOp = "ctc_loss";
  const Array& x = log_probabilities;
  if (x.ndim() != 3 || targets.ndim() != 2 || x.shape(1) != targets.shape(0)) {
    Fail<ShapeError>(kOp, "the input ", ShapeText(ShapeOf(x)),
                     " and the targets ", ShapeText(ShapeOf(targets)),
                     " must be [T, N, classes] and [N, S]");
  }
  if (options.blank < 0 || options.blank >= x.shape(2)) {
    Fail<ValueError>(kOp, "blank is ", int64_t{options.blank},
                     ", but there are ", x.shape(2), " classes");
  }
  const frontend::Precision precision(kOp, {x});
  const auto column = [&](std::string_view name, const Array& lengths,
                          int64_t most) {
    return expand_dims(
        frontend::Lengths(kOp, name, lengths, x, x.shape(1), most), 1);
  };
  const Array frames = column("input_lengths", input_lengths, x.shape(0));
  const Array labels =
      column("target_lengths", target_lengths, targets.shape(1));
  const Array states = States(kOp, targets, labels, options.blank);
  const Array skips = states != Later(states, 2, int64_t{options.blank});
  const Array heard = frontend::PositionsAlong(x, 0, x.shape(0)) < frames;
  const Array emitted =
      take_along_axis(precision.Widen(x), expand_dims(states, 0));
  const Array place = frontend::PositionsAlong(states, 1, states.shape(1));
  const Array start = frontend::BroadcastTo(
      kOp, frontend::Cast(place > 0, precision.wide()) * kImpossible,
      ShapeOf(states));
  const auto step = [&](const Array& a, const std::pair<Array, Array>& frame) {
    const Array reached =
        LogOfSum(a, Later(a, 1, kImpossible),
                 where(skips, Later(a, 2, kImpossible), kImpossible));
    return std::pair(where(frame.second, reached + frame.first, a),
                     std::tuple());
  };
  const Array last =
      scan(step, start,
           std::pair(where(heard, maximum(emitted, kImpossible), 0), heard))
          .first;
  const Array ends = (place == 2 * labels) | (place == 2 * labels - 1);
  const Array found = -logsumexp(where(ends, last, kImpossible), 1);
  Array losses = where(found > -kImpossible / 2,
                       options.zero_infinity ? 0 : frontend::kInfinity, found);
  if (options.reduction == Reduction::mean)
    losses = losses /
             frontend::Cast(maximum(squeeze(labels, 1), 1), precision.wide());
  return precision.Round(frontend::Reduce(losses, options.reduction));
}

Array wasserstein_loss(const Array& x, const Array& target, const Array& cost,
                       const WassersteinOptions& options) {
  constexpr std::string_view kOp = "wasserstein_loss";
  if (x.ndim() == 0 || x.ndim() != target.ndim() || x.shape(-1) == 0 ||
      target.shape(-1) == 0 ||
      ShapeOf(x).first(x.ndim() - 1) != ShapeOf(target).first(x.ndim() - 1)) {
    Fail<ShapeError>(kOp, "the input ", ShapeText(ShapeOf(x)),
                     " and the target ", ShapeText(ShapeOf(target)),
                     " must be [..., n] and [..., m], with n and m above 0");
  }
  frontend::CheckPositive(kOp, "epsilon", options.epsilon);
  frontend::CheckWindowSetting(kOp, "iterations", options.iterations, 1);
  const frontend::Precision precision(kOp, {x, target, cost});
  ir::Shape shape = frontend::CopyShape(ShapeOf(x));
  shape.push_back(target.shape(-1));
  const Array from = expand_dims(precision.Widen(x), -1);
  const Array to = expand_dims(precision.Widen(target), -2);
  const Array prices = frontend::BroadcastTo(kOp, precision.Widen(cost), shape);
  const Array logs = frontend::BroadcastTo(
      kOp, precision.Widen(cost) / -options.epsilon, shape);
  const auto of_rows = [&](const Array& columns) {
    return Potential(to, logs + columns, -1);
  };
  const Array columns = fori_loop(
      0, int64_t{options.iterations},
      [&](const Array&, const Array& last) {
        return Potential(from, logs + of_rows(last), -2);
      },
      zeros_like(to));
  const Array plan = Weighed(from * to, logs + of_rows(columns) + columns);
  return precision.Round(
      frontend::Reduce(sum(plan * prices, {-2, -1}), options.reduction));
}

}  // namespace tarry::nn
