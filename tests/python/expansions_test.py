"""Large arrays that are cheaper to compute again than to store."""

import numpy as np
import pytest
import tarry as ta

pytestmark = pytest.mark.usefixtures("each_device")


def smoothed(xp, repeat, points):
    distances = xp.sum((points[:, None] - points) ** 2, axis=-1)

    def step(f):
        f = xp.min(distances + f, axis=1) + xp.mean(distances - f[:, None], axis=0)
        return f / 2

    return repeat(step, points[:, 0])


def normalised(xp, repeat, points):
    near = 1 / (1 + xp.sum((points[:, None] - points) ** 2, axis=-1))
    return xp.sum(near / xp.sum(near) * near, axis=1)


def on_device(step, state):
    return ta.fori_loop(0, 2, lambda _, x: step(x), state)


@pytest.mark.parametrize("function", [smoothed, normalised])
def test_distances_between_all_pairs_are_never_stored(function):
    points = np.random.default_rng(0).random((3000, 2))
    compiled = ta.compile(lambda x: function(ta, on_device, x))
    given = ta.asarray(points)
    assert "3000, 3000" not in ta.explain(compiled, given, target="sm_90")
    expected = function(np, lambda step, x: step(step(x)), points)
    np.testing.assert_allclose(compiled(given), expected, rtol=1e-11, atol=1e-15)


def test_one_that_a_library_reads_is_stored_once_before_the_loop():
    def run(a, y):
        pairs = a[:, None] - a
        return on_device(lambda y: ta.tanh(pairs @ y), y)

    text = ta.explain(
        ta.compile(run), ta.zeros(8192), ta.zeros((8192, 256)), target="sm_90"
    )
    assert text.index("subtract f32[8192, 8192]") < text.index("each step")


@pytest.mark.parametrize("shape", [(3000, 100, 6), (1001, 333, 3), (4, 1500)])
def test_thin_products_that_become_sums(shape):
    a = np.random.default_rng(0).random(shape)
    x = ta.asarray(a)
    np.testing.assert_allclose(ta.log(x.mT @ (x + 1)), np.log(a.mT @ (a + 1)), 1e-12)


def test_a_loop_whose_matrix_is_too_large_for_a_thread_goes_to_blocks():
    def run(xp, repeat, x, w):
        return repeat(lambda x: xp.tanh(x @ w), x)

    rng = np.random.default_rng(0)
    x, w = rng.random((16384, 32), np.float32), rng.random((32, 32), np.float32) / 32
    compiled = ta.compile(lambda *arrays: run(ta, on_device, *arrays))
    given = ta.asarray(x), ta.asarray(w)
    assert "16384 blocks" in ta.explain(compiled, *given, target="sm_90")
    expected = run(np, lambda step, x: step(step(x)), x, w)
    np.testing.assert_allclose(compiled(*given), expected, rtol=1e-5)
