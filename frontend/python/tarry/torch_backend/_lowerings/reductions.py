"""Reductions, scans and sorts."""

from collections.abc import Callable, Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import axes, cast, widen
from .table import Call, lowers

Dims = int | Sequence[int] | None


def _terms(call: Call, x: Array) -> Array:
    """The elements converted to the result's dtype, and ready to accumulate."""
    return widen(cast(x, call.dtype))


def _define(whole: str, partial: str, reduce: Callable[..., Array]) -> None:
    @lowers(partial)
    def over_dims(
        call: Call, x: Array, dims: Dims, keepdim: bool, dtype: Any = None
    ) -> Array:
        return reduce(_terms(call, x), axes(x, dims), keepdims=keepdim)

    @lowers(whole)
    def over_all(call: Call, x: Array, dtype: Any = None) -> Array:
        return over_dims(call, x, None, False)


_define("sum", "sum.dim_IntList", ta.sum)
_define("mean", "mean.dim", ta.mean)
_define("prod", "prod.dim_int", ta.prod)
_define("max", "amax", ta.max)
_define("min", "amin", ta.min)
_define("", "logsumexp", ta.logsumexp)


def _define_logical(name: str, reduce: Callable[..., Array]) -> None:
    @lowers(f"{name} {name}.dim {name}.dims")
    def lower(call: Call, x: Array, dims: Dims = None, keepdim: bool = False) -> Array:
        truths = cast(x, ta.bool)
        # For these two alone, no axes are not all axes.
        if isinstance(dims, Sequence) and not dims:
            return truths
        return reduce(truths, axes(x, dims), keepdims=keepdim)


_define_logical("any", ta.any)
_define_logical("all", ta.all)


def _define_extreme(
    name: str, reduce: Callable[..., Array], find: Callable[..., Array]
) -> None:
    @lowers(f"arg{name}")
    def position(call: Call, x: Array, dim: int | None, keepdim: bool) -> Array:
        return find(x, axes(x, dim), keepdims=keepdim)

    @lowers(f"{name}.dim")
    def both(call: Call, x: Array, dim: int, keepdim: bool) -> tuple[Array, Array]:
        return reduce(x, axes(x, dim), keepdim), position(call, x, dim, keepdim)


_define_extreme("max", ta.max, ta.argmax)
_define_extreme("min", ta.min, ta.argmin)


@lowers("var.correction")
def _var(call: Call, x: Array, dims: Dims, correction: Any, keepdim: bool) -> Array:
    correction = 1 if correction is None else correction
    return ta.var(widen(x), axes(x, dims), correction, keepdim)


@lowers("var_mean.correction")
def _var_mean(
    call: Call, x: Array, dims: Dims, correction: Any, keepdim: bool
) -> tuple[Array, Array]:
    mean = ta.mean(widen(x), axes(x, dims), keepdim)
    return _var(call, x, dims, correction, keepdim), mean


@lowers("cumsum")
def _cumsum(call: Call, x: Array, dim: int, dtype: Any) -> Array:
    return ta.cumulative_sum(_terms(call, x), dim) if x.ndim else x


@lowers("cumprod")
def _cumprod(call: Call, x: Array, dim: int, dtype: Any) -> Array:
    return ta.cumulative_prod(_terms(call, x), dim) if x.ndim else x


@lowers("sort")
def _sort(call: Call, x: Array, dim: int, descending: bool) -> tuple[Array, Array]:
    return ta.sort(x, dim, descending), ta.argsort(x, dim, descending)


@lowers("sort.stable")
def _stable_sort(call: Call, x: Array, stable: Any, *rest: Any) -> tuple[Array, Array]:
    return _sort(call, x, *rest)


@lowers("topk")
def _topk(call: Call, x: Array, k: int, dim: int, largest: bool, ordered: bool) -> Any:
    return ta.top_k(x, k, dim, largest)
