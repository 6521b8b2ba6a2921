"""What parameters take, for annotations."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from ._core import Array, Device, DType


class SupportsDLPack(Protocol):
    def __dlpack_device__(self, /) -> Any: ...


class ForeignDType(Protocol):
    @property
    def isbuiltin(self) -> int: ...


ArrayLike: TypeAlias = Array | complex | SupportsDLPack | Sequence["ArrayLike"]
DeviceLike: TypeAlias = Device | str | None
DTypeLike: TypeAlias = DType | ForeignDType | type
Ints: TypeAlias = int | Sequence[int]
