"""Pooling, and its gradients."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import FLOATS, cast, widen
from .table import Call, Unsupported, lowers

Ints = Sequence[int]


def _batched(rank: int, pool: Callable[[Array], Array], x: Array) -> Array:
    """PyTorch lets the batch axis be left out."""
    return pool(x) if x.ndim == rank + 2 else pool(x[None])[0]


def _define_linear(name: str, backward: str, pool: Callable[..., Array]) -> None:
    @lowers(name)
    def forward(call: Call, x: Array, *options: Any) -> Array:
        if x.dtype not in FLOATS:
            raise Unsupported("it averages integers")
        return pool(x, *options)

    @lowers(backward)
    def gradient(call: Call, grad: Array, x: Array, *options: Any) -> Any:
        # Only the adaptive pools have no options here, and theirs is the result's size.
        options = options or (grad.shape[-int(name[-2]) :],)
        return ta.vjp(lambda x: pool(x, *options), widen(x))[1](widen(grad))


def _define_averages(rank: int) -> None:
    def fixed(
        x: Array,
        size: Ints,
        stride: Ints,
        padding: Ints,
        ceil_mode: bool,
        count_padding: bool,
        divisor: int | None,
    ) -> Array:
        if divisor is not None:
            raise Unsupported("it has a divisor_override")
        options = size, stride or None, padding, ceil_mode, count_padding
        return _batched(rank, lambda x: ta.nn.avg_pool(x, *options), x)

    def adaptive(x: Array, size: Ints) -> Array:
        return _batched(rank, lambda x: ta.nn.adaptive_avg_pool(x, size), x)

    for name, pool in (
        (f"avg_pool{rank}d", fixed),
        (f"_adaptive_avg_pool{rank}d", adaptive),
    ):
        _define_linear(name, f"{name}_backward", pool)


_define_averages(2)
_define_averages(3)


class _Windows:
    """The windows of a max pool over the last axes of an array."""

    def __init__(self, rank: int, x: Array, *options: Any) -> None:
        size, stride, padding, dilation, ceil_mode = options
        self.taps = tuple(range(-rank, 0))
        self._plane = x.shape[-rank:]
        self._widths, self._spans = [], []
        self._starts, self._steps = [], []
        for axis, length in enumerate(self._plane):
            k, s, p, d = (
                v[axis % len(v)] for v in (size, stride or size, padding, dilation)
            )
            span = d * (k - 1) + 1
            slack = length + 2 * p - span + (s - 1 if ceil_mode else 0)
            last = min(slack, length + p - 1) // s * s
            self._widths.append((p, max(last + span - p - length, 0)))
            self._spans.append(span)
            self._starts.append(slice(0, last + 1, s))
            self._steps.append(slice(None, None, d))

    def of(self, x: Array, fill: Any) -> Array:
        """With an axis of taps added for each pooled axis."""
        widths = [(0, 0)] * (x.ndim - len(self.taps)) + self._widths
        padded = ta.pad(x, widths, constant_values=fill)
        windows = ta.sliding_window_view(padded, self._spans, self.taps)
        return windows[(..., *self._starts, *self._steps)]

    def positions(self) -> Array:
        """Each tap's place in its plane, or past the end if it is padding."""
        count = math.prod(self._plane)
        if count >= 2**31:
            raise Unsupported("a plane has 2^31 elements or more")
        return self.of(ta.reshape(ta.arange(0, count, 1, ta.int32), self._plane), count)


def _define_max_pool(rank: int) -> None:
    @lowers(f"max_pool{rank}d_with_indices")
    def forward(call: Call, x: Array, *options: Any) -> tuple[Array, Array]:
        windows = _Windows(rank, x, *options)
        lowest = -math.inf if x.dtype in FLOATS else ta.iinfo(x.dtype).min
        values, at = windows.of(x, lowest), windows.positions()
        top = ta.max(values, windows.taps)
        # The first greatest element wins, unless there is a NaN: then the last does.
        greatest = values == ta.expand_dims(top, windows.taps)
        ranks = ta.where(ta.isnan(values), ~at, ta.where(greatest, at, 2**31 - 1))
        best = ta.min(ranks, windows.taps)
        return top, ta.where(best < 0, ~best, best)

    @lowers(f"max_pool{rank}d_with_indices_backward")
    def backward(call: Call, grad: Array, x: Array, *arguments: Any) -> Any:
        *options, indices = arguments
        windows = _Windows(rank, x, *options)
        winners = ta.expand_dims(cast(indices, ta.int32), windows.taps)
        shares = ta.where(
            windows.positions() == winners, ta.expand_dims(widen(grad), windows.taps), 0
        )
        return ta.vjp(lambda x: windows.of(x, 0), widen(x))[1](shares)


_define_max_pool(2)
_define_max_pool(3)
