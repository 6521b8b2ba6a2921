"""A whole nest in one .safetensors file."""

import numbers
import os
from typing import Any, TypeVar

from . import _core, _dtypes, _nests, random
from ._conversion import asarray
from ._core import Array, Key
from ._files import Path
from ._transforms import NO_GRADIENT

T = TypeVar("T")

# A sparse pattern is data, so it may not silently come from another nest.
_NOT_SAVED = tuple(kind for kind in NO_GRADIENT if kind is not _core.Pattern)
_NUMBERS = {
    bool: _dtypes.bool,
    numbers.Integral: _dtypes.int64,
    numbers.Real: _dtypes.float64,
    numbers.Complex: _dtypes.complex128,
}


def _stored(op: str, name: str, leaf: Any) -> Array | None:
    if isinstance(leaf, Key):
        return asarray(leaf.bits, _dtypes.uint64, device="cpu")
    if isinstance(leaf, _NOT_SAVED):
        return None
    for kind, dtype in _NUMBERS.items():
        if isinstance(leaf, kind):
            return asarray(leaf, dtype, device="cpu")
    if not hasattr(leaf, "__array__") and not hasattr(leaf, "__dlpack__"):
        raise _core.DTypeError(
            f"{op}: '{name}' is a '{type(leaf).__name__}'; put its arrays in a tuple, "
            "list, dict or dataclass"
        )
    return asarray(leaf)


def _entries(op: str, nest: Any) -> list[tuple[str, Array]]:
    entries = []

    def note(name: str, leaf: Any) -> None:
        if (x := _stored(op, name, leaf)) is not None:
            entries.append((name, x))

    _nests.map_named(note, nest)
    return entries


def save_snapshot(path: Path, nest: Any) -> None:
    """Writes each array, number and random key, under a name such as "layers.0.bias".

    If that fails, a file that was there stays whole.
    """
    _core.save_entries(os.fsencode(path), _entries("save_snapshot", nest))


def load_snapshot(path: Path, like: T) -> T:
    """A nest with the structure, devices and other leaves of `like`.

    Raises ValueError, and names the entry, if one is missing, is left over, or differs
    in shape or dtype.
    """
    entries = _entries("load_snapshot", like)
    arrays = _core.load_entries(os.fsencode(path), entries)
    loaded = {name: x for (name, _), x in zip(entries, arrays, strict=True)}

    def restored(name: str, leaf: Any) -> Any:
        if isinstance(leaf, Key):
            return random.key(int(loaded[name]))
        if isinstance(leaf, _NOT_SAVED):
            return leaf
        return loaded[name].item() if isinstance(leaf, numbers.Number) else loaded[name]

    result: T = _nests.map_named(restored, like)
    return result
