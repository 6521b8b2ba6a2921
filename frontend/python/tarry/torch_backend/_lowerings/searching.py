"""Searches, counts, and elements by their rank."""

from collections.abc import Callable
from typing import Any

import torch

import tarry as ta
from tarry import Array

from .. import _nodes
from .support import FLOATS, along, cast, operand, spread
from .table import Call, Unsupported, lowers


def _compared(call: Call, a: Any, b: Any) -> list[Array]:
    """The first two arguments, in the dtype in which PyTorch compares them."""
    examples = torch.fx.map_arg(call.node.args[:2], _nodes.value)
    dtype = _nodes.DTYPES[torch.result_type(*examples)]
    return [ta.asarray(operand(x, dtype), dtype) for x in (a, b)]


def _search(lines: Array, values: Array, right: bool) -> Array:
    """PyTorch's bisection, for which a NaN on either side lies to the right."""
    sought = ta.ravel(values) if lines.ndim == 1 else values
    low, size = ta.zeros(sought.shape, ta.int64), lines.shape[-1]
    high = low + size
    for _ in range(size.bit_length()):
        middle = (low + high) >> 1
        element = ta.take_along_axis(lines, ta.minimum(middle, size - 1), -1)
        stays = (element > sought if right else element >= sought) | (low == high)
        low, high = ta.where(stays, low, middle + 1), ta.where(stays, middle, high)
    return ta.reshape(low, values.shape)


@lowers("searchsorted.Tensor searchsorted.Scalar")
def _searchsorted(
    call: Call,
    lines: Array,
    values: Any,
    narrow: bool,
    right: bool,
    side: Any,
    sorter: Any,
) -> Array:
    lines, values = _compared(call, lines, values)
    if sorter is not None:
        lines = ta.take_along_axis(lines, sorter, -1)
    return _search(lines, values, right or side == "right")


@lowers("bucketize.Tensor bucketize.Scalar")
def _bucketize(
    call: Call, values: Any, edges: Array, narrow: bool, right: bool
) -> Array:
    values, edges = _compared(call, values, edges)
    return _search(edges, values, right)


@lowers("isin.Tensor_Tensor isin.Tensor_Scalar isin.Scalar_Tensor")
def _isin(call: Call, x: Any, members: Any, unique: bool, invert: bool) -> Array:
    x, members = _compared(call, x, members)
    return ta.isin(x, members, invert)


@lowers("histc")
def _histc(call: Call, x: Array, bins: int, low: Any, high: Any) -> Array:
    if low >= high or not abs(high - low) < float("inf"):
        raise Unsupported("its range depends on data, which may make it an error")
    x = cast(
        ta.ravel(x), x.dtype if x.dtype in (ta.float32, ta.float64) else ta.float64
    )
    inside = (x >= low) & (x <= high)
    places = cast(ta.where(inside, (x - low) * bins / (high - low), 0), ta.int64)
    return (
        ta.zeros(bins, ta.int64)
        .at[ta.minimum(places, bins - 1)]
        .add(cast(inside, ta.int64))
    )


def _ranked(x: Array, dim: int, rank: Array, keepdim: bool) -> list[Array]:
    along(x, dim, 0)  # It refuses a tensor with no axes.
    places = ta.take_along_axis(ta.argsort(x, dim), rank, dim)
    results = [ta.take_along_axis(x, places, dim), places]
    return results if keepdim else [ta.squeeze(y, dim) for y in results]


@lowers("kthvalue")
def _kthvalue(call: Call, x: Array, k: int, dim: int, keepdim: bool) -> list[Array]:
    return _ranked(x, dim, ta.full([1] * x.ndim, k - 1), keepdim)


def _define_median(name: str, skips_nan: bool) -> None:
    @lowers(f"{name}.dim")
    def of_lines(call: Call, x: Array, dim: int, keepdim: bool) -> list[Array]:
        numbers = ta.sum(x == x, dim, keepdims=True)
        middle = ta.maximum(numbers - 1, 0) // 2
        rank = (
            middle if skips_nan else ta.where(numbers < x.shape[dim], numbers, middle)
        )
        return _ranked(x, dim, rank, keepdim)

    @lowers(name)
    def of_all(call: Call, x: Array) -> Array:
        return of_lines(call, ta.ravel(x), 0, False)[0]


def _define_running(name: str, scan: Callable[..., Array]) -> None:
    @lowers(name)
    def lower(call: Call, x: Array, dim: int) -> tuple[Array, Array]:
        along(x, dim, 0)
        best = scan(x, dim)
        # The last of equal elements wins.
        attains = (x == best) | ta.isnan(x) if x.dtype in FLOATS else x == best
        places = spread(ta.arange(x.shape[dim]), dim, x.ndim)
        return best, ta.cumulative_max(ta.where(attains, places, 0), dim)


_define_median("median", skips_nan=False)
_define_median("nanmedian", skips_nan=True)
_define_running("cummax", ta.cumulative_max)
_define_running("cummin", ta.cumulative_min)
