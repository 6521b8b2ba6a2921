"""Factorisations, solvers and norms: the array API standard's extension, and more.

Each works on the last two axes. If a matrix is singular or not positive definite, or
its decomposition does not converge, reading a result that depends on it raises
LinAlgError. With `status=True`, a function instead gives a pair: its result, which is
NaN for such matrices, and an integer for each matrix that is 0 for success.
"""

from ._core import LinAlgError as LinAlgError
from ._registry import functions as _functions

globals().update(_functions("linalg"))
__all__ = [name for name in globals() if not name.startswith("_")]
