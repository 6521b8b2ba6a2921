"""Sampling at a grid, and antialiased resizing. Their gradients are Tarry's own."""

from collections.abc import Sequence
from typing import Any

import tarry as ta
from tarry import Array, nn

from .support import FLOATS, math_mode, wide, widen
from .table import Call, Unsupported, lowers

_MODES = ("linear", "nearest", "cubic")
_PADDINGS = ("zeros", "border", "reflection")


@lowers("grid_sampler_2d grid_sampler_3d")
def _sample(
    call: Call, x: Array, grid: Array, mode: int, padding: int, align: bool
) -> Array:
    return nn.grid_sample(x, grid, _MODES[mode], _PADDINGS[padding], align)


@lowers("grid_sampler_2d_backward grid_sampler_3d_backward")
def _sample_backward(
    call: Call, grad: Array, x: Array, grid: Array, *options: Any
) -> Any:
    with math_mode(strict=call.settings.deterministic):
        _, pullback = ta.vjp(
            lambda *both: _sample(call, *both, *options[:3]), widen(x), widen(grid)
        )
        return pullback(widen(grad))


def _define_antialiased(name: str, mode: str) -> None:
    @lowers(f"_upsample_{name}2d_aa.default")
    def forward(
        call: Call, x: Array, size: Sequence[int], align: bool, *scales: Any
    ) -> Array:
        if align or x.dtype not in FLOATS:
            raise Unsupported("it aligns corners or resizes integers")
        if not any(scales):
            return nn.resize(x, size, mode, antialias=True)
        # PyTorch leaves an axis alone if its size stays.
        axes = list(zip(x.shape[2:], size, scales, strict=False))
        if len(axes) < 2 or any(not s or int(n * s) != m for n, m, s in axes):
            raise Unsupported("its scales do not give its size")
        return nn.rescale(
            x, [1 if n == m else s for n, m, s in axes], mode, antialias=True
        )

    @lowers(f"_upsample_{name}2d_aa_backward.default")
    def backward(
        call: Call,
        grad: Array,
        size: Sequence[int],
        shape: Sequence[int],
        *options: Any,
    ) -> Any:
        zeros = ta.zeros(shape, wide(grad.dtype))
        with math_mode(strict=call.settings.deterministic):
            return ta.vjp(lambda x: forward(call, x, size, *options), zeros)[1](
                widen(grad)
            )


_define_antialiased("bilinear", "linear")
_define_antialiased("bicubic", "cubic")
