# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: E501, I001
# fmt: off

from collections.abc import Sequence
from ._core import Array, DType, Key
from ._training import clip_by_global_norm as clip_by_global_norm, unscale as unscale
from ._types import ArrayLike, DTypeLike, Ints

def relu(x: ArrayLike) -> Array:
    """maximum(x, 0). Its gradient at 0 is 0."""

def leaky_relu(x: ArrayLike, negative_slope: ArrayLike = 0.01) -> Array:
    """`x` where it is positive, else x * negative_slope, which may be an array."""

def hardtanh(x: ArrayLike, min_val: float = -1, max_val: float = 1) -> Array:
    """`x` limited to [min_val, max_val]."""

def relu6(x: ArrayLike) -> Array:
    """`x` limited to [0, 6]."""

def hardsigmoid(x: ArrayLike) -> Array:
    """relu6(x + 3) / 6."""

def hardswish(x: ArrayLike) -> Array:
    """x * hardsigmoid(x)."""

def elu(x: ArrayLike, alpha: float = 1) -> Array:
    """`x` where it is positive, else alpha * expm1(x)."""

def celu(x: ArrayLike, alpha: float = 1) -> Array:
    """`x` where it is positive, else alpha * expm1(x / alpha)."""

def selu(x: ArrayLike) -> Array:
    """`elu` with the constants that keep a mean of 0 and a variance of 1."""

def sigmoid(x: ArrayLike) -> Array:
    """1 / (1 + exp(-x))."""

def log_sigmoid(x: ArrayLike) -> Array:
    """log(sigmoid(x)), without underflow."""

def silu(x: ArrayLike) -> Array:
    """x * sigmoid(x)."""

def glu(x: ArrayLike, axis: int = -1) -> Array:
    """The first half of an axis times the sigmoid of the second."""

def softplus(x: ArrayLike, beta: float = 1, threshold: float = 20) -> Array:
    """log1p(exp(beta * x)) / beta, or `x` where beta * x passes `threshold`."""

def mish(x: ArrayLike) -> Array:
    """x * tanh(softplus(x))."""

def softsign(x: ArrayLike) -> Array:
    """x / (1 + abs(x))."""

def gelu(x: ArrayLike, approximate: str = 'none') -> Array:
    """`x` times its normal distribution function. `approximate` may be 'tanh'."""

def softmax(x: ArrayLike, axis: Ints | None = -1) -> Array:
    """exp(x) / sum(exp(x)), without overflow."""

def log_softmax(x: ArrayLike, axis: Ints | None = -1) -> Array:
    """The logarithm of `softmax`."""

def linear(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None) -> Array:
    """Multiplies `x` [..., in] by the transpose of `weight` [out, in]; adds `bias`."""

def embedding(indices: ArrayLike, weight: ArrayLike) -> Array:
    """The rows of `weight` [count, width] at `indices`, as [..., width]."""

def one_hot(indices: ArrayLike, num_classes: int, dtype: DTypeLike = DType.int64) -> Array:
    """[..., num_classes], with 1 at each index and 0 elsewhere."""

def dropout(x: ArrayLike, p: float = 0.5, key: Key | None = None) -> Array:
    """Zeroes each element with probability `p`, and divides the rest by 1 - p."""

def channel_dropout(x: ArrayLike, p: float = 0.5, key: Key | None = None, layout: str = 'channels_first') -> Array:
    """`dropout` of whole channels of each sample."""

def conv(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None, stride: Ints = 1, padding: Ints = 0, dilation: Ints = 1, groups: int = 1, layout: str = 'channels_first') -> Array:
    """Filters `x` [N, C, ...] with `weight` [F, C / groups, ...], giving [N, F, ...].

    There are one to three spatial axes. With the layout 'channels_last', the second axis of each array comes last."""

def conv_transpose(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None, stride: Ints = 1, padding: Ints = 0, output_padding: Ints = 0, dilation: Ints = 1, groups: int = 1, layout: str = 'channels_first') -> Array:
    """The transpose of `conv`, with `weight` [C, F / groups, ...]."""

def scaled_dot_product_attention(query: ArrayLike, key: ArrayLike, value: ArrayLike, mask: ArrayLike | None = None, causal: bool = False, scale: float | None = None, window: int | None = None, key_lengths: ArrayLike | None = None, dropout: float = 0, dropout_key: float | None = None) -> Array:
    """softmax(scale * query @ key.mT) @ value, for [..., heads, length, width].

    Keys and values may have fewer heads. A bool `mask` says which keys a query sees, and a float one is added to the scores. With `causal`, query i of Q sees the keys up to i + K - Q, and with `window` only that many of the last. Keys after `key_lengths`, one for each batch, are hidden. `dropout` is the probability of dropping each weight. The default `scale` is 1 / sqrt(width)."""

def rnn(x: ArrayLike, weights: Sequence[ArrayLike], h0: ArrayLike | None = None, nonlinearity: str = 'tanh', bidirectional: bool = False, batch_first: bool = False, lengths: ArrayLike | None = None) -> tuple[Array, Array]:
    """An Elman network over `x` [T, N, in]. Gives the outputs and the final state.

    `weights` is PyTorch's flat list. `nonlinearity` is 'tanh' or 'relu'. Steps past a sequence's `lengths` give zeros and leave its state."""

def gru(x: ArrayLike, weights: Sequence[ArrayLike], h0: ArrayLike | None = None, bidirectional: bool = False, batch_first: bool = False, lengths: ArrayLike | None = None) -> tuple[Array, Array]:
    """As `rnn`, with the gates reset, update and new."""

def lstm(x: ArrayLike, weights: Sequence[ArrayLike], h0: ArrayLike | None = None, c0: ArrayLike | None = None, bidirectional: bool = False, batch_first: bool = False, lengths: ArrayLike | None = None) -> tuple[Array, Array, Array]:
    """As `rnn`, with the gates input, forget, cell and output. Gives (y, h, c)."""

def layer_norm(x: ArrayLike, normalized_shape: Ints, weight: ArrayLike | None = None, bias: ArrayLike | None = None, eps: float = 1e-05) -> Array:
    """Gives a mean of 0 and a variance of 1 over the last axes; scales and shifts."""

def rms_norm(x: ArrayLike, normalized_shape: Ints, weight: ArrayLike | None = None, eps: float | None = None) -> Array:
    """x / sqrt(mean(x * x) + eps) over the last axes, times `weight`."""

def group_norm(x: ArrayLike, groups: int, weight: ArrayLike | None = None, bias: ArrayLike | None = None, eps: float = 1e-05, layout: str = 'channels_first') -> Array:
    """Normalises each sample over each of `groups` runs of channels."""

def instance_norm(x: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, eps: float = 1e-05, layout: str = 'channels_first') -> Array:
    """Normalises each channel of each sample."""

def batch_norm(x: ArrayLike, running_mean: ArrayLike, running_var: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, eps: float = 1e-05, layout: str = 'channels_first') -> Array:
    """Normalises each channel by the statistics given, as in inference."""

def batch_norm_training(x: ArrayLike, running_mean: ArrayLike, running_var: ArrayLike, weight: ArrayLike | None = None, bias: ArrayLike | None = None, momentum: float = 0.1, eps: float = 1e-05, layout: str = 'channels_first') -> tuple[Array, Array, Array]:
    """Normalises each channel by the batch's own statistics.

    Gives the result, and the new running mean and unbiased variance."""

def local_response_norm(x: ArrayLike, size: int, alpha: float = 0.0001, beta: float = 0.75, k: float = 1, layout: str = 'channels_first') -> Array:
    """x / (k + alpha * mean(x * x)) ** beta, over `size` neighbouring channels."""

def spatial_response_norm(x: ArrayLike, size: Ints, alpha: float = 0.0001, beta: float = 0.75, k: float = 1, layout: str = 'channels_first') -> Array:
    """`local_response_norm` within each channel, over a spatial window of `size`."""

def local_contrast_norm(x: ArrayLike, size: Ints, eps: float = 1e-05, layout: str = 'channels_first') -> Array:
    """d / sqrt(mean(d * d) + eps) for d = x - mean(x), over spatial windows of `size`."""

def max_pool(x: ArrayLike, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0, dilation: Ints = 1, ceil_mode: bool = False, layout: str = 'channels_first') -> Array:
    """The greatest element of each window. The default stride is the window's size."""

def avg_pool(x: ArrayLike, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0, ceil_mode: bool = False, count_include_pad: bool = True, layout: str = 'channels_first', dilation: Ints = 1) -> Array:
    """The mean of each window. The default stride is the window's size."""

def adaptive_max_pool(x: ArrayLike, output_size: Ints, layout: str = 'channels_first') -> Array:
    """`max_pool` with windows chosen to give `output_size`."""

def adaptive_avg_pool(x: ArrayLike, output_size: Ints, layout: str = 'channels_first') -> Array:
    """`avg_pool` with windows chosen to give `output_size`."""

def max_pool_with_indices(x: ArrayLike, kernel_size: Ints, stride: Ints | None = None, padding: Ints = 0, dilation: Ints = 1, ceil_mode: bool = False, layout: str = 'channels_first') -> tuple[Array, Array]:
    """`max_pool`, and each result's row-major position among the spatial axes."""

def max_unpool(x: ArrayLike, indices: ArrayLike, size: Ints, layout: str = 'channels_first') -> Array:
    """Zeros of the spatial `size`, with `x` at the positions of `max_pool_with_indices`."""

def channel_max_pool(x: ArrayLike, size: int, stride: int | None = None, padding: int = 0, layout: str = 'channels_first') -> Array:
    """The greatest of `size` neighbouring channels."""

def channel_avg_pool(x: ArrayLike, size: int, stride: int | None = None, padding: int = 0, layout: str = 'channels_first') -> Array:
    """The mean of `size` neighbouring channels."""

def resize(x: ArrayLike, size: Ints, mode: str = 'nearest', align_corners: bool = False, layout: str = 'channels_first', antialias: bool = False) -> Array:
    """Resamples the spatial axes to `size`.

    `mode` is 'nearest', 'nearest_exact', 'linear' or 'cubic'."""

def rescale(x: ArrayLike, factors: float | Sequence[float], mode: str = 'nearest', align_corners: bool = False, layout: str = 'channels_first', antialias: bool = False) -> Array:
    """`resize` by factors. The sizes are rounded down, and the positions are not."""

def affine_grid(theta: ArrayLike, size: Ints, align_corners: bool = False) -> Array:
    """The points of an image of `size` [N, C, ...], moved by `theta` [N, D, D + 1]."""

def grid_sample(x: ArrayLike, grid: ArrayLike, mode: str = 'linear', padding_mode: str = 'zeros', align_corners: bool = False, layout: str = 'channels_first') -> Array:
    """`x` at the points of `grid` [N, ..., D], which run from -1 to 1.

    `mode` is as for `resize`. `padding_mode` is 'zeros', 'border' or 'reflection'."""

def cross_entropy(x: ArrayLike, target: ArrayLike, axis: int | None = None, weight: ArrayLike | None = None, ignore_index: int = -100, label_smoothing: float = 0, reduction: str = 'mean') -> Array:
    """-sum(target * log_softmax(x)), for probabilities or integer labels.

    The classes are along `axis`, by default 1. For every loss, `reduction` is 'none', 'mean', 'sum' or 'batch_mean'."""

def nll_loss(x: ArrayLike, target: ArrayLike, axis: int | None = None, weight: ArrayLike | None = None, ignore_index: int = -100, label_smoothing: float = 0, reduction: str = 'mean') -> Array:
    """As `cross_entropy`, where `x` holds logarithms of probabilities."""

def binary_cross_entropy(x: ArrayLike, target: ArrayLike, reduction: str = 'mean') -> Array:
    """-target * log(x) - (1 - target) * log(1 - x), with no logarithm below -100."""

def binary_cross_entropy_with_logits(x: ArrayLike, target: ArrayLike, reduction: str = 'mean') -> Array:
    """`binary_cross_entropy` of sigmoid(x), computed stably."""

def mse_loss(x: ArrayLike, target: ArrayLike, reduction: str = 'mean') -> Array:
    """The square of x - target."""

def l1_loss(x: ArrayLike, target: ArrayLike, reduction: str = 'mean') -> Array:
    """The magnitude of x - target."""

def smooth_l1_loss(x: ArrayLike, target: ArrayLike, reduction: str = 'mean', beta: float = 1) -> Array:
    """For d = abs(x - target): d * d / (2 * beta) below `beta`, else d - beta / 2."""

def hinge_loss(x: ArrayLike, target: ArrayLike, reduction: str = 'mean', margin: float = 1) -> Array:
    """maximum(margin - x * target, 0), for targets of -1 and 1."""

def kl_div(x: ArrayLike, target: ArrayLike, reduction: str = 'mean') -> Array:
    """target * (log(target) - x), where `x` holds logarithms of probabilities."""

def gaussian_kl_div(mean: ArrayLike, log_variance: ArrayLike, reduction: str = 'mean', prior_mean: ArrayLike = 0, prior_log_variance: ArrayLike = 0) -> Array:
    """The divergence of each normal distribution from a prior one."""

def multi_margin_loss(x: ArrayLike, target: ArrayLike, p: int = 1, margin: float = 1, weight: ArrayLike | None = None, reduction: str = 'mean') -> Array:
    """The multi-class hinge, for scores [..., classes] and integer labels."""

def ctc_loss(log_probabilities: ArrayLike, targets: ArrayLike, input_lengths: ArrayLike, target_lengths: ArrayLike, blank: int = 0, reduction: str = 'mean', zero_infinity: bool = False) -> Array:
    """Connectionist temporal classification, of [T, N, classes] against [N, S]."""

def wasserstein_loss(x: ArrayLike, target: ArrayLike, cost: ArrayLike, epsilon: float = 0.1, iterations: int = 50, reduction: str = 'mean') -> Array:
    """The cost of moving masses [..., n] to [..., m], by Sinkhorn's iteration."""

def sgd(parameter: ArrayLike, gradient: ArrayLike, lr: ArrayLike, weight_decay: float = 0) -> Array:
    """parameter - lr * gradient."""

def sgd_momentum(parameter: ArrayLike, gradient: ArrayLike, velocity: ArrayLike, lr: ArrayLike, momentum: float = 0.9, nesterov: bool = False, weight_decay: float = 0) -> tuple[Array, Array]:
    """One step with momentum. Gives the new parameter and velocity."""

def adagrad(parameter: ArrayLike, gradient: ArrayLike, square_sum: ArrayLike, lr: ArrayLike = 0.01, eps: float = 1e-10, weight_decay: float = 0) -> tuple[Array, Array]:
    """One step of Adagrad. Gives the new parameter and sum of squares."""

def rmsprop(parameter: ArrayLike, gradient: ArrayLike, square_mean: ArrayLike, lr: ArrayLike = 0.01, alpha: float = 0.99, eps: float = 1e-08, weight_decay: float = 0) -> tuple[Array, Array]:
    """One step of RMSprop. Gives the new parameter and mean of squares."""

def adam(parameter: ArrayLike, gradient: ArrayLike, mean: ArrayLike, square_mean: ArrayLike, step: ArrayLike, lr: ArrayLike = 0.001, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-08, weight_decay: float = 0) -> tuple[Array, Array, Array]:
    """One step of Adam, counted from 1. Gives the new parameter and both means."""

def adamw(parameter: ArrayLike, gradient: ArrayLike, mean: ArrayLike, square_mean: ArrayLike, step: ArrayLike, lr: ArrayLike = 0.001, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-08, weight_decay: float = 0.01) -> tuple[Array, Array, Array]:
    """As `adam`, but the decay scales the parameter by 1 - lr * weight_decay."""

def adadelta(parameter: ArrayLike, gradient: ArrayLike, square_mean: ArrayLike, step_square_mean: ArrayLike, lr: ArrayLike = 1, rho: float = 0.9, eps: float = 1e-06, weight_decay: float = 0) -> tuple[Array, Array, Array]:
    """One step of AdaDelta. Gives the new parameter and both means."""

def smorms3(parameter: ArrayLike, gradient: ArrayLike, mean: ArrayLike, square_mean: ArrayLike, memory: ArrayLike, lr: ArrayLike = 0.001, eps: float = 1e-16, weight_decay: float = 0) -> tuple[Array, Array, Array, Array]:
    """One step of SMORMS3. Gives the new parameter, both means and the memory."""

def rmsprop_graves(parameter: ArrayLike, gradient: ArrayLike, mean: ArrayLike, square_mean: ArrayLike, velocity: ArrayLike, lr: ArrayLike = 0.0001, alpha: float = 0.95, momentum: float = 0.9, eps: float = 0.0001, weight_decay: float = 0) -> tuple[Array, Array, Array, Array]:
    """One step of Graves's RMSProp. Gives the new parameter, both means and the velocity."""

def xavier_uniform(shape: Ints, dtype: DTypeLike | None = None, gain: float = 1, layout: str = 'channels_first', key: Key | None = None) -> Array:
    """Uniform weights [out, in, ...] of variance 2 * gain**2 / (fan_in + fan_out)."""

def xavier_normal(shape: Ints, dtype: DTypeLike | None = None, gain: float = 1, layout: str = 'channels_first', key: Key | None = None) -> Array:
    """Normal weights with the variance of `xavier_uniform`."""

def he_uniform(shape: Ints, dtype: DTypeLike | None = None, negative_slope: float = 0, mode: str = 'fan_in', layout: str = 'channels_first', key: Key | None = None) -> Array:
    """Uniform weights [out, in, ...] of variance 2 / ((1 + negative_slope**2) * fan).

    `mode` is 'fan_in' or 'fan_out'."""

def he_normal(shape: Ints, dtype: DTypeLike | None = None, negative_slope: float = 0, mode: str = 'fan_in', layout: str = 'channels_first', key: Key | None = None) -> Array:
    """Normal weights with the variance of `he_uniform`."""

def orthogonal(shape: Ints, dtype: DTypeLike | None = None, gain: float = 1, key: Key | None = None) -> Array:
    """`gain` times a random matrix [out, the rest] with orthonormal rows or columns."""

def limit_norm(x: ArrayLike, limit: float, axis: int = 0) -> Array:
    """Shrinks each slice along `axis` to a Euclidean norm of at most `limit`."""

def limit_l1_norm(x: ArrayLike, limit: float, axis: int = 0) -> Array:
    """The nearest array whose slices along `axis` have L1 norms of at most `limit`."""

def step_schedule(step: ArrayLike, period: int, gamma: float = 0.1) -> Array:
    """gamma ** (step // period), as a factor for the learning rate."""

def exponential_schedule(step: ArrayLike, gamma: float) -> Array:
    """gamma ** step."""

def cosine_schedule(step: ArrayLike, steps: int, last: float = 0) -> Array:
    """Half a cosine from 1 to `last`, which it keeps from `steps` on."""

def warmup_schedule(step: ArrayLike, steps: int) -> Array:
    """minimum((step + 1) / steps, 1)."""

def update_loss_scale(scale: ArrayLike, good_steps: ArrayLike, finite: ArrayLike, growth: float = 2, backoff: float = 0.5, interval: int = 2000) -> tuple[Array, Array]:
    """The next loss scale, and the next count of finite steps in a row.

    The scale grows after `interval` such steps, and backs off after any other."""
