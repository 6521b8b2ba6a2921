"""Attention and its gradient, as operators that `_attention` puts into graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

import tarry as ta
from tarry import Array, _core

from .. import _layout
from .support import math_mode
from .table import Call, lowers


class Options(NamedTuple):
    """The last arguments of both operators, as in `ir/attention.h`."""

    scale: float | None
    causal: bool
    window: int
    dropout: float
    own_draws: bool
    # For each result, its four axes from the slowest in memory to the fastest.
    orders: Sequence[int]


def _attend(
    options: Options, q: Array, k: Array, v: Array, mask: Any, seed: Any, *more: Array
) -> list[Array]:
    operands = [q, k, v]
    if mask is not None:
        operands.append(ta.reshape(mask, (*[1] * (4 - mask.ndim), *mask.shape)))
    if seed is not None:
        operands.append(ta.bitcast(seed, ta.uint64))
    return _core.attention(
        [*operands, *more],
        q.shape[-1] ** -0.5 if options.scale is None else options.scale,
        options.causal and (q.shape[2] > 1 or options.window > 0),
        options.window,
        options.dropout,
        mask is not None,
        options.own_draws,
    )


def _split(arguments: Sequence[Any]) -> tuple[Sequence[Any], Options]:
    count = len(Options._fields)
    return arguments[:-count], Options(*arguments[-count:])


def _empty_results(*arguments: Any) -> list[torch.Tensor]:
    (q, k, v, mask, _, *more), options = _split(arguments)
    rows, wide = q.shape[:3], torch.promote_types(q.dtype, torch.float32)
    types = [((*rows, v.shape[3]), q.dtype), ((*rows, 1), wide)]
    if more:
        types = [(x.shape, x.dtype) for x in (q, k, v, mask) if x is not None]
    return [
        q.new_empty_strided(
            shape, _layout.dense_strides(shape, options.orders[i : i + 4]), dtype=dtype
        )
        for i, (shape, dtype) in zip(
            range(0, len(options.orders), 4), types, strict=False
        )
    ]


def _outside_a_segment(*arguments: Any) -> list[torch.Tensor]:
    tensors, options = _split(arguments)
    arrays: list[Any] = [
        None if x is None else ta.from_dlpack(x.detach()) for x in tensors
    ]
    results = _attend(options, *arrays)
    return [
        place.copy_(torch.from_dlpack(result))
        for place, result in zip(_empty_results(*arguments), results, strict=False)
    ]


_library = torch.library.Library("tarry", "FRAGMENT")
for _name, _more in (
    ("attention", ""),
    ("attention_gradient", "Tensor output, Tensor statistics, Tensor grad, "),
):
    _library.define(
        f"{_name}(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seed, "
        f"{_more}float? scale, bool causal, int window, float dropout, bool own_draws, "
        "int[] orders) -> Tensor[]"
    )
    _library.impl(_name, _outside_a_segment, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tarry::{_name}", _empty_results, lib=_library)


@lowers("tarry::attention tarry::attention_gradient")
def _lower(call: Call, *arguments: Any) -> list[Array]:
    arrays, options = _split(arguments)
    with math_mode(
        fast=call.settings.tf32_products and call.dtype is ta.float32,
        strict=call.settings.deterministic,
    ):
        return _attend(options, *arrays)
