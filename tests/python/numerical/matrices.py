"""Seeded matrices, and the measures by which results are judged."""

import numpy as np
import tarry as ta

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def draw(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng([seed, *shape])
    x = rng.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        x = x + 1j * rng.standard_normal(shape)
    return x.astype(dtype)


def adjoint(x):
    return x.conj().mT


def with_values(shape, values, dtype):
    """Matrices with these singular values."""
    wide = np.promote_types(dtype, np.float64)
    u, _, vh = np.linalg.svd(draw(shape, wide), full_matrices=False)
    return ((u * values) @ vh).astype(dtype)


def definite(shape, dtype):
    x = draw(shape, dtype)
    return x @ adjoint(x) + np.eye(shape[-1], dtype=dtype)


def host(*results):
    """Evaluates them together."""
    ta.eval(results)
    return [np.asarray(y) for y in results]


def assert_small(residual, scale, dtype, roundings=20):
    """A backward error of some roundings for each row or column."""
    bound = roundings * max(residual.shape[-2:]) * np.finfo(dtype).eps
    assert np.all(np.abs(residual) <= bound * scale), np.abs(residual / scale).max()


def size(x):
    return np.abs(x).max(axis=(-2, -1), keepdims=True)


def assert_orthonormal(q):
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), 1, q.dtype)
