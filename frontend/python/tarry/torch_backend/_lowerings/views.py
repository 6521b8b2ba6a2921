"""Views, and the copies that only rearrange elements."""

import itertools
from collections.abc import Sequence
from typing import Any

from torch.fx import Node

import tarry as ta
from tarry import Array, _core

from .. import _layout, _nodes
from .support import along, cast, filled, operand
from .table import Call, Unsupported, lowers

Ints = Sequence[int]


@lowers("alias detach", is_view=True)
@lowers("clone lift_fresh_copy")
def _same(call: Call, x: Array, memory_format: Any = None) -> Array:
    return x


@lowers("view _unsafe_view", is_view=True)
def _view(call: Call, x: Array, size: Ints) -> Array:
    return ta.reshape(x, size)


@lowers("view.dtype", is_view=True)
def _bitcast(call: Call, x: Array, dtype: Any) -> Array:
    return ta.bitcast(x, call.dtype)


@lowers("permute", is_view=True)
def _permute(call: Call, x: Array, dims: Ints) -> Array:
    return ta.permute_dims(x, dims)


@lowers("t transpose.int", is_view=True)
def _transpose(call: Call, x: Array, first: int = 0, second: int = -1) -> Array:
    return ta.swapaxes(x, first, second) if x.ndim else x


@lowers("expand", is_view=True)
def _expand(call: Call, x: Array, size: Ints, implicit: bool) -> Array:
    new = len(size) - x.ndim
    shape = [x.shape[i - new] if n == -1 else n for i, n in enumerate(size)]
    return ta.broadcast_to(x, shape)


@lowers("unsqueeze", is_view=True)
def _unsqueeze(call: Call, x: Array, dim: int) -> Array:
    return ta.expand_dims(x, dim)


@lowers("squeeze squeeze.dim squeeze.dims", is_view=True)
def _squeeze(call: Call, x: Array, dims: int | Ints | None = None) -> Array:
    named = range(x.ndim) if dims is None else [dims] if isinstance(dims, int) else dims
    gone = {dim % max(x.ndim, 1) for dim in named}
    return ta.reshape(x, [n for i, n in enumerate(x.shape) if n != 1 or i not in gone])


@lowers("slice.Tensor", is_view=True)
def _slice(call: Call, x: Array, dim: int, start: Any, end: Any, step: int) -> Array:
    return x[along(x, dim, slice(start, end, step))]


@lowers("select.int", is_view=True)
def _select(call: Call, x: Array, dim: int, index: int) -> Array:
    return x[along(x, dim, index)]


@lowers("diagonal", is_view=True)
def _diagonal(call: Call, x: Array, offset: int, first: int, second: int) -> Array:
    return ta.diagonal(x, offset, first, second)


@lowers("unfold", is_view=True)
def _unfold(call: Call, x: Array, dim: int, size: int, step: int) -> Array:
    windows = ta.sliding_window_view(x, size, dim)
    return windows[along(x, dim, slice(None, None, step))]


@lowers("unfold_backward")
def _unfold_backward(call: Call, grad: Array, sizes: Ints, *window: int) -> Any:
    _, pullback = ta.vjp(
        lambda x: _unfold(call, x, *window), ta.zeros(sizes, grad.dtype)
    )
    return pullback(grad)


@lowers("as_strided", is_view=True)
def _as_strided(call: Call, x: Array, size: Ints, stride: Ints, offset: Any) -> Array:
    source = call.node.args[0]
    order = _layout.order_of(_nodes.value(source))
    # The offset counts from the start of the storage, and nothing guards where in its
    # storage an input starts.
    if order is None or (offset is not None and _may_view_an_input(source)):
        raise Unsupported("where its operand lies in memory is not known")
    memory = ta.ravel(ta.permute_dims(x, order))[offset:]
    last = sum((n - 1) * step for n, step in zip(size, stride, strict=True))
    if 0 in size or last >= memory.size:
        raise Unsupported("it is empty, or reaches outside its operand")
    return _core.strided(memory, size, stride)


@lowers("as_strided_scatter")
def _as_strided_scatter(
    call: Call, x: Array, source: Array, size: Ints, stride: Ints, offset: Any
) -> Array:
    _as_strided(call, x, size, stride, offset)  # For its checks.
    order = _layout.order_of(_nodes.value(call.node.args[0]))
    assert order is not None
    stored = ta.permute_dims(x, order)
    start, values = offset or 0, cast(source, x.dtype)
    if (packed := _layout.dense_order(size, stride)) is not None:
        place: Any = slice(start, start + values.size)
        values = ta.ravel(ta.permute_dims(values, packed))
    else:
        place = _core.strided(ta.arange(x.size)[start:], size, stride)
    memory = ta.reshape(ta.ravel(stored).at[place].set(values), stored.shape)
    return ta.permute_dims(memory, [order.index(axis) for axis in range(x.ndim)])


def _may_view_an_input(node: Node) -> bool:
    while _nodes.is_part(node) or getattr(node.target, "is_view", False):
        node = node.args[0]
    # The gradient of a result stands for one that starts where its storage does.
    return node.op != "call_function" and not node.name.startswith("tangents")


@lowers("split_with_sizes unsafe_split_with_sizes", is_view=True)
def _split_with_sizes(call: Call, x: Array, sizes: Ints, dim: int) -> list[Array]:
    ends = itertools.accumulate(sizes, initial=0)
    return [x[along(x, dim, slice(*pair))] for pair in itertools.pairwise(ends)]


@lowers("split.Tensor unsafe_split.Tensor", is_view=True)
def _split(call: Call, x: Array, size: int, dim: int) -> list[Array]:
    starts = range(0, max(x.shape[dim], 1), max(size, 1))
    return [x[along(x, dim, slice(start, start + size))] for start in starts]


@lowers("unbind.int", is_view=True)
def _unbind(call: Call, x: Array, dim: int) -> Sequence[Array]:
    return ta.unstack(x, dim)


@lowers("copy")
def _copy(call: Call, x: Array, source: Any, non_blocking: bool) -> Array:
    return filled(x.shape, source, x.dtype)


@lowers("cat")
def _cat(call: Call, arrays: Sequence[Array], dim: int) -> Array:
    # An empty vector may join tensors of any rank.
    kept = [cast(x, call.dtype) for x in arrays if x.shape != (0,)]
    return ta.concat(kept, dim) if kept else arrays[0]


@lowers("stack")
def _stack(call: Call, arrays: Sequence[Array], dim: int) -> Array:
    return ta.stack([cast(x, call.dtype) for x in arrays], dim)


@lowers("flip")
def _flip(call: Call, x: Array, dims: Ints) -> Array:
    return ta.flip(x, dims) if x.ndim and dims else x


@lowers("roll")
def _roll(call: Call, x: Array, shifts: Ints, dims: Ints | None) -> Array:
    return ta.roll(x, shifts, dims) if dims else ta.roll(x, shifts[0])


@lowers("repeat")
def _repeat(call: Call, x: Array, repeats: Ints) -> Array:
    return ta.tile(x, repeats)


@lowers("tril")
def _tril(call: Call, x: Array, diagonal: int) -> Array:
    return ta.tril(x, diagonal)


@lowers("triu")
def _triu(call: Call, x: Array, diagonal: int) -> Array:
    return ta.triu(x, diagonal)


def _widths(x: Array, pad: Ints) -> list[tuple[int, int]]:
    """PyTorch lists the last axis first, and may leave the first ones out."""
    pairs = list(zip(pad[::2], pad[1::2], strict=True))
    return [(0, 0)] * (x.ndim - len(pairs)) + pairs[::-1]


@lowers("constant_pad_nd")
def _constant_pad(call: Call, x: Array, pad: Ints, value: Any) -> Array:
    widths = _widths(x, pad)
    grown = ta.pad(
        x,
        [(max(before, 0), max(after, 0)) for before, after in widths],
        constant_values=operand(value, x.dtype),
    )
    return grown[tuple(slice(max(-a, 0), b if b < 0 else None) for a, b in widths)]


def _define_padding(name: str, mode: str) -> None:
    def padded(x: Array, pad: Ints) -> Array:
        if min(pad) < 0:
            raise Unsupported("a width is negative")
        return ta.pad(x, _widths(x, pad), mode)

    @lowers(" ".join(f"{name}_pad{n}d" for n in (1, 2, 3)))
    def forward(call: Call, x: Array, pad: Ints) -> Array:
        return padded(x, pad)

    @lowers(" ".join(f"{name}_pad{n}d_backward" for n in (1, 2, 3)))
    def backward(call: Call, grad: Array, x: Array, pad: Ints) -> Any:
        return ta.vjp(lambda x: padded(x, pad), x)[1](grad)


_define_padding("reflection", "reflect")
_define_padding("replication", "edge")


@lowers("slice_scatter")
def _slice_scatter(call: Call, x: Array, source: Array, dim: int, *ends: Any) -> Array:
    return x.at[along(x, dim, slice(*ends))].set(cast(source, x.dtype))


@lowers("select_scatter")
def _select_scatter(call: Call, x: Array, source: Array, dim: int, index: int) -> Array:
    return x.at[along(x, dim, index)].set(cast(source, x.dtype))


@lowers("diagonal_scatter")
def _diagonal_scatter(call: Call, x: Array, source: Array, *place: int) -> Array:
    offset, *pair = place
    steps = ta.arange(source.shape[-1])
    diagonal = ..., steps + max(-offset, 0), steps + max(offset, 0)
    matrices = ta.moveaxis(x, pair, (-2, -1)).at[diagonal].set(cast(source, x.dtype))
    return ta.moveaxis(matrices, (-2, -1), pair)


@lowers("slice_backward")
def _slice_backward(call: Call, grad: Array, sizes: Ints, *place: Any) -> Array:
    return _slice_scatter(call, ta.zeros(sizes, grad.dtype), grad, *place)


@lowers("select_backward")
def _select_backward(call: Call, grad: Array, sizes: Ints, *place: Any) -> Array:
    return _select_scatter(call, ta.zeros(sizes, grad.dtype), grad, *place)
