"""Between PyTorch's strided tensors and Tarry's row-major memory."""

from collections.abc import Sequence

import torch

import tarry as ta
from tarry import _core

from . import _nodes

Sizes = Sequence[int]


def dense_strides(shape: Sizes, order: Sizes) -> tuple[int, ...]:
    """The strides that pack the axes in this order, the slowest first."""
    strides = [0] * len(shape)
    step = 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def dense_order(shape: Sizes, strides: Sizes) -> tuple[int, ...] | None:
    """The axes from slowest to fastest, or None if there are gaps or overlaps."""
    order = sorted(range(len(shape)), key=lambda i: (-strides[i], shape[i] == 1))
    packed = dense_strides(shape, order)
    if 0 in shape or all(
        n == 1 or a == b for n, a, b in zip(shape, strides, packed, strict=True)
    ):
        return tuple(order)
    return None


def order_of(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """The `dense_order` of a fake tensor that starts at the start of its storage."""
    shape, strides = _nodes.examples(tensor.shape), _nodes.examples(tensor.stride())
    if None in (*shape, *strides) or _nodes.example(tensor.storage_offset()) != 0:
        return None
    return dense_order(shape, strides)


def in_order(tensor: torch.Tensor | None, order: Sizes) -> torch.Tensor | None:
    """The tensor with its axes packed in this order, copied only if they are not."""
    # PyTorch passes None for the gradient of a result that has none.
    if tensor is None or tensor.permute(order).is_contiguous():
        return tensor
    strides = dense_strides(tensor.shape, order)
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def parameter(
    dtype: ta.DType, shape: Sizes, strides: Sizes
) -> tuple[ta.Array, ta.Array]:
    """A stand-in for a tensor's memory, and the tensor as a view of that."""
    stored = [
        min(n, 1) if step == 0 else n for n, step in zip(shape, strides, strict=True)
    ]
    order = dense_order(stored, strides)
    if order is None:
        span = 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))
        memory = _core.placeholder(dtype, [span])
        return memory, _core.strided(memory, shape, strides)
    memory = _core.placeholder(dtype, [stored[axis] for axis in order])
    inverse = [order.index(axis) for axis in range(len(order))]
    return memory, ta.broadcast_to(ta.permute_dims(memory, inverse), tuple(shape))
