"""The functions of `nn` that take a whole nest of gradients."""

from collections.abc import Callable
from typing import TypeVar

from . import _core, _dtypes
from ._conversion import asarray
from ._core import Array
from ._transforms import NO_GRADIENT
from ._types import ArrayLike

T = TypeVar("T")


def _with_factor(
    function: Callable[[list[Array]], list[Array]],
    name: str,
    gradients: T,
    factor: ArrayLike,
) -> tuple[T, Array]:
    arrays, structure = _core.flatten(
        _core.map_leaves(
            lambda x: x if isinstance(x, NO_GRADIENT) else asarray(x), gradients
        )
    )
    if isinstance(factor, int | float):
        if not factor > 0:
            raise _core.ValueError(
                f"{function.__name__}: {name} must be above 0, but is {factor}"
            )
        factor = asarray(
            factor, _dtypes.float64, device=arrays[0].device if arrays else None
        )
    *results, last = function([*arrays, asarray(factor)])
    return structure.rebuild(results), last


def clip_by_global_norm(gradients: T, max_norm: ArrayLike) -> tuple[T, Array]:
    """The nest, scaled to a joint norm of at most `max_norm`; and that norm before."""
    return _with_factor(_core.clip_by_global_norm, "max_norm", gradients, max_norm)


def unscale(gradients: T, scale: ArrayLike) -> tuple[T, Array]:
    """The nest over `scale`, in at least float32; and whether all of it is finite."""
    return _with_factor(_core.unscale, "scale", gradients, scale)
