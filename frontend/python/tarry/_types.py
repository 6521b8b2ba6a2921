"""What parameters take, for annotations."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from ._core import Array, Device


class SupportsDLPack(Protocol):
    def __dlpack_device__(self, /) -> Any: ...


ArrayLike: TypeAlias = Array | complex | SupportsDLPack | Sequence["ArrayLike"]
DeviceLike: TypeAlias = Device | str | None
Ints: TypeAlias = int | Sequence[int]
