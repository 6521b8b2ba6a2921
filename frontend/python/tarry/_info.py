"""The array API standard's inspection functions."""

from typing import Any

from . import _core, _operations
from ._core import Device, DType
from ._dtypes import _BITS
from ._types import DeviceLike

__array_api_version__ = "2025.12"

# 2021.12 and its successors are subsets of the latest.
VERSIONS = tuple(f"{year}.12" for year in range(2021, 2026))


class Info:
    """What Tarry supports. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """The standard's optional features."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core.MAX_RANK,
        }

    def default_device(self) -> Device:
        """Where this thread creates arrays."""
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        """The CPU, then each usable GPU."""
        return tuple(_core.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """The dtypes that Python's numbers become."""
        _check(device)
        real = _core.default_float()
        wide = real is DType.float64
        return {
            "real floating": real,
            "complex floating": DType.complex128 if wide else DType.complex64,
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes of a kind. It has no floats narrower than float32."""
        _check(device)
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype not in (DType.float16, *_BITS)
            and (kind is None or _operations.isdtype(dtype, kind))
        }


def _check(device: DeviceLike) -> None:
    if device is not None:
        Device(device)


def __array_namespace_info__() -> Info:
    """What Tarry supports, in the array API standard's form."""
    return Info()
