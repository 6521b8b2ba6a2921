"""The named tuples that operations return."""

from typing import NamedTuple

from ._core import Array, DType


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


class TopK(NamedTuple):
    values: Array
    indices: Array


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


class Histogram(NamedTuple):
    hist: Array
    bin_edges: Array


class Eigen(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class LU(NamedTuple):
    P: Array
    L: Array
    U: Array


class LUFactors(NamedTuple):
    lu: Array
    pivots: Array


class Lstsq(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


class QR(NamedTuple):
    Q: Array
    R: Array


class SVD(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class Slogdet(NamedTuple):
    sign: Array
    logabsdet: Array


# The extension finds a class by the registry's list of its fields.
BY_FIELDS = {
    ", ".join(result._fields): result
    for result in (
        *(FloatInfo, IntegerInfo, TopK, Histogram),
        *(UniqueAll, UniqueCounts, UniqueInverse),
        *(Eigen, LU, LUFactors, Lstsq, QR, SVD, Slogdet),
    )
}
