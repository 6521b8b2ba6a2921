"""vmap, forward mode, Jacobians and checkpoints, for functions over nests."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from . import _core, _nests
from ._control import Data, is_inexact
from ._conversion import asarray
from ._core import Array
from ._operations import zeros_like
from ._transforms import _cotangents, _flatten_inputs, custom_vjp, vjp

T = TypeVar("T")


class _Flat:
    """A function of nests as one of lists of arrays. It keeps its last result."""

    def __init__(
        self, function: Callable[..., Any], arguments: _core.Structure
    ) -> None:
        self._function, self._arguments = function, arguments

    def __call__(self, arrays: list[Array]) -> list[Array]:
        self.result = Data(self._function(*self._arguments.rebuild(arrays)))
        return self.result.arrays


def _axes(name: str, axes: Any, nest: Any) -> list[int | None]:
    """An axis for each array of the nest, from axes for some of its containers."""
    if axes is None or isinstance(axes, int):
        return [axes] * len(_core.flatten(nest)[0])
    ours, theirs = _nests.entries(axes), _nests.entries(nest)
    if ours is None or theirs is None or ours.keys() != theirs.keys():
        raise _core.ValueError(
            f"vmap: {name} has {axes!r} for a '{type(nest).__name__}' "
            "of other lengths or keys"
        )
    # Numbering the arrays finds their places, whatever the order of the keys.
    arrays, structure = _core.flatten(nest)
    numbered = _nests.entries(structure.rebuild(list(range(len(arrays))))) or {}
    found: dict[int, int | None] = {}
    for key, part in theirs.items():
        places = _core.flatten(part)[1].leaves_of(numbered[key])
        found |= zip(places, _axes(name, ours[key], part), strict=True)
    return [found[i] for i in range(len(arrays))]


def vmap(
    function: Callable[..., T], in_axes: Any = 0, out_axes: Any = 0
) -> Callable[..., T]:
    """Applies `function` to each item along an axis, and stacks the results.

    Each of `in_axes` and `out_axes` is an axis, None, or a nest of those. Keyword
    arguments are mapped along their first axis.
    """

    @functools.wraps(function, updated=())
    def mapped(*args: Any, **kwargs: Any) -> T:
        given = _core.map_leaves(
            lambda x: (
                asarray(x)
                if hasattr(x, "__dlpack__") and not isinstance(x, Array)
                else x
            ),
            (args, kwargs),
        )
        arrays, structure = _core.flatten(given)
        flat = _Flat(lambda args, kwargs: function(*args, **kwargs), structure)

        @functools.cache
        def of_results() -> list[int | None]:
            return _axes("out_axes", out_axes, flat.result.rebuild(flat.result.arrays))

        axes = _axes("in_axes", (in_axes, 0), given)
        results = _core.vmap(flat, arrays, axes, lambda i: of_results()[i])
        result: T = flat.result.rebuild(results)
        return result

    return mapped


def jvp(
    function: Callable[..., T], primals: Sequence[Any], tangents: Sequence[Any]
) -> tuple[T, T]:
    """`function(*primals)`, and its derivative in the direction of `tangents`."""
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise _core.DTypeError(
            "jvp: primals and tangents are tuples, with one item for each argument"
        )
    arrays, structure = _flatten_inputs("jvp", tuple(primals))
    given = _cotangents(structure.leaves_of(tuple(tangents)), arrays)
    directions = [
        zeros_like(x) if t is None else t for t, x in zip(given, arrays, strict=True)
    ]
    flat = _Flat(function, structure)
    results = _core.jvp(flat, arrays, directions)
    return flat.result.rebuild(flat.result.arrays), flat.result.rebuild(results)


def custom_jvp(forward: Callable[..., T], rule: Callable[..., T]) -> Callable[..., T]:
    """`forward`, with `rule(tangent, result, *args)` as its derivative.

    `tangent` is like the argument, or a tuple for several. The rule must be linear in
    it, and gradients come from its transpose.
    """

    def backward(cotangent: Any, result: Any, *args: Any) -> Any:
        arrays, nest = _core.flatten(args[0] if len(args) == 1 else args)
        moving = {i: zeros_like(x) for i, x in enumerate(arrays) if is_inexact(x)}

        def spread(some: dict[int, Array]) -> Any:
            return nest.rebuild([some.get(i) for i in range(len(arrays))])

        _, pullback = vjp(lambda some: rule(spread(some), result, *args), moving)
        return spread(pullback(cotangent))

    return custom_vjp(forward, backward)


def _jacobian(
    function: Callable[..., Any], argnums: int | tuple[int, ...], forward: bool
) -> Callable[..., Any]:
    positions = (argnums,) if isinstance(argnums, int) else tuple(argnums)
    name = "jacfwd" if forward else "jacrev"

    @functools.wraps(function, updated=())
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        if len(set(positions)) != len(positions) or not all(
            0 <= i < len(args) for i in positions
        ):
            raise _core.ValueError(
                f"{name}: {argnums!r} are not distinct positions "
                f"among {len(args)} arguments"
            )

        def of_some(*chosen: Any) -> Any:
            passed = dict(zip(positions, chosen, strict=True))
            return function(*(passed.get(i, x) for i, x in enumerate(args)), **kwargs)

        arrays, structure = _flatten_inputs(name, tuple(args[i] for i in positions))
        flat = _Flat(of_some, structure)
        blocks = _core.jacobian(flat, arrays, forward)
        starts = range(0, len(blocks), len(arrays))
        rows = [structure.rebuild(blocks[i : i + len(arrays)]) for i in starts]
        return flat.result.rebuild(
            [row[0] if isinstance(argnums, int) else row for row in rows]
        )

    return jacobian


def jacfwd(
    function: Callable[..., Any], argnums: int | tuple[int, ...] = 0
) -> Callable[..., Any]:
    """The Jacobian, at the cost of a pass for each element of the argument.

    It is a nest like the result, of nests like the argument. Each array has the axes
    of the one and then of the other.
    """
    return _jacobian(function, argnums, True)


def jacrev(
    function: Callable[..., Any], argnums: int | tuple[int, ...] = 0
) -> Callable[..., Any]:
    """As `jacfwd`, at the cost of a pass for each element of the result."""
    return _jacobian(function, argnums, False)


def hessian(
    function: Callable[..., Any], argnums: int | tuple[int, ...] = 0
) -> Callable[..., Any]:
    """The Jacobian of the Jacobian."""
    return jacfwd(jacrev(function, argnums), argnums)


def checkpoint(function: Callable[..., T]) -> Callable[..., T]:
    """`function`, whose gradient computes it again and so keeps only its arguments."""

    @functools.wraps(function, updated=())
    def saving(*args: Any, **kwargs: Any) -> T:
        arrays, structure = _core.flatten((args, kwargs))
        flat = _Flat(lambda args, kwargs: function(*args, **kwargs), structure)
        results = _core.checkpoint(flat, arrays)
        result: T = flat.result.rebuild(results)
        return result

    return saving
