"""Transforms of functions over nests: tuples, lists, dicts and dataclasses."""

import enum
import functools
import numbers
import types
from collections.abc import Callable
from typing import Any, TypeVar

from . import _core, _dtypes, _nests
from ._conversion import asarray
from ._core import Array
from ._registry import Function

T = TypeVar("T")

_stop_gradient = Function("stop_gradient")

# Leaves that hold no number. The gradient of each is None, or a string itself.
NO_GRADIENT = (
    *(types.NoneType, str, enum.Enum, _core.Key, _core.Device, _core.Operation),
    *(_core.Pattern, types.FunctionType, types.BuiltinFunctionType),
)


def map_arrays(function: Callable[..., Any], first: Any, /, *others: Any) -> Any:
    """A nest like `first`, of `function` applied to each of its arrays.

    The function also gets what the other nests have at the same place.
    """
    arrays, structure = _core.flatten(first)
    rest = map(structure.leaves_of, others)
    return structure.rebuild(list(map(function, arrays, *rest)))


def stop_gradient(x: T) -> T:
    """The same array or nest, through which no gradient flows."""
    return map_arrays(_stop_gradient, x)  # type: ignore[no-any-return]


def _differentiable(leaf: Any) -> Any:
    """Makes floats and other libraries' arrays Tarry's."""
    if isinstance(leaf, NO_GRADIENT):
        return leaf
    if isinstance(leaf, numbers.Integral):
        raise _core.DTypeError(
            f"cannot differentiate by the '{type(leaf).__name__}' {leaf}; "
            f"write {float(leaf)}, or pass it in another argument"
        )
    is_data = isinstance(leaf, numbers.Number) or hasattr(leaf, "__dlpack__")
    if not is_data:
        raise _core.DTypeError(
            f"cannot differentiate by a '{type(leaf).__name__}'; put its arrays in a "
            "tuple, list, dict or dataclass, or pass it in another argument"
        )
    return asarray(leaf)


def _flatten_inputs(op: str, nest: Any) -> tuple[list[Array], _core.Structure]:
    arrays, structure = _core.flatten(_core.map_leaves(_differentiable, nest))
    if not arrays:
        raise _core.DTypeError(f"{op}: there is no array or float to differentiate by")
    return arrays, structure


def _gradient_nest(structure: _core.Structure, gradients: list[Array]) -> Any:
    return _core.map_leaves(
        lambda leaf: leaf if isinstance(leaf, Array | str | _core.Pattern) else None,
        structure.rebuild(gradients),
    )


def value_and_grad(
    function: Callable[..., T], argnums: int | tuple[int, ...] = 0
) -> Callable[..., tuple[T, Any]]:
    """A function that returns `function`'s result and its gradient.

    The result is a float array with one element, or a tuple that begins with one. The
    gradient is a nest like the argument at `argnums`, or a tuple of them for a tuple.
    """
    positions = (argnums,) if isinstance(argnums, int) else tuple(argnums)
    if len(set(positions)) != len(positions) or min(positions, default=-1) < 0:
        raise _core.ValueError(f"grad: {argnums!r} are not distinct positions from 0")

    @functools.wraps(function, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[T, Any]:
        if max(positions) >= len(args):
            raise _core.ValueError(
                f"grad: differentiates by positional argument {max(positions)}, but "
                f"the call has {len(args)}"
            )
        arrays, structure = _flatten_inputs("grad", tuple(args[i] for i in positions))
        values = []

        def loss(given: list[Array]) -> list[Array]:
            passed = dict(zip(positions, structure.rebuild(given), strict=True))
            value = function(*(passed.get(i, x) for i, x in enumerate(args)), **kwargs)
            values.append(value)
            first = value[0] if isinstance(value, tuple | list) and value else value
            if not isinstance(first, Array):
                raise _core.DTypeError(
                    "grad: the function must return an array, or a tuple that begins "
                    f"with one, but gave a '{type(first).__name__}'"
                )
            return [first]

        gradients = _gradient_nest(structure, _core.gradients(loss, arrays))
        return values[0], gradients[0] if isinstance(argnums, int) else gradients

    return both


def grad(
    function: Callable[..., Any], argnums: int | tuple[int, ...] = 0
) -> Callable[..., Any]:
    """As `value_and_grad`, for the gradient alone."""
    both = value_and_grad(function, argnums)

    @functools.wraps(function, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        return both(*args, **kwargs)[1]

    return gradient


def _cotangents(given: list[Any], arrays: list[Array]) -> list[Array | None]:
    """Host data goes to the device of its array, and a number takes its dtype too."""
    return [
        g
        if g is None or isinstance(g, Array)
        else asarray(
            g, x.dtype if isinstance(g, int | float) else None, device=x.device
        )
        for g, x in zip(given, arrays, strict=True)
    ]


def check_gradients(
    function: Callable[[Any], Any],
    inputs: Any,
    step: float = 1e-6,
    tolerance: float = 1e-5,
) -> float:
    """Compares the gradient of `function(inputs)` with central differences.

    The inputs and the result are nests. The inputs are widened to 64-bit floats and
    moved along random directions. Gives the greatest relative difference, or raises
    ValueError and names the input if that passes `tolerance`.
    """
    with _core.Scope(_dtypes.float64):
        arrays, structure = _flatten_inputs("check_gradients", inputs)
    marks = [stop_gradient(x) for x in arrays]
    paths: dict[int, str] = {}
    _nests.map_named(
        lambda path, x: paths.setdefault(id(x), path), structure.rebuild(marks)
    )
    return _core.check_gradients(
        lambda given: _core.flatten(function(structure.rebuild(given)))[0],
        arrays,
        [paths[id(x)] for x in marks],
        step,
        tolerance,
    )


def vjp(function: Callable[..., T], /, *args: Any) -> tuple[T, Callable[[Any], Any]]:
    """`function(*args)`, and its pullback, which may be called many times.

    The pullback takes a nest like the result, in which None stands for zeros, and gives
    its product with the Jacobian: a nest like the argument, or a tuple for several.
    """
    arrays, inputs = _flatten_inputs("vjp", args)
    values = []

    def flat(given: list[Array]) -> list[Array]:
        values.append(function(*inputs.rebuild(given)))
        return _core.flatten(values[0])[0]

    flat_pullback = _core.pullback(flat, arrays)
    results, outputs = _core.flatten(values[0])
    alone = len(args) == 1

    def pullback(cotangent: Any) -> Any:
        given = _cotangents(outputs.leaves_of(cotangent), results)
        gradients = _gradient_nest(inputs, flat_pullback(given))
        return gradients[0] if alone else gradients

    return values[0], pullback


def custom_vjp(
    forward: Callable[..., T], backward: Callable[..., Any]
) -> Callable[..., T]:
    """`forward`, with `backward(cotangent, result, *args)` as its pullback.

    That returns what a pullback of `vjp` does, with None for an array that gets no
    gradient.
    """

    @functools.wraps(forward, updated=())
    def function(*args: Any) -> T:
        arrays, inputs = _core.flatten(args)
        value = forward(*stop_gradient(args))
        results, outputs = _core.flatten(value)
        if _core.is_recorded(results):
            raise _core.ValueError(
                "custom_vjp: the function captures an array that is being "
                "differentiated; pass it as an argument, or use stop_gradient"
            )
        if not _core.is_recorded(arrays):
            return value
        alone = len(args) == 1

        def rule(
            cotangents: list[Array], values: list[Array], given: list[Array]
        ) -> list[Array | None]:
            shares = backward(
                outputs.rebuild(cotangents),
                outputs.rebuild(values),
                *inputs.rebuild(given),
            )
            return _cotangents(inputs.leaves_of((shares,) if alone else shares), given)

        return outputs.rebuild(_core.with_rule(results, arrays, rule))  # type: ignore[no-any-return]

    return function
