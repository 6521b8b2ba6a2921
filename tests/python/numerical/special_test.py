"""Special functions against SciPy's."""

import numpy as np
import pytest
import scipy.special
import tarry as ta

pytestmark = pytest.mark.usefixtures("each_device")
EDGES = [0.0, np.inf, -np.inf, np.nan]
LINE = np.r_[np.linspace(-30.3, 30.3, 700), np.geomspace(1e-20, 1e4, 99)]
CHANCES = np.r_[np.geomspace(1e-300, 0.5, 400), np.linspace(0, 1, 301), -1, 2, np.nan]
# The points; the error allowed, in roundings; and the least size that it is a share
# of, for a function that crosses zero.
CASES = {
    "gamma": (np.r_[LINE, 0, np.inf, np.nan], 16, 0),
    "digamma": (np.r_[LINE, 0, np.inf, np.nan], 16, 3),
    "i0": (np.r_[LINE, 0, np.nan, 700], 16, 0),
    "i1": (np.r_[LINE, 0, np.nan, 700], 16, 0),
    "i0e": (np.r_[LINE, EDGES], 16, 0),
    "i1e": (np.r_[LINE, EDGES], 16, 0),
    "j0": (np.r_[LINE[LINE < 300], 0, np.nan], 32, 1),
    "j1": (np.r_[LINE[LINE < 300], 0, np.nan], 32, 1),
    "erfcx": (np.r_[LINE[LINE > -4], EDGES], 16, 0),
    "ndtr": (np.r_[LINE[LINE > -4], EDGES], 16, 0),
    "log_ndtr": (np.r_[-LINE[LINE > -4], EDGES], 16, 0),
    "ndtri": (CHANCES, 16, 0),
}


def digamma(x):
    """By the recurrence, since SciPy's loses digits near the poles."""
    with np.errstate(divide="ignore"):
        return scipy.special.digamma(x + 32) - (1 / (x[:, None] + np.arange(32))).sum(1)


def assert_close(ours, wanted, roundings, floor=0):
    limits = np.finfo(ours.dtype)
    with np.errstate(all="ignore"):
        rounded = wanted.astype(ours.dtype)
        error = abs(ours - wanted) / np.maximum(abs(wanted), max(floor, limits.tiny))
    same = (ours == rounded) | (np.isnan(ours) & np.isnan(wanted))
    # SciPy flushes some subnormal results.
    same |= (wanted == 0) & (abs(ours) < limits.tiny)
    wrong = ~(same | (error <= roundings * limits.eps))
    assert not wrong.any(), (ours[wrong][:5], wanted[wrong][:5], error[wrong].max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_a_function_is_scipys(name, dtype):
    points, roundings, floor = CASES[name]
    x = points.astype(dtype)
    ours = np.asarray(getattr(ta.special, name)(x))
    assert ours.dtype == dtype
    exact = digamma if name == "digamma" else getattr(scipy.special, name)
    assert_close(ours, exact(x.astype(float)), roundings, floor)


def test_far_tails_keep_their_digits():
    # From mpmath, since SciPy rounds x / sqrt(2) first.
    x = np.array([-37.0, -20.0])
    wanted = np.array([5.7255712225245768227e-300, 2.7536241186062336951e-89])
    assert_close(np.asarray(ta.special.ndtr(x)), wanted, 8)
    assert_close(np.asarray(ta.special.log_ndtr(-x)), -wanted, 8)


@pytest.mark.parametrize("n", [1, 2, 7])
def test_polygamma(n):
    x = np.r_[np.geomspace(1e-3, 1e4, 99), np.linspace(-5.3, -0.3, 11)]
    assert_close(
        np.asarray(ta.special.polygamma(n, x)), scipy.special.polygamma(n, x), 200
    )


@pytest.mark.parametrize("name", ["beta", "betaln", "gammainc", "gammaincc"])
def test_functions_of_two(name):
    a = np.r_[np.geomspace(0.05, 100, 23), 1, 3, 12][:, None]
    b = np.r_[np.geomspace(0.01, 150, 31), 4]
    if name.startswith("gamma"):
        a, b = np.r_[a, [[0], [-1], [np.inf], [1e5]]], np.r_[b, EDGES, 1e5 + 99]
    ours = np.asarray(getattr(ta.special, name)(a, b))
    # Each is the exponential of a sum of terms of up to several hundred.
    assert_close(ours, getattr(scipy.special, name)(a, b), 2000, name == "betaln")
