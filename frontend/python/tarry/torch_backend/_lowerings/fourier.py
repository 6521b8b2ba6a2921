"""Fourier transforms."""

from collections.abc import Sequence

import tarry as ta
from tarry import Array

from .table import Call, Unsupported, lowers

# By PyTorch's number for the scaling: none, by the root of the points, or by all.
_FORWARD = ("backward", "ortho", "forward")
_BACKWARD = _FORWARD[::-1]


@lowers("_fft_c2c")
def _complex(
    call: Call, x: Array, axes: Sequence[int], scale: int, forward: bool
) -> Array:
    if forward:
        return ta.fft.fftn(x, None, axes, _FORWARD[scale])
    return ta.fft.ifftn(x, None, axes, _BACKWARD[scale])


@lowers("_fft_r2c")
def _from_real(
    call: Call, x: Array, axes: Sequence[int], scale: int, half: bool
) -> Array:
    if x.dtype not in (ta.float32, ta.float64):
        raise Unsupported("it transforms halves")
    return (ta.fft.rfftn if half else ta.fft.fftn)(x, None, axes, _FORWARD[scale])


@lowers("_fft_c2r")
def _to_real(call: Call, x: Array, axes: Sequence[int], scale: int, last: int) -> Array:
    lengths = [*(x.shape[axis] for axis in axes[:-1]), last]
    return ta.fft.irfftn(x, lengths, axes, _BACKWARD[scale])
