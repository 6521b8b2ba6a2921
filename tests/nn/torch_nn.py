"""PyTorch's functions, under the names and arguments of nn."""

import torch
import torch.nn.functional as F

from tests.nn.harness import any_layout


def __getattr__(name):
    return getattr(F, name)


log_sigmoid = F.logsigmoid


def leaky_relu(x, slope=0.01):
    return (F.prelu if torch.is_tensor(slope) else F.leaky_relu)(x, slope)


def gelu(x, approximate="none"):
    return F.gelu(x, approximate=approximate)


def softmax(x, axis=-1):
    return F.softmax(x, axis)


def log_softmax(x, axis=-1):
    return F.log_softmax(x, axis)


group_norm = any_layout(F.group_norm)
batch_norm = any_layout(F.batch_norm)
local_response_norm = any_layout(F.local_response_norm)


@any_layout
def instance_norm(x, *affine, **options):
    return F.instance_norm(x, None, None, *affine, **options)


@any_layout
def batch_norm_training(x, mean, var, *affine, **options):
    running = mean.clone(), var.clone()
    return F.batch_norm(x, *running, *affine, training=True, **options), *running


def by_rank(name, images=1):
    def call(x, *arguments, **options):
        return getattr(F, f"{name}{x.ndim - 2}d")(x, *arguments, **options)

    return any_layout(call, images)


max_pool = by_rank("max_pool")
avg_pool = by_rank("avg_pool")
adaptive_max_pool = by_rank("adaptive_max_pool")
adaptive_avg_pool = by_rank("adaptive_avg_pool")
conv = by_rank("conv", images=2)


def spread(x, weight, bias, stride, padding, extra=0, dilation=1, groups=1):
    function = getattr(F, f"conv_transpose{x.ndim - 2}d")
    return function(x, weight, bias, stride, padding, extra, groups, dilation)


conv_transpose = any_layout(spread, images=2)


@any_layout
def resize(x, size, mode="nearest", align_corners=None):
    if mode == "linear":
        mode = ["linear", "bilinear", "trilinear"][x.ndim - 3]
    return F.interpolate(x, size, mode=mode, align_corners=align_corners)


def scaled_dot_product_attention(q, k, v, mask=None, causal=False, scale=None):
    if causal:
        queries, keys = q.shape[-2], k.shape[-2]
        earlier = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
        mask = earlier if mask is None else mask & earlier
    return F.scaled_dot_product_attention(
        q, k, v, mask, scale=scale, enable_gqa=q.ndim > 2
    )


def recurrent(kind, x, weights, initial, bidirectional=False, **options):
    bias = len(weights) > 2 and weights[2].ndim == 1
    layers = len(weights) // (2 + 2 * bias) // (1 + bidirectional)
    sizes = x.shape[2], weights[1].shape[1], layers
    module = kind(*sizes, bias=bias, bidirectional=bidirectional, **options).double()
    module.load_state_dict(dict(zip(module.state_dict(), weights, strict=True)))
    return module.requires_grad_(False)(x, initial)


def rnn(x, weights, h0=None, nonlinearity="tanh", **options):
    return recurrent(torch.nn.RNN, x, weights, h0, nonlinearity=nonlinearity, **options)


def gru(x, weights, h0=None, **options):
    return recurrent(torch.nn.GRU, x, weights, h0, **options)


def lstm(x, weights, h0=None, c0=None, **options):
    initial = None if h0 is None else (h0, c0)
    y, states = recurrent(torch.nn.LSTM, x, weights, initial, **options)
    return y, *states


def cross_entropy(x, target, axis=None, **options):
    return F.cross_entropy(x.movedim(axis, 1) if axis else x, target, **options)


def binary_cross_entropy_with_logits(x, target, reduction="mean"):
    return F.binary_cross_entropy_with_logits(x, target, reduction=reduction)


def hinge_loss(x, target, reduction="mean", margin=1):
    zeros = torch.zeros_like(x)
    return F.margin_ranking_loss(x, zeros, target, margin, reduction=reduction)


def kl_div(x, target, reduction="mean"):
    if reduction == "mean":
        return kl_div(x, target, "none").mean()
    return F.kl_div(x, target, reduction=reduction.replace("_", ""))


def one_step(kind, w, g, state, *settings, step=1, **options):
    w = w.clone()
    w.grad = g.clone()
    optimizer = kind([w], *settings, **options)
    state = {name: x.clone() for name, x in state.items()}
    optimizer.state[w] = state | {"step": torch.tensor(float(step) - 1).double()}
    optimizer.step()
    return w, *state.values()


def sgd(w, g, lr, **options):
    return one_step(torch.optim.SGD, w, g, {}, float(lr), **options)


def sgd_momentum(w, g, v, lr, momentum=0.9, nesterov=False, weight_decay=0):
    settings = lr, momentum, 0, weight_decay, nesterov
    return one_step(torch.optim.SGD, w, g, {"momentum_buffer": v}, *settings)


def adagrad(w, g, s, *settings):
    options = dict(zip(("lr", "eps", "weight_decay"), settings, strict=False))
    return one_step(torch.optim.Adagrad, w, g, {"sum": s}, **options)


def rmsprop(w, g, s, *settings):
    return one_step(torch.optim.RMSprop, w, g, {"square_avg": s}, *settings)


def adam(w, g, m, v, step, *settings, kind=torch.optim.Adam):
    if len(settings) > 1:
        settings = settings[0], settings[1:3], *settings[3:]
    return one_step(kind, w, g, {"exp_avg": m, "exp_avg_sq": v}, *settings, step=step)


def adamw(*arguments):
    return adam(*arguments, kind=torch.optim.AdamW)
