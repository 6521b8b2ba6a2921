"""Finds the state that a function may read or write, other than its arguments' nests.

The search starts from the function's variables, and follows each attribute that any
code on the way names. So it may find more than a call uses, which at worst costs a
needless trace. guards.h checks the findings in each call.
"""

import builtins
import collections
import functools
import io
import operator
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from . import _bytecode, _core, _nests
from ._core import Array

# As in guards.h.
_ITEM, _ATTRIBUTE, _LENGTH, _TEST = range(4)

# Their code and their modules hold nothing of the program's.
_LIBRARIES = sys.stdlib_module_names | {
    *("tarry", "numpy", "torch", "jax", "jaxlib", "cupy", "pandas", "matplotlib")
}
_STATELESS = (types.NoneType, int, float, complex, str, bytes, range, slice, io.IOBase)
# Python calls these with no mention of their names.
_OPERATORS = frozenset(
    f"__{prefix}{name}__"
    for prefix in ("", "r", "i")
    for name in (
        *("call", "getitem", "setitem", "getattr", "iter", "next", "len", "contains"),
        *("bool", "float", "int", "index", "enter", "exit", "get", "array", "neg"),
        *("add", "sub", "mul", "truediv", "matmul", "pow"),
    )
)
_CONSTRUCTORS = frozenset({"__new__", "__init__", "__post_init__"})
# Past these, tracing each call is no slower than searching and comparing.
_MOST_FUNCTIONS = 2000
_MOST_BYTES = 1 << 24
# Attributes that are made on demand may lead on for ever.
_MOST_DEPTH = 64

_MISSING = object()


class _Place(NamedTuple):
    """A variable or an attribute, with the value that it had."""

    kind: int
    owner: Any
    key: Any
    value: Any

    def current(self) -> Any:
        if self.kind == _ITEM:
            return self.owner.get(self.key, _MISSING)
        try:
            return getattr(self.owner, self.key)
        except (AttributeError, ValueError):  # The second is an empty cell's.
            return _MISSING

    def restore(self) -> None:
        if isinstance(self.owner, types.MappingProxyType):
            return
        if self.value is _MISSING:
            (operator.delitem if self.kind == _ITEM else delattr)(self.owner, self.key)
        else:
            put: Any = operator.setitem if self.kind == _ITEM else setattr
            put(self.owner, self.key, self.value)


def _is_library(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


def _bytes_of(x: Any) -> bytes:
    return bytes(x.tobytes() if hasattr(x, "tobytes") else x)


def _has_bytes(x: Any, expected: bytes) -> bool:
    return _bytes_of(x) == expected


def _generator_state(x: Any) -> Callable[[], str] | None:
    """What reads its state, if it is Python's, NumPy's or PyTorch's generator."""
    for kind in type(x).__mro__:
        match kind.__module__.partition(".")[0], kind.__name__:
            case "random", "Random":
                return lambda: repr(kind.getstate(x))  # type: ignore[attr-defined]
            case "numpy", "Generator":
                return lambda: repr(x.bit_generator.state)
            case "numpy", "RandomState":
                return lambda: repr(x.get_state(legacy=False))
            case "torch", "Generator":
                return lambda: repr(x.get_state().tolist())
    return None


class State:
    """What can be reached from `roots`, as it is now."""

    def __init__(self, roots: Iterable[Any]) -> None:
        # Something may change with no sign, so each call must be traced.
        self.volatile = False
        self._places: list[_Place] = []
        self._tallies: list[_Place] = []
        self._containers: list[tuple[Any, dict[Any, Any]]] = []
        self._logs: list[tuple[Any, dict[Any, Any]]] = []  # Those that tallies hold.
        self._buffers: list[tuple[Any, bytes]] = []
        self._arrays: list[tuple[Array, Array]] = []
        self._generators: list[tuple[Callable[[], str], str]] = []

        self._names = set(_OPERATORS)
        self._assigned: set[str] = set()
        self._reflects = False
        self._functions = 0
        self._seen: dict[int, Any] = {}
        # Each with the names that have been looked up in it.
        self._objects: list[tuple[Any, set[str]]] = []
        self._pending = list(roots)
        self._search()

    def guards(self, roots: list[Any]) -> _core.Guards:
        guards: list[tuple[Any, ...]] = list(self._places)
        for holder, contents in self._containers:
            if isinstance(holder, set):
                guards.append((_TEST, holder, operator.eq, frozenset(holder)))
                continue
            guards.append((_LENGTH, holder, None, len(contents)))
            guards += [(_ITEM, holder, *entry) for entry in contents.items()]
        guards += [(_TEST, x, _has_bytes, data) for x, data in self._buffers]
        return _core.Guards(roots, guards, _MISSING)

    def identities(self) -> frozenset[int]:
        """Those of all that was reached."""
        return frozenset(self._seen)

    def has_changed(self) -> bool:
        """Tallies do not count."""
        return (
            any(place.current() is not place.value for place in self._places)
            or any(_nests.has_changed(*each) for each in self._containers)
            or not all(_has_bytes(*each) for each in self._buffers)
            or not all(_core.are_same(*each) for each in self._arrays)
            or any(read() != state for read, state in self._generators)
        )

    def writes(self) -> Iterator[tuple[str, Any, Callable[[], None]]]:
        """For each change, what was changed, its new value, and how to undo it."""
        for place in self._places + self._tallies:
            if (value := place.current()) is not place.value:
                is_cell = isinstance(place.owner, types.CellType)
                name = "a variable that it captures" if is_cell else repr(place.key)
                yield name, value, place.restore
        for holder, contents in self._containers + self._logs:
            if _nests.has_changed(holder, contents):
                undo = functools.partial(_nests.refill, holder, contents)
                yield f"a {type(holder).__name__} that it captures", holder, undo
        for x, before in self._arrays:
            if not _core.are_same(x, before):
                undo = functools.partial(_core.rebind, x, before)
                yield "an array that it captures", x, undo

    def _search(self) -> None:
        for _ in range(_MOST_DEPTH):
            while self._pending:
                x = self._pending.pop()
                if x is not _MISSING and id(x) not in self._seen:
                    self._seen[id(x)] = x
                    self._visit(x)
            for x, done in self._objects:
                self._look_into(x, done)
            if not self._pending:
                return
        self.volatile = True

    def _visit(self, x: Any) -> None:
        kind = type(x)
        if issubclass(kind, _STATELESS):
            return
        if kind is Array:
            if not _core.is_donated(x):
                self._arrays.append((x, _core.alias(x)))
        elif x is os.environ or x is os.getenv:
            self._pending.append(vars(os.environ)["_data"])
        elif kind is types.FunctionType:
            self._visit_function(x)
        elif issubclass(kind, types.MethodType | types.BuiltinFunctionType):
            self._pending += [x.__self__, getattr(x, "__func__", None)]
            self.volatile |= x.__module__ == "time"
        elif issubclass(kind, functools.partial):
            self._pending += [x.func, x.args, x.keywords]
        elif issubclass(kind, property):
            self._pending += [x.fget, x.fset]
        elif read := _generator_state(x):
            self._generators.append((read, read()))
        elif not self._visit_data(x):
            self._visit_object(x)

    def _visit_data(self, x: Any) -> bool:
        """Whether it is another library's array."""
        kind = type(x)
        library = kind.__module__.partition(".")[0]
        if library in ("jax", "jaxlib"):  # Its arrays never change.
            return True
        if hasattr(kind, "tobytes") or kind is bytearray:
            if library != "cupy" and getattr(x, "nbytes", 0) <= _MOST_BYTES:
                self._buffers.append((x, _bytes_of(x)))
                return True
        elif not hasattr(kind, "__dlpack__") and library != "pandas":
            return False
        self.volatile = True
        return True

    def _visit_object(self, x: Any) -> None:
        kind = type(x)
        if issubclass(kind, (dict, *_nests.SEQUENCES)):
            contents = _nests.entries(x) or {}
            self._pending += contents.values()
            if not isinstance(x, tuple | frozenset):
                self._containers.append((x, contents))
            if kind.__module__ == "builtins":
                return
        self.volatile |= hasattr(kind, "__next__")
        if _is_library(kind.__module__) and not isinstance(x, type | types.ModuleType):
            # Wrappers of functions, such as staticmethod and cached_property.
            self._pending += [getattr(x, n, None) for n in ("__wrapped__", "func")]
        self._objects.append((x, set()))

    def _visit_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if _is_library(function.__globals__.get("__name__")):
            self._pending += [_cell(cell).value for cell in cells.values()]
            return
        self._functions += 1
        if self._functions > _MOST_FUNCTIONS:
            self.volatile = True
            return
        names = _bytecode.names_in(code)
        self._names |= names.attributes
        self._assigned |= names.assigned
        self._reflects |= names.reflects
        self._pending += [function.__defaults__, function.__kwdefaults__]
        self._pending += map(sys.modules.get, sorted(names.modules))
        self._objects.append((function, set()))
        for name, cell in cells.items():
            self._note(_cell(cell), names.cells.get(name, False))
        for name, is_tally in names.globals.items():
            value = function.__globals__.get(name, _MISSING)
            if value is not _MISSING or not hasattr(builtins, name):
                self._note(_Place(_ITEM, function.__globals__, name, value), is_tally)

    def _note(self, place: _Place, is_tally: bool = False) -> None:
        value = place.value
        if is_tally and isinstance(value, int | list | dict | set | collections.deque):
            self._tallies.append(place)
            if (contents := _nests.entries(value)) is not None:
                self._logs.append((value, contents))
        else:
            self._places.append(place)
            self._pending.append(value)

    def _look_into(self, x: Any, done: set[str]) -> None:
        if isinstance(x, types.ModuleType) and _is_library(x.__name__):
            self._look_into_library(x, done)
            return
        is_class = isinstance(x, type)
        if is_class and _is_library(x.__module__):
            return
        try:
            own = {} if is_class else object.__getattribute__(x, "__dict__")
        except AttributeError:
            own = getattr(x, "__dict__", {})
        classes = x.__mro__ if is_class else type(x).__mro__
        names = self._names | _CONSTRUCTORS if is_class else self._names
        if self._is_read_whole(x):
            # A type alias gives a new view of its class's variables each time.
            if own and isinstance(own, dict) and id(own) not in self._seen:
                self._pending.append(own)
            mine = (c for c in classes if not _is_library(c.__module__))
            names = names | {n for c in mine for n in vars(c) if n[:2] != "__"}
        for name in sorted(names - done):
            if self._look_up(x, own, classes, name):
                done.add(name)

    def _is_read_whole(self, x: Any) -> bool:
        """Whether code that does not name its attributes may use them."""
        kind = type(x)
        return (
            self._reflects
            or _nests.is_dataclass(x)
            or kind.__module__ == "collections"
            or hasattr(kind, "__getattr__")
        )

    def _look_up(self, x: Any, own: Any, classes: Iterable[type], name: str) -> bool:
        """Whether there is anything to watch under that name."""
        source = next((c for c in classes if name in vars(c)), None)
        found = _MISSING if source is None else vars(source)[name]
        if source is not None and _is_library(source.__module__) and name not in own:
            return False
        is_slot = isinstance(found, types.MemberDescriptorType)
        if hasattr(type(found), "__get__") and not is_slot:
            self._note(_Place(_ITEM, vars(source), name, found))
            if own:
                self._note(_Place(_ITEM, own, name, own.get(name, _MISSING)))
        elif name in own or source is not None or name in self._assigned:
            place = _Place(_ATTRIBUTE, x, name, None)
            self._note(place._replace(value=place.current()))
        else:
            return False
        return True

    def _look_into_library(self, module: types.ModuleType, done: set[str]) -> None:
        """Finds only its generators and clocks, and the environment."""
        for name in sorted((self._names | {"default_generator"}) - done):
            # NumPy imports this one on first use.
            lazy = name == "random"
            x = getattr(module, name, None) if lazy else vars(module).get(name)
            done.add(name)
            if (
                x is os.environ
                or x is os.getenv
                or isinstance(x, types.ModuleType | types.BuiltinFunctionType)
                or (x is not None and _generator_state(x := getattr(x, "__self__", x)))
            ):
                self._pending.append(x)


def _cell(cell: types.CellType) -> _Place:
    place = _Place(_ATTRIBUTE, cell, "cell_contents", None)
    return place._replace(value=place.current())
