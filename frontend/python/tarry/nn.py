"""Activations, layers, normalisation, pooling, losses, optimisers and initialisers.

Each is a plain function of arrays, with PyTorch's conventions for shapes.
"""

from ._registry import functions as _functions
from ._training import clip_by_global_norm as clip_by_global_norm
from ._training import unscale as unscale

globals().update(_functions("nn"))
__all__ = [name for name in globals() if not name.startswith("_")]
