# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: E501, I001
# fmt: off

import builtins
from collections.abc import Sequence
from typing import Any
from ._core import Array, DType
from ._results import FloatInfo, Histogram, IntegerInfo, TopK, UniqueAll, UniqueCounts, UniqueInverse
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints

def zeros(shape: Ints, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of zeros. It takes no memory until it is stored."""

def ones(shape: Ints, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array of ones. It takes no memory until it is stored."""

def full(shape: Ints, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """An array with `fill_value` everywhere."""

def zeros_like(x: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """Zeros with the shape of `x`, and by default its dtype and device."""

def ones_like(x: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """Ones with the shape of `x`, and by default its dtype and device."""

def full_like(x: ArrayLike, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """`fill_value` with the shape of `x`, and by default its dtype and device."""

def arange(start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """start, start + step, ... before `stop`; or from 0 to `start`.

    The default dtype is int64 if all three are integers, and else the default float."""

def linspace(start: builtins.complex, stop: builtins.complex, num: int, dtype: DTypeLike | None = None, endpoint: bool = True, *, device: DeviceLike = None) -> Array:
    """`num` evenly spaced values from `start` to `stop`."""

def eye(n_rows: int, n_cols: int | None = None, k: int = 0, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """A matrix with ones on diagonal `k`, which is above the main one if positive."""

def empty(shape: Ints, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """The same as `zeros`, which already costs nothing."""

def empty_like(x: ArrayLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """The same as `zeros_like`, which already costs nothing."""

def copy(x: ArrayLike) -> Array:
    """The present values. It costs nothing unless `x` depends on shared memory."""

def tril(x: ArrayLike, k: int = 0) -> Array:
    """Each matrix of `x`, with zeros above diagonal `k`."""

def triu(x: ArrayLike, k: int = 0) -> Array:
    """Each matrix of `x`, with zeros below diagonal `k`."""

def meshgrid(*arrays: ArrayLike, indexing: str = 'xy') -> tuple[Array, ...]:
    """Each vector, broadcast over the grid of all of them.

    `indexing` is 'ij', or 'xy' to exchange the first two axes."""

def result_type(*arrays_and_dtypes: DType | Array | builtins.complex) -> DType:
    """The dtype to which these arrays, dtypes and numbers are promoted."""

def can_cast(from_: DType | Array, to: DTypeLike) -> bool:
    """Whether `from_` is converted to `to` when the two meet."""

def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is of a kind, or of any in a tuple.

    A kind is a dtype, 'bool', 'signed integer', 'unsigned integer', 'integral', 'real floating', 'complex floating' or 'numeric'."""

def finfo(type: DType | Array) -> FloatInfo:
    """The limits of a float dtype, or of a complex one's parts."""

def iinfo(type: DType | Array) -> IntegerInfo:
    """The limits of an integer dtype."""

def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike) -> Array:
    """`x1` where `condition` is true, and `x2` elsewhere."""

def clip(x: ArrayLike, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`x` limited to [min, max]."""

def fma(x1: ArrayLike, x2: ArrayLike, x3: ArrayLike) -> Array:
    """x1 * x2 + x3, rounded once."""

def add(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 + x2. Integers wrap."""

def subtract(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 - x2. Integers wrap."""

def multiply(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 * x2. Integers wrap."""

def divide(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 / x2. Integers give float32."""

def floor_divide(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The quotient rounded down. An integer divided by zero gives 0."""

def remainder(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The remainder of `floor_divide`, which has the sign of `x2`."""

def pow(x1: ArrayLike, x2: ArrayLike) -> Array:
    """`x1` to the power `x2`."""

def maximum(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The greater of each pair; NaN if either is NaN."""

def minimum(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The lesser of each pair; NaN if either is NaN."""

def copysign(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""

def atan2(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The angle of the point (x2, x1), in [-pi, pi]."""

def hypot(x1: ArrayLike, x2: ArrayLike) -> Array:
    """sqrt(x1 ** 2 + x2 ** 2), without overflow."""

def logaddexp(x1: ArrayLike, x2: ArrayLike) -> Array:
    """log(exp(x1) + exp(x2)), without overflow."""

def equal(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 == x2, for each pair."""

def not_equal(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 != x2, for each pair."""

def less(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 < x2, for each pair."""

def less_equal(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 <= x2, for each pair."""

def greater(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 > x2, for each pair."""

def greater_equal(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 >= x2, for each pair."""

def logical_and(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Whether neither is zero."""

def logical_or(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Whether either is not zero."""

def logical_xor(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Whether exactly one is not zero."""

def bitwise_and(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The bits that are set in both, of integers or bools."""

def bitwise_or(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The bits that are set in either, of integers or bools."""

def bitwise_xor(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The bits that are set in exactly one, of integers or bools."""

def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 << x2. A negative count, or the width or more, shifts every bit out."""

def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike) -> Array:
    """x1 >> x2. A negative count, or the width or more, shifts every bit out."""

def negative(x: ArrayLike) -> Array:
    """-x."""

def positive(x: ArrayLike) -> Array:
    """The same values."""

def abs(x: ArrayLike) -> Array:
    """The magnitude of each element."""

def square(x: ArrayLike) -> Array:
    """x * x."""

def reciprocal(x: ArrayLike) -> Array:
    """1 / x."""

def sign(x: ArrayLike) -> Array:
    """-1, 0, 1 or NaN; for a complex number, x / abs(x)."""

def isnan(x: ArrayLike) -> Array:
    """Whether each element is NaN."""

def isinf(x: ArrayLike) -> Array:
    """Whether each element is infinite."""

def isfinite(x: ArrayLike) -> Array:
    """Whether each element is neither infinite nor NaN."""

def signbit(x: ArrayLike) -> Array:
    """Whether each element's sign bit is set, as it is in -0.0."""

def logical_not(x: ArrayLike) -> Array:
    """Whether each element is zero."""

def bitwise_invert(x: ArrayLike) -> Array:
    """Flips every bit of integers, or negates bools."""

def floor(x: ArrayLike) -> Array:
    """Rounds down to whole numbers of the same dtype."""

def ceil(x: ArrayLike) -> Array:
    """Rounds up to whole numbers of the same dtype."""

def trunc(x: ArrayLike) -> Array:
    """Rounds towards zero, to whole numbers of the same dtype."""

def round(x: ArrayLike, decimals: int = 0) -> Array:
    """Rounds to that many digits after the point, with halves going to even ones."""

def sqrt(x: ArrayLike) -> Array:
    """The square root."""

def rsqrt(x: ArrayLike) -> Array:
    """1 / sqrt(x)."""

def exp(x: ArrayLike) -> Array:
    """e to the power `x`."""

def expm1(x: ArrayLike) -> Array:
    """exp(x) - 1, accurate near zero."""

def log(x: ArrayLike) -> Array:
    """The natural logarithm."""

def log2(x: ArrayLike) -> Array:
    """The logarithm to base 2."""

def log10(x: ArrayLike) -> Array:
    """The logarithm to base 10."""

def log1p(x: ArrayLike) -> Array:
    """log(1 + x), accurate near zero."""

def sin(x: ArrayLike) -> Array:
    """The sine of an angle in radians."""

def cos(x: ArrayLike) -> Array:
    """The cosine of an angle in radians."""

def tan(x: ArrayLike) -> Array:
    """The tangent of an angle in radians."""

def asin(x: ArrayLike) -> Array:
    """The inverse sine, in radians."""

def acos(x: ArrayLike) -> Array:
    """The inverse cosine, in radians."""

def atan(x: ArrayLike) -> Array:
    """The inverse tangent, in radians."""

def sinh(x: ArrayLike) -> Array:
    """The hyperbolic sine."""

def cosh(x: ArrayLike) -> Array:
    """The hyperbolic cosine."""

def tanh(x: ArrayLike) -> Array:
    """The hyperbolic tangent."""

def asinh(x: ArrayLike) -> Array:
    """The inverse hyperbolic sine."""

def acosh(x: ArrayLike) -> Array:
    """The inverse hyperbolic cosine."""

def atanh(x: ArrayLike) -> Array:
    """The inverse hyperbolic tangent."""

def erf(x: ArrayLike) -> Array:
    """The error function."""

def erfc(x: ArrayLike) -> Array:
    """1 - erf(x), accurate for large `x`."""

def erfinv(x: ArrayLike) -> Array:
    """The inverse of `erf`."""

def lgamma(x: ArrayLike) -> Array:
    """The logarithm of the magnitude of the gamma function."""

def nextafter(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The next float after `x1` in the direction of `x2`."""

def bitcast(x: ArrayLike, dtype: DTypeLike) -> Array:
    """The same bits as another dtype of that size, neither being bool or complex."""

def complex(real: ArrayLike, imag: ArrayLike) -> Array:
    """real + imag * 1j: complex128 if either is float64, and else complex64."""

def real(x: ArrayLike) -> Array:
    """The real parts."""

def imag(x: ArrayLike) -> Array:
    """The imaginary parts, which are zeros for a real array."""

def conj(x: ArrayLike) -> Array:
    """The complex conjugate."""

def angle(x: ArrayLike) -> Array:
    """The argument of each complex number, in [-pi, pi]."""

def ravel(x: ArrayLike) -> Array:
    """The same elements along one axis, in row-major order."""

def squeeze(x: ArrayLike, axis: Ints | None = None) -> Array:
    """Removes these axes, which have size 1; by default, all that have."""

def permute_dims(x: ArrayLike, axes: Ints) -> Array:
    """Axis i of the result is axis `axes[i]` of `x`."""

def transpose(x: ArrayLike, axes: Ints | None = None) -> Array:
    """As `permute_dims`; by default, reverses the order of the axes."""

def swapaxes(x: ArrayLike, axis1: int, axis2: int) -> Array:
    """Exchanges two axes."""

def matrix_transpose(x: ArrayLike) -> Array:
    """Exchanges the last two axes."""

def moveaxis(x: ArrayLike, source: Ints, destination: Ints) -> Array:
    """Moves axes to new positions, and keeps the others in order."""

def broadcast_to(x: ArrayLike, shape: Ints) -> Array:
    """Repeats `x` along new leading axes and along axes of size 1."""

def flip(x: ArrayLike, axis: Ints | None = None) -> Array:
    """Reverses the elements along these axes; by default, along all."""

def roll(x: ArrayLike, shift: Ints, axis: Ints | None = None) -> Array:
    """Shifts the elements along axes, or in row-major order, wrapping round."""

def concat(arrays: Sequence[ArrayLike], axis: int | None = 0) -> Array:
    """Joins arrays along an axis that they have. With None, ravels them first."""

def stack(arrays: Sequence[ArrayLike], axis: int = 0) -> Array:
    """Joins arrays of one shape along a new axis."""

def hstack(arrays: Sequence[ArrayLike]) -> Array:
    """Joins arrays side by side: along axis 1, or end to end if they are vectors."""

def vstack(arrays: Sequence[ArrayLike]) -> Array:
    """Joins arrays one above another. A vector is a row."""

def pad(x: ArrayLike, pad_width: int | Sequence[Ints], mode: str = 'constant', constant_values: ArrayLike = 0) -> Array:
    """Surrounds `x` with a constant, or with its own elements.

    `pad_width` is one number, a pair (before, after), or a pair for each axis. `mode` is 'constant', 'edge', 'reflect', 'symmetric' or 'wrap'."""

def ascontiguousarray(x: ArrayLike) -> Array:
    """The same values, since every stored array is row-major."""

def take(x: ArrayLike, indices: ArrayLike, axis: int | None = None, mode: str = 'raise') -> Array:
    """`x` with `axis` replaced by the axes of `indices`; with no axis, of ravel(x).

    An index out of range makes reading the result raise IndexError, unless `mode` is 'wrap' or 'clip'."""

def take_along_axis(x: ArrayLike, indices: ArrayLike, axis: int = -1) -> Array:
    """Picks from each line along `axis` by the matching line of `indices`."""

def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """The arrays, broadcast to one shape."""

def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape to which these shapes broadcast."""

def tile(x: ArrayLike, repetitions: Ints) -> Array:
    """Repeats the whole array along each of the last axes."""

def repeat(x: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeats each element along an axis, or in row-major order.

    An array of counts, one for each element, is evaluated."""

def sliding_window_view(x: ArrayLike, window_shape: Ints, axis: Ints | None = None) -> Array:
    """Every window of this shape along these axes. The window's axes come last."""

def split(x: ArrayLike, indices_or_sections: Ints, axis: int = 0) -> tuple[Array, ...]:
    """Cuts `x` into a number of equal parts, or before each of some positions."""

def unstack(x: ArrayLike, axis: int = 0) -> tuple[Array, ...]:
    """The array at each position along an axis."""

def nonzero(x: ArrayLike) -> tuple[Array, ...]:
    """The coordinates of the elements that are not zero. Evaluates `x` and waits."""

def dynamic_slice(x: ArrayLike, start: ArrayLike, sizes: Ints, axis: Ints | None = None) -> Array:
    """A block of `sizes` whose offsets are data. It must be inside `x`.

    `start` has an integer for each of `axis`, by default the first axes."""

def dynamic_update_slice(x: ArrayLike, update: ArrayLike, start: ArrayLike, axis: Ints | None = None) -> Array:
    """`x` with the block of `dynamic_slice` replaced by `update`."""

def isclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, or the two are equal."""

def allclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Array:
    """Whether `isclose` holds everywhere."""

def nan_to_num(x: ArrayLike, nan: float = 0, posinf: float | None = None, neginf: float | None = None) -> Array:
    """Replaces NaN and the infinities. Those become the dtype's limits by default."""

def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: float | None = None, right: float | None = None) -> Array:
    """The line through the points (`xp`, `fp`), read at `x`. `xp` ascends."""

def convolve(a: ArrayLike, v: ArrayLike, mode: str = 'full') -> Array:
    """The convolution of two vectors, summed directly. `mode` is 'full', 'same' or 'valid'."""

def correlate(a: ArrayLike, v: ArrayLike, mode: str = 'valid') -> Array:
    """The sums of `a` times conj(v), as `v` slides along it."""

def gradient(f: ArrayLike, *spacings: ArrayLike, axis: Ints | None = None, edge_order: int = 1) -> Any:
    """The slope along each axis, by differences. A spacing is a number or a vector of coordinates. One axis gives an array, and more give a tuple."""

def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    """The integral by the trapezoidal rule, at the points `x`, or at those `dx` apart."""

def cov(m: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, bias: bool = False, ddof: float | None = None) -> Array:
    """The sample covariance of the rows of `m` and `y`, or of their columns."""

def corrcoef(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True) -> Array:
    """Pearson's correlations of the rows of `x` and `y`, or of their columns."""

def sum(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The sum. By default, bools and integers are summed in 64 bits."""

def prod(x: ArrayLike, axis: Ints | None = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The product, with the dtypes of `sum`."""

def max(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False, initial: ArrayLike | None = None) -> Array:
    """The greatest element, or NaN if there is one. `initial` counts as one more."""

def min(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False, initial: ArrayLike | None = None) -> Array:
    """The least element, or NaN if there is one. `initial` counts as one more."""

def argmax(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The position of the first greatest element, or of the first NaN."""

def argmin(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The position of the first least element, or of the first NaN."""

def any(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether any element is not zero."""

def all(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""

def mean(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The mean. Bools and integers give float32."""

def var(x: ArrayLike, axis: Ints | None = None, correction: float = 0, keepdims: bool = False) -> Array:
    """The variance. It divides by the count less `correction`, also called `ddof`."""

def std(x: ArrayLike, axis: Ints | None = None, correction: float = 0, keepdims: bool = False) -> Array:
    """The square root of `var`."""

def cumulative_sum(x: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Array:
    """Running sums. Only a vector may leave `axis` out."""

def cumulative_prod(x: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False) -> Array:
    """Running products. Only a vector may leave `axis` out."""

def cumsum(x: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """NumPy's running sums, which ravel `x` if there is no axis."""

def cumprod(x: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """NumPy's running products, which ravel `x` if there is no axis."""

def matmul(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The matrix product over the last two axes; the axes before them broadcast."""

def grouped_matmul(x1: ArrayLike, x2: ArrayLike, ends: ArrayLike) -> Array:
    """A product for each group, as in a mixture of experts.

    Group g runs from the end of the one before up to ends[g]. For [M, K] and [G, K, N], each group of rows meets its own matrix. For [M, K] and [K, N], each group of K is summed apart, which gives [G, M, N]."""

def dot(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Sums over the last axis of `x1` and the last but one of `x2`, or its only one."""

def outer(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The matrix of each element of `x1` times each element of `x2`."""

def count_nonzero(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """How many elements are not zero."""

def logsumexp(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """log(sum(exp(x))), without overflow."""

def norm(x: ArrayLike, ord: float | None = None, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The Euclidean norm over any axes, or with `ord` that vector norm along one."""

def cumulative_max(x: ArrayLike, axis: int | None = None) -> Array:
    """The greatest element so far. Only a vector may leave `axis` out."""

def cumulative_min(x: ArrayLike, axis: int | None = None) -> Array:
    """The least element so far. Only a vector may leave `axis` out."""

def diff(x: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None) -> Array:
    """Each element less the one before it, `n` times over.

    `prepend` and `append` are joined on first."""

def inner(x1: ArrayLike, x2: ArrayLike) -> Array:
    """Sums over the last axis of both, for each pair of their other positions."""

def kron(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The Kronecker product: a copy of `x2` for each element of `x1`, times that."""

def vecdot(x1: ArrayLike, x2: ArrayLike, axis: int = -1) -> Array:
    """Sums conj(x1) * x2 along an axis. The other axes broadcast."""

def tensordot(x1: ArrayLike, x2: ArrayLike, axes: int | tuple[Ints, Ints] = 2) -> Array:
    """Sums over the last `axes` of `x1` and the first of `x2`, or over those listed."""

def einsum(subscripts: str, *operands: ArrayLike) -> Array:
    """A sum of products in NumPy's notation: einsum('bij,bjk->bik', a, b)."""

def diagonal(x: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A diagonal of two axes, as a last axis in their place."""

def diag(x: ArrayLike, k: int = 0) -> Array:
    """A matrix with a vector on diagonal `k`; or that diagonal of a matrix."""

def cross(x1: ArrayLike, x2: ArrayLike, axis: int = -1) -> Array:
    """The cross product along an axis of size 3. The other axes broadcast."""

def trace(x: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The sum of a diagonal of two axes."""

def sort(x: ArrayLike, axis: int | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """Sorts each line along `axis`. NaN is greatest, and every sort is stable."""

def argsort(x: ArrayLike, axis: int | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """The positions along `axis` that `sort` takes its elements from."""

def top_k(x: ArrayLike, k: int, axis: int = -1, largest: bool = True) -> TopK:
    """The `k` greatest or least elements along `axis`, in order, and their places."""

def searchsorted(x1: ArrayLike, x2: ArrayLike, side: str = 'left', sorter: ArrayLike | None = None) -> Array:
    """Where each of `x2` would go in the ascending vector `x1`.

    `side` is 'left' or 'right' of any equal elements. `sorter` is argsort(x1), if `x1` is not sorted."""

def median(x: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two. NaN if there is a NaN."""

def quantile(x: ArrayLike, q: ArrayLike, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The value below which a share `q` of the elements lie, interpolated linearly.

    The axes of `q` come first. An element of it outside [0, 1] gives NaN."""

def isin(x1: ArrayLike, x2: ArrayLike, invert: bool = False) -> Array:
    """Whether each element of `x1` equals any element of `x2`."""

def unique(x: ArrayLike, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None) -> Any:
    """The distinct elements, or slices along `axis`, and those parts of `unique_all` that are asked for. Each NaN is distinct."""

def unique_values(x: ArrayLike) -> Array:
    """The distinct elements, ascending. Each NaN is distinct. Evaluates `x`."""

def unique_counts(x: ArrayLike) -> UniqueCounts:
    """The distinct elements, and how often each occurs. Evaluates `x`."""

def unique_inverse(x: ArrayLike) -> UniqueInverse:
    """The distinct elements, and each element's place among them. Evaluates `x`."""

def unique_all(x: ArrayLike) -> UniqueAll:
    """All that the other unique functions give, and each value's first position."""

def bincount(x: ArrayLike, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0 to max(x) occurs, or the sums of their `weights`."""

def histogram(x: ArrayLike, bins: ArrayLike = 10, range: tuple[float, float] | None = None, density: bool = False, weights: ArrayLike | None = None) -> Histogram:
    """Counts the elements in a number of equal bins over `range`, or between edges.

    A bin has its left edge, and the last one has both."""

def segment_sum(data: ArrayLike, segment_ids: ArrayLike, num_segments: int) -> Array:
    """Row i is the sum of the rows of `data` whose id is i. The bits repeat."""

def segment_max(data: ArrayLike, segment_ids: ArrayLike, num_segments: int) -> Array:
    """The same with the greatest. An empty segment gives the dtype's least value."""

def segment_min(data: ArrayLike, segment_ids: ArrayLike, num_segments: int) -> Array:
    """The same with the least. An empty segment gives the dtype's greatest value."""
