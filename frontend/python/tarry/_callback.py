"""Python functions as nodes of the graph."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _operations
from ._conversion import asarray
from ._core import Array
from ._types import ArrayLike, DTypeLike, Ints


def custom_call(
    inputs: Sequence[ArrayLike],
    shape: Ints,
    dtype: DTypeLike,
    callback: Callable[..., Any],
) -> Array:
    """An array that `callback(*inputs)` computes, in each evaluation that needs it.

    The callback gets Tarry arrays that hold values, and returns any library's array of
    this shape and dtype. It must depend on its inputs alone. On a GPU, Tarry waits for
    the inputs and for the result.
    """
    like = _operations.zeros(shape, dtype)

    def checked(*arrays: Array) -> Array:
        result = asarray(callback(*arrays), device=_core.default_device())
        if (result.shape, result.dtype) != (like.shape, like.dtype):
            raise _core.ValueError(
                f"custom_call: the callback gave {result.dtype.name} of shape "
                f"{result.shape}, but {like.dtype.name} of {like.shape} was declared"
            )
        return result

    arrays = [asarray(x) for x in inputs]
    return _core.custom_call(arrays, like.shape, like.dtype, checked)
