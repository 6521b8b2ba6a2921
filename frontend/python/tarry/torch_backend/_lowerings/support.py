"""PyTorch's rules for dtypes and axes, where they differ from Tarry's."""

from collections.abc import Sequence
from typing import Any

import tarry as ta

from .table import Unsupported

HALVES = (ta.float16, ta.bfloat16)
FLOATS = (*HALVES, ta.float32, ta.float64)
COMPLEXES = (ta.complex64, ta.complex128)
NO_REDUCTION, MEAN = 0, 1  # PyTorch's numbers for the reductions of a loss.


def wide(dtype: ta.DType) -> ta.DType:
    """The dtype in which PyTorch computes an operation on `dtype`."""
    return ta.float32 if dtype in HALVES else dtype


def cast(x: ta.Array, dtype: ta.DType) -> ta.Array:
    if x.dtype in COMPLEXES and dtype not in (*COMPLEXES, ta.bool):
        x = ta.real(x)
    if x.dtype in FLOATS and dtype in (ta.uint8, ta.int8, ta.int16):
        x = ta.astype(x, ta.int64)  # PyTorch wraps where Tarry would saturate.
    return ta.astype(x, dtype, copy=False)


def widen(x: ta.Array) -> ta.Array:
    return cast(x, wide(x.dtype))


def operand(x: Any, dtype: ta.DType) -> Any:
    """An array in `dtype`, or a number that leaves an array of `dtype` in it."""
    if isinstance(x, ta.Array):
        return cast(x, dtype)
    if dtype in COMPLEXES:
        return complex(x)
    if isinstance(x, complex):
        raise Unsupported("an argument is complex")
    if dtype in FLOATS:
        return float(x)
    if dtype is ta.bool:
        return bool(x)
    limits = ta.iinfo(dtype)
    if not limits.min <= x <= limits.max:
        # Some of PyTorch's operators wrap it, and others raise an error.
        raise Unsupported(f"{x} does not fit in {dtype.name}")
    return int(x)


def filled(shape: Sequence[int], value: Any, dtype: ta.DType) -> ta.Array:
    return ta.full(tuple(shape), operand(value, dtype), dtype)


def equals(x: Any, number: float) -> bool:
    """Whether `x` is known to be that number."""
    return not isinstance(x, ta.Array) and bool(x == number)


def axes(x: ta.Array, dims: int | Sequence[int] | None) -> tuple[int, ...]:
    """None and no axes mean all. A tensor with no axes takes 0 and -1."""
    if x.ndim == 0:
        return ()
    if isinstance(dims, int):
        return (dims % x.ndim,)
    return tuple(sorted(dim % x.ndim for dim in dims or range(x.ndim)))


def along(x: ta.Array, dim: int, index: Any) -> tuple[Any, ...]:
    """A subscript that applies `index` to one axis."""
    if x.ndim == 0:
        raise Unsupported("a tensor has no axes")
    return (*[slice(None)] * (dim % x.ndim), index)


def spread(vector: ta.Array, axis: int, ndim: int) -> ta.Array:
    """A vector laid along one axis, to broadcast over the others."""
    return ta.reshape(vector, (vector.size, *[1] * (ndim - 1 - axis % ndim)))


def from_start(indices: ta.Array) -> ta.Array:
    """Makes a negative index out of range, as it is for most of PyTorch's operators."""
    indices = cast(indices, ta.int64)
    return ta.where(indices < 0, 2**63 - 1, indices)


def math_mode(*, fast: bool = False, strict: bool = False) -> ta.Scope:
    mode = ta.Math.fast if fast else ta.Math.strict if strict else ta.math_mode()
    return ta.Scope(mode)
