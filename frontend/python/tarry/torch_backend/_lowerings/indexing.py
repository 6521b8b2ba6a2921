"""Gathers and scatters, in which an index out of range is an error."""

import math
from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import (
    FLOATS,
    MEAN,
    NO_REDUCTION,
    along,
    cast,
    filled,
    from_start,
    math_mode,
    operand,
    spread,
    widen,
)
from .table import Call, Unsupported, lowers

Indices = Sequence[Array | None]


def _subscript(indices: Indices) -> tuple[Any, ...]:
    if any(i is not None and i.dtype in (ta.bool, ta.uint8) for i in indices):
        raise Unsupported("the number of elements under a mask depends on data")
    return tuple(slice(None) if index is None else index for index in indices)


def _add_at(call: Call, x: Array, subscript: Any, values: Array) -> Array:
    with math_mode(strict=call.settings.deterministic):
        return x.at[subscript].add(values)


@lowers("index.Tensor _unsafe_index.Tensor")
def _index(call: Call, x: Array, indices: Indices) -> Array:
    return x[_subscript(indices)]


@lowers("index_put _unsafe_index_put")
def _index_put(
    call: Call, x: Array, indices: Indices, values: Array, accumulate: bool
) -> Array:
    values = cast(values, x.dtype)
    *before, mask = indices
    if (
        mask is not None
        and mask.dtype is ta.bool
        and values.size == 1
        and all(index is None for index in before)
    ):
        after = [1] * (x.ndim - len(before) - mask.ndim)
        value = ta.reshape(values, ())
        chosen = ta.reshape(mask, (*mask.shape, *after))
        return ta.where(chosen, x + value if accumulate else value, x)
    if accumulate:
        return _add_at(call, x, _subscript(indices), values)
    return x.at[_subscript(indices)].set(values)


@lowers("index_select")
def _index_select(call: Call, x: Array, dim: int, index: Array) -> Array:
    return ta.take(x, from_start(ta.ravel(index)), dim)


@lowers("index_add")
def _index_add(
    call: Call, x: Array, dim: int, index: Array, source: Array, alpha: Any
) -> Array:
    place = along(x, dim, from_start(ta.ravel(index)))
    scaled = source if alpha == 1 else source * operand(alpha, x.dtype)
    return _add_at(call, x, place, scaled)


@lowers("index_copy")
def _index_copy(call: Call, x: Array, dim: int, index: Array, source: Array) -> Array:
    return x.at[along(x, dim, from_start(ta.ravel(index)))].set(source)


@lowers("index_fill.int_Scalar index_fill.int_Tensor")
def _index_fill(call: Call, x: Array, dim: int, index: Array, value: Any) -> Array:
    return x.at[along(x, dim, ta.ravel(index))].set(filled((), value, x.dtype))


@lowers("gather")
def _gather(call: Call, x: Array, dim: int, index: Array, sparse_grad: bool) -> Array:
    # The index may be shorter than `x` on the other axes.
    corner = [slice(size) for size in index.shape]
    if not corner or index.ndim != x.ndim:
        raise Unsupported("a tensor has no axes")
    corner[dim] = slice(None)
    return ta.take_along_axis(x[tuple(corner)], from_start(index), dim)


def _scattered(x: Array, dim: int, index: Array, source: Any) -> tuple[Any, Array]:
    """Where a scatter writes, and what."""
    if x.ndim == 0 or index.ndim != x.ndim:
        raise Unsupported("a tensor has no axes")
    grid = [spread(ta.arange(n), i, x.ndim) for i, n in enumerate(index.shape)]
    grid[dim] = from_start(index)
    if isinstance(source, Array):
        return tuple(grid), source[tuple(map(slice, index.shape))]
    return tuple(grid), filled((), source, x.dtype)


@lowers("scatter.src scatter.value")
def _scatter(call: Call, x: Array, dim: int, index: Array, source: Any) -> Array:
    place, values = _scattered(x, dim, index, source)
    return x.at[place].set(values)


@lowers("scatter_add")
def _scatter_add(call: Call, x: Array, dim: int, index: Array, source: Array) -> Array:
    return _add_at(call, x, *_scattered(x, dim, index, source))


def _reduce_at(
    call: Call, x: Array, place: Any, values: Array, how: str, include_self: bool
) -> Array:
    counts = ta.zeros(x.shape, ta.int32).at[place].add(1)
    if not include_self:
        limits = (
            (-math.inf, math.inf)
            if x.dtype in FLOATS
            else (0, 1)
            if x.dtype is ta.bool
            else (ta.iinfo(x.dtype).min, ta.iinfo(x.dtype).max)
        )
        start = {"prod": 1, "amax": limits[0], "amin": limits[1]}.get(how, 0)
        x = x.at[place].set(filled((), start, x.dtype))
    method = {"prod": "multiply", "amax": "max", "amin": "min"}.get(how, "add")
    with math_mode(strict=call.settings.deterministic):
        total: Array = getattr(x.at[place], method)(values)
    if how != "mean":
        return total
    counts = ta.maximum(counts + include_self, 1)
    return total / counts if x.dtype in FLOATS else total // counts


@lowers("scatter_reduce.two")
def _scatter_reduce(
    call: Call, x: Array, dim: int, index: Array, source: Array, *how: Any
) -> Array:
    return _reduce_at(call, x, *_scattered(x, dim, index, source), *how)


@lowers("index_reduce")
def _index_reduce(
    call: Call, x: Array, dim: int, index: Array, source: Array, *how: Any
) -> Array:
    return _reduce_at(call, x, along(x, dim, from_start(ta.ravel(index))), source, *how)


@lowers("put")
def _put(call: Call, x: Array, index: Array, source: Array, accumulate: bool) -> Array:
    flat = _index_put(
        call, ta.ravel(x), [ta.ravel(index)], ta.ravel(source), accumulate
    )
    return ta.reshape(flat, x.shape)


@lowers("embedding")
def _embedding(call: Call, weight: Array, indices: Array, *for_gradient: Any) -> Array:
    return ta.nn.embedding(indices, weight)


@lowers("embedding_dense_backward")
def _embedding_backward(
    call: Call,
    grad: Array,
    indices: Array,
    count: int,
    padding: int,
    by_frequency: bool,
) -> Array:
    rows = from_start(indices)
    grad = widen(grad)
    if by_frequency:
        uses = ta.zeros(count, ta.int32).at[rows].add(1)
        grad = grad / cast(uses[rows], grad.dtype)[..., None]
    if padding >= 0:
        grad = ta.where((indices == padding)[..., None], 0, grad)
    return _add_at(call, ta.zeros((count, grad.shape[-1]), grad.dtype), rows, grad)


@lowers("nll_loss_forward nll_loss2d_forward")
def _nll_loss(
    call: Call, x: Array, target: Array, weight: Any, reduction: int, ignored: int
) -> tuple[Array, Array]:
    axis = min(1, x.ndim - 1)
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    target = ta.reshape(cast(target, ta.int64), shape)
    counts = target != ignored
    labels = from_start(ta.where(counts, target, 0))
    weights = counts if weight is None else ta.where(counts, widen(weight)[labels], 0)
    weights = cast(weights, widen(x).dtype)
    picked = ta.take_along_axis(widen(x), labels, axis)
    losses = ta.where(counts, -picked * weights, 0)
    if reduction == NO_REDUCTION and x.ndim > 1:
        return ta.squeeze(losses, axis), ta.zeros(())
    loss, total = ta.sum(losses), ta.sum(weights)
    return loss / total if reduction == MEAN else loss, total
