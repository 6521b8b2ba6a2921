"""Functions of each element, with PyTorch's promotion."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.inductor_prims  # Defines prims::fma, which Dynamo emits.
from torch.fx import Node

import tarry as ta
from tarry import Array

from .. import _nodes
from .support import COMPLEXES, FLOATS, cast, equals, filled, operand, wide, widen
from .table import Call, Unsupported, lowers


def _promote(dtype: ta.DType, *operands: Any, single: bool = False) -> list[Any]:
    """Operands in the dtype in which PyTorch computes a result of `dtype`.

    A `single` operation of Tarry's rounds halves as PyTorch does, and folds into a
    library call only if they are left as they are.
    """
    if single and all(isinstance(x, Array) and x.dtype == dtype for x in operands):
        return list(operands)
    # Numbers keep their precision, as do tensors with no axes.
    rounded = (cast(x, dtype) if getattr(x, "ndim", 0) else x for x in operands)
    return [operand(x, wide(dtype)) for x in rounded]


def _define(names: str, function: Callable[..., Array], arity: int) -> None:
    @lowers(names, operands=arity)
    def lower(call: Call, *operands: Any) -> Array:
        return function(*_promote(call.dtype, *operands, single=True))


def _define_test(names: str, function: Callable[..., Array]) -> None:
    @lowers(names)
    def lower(call: Call, *operands: Array) -> Array:
        return function(*operands)


def _define_comparison(name: str, function: Callable[..., Array]) -> None:
    @lowers(f"{name}.Tensor {name}.Scalar", operands=2)
    def lower(call: Call, a: Any, b: Any) -> Array:
        dtype = _nodes.DTYPES[torch.result_type(*map(_typical, call.node.args))]
        return function(operand(a, dtype), operand(b, dtype))


def _typical(argument: Any) -> Any:
    found = _nodes.value(argument) if isinstance(argument, Node) else argument
    kinds = {torch.SymBool: True, torch.SymInt: 1, torch.SymFloat: 1.0}
    return kinds.get(type(found), found)


def _on_floats(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(x) if x.dtype in FLOATS else x


def _sign(x: Array) -> Array:
    """Unlike NumPy's, it is 0 at NaN."""
    if x.dtype in COMPLEXES:
        return ta.sign(x)
    return x if x.dtype is ta.bool else cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


for _name in (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "erf", "erfc"),
    *("erfinv", "exp", "expm1", "lgamma", "log", "log10", "log1p", "log2"),
    *("reciprocal", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh"),
):
    _define(_name, getattr(ta, _name), 1)
for _name in ("ceil", "floor", "round", "trunc"):
    _define(_name, _on_floats(getattr(ta, _name)), 1)
for _name in ("erfcx", "i0e", "i1", "i1e", "log_ndtr", "ndtri"):
    _define(f"special_{_name}", getattr(ta.special, _name), 1)
_define("i0", ta.special.i0, 1)
_define("special_bessel_j0", ta.special.j0, 1)
_define("special_bessel_j1", ta.special.j1, 1)
_define("igamma", ta.special.gammainc, 2)
_define("igammac", ta.special.gammaincc, 2)
_define("neg", ta.negative, 1)
_define("sign sgn", _sign, 1)
_define("bitwise_not", ta.bitwise_invert, 1)
_define("exp2", lambda x: ta.pow(2.0, x), 1)
_define("relu", ta.nn.relu, 1)
_define("sigmoid", ta.nn.sigmoid, 1)
_define("silu", ta.nn.silu, 1)

for _name in ("atan2", "hypot", "logaddexp", "maximum", "minimum"):
    _define(_name, getattr(ta, _name), 2)
for _name in ("and", "or", "xor", "left_shift", "right_shift"):
    _scalar = "Tensor_Scalar" if "shift" in _name else "Scalar"
    _op = f"bitwise_{_name}"
    _define(f"{_op}.Tensor {_op}.{_scalar}", getattr(ta, _op), 2)
_define("__lshift__.Tensor __lshift__.Scalar", ta.bitwise_left_shift, 2)
_define("__rshift__.Tensor __rshift__.Scalar", ta.bitwise_right_shift, 2)
_define("copysign.Tensor copysign.Scalar", ta.copysign, 2)
_define("mul.Tensor mul.Scalar", ta.multiply, 2)
_define("div.Tensor div.Scalar true_divide.Tensor", ta.divide, 2)
_define("fmax", lambda a, b: ta.where((a >= b) | ta.isnan(b), a, b), 2)
_define("fmin", lambda a, b: ta.where((a <= b) | ta.isnan(b), a, b), 2)
_define("prims::fma", ta.fma, 3)
_define("clamp_min clamp_min.Tensor", ta.maximum, 2)
_define("clamp_max clamp_max.Tensor", ta.minimum, 2)

for _name in (
    *("isinf", "isnan", "logical_and", "logical_not", "logical_or", "logical_xor"),
):
    _define_test(_name, getattr(ta, _name))
_define_test("signbit", lambda x: ta.signbit(x) if x.dtype in FLOATS else x < 0)

_define_comparison("eq", ta.equal)
_define_comparison("ne", ta.not_equal)
_define_comparison("lt", ta.less)
_define_comparison("le", ta.less_equal)
_define_comparison("gt", ta.greater)
_define_comparison("ge", ta.greater_equal)


@lowers("abs")
def _abs(call: Call, x: Array) -> Array:
    return ta.abs(x)


@lowers("nextafter")
def _nextafter(call: Call, a: Array, b: Array) -> Array:
    return ta.nextafter(cast(a, call.dtype), cast(b, call.dtype))


@lowers("round.decimals")
def _round(call: Call, x: Array, decimals: int) -> Array:
    if x.dtype not in FLOATS:
        raise Unsupported("it rounds integers")
    return ta.round(x, decimals)


@lowers("digamma")
def _digamma(call: Call, x: Array) -> Array:
    x = widen(cast(x, call.dtype))
    return ta.where((x < 0) & (x == ta.floor(x)), math.nan, ta.special.digamma(x))


@lowers("polygamma")
def _polygamma(call: Call, n: int, x: Array) -> Array:
    return ta.special.polygamma(n, cast(x, call.dtype)) if n else _digamma(call, x)


def _terms(call: Call, a: Any, b: Any, alpha: Any) -> list[Any]:
    if equals(alpha, 1):
        return _promote(call.dtype, a, b, single=True)
    a, b, alpha = _promote(call.dtype, a, b, alpha)
    return [a, operand(alpha * b, wide(call.dtype))]


@lowers("add.Tensor add.Scalar", operands=3)
def _add(call: Call, a: Any, b: Any, alpha: Any) -> Array:
    return ta.add(*_terms(call, a, b, alpha))


@lowers("sub.Tensor sub.Scalar", operands=3)
def _sub(call: Call, a: Any, b: Any, alpha: Any) -> Array:
    return ta.subtract(*_terms(call, a, b, alpha))


@lowers("rsub.Tensor rsub.Scalar", operands=3)
def _rsub(call: Call, a: Any, b: Any, alpha: Any) -> Array:
    return ta.subtract(*_terms(call, b, a, alpha))


def _division(call: Call, a: Any, b: Any) -> list[Any]:
    if call.dtype not in FLOATS and call.on_cpu and (isinstance(b, Array) or b == 0):
        raise Unsupported("on the CPU, an integer divisor of 0 must raise an error")
    return _promote(call.dtype, a, b)


def _fmod(a: Any, b: Any, dtype: ta.DType) -> Array:
    """The remainder with the sign of `a`."""
    if dtype in FLOATS:
        return ta.copysign(ta.remainder(abs(a), abs(b)), a)
    rest = ta.remainder(a, b)
    return ta.where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


@lowers("fmod.Tensor fmod.Scalar")
def _lower_fmod(call: Call, a: Any, b: Any) -> Array:
    a, b = _division(call, a, b)
    return _fmod(a, b, call.dtype)


@lowers("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")
def _remainder(call: Call, a: Any, b: Any) -> Array:
    a, b = _division(call, a, b)
    rest = ta.remainder(a, b)
    # NumPy gives a zero the sign of the divisor.
    return (
        ta.where(rest == 0, ta.copysign(rest, a), rest)
        if call.dtype in FLOATS
        else rest
    )


@lowers("floor_divide floor_divide.Scalar")
def _floor_divide(call: Call, a: Any, b: Any) -> Array:
    return ta.floor_divide(*_division(call, a, b))


@lowers("div.Tensor_mode div.Scalar_mode")
def _div(call: Call, a: Any, b: Any, rounding_mode: str | None) -> Array:
    a, b = _division(call, a, b)
    if rounding_mode == "floor":
        return ta.floor_divide(a, b)
    if call.dtype not in FLOATS:
        return ta.floor_divide(a - _fmod(a, b, call.dtype), b)
    quotient = ta.divide(a, b)
    return quotient if rounding_mode is None else ta.trunc(cast(quotient, call.dtype))


_POWERS: dict[float, Callable[[Array], Array]] = {
    0.5: ta.sqrt,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    -0.5: ta.rsqrt,
    -1: ta.reciprocal,
    -2: lambda x: 1 / (x * x),
}


@lowers("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")
def _pow(call: Call, base: Any, exponent: Any) -> Array:
    base, exponent = _promote(call.dtype, base, exponent)
    if call.dtype in FLOATS and isinstance(exponent, float) and exponent in _POWERS:
        return _POWERS[exponent](base)
    return ta.pow(base, exponent)


@lowers("clamp clamp.Tensor", operands=3)
def _clamp(call: Call, x: Array, low: Any, high: Any) -> Array:
    for limit, bound in ((ta.maximum, low), (ta.minimum, high)):
        if bound is not None:
            x = limit(operand(x, call.dtype), operand(bound, call.dtype))
    return x


@lowers("where.self")
def _where(call: Call, condition: Array, a: Array, b: Array) -> Array:
    return ta.where(cast(condition, ta.bool), cast(a, call.dtype), cast(b, call.dtype))


@lowers("masked_fill.Scalar masked_fill.Tensor", operands=3)
def _masked_fill(call: Call, x: Array, mask: Array, value: Any) -> Array:
    return ta.where(mask, filled((), value, x.dtype), x)


@lowers("_to_copy prims::convert_element_type")
def _convert(call: Call, x: Array, *options: Any) -> Array:
    return cast(x, call.dtype)


@lowers("gelu")
def _gelu(call: Call, x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        return ta.nn.gelu(x, approximate)
    # As PyTorch writes it. Tarry's own is more exact far below 0, and slower.
    return 0.5 * widen(x) * (1 + ta.erf(widen(x) * math.sqrt(0.5)))


@lowers("gelu_backward")
def _gelu_backward(call: Call, grad: Array, x: Array, approximate: str) -> Array:
    x = widen(x)
    if approximate == "tanh":
        scale, cubic = math.sqrt(2 / math.pi), 0.044715
        bent = ta.tanh(scale * (x + cubic * (x * x * x)))
        inner_slope = scale * (1 + 3 * cubic * (x * x))
        slope = 0.5 * (1 + bent) + 0.5 * x * (1 - bent * bent) * inner_slope
    else:
        density = ta.exp(-0.5 * (x * x)) * (1 / math.sqrt(2 * math.pi))
        slope = 0.5 * (1 + ta.erf(x * math.sqrt(0.5))) + x * density
    return widen(grad) * slope


@lowers("threshold_backward")
def _threshold_backward(call: Call, grad: Array, x: Array, threshold: float) -> Array:
    return ta.where(x <= operand(threshold, x.dtype), 0, grad)


@lowers("sigmoid_backward")
def _sigmoid_backward(call: Call, grad: Array, y: Array) -> Array:
    return widen(grad) * (1 - widen(y)) * widen(y)


@lowers("tanh_backward")
def _tanh_backward(call: Call, grad: Array, y: Array) -> Array:
    return widen(grad) * (1 - widen(y) * widen(y))
