"""NumPy's smaller tools, and Python functions as nodes."""

import numpy as np
import pytest
import tarry as ta
from matrices import draw

pytestmark = pytest.mark.usefixtures("each_device")
X, V, GRID = draw((9,)), draw((4,), np.complex128), draw((5, 4))
POINTS = np.array([0, 1, 1.5, 3.5, 4])
ROWS = np.array([[2, 1, 1], [0, 5, 1], [2, 1, 1], [2, 1, 0], [0, 5, 1]])
CALLS = [
    *(
        (name, *pair, mode)
        for name in ("convolve", "correlate")
        for pair in ((X, V), (V, X))
        for mode in ("full", "same", "valid")
    ),
    ("convolve", np.arange(5), np.array([1, -1])),
    ("convolve", np.ones(3), np.array([np.inf, 1])),
    ("gradient", GRID),
    ("gradient", GRID, POINTS, 0.5, {"edge_order": 2}),
    ("gradient", GRID, POINTS, {"axis": 0}),
    ("trapezoid", GRID, {"dx": 0.3}),
    ("trapezoid", GRID, POINTS, {"axis": 0}),
    ("kron", GRID, V),
    ("round", X * 100, 2),
    ("round", V * 100, -1),
    ("round", np.array([15, 25, -35, 2**62 + 7]) // np.array([1, 1, 1, 2**30]), -1),
    ("unique", ROWS, True, True, True, 0),
    ("unique", ROWS[[0, 2]], {"axis": 1}),
    ("unique", ROWS, {"return_counts": True}),
    ("take", X, np.array([-11, -1, 12]), {"mode": "wrap"}),
    ("take", GRID, np.array([-1, 12]), {"axis": 1, "mode": "clip"}),
    ("max", GRID, {"axis": 1, "initial": 0.5}),
    ("min", np.zeros((2, 0)), {"axis": 1, "initial": 7}),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_a_function_is_numpys(call):
    name, *arguments = call
    keywords = arguments.pop() if isinstance(arguments[-1], dict) else {}
    ours, theirs = (getattr(xp, name)(*arguments, **keywords) for xp in (ta, np))
    if not isinstance(theirs, tuple):
        ours, theirs = [ours], [theirs]
    for y, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(np.asarray(y), wanted, atol=1e-13, strict=True)


def test_rounding_loses_no_large_number():
    assert ta.round(np.array([2**62 + 5]), -1).item() == round(2**62 + 5, -1)
    assert ta.round(np.array([1e300, -1e300]), 20).tolist() == [1e300, -1e300]


@pytest.mark.parametrize(
    "given", [float, int, bool, complex, np.float32, np.uint8, np.dtype("float16")]
)
def test_pythons_and_numpys_types_are_dtypes(given):
    for x in (
        ta.zeros(2, dtype=given),
        ta.asarray([1], given),
        ta.ones(2).astype(given),
    ):
        assert x.dtype.name == np.dtype(given).name
    with pytest.raises(ta.DTypeError):
        ta.zeros(2, dtype=str)


def test_a_python_callback_runs_in_each_call_and_in_loops():
    kept = []

    def median(x):
        kept.append(x)
        return np.median(np.asarray(x))

    @ta.compile
    def centred(x):
        def step(_, x):
            return x - ta.custom_call([2 * x], (), ta.float64, median)

        return ta.fori_loop(0, 2, step, x + 1)

    for shift in (0, 10):
        assert centred(ta.asarray(np.array([1.0, 2, 6]) + shift)).tolist() == [
            2 + shift,
            3 + shift,
            7 + shift,
        ]
    assert [x[1].item() for x in kept] == [6, -6, 26, -26]


def test_a_callbacks_mistakes_reach_the_caller():
    x = ta.ones(3)
    with pytest.raises(ta.ValueError, match=r"gave float32 of shape \(3,\), but"):
        ta.custom_call([x], 2, ta.float32, lambda x: x).tolist()
    with pytest.raises(ZeroDivisionError):
        ta.custom_call([x], 3, ta.float32, lambda x: 1 // 0).tolist()


def test_attention_shares_a_plan_with_an_fft_and_a_solver():
    x = np.random.default_rng(0).standard_normal((1, 1, 12, 12))
    q = ta.asarray(x)
    attended = ta.nn.scaled_dot_product_attention(q, q, q)
    got = ta.linalg.solve(q + 9 * ta.eye(12), ta.fft.rfft(attended).real)
    weights = np.exp(x @ x.mT / 12**0.5)
    spectrum = np.fft.rfft(weights / weights.sum(-1, keepdims=True) @ x).real
    expected = np.linalg.solve(x + 9 * np.eye(12), spectrum)
    np.testing.assert_allclose(got, expected, atol=1e-12)
