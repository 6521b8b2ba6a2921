# Generated from frontend/registry/ by tools/reference.py.
# fmt: off

from ._core import Array
from ._types import ArrayLike

def erf(x: ArrayLike) -> Array:
    """The error function."""

def erfc(x: ArrayLike) -> Array:
    """1 - erf(x), accurate for large `x`."""

def erfinv(x: ArrayLike) -> Array:
    """The inverse of `erf`."""

def erfcx(x: ArrayLike) -> Array:
    """exp(x ** 2) erfc(x)."""

def gamma(x: ArrayLike) -> Array:
    """The gamma function."""

def gammaln(x: ArrayLike) -> Array:
    """The logarithm of the magnitude of `gamma`."""

def digamma(x: ArrayLike) -> Array:
    """The derivative of `gammaln`."""

def polygamma(n: int, x: ArrayLike) -> Array:
    """The `n`th derivative of `digamma`, for n up to 16."""

def beta(a: ArrayLike, b: ArrayLike) -> Array:
    """gamma(a) gamma(b) / gamma(a + b)."""

def betaln(a: ArrayLike, b: ArrayLike) -> Array:
    """The logarithm of the magnitude of `beta`."""

def gammainc(a: ArrayLike, x: ArrayLike) -> Array:
    """The regularised lower incomplete gamma function."""

def gammaincc(a: ArrayLike, x: ArrayLike) -> Array:
    """1 - gammainc(a, x), accurate where it is small."""

def j0(x: ArrayLike) -> Array:
    """Bessel's function of the first kind, of order 0."""

def j1(x: ArrayLike) -> Array:
    """Bessel's function of the first kind, of order 1."""

def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of order 0."""

def i1(x: ArrayLike) -> Array:
    """The modified Bessel function of order 1."""

def i0e(x: ArrayLike) -> Array:
    """i0(x) exp(-abs(x))."""

def i1e(x: ArrayLike) -> Array:
    """i1(x) exp(-abs(x))."""

def ndtr(x: ArrayLike) -> Array:
    """The standard normal distribution function."""

def log_ndtr(x: ArrayLike) -> Array:
    """The logarithm of `ndtr`, accurate in both tails."""

def ndtri(p: ArrayLike) -> Array:
    """The inverse of `ndtr`."""
