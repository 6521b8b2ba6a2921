"""Sums, means and maxima of bags of embeddings, and their gradients."""

import math
from typing import Any

import tarry as ta
from tarry import Array

from .. import _nodes
from .support import cast, from_start, math_mode, widen
from .table import Call, Unsupported, lowers

_MEAN, _MAX = 1, 2  # PyTorch's numbers for the modes.


def _bags(indices: Array, offsets: Array) -> Array:
    """The bag of each index."""
    positions = ta.arange(indices.size)
    return from_start(ta.searchsorted(offsets, positions, "right") - 1)


def _add(call: Call, count: int, rows: Array, values: Array) -> Array:
    with math_mode(strict=call.settings.deterministic):
        return ta.zeros((count, *values.shape[1:]), values.dtype).at[rows].add(values)


@lowers("_embedding_bag _embedding_bag_forward_only")
def _forward(
    call: Call,
    weight: Array,
    indices: Array,
    offsets: Array,
    by_frequency: bool,
    mode: int,
    sparse: bool,
    factors: Array | None,
    has_end: bool,
    padding: int,
) -> list[Array]:
    if sparse or by_frequency or indices.size == 0:
        raise Unsupported("it is empty, or its gradient is sparse or scaled")
    bags, counts = _bags(indices, offsets), indices != padding
    sizes = _add(call, offsets.size, bags, cast(counts, ta.int32))
    rows = widen(weight)[from_start(indices)]
    chosen = ta.zeros_like(sizes)
    if mode == _MAX:
        shape, last = (offsets.size, weight.shape[1]), indices.size - 1
        rows = ta.where(counts[:, None], rows, -math.inf)
        total = ta.full(shape, -math.inf, rows.dtype).at[bags].max(rows)
        wins = counts[:, None] & (rows == total[bags])
        places = ta.where(wins, ta.arange(indices.size)[:, None], last)
        chosen = indices[ta.full(shape, last).at[bags].min(places)]
        total, chosen = (ta.where(sizes[:, None] > 0, x, 0) for x in (total, chosen))
    else:
        rows = rows if factors is None else rows * widen(factors)[:, None]
        total = _add(call, offsets.size, bags, ta.where(counts[:, None], rows, 0))
        if mode == _MEAN:
            total = total / ta.maximum(sizes, 1)[:, None]
    # Which of the others are empty, or lack the row after the last bag, varies.
    given = _nodes.example(_nodes.value(call.node.args[2]).numel())
    results = []
    for x, expected in zip(
        (total, bags, sizes, chosen), _nodes.tensors(call.node), strict=True
    ):
        length = _nodes.example(expected.shape[0])
        results.append(
            x[:0] if length == 0 else x[:-1] if x is not bags and length < given else x
        )
    return results


def _of_each_index(grad: Array, indices: Array, offsets: Array) -> Array:
    spare = [(0, offsets.size - grad.shape[0]), (0, 0)]
    return ta.pad(widen(grad), spare)[_bags(indices, offsets)]


@lowers("_embedding_bag_backward")
def _backward(
    call: Call, grad: Array, indices: Array, offsets: Array, *rest: Any
) -> Array:
    _, _, chosen, count, by_frequency, mode, sparse, factors, padding = rest
    if sparse or by_frequency:
        raise Unsupported("it is sparse or scaled")
    bags, counts = _bags(indices, offsets), indices != padding
    sizes = _add(call, offsets.size, bags, cast(counts, ta.int32))
    if mode == _MAX:
        shares = ta.where(sizes[: len(grad), None] > 0, widen(grad), 0)
        place = ta.maximum(chosen[: len(grad)], 0), ta.arange(grad.shape[1])
        with math_mode(strict=call.settings.deterministic):
            return ta.zeros((count, grad.shape[1]), shares.dtype).at[place].add(shares)
    rows = _of_each_index(grad, indices, offsets)
    if mode == _MEAN:
        rows = rows / sizes[bags][:, None]
    if factors is not None:
        rows = rows * widen(factors)[:, None]
    return _add(call, count, from_start(indices), ta.where(counts[:, None], rows, 0))


@lowers("_embedding_bag_per_sample_weights_backward")
def _of_factors(
    call: Call, grad: Array, weight: Array, indices: Array, offsets: Array, *rest: Any
) -> Array:
    products = _of_each_index(grad, indices, offsets) * weight[from_start(indices)]
    return ta.where(indices == rest[-1], 0, ta.sum(products, 1))
