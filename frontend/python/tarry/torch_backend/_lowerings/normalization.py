"""Softmax, layer norm and batch norm, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .. import _nodes
from .support import axes, cast, spread, widen
from .table import Call, Unsupported, lowers

Results = tuple[Array | None, ...]


@lowers("_softmax")
def _softmax(call: Call, x: Array, dim: int, half_to_float: bool) -> Array:
    return ta.nn.softmax(cast(x, call.dtype), axes(x, dim))


@lowers("_safe_softmax")
def _safe_softmax(call: Call, x: Array, dim: int, dtype: Any) -> Array:
    """A row of -inf gives zeros."""
    x, over = widen(cast(x, call.dtype)), axes(x, dim)
    top = ta.max(x, over, keepdims=True)
    powers = ta.exp(x - top)
    return ta.where(top == -math.inf, 0, powers / ta.sum(powers, over, keepdims=True))


@lowers("_softmax_backward_data")
def _softmax_backward(call: Call, grad: Array, y: Array, dim: int, dtype: Any) -> Array:
    grad, y = widen(grad), widen(y)
    return y * (grad - ta.sum(grad * y, axes(y, dim), keepdims=True))


def _moments(x: Array, over: Sequence[int]) -> tuple[Array, Array]:
    return ta.mean(x, over, keepdims=True), ta.var(x, over, keepdims=True)


def _affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    if weight is not None:
        x = x * cast(weight, x.dtype)
    return x if bias is None else x + cast(bias, x.dtype)


@lowers("native_layer_norm")
def _layer_norm(
    call: Call, x: Array, shape: Sequence[int], weight: Any, bias: Any, eps: float
) -> Results:
    x = widen(x)
    mean, var = _moments(x, range(x.ndim - len(shape), x.ndim))
    scale = ta.rsqrt(var + eps)
    return _affine((x - mean) * scale, weight, bias), mean, scale


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    call: Call,
    grad: Array,
    x: Array,
    shape: Sequence[int],
    mean: Array,
    scale: Array,
    weight: Array | None,
    *unused: Any,
) -> Results:
    outer, inner = range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)
    grad, scale = widen(grad), widen(scale)
    normal = (widen(x) - widen(mean)) * scale
    g = _affine(grad, weight, None)
    drift = ta.mean(g, inner, keepdims=True)
    stretch = ta.mean(g * normal, inner, keepdims=True)
    return (
        scale * (g - drift - normal * stretch),
        ta.sum(grad * normal, outer),
        ta.sum(grad, outer),
    )


def _by_channel(x: Array, *vectors: Array | None) -> list[Any]:
    return [None if v is None else spread(cast(v, x.dtype), 1, x.ndim) for v in vectors]


@lowers("_native_batch_norm_legit_functional")
def _batch_norm(
    call: Call,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Results:
    x = widen(x)
    weight, bias, *running = _by_channel(x, weight, bias, running_mean, running_var)
    mean, var = _moments(x, (0, *range(2, x.ndim))) if training else running
    scale = ta.rsqrt(var + eps)
    y = _affine(x - mean, _affine(scale, weight, None), bias)
    saved = [mean, scale]
    if _nodes.example(_nodes.tensors(call.node)[1].numel()) == 0:
        saved = [ta.zeros(0)] * 2  # As on the CPU, outside training.
    if training and running_mean is not None:
        count = x.size // x.shape[1]
        unbiased = var * (count / (count - 1) if count > 1 else math.nan)
        running = [
            (1 - momentum) * old + momentum * new
            for old, new in zip(running, (mean, unbiased), strict=True)
        ]
    return y, *(None if v is None else ta.ravel(v) for v in (*saved, *running))


@lowers("native_batch_norm")
def _batch_norm_in_place(call: Call, *arguments: Any) -> Results:
    running_mean, _, training = arguments[3:6]
    if training and running_mean is not None:
        raise Unsupported("it updates its running statistics in place")
    return _batch_norm(call, *arguments)


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm_no_training(call: Call, *arguments: Any) -> Results:
    x, weight, bias, mean, var, momentum, eps = arguments
    return _batch_norm(call, x, weight, bias, mean, var, False, momentum, eps)


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm_no_stats(
    call: Call, x: Array, weight: Any, bias: Any, *options: Any
) -> Results:
    return _batch_norm(call, x, weight, bias, None, None, *options)


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    call: Call,
    grad: Array,
    x: Array,
    weight: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    saved_mean: Array | None,
    saved_scale: Array | None,
    training: bool,
    eps: float,
    wanted: Any,
) -> Results:
    x, grad = widen(x), widen(grad)
    if training:
        weight, mean, scale = _by_channel(x, weight, saved_mean, saved_scale)
    else:
        weight, mean, var = _by_channel(x, weight, running_mean, running_var)
        scale = ta.rsqrt(var + eps)
    others = (0, *range(2, x.ndim))
    normal = (x - mean) * scale
    of_bias = ta.sum(grad, others, keepdims=True)
    of_weight = ta.sum(grad * normal, others, keepdims=True)
    if training:
        share = x.shape[1] / max(x.size, 1)
        grad = grad - of_bias * share - normal * (of_weight * share)
    return grad * _affine(scale, weight, None), ta.ravel(of_weight), ta.ravel(of_bias)
