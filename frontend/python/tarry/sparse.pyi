# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: I001
# fmt: off

from ._core import Array
from ._csr import CSR as CSR, from_scipy as from_scipy
from ._types import ArrayLike, Ints

def csr(data: ArrayLike, indices: ArrayLike, indptr: ArrayLike, shape: Ints) -> CSR:
    """A matrix of compressed rows. Evaluates the positions, to check them."""

def from_coo(data: ArrayLike, row: ArrayLike, col: ArrayLike, shape: Ints) -> CSR:
    """A matrix of entries in any order. Those at one place are added."""

def from_dense(x: ArrayLike) -> CSR:
    """The elements that are not zero. Evaluates `x`."""

def to_dense(a: CSR) -> Array:
    """The matrix with its zeros."""

def transpose(a: CSR) -> CSR:
    """The transposed matrix."""

def with_data(a: CSR, data: ArrayLike) -> CSR:
    """The same pattern with other values."""

def parts(a: CSR) -> tuple[Array, Array, Array]:
    """The values, the columns and the starts of the rows, as `csr` takes them."""

def matmul(x1: CSR | ArrayLike, x2: CSR | ArrayLike) -> Array:
    """The product of a sparse matrix and a dense array, in either order."""
