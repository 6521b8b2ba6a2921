"""Loops and branches that are part of the graph.

Each function that they take is traced on stand-ins, and may capture arrays.
"""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from . import _core, _nests
from ._conversion import asarray
from ._core import Array
from ._operations import isdtype

T = TypeVar("T")


def is_inexact(x: Array) -> bool:
    return isdtype(x.dtype, ("real floating", "complex floating"))


class _Widened(Exception):
    """A number of the first carry has been given the type that the body makes of it."""


class Data:
    """A nest whose numbers and other libraries' arrays are now Tarry's arrays."""

    def __init__(self, nest: Any, beside: Any = ()) -> None:
        self._numbers: dict[int, Any] = {}
        device = next((x.device for x in _core.flatten((nest, beside))[0]), None)

        def convert(leaf: Any) -> Any:
            if isinstance(leaf, Array):
                return leaf
            is_weak = type(leaf) in (int, float, complex)
            if not isinstance(leaf, numbers.Number):
                return asarray(leaf) if hasattr(leaf, "__dlpack__") else leaf
            array = asarray(leaf, device=device)
            if is_weak:
                self._numbers[id(array)] = leaf
            return array

        self.arrays, self._structure = _core.flatten(_core.map_leaves(convert, nest))

    def rebuild(self, leaves: list[Any]) -> Any:
        return self._structure.rebuild(leaves)

    def matching(
        self, op: str, what: str, nest: Any, widens: bool = False
    ) -> list[Array]:
        """The arrays of a nest that must have this one's structure and types."""
        try:
            leaves = self._structure.leaves_of(nest)
        except _core.ValueError as error:
            raise _core.ValueError(f"{op}: {error}") from None
        given = [
            _beside(op, x, old) for x, old in zip(leaves, self.arrays, strict=True)
        ]
        widened = False
        for i, (old, new) in enumerate(zip(self.arrays, given, strict=True)):
            if (
                widens
                and old.dtype != new.dtype != _core.DType.bool
                and id(old) in self._numbers
            ):
                self._retype(i, new.dtype)
                widened = True
            elif not widened and (old.dtype, old.shape) != (new.dtype, new.shape):
                path = _nests.path_to(old, self.rebuild(self.arrays)) or ""
                kind = _core.DTypeError if old.shape == new.shape else _core.ShapeError
                raise kind(
                    f"{op}: {what.format(path, _type_text(old), _type_text(new))}"
                )
        if widened:
            raise _Widened
        return given

    def settled(self, trace: Callable[[], list[Array]]) -> list[Array]:
        """Traces again for as long as that gives the carry's numbers wider types."""
        while True:
            try:
                return trace()
            except _Widened:
                continue
            except _core.DTypeError as error:
                if "meets f64" not in str(error) or not self._double_floats():
                    raise

    def _double_floats(self) -> bool:
        places = [
            i
            for i, x in enumerate(self.arrays)
            if type(self._numbers.get(id(x))) is float
        ]
        for i in places:
            self._retype(i, _core.DType.float64)
        return bool(places)

    def _retype(self, i: int, dtype: _core.DType) -> None:
        old = self.arrays[i]
        self.arrays[i] = asarray(self._numbers.pop(id(old)), dtype, device=old.device)

    def carried(self, op: str, nest: Any) -> list[Array]:
        return self.matching(
            op, "carry{} starts as {}, but the body gives {}", nest, widens=True
        )


def _type_text(x: Array) -> str:
    return f"{x.dtype.name}{list(x.shape)}"


def _beside(op: str, x: Any, twin: Array) -> Array:
    """A number takes the type of its twin."""
    if x is None:
        raise _core.ValueError(f"{op}: a function gave None in place of an array")
    if isinstance(x, Array):
        return asarray(x)
    fits = type(x) is int or (type(x) is float and is_inexact(twin))
    return asarray(x, twin.dtype if fits else None, device=twin.device)


def _single(x: Any) -> Any:
    if isinstance(x, numbers.Integral) and not isinstance(x, bool):
        return int(x)
    return x if isinstance(x, bool | float | Array) else asarray(x)


def fori_loop(lower: Any, upper: Any, body: Callable[[Array, T], T], init: T) -> T:
    """`carry = body(i, carry)` for each i from `lower` up to `upper`.

    The bounds are integers or arrays, and `i` is an int64 array with no axes.
    """
    carry = Data(init, (lower, upper))

    def flat(given: list[Array]) -> list[Array]:
        return carry.carried("fori_loop", body(given[0], carry.rebuild(given[1:])))

    bounds = _single(lower), _single(upper)
    last: T = carry.rebuild(
        carry.settled(lambda: _core.fori_loop(*bounds, flat, carry.arrays))
    )
    return last


def while_loop(cond: Callable[[T], Any], body: Callable[[T], T], init: T) -> T:
    """`carry = body(carry)` for as long as `cond(carry)` is true."""
    carry = Data(init)

    def test(given: list[Array]) -> list[Array]:
        return [asarray(cond(carry.rebuild(given)))]

    def flat(given: list[Array]) -> list[Array]:
        return carry.carried("while_loop", body(carry.rebuild(given)))

    last: T = carry.rebuild(
        carry.settled(lambda: _core.while_loop(test, flat, carry.arrays))
    )
    return last


def scan(
    body: Callable[[T, Any], tuple[T, Any]],
    init: T,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[T, Any]:
    """`carry, y = body(carry, x)` for each x along the first axis of `xs`.

    Returns the last carry and the stacked ys. `xs` and `y` may be None.
    """
    each = Data(xs, init)
    carry = Data(init, each.arrays)
    count, stacked = len(carry.arrays), []

    def flat(given: list[Array]) -> list[Array]:
        pair = body(carry.rebuild(given[:count]), each.rebuild(given[count:]))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise _core.ValueError("scan: the body must return a pair, the carry and y")
        stacked.append(Data(pair[1]))
        return [*carry.carried("scan", pair[0]), *stacked[-1].arrays]

    results = carry.settled(
        lambda: _core.scan(flat, carry.arrays, each.arrays, length, reverse)
    )
    return carry.rebuild(results[:count]), stacked[-1].rebuild(results[count:])


def _branch(
    op: str, index: Any, branches: Sequence[Callable[..., Any]], operands: Any
) -> Any:
    given = Data(operands, index)
    first: list[Data] = []

    def flat(branch: Callable[..., Any]) -> Callable[[list[Array]], list[Array]]:
        def call(stand_ins: list[Array]) -> list[Array]:
            value = branch(*given.rebuild(stand_ins))
            if not first:
                first.append(Data(value))
            what = "result{} is {}, but another branch gives {}"
            return first[0].matching(op, what, value, widens=True)

        return call

    results = given.settled(
        lambda: _core.branch(
            op, _single(index), list(map(flat, branches)), given.arrays
        )
    )
    return first[0].rebuild(results)


def cond(
    pred: Any, if_true: Callable[..., T], if_false: Callable[..., T], *operands: Any
) -> T:
    """`if_true(*operands)` or `if_false(*operands)`, which give the same types."""
    result: T = _branch("cond", pred, [if_true, if_false], operands)
    return result


def switch(index: Any, branches: Sequence[Callable[..., T]], *operands: Any) -> T:
    """`branches[index](*operands)`, with the index clipped to their range."""
    result: T = _branch("switch", index, branches, operands)
    return result


def associative_scan(
    combine: Callable[[T, T], T], xs: T, axis: int = 0, reverse: bool = False
) -> T:
    """The running `combine(earlier, later)` along an axis. It must be associative."""
    data = Data(xs)
    count = len(data.arrays)

    def flat(given: list[Array]) -> list[Array]:
        value = combine(data.rebuild(given[:count]), data.rebuild(given[count:]))
        return Data(data.rebuild(given[:count])).matching(
            "associative_scan",
            "xs{} has parts of {}, but combining them gives {}",
            value,
        )

    result: T = data.rebuild(_core.associative_scan(flat, data.arrays, axis, reverse))
    return result
