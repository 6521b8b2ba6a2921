"""Pooling, and its gradients."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tarry as ta
from tarry import Array

from .support import FLOATS, cast, from_start, math_mode, spread, widen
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


class _Window(NamedTuple):
    """A max pool along one axis."""

    length: int
    span: int
    stride: int
    padding: int
    dilation: int
    results: int


def _windows(plane: Ints, *options: Any) -> list[_Window]:
    size, stride, padding, dilation, ceil_mode = options
    windows = []
    for axis, length in enumerate(plane):
        k, s, p, d = (
            v[axis % len(v)] for v in (size, stride or size, padding, dilation)
        )
        span = d * (k - 1) + 1
        slack = length + 2 * p - span + (s - 1 if ceil_mode else 0)
        # No window starts after the last element.
        windows.append(
            _Window(length, span, s, p, d, min(slack, length + p - 1) // s + 1)
        )
    return windows


def _positions(plane: Ints) -> Array:
    count = math.prod(plane)
    if count >= 2**31:
        raise Unsupported("a plane has 2^31 elements or more")
    return ta.reshape(ta.arange(0, count, 1, ta.int32), plane)


def _slide(x: Array, widths: list[tuple[int, int]], spans: Ints, fill: Any) -> Array:
    """Pads the last axes, and gives every window over them."""
    padded = ta.pad(x, [(0, 0)] * (x.ndim - len(spans)) + widths, constant_values=fill)
    return ta.sliding_window_view(padded, spans, range(-len(spans), 0))


def _taps(x: Array, windows: list[_Window], fill: Any) -> Array:
    """The elements of each window, on new last axes."""
    ends = [(w.results - 1) * w.stride + 1 for w in windows]
    widths = [
        (w.padding, max(end - 1 + w.span - w.padding - w.length, 0))
        for w, end in zip(windows, ends, strict=True)
    ]
    starts = (slice(0, end, w.stride) for w, end in zip(windows, ends, strict=True))
    steps = (slice(None, None, w.dilation) for w in windows)
    return _slide(x, widths, [w.span for w in windows], fill)[(..., *starts, *steps)]


def _covering(y: Array, windows: list[_Window], fill: Any) -> Array:
    """For each element, on new last axes, results of windows that may hold it."""
    for axis, w in enumerate(windows, y.ndim - len(windows)):
        y = ta.repeat(y, w.stride, axis)
    # Now an element's last window is at its own padded position, and the others are
    # whole strides before that.
    reaches = [(w.span - 1) // w.stride * w.stride for w in windows]
    widths = [
        (reach, max(w.padding + w.length - w.results * w.stride, 0))
        for w, reach in zip(windows, reaches, strict=True)
    ]
    elements = (slice(w.padding, w.padding + w.length) for w in windows)
    steps = (slice(None, None, w.stride) for w in windows)
    return _slide(y, widths, [r + 1 for r in reaches], fill)[(..., *elements, *steps)]


_NOWHERE = 2**31 - 1


def _greatest(values: Array, at: Array, taps: range) -> tuple[Array, Array]:
    """The first greatest element wins, unless there is a NaN: then the last does."""
    top = ta.max(values, taps)
    greatest = values == ta.expand_dims(top, taps)
    best = ta.min(
        ta.where(ta.isnan(values), ~at, ta.where(greatest, at, _NOWHERE)), taps
    )
    return top, ta.where(best < 0, ~best, best)


def _planes(x: Array, rank: int) -> Array:
    return ta.reshape(x, (math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])))


def _define_max_pool(rank: int) -> None:
    taps = range(-rank, 0)

    @lowers(f"max_pool{rank}d_with_indices")
    def forward(call: Call, x: Array, *options: Any) -> tuple[Array, Array]:
        windows = _windows(x.shape[-rank:], *options)
        lowest = -math.inf if x.dtype in FLOATS else ta.iinfo(x.dtype).min
        at = _taps(_positions(x.shape[-rank:]), windows, _NOWHERE)
        return _greatest(_taps(x, windows, lowest), at, taps)

    @lowers(f"max_pool{rank}d_with_indices_backward")
    def backward(call: Call, grad: Array, x: Array, *arguments: Any) -> Array:
        *options, indices = arguments
        windows = _windows(x.shape[-rank:], *options)
        at = ta.expand_dims(_positions(x.shape[-rank:]), taps)
        wins = _covering(cast(indices, ta.int32), windows, -1) == at
        return ta.sum(ta.where(wins, _covering(widen(grad), windows, 0), 0), taps)

    @lowers(f"adaptive_max_pool{rank}d")
    def adaptive(call: Call, x: Array, size: Ints) -> tuple[Array, Array]:
        # A window that is shorter than the longest repeats its last element.
        indices = []
        for axis, (length, count) in enumerate(zip(x.shape[-rank:], size, strict=True)):
            i = spread(ta.arange(count), axis, 2 * rank)
            span = max(
                (
                    -(-(j + 1) * length // count) - j * length // count
                    for j in range(count)
                ),
                default=1,
            )
            steps = spread(ta.arange(span), rank + axis, 2 * rank)
            indices.append(
                ta.minimum(i * length // count + steps, ((i + 1) * length - 1) // count)
            )
        place = ..., *indices
        return _greatest(x[place], _positions(x.shape[-rank:])[place], taps)

    @lowers(f"adaptive_max_pool{rank}d_backward")
    def adaptive_backward(call: Call, grad: Array, x: Array, indices: Array) -> Array:
        zeros = ta.zeros_like(_planes(widen(x), rank))
        place = ta.arange(len(zeros))[:, None], _planes(indices, rank)
        with math_mode(strict=call.settings.deterministic):
            return ta.reshape(zeros.at[place].add(_planes(widen(grad), rank)), x.shape)

    @lowers(f"max_unpool{rank}d")
    def unpool(call: Call, x: Array, indices: Array, size: Ints, *unused: Any) -> Array:
        shape = *x.shape[:-rank], *size
        zeros = _planes(ta.zeros(shape, x.dtype), rank)
        place = ta.arange(len(zeros))[:, None], from_start(_planes(indices, rank))
        return ta.reshape(zeros.at[place].set(_planes(x, rank)), shape)


_define_max_pool(2)
_define_max_pool(3)
