"""The rows of lowerings_test's table for solvers, transforms and special functions."""

import torch
from torch import fft, linalg, special


def definite(x):
    return x @ x.mH + torch.eye(x.shape[-2], dtype=x.dtype, device=x.device)


def projector(v):
    """What vectors give whatever their signs."""
    return (v * torch.arange(v.shape[-1], device=v.device)) @ v.mH


CASES = {
    "cholesky": lambda cube, x: (
        factor := linalg.cholesky_ex(definite(cube)).L,
        linalg.cholesky_ex(definite(x), upper=True, check_errors=True).L,
        torch.cholesky_solve(x, factor),
    ),
    "solves": lambda matrix, x, row: (
        linalg.inv_ex(matrix).inverse,
        linalg.solve_ex(matrix.detach(), row.detach()).result,
        linalg.solve_triangular(definite(matrix), x, upper=True, left=False),
        linalg.solve_triangular(matrix, x.T, upper=False, unitriangular=True),
    ),
    "lu": lambda matrix, x: (
        *(factors := linalg.lu_factor_ex(matrix.detach())),
        linalg.lu_solve(*factors[:2], x, left=False),
        *linalg.lu(x),
    ),
    "determinants": lambda matrix: (
        linalg.det(matrix.detach()),
        *linalg.slogdet(matrix.detach()),
    ),
    "qr": lambda cube, x: (*linalg.qr(cube), linalg.qr(x.detach().T, "r").R),
    "eigh": lambda cube: (
        projector(linalg.eigh(definite(cube)).eigenvectors),
        linalg.eigvalsh(definite(cube.detach()), "U"),
    ),
    "svd": lambda cube: (
        projector(linalg.svd(cube, full_matrices=False).U),
        linalg.svdvals(cube.detach()),
    ),
    "eig": lambda matrix: linalg.eig(matrix.detach()).eigenvalues.abs().sort().values,
    "pinv": lambda cube, x: (
        linalg.pinv(cube),
        linalg.pinv(x.detach(), atol=2),
        linalg.pinv(x.detach(), rtol=0.5),
    ),
    "matrix_exp": lambda matrix: linalg.matrix_exp(matrix),
    "transforms": lambda cube: (
        fft.irfft2(fft.rfft2(cube, norm="ortho") * 1j),
        fft.ifft(fft.fft(cube, dim=0), norm="forward"),
    ),
    "special functions": lambda x, unit, f32: (
        *(f(x) for f in (torch.i0, special.i0e, special.i1, special.i1e)),
        *(special.erfcx(x), special.log_ndtr(x), special.ndtri(unit)),
        *(special.bessel_j0(f32), special.bessel_j1(f32), unit.polygamma(2)),
        *(f(unit.detach(), x * x) for f in (torch.igamma, torch.igammac)),
    ),
}
