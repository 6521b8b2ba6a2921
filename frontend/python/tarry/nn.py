"""Activations, layers, normalisation, pooling, losses and optimiser steps.

Each is a plain function of arrays, with PyTorch's conventions for shapes.
"""

from ._registry import functions as _functions

globals().update(_functions("nn"))
__all__ = [name for name in globals() if not name.startswith("_")]
