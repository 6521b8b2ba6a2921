"""The losses whose gradients PyTorch has no rewriting for."""

from typing import Any

import tarry as ta
from tarry import Array, nn

from .support import widen
from .table import Call, lowers

_REDUCTIONS = ("none", "mean", "sum")


@lowers("multi_margin_loss")
def _multi_margin(
    call: Call,
    x: Array,
    target: Array,
    p: float = 1,
    margin: float = 1,
    weight: Array | None = None,
    reduction: int = 1,
) -> Array:
    x = ta.reshape(x, (-1, 1)) if x.ndim == 0 else x
    labels = ta.reshape(target, x.shape[:-1])
    loss = nn.multi_margin_loss(
        x, labels, int(p), margin, weight, _REDUCTIONS[reduction]
    )
    return loss if reduction else ta.reshape(loss, target.shape)


@lowers("multi_margin_loss_backward.default")
def _multi_margin_backward(call: Call, grad: Array, x: Array, *rest: Any) -> Any:
    loss, pullback = ta.vjp(lambda x: _multi_margin(call, x, *rest), widen(x))
    return pullback(ta.reshape(widen(grad), loss.shape))
