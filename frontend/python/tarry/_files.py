"""Reading and writing .npy, .npz and .safetensors files."""

import os
from collections.abc import Mapping
from typing import TypeAlias

from . import _core
from ._conversion import asarray
from ._core import Array
from ._types import ArrayLike, DeviceLike

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def _named(arrays: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not isinstance(arrays, Mapping) or not all(isinstance(k, str) for k in arrays):
        raise _core.DTypeError("expected a dict of arrays whose keys are strings")
    return {name: asarray(x) for name, x in arrays.items()}


def load(path: Path, name: str | None = None, *, device: DeviceLike = None) -> Array:
    """The array of a .npy file, or the only or the named one of an archive."""
    with _core.Scope(device):
        return _core.load(os.fsencode(path), name)


def load_all(path: Path, *, device: DeviceLike = None) -> dict[str, Array]:
    """Every array of a .npz or .safetensors file, by name."""
    with _core.Scope(device):
        return _core.load_all(os.fsencode(path))


def load_metadata(path: Path) -> dict[str, str]:
    """The text that a .safetensors file keeps beside its arrays."""
    return _core.load_metadata(os.fsencode(path))


def save(path: Path, x: ArrayLike) -> None:
    """Writes a .npy file at exactly `path`. If that fails, an old file stays whole."""
    _core.save(os.fsencode(path), asarray(x))


def savez(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Writes a .npz archive."""
    _core.savez(os.fsencode(path), _named(arrays))


def savez_compressed(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Writes a compressed .npz archive."""
    _core.savez_compressed(os.fsencode(path), _named(arrays))


def save_safetensors(
    path: Path,
    arrays: Mapping[str, ArrayLike],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes a .safetensors file. The format has no type for complex128."""
    _core.save_safetensors(os.fsencode(path), _named(arrays), dict(metadata or {}))
