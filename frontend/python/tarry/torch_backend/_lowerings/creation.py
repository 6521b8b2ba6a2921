"""New tensors. Their dtype, layout and device are in the node's example value."""

import math
from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import FLOATS, filled
from .table import Call, Unsupported, lowers

Ints = Sequence[int]


def _define_filled(kind: str, value: int) -> None:
    @lowers("empty.memory_format" if kind == "empty" else kind)
    def plain(call: Call, size: Ints, *options: Any) -> Array:
        return filled(size, value, call.dtype)

    @lowers(f"{kind}_like")
    def like(call: Call, x: Array, *options: Any) -> Array:
        return filled(x.shape, value, call.dtype)

    @lowers(f"new_{kind}")
    def new(call: Call, x: Array, size: Ints, *options: Any) -> Array:
        return filled(size, value, call.dtype)


_define_filled("empty", 0)
_define_filled("zeros", 0)
_define_filled("ones", 1)


@lowers("empty_strided empty_permuted _efficientzerotensor")
def _empty_strided(call: Call, size: Ints, *options: Any) -> Array:
    return filled(size, 0, call.dtype)


@lowers("new_empty_strided")
def _new_empty_strided(call: Call, x: Array, size: Ints, *options: Any) -> Array:
    return filled(size, 0, call.dtype)


@lowers("full")
def _full(call: Call, size: Ints, value: Any, *options: Any) -> Array:
    return filled(size, value, call.dtype)


@lowers("full_like fill.Scalar fill.Tensor", operands=2)
def _full_like(call: Call, x: Array, value: Any, *options: Any) -> Array:
    return filled(x.shape, value, call.dtype)


@lowers("new_full")
def _new_full(call: Call, x: Array, size: Ints, value: Any, *options: Any) -> Array:
    return filled(size, value, call.dtype)


@lowers("zero")
def _zero(call: Call, x: Array) -> Array:
    return filled(x.shape, 0, call.dtype)


@lowers("scalar_tensor", operands=1)
def _scalar_tensor(call: Call, value: Any, *options: Any) -> Array:
    return filled((), value, call.dtype)


@lowers("arange.start_step")
def _arange(call: Call, start: Any, end: Any, step: Any, *options: Any) -> Array:
    if all(isinstance(n, int) for n in (start, end, step)):
        return ta.arange(start, end, step, ta.int64)
    if call.dtype not in FLOATS:
        raise Unsupported("an integer range has a bound or step that is a float")
    count = math.ceil((end - start) / step)
    return ta.arange(0, count, 1, ta.float64) * float(step) + float(start)


@lowers("arange.start")
def _arange_from(call: Call, start: Any, end: Any, *options: Any) -> Array:
    return _arange(call, start, end, 1)


@lowers("arange")
def _arange_to(call: Call, end: Any, *options: Any) -> Array:
    return _arange(call, 0, end, 1)


@lowers("prims::iota")
def _iota(call: Call, length: int, start: int, step: int, *options: Any) -> Array:
    return _arange(call, start, start + length * step, step)
