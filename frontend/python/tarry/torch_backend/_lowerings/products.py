"""Matrix products and convolutions, as Tarry's library calls."""

from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import HALVES, cast, math_mode, operand, wide, widen
from .table import Call, Unsupported, lowers

Ints = Sequence[int]


def _check_dtypes(*operands: Array | None) -> None:
    """PyTorch promotes none of these operands, and has its own error for that."""
    if len({x.dtype for x in operands if x is not None}) > 1:
        raise Unsupported("its operands differ in dtype")


@lowers("mm bmm mv dot")
def _product(call: Call, a: Array, b: Array) -> Array:
    _check_dtypes(a, b)
    with math_mode(fast=call.settings.tf32_products and a.dtype is ta.float32):
        return ta.matmul(a, b)


@lowers("mm.dtype bmm.dtype")
def _wider_product(call: Call, a: Array, b: Array, dtype: Any) -> Array:
    _check_dtypes(a, b)
    return ta.matmul(cast(a, call.dtype), cast(b, call.dtype))


@lowers("_grouped_mm", waits=True)
def _grouped(call: Call, a: Array, b: Array, ends: Any, bias: Any, dtype: Any) -> Array:
    _check_dtypes(a, b)
    if bias is not None or call.dtype != a.dtype:
        raise Unsupported("it has a bias, or a dtype of its own")
    if ends is None:
        return _product(call, a, b)
    with math_mode(fast=call.settings.tf32_products and a.dtype is ta.float32):
        if a.ndim == 3:
            return ta.grouped_matmul(b.mT, a.mT, ends).mT
        return ta.grouped_matmul(a, b, ends)


@lowers("addmm baddbmm")
def _add_product(
    call: Call, x: Array, a: Array, b: Array, beta: Any, alpha: Any
) -> Array:
    _check_dtypes(x, a, b)
    dtype = wide(call.dtype)
    if alpha == 0:  # Even a NaN in the product is ignored.
        product = ta.zeros((*a.shape[:-1], b.shape[-1]), dtype)
    elif call.dtype in HALVES:
        # This reads the halves as they are, and leaves the sums unrounded.
        product = ta.matmul(widen(a), widen(b))
    else:
        product = _product(call, a, b)
    if alpha != 1:
        product = product * operand(alpha, dtype)
    if beta == 0:  # So is one in `x`.
        return product
    return product + (widen(x) if beta == 1 else widen(x) * operand(beta, dtype))


@lowers("addmv")
def _add_vector_product(
    call: Call, x: Array, a: Array, b: Array, beta: Any, alpha: Any
) -> Array:
    return _add_product(call, x[..., None], a, b[:, None], beta, alpha)[:, 0]


@lowers("convolution")
def _convolution(
    call: Call,
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Array:
    _check_dtypes(x, weight, bias)
    with math_mode(fast=call.settings.tf32_convolutions and x.dtype is ta.float32):
        if transposed:
            return ta.nn.conv_transpose(
                x, weight, bias, stride, padding, output_padding, dilation, groups
            )
        return ta.nn.conv(x, weight, bias, stride, padding, dilation, groups)


@lowers("convolution_backward")
def _convolution_backward(
    call: Call, grad: Array, x: Array, weight: Array, bias_sizes: Any, *options: Any
) -> tuple[Array, ...]:
    *geometry, _wanted = options  # What nothing uses is never computed.
    _, pullback = ta.vjp(
        lambda x, weight: _convolution(call, x, weight, None, *geometry), x, weight
    )
    return *pullback(grad), ta.sum(widen(grad), (0, *range(2, grad.ndim)))
