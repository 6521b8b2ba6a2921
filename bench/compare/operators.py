"""PyTorch's hand-written operators, for the workloads that have one.

Each factory takes a workload's inputs and returns the call to time.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

Call = Callable[[], Sequence[Tensor]]


def _adam(*inputs: Tensor) -> Call:
    """Updates in place. The late step makes the bias corrections equal to 1."""
    p, g, m, v = (list(inputs[k::4]) for k in range(4))
    steps = [torch.tensor(1e6, device=x.device) for x in p]
    results = [x for triple in zip(p, m, v, strict=True) for x in triple]
    options = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
    options |= {"weight_decay": 0.0, "amsgrad": False, "maximize": False}

    def step() -> Sequence[Tensor]:
        torch._fused_adam_(p, g, m, v, [], steps, **options)
        return results

    return step


def _batch_norm_relu(x: Tensor, w: Tensor, b: Tensor) -> Call:
    w, b = w.flatten(), b.flatten()
    return lambda: [functional.batch_norm(x, None, None, w, b, training=True).relu_()]


def _column_stats(x: Tensor) -> Call:
    return lambda: torch.var_mean(x, 0, correction=0)[::-1]


def _layer_norm_backward(
    dy: Tensor, x: Tensor, w: Tensor, mu: Tensor, rstd: Tensor
) -> Call:
    """Gives the weight's and the bias's gradients in bf16, not f32."""
    backward = torch.ops.aten.native_layer_norm_backward.default
    return lambda: backward(dy, x, w.shape, mu, rstd, w, w, [True, True, True])


def _lstm(x: Tensor, *weights: Tensor) -> Call:
    """The module keeps its weights in one block, as cuDNN wants them."""
    lstm = torch.nn.LSTM(x.shape[2], weights[1].shape[1], len(weights) // 4).to(
        x.device
    )
    for parameter, weight in zip(lstm.parameters(), weights, strict=True):
        parameter.copy_(weight)

    def call() -> Sequence[Tensor]:
        y, (h, c) = lstm(x)
        return y, h, c

    return call


def _softmax(x: Tensor) -> Call:
    return lambda: [torch.softmax(x, -1)]


def _squared_error(a: Tensor, b: Tensor) -> Call:
    return lambda: [functional.mse_loss(a, b, reduction="sum")]


OPERATORS: dict[str, Callable[..., Call]] = {
    "adam": _adam,
    "adam_64_tensors": _adam,
    "batch_norm_relu": _batch_norm_relu,
    "column_stats": _column_stats,
    "layer_norm_backward": _layer_norm_backward,
    "lstm": _lstm,
    "softmax_10": _softmax,
    "softmax_128k": _softmax,
    "softmax_4k": _softmax,
    "squared_error": _squared_error,
}
