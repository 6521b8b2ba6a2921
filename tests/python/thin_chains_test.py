"""Work between thin products in f32 and f64, which becomes one contraction."""

import numpy as np
import pytest
import tarry as ta

pytestmark = pytest.mark.usefixtures("each_device")


def forces(xp, y, _, p):
    apart = y[:, None, :2] - y[:, :2]
    near = 1 / (1 + xp.sum(apart * apart, axis=-1))
    return xp.sum(((p + near / xp.sum(near)) * near)[:, :, None] * apart**2, axis=1)


PROGRAMS = {
    "left factor": lambda xp, w, h, v: (v / (w @ h)) @ h.mT,
    "right factor": lambda xp, w, h, v: w.mT @ (v / (w @ h)),
    "perceptron": lambda xp, w, h, v: xp.tanh(w @ h) @ h.mT[:, :3],
    "elementwise": lambda xp, w, h, v: xp.exp(v) @ w[:, :7],
    "residuals": lambda xp, w, h, v: xp.sum((v - w @ h) ** 2, axis=0),
    "loss": lambda xp, w, h, v: xp.sum((v - w @ h) ** 2),
    "best score": lambda xp, w, h, v: xp.max(w @ h, axis=1),
    "forces": forces,
}


def inputs(side, depth, dtype):
    rng = np.random.default_rng(0)
    shapes = (side, depth), (depth, side), (side, side)
    return [(0.1 + rng.random(shape)).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(
    ("side", "depth", "dtype"), [(3712, 16, "f4"), (3701, 9, "f4"), (2700, 8, "f8")]
)
def test_the_large_matrix_is_never_stored(name, side, depth, dtype):
    if (name, dtype) == ("elementwise", "f8"):
        pytest.skip("in f64 a library is quicker")
    arrays = inputs(side, depth, dtype)
    result = PROGRAMS[name](ta, *map(ta.asarray, arrays))
    stores = [
        s for s in ta.explain(result, target="sm_90").split("\n") if "stores" in s
    ]
    assert stores and not any(f"{side}, {side}" in line for line in stores)
    expected = PROGRAMS[name](np, *(x.astype("f8") for x in arrays))
    np.testing.assert_allclose(result, expected, rtol=100 * np.finfo(dtype).eps)


def attention(xp, q, k, v):
    scores = q @ k.mT
    e = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True) @ v


# Each is thin at one end, and reads a product's matrix that cannot join it.
OPEN_PROGRAMS = {
    "several uses": lambda xp, x, y: attention(xp, x[:, :16], y[:, :16], y[:, :8]),
    "deep factor": lambda xp, x, y: xp.tanh(x @ y.mT) @ y[:, :8],
    "deep beside shallow": lambda xp, x, y: xp.sum(
        xp.tanh(x[:, :8] @ y[:, :8].mT) * (x @ y.mT), axis=1
    ),
}


@pytest.mark.parametrize("name", OPEN_PROGRAMS)
def test_a_matrix_that_must_be_stored_is_stored_in_blocks(name):
    rng = np.random.default_rng(0)
    x, y = (0.2 * rng.random((rows, 64), "f4") for rows in (17001, 16500))
    result = OPEN_PROGRAMS[name](ta, ta.asarray(x), ta.asarray(y))
    assert "17001, 16500" not in ta.explain(result, target="sm_90")
    expected = OPEN_PROGRAMS[name](np, x[::100].astype("f8"), y.astype("f8"))
    np.testing.assert_allclose(
        np.asarray(result)[::100], expected, rtol=100 * np.finfo("f4").eps
    )


def test_a_deep_product_still_feeds_a_contraction():
    w, h, _ = map(ta.asarray, inputs(2400, 64, "f4"))
    plan = ta.explain(ta.tanh(w @ h) @ w[:, :8], target="sm_90")
    assert "1 library call" in plan and "contraction" in plan


@pytest.mark.parametrize(
    ("width", "function"),
    [
        (10, lambda w, h, v: v @ w),
        (7, lambda w, h, v: h @ v.mT),
        (4, lambda w, h, v: v.mT @ w),
        (3, lambda w, h, v: h @ v),
    ],
)
def test_a_lone_product_of_a_few_columns_needs_no_library(width, function):
    arrays = inputs(2501, width, "f4")
    result = function(*map(ta.asarray, arrays))
    assert "library" not in ta.explain(result, target="sm_90")
    expected = function(*(x.astype("f8") for x in arrays))
    np.testing.assert_allclose(result, expected, rtol=100 * np.finfo("f4").eps)


def test_a_matrix_that_a_batch_shares_stays_with_the_library():
    matrix, batch = (ta.asarray(np.ones(s, "f4")) for s in ((512, 512), (64, 512, 4)))
    assert "1 library call" in ta.explain(matrix @ batch, target="sm_90")


def test_a_small_pairing_does_not_split_the_statistics_of_a_large_array():
    x, a, b = ta.zeros((64, 64, 8, 512)), ta.zeros((64, 1, 1, 1)), ta.zeros((64, 1, 1))
    ta.eval(x, a, b)
    assert "1 kernel" in ta.explain(ta.var(x * (a * b), (0, 2, 3)), target="sm_90")


@pytest.mark.parametrize(
    ("depth", "function"),
    [
        (64, lambda w, h, v: (v / (w @ h)) @ h.mT),
        (16, lambda w, h, v: (s := v / (w @ h), s @ h.mT)),
        (16, lambda w, h, v: (v @ w, w @ h)),
    ],
    ids=["deep", "also a result", "alone"],
)
def test_libraries_keep_the_products_that_save_nothing(depth, function):
    results = function(*map(ta.asarray, inputs(2400, depth, "f4")))
    assert "2 library calls" in ta.explain(results, target="sm_90")
