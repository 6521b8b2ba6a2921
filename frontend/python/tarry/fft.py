"""Discrete Fourier transforms of any length, with NumPy's names and norms."""

from ._registry import functions as _functions

globals().update(_functions("fft"))
__all__ = [name for name in globals() if not name.startswith("_")]
