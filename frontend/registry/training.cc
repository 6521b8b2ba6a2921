// The losses, optimisers and initialisers of tarry::nn, and what goes with
// them.

#include "frontend/registry/keys.h"
#include "frontend/registry/network_entry.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {
namespace {

using nn::Layout;

template <auto kFunction>
Function ClassLoss(std::string_view name) {
  return Spread<kFunction, std::optional<Int>, MaybeArray, Int, double,
                nn::Reduction>::Of(name,
                                   "x, target, axis=None, weight=None, "
                                   "ignore_index=-100, label_smoothing=0, "
                                   "reduction='mean'");
}

std::vector<Function> Losses() {
  constexpr std::string_view kPair = "x, target, reduction='mean'";
  return {
      ClassLoss<nn::cross_entropy>("nn.cross_entropy")
          .Doc("-sum(target * log_softmax(x)), for probabilities or integer "
               "labels.\n\nThe classes are along `axis`, by default 1. For "
               "every loss, `reduction` is 'none', 'mean', 'sum' or "
               "'batch_mean'."),
      ClassLoss<nn::nll_loss>("nn.nll_loss")
          .Doc("As `cross_entropy`, where `x` holds logarithms of "
               "probabilities."),
      Plain("nn.binary_cross_entropy", nn::binary_cross_entropy, kPair)
          .Doc("-target * log(x) - (1 - target) * log(1 - x), with no "
               "logarithm below -100."),
      Plain("nn.binary_cross_entropy_with_logits",
            nn::binary_cross_entropy_with_logits, kPair)
          .Doc("`binary_cross_entropy` of sigmoid(x), computed stably."),
      Plain("nn.mse_loss", nn::mse_loss, kPair)
          .Doc("The square of x - target."),
      Plain("nn.l1_loss", nn::l1_loss, kPair)
          .Doc("The magnitude of x - target."),
      Plain("nn.smooth_l1_loss", nn::smooth_l1_loss,
            "x, target, reduction='mean', beta=1")
          .Doc("For d = abs(x - target): d * d / (2 * beta) below `beta`, else "
               "d - beta / 2."),
      Plain("nn.hinge_loss", nn::hinge_loss,
            "x, target, reduction='mean', margin=1")
          .Doc("maximum(margin - x * target, 0), for targets of -1 and 1."),
      Plain("nn.kl_div", nn::kl_div, kPair)
          .Doc("target * (log(target) - x), where `x` holds logarithms of "
               "probabilities."),
      Plain("nn.gaussian_kl_div", nn::gaussian_kl_div,
            "mean, log_variance, reduction='mean', prior_mean=0, "
            "prior_log_variance=0")
          .Doc("The divergence of each normal distribution from a prior one."),
      Spread<nn::multi_margin_loss, Int, double, MaybeArray, nn::Reduction>::Of(
          "nn.multi_margin_loss",
          "x, target, p=1, margin=1, weight=None, reduction='mean'")
          .Doc("The multi-class hinge, for scores [..., classes] and integer "
               "labels."),
      Spread<nn::ctc_loss, Int, nn::Reduction, bool>::Of(
          "nn.ctc_loss",
          "log_probabilities, targets, input_lengths, target_lengths, blank=0, "
          "reduction='mean', zero_infinity=False")
          .Doc("Connectionist temporal classification, of [T, N, classes] "
               "against [N, S]."),
      Spread<nn::wasserstein_loss, double, Int, nn::Reduction>::Of(
          "nn.wasserstein_loss",
          "x, target, cost, epsilon=0.1, iterations=50, reduction='mean'")
          .Doc("The cost of moving masses [..., n] to [..., m], by Sinkhorn's "
               "iteration."),
  };
}

std::vector<Function> Optimizers() {
  return {
      Plain("nn.sgd", nn::sgd, "parameter, gradient, lr, weight_decay=0")
          .Doc("parameter - lr * gradient."),
      Spread<nn::sgd_momentum, double, bool, double>::Of(
          "nn.sgd_momentum",
          "parameter, gradient, velocity, lr, momentum=0.9, nesterov=False, "
          "weight_decay=0")
          .Doc("One step with momentum. Gives the new parameter and velocity.",
               "return: tuple[Array, Array]"),
      Spread<nn::adagrad, double, double>::Of(
          "nn.adagrad",
          "parameter, gradient, square_sum, lr=0.01, eps=1.0e-10, "
          "weight_decay=0")
          .Doc("One step of Adagrad. Gives the new parameter and sum of "
               "squares.",
               "return: tuple[Array, Array]"),
      Spread<nn::rmsprop, double, double, double>::Of(
          "nn.rmsprop",
          "parameter, gradient, square_mean, lr=0.01, alpha=0.99, eps=1.0e-8, "
          "weight_decay=0")
          .Doc("One step of RMSprop. Gives the new parameter and mean of "
               "squares.",
               "return: tuple[Array, Array]"),
      Spread<nn::adam, double, double, double, double>::Of(
          "nn.adam",
          "parameter, gradient, mean, square_mean, step, lr=0.001, beta1=0.9, "
          "beta2=0.999, eps=1.0e-8, weight_decay=0")
          .Doc("One step of Adam, counted from 1. Gives the new parameter and "
               "both means.",
               "return: tuple[Array, Array, Array]"),
      Spread<nn::adamw, double, double, double, double>::Of(
          "nn.adamw",
          "parameter, gradient, mean, square_mean, step, lr=0.001, beta1=0.9, "
          "beta2=0.999, eps=1.0e-8, weight_decay=0.01")
          .Doc("As `adam`, but the decay scales the parameter by 1 - lr * "
               "weight_decay.",
               "return: tuple[Array, Array, Array]"),
      Spread<nn::adadelta, double, double, double>::Of(
          "nn.adadelta",
          "parameter, gradient, square_mean, step_square_mean, lr=1, rho=0.9, "
          "eps=1.0e-6, weight_decay=0")
          .Doc("One step of AdaDelta. Gives the new parameter and both means.",
               "return: tuple[Array, Array, Array]"),
      Spread<nn::smorms3, double, double>::Of(
          "nn.smorms3",
          "parameter, gradient, mean, square_mean, memory, lr=0.001, "
          "eps=1.0e-16, weight_decay=0")
          .Doc("One step of SMORMS3. Gives the new parameter, both means and "
               "the memory.",
               "return: tuple[Array, Array, Array, Array]"),
      Spread<nn::rmsprop_graves, double, double, double, double>::Of(
          "nn.rmsprop_graves",
          "parameter, gradient, mean, square_mean, velocity, lr=1.0e-4, "
          "alpha=0.95, momentum=0.9, eps=1.0e-4, weight_decay=0")
          .Doc("One step of Graves's RMSProp. Gives the new parameter, both "
               "means and the velocity.",
               "return: tuple[Array, Array, Array, Array]"),
  };
}

// `kFunction` with the key last, and with None for the default float.
template <auto kFunction, typename... Options>
Array Initial(const Shape& shape, std::optional<DType> dtype,
              Options... options, std::optional<Scalar> key) {
  return kFunction(KeyOf(key), shape, dtype.value_or(default_float()),
                   options...);
}

template <auto kFunction, typename... Options>
Function Initializer(std::string_view name, std::string_view parameters) {
  return Entry<const Shape&, std::optional<DType>, Options...,
               std::optional<Scalar>>::Of(name, Initial<kFunction, Options...>,
                                          parameters);
}

std::vector<Function> Initializers() {
  constexpr std::string_view kXavier =
      "shape, dtype=None, gain=1, layout='channels_first', key=None";
  constexpr std::string_view kHe =
      "shape, dtype=None, negative_slope=0, mode='fan_in', "
      "layout='channels_first', key=None";
  return {
      Initializer<nn::xavier_uniform, double, Layout>("nn.xavier_uniform",
                                                      kXavier)
          .Doc("Uniform weights [out, in, ...] of variance 2 * gain**2 / "
               "(fan_in + fan_out)."),
      Initializer<nn::xavier_normal, double, Layout>("nn.xavier_normal",
                                                     kXavier)
          .Doc("Normal weights with the variance of `xavier_uniform`."),
      Initializer<nn::he_uniform, double, nn::Fan, Layout>("nn.he_uniform", kHe)
          .Doc(
              "Uniform weights [out, in, ...] of variance 2 / ((1 + "
              "negative_slope**2) * fan).\n\n`mode` is 'fan_in' or 'fan_out'."),
      Initializer<nn::he_normal, double, nn::Fan, Layout>("nn.he_normal", kHe)
          .Doc("Normal weights with the variance of `he_uniform`."),
      Initializer<nn::orthogonal, double>("nn.orthogonal",
                                          "shape, dtype=None, gain=1, key=None")
          .Doc("`gain` times a random matrix [out, the rest] with orthonormal "
               "rows or columns."),
  };
}

std::vector<Function> AroundSteps() {
  return {
      Plain("nn.limit_norm", nn::limit_norm, "x, limit, axis=0")
          .Doc("Shrinks each slice along `axis` to a Euclidean norm of at most "
               "`limit`."),
      Plain("nn.limit_l1_norm", nn::limit_l1_norm, "x, limit, axis=0")
          .Doc("The nearest array whose slices along `axis` have L1 norms of "
               "at most `limit`."),
      Plain("nn.step_schedule", nn::step_schedule, "step, period, gamma=0.1")
          .Doc("gamma ** (step // period), as a factor for the learning rate."),
      Plain("nn.exponential_schedule", nn::exponential_schedule, "step, gamma")
          .Doc("gamma ** step."),
      Plain("nn.cosine_schedule", nn::cosine_schedule, "step, steps, last=0")
          .Doc("Half a cosine from 1 to `last`, which it keeps from `steps` "
               "on."),
      Plain("nn.warmup_schedule", nn::warmup_schedule, "step, steps")
          .Doc("minimum((step + 1) / steps, 1)."),
      Spread<nn::update_loss_scale, double, double, Int>::Of(
          "nn.update_loss_scale",
          "scale, good_steps, finite, growth=2, backoff=0.5, interval=2000")
          .Doc("The next loss scale, and the next count of finite steps in a "
               "row.\n\nThe scale grows after `interval` such steps, and backs "
               "off after any other.",
               "return: tuple[Array, Array]"),
  };
}

}  // namespace

std::vector<Function> TrainingFunctions() {
  std::vector<Function> all;
  for (const auto topic : {Losses, Optimizers, Initializers, AroundSteps}) {
    for (const Function& function : topic()) all.push_back(function);
  }
  return all;
}

}  // namespace tarry::frontend
