"""Reading and setting all that a container or a dataclass holds."""

import collections
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

SEQUENCES = (tuple, list, set, frozenset, collections.deque)


def is_dataclass(x: object) -> bool:
    return dataclasses.is_dataclass(type(x))


def attributes(dataclass: Any) -> list[str]:
    """The names of those that are set, in slots or not."""
    fields = (field.name for field in dataclasses.fields(dataclass))
    names = dict.fromkeys([*fields, *getattr(dataclass, "__dict__", ())])
    return [name for name in names if hasattr(dataclass, name)]


def entries(holder: Any) -> dict[Any, Any] | None:
    """What it holds, by key, position or name. None if it is no container."""
    if isinstance(holder, dict):
        return dict(holder)
    if isinstance(holder, SEQUENCES):
        return dict(enumerate(holder))
    if is_dataclass(holder):
        return {name: getattr(holder, name) for name in attributes(holder)}
    return None


def has_changed(holder: Any, before: dict[Any, Any]) -> bool:
    now = entries(holder) or {}
    return list(now) != list(before) or any(now[k] is not before[k] for k in now)


def refill(holder: Any, contents: dict[Any, Any]) -> None:
    """Makes `contents` its entries."""
    if isinstance(holder, dict):
        holder.clear()
        for key, value in contents.items():
            holder[key] = value
    elif isinstance(holder, set):
        holder.clear()
        holder.update(contents.values())
    elif isinstance(holder, list | collections.deque):
        holder.clear()
        holder.extend(contents.values())
    else:
        for name in attributes(holder):
            if name not in contents:
                object.__delattr__(holder, name)
        for name, value in contents.items():
            object.__setattr__(holder, name, value)


def path_to(leaf: object, nest: Any) -> str | None:
    """How Python reaches that very object in the nest, as "['x'][0]", or None."""
    if nest is leaf:
        return ""
    for key, part in (entries(nest) or {}).items():
        if (rest := path_to(leaf, part)) is not None:
            return (f".{key}" if is_dataclass(nest) else f"[{key!r}]") + rest
    return None


def map_named(function: Callable[[str, Any], Any], nest: Any, path: str = "") -> Any:
    """A nest of `function(path, leaf)`, where a path is as in "layers.0.bias"."""
    parts = (
        entries(nest)
        if isinstance(nest, dict | tuple | list) or is_dataclass(nest)
        else None
    )
    if parts is None:
        return function(path, nest)
    mapped = {
        key: map_named(function, part, f"{path}.{key}" if path else str(key))
        for key, part in parts.items()
    }
    if isinstance(nest, tuple):
        return getattr(nest, "_make", type(nest))(mapped.values())
    refill(result := copy.copy(nest), mapped)
    return result
