// Outside C++, the fields of an options struct are further arguments, and an
// enumerator is a string.

#include "tarry/nn.h"

#include "frontend/registry/entry.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {

// These add to the overloads in entry.h.

static nn::Layout Read(As<nn::Layout>, const Value& value) {
  return Choose<nn::Layout>("layout", ToString(value),
                            {"channels_first", "channels_last"});
}

static nn::Approximate Read(As<nn::Approximate>, const Value& value) {
  return Choose<nn::Approximate>("approximate", ToString(value),
                                 {"none", "tanh"});
}

static nn::Interpolation Read(As<nn::Interpolation>, const Value& value) {
  return Choose<nn::Interpolation>("mode", ToString(value),
                                   {"nearest", "linear"});
}

static nn::Reduction Read(As<nn::Reduction>, const Value& value) {
  return Choose<nn::Reduction>("reduction", ToString(value),
                               {"none", "mean", "sum", "batch_mean"});
}

static nn::Nonlinearity Read(As<nn::Nonlinearity>, const Value& value) {
  return Choose<nn::Nonlinearity>("nonlinearity", ToString(value),
                                  {"tanh", "relu"});
}

namespace {

using nn::Layout;
using MaybeArray = std::optional<Array>;
using MaybeShape = std::optional<Shape>;

Array AsResult(Array x) { return x; }

template <typename... Parts>
std::vector<Array> AsResult(const std::tuple<Parts...>& parts) {
  return std::apply([](const auto&... x) { return std::vector{x...}; }, parts);
}

// `kFunction` with `Fields` in place of its last parameter, which has them.
template <auto kFunction, typename... Fields>
struct Spread;

template <typename Result, typename... Parameters,
          Result (*kFunction)(Parameters...), typename... Fields>
struct Spread<kFunction, Fields...> {
  template <size_t kPosition>
  using Parameter = std::tuple_element_t<kPosition, std::tuple<Parameters...>>;

  template <size_t... kPositions>
  static auto Call(Parameter<kPositions>... arguments, Fields... fields) {
    return AsResult(kFunction(arguments..., {fields...}));
  }

  static Function Of(std::string_view name, std::string_view parameters) {
    return [&]<size_t... kPositions>(std::index_sequence<kPositions...>) {
      return Plain(name, Call<kPositions...>, parameters);
    }(std::make_index_sequence<sizeof...(Parameters) - 1>());
  }
};

random::Key KeyOf(std::optional<Scalar> key) {
  if (key && key->held_as() > u64) FailExpected("an integer", *key);
  return key ? random::key(key->bits()) : random::next_key();
}

Array Dropout(const Array& x, double p, std::optional<Scalar> key) {
  return nn::dropout(KeyOf(key), x, p);
}

Array Attention(const Array& query, const Array& key, const Array& value,
                const MaybeArray& mask, bool causal,
                std::optional<double> scale, std::optional<Int> window,
                const MaybeArray& key_lengths, double dropout,
                std::optional<Scalar> dropout_key) {
  return nn::scaled_dot_product_attention(
      query, key, value,
      {mask, causal, scale, window, key_lengths, dropout,
       dropout_key ? std::optional(KeyOf(dropout_key)) : std::nullopt});
}

std::vector<Function> Activations() {
  return {
      Plain("nn.relu", nn::relu, "x")
          .Doc("maximum(x, 0). Its gradient at 0 is 0."),
      Plain("nn.leaky_relu", nn::leaky_relu, "x, negative_slope=0.01")
          .Doc("`x` where it is positive, else x * negative_slope, which may "
               "be an array."),
      Plain("nn.hardtanh", nn::hardtanh, "x, min_val=-1, max_val=1")
          .Doc("`x` limited to [min_val, max_val]."),
      Plain("nn.relu6", nn::relu6, "x").Doc("`x` limited to [0, 6]."),
      Plain("nn.hardsigmoid", nn::hardsigmoid, "x").Doc("relu6(x + 3) / 6."),
      Plain("nn.hardswish", nn::hardswish, "x").Doc("x * hardsigmoid(x)."),
      Plain("nn.elu", nn::elu, "x, alpha=1")
          .Doc("`x` where it is positive, else alpha * expm1(x)."),
      Plain("nn.celu", nn::celu, "x, alpha=1")
          .Doc("`x` where it is positive, else alpha * expm1(x / alpha)."),
      Plain("nn.selu", nn::selu, "x")
          .Doc("`elu` with the constants that keep a mean of 0 and a variance "
               "of 1."),
      Plain("nn.sigmoid", nn::sigmoid, "x").Doc("1 / (1 + exp(-x))."),
      Plain("nn.log_sigmoid", nn::log_sigmoid, "x")
          .Doc("log(sigmoid(x)), without underflow."),
      Plain("nn.silu", nn::silu, "x").Doc("x * sigmoid(x)."),
      Plain("nn.glu", nn::glu, "x, axis=-1")
          .Doc("The first half of an axis times the sigmoid of the second."),
      Plain("nn.softplus", nn::softplus, "x, beta=1, threshold=20")
          .Doc("log1p(exp(beta * x)) / beta, or `x` where beta * x passes "
               "`threshold`."),
      Plain("nn.mish", nn::mish, "x").Doc("x * tanh(softplus(x))."),
      Plain("nn.softsign", nn::softsign, "x").Doc("x / (1 + abs(x))."),
      Plain("nn.gelu", nn::gelu, "x, approximate='none'")
          .Doc("`x` times its normal distribution function. `approximate` may "
               "be 'tanh'."),
      Plain("nn.softmax", nn::softmax, "x, axis=-1")
          .Doc("exp(x) / sum(exp(x)), without overflow.", "axis: Ints | None"),
      Plain("nn.log_softmax", nn::log_softmax, "x, axis=-1")
          .Doc("The logarithm of `softmax`.", "axis: Ints | None"),
  };
}

std::vector<Function> Layers() {
  return {
      Plain("nn.linear", nn::linear, "x, weight, bias=None")
          .Doc("Multiplies `x` [..., in] by the transpose of `weight` [out, "
               "in]; adds `bias`."),
      Plain("nn.embedding", nn::embedding, "indices, weight")
          .Doc("The rows of `weight` [count, width] at `indices`, as [..., "
               "width]."),
      Plain("nn.one_hot", nn::one_hot, "indices, num_classes, dtype=i64")
          .Doc("[..., num_classes], with 1 at each index and 0 elsewhere."),
      Plain("nn.dropout", Dropout, "x, p=0.5, key=None")
          .Doc("Zeroes each element with probability `p`, and divides the rest "
               "by 1 - p."),
      Spread<nn::conv, Shape, Shape, Shape, Int, Layout>::Of(
          "nn.conv",
          "x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, "
          "layout='channels_first'")
          .Doc("Filters `x` [N, C, ...] with `weight` [F, C / groups, ...], "
               "giving [N, F, ...].\n\nThere are one to three spatial axes. "
               "With the layout 'channels_last', the second axis of each array "
               "comes last."),
      Spread<nn::conv_transpose, Shape, Shape, Shape, Shape, Int, Layout>::Of(
          "nn.conv_transpose",
          "x, weight, bias=None, stride=1, padding=0, output_padding=0, "
          "dilation=1, groups=1, layout='channels_first'")
          .Doc("The transpose of `conv`, with `weight` [C, F / groups, ...]."),
      Plain("nn.scaled_dot_product_attention", Attention,
            "query, key, value, mask=None, causal=False, scale=None, "
            "window=None, key_lengths=None, dropout=0, dropout_key=None")
          .Doc("softmax(scale * query @ key.mT) @ value, for [..., heads, "
               "length, width].\n\nKeys and values may have fewer heads. A "
               "bool `mask` says which keys a query sees, and a float one is "
               "added to the scores. With `causal`, query i of Q sees the keys "
               "up to i + K - Q, and with `window` only that many of the last. "
               "Keys after `key_lengths`, one for each batch, are hidden. "
               "`dropout` is the probability of dropping each weight. The "
               "default `scale` is 1 / sqrt(width)."),
      Spread<nn::rnn, bool, bool>::Of(
          "nn.rnn",
          "x, weights, h0=None, nonlinearity='tanh', bidirectional=False, "
          "batch_first=False")
          .Doc("An Elman network over `x` [T, N, in]. Gives the outputs and "
               "the final state.\n\n`weights` is PyTorch's flat list. "
               "`nonlinearity` is 'tanh' or 'relu'.",
               "return: tuple[Array, Array]"),
      Spread<nn::gru, bool, bool>::Of(
          "nn.gru",
          "x, weights, h0=None, bidirectional=False, batch_first=False")
          .Doc("As `rnn`, with the gates reset, update and new.",
               "return: tuple[Array, Array]"),
      Spread<nn::lstm, bool, bool>::Of(
          "nn.lstm",
          "x, weights, h0=None, c0=None, bidirectional=False, "
          "batch_first=False")
          .Doc("As `rnn`, with the gates input, forget, cell and output. Gives "
               "(y, h, c).",
               "return: tuple[Array, Array, Array]"),
  };
}

std::vector<Function> Normalizations() {
  return {
      Plain("nn.layer_norm", nn::layer_norm,
            "x, normalized_shape, weight=None, bias=None, eps=1.0e-5")
          .Doc("Gives a mean of 0 and a variance of 1 over the last axes; "
               "scales and shifts."),
      Plain("nn.rms_norm", nn::rms_norm,
            "x, normalized_shape, weight=None, eps=None")
          .Doc("x / sqrt(mean(x * x) + eps) over the last axes, times "
               "`weight`."),
      Spread<nn::group_norm, double, Layout>::Of(
          "nn.group_norm",
          "x, groups, weight=None, bias=None, eps=1.0e-5, "
          "layout='channels_first'")
          .Doc(
              "Normalises each sample over each of `groups` runs of channels."),
      Spread<nn::instance_norm, double, Layout>::Of(
          "nn.instance_norm",
          "x, weight=None, bias=None, eps=1.0e-5, layout='channels_first'")
          .Doc("Normalises each channel of each sample."),
      Spread<nn::batch_norm, double, Layout>::Of(
          "nn.batch_norm",
          "x, running_mean, running_var, weight=None, bias=None, eps=1.0e-5, "
          "layout='channels_first'")
          .Doc("Normalises each channel by the statistics given, as in "
               "inference."),
      Spread<nn::batch_norm_training, double, double, Layout>::Of(
          "nn.batch_norm_training",
          "x, running_mean, running_var, weight=None, bias=None, "
          "momentum=0.1, eps=1.0e-5, layout='channels_first'")
          .Doc(
              "Normalises each channel by the batch's own statistics.\n\nGives "
              "the result, and the new running mean and unbiased variance.",
              "return: tuple[Array, Array, Array]"),
      Spread<nn::local_response_norm, double, double, double, Layout>::Of(
          "nn.local_response_norm",
          "x, size, alpha=1.0e-4, beta=0.75, k=1, layout='channels_first'")
          .Doc("x / (k + alpha * mean(x * x)) ** beta, over `size` "
               "neighbouring channels."),
  };
}

std::vector<Function> Poolings() {
  constexpr std::string_view kAdaptive =
      "x, output_size, layout='channels_first'";
  return {
      Spread<nn::max_pool, MaybeShape, Shape, Shape, bool, Layout>::Of(
          "nn.max_pool",
          "x, kernel_size, stride=None, padding=0, dilation=1, "
          "ceil_mode=False, layout='channels_first'")
          .Doc("The greatest element of each window. The default stride is the "
               "window's size."),
      Spread<nn::avg_pool, MaybeShape, Shape, bool, bool, Layout>::Of(
          "nn.avg_pool",
          "x, kernel_size, stride=None, padding=0, ceil_mode=False, "
          "count_include_pad=True, layout='channels_first'")
          .Doc("The mean of each window. The default stride is the window's "
               "size."),
      Plain("nn.adaptive_max_pool", nn::adaptive_max_pool, kAdaptive)
          .Doc("`max_pool` with windows chosen to give `output_size`."),
      Plain("nn.adaptive_avg_pool", nn::adaptive_avg_pool, kAdaptive)
          .Doc("`avg_pool` with windows chosen to give `output_size`."),
      Spread<nn::resize, nn::Interpolation, bool, Layout>::Of(
          "nn.resize",
          "x, size, mode='nearest', align_corners=False, "
          "layout='channels_first'")
          .Doc("Resamples the spatial axes to `size`. `mode` is 'nearest' or "
               "'linear'."),
  };
}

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
  };
}

}  // namespace

std::vector<Function> NetworkFunctions() {
  std::vector<Function> all;
  for (const auto topic :
       {Activations, Layers, Normalizations, Poolings, Losses, Optimizers}) {
    for (const Function& function : topic()) all.push_back(function);
  }
  return all;
}

}  // namespace tarry::frontend
