"""Random draws, which fuse. Their seed comes from PyTorch's generator at each call."""

import math
from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import FLOATS, cast, wide, widen
from .table import Call, Unsupported, lowers

Ints = Sequence[int]

_DIGITS = {ta.bfloat16: 8, ta.float16: 11, ta.float32: 24, ta.float64: 53}


def _unit(call: Call, shape: Ints, dtype: ta.DType) -> Array:
    """Evenly spaced in [0, 1), and no closer than `dtype` can tell from 1."""
    digits = _DIGITS[dtype]
    bits = call.random_bits(shape) >> (64 - digits)
    whole = cast(bits, ta.int64 if digits > 31 else ta.int32)
    return cast(whole, wide(dtype)) * 2.0**-digits


def _chance(call: Call, shape: Ints, p: float) -> Array:
    # In integers, so that a tiny probability is kept.
    return call.random_bits(shape) >> 1 < int(p * 2**63)


def _normal(call: Call, shape: Ints) -> Array:
    """By Box and Muller's method."""
    fine = 1 - _unit(call, shape, ta.float64)
    radius = ta.sqrt(-2 * ta.log(cast(fine, wide(call.dtype))))
    return radius * ta.cos(2 * math.pi * _unit(call, shape, wide(call.dtype)))


def _shape(x: Array | Ints) -> Ints:
    return x.shape if isinstance(x, Array) else x


@lowers("rand rand_like", draws=True)
def _rand(call: Call, x: Array | Ints, *options: Any) -> Array:
    if call.dtype not in _DIGITS:
        raise Unsupported("its result is not a float")
    return _unit(call, _shape(x), call.dtype)


@lowers("randn randn_like", draws=True)
def _randn(call: Call, x: Array | Ints, *options: Any) -> Array:
    if call.dtype not in _DIGITS:
        raise Unsupported("its result is not a float")
    return _normal(call, _shape(x))


@lowers("randint.low", draws=True)
@lowers("randint_like.low_dtype", draws=True)
def _randint(call: Call, *arguments: Any) -> Array:
    low, high, x = arguments[:3]
    if isinstance(low, Array):
        x, low, high = arguments[:3]
    if low >= high or (
        call.dtype not in FLOATS and not _fits(low, high - 1, call.dtype)
    ):
        raise Unsupported("its range is empty, or does not fit its dtype")
    if call.dtype in FLOATS and max(-low, high) > 2 ** _DIGITS[call.dtype]:
        raise Unsupported("its dtype does not hold every integer of its range")
    if 2**64 % (high - low) > 2**32:
        raise Unsupported("its range is so long that a remainder would be biased")
    return ta.add(cast(call.random_bits(_shape(x)) % (high - low), ta.int64), low)


def _fits(low: int, high: int, dtype: ta.DType) -> bool:
    limits = (0, 1) if dtype is ta.bool else (ta.iinfo(dtype).min, ta.iinfo(dtype).max)
    return limits[0] <= low and high <= limits[1]


@lowers("randint", draws=True)
def _randint_below(call: Call, high: int, size: Ints, *options: Any) -> Array:
    return _randint(call, 0, high, size)


@lowers("randint_like", draws=True)
def _randint_like(call: Call, x: Array, high: int, *options: Any) -> Array:
    return _randint(call, 0, high, x)


@lowers("bernoulli.p", draws=True)
def _bernoulli(call: Call, x: Array, p: float, generator: Any) -> Array:
    if generator is not None or not 0 <= p <= 1:
        raise Unsupported("it has a generator of its own, or p is outside [0, 1]")
    return _chance(call, x.shape, p)


@lowers("native_dropout", draws=True)
def _dropout(call: Call, x: Array, p: float, train: bool | None) -> tuple[Array, Array]:
    if train is False:
        return x, ta.ones(x.shape, ta.bool)
    kept = _chance(call, x.shape, 1 - p)
    return _dropout_backward(call, x, kept, 0 if p == 1 else 1 / (1 - p)), kept


@lowers("native_dropout_backward")
def _dropout_backward(call: Call, grad: Array, kept: Array, scale: float) -> Array:
    # A product, as in PyTorch, so that a dropped NaN stays one.
    return widen(grad) * (cast(kept, wide(grad.dtype)) * scale)
