"""Factorisations and solves.

PyTorch checks a status in an operator of its own, so these give it and raise nothing.
Those that iterate have none, and raise as a bad index does.
"""

from typing import Any

import tarry as ta
from tarry import Array, linalg

from .table import Call, Unsupported, lowers

Arrays = tuple[Array | None, ...]


def _checked(*operands: Array) -> Array:
    """The first, if PyTorch would not have an error of its own for their dtypes."""
    dtype, *others = {x.dtype for x in operands}
    if others or dtype not in (ta.float32, ta.float64, ta.complex64, ta.complex128):
        raise Unsupported("its operands are not of one dtype that LAPACK takes")
    return operands[0]


def _factors(a: Array, pivot: bool = True) -> tuple[Array, Array, Array]:
    if not pivot:
        raise Unsupported("it does not pivot")
    (lu, pivots), status = linalg.lu_factor(_checked(a), status=True)
    return lu, pivots + 1, status


def _adjoint(x: Array) -> Array:
    return ta.conj(x.mT)


@lowers("linalg_cholesky_ex")
def _cholesky(call: Call, a: Array, upper: bool, check: bool) -> Arrays:
    factor, status = linalg.cholesky(_checked(a), upper, status=True)
    return linalg.cholesky(a, upper) if check else factor, status


@lowers("linalg_inv_ex")
def _inverse(call: Call, a: Array, check: bool) -> Arrays:
    inverse, status = linalg.inv(_checked(a), status=True)
    return linalg.inv(a) if check else inverse, status


@lowers("linalg_lu_factor_ex")
def _lu_factor(call: Call, a: Array, pivot: bool, check: bool) -> Arrays:
    if check:
        raise Unsupported("it checks its own status")
    return _factors(a, pivot)


@lowers("linalg_lu")
def _lu(call: Call, a: Array, pivot: bool) -> Arrays:
    _factors(a, pivot)
    return linalg.lu(a)


@lowers("linalg_lu_solve")
def _lu_solve(
    call: Call, lu: Array, pivots: Array, b: Array, left: bool, adjoint: bool
) -> Array:
    _checked(lu, b)
    sides = b if left else _adjoint(b)
    x, _ = linalg.lu_solve(lu, pivots - 1, sides, adjoint == left, status=True)
    return x if left else _adjoint(x)


@lowers("_linalg_solve_ex")
def _solve(call: Call, a: Array, b: Array, left: bool, check: bool) -> Arrays:
    _checked(a, b)
    if not left or check:
        raise Unsupported("it solves from the right, or checks its own status")
    vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    x, status = linalg.solve(a, b[..., None] if vectors else b, status=True)
    # PyTorch may have factored the transpose, so its gradient gets no factors.
    return x[..., 0] if vectors else x, None, None, status


@lowers("_linalg_det")
def _determinant(call: Call, a: Array) -> Arrays:
    return linalg.det(a), *_factors(a)[:2]


@lowers("_linalg_slogdet")
def _log_determinant(call: Call, a: Array) -> Arrays:
    return *linalg.slogdet(a), *_factors(a)[:2]


@lowers("linalg_solve_triangular")
def _triangular(
    call: Call, a: Array, b: Array, upper: bool, left: bool, unit: bool
) -> Array:
    _checked(a, b)
    if left:
        return linalg.solve_triangular(a, b, not upper, unit, status=True)[0]
    return linalg.solve_triangular(a.mT, b.mT, upper, unit, status=True)[0].mT


@lowers("cholesky_solve")
def _cholesky_solve(call: Call, b: Array, factor: Array, upper: bool) -> Array:
    return linalg.cho_solve(_checked(factor, b), b, upper, status=True)[0]


@lowers("linalg_qr")
def _qr(call: Call, a: Array, mode: str) -> Any:
    result = linalg.qr(_checked(a), mode)
    return (ta.zeros(0, a.dtype), result) if mode == "r" else result


@lowers("_linalg_eigh", waits=True)
def _eigh(call: Call, a: Array, triangle: str, vectors: bool) -> Arrays:
    if vectors:
        return linalg.eigh(_checked(a), triangle.upper())
    return linalg.eigvalsh(_checked(a), triangle.upper()), None


@lowers("_linalg_svd", waits=True)
def _svd(call: Call, a: Array, full: bool, vectors: bool, driver: Any) -> Arrays:
    if driver is not None:
        raise Unsupported("it names a driver")
    return (
        linalg.svd(_checked(a), full)
        if vectors
        else (None, linalg.svdvals(_checked(a)), None)
    )


@lowers("linalg_eig", waits=True)
def _eig(call: Call, a: Array) -> Arrays:
    return linalg.eig(_checked(a))


@lowers("linalg_matrix_exp")
def _exponential(call: Call, a: Array) -> Array:
    return linalg.expm(_checked(a))


@lowers("linalg_pinv.atol_rtol_tensor")
def _pseudoinverse(
    call: Call,
    a: Array,
    atol: Array | None = None,
    rtol: Array | None = None,
    hermitian: bool = False,
) -> Array:
    if hermitian or a.size == 0:
        raise Unsupported("it reads one triangle, or is empty")
    u, s, vh = linalg.svd(_checked(a), full_matrices=False)
    least = ta.zeros((), s.dtype) if atol is None else ta.astype(atol, s.dtype)
    if rtol is None:
        rtol = ta.where(least > 0, 0 * least, max(a.shape[-2:]) * ta.finfo(s.dtype).eps)
    least = ta.maximum(least, ta.astype(rtol, s.dtype) * s[..., 0])
    inverses = ta.where(s > least[..., None], 1 / s, 0)
    return (_adjoint(vh) * inverses[..., None, :]) @ _adjoint(u)
