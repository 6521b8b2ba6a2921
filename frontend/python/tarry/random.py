"""Random arrays, which fuse like any elementwise operation.

A draw depends only on its key and on each element's position. With no key, the
thread's generator gives one. None is fit for cryptography.
"""

from ._core import Key as Key
from ._registry import functions as _functions

globals().update(_functions("random"))
__all__ = [name for name in globals() if not name.startswith("_")]
