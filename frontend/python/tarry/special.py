"""Special functions of each element, with SciPy's names."""

from ._registry import functions as _functions

globals().update(_functions("special"))
__all__ = [name for name in globals() if not name.startswith("_")]
