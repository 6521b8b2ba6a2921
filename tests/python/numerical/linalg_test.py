"""Factorisations and solves by their residuals, in generated kernels and libraries."""

import numpy as np
import pytest
import scipy.linalg
import tarry as ta
from matrices import (
    DTYPES,
    adjoint,
    assert_orthonormal,
    assert_small,
    definite,
    draw,
    host,
    size,
    with_values,
)
from tarry import linalg

pytestmark = pytest.mark.usefixtures("each_device")
# A generated kernel, a batched call, and a call for each matrix.
STACKS = [((70,), 4), ((2, 9), 12), ((), 150)]
everywhere = pytest.mark.parametrize(
    "batch, n, dtype",
    [(*stack, dtype) for stack in STACKS for dtype in DTYPES]
    + [((), 1, np.float64), ((5,), 8, np.float32), ((3,), 40, np.float64)],
)


def hard(batch, m, n, dtype):
    """Ill-conditioned, so that a method that is not stable fails."""
    k = min(m, n)
    return with_values(
        (*batch, m, n), np.geomspace(1, np.finfo(dtype).eps ** 0.8, k), dtype
    )


@everywhere
def test_elimination_is_backward_stable(batch, n, dtype):
    a, b = hard(batch, n, n, dtype), draw((*batch, n, 2), dtype)
    factors = linalg.lu_factor(a)
    x, inverse, p, lower, upper, y = host(
        linalg.solve(a, b),
        linalg.inv(a),
        *linalg.lu(a),
        linalg.lu_solve(*factors, b, adjoint=True),
    )
    assert x.dtype == dtype
    assert_small(a @ x - b, size(x), dtype)
    assert_small(adjoint(a) @ y - b, size(y), dtype)
    assert_small(a @ inverse - np.eye(n), size(inverse), dtype)
    assert_small(p @ lower @ upper - a, 1, dtype)
    assert (np.triu(lower) == np.eye(n)).all() and not np.tril(upper, -1).any()


@everywhere
def test_cholesky_and_triangles_read_only_their_half(batch, n, dtype):
    a, b = definite((*batch, n, n), dtype), draw((*batch, n, 3), dtype)
    above = np.triu(np.full((n, n), np.nan, dtype), 1)
    factor = linalg.cholesky(a + above)
    lower, upper, x, y = host(
        factor,
        linalg.cholesky(a + above.T, upper=True),
        linalg.cho_solve(factor, b),
        linalg.solve_triangular(a + above, b, lower=True),
    )
    assert not np.triu(lower, 1).any()
    assert_small(lower @ adjoint(lower) - a, size(a), dtype)
    assert_small(adjoint(upper) @ upper - a, size(a), dtype)
    assert_small(a @ x - b, size(a) * size(x), dtype)
    assert_small(np.tril(a) @ y - b, size(a) * size(y), dtype)


@everywhere
def test_eigh_diagonalises(batch, n, dtype):
    x = hard(batch, n, n, dtype)
    a = x + adjoint(x)
    w, v, alone = host(*linalg.eigh(np.tril(a)), linalg.eigvalsh(np.triu(a), "U"))
    assert_orthonormal(v)
    assert_small(a @ v - v * w[..., None, :], 1, dtype)
    assert_small((w - np.linalg.eigvalsh(a))[..., None], 1, dtype)
    assert_small((w - alone)[..., None], 1, dtype)


@everywhere
@pytest.mark.parametrize("tall", [True, False])
def test_qr_and_svd_hold_for_a_matrix_that_lacks_rank(batch, n, dtype, tall):
    k = max(n - 1, 1)
    values = np.geomspace(1, 1e-5, k) * (np.arange(k) <= k // 2)
    a = with_values((*batch, n, k) if tall else (*batch, k, n), values, dtype)
    q, r, u, s, vh = host(*linalg.qr(a), *linalg.svd(a, full_matrices=tall))
    for basis in (q, u, adjoint(vh)):
        assert_orthonormal(basis)
    assert not np.tril(r, -1).any()
    assert_small(q @ r - a, 1, dtype)
    assert_small((u[..., :k] * s[..., None, :]) @ vh - a, 1, dtype)
    assert_small((s - values)[..., None], 1, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 5, 5), (40, 40)])
def test_eig_gives_unit_vectors_for_conjugate_pairs_too(shape, dtype):
    a = draw(shape, dtype)
    w, v, alone = host(*linalg.eig(a), linalg.eigvals(a))
    assert w.dtype == v.dtype == np.promote_types(dtype, np.complex64)
    assert_small(a @ v - v * w[..., None, :], size(a), dtype)
    assert_small(np.linalg.norm(v, axis=-2, keepdims=True) - 1, 1, dtype)
    assert_small((np.sort(abs(w)) - np.sort(abs(alone)))[..., None], size(a), dtype)


@pytest.mark.parametrize("n", [3, 20])
def test_results_are_numpys(n):
    a, tall, b = draw((2, n, n)), draw((n + 2, n)), draw((n + 2,))
    low = with_values((n + 2, n), np.arange(n) % 2, np.float64)
    fit = np.linalg.lstsq(low, b)
    pairs = [
        (linalg.det(a), np.linalg.det(a)),
        *zip(
            linalg.slogdet(a * (1 + 2j)), np.linalg.slogdet(a * (1 + 2j)), strict=True
        ),
        *zip(linalg.qr(tall, "complete"), np.linalg.qr(tall, "complete"), strict=True),
        (linalg.qr(tall, "r"), np.linalg.qr(tall, "r")),
        *zip(linalg.lu(tall), scipy.linalg.lu(tall), strict=True),
        *zip(linalg.lu(tall.T), scipy.linalg.lu(tall.T), strict=True),
        *zip(linalg.lu_factor(a[0]), scipy.linalg.lu_factor(a[0]), strict=True),
        (linalg.solve(a, b[:n]), np.linalg.solve(a, b[:n])),
        (linalg.solve(a[0], a), np.linalg.solve(a[0], a)),
        (linalg.pinv(low), np.linalg.pinv(low, rtol=None)),
        (linalg.matrix_rank(low), n // 2),
        (linalg.lstsq(low, b).solution, fit[0]),
        (linalg.lstsq(tall, b).residuals, np.linalg.lstsq(tall, b)[1]),
        (linalg.matrix_power(a, -3), np.linalg.matrix_power(a, -3)),
        (linalg.cond(a), np.linalg.cond(a)),
        (linalg.expm(a * [[[0.1]], [[3]]]), scipy.linalg.expm(a * [[[0.1]], [[3]]])),
        (
            linalg.solve_triangular(a[0], a[1], unit_diagonal=True),
            scipy.linalg.solve_triangular(a[0], a[1], unit_diagonal=True),
        ),
        *(
            (linalg.norm(a, order, (2, 1)), np.linalg.norm(a, order, (2, 1)))
            for order in ("fro", "nuc", 1, -2, np.inf)
        ),
    ]
    for ours, (_, theirs) in zip(host(*(y for y, _ in pairs)), pairs, strict=True):
        scale = np.abs(theirs).max()
        np.testing.assert_allclose(
            ours, theirs, rtol=0, atol=1e-10 * scale, strict=False
        )
        assert ours.shape == np.shape(theirs)


def test_a_larger_inverse_may_follow_a_smaller():
    for n in (64, 310, 100):
        a = definite((n, n), np.float32)
        [inverse] = host(linalg.inv(a))
        assert_small(a @ inverse - np.eye(n), size(inverse), np.float32)


def test_small_matrices_keep_their_range_and_need_their_pivots():
    scales = np.array([1e-30, 1, 1e30], np.float32)[:, None, None]
    a = np.array([[0, 2, 1], [2, 0, 3], [1, 3, 1e-9]], np.float32)
    x, w, s, r = host(
        linalg.inv(a * scales),
        linalg.eigvalsh(a * scales),
        linalg.svdvals(a * scales),
        linalg.qr(a * scales, "r"),
    )
    assert_small(x * scales - np.linalg.inv(a), 1, np.float32)
    assert_small(w / scales[:, 0] - np.linalg.eigvalsh(a), 1, np.float32)
    assert_small(s / scales[:, 0] - np.linalg.svdvals(a), 1, np.float32)
    assert_small(r / scales - np.linalg.qr(a, "r"), 1, np.float32)
    wide = np.diag(np.array([1e30, 1e30, 1e-30, 1e-30], np.float32))
    assert linalg.det(wide).item() == pytest.approx(1, rel=1e-4)


FAILURES = {
    "solve": (lambda a, **k: linalg.solve(a, a, **k), 0, "singular"),
    "inv": (linalg.inv, 0, "singular"),
    "triangle": (lambda a, **k: linalg.solve_triangular(a, a, **k), 0, "singular"),
    "cholesky": (linalg.cholesky, -1, "not positive definite"),
    "cholesky of NaN": (linalg.cholesky, np.nan, "not positive definite"),
    "eigvalsh": (linalg.eigvalsh, np.nan, "did not converge"),
    "svdvals": (linalg.svdvals, np.inf, "did not converge"),
    "eigvals": (linalg.eigvals, np.inf, "did not converge"),
}


@pytest.mark.parametrize("batch, n", [((40,), 3), ((40,), 10), ((2,), 600)])
@pytest.mark.parametrize("name", FAILURES)
def test_a_bad_matrix_raises_when_read_or_gives_a_status(name, batch, n):
    function, value, cause = FAILURES[name]
    a = np.tile(np.eye(n), (*batch, 1, 1))
    a[1, 2, 2] = value
    spoilt, apart = function(a) + 1, ta.asarray(a[0]) + 1
    ta.eval(spoilt, apart)
    assert apart[0, 0].item() == 2
    with pytest.raises(ta.LinAlgError, match=cause):
        np.asarray(spoilt)
    y, status = host(*function(a, status=True))
    assert np.flatnonzero(status).tolist() == [1]
    assert np.isnan(y[1]).all() and np.isfinite(np.delete(y, 1, 0)).all()


@pytest.mark.parametrize("n", [3, 10])
def test_what_numpy_accepts_raises_nothing(n):
    singular, missing = np.ones((n, n)), draw((n, n))
    missing[1, 1] = np.nan
    det, sign, logarithm, x, r, grown = host(
        linalg.det(singular),
        *linalg.slogdet(singular),
        linalg.solve(missing, singular),
        linalg.qr(missing, "r"),
        linalg.expm(missing),
    )
    assert (det, sign, logarithm) == (0, 0, -np.inf)
    assert np.isnan(x).any() and np.isnan(r).any() and np.isnan(grown).all()


@pytest.mark.parametrize(
    "shape", [(0, 0), (2, 0, 0), (0, 3, 3), (0, 12, 12), (3, 0), (0, 3)]
)
def test_empty_matrices_give_numpys_results(shape):
    names = ["qr", "svd", "svdvals", "pinv"]
    if shape[-1] == shape[-2]:
        names += ["cholesky", "inv", "det", "slogdet", "eigh", "eigvalsh", "eig"]
    for name in names:
        ours, theirs = (
            getattr(xp, name)(np.zeros(shape)) for xp in (linalg, np.linalg)
        )
        if not isinstance(ours, tuple):
            ours, theirs = [ours], [theirs]
        for y, wanted in zip(host(*ours), theirs, strict=True):
            assert np.array_equal(y, wanted), name


def test_mistakes_are_named():
    with pytest.raises(ta.ShapeError, match=r"inv: takes a square matrix.*f32\[2, 3\]"):
        linalg.inv(ta.ones((2, 3)))
    with pytest.raises(ta.ShapeError, match="give a stack of vectors a last axis"):
        linalg.solve(ta.ones((5, 3, 3)), ta.ones((5, 3)))
    with pytest.raises(ta.IndexError):
        np.asarray(linalg.lu_solve(ta.eye(2), [1, 0], ta.ones(2)))
    with pytest.raises(ta.DTypeError, match="only because that is the default"):
        linalg.inv(ta.asarray([[0.1, 0.2], [0.3, 0.5]])) @ np.ones(2)


def kalman(xp, x, p, z, f, h):
    x, p = f @ x, f @ p @ f.mT + 0.01 * xp.eye(4, dtype=p.dtype)
    gain = xp.linalg.solve(h @ p @ h.mT + xp.eye(2, dtype=p.dtype), h @ p).mT
    return x + gain @ (z - h @ x), p - gain @ (h @ p)


def test_a_small_solver_shares_a_kernel_with_its_neighbours_and_with_a_loop():
    x, p, zs = (
        draw((999, 4, 1)),
        definite((999, 4, 4), np.float64),
        draw((5, 999, 2, 1)),
    )
    fixed = draw((4, 4)) / 2, draw((2, 4))
    f, h = map(ta.asarray, fixed)
    start = ta.asarray(x), ta.asarray(p)
    once = kalman(ta, *start, ta.asarray(zs[0]), f, h)
    looped, _ = ta.scan(
        lambda s, z: (kalman(ta, *s, z, f, h), None), start, ta.asarray(zs)
    )
    for results, steps in ((once, 1), (looped, 5)):
        text = ta.explain(*results)
        assert "1 kernel" in text and "OpenBLAS" not in text and "cuSOLVER" not in text
        wanted = x, p
        for z in zs[:steps]:
            wanted = kalman(np, *wanted, z, *fixed)
        for y, exact in zip(host(*results), wanted, strict=True):
            np.testing.assert_allclose(y, exact, atol=1e-10)


@pytest.mark.parametrize("n, steps", [(3, 5), (20, 300)])
def test_solvers_run_in_loops_and_raise_from_there(n, steps):
    def run(xp, a, repeat):
        def step(a):
            root = xp.linalg.cholesky(a)
            return xp.linalg.inv(root @ root.mT) + a / 2

        return repeat(step, a)

    def on_host(step, a):
        for _ in range(steps):
            a = step(a)
        return a

    def in_graph(step, a):
        return ta.fori_loop(0, steps, lambda _, a: step(a), a)

    a = definite((6, n, n), np.float64)
    compiled = ta.compile(lambda a: run(ta, a, in_graph))
    np.testing.assert_allclose(compiled(ta.asarray(a)), run(np, a, on_host), atol=1e-10)
    with pytest.raises(ta.LinAlgError):
        np.asarray(compiled(ta.asarray(-a)))


def test_a_branch_that_is_not_taken_raises_nothing():
    a = ta.asarray(np.stack([np.eye(2), np.zeros((2, 2))]))
    y = ta.vmap(lambda m: ta.cond(m[0, 0] != 0, linalg.inv, lambda m: m + 7, m))(a)
    assert y.tolist() == [[[1, 0], [0, 1]], [[7, 7], [7, 7]]]


def test_repeated_calls_leave_their_operands_and_give_the_same_bits():
    a = ta.asarray(definite((30, 30), np.float64))
    before = np.asarray(a)

    @ta.compile
    def everything(a):
        a = a.mT
        return [
            linalg.cholesky(a),
            linalg.inv(a),
            *linalg.qr(a),
            *linalg.eigh(a),
            *linalg.svd(a),
        ]

    first = host(*everything(a))
    for _ in range(5):
        assert all(map(np.array_equal, host(*everything(a)), first))
    assert np.array_equal(a, before)


def test_nested_loops_of_complex_products_give_the_unrolled_gradient():
    a, counts = ta.asarray(draw((2, 3, 3), np.complex128)), ta.asarray([[[1]], [[2]]])

    def step(i, y):
        return ta.where(i < counts, y @ y, y)

    def slope(power):
        return np.asarray(ta.grad(lambda a: ta.sum(ta.real(power(1.5 * a))))(a))

    looped = slope(lambda y: ta.fori_loop(0, ta.max(counts), step, y))
    np.testing.assert_allclose(looped, slope(lambda y: step(1, step(0, y))), 1e-12)


@pytest.mark.parametrize("count, n", [(1, 4), (1, 10), (40, 10), (40, 40), (1, 300)])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_no_solver_loses_a_nan(count, n, dtype):
    a = definite((count, n, n), dtype)
    a[-1, 2, 1] = a[-1, 1, 2] = np.nan
    for y in host(
        linalg.det(a),
        linalg.inv(a, status=True)[0],
        linalg.solve(a, np.ones(n, dtype), status=True)[0],
        linalg.solve_triangular(a, np.ones(n, dtype)),
        linalg.cholesky(a, status=True)[0],
        linalg.qr(a).R,
        linalg.eigvalsh(a, status=True)[0],
        linalg.svdvals(a, status=True)[0],
    ):
        assert np.isnan(y[-1]).any() and not np.isnan(y[:-1]).any()


def test_complex_library_calls_run_in_loops():
    def step(xp, a):
        return xp.fft.fft(xp.linalg.inv(a @ xp.conj(a).mT + xp.eye(12, dtype=a.dtype)))

    a = wanted = draw((12, 12), np.complex128)
    for _ in range(3):
        wanted = step(np, wanted)
    ours = ta.fori_loop(0, ta.asarray(3), lambda _, a: step(ta, a), ta.asarray(a))
    np.testing.assert_allclose(ours, wanted, atol=1e-10)
