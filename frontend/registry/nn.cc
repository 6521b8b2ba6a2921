// The layers of tarry::nn.

#include "frontend/registry/keys.h"
#include "frontend/registry/network_entry.h"
#include "frontend/registry/topics.h"

namespace tarry::frontend {
namespace {

using nn::Layout;

Array Dropout(const Array& x, double p, std::optional<Scalar> key) {
  return nn::dropout(KeyOf(key), x, p);
}

Array ChannelDropout(const Array& x, double p, std::optional<Scalar> key,
                     Layout layout) {
  return nn::channel_dropout(KeyOf(key), x, p, layout);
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
      Plain("nn.channel_dropout", ChannelDropout,
            "x, p=0.5, key=None, layout='channels_first'")
          .Doc("`dropout` of whole channels of each sample."),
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
      Spread<nn::rnn, bool, bool, MaybeArray>::Of(
          "nn.rnn",
          "x, weights, h0=None, nonlinearity='tanh', bidirectional=False, "
          "batch_first=False, lengths=None")
          .Doc("An Elman network over `x` [T, N, in]. Gives the outputs and "
               "the final state.\n\n`weights` is PyTorch's flat list. "
               "`nonlinearity` is 'tanh' or 'relu'. Steps past a sequence's "
               "`lengths` give zeros and leave its state.",
               "return: tuple[Array, Array]"),
      Spread<nn::gru, bool, bool, MaybeArray>::Of(
          "nn.gru",
          "x, weights, h0=None, bidirectional=False, batch_first=False, "
          "lengths=None")
          .Doc("As `rnn`, with the gates reset, update and new.",
               "return: tuple[Array, Array]"),
      Spread<nn::lstm, bool, bool, MaybeArray>::Of(
          "nn.lstm",
          "x, weights, h0=None, c0=None, bidirectional=False, "
          "batch_first=False, lengths=None")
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
      Spread<nn::spatial_response_norm, double, double, double, Layout>::Of(
          "nn.spatial_response_norm",
          "x, size, alpha=1.0e-4, beta=0.75, k=1, layout='channels_first'")
          .Doc("`local_response_norm` within each channel, over a spatial "
               "window of `size`."),
      Spread<nn::local_contrast_norm, double, Layout>::Of(
          "nn.local_contrast_norm",
          "x, size, eps=1.0e-5, layout='channels_first'")
          .Doc("d / sqrt(mean(d * d) + eps) for d = x - mean(x), over spatial "
               "windows of `size`."),
  };
}

std::vector<Function> Poolings() {
  constexpr std::string_view kAdaptive =
      "x, output_size, layout='channels_first'";
  constexpr std::string_view kAcross =
      "x, size, stride=None, padding=0, layout='channels_first'";
  return {
      Spread<nn::max_pool, MaybeShape, Shape, Shape, bool, Layout>::Of(
          "nn.max_pool",
          "x, kernel_size, stride=None, padding=0, dilation=1, "
          "ceil_mode=False, layout='channels_first'")
          .Doc("The greatest element of each window. The default stride is the "
               "window's size."),
      Spread<nn::avg_pool, MaybeShape, Shape, bool, bool, Layout, Shape>::Of(
          "nn.avg_pool",
          "x, kernel_size, stride=None, padding=0, ceil_mode=False, "
          "count_include_pad=True, layout='channels_first', dilation=1")
          .Doc("The mean of each window. The default stride is the window's "
               "size."),
      Plain("nn.adaptive_max_pool", nn::adaptive_max_pool, kAdaptive)
          .Doc("`max_pool` with windows chosen to give `output_size`."),
      Plain("nn.adaptive_avg_pool", nn::adaptive_avg_pool, kAdaptive)
          .Doc("`avg_pool` with windows chosen to give `output_size`."),
      Spread<nn::max_pool_with_indices, MaybeShape, Shape, Shape, bool,
             Layout>::Of("nn.max_pool_with_indices",
                         "x, kernel_size, stride=None, padding=0, dilation=1, "
                         "ceil_mode=False, layout='channels_first'")
          .Doc("`max_pool`, and each result's row-major position among the "
               "spatial axes.",
               "return: tuple[Array, Array]"),
      Plain("nn.max_unpool", nn::max_unpool,
            "x, indices, size, layout='channels_first'")
          .Doc("Zeros of the spatial `size`, with `x` at the positions of "
               "`max_pool_with_indices`."),
      Spread<nn::channel_max_pool, std::optional<Int>, Int, Layout>::Of(
          "nn.channel_max_pool", kAcross)
          .Doc("The greatest of `size` neighbouring channels."),
      Spread<nn::channel_avg_pool, std::optional<Int>, Int, Layout>::Of(
          "nn.channel_avg_pool", kAcross)
          .Doc("The mean of `size` neighbouring channels."),
  };
}

std::vector<Function> Samplings() {
  using nn::Interpolation;
  return {
      Spread<nn::resize, Interpolation, bool, Layout, bool>::Of(
          "nn.resize",
          "x, size, mode='nearest', align_corners=False, "
          "layout='channels_first', antialias=False")
          .Doc("Resamples the spatial axes to `size`.\n\n`mode` is 'nearest', "
               "'nearest_exact', 'linear' or 'cubic'."),
      Spread<nn::rescale, Interpolation, bool, Layout, bool>::Of(
          "nn.rescale",
          "x, factors, mode='nearest', align_corners=False, "
          "layout='channels_first', antialias=False")
          .Doc("`resize` by factors. The sizes are rounded down, and the "
               "positions are not.",
               "factors: float | Sequence[float]"),
      Plain("nn.affine_grid", nn::affine_grid,
            "theta, size, align_corners=False")
          .Doc("The points of an image of `size` [N, C, ...], moved by `theta` "
               "[N, D, D + 1]."),
      Spread<nn::grid_sample, Interpolation, nn::PaddingMode, bool, Layout>::Of(
          "nn.grid_sample",
          "x, grid, mode='linear', padding_mode='zeros', align_corners=False, "
          "layout='channels_first'")
          .Doc("`x` at the points of `grid` [N, ..., D], which run from -1 to "
               "1.\n\n`mode` is as for `resize`. `padding_mode` is 'zeros', "
               "'border' or 'reflection'."),
  };
}

}  // namespace

std::vector<Function> NetworkFunctions() {
  std::vector<Function> all;
  for (const auto topic :
       {Activations, Layers, Normalizations, Poolings, Samplings}) {
    for (const Function& function : topic()) all.push_back(function);
  }
  return all;
}

}  // namespace tarry::frontend
