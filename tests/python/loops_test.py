"""What loops and branches mean, alone and under each transform."""

import random
import signal

import numpy as np
import pytest
import tarry as ta


def close(actual, expected):
    np.testing.assert_allclose(
        np.asarray(ta.asarray(actual)),
        np.asarray(ta.asarray(expected)),
        rtol=1e-8,
        atol=1e-9,
    )


class Unrolled:
    """The same constructs, run by Python."""

    @staticmethod
    def fori_loop(lower, upper, body, carry):
        for i in range(int(lower), int(upper)):
            carry = body(ta.asarray(i), carry)
        return carry

    @staticmethod
    def while_loop(cond, body, carry):
        while cond(carry):
            carry = body(carry)
        return carry

    @staticmethod
    def scan(body, carry, xs, reverse):
        ys = {}
        for t in range(len(xs))[:: -1 if reverse else 1]:
            carry, ys[t] = body(carry, xs[t])
        return carry, ta.stack([ys[t] for t in sorted(ys)])

    @staticmethod
    def switch(index, branches, x):
        return branches[min(max(int(index), 0), len(branches) - 1)](x)

    @staticmethod
    def checkpoint(function):
        return function


def random_function(rng, depth):
    """Of `(control, x, w)`, giving something like `x`, a vector of 4."""
    if depth == 0:
        return rng.choice(
            [
                lambda c, x, w: ta.sin(x * w),
                lambda c, x, w: ta.tanh(ta.roll(x, 1) + w) - x / 2,
                lambda c, x, w: x / (1 + ta.sum(x * x)) + w,
                lambda c, x, w: ta.cos(ta.sort(x + w)),
                lambda c, x, w: ta.tanh((x[:, None] * w) @ x),
            ]
        )
    f, g = random_function(rng, depth - 1), random_function(rng, rng.randrange(depth))
    count, reverse = rng.randrange(4), rng.random() < 0.5

    def by_data(x):
        return ta.astype(ta.abs(x[0]) * 7, ta.i64) % 4

    def scanned(c, x, w):
        last, ys = c.scan(
            lambda h, v: (f(c, h, w * v), ta.sum(h) * v), x, w, reverse=reverse
        )
        return last + ta.sin(ys)

    def until(c, x, w):
        def step(s):
            return f(c, s[0], w), s[1] + 0.4 + ta.abs(s[0][1])

        return c.while_loop(lambda s: s[1] < 1.5, step, (x, ta.abs(x[2])))[0]

    return rng.choice(
        [
            lambda c, x, w: c.fori_loop(
                1, count, lambda i, x: f(c, x, w) + w[i], g(c, x, w)
            ),
            lambda c, x, w: c.fori_loop(0, by_data(w), lambda i, x: f(c, x, w), x),
            lambda c, x, w: c.switch(
                by_data(x), [lambda x: f(c, x, w), lambda x: g(c, w, x), ta.cos], x
            ),
            lambda c, x, w: g(c, c.checkpoint(lambda x: f(c, x, w))(x), w),
            scanned,
            until,
        ]
    )


def drawn(seed):
    function = random_function(random.Random(seed), 1 + seed % 3 // 2)
    return function, [
        ta.asarray(x) for x in np.random.default_rng(seed).standard_normal((4, 3, 4))
    ]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_and_its_derivatives_match_the_unrolled_one(seed, each_device):
    function, (xs, ws, dxs, dws) = drawn(seed)

    def loss(control):
        return lambda x, w: ta.sum(ta.sin(function(control, x, w)))

    each = [
        ta.value_and_grad(loss(Unrolled), argnums=(0, 1))(x, w)
        for x, w in zip(xs, ws, strict=True)
    ]
    values = ta.stack([value for value, _ in each])
    dx, dw = (ta.stack([gradients[k] for _, gradients in each]) for k in (0, 1))
    slopes = ta.sum(dx * dxs + dw * dws, axis=1)
    both = ta.value_and_grad(loss(ta), argnums=(0, 1))

    value, gradients = ta.compile(both)(xs[0], ws[0])
    close(ta.concat([value[None], *gradients]), ta.concat([values[:1], dx[0], dw[0]]))
    close(ta.jvp(loss(ta), (xs[0], ws[0]), (dxs[0], dws[0]))[1], slopes[0])
    close(ta.vmap(loss(ta))(xs, ws), values)
    close(ta.vmap(both)(xs, ws)[1][1], dw)
    close(ta.grad(lambda xs: ta.sum(ta.vmap(loss(ta))(xs, ws)))(xs), dx)


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_second_derivatives_match_finite_differences(seed):
    function, (xs, ws, dxs, _) = drawn(seed)
    x, dx, h = xs[0], dxs[0], 1e-6

    def loss(x):
        return ta.sum(ta.sin(function(ta, x, ws[0])))

    slope = ta.grad(loss)
    expected = np.asarray((slope(x + h * dx) - slope(x - h * dx)) / (2 * h))
    for actual in (
        ta.hessian(loss)(x) @ dx,
        ta.grad(lambda x: ta.sum(slope(x) * dx))(x),
        ta.grad(lambda x: ta.jvp(loss, (x,), (dx,))[1])(x),
    ):
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-5, atol=1e-7)


def test_a_number_takes_the_type_that_the_function_makes_of_it():
    x = ta.asarray([0.25, 0.5], ta.f64)
    assert (
        float(ta.fori_loop(0, 2, lambda i, total: total + x[i], 0.1))
        == 0.1 + 0.25 + 0.5
    )
    assert float(ta.scan(lambda total, v: (total + v, None), 0, x)[0]) == 0.75
    assert float(ta.cond(x[0] < 1, lambda: 0.1, lambda: x[1])) == 0.1


def test_a_new_count_compiles_nothing():
    def run(count):
        return float(
            ta.fori_loop(0, count, lambda i, x: x + i, ta.zeros((), dtype=ta.f64))
        )

    assert run(10) == 45
    before = ta.stats().plans
    assert run(1_000_000) == 499_999_500_000
    assert ta.stats().plans == before


@pytest.mark.parametrize("known", [True, False])
def test_a_long_gradient_keeps_few_states(known, each_device):
    x, steps = ta.ones(1 << 17, dtype=ta.f64), 1000

    def loss(x):
        return ta.sum(
            ta.fori_loop(
                0,
                steps if known else ta.asarray(steps),
                lambda i, x: x - 1e-3 * x * x,
                x,
            )
        )

    value, slope = 1.0, 1.0
    for _ in range(steps):
        value, slope = value - 1e-3 * value * value, slope * (1 - 2e-3 * value)
    ta.eval(x)
    ta.reset_peak_memory()
    before = ta.memory_stats().in_use
    close(ta.grad(loss)(x)[:3], np.full(3, slope))
    assert ta.memory_stats().peak - before < 100 * x.nbytes


def test_a_checkpoint_keeps_only_its_arguments(each_device):
    rng = np.random.default_rng(0)
    x, w = (
        ta.asarray(rng.standard_normal((4096, 64))),
        ta.asarray(rng.standard_normal((64, 64)) / 8),
    )

    def block(x, w):
        for _ in range(6):
            x = ta.tanh(x @ w)
        return x

    def measured(block):
        def loss(w):
            y = x
            for _ in range(6):
                y = block(y, w)
            return ta.sum(y)

        ta.reset_peak_memory()
        before = ta.memory_stats().in_use
        return np.asarray(ta.grad(loss)(w)), ta.memory_stats().peak - before

    (plain, much), (saved, little) = measured(block), measured(ta.checkpoint(block))
    close(saved, plain)
    assert little < 0.7 * much


def test_a_mapped_while_loop_is_one_kernel(each_device):
    def collatz(n):
        return ta.while_loop(
            lambda s: s[0] != 1,
            lambda s: (ta.where(s[0] % 2 == 0, s[0] // 2, 3 * s[0] + 1), s[1] + 1),
            (n, 0),
        )[1]

    steps = ta.vmap(collatz)(ta.arange(1, 1001))
    assert ta.explain(steps, target="sm_90").count(": serial") == 1
    assert np.asarray(steps)[[0, 1, 2, 26, 870]].tolist() == [0, 1, 7, 111, 178]


def test_each_step_and_item_has_its_own_draws(each_device):
    def walk(x):
        return ta.scan(lambda c, _: (c, ta.random.normal((4,))), x, length=500)[1]

    draws = np.asarray(ta.vmap(walk)(ta.zeros(10)))
    assert len(np.unique(draws)) > 0.99 * draws.size
    assert abs(draws.std() - 1) < 0.03


def test_a_gradient_sees_the_same_draws(each_device):
    def product(x):
        return ta.fori_loop(
            0, 5, lambda i, x: x * ta.random.uniform((), dtype=ta.f64), x
        )

    close(*ta.value_and_grad(product)(ta.ones((), dtype=ta.f64)))


def test_a_branch_that_is_not_taken_raises_nothing_and_gives_no_nan(each_device):
    x = ta.asarray([1.0, 2.0])
    assert (
        float(ta.cond(ta.asarray(False), lambda i: x[i], lambda i: x[0], ta.asarray(9)))
        == 1
    )
    assert (
        float(
            ta.grad(lambda x: ta.cond(x > 0, ta.sqrt, lambda x: 3 * x, x))(
                ta.asarray(-1.0)
            )
        )
        == 3
    )


def test_a_guard_protects_an_index_that_is_captured_or_mapped(each_device):
    x = ta.asarray([1.0, 2.0, 4.0])

    def item(x, i):
        return ta.cond(i < 3, lambda: x[i] ** 2, lambda: -x[0])

    def rest(i):
        return ta.while_loop(
            lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] + x[s[0]]), (i, 0.0)
        )[1]

    close(item(x, ta.asarray(9)), -1)
    close(ta.grad(item)(x, ta.asarray(9)), [-1, 0, 0])
    close(ta.vmap(item, (None, 0))(x, ta.asarray([9, 1])), [-1, 4])
    close(
        ta.grad(lambda x: ta.sum(ta.vmap(item, (None, 0))(x, ta.asarray([9, 1]))))(x),
        [-1, 4, 0],
    )
    close(ta.vmap(rest)(ta.asarray([0, 2, 7])), [7, 4, 0])


def test_a_default_dtype_rounds_no_double():
    wide, tenths = ta.zeros(3, dtype=ta.f64), ta.arange(3) * 0.1
    assert float(ta.fori_loop(3, 4, lambda i, x: x + i * 0.1, wide)[0]) == 3 * 0.1
    with pytest.raises(ta.DTypeError, match="default"):
        ta.vmap(ta.add)(wide, tenths)
    with pytest.raises(ta.DTypeError, match="default"):
        ta.fori_loop(0, 2, lambda i, x: x * 3, tenths) + wide


@pytest.mark.parametrize("then", [ta.sin, ta.sort])
def test_a_bad_index_in_a_loop_is_reported(then, each_device):
    x = ta.ones((5, 3))
    with pytest.raises(ta.IndexError):
        np.asarray(ta.fori_loop(0, 600, lambda i, total: then(total + x[i]), x[0]))


@pytest.mark.parametrize("length", [0, 1, 2, 7, 64, 1001])
@pytest.mark.parametrize("reverse", [False, True])
def test_an_associative_scan_keeps_the_order(length, reverse):
    a, b = np.random.default_rng(0).uniform(0, 1, (2, 3, length))
    _, actual = ta.associative_scan(
        lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (a, b), 1, reverse
    )
    expected, h = b.copy(), 0
    for t in range(length)[:: -1 if reverse else 1]:
        expected[:, t] = h = a[:, t] * h + b[:, t]
    close(actual, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: ta.fori_loop(0, 2, lambda i, c: {"x": c["x"][1:]}, {"x": x}),
            r"\['x'\].* float32\[3\].* float32\[2\]",
        ),
        (
            lambda x: ta.while_loop(lambda c: c[0] > 0, lambda c: c > 0, x),
            r"float32\[3\].* bool\[3\]",
        ),
        (lambda x: ta.while_loop(lambda c: c > 0, lambda c: c, x), "one element"),
        (lambda x: ta.fori_loop(0, 2.5, lambda i, c: c, x), "must be an integer"),
        (lambda x: ta.fori_loop(0, 2, lambda i, c: (c, c), x), "fori_loop"),
        (
            lambda x: ta.fori_loop(0, 2, lambda i, c: c if i else -c, x),
            "stand-in|traced",
        ),
        (lambda x: ta.scan(lambda c, v: (c, v), x, (x, x[1:])), "length is 3"),
        (lambda x: ta.cond(True, lambda: x, lambda: x[0]), "another branch"),
        (lambda x: ta.vmap(ta.add)(x, x[1:]), "2 items"),
        (lambda x: ta.vmap(ta.sin, out_axes=None)(x), "needs an axis"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ta.Error, match=message):
        call(ta.ones(3))


@pytest.mark.parametrize("then", [ta.sin, ta.sort])
def test_an_endless_loop_can_be_interrupted(then):
    def run(limit):
        endless = ta.vmap(lambda x: ta.while_loop(lambda x: x[0] < limit, then, x))
        return np.asarray(endless(ta.zeros((5000, 2))))

    assert not run(-3.0).any()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        run(3.0)
    signal.signal(signal.SIGALRM, before)


def test_vmap_takes_nests_of_axes():
    rng = np.random.default_rng(0)
    a, b, c = (
        rng.standard_normal((3, 5)),
        rng.standard_normal((5, 3)),
        rng.standard_normal(3),
    )
    mapped = ta.vmap(
        lambda d, c: (d["a"] * d["b"] + c, c), ({"b": 0, "a": -1}, None), (1, None)
    )
    first, second = mapped({"a": a, "b": b}, c)
    close(first, a * b.T + c[:, None])
    close(second, c)


@pytest.mark.parametrize("jacobian", [ta.jacfwd, ta.jacrev])
def test_a_jacobian_has_the_axes_of_the_result_and_then_the_argument(jacobian):
    rng = np.random.default_rng(0)
    a, x = ta.asarray(rng.standard_normal((2, 3))), ta.asarray(rng.standard_normal(3))
    by_a, by_x = jacobian(ta.matmul, (0, 1))(a, x)
    close(by_x, a)
    close(by_a, np.eye(2)[:, :, None] * np.asarray(x))


def test_a_forward_rule_serves_both_modes():
    stepped = ta.custom_jvp(
        lambda x, n: ta.round(x) * n, lambda t, y, x, n: 3 * t[0] * x
    )
    x, n = ta.asarray([0.5, 2.0]), ta.asarray(2)
    close(ta.jvp(lambda x: stepped(x, n), (x,), (x,))[1], [0.75, 12])
    close(ta.vmap(ta.grad(lambda x: stepped(x, n)))(x), [1.5, 6])


@pytest.mark.parametrize("dtype", [ta.f32, ta.bf16])
def test_forward_mode_and_vmap_go_through_attention(dtype, each_device):
    q, t = (
        ta.asarray(x, dtype)
        for x in np.random.default_rng(0).standard_normal((2, 3, 2, 2, 64, 32))
    )

    def fused(q):
        return ta.nn.scaled_dot_product_attention(q, q, q)

    def plain(q):
        return ta.nn.softmax(q @ q.mT / 32**0.5) @ q

    expected = ta.jvp(plain, (ta.astype(q, ta.f64),), (ta.astype(t, ta.f64),))
    for x, y in zip(ta.jvp(ta.vmap(fused), (q,), (t,)), expected, strict=True):
        assert float(ta.max(ta.abs(x - y)) / ta.max(ta.abs(y))) < (
            1e-5 if dtype == ta.f32 else 0.03
        )
