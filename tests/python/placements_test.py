"""Loops in each place, against NumPy running the same steps one by one."""

import numpy as np
import pytest
import tarry as ta

pytestmark = pytest.mark.usefixtures("each_device")
CASES = {}


def case(place, *shapes, fixed=()):
    """A step of `(xp, i, *carries, *fixed)`, and where a large GPU puts its loop."""
    return lambda step: CASES.setdefault(step.__name__, (step, place, shapes, fixed))


def around(xp, u):
    return sum(xp.roll(u, s, axis=a) for a in range(u.ndim) for s in (1, -1))


def with_item(xp, u, index, value):
    u = u.copy() if xp is np else xp.asarray(u, copy=True)
    u[index] = value
    return u


@case("serial", (1001,), (1001,), fixed=[(1001,)])
def oscillators(xp, i, x, v, k):
    return x + 0.1 * v, v - 0.1 * k * k * xp.sin(x) + 0.01 * (i % 3)


@case("serial", (33, 37), (33, 37), fixed=[(37,), (33, 1)])
def escapes(xp, i, x, n, a, b):
    live = x * x < 4
    return xp.where(live, x * x / 2 + a * b, x), xp.where(live, n + 1, n)


@case("serial", (500, 3), (), fixed=[(3, 3)])
def vectors_and_a_clock(xp, i, x, t, m):
    return xp.tanh(x @ m + t), t + 0.01


@case("serial", (3, 500))
def components_first(xp, i, s):
    return (xp.stack([s[1], xp.sin(s[2]), s[0] * 0.5]),)


@case("serial", (500, 2, 5))
def short_scans(xp, i, x):
    return (xp.sin(xp.cumsum(x, axis=2)) + xp.cumprod(x, axis=1) / 4,)


@case("serial", (), ())
def swapped_numbers(xp, i, a, b):
    return b, (a + b) / 3


@case("serial", (50,), fixed=[(40, 50)])
def rows_by_the_counter(xp, i, x, table):
    return (x / 2 + table[i],)


@case("block", (300,), ())
def normalised(xp, i, x, total):
    y = xp.sin(xp.roll(x, 1)) + x
    return y / xp.max(xp.abs(y)), total + xp.mean(y) + xp.argmax(y)


@case("block", (70, 130), fixed=[(70, 130)])
def solvers_side_by_side(xp, i, x, b):
    y = xp.roll(x, 1, axis=1) * 0.3 + b
    return (y / xp.sqrt(xp.sum(y * y, axis=1, keepdims=True)),)


@case("block", (5, 72), fixed=[(72, 72)])
def small_recurrence(xp, i, h, w):
    return (xp.tanh(h @ w / 9),)


@case("persistent", (700,), fixed=[(700, 700)])
def power_iteration(xp, i, v, a):
    w = (a * a) @ v + 1
    return (w / xp.sqrt(xp.sum(w * w)),)


@case("persistent", (300, 301), (300, 301))
def relaxation(xp, i, x, r):
    q = 5 * r - around(xp, r)
    step = xp.sum(r * r) / xp.sum(r * q)
    return x + step * r, r - step * q


@case("stencil", (1500, 1700))
def periodic_heat(xp, i, u):
    return (u + 0.2 * (around(xp, u) - 4 * u),)


@case("stencil", (1801, 1903), (1801, 1903), ())
def walled_wave(xp, i, before, u, t):
    inside = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    new = with_item(
        xp, u, np.s_[1:-1, 1:-1], inside / 4 + u[1:-1, 1:-1] - before[1:-1, 1:-1]
    )
    new = with_item(xp, new, np.s_[:, -1], new[:, -2])
    return u, with_item(xp, new, 0, xp.sin(t)), t + 0.25


@case("stencil", (3_000_000,), fixed=[(3_000_000,)])
def padded_line(xp, i, u, k):
    p = xp.concat([xp.zeros_like(u[:2]), u, u[-1:], u[-1:]])
    return (u / 2 + xp.tanh(k) * (p[4:] - p[:-4]) / 8,)


@case("stencil", (2, 1200, 1200))
def stacked_fields(xp, i, s):
    return (
        xp.stack(
            [around(xp, s[0]) / 5 - s[1] / 9, xp.roll(s[1], (1, 1), axis=(0, 1)) / 2]
        ),
    )


@case("WHILE", (200, 300), fixed=[(300, 300)])
def large_recurrence(xp, i, h, w):
    return (xp.tanh(h @ w / 20 + i / 50),)


@case("WHILE", (100,), (100,), (100,))
def sorted_and_rotated(xp, i, a, b, c):
    return b, c, xp.sort(xp.sin(a + c))


@case("WHILE", (40, 9), (9,))
def written_by_the_counter(xp, i, table, x):
    return with_item(xp, table, i, x), xp.cos(x + table[0])


def arrays(name, dtype):
    _, _, shapes, fixed = CASES[name]
    rng = np.random.default_rng(0)
    return (
        [rng.standard_normal(s).astype(dtype) for s in some] for some in (shapes, fixed)
    )


def looped(name, count, carries, fixed):
    fixed = [ta.asarray(x) for x in fixed]

    def body(i, state):
        new = CASES[name][0](ta, i, *state, *fixed)
        return [ta.astype(y, x.dtype) for x, y in zip(state, new, strict=True)]

    return ta.fori_loop(0, count, body, carries)


@pytest.mark.parametrize("name", CASES)
def test_a_loop_gives_what_its_steps_do(name):
    carries, fixed = arrays(name, np.float64)
    expected = carries
    for count in range(20):
        if count in (0, 1, 2, 19):
            for given in (count, ta.asarray(count) + 0):
                for x, y in zip(
                    looped(name, given, carries, fixed), expected, strict=True
                ):
                    np.testing.assert_allclose(np.asarray(x), y, rtol=1e-9, atol=1e-9)
        expected = CASES[name][0](np, count, *expected, *fixed)


@pytest.mark.parametrize("name", CASES)
def test_a_loop_has_its_place(name):
    text = ta.explain(looped(name, 9, *arrays(name, np.float32)), target="sm_90")
    assert CASES[name][1] in text


@pytest.mark.parametrize("dtype", [ta.f32, ta.bf16])
@pytest.mark.parametrize(
    "name", ["oscillators", "escapes", "periodic_heat", "walled_wave", "stacked_fields"]
)
def test_elementwise_steps_give_the_same_bits_as_one_by_one(name, dtype):
    carries, fixed = (
        [ta.asarray(x, dtype) for x in some] for some in arrays(name, np.float32)
    )
    ta.eval(carries, fixed)
    expected = carries
    for i in range(21):
        new = CASES[name][0](ta, ta.asarray(i), *expected, *fixed)
        ta.eval(expected := [ta.astype(x, dtype) for x in new])
    for x, y in zip(looped(name, 21, carries, fixed), expected, strict=True):
        assert ta.all(x == y)


@pytest.mark.parametrize("shape", [(3,), (300,), (100_000,), (200, 300)])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_slices_and_stacks(shape, reverse):
    rng = np.random.default_rng(1)
    xs, h = rng.standard_normal((70, *shape)), np.zeros(shape)
    w = rng.standard_normal((300, 300)) / 30

    def step(xp, h, x):
        h = (
            xp.tanh(h @ xp.asarray(w) + x)
            if len(shape) == 2
            else h / 2 + x - xp.mean(h)
        )
        return h, (h, xp.sum(h))

    last, (hs, sums) = ta.scan(lambda h, x: step(ta, h, x), h, xs, reverse=reverse)
    ta.eval(last, hs, sums)
    for t in range(70)[:: -1 if reverse else 1]:
        h, _ = step(np, h, xs[t])
        np.testing.assert_allclose(np.asarray(hs)[t], h, atol=1e-10)
        assert np.asarray(sums)[t] == pytest.approx(h.sum(), abs=1e-7)
    np.testing.assert_allclose(np.asarray(last), h, atol=1e-10)


@pytest.mark.parametrize("size", [1, 300, 200_000, 9_000_000])
def test_a_while_loop_stops_at_the_same_step(size):
    x = np.random.default_rng(2).uniform(1, 2, size)

    def step(xp, state):
        return xp.roll(state[0], 1) * 0.6, state[1] + 1

    state = (x, 0)
    while state[0].max() > 0.1:
        state = step(np, state)
    for _ in range(3):
        y, n = ta.while_loop(
            lambda s: ta.max(s[0]) > 0.1, lambda s: step(ta, s), (x, 0)
        )
        ta.eval(y, n)
        assert int(n) == state[1]
        np.testing.assert_array_equal(np.asarray(y), state[0])


def test_repeated_plans_nest_with_counts_from_data():
    w = np.random.default_rng(3).standard_normal((300, 300)) / 20
    expected = h = np.ones((200, 300))
    for i in range(7):
        for _ in range(5 * i):
            expected = np.tanh(expected @ w)
        expected = np.sort(expected) if i % 2 else expected + 1
    w = ta.asarray(w)

    def outer(i, h):
        h = ta.fori_loop(0, 5 * i, lambda _, h: ta.tanh(h @ w), h)
        return ta.cond(i % 2 == 1, ta.sort, lambda h: h + 1, h)

    np.testing.assert_allclose(
        np.asarray(ta.fori_loop(0, 7, outer, h)), expected, atol=1e-9
    )


def test_a_step_that_would_compile_for_minutes_is_not_written_out():
    def step(best, score):
        return ta.max(best[:, :, None] + ta.eye(40), axis=1) + score, None

    last, _ = ta.scan(step, ta.zeros((64, 40)), ta.ones((5, 64, 40)))
    assert "repeated plan" in ta.explain(last, target="cpu")
    assert ta.all(last == 10)


def test_the_stages_of_a_stencil_loop_can_be_printed():
    u = ta.fori_loop(0, 99, lambda _, u: ta.roll(u, 1) + u, ta.arange(1e6))
    assert "[unrolled by 2]" in ta.explain(u, target="sm_90", stages=True)


def test_a_recorded_loop_outlives_the_memory_that_it_ran_in():
    def step(_, state):
        a, b, counts = state
        return b, ta.sort(a) + 1, counts + ta.zeros(3).at[ta.arange(7) % 3].add(1)

    run = ta.compile(lambda n, x: ta.fori_loop(0, n, step, (x, x, ta.zeros(3))))
    for _ in range(8):
        results = [x.tolist()[:3] for x in run(ta.asarray(21), ta.arange(2e6))]
        assert results == [[10, 11, 12], [11, 12, 13], [63, 42, 42]]
        ta.trim_memory()
