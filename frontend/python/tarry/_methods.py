"""The methods of Array that are written in Python."""

import sys
from typing import Any

from . import _conversion, _core, _dlpack, _info, _numpy, _operations, _rows
from ._core import Array, DType, Stream
from ._dtypes import _BITS
from ._types import ArrayLike, DeviceLike

# As in NumPy, `x.sum(0)` is `sum(x, 0)`.
FUNCTIONS = (
    *("all", "any", "argmax", "argmin", "argsort", "clip", "conj", "cumprod"),
    *("cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "ravel"),
    *("repeat", "round", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var"),
)


class Place:
    """`x.at[index]`. Each method gives a new array, and `x` stays as it is.

    A position that the index repeats is updated each time; in `set`, the last wins.
    """

    def __init__(self, x: Array, index: Any) -> None:
        self._x = x
        self._index = index

    def set(self, value: ArrayLike) -> Array:
        """Replaces the part."""
        return _core.updated(self._x, "set", self._index, value)

    def add(self, value: ArrayLike) -> Array:
        """Adds to the part."""
        return _core.updated(self._x, "add", self._index, value)

    def subtract(self, value: ArrayLike) -> Array:
        """Subtracts from the part."""
        return _core.updated(self._x, "subtract", self._index, value)

    def multiply(self, value: ArrayLike) -> Array:
        """Multiplies the part."""
        return _core.updated(self._x, "multiply", self._index, value)

    def divide(self, value: ArrayLike) -> Array:
        """Divides the part."""
        return _core.updated(self._x, "divide", self._index, value)

    def min(self, value: ArrayLike) -> Array:
        """Keeps the least of each old value and the new ones."""
        return _core.updated(self._x, "min", self._index, value)

    def max(self, value: ArrayLike) -> Array:
        """Keeps the greatest of each old value and the new ones."""
        return _core.updated(self._x, "max", self._index, value)


class At:
    """`x.at[index].add(value)` and the like give an updated array."""

    def __init__(self, x: Array) -> None:
        self._x = x

    def __getitem__(self, index: Any) -> Place:
        return Place(self._x, index)


def reshape(self: Array, *shape: Any) -> Array:
    """The same elements in a new shape, given as a tuple or size by size."""
    return _conversion.reshape(self, shape[0] if len(shape) == 1 else shape)


def transpose(self: Array, *axes: Any) -> Array:
    """The axes in a new order, given as a tuple or one by one; or else reversed."""
    return _operations.transpose(self, axes[0] if len(axes) == 1 else axes or None)


def copy(self: Array) -> Array:
    """An array that no later write changes. Only shared memory is really copied."""
    return self.__copy__()


def flatten(self: Array) -> Array:
    """The same elements along one axis."""
    return _operations.ravel(self).__copy__()


def to_device(
    self: Array, device: DeviceLike, /, *, stream: Stream | None = None
) -> Array:
    """The array API standard's form of `to`."""
    if stream is None:
        return self.to(device)
    if not isinstance(stream, Stream):
        raise _core.DTypeError(f"to_device: expected a tarry.Stream, not {stream!r}")
    with _core.Scope(stream):
        return self.to(device)


def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> Any:
    """The module `tarry`."""
    if api_version is not None and api_version not in _info.VERSIONS:
        raise _core.ValueError(
            f"the array API version {api_version!r} is not one of {_info.VERSIONS}"
        )
    return sys.modules[__package__]


def __array__(self: Array, dtype: Any = None, copy: bool | None = None) -> Any:
    """A NumPy array: a copy, or with `copy=False` a read-only view."""
    import numpy

    _core.check_not_recorded("conversion to NumPy", self)
    if self.dtype in _BITS:
        try:
            import ml_dtypes
        except ImportError:
            raise _core.DTypeError(
                f"NumPy has no {self.dtype.name}: install ml_dtypes, "
                "or convert to float32 first"
            ) from None
        bits = __array__(_operations.bitcast(self, _BITS[self.dtype]), copy=copy)
        host = bits.view(getattr(ml_dtypes, self.dtype.name))
    elif copy is False:
        if self.device.name != "cpu":
            raise _core.ValueError(f"NumPy needs a copy of an array on {self.device}")
        host = numpy.from_dlpack(_dlpack.Lent(self))
    else:
        host = numpy.empty(self.shape, self.dtype.name)
        _core.read_into(self, host)
    if copy is False and dtype is not None and host.dtype != dtype:
        raise _core.ValueError(f"NumPy needs a copy to make {self.dtype} {dtype}")
    return numpy.asarray(host, dtype)


def __contains__(self: Array, value: ArrayLike) -> bool:
    return bool(_operations.any(self == value))


def __divmod__(self: Array, other: ArrayLike) -> tuple[Array, Array]:
    return self // other, self % other


def __rdivmod__(self: Array, other: ArrayLike) -> tuple[Array, Array]:
    return self.__rfloordiv__(other), self.__rmod__(other)


def __round__(self: Array, digits: int | None = None) -> Any:
    """A Python number, as for NumPy's scalars."""
    _core.check_not_recorded("round", self)
    return round(self.item(), digits)


def __format__(self: Array, spec: str) -> str:
    return format(self.item(), spec) if spec else str(self)


def __deepcopy__(self: Array, memo: object) -> Array:
    return self.__copy__()


def __reduce__(self: Array) -> tuple[Any, ...]:
    _core.check_not_recorded("pickle", self)
    data = bytearray(self.nbytes)
    _core.read_into(self, data)
    return unpickle, (bytes(data), self.shape, self.dtype, self.device)


def unpickle(
    data: bytes, shape: tuple[int, ...], dtype: DType, device: _core.Device
) -> Array:
    with _core.Scope(device):
        return _core.from_bytes(data, shape, dtype)


def install() -> None:
    methods = (
        *(_conversion.astype, reshape, transpose, copy, flatten, to_device),
        *(__array_namespace__, __array__, __contains__, __format__, __round__),
        *(_rows.__iter__, _rows.__reversed__),
        *(_numpy.__array_ufunc__, _numpy.__array_function__),
        *(_dlpack.__dlpack__, _dlpack.__dlpack_device__),
        *(__divmod__, __rdivmod__, __deepcopy__, __reduce__),
        *(getattr(_operations, name) for name in FUNCTIONS),
    )
    attributes: dict[str, Any] = {method.__name__: method for method in methods}
    attributes["at"] = property(At, doc=At.__doc__)
    # For the libraries that look at this, and not at __array_ufunc__.
    attributes["__array_priority__"] = 100
    for name, attribute in attributes.items():
        setattr(Array, name, attribute)
