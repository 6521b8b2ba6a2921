"""The definitions of nn, written plainly for float64."""

import math

import numpy as np

from tests.nn import numpy_spatial
from tests.nn.harness import any_layout
from tests.nn.numpy_spatial import affine, by_channel


def __getattr__(name):
    return getattr(numpy_spatial, name)


def relu(x):
    return np.maximum(x, 0)


def leaky_relu(x, negative_slope=0.01):
    return relu(x) - negative_slope * relu(-x)


def hardtanh(x, min_val=-1, max_val=1):
    return np.clip(x, min_val, max_val)


def relu6(x):
    return np.clip(x, 0, 6)


def hardsigmoid(x):
    return np.clip(x / 6 + 0.5, 0, 1)


def hardswish(x):
    return x * hardsigmoid(x)


def elu(x, alpha=1):
    return relu(x) + alpha * np.expm1(-relu(-x))


def celu(x, alpha=1):
    return alpha * elu(x / alpha)


def selu(x):
    return 1.0507009873554804934 * elu(x, 1.6732632423543772848)


def log_sigmoid(x):
    return -np.logaddexp(0, -x)


def sigmoid(x):
    return np.exp(log_sigmoid(x))


def silu(x):
    return x * sigmoid(x)


def glu(x, axis=-1):
    a, b = np.split(x, 2, axis)
    return a * sigmoid(b)


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


def mish(x):
    return x * np.tanh(np.logaddexp(0, x))


def softsign(x):
    return x / (1 + abs(x))


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def log_softmax(x, axis=-1):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def standardize(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def layer_norm(x, shape, weight=1, bias=0, eps=1e-5):
    return standardize(x, tuple(range(-len(shape), 0)), eps) * weight + bias


def rms_norm(x, shape, weight=1, eps=2.0**-52):
    power = (x * x).mean(tuple(range(-len(shape), 0)), keepdims=True)
    return x / np.sqrt(power + eps) * weight


@any_layout
def group_norm(x, groups, weight=1, bias=0, eps=1e-5):
    y = standardize(x.reshape(len(x), groups, -1), 2, eps)
    return affine(y.reshape(x.shape), weight, bias)


@any_layout
def instance_norm(x, weight=1, bias=0, eps=1e-5):
    return group_norm(x, x.shape[1], weight, bias, eps)


@any_layout
def batch_norm(x, mean, var, weight=1, bias=0, eps=1e-5):
    y = (x - by_channel(x, mean)) / np.sqrt(by_channel(x, var) + eps)
    return affine(y, weight, bias)


@any_layout
def batch_norm_training(x, mean, var, weight=1, bias=0, momentum=0.1, eps=1e-5):
    rows = x.swapaxes(0, 1).reshape(x.shape[1], -1)
    return (
        batch_norm(x, rows.mean(1), rows.var(1), weight, bias, eps),
        mean + momentum * (rows.mean(1) - mean),
        var + momentum * (rows.var(1, ddof=1) - var),
    )


@any_layout
def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1):
    near = [
        (x[:, max(c - size // 2, 0) : c + (size + 1) // 2] ** 2).sum(1)
        for c in range(x.shape[1])
    ]
    return x / (k + alpha / size * np.stack(near, 1)) ** beta


def linear(x, weight, bias=0):
    return x @ weight.T + bias


def embedding(indices, weight):
    return weight[indices]


def one_hot(indices, num_classes):
    return np.eye(num_classes, dtype=np.int64)[indices]


def scaled_dot_product_attention(q, k, v, mask=None, causal=False, scale=None):
    if q.ndim > 2:
        k, v = (x.repeat(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    if mask is not None:
        scores = scores + (np.log(mask * 1.0) if mask.dtype == bool else mask)
    if causal:
        queries, keys = scores.shape[-2:]
        scores = np.where(np.tri(queries, keys, keys - queries), scores, -np.inf)
    return np.nan_to_num(softmax(scores)) @ v


def recurrent(step, x, weights, initial, bidirectional=False, batch_first=False):
    each = 4 if len(weights) > 2 and weights[2].ndim == 1 else 2
    passes = [[*weights[i : i + each], 0, 0][:4] for i in range(0, len(weights), each)]
    x = x.swapaxes(0, 1) if batch_first else x
    zeros = np.zeros((len(passes), x.shape[1], weights[1].shape[1]))
    states = [(zeros if s is None else s).copy() for s in initial]
    for i, (wi, wh, bi, bh) in enumerate(passes):
        reverse = bidirectional and i % 2 == 1
        y = np.zeros((len(x), *zeros.shape[1:]))
        for t in range(len(x))[:: -1 if reverse else 1]:
            old = [s[i] for s in states]
            new = step(linear(x[t], wi, bi), linear(old[0], wh, bh), *old)
            for state, value in zip(states, new, strict=True):
                state[i] = value
            y[t] = new[0]
        if bidirectional and not reverse:
            forwards = y
        else:
            x = np.concatenate([forwards, y], -1) if reverse else y
    return x.swapaxes(0, 1) if batch_first else x, *states


def rnn(x, weights, h0=None, nonlinearity="tanh", **options):
    f = relu if nonlinearity == "relu" else np.tanh
    return recurrent(lambda a, b, _: [f(a + b)], x, weights, [h0], **options)


def gru(x, weights, h0=None, **options):
    def step(a, b, h):
        r, z, _ = np.split(sigmoid(a + b), 3, 1)
        n = np.tanh(np.split(a, 3, 1)[2] + r * np.split(b, 3, 1)[2])
        return [(1 - z) * n + z * h]

    return recurrent(step, x, weights, [h0], **options)


def lstm(x, weights, h0=None, c0=None, **options):
    def step(a, b, _, c):
        i, f, g, o = np.split(a + b, 4, 1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c

    return recurrent(step, x, weights, [h0, c0], **options)


def reduce(losses, reduction):
    if reduction == "batch_mean":
        return losses.sum() / len(losses)
    return losses if reduction == "none" else getattr(np, reduction)(losses)


def nll_loss(
    x, target, axis=1, weight=1, ignore_index=-100, label_smoothing=0, reduction="mean"
):
    x = np.moveaxis(x, axis, -1)
    labels = target.dtype.kind == "i"
    counts = target != ignore_index if labels else 1
    target = one_hot(target * counts, x.shape[-1]) if labels else target
    smoothed = target + label_smoothing * (1 / x.shape[-1] - target)
    losses = -(smoothed * weight * x).sum(-1) * counts
    if labels and reduction == "mean":
        return losses.sum() / ((target * weight).sum(-1) * counts).sum()
    return reduce(losses, reduction)


def cross_entropy(x, target, axis=1, **options):
    axis = min(axis, x.ndim - 1)
    return nll_loss(log_softmax(x, axis), target, axis, **options)


def binary_cross_entropy(p, t, reduction="mean"):
    yes, no = np.maximum(np.log([p, 1 - p]), -100)
    return reduce(-t * yes - (1 - t) * no, reduction)


def binary_cross_entropy_with_logits(x, t, reduction="mean"):
    return reduce(np.logaddexp(0, x) - t * x, reduction)


def mse_loss(x, t, reduction="mean"):
    return reduce((x - t) ** 2, reduction)


def l1_loss(x, t, reduction="mean"):
    return reduce(abs(x - t), reduction)


def smooth_l1_loss(x, t, reduction="mean", beta=1):
    d = abs(x - t)
    return reduce(np.where(d < beta, d * d / 2 / beta, d - beta / 2), reduction)


def hinge_loss(x, t, reduction="mean", margin=1):
    return reduce(relu(margin - x * t), reduction)


def kl_div(x, t, reduction="mean"):
    return reduce(np.nan_to_num(t * np.log(t)) - t * x, reduction)


def sgd(w, g, lr, weight_decay=0):
    return w - lr * (g + weight_decay * w)


def sgd_momentum(w, g, v, lr, momentum=0.9, nesterov=False, weight_decay=0):
    g = g + weight_decay * w
    v = momentum * v + g
    return w - lr * (g + momentum * v if nesterov else v), v


def adagrad(w, g, s, lr=0.01, eps=1e-10, weight_decay=0):
    g = g + weight_decay * w
    s = s + g * g
    return w - lr * g / (np.sqrt(s) + eps), s


def rmsprop(w, g, s, lr=0.01, alpha=0.99, eps=1e-8, weight_decay=0):
    g = g + weight_decay * w
    s = alpha * s + (1 - alpha) * g * g
    return w - lr * g / (np.sqrt(s) + eps), s


def adam(w, g, m, v, step, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0):
    g = g + weight_decay * w
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    spread = np.sqrt(v / (1 - beta2**step)) + eps
    return w - lr * m / (1 - beta1**step) / spread, m, v


def adamw(w, g, m, v, step, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8, decay=0.01):
    return adam(w * (1 - lr * decay), g, m, v, step, lr, beta1, beta2, eps)
