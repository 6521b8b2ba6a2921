"""NumPy's functions on Tarry's arrays, through its two dispatch protocols.

What Tarry has runs in Tarry. Anything else runs in NumPy, on copies.
"""

import functools
from collections.abc import Callable, Collection
from typing import Any

from . import _core
from ._core import Array, DType
from ._registry import Function

# NumPy's name, and after a colon Tarry's where that differs.
_UFUNCS = """
    add subtract multiply divide floor_divide remainder power:pow maximum minimum
    copysign arctan2:atan2 hypot logaddexp nextafter equal not_equal less less_equal
    greater greater_equal logical_and logical_or logical_xor logical_not bitwise_and
    bitwise_or bitwise_xor invert:bitwise_invert left_shift:bitwise_left_shift
    right_shift:bitwise_right_shift negative positive absolute:abs square sign isnan
    isinf isfinite signbit floor ceil trunc rint:round sqrt exp expm1 log log1p log2
    log10 sin cos tan arcsin:asin arccos:acos arctan:atan sinh cosh tanh arcsinh:asinh
    arccosh:acosh arctanh:atanh conjugate:conj matmul vecdot reciprocal erf erfc
"""
# Their results are floats in one library and integers in the other.
_OF_FLOATS_ONLY = ("reciprocal", "rint")

# The same, with the parameters in NumPy's order. Tarry lacks those that are "-".
_FUNCTIONS = {
    "sum prod": "x axis dtype - keepdims",
    "max min amax:max amin:min": "x axis - keepdims initial",
    "argmax argmin any all": "x axis - keepdims",
    "mean": "x axis - - keepdims",
    "var std": "x axis - - ddof keepdims",
    "median": "x axis - - keepdims",
    "quantile": "x q axis - - - keepdims",
    "norm": "x - axis keepdims",
    "count_nonzero": "x axis keepdims",
    "cumsum cumprod": "x axis dtype",
    "zeros_like ones_like empty_like": "x dtype",
    "full_like": "x fill_value dtype",
    "real imag angle ravel nonzero matrix_transpose": "x",
    "round around:round": "x decimals",
    "squeeze expand_dims flip sort argsort": "x axis",
    "reshape broadcast_to": "x shape",
    "transpose": "x axes",
    "swapaxes": "x axis1 axis2",
    "moveaxis": "x source destination",
    "roll": "x shift axis",
    "tile": "x repetitions",
    "repeat": "x repeats axis",
    "pad": "x pad_width - constant_values",
    "take take_along_axis": "x indices axis",
    "split": "x indices_or_sections axis",
    "concatenate:concat stack": "arrays axis",
    "hstack vstack": "arrays",
    "tril triu diag": "x k",
    "diagonal trace": "x offset axis1 axis2",
    "dot inner outer kron": "x1 x2",
    "tensordot": "x1 x2 axes",
    "diff": "x n axis prepend append",
    "where": "condition x1 x2",
    "clip": "x min max",
    "convolve correlate": "a v mode",
    "trapezoid": "y x dx axis",
    "interp": "x xp fp left right",
    "isclose": "a b rtol atol equal_nan",
    "searchsorted": "x1 x2 side sorter",
}
# The same for NumPy's submodules.
_EXTENSIONS = {
    "linalg.solve": "x1 x2",
    "linalg.inv linalg.det linalg.slogdet linalg.svdvals": "x",
    "linalg.cholesky": "x upper",
    "linalg.eigh linalg.eigvalsh": "x UPLO",
    "linalg.svd": "x full_matrices",
    "linalg.matrix_power": "x n",
    "fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft": "x n axis norm",
    "fft.fftn fft.ifftn fft.rfftn fft.irfftn": "x s axes norm",
    "fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2": "x s axes norm",
    "fft.fftshift fft.ifftshift": "x axes",
}
_WORDS = ("side", "mode", "norm", "UPLO")
_OF_THE_SHAPE = ("shape", "ndim", "size")
_WRITERS = ("copyto", "put", "put_along_axis", "putmask", "place", "fill_diagonal")


def _named(names: str) -> dict[str, Function]:
    pairs = (name.split(":") for name in names.split())
    return {pair[0]: Function(pair[-1]) for pair in pairs}


@functools.cache
def _ufuncs() -> dict[str, Function]:
    return _named(_UFUNCS)


@functools.cache
def _functions() -> dict[str, tuple[Function, list[str]]]:
    return {
        name: (function, parameters.split())
        for names, parameters in (_FUNCTIONS | _EXTENSIONS).items()
        for name, function in _named(names).items()
    }


def _leaves(nest: Any) -> list[Any]:
    leaves: list[Any] = []
    _core.map_leaves(leaves.append, nest)
    return leaves


def _is_operand(x: Any) -> bool:
    import numpy

    if type(x) is numpy.ndarray or isinstance(x, numpy.generic):
        return x.dtype.name in DType.__members__
    return x is None or isinstance(x, Array | DType | int | float | complex | range)


def _has_floats(leaves: list[Any]) -> bool:
    dtypes = (x.dtype.name for x in leaves if hasattr(x, "dtype"))
    return any("float" in name or "complex" in name for name in dtypes)


def _in_tarry(function: Function, leaves: list[Any], args: Any, kwargs: Any) -> Any:
    if _has_floats(leaves):
        return function(*args, **kwargs)
    with _core.Scope(DType.float64):  # As NumPy's floats of integers are.
        return function(*args, **kwargs)


def _in_numpy(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    def to_host(x: Any, writable: bool = False) -> Any:
        if not isinstance(x, Array):
            return x
        host = x.__array__()
        # A write to an output that is given by position would be lost.
        host.flags.writeable = writable
        return host

    first = _core.map_leaves(functools.partial(to_host, writable=True), args[:1])
    rest, named = _core.map_leaves(to_host, (args[1:], kwargs))
    return function(*first, *rest, **named)


def _refuse_writing(name: str, targets: Any) -> None:
    if any(isinstance(x, Array) for x in _leaves(targets)):
        raise _core.DTypeError(
            f"numpy.{name} cannot write to a Tarry array; assign to it instead, as in "
            "x[...] = value or x = x.at[index].add(value)"
        )


def __array_ufunc__(
    self: Array, ufunc: Any, method: str, *inputs: Any, **kwargs: Any
) -> Any:
    name = ufunc.__name__
    _refuse_writing(name, inputs[0] if method == "at" else kwargs.get("out"))
    function = _ufuncs().get(name) if method == "__call__" and not kwargs else None
    leaves = _leaves(inputs)
    if (
        function is not None
        and all(map(_is_operand, leaves))
        and (name not in _OF_FLOATS_ONLY or _has_floats(leaves))
    ):
        return _in_tarry(function, leaves, inputs, {})
    return _in_numpy(getattr(ufunc, method), inputs, kwargs)


def _bind(parameters: list[str], args: Any, kwargs: Any) -> dict[str, Any] | None:
    """None if Tarry's function does not take these."""
    import numpy

    if len(args) > len(parameters) or (parameters[0] == "condition" and len(args) < 3):
        return None
    bound = {}
    for name, value in [*zip(parameters, args, strict=False), *kwargs.items()]:
        if name == "dtype" and value is not None and not isinstance(value, DType):
            value = DType.__members__.get(numpy.dtype(value).name, value)
        if name in parameters and name != "-":
            bound[name] = value
        elif value is not None:
            return None
    return bound if parameters[0] in bound else None


def __array_function__(
    self: Array, function: Any, types: Collection[type], args: Any, kwargs: Any
) -> Any:
    name = function.__name__
    writes = name in _WRITERS or (name == "nan_to_num" and kwargs.get("copy") is False)
    _refuse_writing(name, args[:1] if writes else kwargs.get("out"))
    implementation = getattr(function, "_implementation", function)
    if name in _OF_THE_SHAPE:
        return implementation(*args, **kwargs)
    if name == "copy" and len(args) == 1:
        return self.copy()
    if name == "einsum" and isinstance(args[0], str) and set(kwargs) <= {"optimize"}:
        return _in_tarry(Function(name), _leaves(args[1:]), args, {})
    if name != "norm":
        name = f"{function.__module__}.{name}".removeprefix("numpy.")
    if name in _functions():
        ours, parameters = _functions()[name]
        if bound := _bind(parameters, args, kwargs):
            leaves = _leaves([v for k, v in bound.items() if k not in _WORDS])
            if all(map(_is_operand, leaves)):
                return _in_tarry(ours, leaves, (), bound)
    return _in_numpy(implementation, args, kwargs)
