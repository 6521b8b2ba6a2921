"""Making arrays of other things, and where the standard asks more than the registry."""

import sys
from typing import Any

from . import _core
from ._core import Array, DType, Scope
from ._dlpack import borrowed, check_unmasked
from ._dtypes import _BITS, _foreign
from ._registry import Function
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints

_asarray = Function("asarray")
_astype = Function("astype")
_bitcast = Function("bitcast")
_expand_dims = Function("expand_dims")
_reshape = Function("reshape")

_PLAIN = (bool, int, float, complex, list, tuple, range)


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """An array of a number, nested lists, a buffer, or any library's array.

    Python's numbers give bool, int64, the default float type or its complex one, and
    other data keeps its dtype.
    Data on the host goes to the default device, and data on a GPU stays there.

    Another library's memory is copied, so later changes to it are not seen. With
    `copy=False` it is shared as by `from_dlpack`, and ValueError is raised if it
    cannot be.
    """
    dtype = None if dtype is None else _own("asarray", dtype)
    place = None if device is None else _core.Device(device)
    if isinstance(obj, Array):
        x = obj.__copy__() if copy else obj
        if _core.is_weak(x):  # It stands for a Python number.
            x = _asarray(x, dtype)
    elif copy is False:
        x = _shared(obj)
    elif place is None:
        x = _copied(obj, dtype, None)
    else:
        with Scope(place):
            x = _copied(obj, dtype, place)
    if dtype in (None, x.dtype) and place in (None, x.device):
        return x
    if copy is False:
        raise _core.ValueError(
            f"asarray: copy=False, but {x.dtype.name} on {x.device} must be copied to "
            f"become {(dtype or x.dtype).name} on {place or x.device}"
        )
    return astype(x, dtype or x.dtype, device=place)


def _own(op: str, dtype: DTypeLike) -> DType:
    own = dtype if isinstance(dtype, DType) else _foreign(dtype)
    if own is None:
        raise _core.DTypeError(
            f"{op}: expected a dtype such as tarry.float32, but got {dtype!r}"
        )
    return own


def _shared(obj: Any) -> Array:
    if hasattr(obj, "__dlpack__"):
        try:
            return borrowed(obj, may_copy=False)
        except BufferError as error:
            raise _core.ValueError(f"asarray: copy=False, but {error}") from error
    if _core.has_buffer(obj):
        return _core.share_buffer(obj)
    raise _core.ValueError(
        f"asarray: copy=False, but a '{type(obj).__name__}' has no memory to share"
    )


def _copied(obj: Any, dtype: DType | None, device: DeviceLike) -> Array:
    if type(obj) in _PLAIN:
        return _core.from_python(obj, dtype)
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(obj, numpy.ndarray | numpy.generic):
        check_unmasked("asarray", obj)
        # NumPy gathers strided elements much faster than Python's buffers do.
        dense = numpy.asarray(obj, obj.dtype.newbyteorder("="), order="C")
        for narrow, bits in _BITS.items():
            if dense.dtype.name == narrow.name:
                copy = _core.copy_buffer(dense.view(bits.name))
                return _bitcast(copy, narrow)  # type: ignore[no-any-return]
        if dense.dtype.kind not in "biufc":
            raise _core.DTypeError(f"asarray: Tarry has no dtype like {obj.dtype!r}")
        return _core.copy_buffer(dense)
    if hasattr(obj, "__dlpack__"):
        shared = borrowed(obj, may_copy=True)
        stays = device is None and shared.device.name != "cpu"
        return _core.snapshot(
            shared, shared.device if stays else _core.default_device()
        )
    if _core.has_buffer(obj):
        return _core.copy_buffer(obj)
    return _core.from_python(obj, dtype)


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None
) -> Array:
    """Converts each element.

    Floats truncate and saturate to integers, with NaN giving 0, and integers wrap.
    With `copy=False`, `x` itself is returned if nothing changes.
    """
    result: Array = _astype(x, dtype)
    if device is not None:
        result = result.to(device)
    if (
        not copy
        and isinstance(x, Array)
        and (x.dtype, x.device) == (result.dtype, result.device)
    ):
        return x
    return result.__copy__() if copy else result


def reshape(x: ArrayLike, /, shape: Ints, *, copy: bool | None = None) -> Array:
    """The same elements in row-major order. One size may be -1, to be worked out.

    The result behaves as a copy. `copy=True` matters only if `x` shares its memory.
    """
    result: Array = _reshape(x, shape)
    return result.__copy__() if copy else result


class _AxisError(_core.ShapeError, IndexError):
    pass


def expand_dims(x: ArrayLike, /, axis: Ints = 0) -> Array:
    """Inserts axes of size 1, at these positions of the result.

    The ShapeError for a wrong position is also an IndexError, as the standard asks.
    """
    try:
        result: Array = _expand_dims(x, axis)
    except _core.ShapeError as error:
        raise _AxisError(*error.args) from None
    return result
