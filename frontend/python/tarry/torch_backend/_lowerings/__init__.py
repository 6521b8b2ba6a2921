"""For each of PyTorch's operators that Tarry runs, a function that builds it."""

from . import (  # noqa: F401
    attention,
    bags,
    complex_numbers,
    creation,
    elementwise,
    fourier,
    indexing,
    linalg,
    normalization,
    pooling,
    products,
    random,
    reductions,
    sampling,
    searching,
    views,
)
from .table import TABLE, Call, Context, Settings, Unsupported

__all__ = ["TABLE", "Call", "Context", "Settings", "Unsupported"]
