# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: E501, I001
# fmt: off

from typing import Any, Literal, overload
from ._core import Array, LinAlgError as LinAlgError
from ._results import Eigen, LU, Lstsq, SVD, LUFactors, Slogdet
from ._types import ArrayLike, DTypeLike, Ints

@overload
def cholesky(x: ArrayLike, upper: bool = False, status: Literal[False] = False) -> Array:
    """L for which L L^H is `x`, or U for U^H U. It reads only that triangle."""

@overload
def cholesky(x: ArrayLike, upper: bool = False, *, status: Literal[True]) -> tuple[Array, Array]:
    """L for which L L^H is `x`, or U for U^H U. It reads only that triangle."""

@overload
def solve(x1: ArrayLike, x2: ArrayLike, status: Literal[False] = False) -> Array:
    """x for which `x1` x is `x2`, which is one vector or a stack of matrices."""

@overload
def solve(x1: ArrayLike, x2: ArrayLike, *, status: Literal[True]) -> tuple[Array, Array]:
    """x for which `x1` x is `x2`, which is one vector or a stack of matrices."""

@overload
def inv(x: ArrayLike, status: Literal[False] = False) -> Array:
    """The inverse of each matrix."""

@overload
def inv(x: ArrayLike, *, status: Literal[True]) -> tuple[Array, Array]:
    """The inverse of each matrix."""

@overload
def solve_triangular(a: ArrayLike, b: ArrayLike, lower: bool = False, unit_diagonal: bool = False, status: Literal[False] = False) -> Array:
    """As `solve`, with one triangle of `a`."""

@overload
def solve_triangular(a: ArrayLike, b: ArrayLike, lower: bool = False, unit_diagonal: bool = False, *, status: Literal[True]) -> tuple[Array, Array]:
    """As `solve`, with one triangle of `a`."""

@overload
def cho_solve(factor: ArrayLike, b: ArrayLike, upper: bool = False, status: Literal[False] = False) -> Array:
    """As `solve`, given what `cholesky` makes of the matrix."""

@overload
def cho_solve(factor: ArrayLike, b: ArrayLike, upper: bool = False, *, status: Literal[True]) -> tuple[Array, Array]:
    """As `solve`, given what `cholesky` makes of the matrix."""

def lu(x: ArrayLike) -> LU:
    """P, L and U, whose product is `x`. It may be singular, or not square."""

@overload
def lu_factor(x: ArrayLike, status: Literal[False] = False) -> LUFactors:
    """L and U in one matrix, and the row that each was exchanged with."""

@overload
def lu_factor(x: ArrayLike, *, status: Literal[True]) -> tuple[LUFactors, Array]:
    """L and U in one matrix, and the row that each was exchanged with."""

@overload
def lu_solve(lu: ArrayLike, pivots: ArrayLike, b: ArrayLike, adjoint: bool = False, status: Literal[False] = False) -> Array:
    """As `solve`, given what `lu_factor` makes of the matrix, or with its conjugate transpose."""

@overload
def lu_solve(lu: ArrayLike, pivots: ArrayLike, b: ArrayLike, adjoint: bool = False, *, status: Literal[True]) -> tuple[Array, Array]:
    """As `solve`, given what `lu_factor` makes of the matrix, or with its conjugate transpose."""

def det(x: ArrayLike) -> Array:
    """The determinant of each matrix."""

def slogdet(x: ArrayLike) -> Slogdet:
    """Each determinant's sign, and the logarithm of its magnitude."""

def qr(x: ArrayLike, mode: str = 'reduced') -> Any:
    """Q with orthonormal columns, and an upper triangle R.

    With the mode 'complete', Q is square. With 'r', the result is R alone."""

@overload
def eigh(x: ArrayLike, UPLO: str = 'L', status: Literal[False] = False) -> Eigen:
    """The ascending eigenvalues, and the eigenvectors as columns, of the Hermitian matrix that one triangle makes."""

@overload
def eigh(x: ArrayLike, UPLO: str = 'L', *, status: Literal[True]) -> tuple[Eigen, Array]:
    """The ascending eigenvalues, and the eigenvectors as columns, of the Hermitian matrix that one triangle makes."""

@overload
def eigvalsh(x: ArrayLike, UPLO: str = 'L', status: Literal[False] = False) -> Array:
    """The eigenvalues of `eigh` alone."""

@overload
def eigvalsh(x: ArrayLike, UPLO: str = 'L', *, status: Literal[True]) -> tuple[Array, Array]:
    """The eigenvalues of `eigh` alone."""

@overload
def eig(x: ArrayLike, status: Literal[False] = False) -> Eigen:
    """The complex eigenvalues of any square matrix, and its eigenvectors as columns."""

@overload
def eig(x: ArrayLike, *, status: Literal[True]) -> tuple[Eigen, Array]:
    """The complex eigenvalues of any square matrix, and its eigenvectors as columns."""

@overload
def eigvals(x: ArrayLike, status: Literal[False] = False) -> Array:
    """The eigenvalues of `eig` alone."""

@overload
def eigvals(x: ArrayLike, *, status: Literal[True]) -> tuple[Array, Array]:
    """The eigenvalues of `eig` alone."""

@overload
def svd(x: ArrayLike, full_matrices: bool = True, status: Literal[False] = False) -> SVD:
    """U, S and Vh, for which U diag(S) Vh is `x`. The singular values S descend."""

@overload
def svd(x: ArrayLike, full_matrices: bool = True, *, status: Literal[True]) -> tuple[SVD, Array]:
    """U, S and Vh, for which U diag(S) Vh is `x`. The singular values S descend."""

@overload
def svdvals(x: ArrayLike, status: Literal[False] = False) -> Array:
    """The singular values alone."""

@overload
def svdvals(x: ArrayLike, *, status: Literal[True]) -> tuple[Array, Array]:
    """The singular values alone."""

@overload
def pinv(x: ArrayLike, rtol: ArrayLike | None = None, status: Literal[False] = False) -> Array:
    """The pseudo-inverse.

    Singular values of up to `rtol` times the greatest count as zero. By default that is the longer side times the dtype's eps."""

@overload
def pinv(x: ArrayLike, rtol: ArrayLike | None = None, *, status: Literal[True]) -> tuple[Array, Array]:
    """The pseudo-inverse.

    Singular values of up to `rtol` times the greatest count as zero. By default that is the longer side times the dtype's eps."""

def matrix_rank(x: ArrayLike, rtol: ArrayLike | None = None) -> Array:
    """How many singular values `pinv` would count."""

@overload
def lstsq(a: ArrayLike, b: ArrayLike, rtol: ArrayLike | None = None, status: Literal[False] = False) -> Lstsq:
    """The shortest x that minimises the norm of b - a x, the squared residuals, the rank and the singular values."""

@overload
def lstsq(a: ArrayLike, b: ArrayLike, rtol: ArrayLike | None = None, *, status: Literal[True]) -> tuple[Lstsq, Array]:
    """The shortest x that minimises the norm of b - a x, the squared residuals, the rank and the singular values."""

def matrix_power(x: ArrayLike, n: int) -> Array:
    """Each matrix to a whole power. A negative one inverts it."""

def expm(x: ArrayLike) -> Array:
    """The exponential of each matrix."""

def cond(x: ArrayLike) -> Array:
    """The greatest singular value over the least."""

def vector_norm(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norm of order `ord` over any axes, taken as one vector."""

def matrix_norm(x: ArrayLike, keepdims: bool = False, ord: float | str | None = 'fro') -> Array:
    """Of each matrix. `ord` is 'fro', 'nuc', 1, 2, inf, or a negative of those numbers."""

def norm(x: ArrayLike, ord: float | str | None = None, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """NumPy's norm: of a vector along one axis, or of a matrix along two."""

def diagonal(x: ArrayLike, offset: int = 0) -> Array:
    """A diagonal of each matrix."""

def trace(x: ArrayLike, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of a diagonal of each matrix."""

def outer(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The matrix of each element of one vector times each of another."""

def matrix_transpose(x: ArrayLike) -> Array:
    """Exchanges the last two axes."""

def matmul(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The matrix product over the last two axes; the axes before them broadcast."""

def vecdot(x1: ArrayLike, x2: ArrayLike, axis: int = -1) -> Array:
    """Sums conj(x1) * x2 along an axis. The other axes broadcast."""

def tensordot(x1: ArrayLike, x2: ArrayLike, axes: int | tuple[Ints, Ints] = 2) -> Array:
    """Sums over the last `axes` of `x1` and the first of `x2`, or over those listed."""

def cross(x1: ArrayLike, x2: ArrayLike, axis: int = -1) -> Array:
    """The cross product along an axis of size 3. The other axes broadcast."""
