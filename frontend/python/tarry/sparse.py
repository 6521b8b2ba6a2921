"""Sparse matrices in compressed rows. Their products repeat bit for bit."""

from ._csr import CSR as CSR
from ._csr import from_scipy as from_scipy
from ._registry import functions as _functions

globals().update(_functions("sparse"))
__all__ = [name for name in globals() if not name.startswith("_")]
