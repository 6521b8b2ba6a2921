# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: E501
# fmt: off

from ._core import Array
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints

def fft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The transform along one axis, cut or padded to `n` points."""

def ifft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The inverse of `fft`."""

def rfft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The n // 2 + 1 frequencies of a real signal."""

def irfft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The inverse of `rfft`. By default it gives an even length."""

def hfft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The real spectrum of a Hermitian signal, of which `x` is half."""

def ihfft(x: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = 'backward') -> Array:
    """The inverse of `hfft`."""

def fftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """The transform along several axes, cut or padded to the lengths `s`."""

def ifftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """The inverse of `fftn`."""

def rfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """The same of real numbers, with the last of `axes` halved."""

def irfftn(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """The inverse of `rfftn`."""

def fft2(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """`fftn`, by default along the last two axes."""

def ifft2(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """`ifftn`, by default along the last two axes."""

def rfft2(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """`rfftn`, by default along the last two axes."""

def irfft2(x: ArrayLike, s: Ints | None = None, axes: Ints | None = None, norm: str | None = 'backward') -> Array:
    """`irfftn`, by default along the last two axes."""

def fftfreq(n: int, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """The frequencies that `fft` gives for `n` samples that are `d` apart."""

def rfftfreq(n: int, d: float = 1.0, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """The frequencies that `rfft` gives."""

def fftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """Moves frequency zero to the middle."""

def ifftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """The inverse of `fftshift`."""
