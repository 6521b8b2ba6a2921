# Generated from frontend/registry/ by tools/reference.py.
# ruff: noqa: E501, I001
# fmt: off

from ._core import Array, DType, Key as Key
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints

def key(seed: int) -> Key:
    """The key with these bits. Use a key for one draw, and derive others from it."""

def seed(seed: int) -> Key:
    """Restarts this thread's generator, and gives `key(seed)`."""

def fold_in(key: Key, data: int) -> Key:
    """An independent key for each value of `data`, such as a step's number."""

def split(key: Key, count: int = 2) -> tuple[Key, ...]:
    """`count` independent keys."""

def bits(shape: Ints, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """uint64 with every bit random."""

def uniform(shape: Ints, dtype: DTypeLike | None = None, low: ArrayLike = 0, high: ArrayLike = 1, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """Floats from `low` up to, and never, `high`."""

def normal(shape: Ints, dtype: DTypeLike | None = None, loc: ArrayLike = 0, scale: ArrayLike = 1, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """Gaussian, with mean `loc` and standard deviation `scale`."""

def exponential(shape: Ints, dtype: DTypeLike | None = None, scale: ArrayLike = 1, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """Exponential, with mean `scale`."""

def integers(shape: Ints, low: int, high: int, dtype: DTypeLike = DType.int64, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """Integers from `low` up to, and never, `high`."""

def bernoulli(shape: Ints, p: ArrayLike = 0.5, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """True with probability `p`."""

def poisson(shape: Ints, rate: ArrayLike, dtype: DTypeLike = DType.int64, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """Poisson counts with mean `rate`."""

def categorical(logits: ArrayLike, axis: int = -1, shape: Ints | None = None, key: Key | None = None) -> Array:
    """Positions along `axis`, with probabilities in proportion to exp(logits)."""

def permutation(x: ArrayLike, axis: int = 0, key: Key | None = None, *, device: DeviceLike = None) -> Array:
    """0 to x - 1 in random order, for an int; or an array shuffled along `axis`."""
