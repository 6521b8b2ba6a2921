"""The class of sparse matrices."""

import dataclasses
from typing import Any

from . import _core
from ._conversion import asarray
from ._core import Array, Device, DType, Pattern
from ._registry import functions
from ._types import ArrayLike

_sparse: dict[str, Any] = functions("sparse")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class CSR:
    """A matrix in compressed rows. As a nest it holds one array, its values."""

    data: Array
    pattern: Pattern

    # So that NumPy's `x @ a` comes to __rmatmul__.
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def device(self) -> Device:
        return self.data.device

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return self.data.size

    @property
    def indices(self) -> Array:
        """The column of each entry."""
        indices: Array = _sparse["parts"](self)[1]
        return indices

    @property
    def indptr(self) -> Array:
        """Where each row starts, and where the last ends."""
        indptr: Array = _sparse["parts"](self)[2]
        return indptr

    @property
    def T(self) -> "CSR":
        transposed: CSR = _sparse["transpose"](self)
        return transposed

    def with_data(self, data: ArrayLike) -> "CSR":
        """The same pattern with other values."""
        matrix: CSR = _sparse["with_data"](self, asarray(data, device=self.device))
        return matrix

    def to_dense(self) -> Array:
        """The matrix with its zeros."""
        dense: Array = _sparse["to_dense"](self)
        return dense

    def to_scipy(self) -> Any:
        """A copy, as SciPy's `csr_array`."""
        from scipy import sparse

        parts = tuple(x.__array__() for x in _sparse["parts"](self))
        return sparse.csr_array(parts, shape=self.shape)

    def __matmul__(self, x: ArrayLike) -> Array:
        return self._multiply(self, x)

    def __rmatmul__(self, x: ArrayLike) -> Array:
        return self._multiply(x, self)

    def _multiply(self, x1: object, x2: object) -> Array:
        with _core.Scope(self.device):
            product: Array = _sparse["matmul"](x1, x2)
        return product

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<CSR {self.dtype.name}[{rows}, {columns}] with {self.nnz} entries>"


def from_scipy(matrix: Any) -> CSR:
    """A copy of one of SciPy's sparse arrays or matrices, in any format."""
    if not hasattr(matrix, "tocsr"):
        raise _core.DTypeError(
            f"from_scipy: expected a sparse array, but got a '{type(matrix).__name__}'"
        )
    rows = matrix.tocsr()
    result: CSR = _sparse["csr"](rows.data, rows.indices, rows.indptr, rows.shape)
    return result
