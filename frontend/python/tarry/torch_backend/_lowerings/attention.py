"""PyTorch's fused attention kernels, as Tarry's attention.

Each kernel leaves statistics for its backward kernel. Tarry has none to give, so a
decomposition turns those into `tarry::attention_backward`, which needs none.
"""

import math
from typing import Any

import torch

import tarry as ta
from tarry import Array

from .support import math_mode
from .table import Call, Unsupported, lowers


def _attention(
    call: Call,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    dropout: float,
    causal: bool,
    scale: float | None,
) -> tuple[Array]:
    if dropout != 0:
        raise Unsupported("it has dropout, which PyTorch's kernel fuses")
    queries, keys = query.shape[-2], key.shape[-2]
    if causal and queries != keys:
        # PyTorch aligns the mask to the first key, and Tarry to the last.
        seen = ta.arange(keys) <= ta.arange(queries)[:, None]
        mask = seen if mask is None else ta.where(seen, mask, -math.inf)
        causal = False
    with math_mode(fast=call.settings.tf32_products and query.dtype is ta.float32):
        attend = ta.nn.scaled_dot_product_attention
        return (attend(query, key, value, mask, causal, scale),)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def _for_cpu(call: Call, *arguments: Any) -> tuple[Array]:
    query, key, value, dropout, causal, mask, scale = arguments
    return _attention(call, query, key, value, mask, dropout, causal, scale)


@lowers("_scaled_dot_product_flash_attention")
def _flash(call: Call, *arguments: Any) -> tuple[Array]:
    query, key, value, dropout, causal, _debug, scale = arguments
    if causal and query.shape[-2] != key.shape[-2]:
        raise Unsupported("its causal mask is aligned to the last key")
    return _attention(call, query, key, value, None, dropout, causal, scale)


@lowers("_scaled_dot_product_efficient_attention")
def _efficient(call: Call, *arguments: Any) -> tuple[Array]:
    query, key, value, mask, _statistics, dropout, causal, scale = arguments
    return _attention(call, query, key, value, mask, dropout, causal, scale)


@lowers("_scaled_dot_product_cudnn_attention")
def _cudnn(call: Call, *arguments: Any) -> tuple[Array]:
    query, key, value, mask, _statistics, dropout, causal, _debug, scale = arguments
    return _attention(call, query, key, value, mask, dropout, causal, scale)


def _backward_in_pytorch(
    grad: torch.Tensor,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    causal: bool,
    scale: float | None,
) -> tuple[torch.Tensor, ...]:
    """For a segment that has to run in PyTorch."""
    dtype = torch.promote_types(query.dtype, torch.float32)
    sharing = query.shape[1] // key.shape[1]
    g, q = grad.to(dtype), query.to(dtype)
    k, v = (x.to(dtype).repeat_interleave(sharing, 1) for x in (key, value))
    factor = q.shape[-1] ** -0.5 if scale is None else scale
    scores = q @ k.mT * factor + (0 if mask is None else mask)
    if causal:
        later = torch.ones_like(scores, dtype=torch.bool).triu(1)
        scores = scores.masked_fill(later, -math.inf)
    weights = torch.ops.aten._safe_softmax(scores, -1)
    of_weights = g @ v.mT
    of_scores = weights * (of_weights - (of_weights * weights).sum(-1, True)) * factor
    shared = (of_scores.mT @ q, weights.mT @ g)
    gradients = of_scores @ k, *(x.unflatten(1, (-1, sharing)).sum(2) for x in shared)
    return tuple(
        _like_fused(x).copy_(y)
        for x, y in zip((query, key, value), gradients, strict=True)
    )


def _like_fused(x: torch.Tensor) -> torch.Tensor:
    """Fused kernels keep the heads inside the positions, where a model wants them."""
    _, heads, length, width = x.shape
    strides = length * heads * width, width, heads * width, 1
    return x.new_empty_strided(x.shape, strides)


_library = torch.library.Library("tarry", "FRAGMENT")
_library.define(
    "attention_backward(Tensor grad, Tensor query, Tensor key, Tensor value, "
    "Tensor? mask, bool causal, float? scale) -> (Tensor, Tensor, Tensor)"
)
_library.impl("attention_backward", _backward_in_pytorch, "CompositeExplicitAutograd")
torch.library.register_fake(
    "tarry::attention_backward",
    lambda *arguments: tuple(map(_like_fused, arguments[1:4])),
    lib=_library,
)


@lowers("tarry::attention_backward")
def _backward(call: Call, grad: Array, *arguments: Any) -> Any:
    *operands, mask, causal, scale = arguments

    def forward(query: Array, key: Array, value: Array) -> Array:
        return _attention(call, query, key, value, mask, 0, causal, scale)[0]

    return ta.vjp(forward, *operands)[1](grad)
