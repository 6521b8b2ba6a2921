"""Operators that make and take apart complex numbers."""

import math

import torch

import tarry as ta
from tarry import Array

from .support import COMPLEXES, cast, widen
from .table import Call, lowers

# Besides views, the operators whose lowerings are right for complex numbers.
COMPLEX = {
    getattr(torch.ops.aten, name)
    for name in (
        *("abs", "add", "angle", "bmm", "cat", "clone", "complex", "conj_physical"),
        *("_conj_physical", "copy", "cos", "cosh", "cumsum", "div", "dot", "eq", "exp"),
        *(
            "flip",
            "full",
            "full_like",
            "gather",
            "index",
            "index_select",
            "log",
            "mean",
        ),
        *("mm", "mul", "mv", "ne", "neg", "new_zeros", "ones", "ones_like", "polar"),
        *("reciprocal", "repeat", "roll", "rsub", "scalar_tensor", "select_backward"),
        *("select_scatter", "sgn", "sin", "sinh", "slice_backward", "slice_scatter"),
        *("sqrt", "stack", "sub", "sum", "tanh", "_to_copy", "where", "zeros"),
        *("zeros_like", "masked_fill", "constant_pad_nd", "tril", "triu"),
        *("_fft_c2c", "_fft_c2r", "_fft_r2c", "cholesky_solve", "linalg_cholesky_ex"),
        *(
            "linalg_eig",
            "linalg_inv_ex",
            "linalg_lu",
            "linalg_lu_factor_ex",
            "linalg_qr",
        ),
        *("linalg_lu_solve", "linalg_matrix_exp", "linalg_solve_triangular"),
        *(
            "_linalg_det",
            "_linalg_eigh",
            "_linalg_slogdet",
            "_linalg_solve_ex",
            "_linalg_svd",
        ),
    )
}


@lowers("complex")
def _complex(call: Call, real: Array, imaginary: Array) -> Array:
    return ta.complex(real, imaginary)


@lowers("polar")
def _polar(call: Call, size: Array, angle: Array) -> Array:
    return ta.complex(size * ta.cos(angle), size * ta.sin(angle))


@lowers("view_as_complex", is_view=True)
def _as_complex(call: Call, x: Array) -> Array:
    return ta.complex(x[..., 0], x[..., 1])


@lowers("view_as_real", is_view=True)
def _as_real(call: Call, x: Array) -> Array:
    return ta.stack([ta.real(x), ta.imag(x)], -1)


@lowers("_conj", is_view=True)
@lowers("_conj_physical")
def _conjugate(call: Call, x: Array) -> Array:
    return ta.conj(x)


@lowers("angle")
def _angle(call: Call, x: Array) -> Array:
    if x.dtype in COMPLEXES:
        return ta.angle(x)
    x = widen(cast(x, call.dtype))
    return ta.where(ta.isnan(x), x, cast(x < 0, x.dtype) * math.pi)
