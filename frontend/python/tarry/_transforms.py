"""Transforms of functions over nests: tuples, lists and dicts of arrays."""

import functools
import numbers
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from . import _core
from ._conversion import asarray
from ._core import Array
from ._registry import Function

T = TypeVar("T")

_stop_gradient = Function("stop_gradient")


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


def _parameters(
    function: Callable[..., Any],
    positions: int | Iterable[int],
    names: str | Iterable[str],
) -> set[int | str]:
    """Some parameters by both position and name, since a call may use either."""
    chosen: set[int | str] = {positions} if isinstance(positions, int) else {*positions}
    if not all(isinstance(i, int) and i >= 0 for i in chosen):
        raise _core.ValueError(f"compile: positions count from 0, unlike {positions!r}")
    chosen |= {names} if isinstance(names, str) else {*names}
    if not chosen:
        return chosen
    import inspect

    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        return chosen
    known: set[int | str] = set()
    for position, parameter in enumerate(parameters):
        if parameter.kind is parameter.VAR_POSITIONAL:
            known |= {i for i in chosen if isinstance(i, int)}
        elif parameter.kind is parameter.VAR_KEYWORD:
            known |= {name for name in chosen if isinstance(name, str)}
        elif parameter.kind is parameter.KEYWORD_ONLY:
            known.add(parameter.name)
        else:
            both: set[int | str] = {position, parameter.name}
            known |= both
            if chosen & both:
                chosen |= both
    if unknown := chosen - known:
        raise _core.ValueError(
            f"compile: the function has no parameter {unknown.pop()!r}"
        )
    return chosen


def compile(
    function: Callable[..., T],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
) -> Callable[..., T]:
    """A function that traces `function` once for each signature, and then replays it.

    Arrays, random keys, ints and floats are run-time values, wherever they are in the
    arguments. A number arrives as an array with no axes, and is promoted as a number
    is. Anything else, and all of a static argument, is part of the signature and must
    be hashable. What the function captures is constant.

    A result may be written over the arrays of a donated argument, which cannot be used
    after a call that succeeds.
    """
    if not callable(function):
        raise _core.DTypeError(f"compile: expected a function, but got {function!r}")
    static = _parameters(function, static_argnums, static_argnames)
    donated = _parameters(function, donate_argnums, donate_argnames)
    if static & donated:
        raise _core.ValueError("compile: an argument cannot be both static and donated")
    traces = _core.Traces(static, donated)

    @functools.wraps(function, updated=())
    def compiled(*args: Any, **kwargs: Any) -> T:
        return traces.call(function, args, kwargs)

    return compiled


def _differentiable(leaf: Any) -> Any:
    """Makes floats and other libraries' arrays Tarry's. Other leaves are constants."""
    if isinstance(leaf, numbers.Integral):
        raise _core.DTypeError(
            f"cannot differentiate by the '{type(leaf).__name__}' {leaf}; "
            f"write {float(leaf)}, or pass it in another argument"
        )
    is_data = isinstance(leaf, numbers.Number) or hasattr(leaf, "__dlpack__")
    return asarray(leaf) if is_data else leaf


def _flatten_inputs(op: str, nest: Any) -> tuple[list[Array], _core.Structure]:
    arrays, structure = _core.flatten(_core.map_leaves(_differentiable, nest))
    if not arrays:
        raise _core.DTypeError(f"{op}: there is no array or float to differentiate by")
    return arrays, structure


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

        gradients = structure.rebuild(_core.gradients(loss, arrays))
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
        gradients = inputs.rebuild(flat_pullback(given))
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
