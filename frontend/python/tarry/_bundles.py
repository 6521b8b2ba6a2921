"""Functions compiled ahead of time into one file, which runs with no compiler."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core, _dtypes, _nests
from ._conversion import asarray
from ._core import Array

Function = Callable[..., Any]
Parameters = Mapping[str, Any]


def _leaves(nest: Any, path: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}

    def add(name: str, leaf: Any) -> None:
        if name in found:
            raise _core.ValueError(f"two arrays of a nest have the path {name!r}")
        if leaf is not None:
            found[name] = leaf

    _nests.map_named(add, nest, path)
    return found


def _flat(
    name: str, function: Function, parameters: Parameters
) -> tuple[str, list[tuple[str, str]], Function]:
    types = {
        path: x if isinstance(x, str) else _core.type_text([asarray(x)])
        for path, x in _leaves(dict(parameters)).items()
    }

    def call(arrays: list[Array]) -> tuple[list[str], list[Array]]:
        given = dict(zip(types, arrays, strict=True))
        arguments = _nests.map_named(lambda path, _: given.get(path), dict(parameters))
        results = _leaves(function(*arguments.values()))
        return list(results), [asarray(y) for y in results.values()]

    return name, list(types.items()), call


def export_bundle(
    path: str | os.PathLike[str],
    functions: Function | Mapping[str, Function | tuple[Function, Parameters]],
    parameters: Parameters | None = None,
    *,
    targets: str | Iterable[str],
    axes: Mapping[str, range | tuple[int, ...]] | None = None,
) -> None:
    """Compiles functions for some targets, into a file that `Bundle` opens.

    `functions` is one, which is named "main", or a dict of them. `parameters` gives
    each argument's name and type, such as {"x": "f32[batch, 768]"}. An array stands
    for its own type, and a nest of either for a nest. In the dict, a pair gives a
    function parameters of its own.

    `axes` gives the least and the most of each variable size, and perhaps a step. A
    target is a GPU such as "sm_90", an instruction set such as "x86-64-v3", or "cpu"
    for all of those. What a function captures is stored with it.
    """
    named = functions if isinstance(functions, Mapping) else {"main": functions}
    flat = [
        _flat(name, *(f if isinstance(f, tuple) else (f, parameters or {})))
        for name, f in named.items()
    ]
    ranges = []
    for name, sizes in (axes or {}).items():
        if isinstance(sizes, range) and sizes:
            sizes = (sizes[0], sizes[-1], sizes.step)
        if len(sizes) not in (2, 3):
            raise _core.ValueError(
                f"export: the axis {name!r} takes (least, most), not {sizes!r}"
            )
        ranges.append((name, sizes[0], sizes[1], (*sizes, 1)[2]))
    chosen = [targets] if isinstance(targets, str) else list(targets)
    _core.export_bundle(os.fsencode(path), flat, chosen, ranges)


def _rebuild(results: dict[str, Any]) -> Any:
    """The nest with these paths, in dicts, and in tuples where keys count up."""
    if "" in results:
        return results[""]
    parts: dict[str, dict[str, Any]] = {}
    for path, y in results.items():
        head, _, rest = path.partition(".")
        parts.setdefault(head, {})[rest] = y
    if any("" in part and len(part) > 1 for part in parts.values()):
        return results
    nest = {head: _rebuild(part) for head, part in parts.items()}
    counts_up = list(nest) == [str(i) for i in range(len(nest))]
    return tuple(nest.values()) if counts_up else nest


class _BundledFunction:
    def __init__(self, bundle: _core.OpenBundle, name: str) -> None:
        self._bundle = bundle
        self._function = bundle.function(name)
        self.parameters = dict(self._function.parameters())
        self._results = self._function.results()
        self._names = list(dict.fromkeys(p.split(".")[0] for p in self.parameters))
        self._is_flat = self._names == list(self.parameters)

    def _arrays(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Array]:
        given = dict(zip(self._names, args, strict=False))
        if len(args) > len(self._names) or given.keys() & kwargs.keys():
            raise _core.ValueError(f"the function takes ({', '.join(self._names)})")
        leaves: dict[str, Any] = {}
        for name, x in (given | kwargs).items():
            leaves |= {name: x} if name in self.parameters else _leaves(x, name)
        for path in sorted(leaves.keys() ^ self.parameters.keys()):
            problem = "unknown" if path in leaves else "missing"
            raise _core.ValueError(f"the argument {path!r} is {problem}")
        arrays = (x for x in leaves.values() if isinstance(x, Array))
        device = next((x.device for x in arrays), None) or self._bundle.device()
        return [
            _converted(leaves[path], type_, device)
            for path, type_ in self.parameters.items()
        ]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        plain = self._is_flat and len(args) == len(self._names) and not kwargs
        for x in args:
            plain = plain and type(x) is Array
        arrays = self._function.call(
            list(args) if plain else self._arrays(args, kwargs)
        )
        if self._results == [""]:
            return arrays[0]
        return _rebuild(dict(zip(self._results, arrays, strict=True)))


def _converted(x: Any, type_: str, device: _core.Device) -> Array:
    """Numbers and lists have no dtype of their own. Only the CPU needs no compiler."""
    if isinstance(x, Array):
        return x
    if hasattr(x, "dtype"):
        foreign = getattr(x, "__dlpack_device__", lambda: (1, 0))()[0] != 1
        return asarray(x) if foreign else asarray(x, device="cpu").to_device(device)
    dtype = getattr(_dtypes, type_.partition("[")[0].strip())
    return asarray(x, dtype, device="cpu").to_device(device)


class Bundle:
    """The functions in a file from `export_bundle`, by name.

    A bundle holds machine code, and calling it runs that code. Open only those that
    you would run as programs.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._bundle = _core.OpenBundle(os.fsencode(path))
        self._functions: dict[str, _BundledFunction] = {}

    @property
    def functions(self) -> list[str]:
        return self._bundle.functions()

    @property
    def targets(self) -> list[str]:
        return self._bundle.targets()

    @property
    def device(self) -> _core.Device:
        """Where arguments go that are not yet Tarry's arrays."""
        return self._bundle.device()

    def __getitem__(self, name: str) -> _BundledFunction:
        if name not in self._functions:
            self._functions[name] = _BundledFunction(self._bundle, name)
        return self._functions[name]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Calls the only function."""
        return self[""](*args, **kwargs)
