"""Sharing memory with other libraries through DLPack."""

from typing import Any

from . import _core
from ._core import Array, Device, Stream
from ._types import DeviceLike

# DLPack's device types.
_CPU, _CUDA, _CUDA_MANAGED = 1, 2, 13
# Its numbers for streams.
_NO_ORDERING, _LEGACY_STREAM = -1, 1


def _capsule(x: Any) -> Any:
    """Asks `x` for its memory, to be ready in the order of Tarry's current stream."""
    kind, index = x.__dlpack_device__()
    stream = None
    if kind in (_CUDA, _CUDA_MANAGED):
        stream = Stream.current(f"cuda:{index}").native_handle or _LEGACY_STREAM
    try:
        return x.__dlpack__(stream=stream, max_version=_core.DLPACK_VERSION)
    except TypeError:  # It is from before DLPack had versions.
        return x.__dlpack__(stream=stream)


def from_dlpack(
    x: Any, /, *, device: DeviceLike = None, copy: bool | None = None
) -> Array:
    """An array that shares the memory of another library's array, or of a capsule.

    Tarry never writes to that memory, and reads it at each evaluation that needs it,
    so keep it unchanged until then. With `copy=True`, or another `device`, it is copied
    at once instead.
    """
    if isinstance(x, Array):
        shared = x.__copy__()
    else:
        shared = _core.from_capsule(_capsule(x) if hasattr(x, "__dlpack__") else x)
    if device is None and not copy:
        return shared
    place = shared.device if device is None else Device(device)
    if place == shared.device and not copy:
        return shared
    if copy is False:
        raise _core.ValueError(
            f"from_dlpack: copy=False, but the data is on {shared.device}, not {place}"
        )
    return _core.snapshot(shared, place)


def __dlpack_device__(self: Array) -> tuple[int, int]:
    """DLPack's type and number for the array's device."""
    kind, _, index = self.device.name.partition(":")
    return (_CPU, 0) if kind == "cpu" else (_CUDA, int(index))


def __dlpack__(
    self: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Evaluates the array and lends its memory, which is ready in `stream`'s order.

    The memory is read-only, unless `copy` is true.
    """
    own = __dlpack_device__(self)
    kind, index = own if dl_device is None else dl_device
    if kind not in (_CPU, _CUDA):
        raise BufferError(f"Tarry cannot export to DLPack's device type {int(kind)}")
    if stream is not None and (not isinstance(stream, int) or stream < _NO_ORDERING):
        raise _core.ValueError(f"__dlpack__: {stream!r} is not a stream's address")
    if kind == _CPU and stream not in (None, _NO_ORDERING):
        raise _core.ValueError(f"__dlpack__: the CPU has no stream {stream}")
    x = self
    if (kind, index) != own:
        place = "cpu" if kind == _CPU else f"cuda:{index}"
        if copy is False:
            raise BufferError(
                f"copy=False, but the array is on {x.device}, not {place}"
            )
        x, copy = x.to(place), True
    consumer = (
        None if kind == _CPU or stream == _NO_ORDERING else stream or _LEGACY_STREAM
    )
    versioned = max_version is not None and max_version[0] >= 1
    return _core.to_capsule(x, consumer, versioned, bool(copy))
