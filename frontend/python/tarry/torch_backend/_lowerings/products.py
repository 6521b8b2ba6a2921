"""Matrix products and convolutions, as Tarry's library calls."""

from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array

from .support import math_mode, operand, widen
from .table import Call, lowers

Ints = Sequence[int]


@lowers("mm bmm mv dot")
def _product(call: Call, a: Array, b: Array) -> Array:
    with math_mode(fast=call.settings.tf32_products and a.dtype is ta.float32):
        return ta.matmul(a, b)


@lowers("addmm baddbmm")
def _add_product(
    call: Call, x: Array, a: Array, b: Array, beta: Any, alpha: Any
) -> Array:
    product = _product(call, a, b)
    if alpha != 1:
        product = product * operand(alpha, call.dtype)
    if beta == 0:  # Even a NaN in `x` is ignored.
        return product
    return product + (x if beta == 1 else x * operand(beta, call.dtype))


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
