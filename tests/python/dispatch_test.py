"""NumPy's functions, given Tarry's arrays, have NumPy's values."""

import numpy as np
import pytest
import tarry as ta
from numpy.testing import assert_allclose
from tarry import _numpy

FLOATS = np.array([[0.25, 0.5, 0.75], [0.6, 0.3, 0.1]])
INTEGERS = np.array([[1, 2, 3], [6, 5, 4]])


def agrees(function, host):
    expected, found = function(host), function(ta.asarray(host))
    assert np.asarray(found).dtype == np.asarray(expected).dtype
    assert_allclose(found, expected, rtol=1e-13)
    return found


@pytest.mark.parametrize("name", [n for n in _numpy._ufuncs() if hasattr(np, n)])
def test_each_ufunc(name):
    ufunc = getattr(np, name)
    only_integers = "shift" in name or "bitwise" in name or name == "invert"
    for host in [INTEGERS] if only_integers else [INTEGERS, FLOATS]:
        others = [host.T if name == "matmul" else host[::-1]] * (ufunc.nin - 1)
        with np.errstate(all="ignore"):
            found = agrees(lambda x, others=others: ufunc(x, *others), host)
    assert isinstance(found, ta.Array)


@pytest.mark.parametrize("host", [FLOATS, INTEGERS])
@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}(x)" for name in ("sum", "mean", "median", "around", "ravel")),
        *(f"{name}(x, 1)" for name in ("amax", "argmin", "std", "cumsum", "sort")),
        *(f"{name}(x, 1)" for name in ("flip", "roll", "tile", "repeat", "pad")),
        *(f"{name}(x, 1)" for name in ("tril", "diff", "take", "full_like", "trace")),
        "var(x, 0, None, None, 1)",
        "sum(x, axis=1, dtype=np.float64, keepdims=True)",
        "quantile(x, 0.3, axis=1)",
        "linalg.norm(x, axis=1)",
        "concatenate([x, np.ones((1, 3), int)])",
        "where(x > 0.5, x, 0)",
        "clip(x, 1, None)",
        "round(x, 1)",
        "linalg.svd(x)[1]",
        "fft.fft(x)",
        "dot(x, x.T)",
        "reshape(x, (3, 2))",
        "searchsorted(x[0], x[1], side='right')",
    ],
)
def test_a_function_that_tarry_has_stays_in_tarry(call, host):
    found = agrees(lambda x: eval("np." + call, {"np": np, "x": x}), host)
    assert isinstance(found, ta.Array)


@pytest.mark.parametrize(
    "call",
    [
        "cbrt(x)",
        "add.outer(x, x)",
        "exp(x, dtype=np.float32)",
        "sum(x, where=x > 0.4)",
        "pad(x, 1, 'mean')",
        "linalg.norm(x, 2)",
        "linalg.multi_dot([x, x.T])",
        "where(x > 0.4)[1]",
        "percentile(x, 30)",
        "allclose(x, x)",
    ],
)
def test_any_other_runs_in_numpy(call):
    found = agrees(lambda x: eval("np." + call, {"np": np, "x": x}), FLOATS)
    assert not isinstance(found, ta.Array)
