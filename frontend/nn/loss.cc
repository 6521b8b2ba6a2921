#include "tarry/loss.h"

#include <vector>

#include "frontend/nn/support.h"
#include "frontend/ops/build.h"
#include "tarry/activation.h"
#include "tarry/elementwise.h"
#include "tarry/indexing.h"
#include "tarry/manipulation.h"
#include "tarry/operators.h"
#include "tarry/reduction.h"

namespace tarry::nn {
namespace {

using frontend::Fail;
using frontend::Precision;
using frontend::Reduce;
using frontend::ShapeOf;

// `each` gives the losses of the elements, from arrays of f32 or f64.
template <typename Each>
Array Loss(std::string_view op, const Array& x, const Array& target,
           Reduction reduction, Each each) {
  frontend::CheckHasShape(op, "the target", target, ShapeOf(x));
  frontend::CheckDevice(op, frontend::DeviceOf(x), target);
  const Precision precision(op, {x, target});
  return precision.Round(
      Reduce(each(precision.Widen(x), precision.Widen(target)), reduction));
}

// Logarithms of probabilities, as values less an offset for each row. They are
// kept apart so that a label's is one read, and its gradient needs no sum.
struct LogProbabilities {
  Array values;
  std::optional<Array> offset;

  Array Less(const Array& some) const { return offset ? some - *offset : some; }
};

class ClassLoss {
 public:
  ClassLoss(std::string_view op, const Array& x, const Array& target,
            const CrossEntropyOptions& options)
      : op_(op),
        target_(target),
        options_(options),
        precision_(op, {x, target}),
        axis_(frontend::CheckAxis(
            op, options.axis.value_or(x.ndim() == 1 ? 0 : 1), x.ndim())),
        classes_(x.shape(axis_)) {
    frontend::CheckDevice(op, frontend::DeviceOf(x), target);
    frontend::CheckBetween(op, "label_smoothing", options.label_smoothing, 0,
                           1);
    if (classes_ == 0) Fail<ShapeError>(op, "there are no classes");
    ir::Shape shape = frontend::CopyShape(ShapeOf(x));
    if (has_labels()) shape.erase(shape.begin() + axis_);
    frontend::CheckHasShape(op,
                            has_labels() ? "a target of integer labels"
                                         : "a target of probabilities",
                            target, shape);
    if (options.weight) {
      frontend::CheckHasShape(op, "the weight", *options.weight, {classes_});
      weight_ = precision_.Widen(*options.weight);
    }
  }

  LogProbabilities OfLogits(const Array& logits) const {
    const Array shifted =
        frontend::BelowMaximum(precision_.Widen(logits), axis_);
    return {shifted, log(sum(exp(shifted), axis_, keepdims))};
  }

  LogProbabilities Given(const Array& x) const {
    return {precision_.Widen(x), none};
  }

  Array Of(const LogProbabilities& p) const {
    return precision_.Round(has_labels() ? WithLabels(p)
                                         : WithProbabilities(p));
  }

 private:
  bool has_labels() const { return ir::IsInteger(target_.dtype()); }

  double smoothing_share() const {
    return options_.label_smoothing / static_cast<double>(classes_);
  }

  Array Weighted(const LogProbabilities& p) const {
    const Array all = p.Less(p.values);
    return weight_ ? all * frontend::AlongAxis(*weight_, axis_, all.ndim())
                   : all;
  }

  Array WithProbabilities(const LogProbabilities& p) const {
    Array target = precision_.Widen(target_);
    if (options_.label_smoothing > 0) {
      target = target * (1 - options_.label_smoothing) + smoothing_share();
    }
    return Reduce(-sum(target * Weighted(p), axis_), options_.reduction);
  }

  Array WithLabels(const LogProbabilities& p) const {
    const Array given = frontend::ToPositions(op_, expand_dims(target_, axis_));
    const Array counts = given != int64_t{options_.ignore_index};
    const Array labels = frontend::NonNegative(op_, where(counts, given, 0));
    Array losses = -p.Less(take_along_axis(p.values, labels, axis_));
    Array shares = frontend::Cast(counts, precision_.wide());
    if (weight_) {
      shares = where(counts, take(*weight_, labels), 0);
      losses = losses * shares;
    }
    if (options_.label_smoothing > 0) {
      losses = losses * (1 - options_.label_smoothing) -
               sum(Weighted(p), axis_, keepdims) * smoothing_share();
    }
    losses = squeeze(where(counts, losses, 0), axis_);
    return options_.reduction == Reduction::mean
               ? sum(losses) / sum(shares)
               : Reduce(losses, options_.reduction);
  }

  const std::string_view op_;
  const Array& target_;
  const CrossEntropyOptions& options_;
  const Precision precision_;
  const int axis_;
  const int64_t classes_;
  std::optional<Array> weight_;
};

// As in PyTorch, neither the value nor the gradient is infinite at 0.
Array BoundedLog(const Array& p) {
  constexpr double kLeastLog = -100;
  constexpr double kLeastDivisor = 1e-12;
  return frontend::WithBackward(
      p, maximum(log(p), kLeastLog),
      [=](const Array& g, const Array&, const Array& x) {
        return g / maximum(x, kLeastDivisor);
      });
}

// The same of 1 - p, which is accurate for small p.
Array BoundedLogOfComplement(const Array& p) {
  return where(p < 0.5, log1p(-p), BoundedLog(1 - p));
}

}  // namespace

Array cross_entropy(const Array& logits, const Array& target,
                    const CrossEntropyOptions& options) {
  const ClassLoss loss("cross_entropy", logits, target, options);
  return loss.Of(loss.OfLogits(logits));
}

Array nll_loss(const Array& log_probabilities, const Array& target,
               const CrossEntropyOptions& options) {
  const ClassLoss loss("nll_loss", log_probabilities, target, options);
  return loss.Of(loss.Given(log_probabilities));
}

Array binary_cross_entropy(const Array& p, const Array& target,
                           Reduction reduction) {
  return Loss("binary_cross_entropy", p, target, reduction,
              [](const Array& p, const Array& t) {
                return (t - 1) * BoundedLogOfComplement(p) - t * BoundedLog(p);
              });
}

Array binary_cross_entropy_with_logits(const Array& logits, const Array& target,
                                       Reduction reduction) {
  return Loss("binary_cross_entropy_with_logits", logits, target, reduction,
              [](const Array& x, const Array& t) {
                return (t - 1) * log_sigmoid(-x) - t * log_sigmoid(x);
              });
}

Array mse_loss(const Array& x, const Array& target, Reduction reduction) {
  return Loss("mse_loss", x, target, reduction,
              [](const Array& x, const Array& t) { return square(x - t); });
}

Array l1_loss(const Array& x, const Array& target, Reduction reduction) {
  return Loss("l1_loss", x, target, reduction,
              [](const Array& x, const Array& t) { return abs(x - t); });
}

Array smooth_l1_loss(const Array& x, const Array& target, Reduction reduction,
                     double beta) {
  frontend::CheckBetween("smooth_l1_loss", "beta", beta, 0);
  return Loss("smooth_l1_loss", x, target, reduction,
              [&](const Array& x, const Array& t) {
                const Array d = x - t;
                if (beta == 0) return abs(d);
                return where(abs(d) < beta, square(d) * (0.5 / beta),
                             abs(d) - beta / 2);
              });
}

Array hinge_loss(const Array& x, const Array& target, Reduction reduction,
                 double margin) {
  return Loss(
      "hinge_loss", x, target, reduction,
      [&](const Array& x, const Array& t) { return relu(margin - x * t); });
}

Array kl_div(const Array& log_probabilities, const Array& target,
             Reduction reduction) {
  return Loss("kl_div", log_probabilities, target, reduction,
              [](const Array& x, const Array& t) {
                return where(t == 0, 0, t * (log(t) - x));
              });
}

Array gaussian_kl_div(const Array& mean, const Array& log_variance,
                      Reduction reduction, const Operand& prior_mean,
                      const Operand& prior_log_variance) {
  constexpr std::string_view kOp = "gaussian_kl_div";
  frontend::CheckHasShape(kOp, "log_variance", log_variance, ShapeOf(mean));
  const Precision precision(
      kOp, {mean, log_variance, prior_mean, prior_log_variance});
  const auto wide = [&](const Operand& x) {
    return frontend::BroadcastTo(
        kOp,
        frontend::ToArray(kOp, x, precision.wide(), frontend::DeviceOf(mean)),
        ShapeOf(mean));
  };
  const Array spread = wide(prior_log_variance);
  const Array ratio = wide(log_variance) - spread;
  const Array distance = square(wide(mean) - wide(prior_mean)) * exp(-spread);
  return precision.Round(
      Reduce(0.5 * (expm1(ratio) - ratio + distance), reduction));
}

Array multi_margin_loss(const Array& x, const Array& target,
                        const MultiMarginOptions& options) {
  constexpr std::string_view kOp = "multi_margin_loss";
  if (x.ndim() == 0 || x.shape(-1) == 0) {
    Fail<ShapeError>(kOp, "the input must be [..., classes], but has shape ",
                     frontend::ShapeText(ShapeOf(x)));
  }
  frontend::CheckHasShape(kOp, "the target", target,
                          ShapeOf(x).first(x.ndim() - 1));
  if (options.p != 1 && options.p != 2)
    Fail<ValueError>(kOp, "p must be 1 or 2, but is ", int64_t{options.p});
  const Precision precision(kOp, {x});
  const Array wide = precision.Widen(x);
  const Array labels = frontend::NonNegative(kOp, target);
  const Array column = expand_dims(labels, -1);
  const Array gaps =
      relu(options.margin - take_along_axis(wide, column) + wide);
  const Array is_label =
      column == frontend::Iota({x.shape(-1)}, frontend::DeviceOf(x));
  Array losses =
      mean(where(is_label, 0, options.p == 1 ? gaps : square(gaps)), -1);
  if (options.weight) {
    frontend::CheckHasShape(kOp, "the weight", *options.weight, {x.shape(-1)});
    losses = losses * take(precision.Widen(*options.weight), labels, 0);
  }
  return precision.Round(Reduce(losses, options.reduction));
}

}  // namespace tarry::nn
