"""Both modes of differentiation against finite differences, and vmap against a loop.

Its target runs on the reference evaluator, which needs no kernels.
"""

import numpy as np
import pytest
import tarry as ta
from matrices import draw
from tarry import fft, linalg, sparse, special

pytestmark = pytest.mark.usefixtures("each_device")
STEP = 1e-6
PATTERN = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1], [1, 0, 0.0]])


def adjoint(x):
    return ta.conj(x.mT)


def shifted(x):
    return x + 4 * ta.eye(x.shape[-1], dtype=x.dtype)


def projector(v):
    """What vectors give whatever their phases, with a weight for each."""
    return (v * ta.arange(1, v.shape[-1] + 1)) @ adjoint(v)


def of_eigh(x):
    w, v = linalg.eigh(x + adjoint(x))
    return w, projector(v)


def of_eig(x):
    w, v = linalg.eig(x)
    return ta.sum(w**3, -1), (v * ta.exp(w)[..., None, :]) @ adjoint(v)


def of_svd(x):
    u, s, vh = linalg.svd(x, full_matrices=False)
    return s, (u * ta.arange(1, s.shape[-1] + 1)) @ vh, projector(u)


def of_sparse(data, x):
    a = sparse.from_dense(PATTERN).with_data(data)
    return a @ x, a.T @ (a @ x[:, 0]), a.to_dense()


SQUARE, LARGER, TALL, WIDE = (2, 3, 3), (9, 9), (2, 5, 3), (3, 5)
EITHER = {
    "solve": (linalg.solve, SQUARE, (3, 2)),
    "solve by a library": (linalg.solve, LARGER, (2, 9, 2)),
    "inv": (linalg.inv, SQUARE),
    "det": (linalg.det, SQUARE),
    "slogdet": (linalg.slogdet, SQUARE),
    "cholesky": (
        lambda x: linalg.cholesky(shifted(x @ adjoint(x)), upper=True),
        SQUARE,
    ),
    "triangle": (
        lambda a, b: linalg.solve_triangular(shifted(a), b, True),
        LARGER,
        (9,),
    ),
    "unit triangle": (
        lambda a, b: linalg.solve_triangular(a, b, False, True),
        SQUARE,
        (3, 2),
    ),
    "cho_solve": (lambda a, b: linalg.cho_solve(shifted(a), b), SQUARE, (3,)),
    "lu_solve": (lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b), SQUARE, (3,)),
    "lu_solve, adjoint": (
        lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b, True),
        SQUARE,
        (3,),
    ),
    **{f"lu {s}": (lambda x: linalg.lu(x)[1:], s) for s in (SQUARE, TALL, WIDE)},
    **{
        f"qr {s}": (lambda x: (*linalg.qr(x), linalg.qr(x, "r")), s)
        for s in (TALL, WIDE)
    },
    **{f"svd {s}": (of_svd, s) for s in (SQUARE, TALL, WIDE)},
    "eigh": (of_eigh, SQUARE),
    "eig": (of_eig, SQUARE),
    "pinv": (linalg.pinv, TALL),
    "pinv of low rank": (lambda a, b: linalg.pinv(a @ b, 1e-9), (4, 2), (2, 3)),
    "lstsq": (lambda a, b: linalg.lstsq(a, b)[:2], TALL, (5,)),
    "expm": (lambda x: linalg.expm(3 * x), SQUARE),
    "norms": (lambda x: [linalg.matrix_norm(x, ord=o) for o in ("nuc", 2)], WIDE),
    "fftn": (lambda x: (fft.fftn(x), fft.ifft(x, 7, 0, "ortho")), WIDE),
    "irfft": (lambda x: (fft.irfft2(x), fft.irfft(x, 7), fft.hfft(x)), WIDE),
    "sparse": (of_sparse, (5,), (3, 2)),
    "segment_sum": (lambda x: ta.segment_sum(x, [2, 0, 2], 3), WIDE),
}
REAL = {
    "rfft": (lambda x: (fft.rfft2(x), fft.rfft(x, 6), fft.ihfft(x)), WIDE),
    "segment_max": (lambda x: ta.segment_max(x, [1, 0, 1], 2), WIDE),
    "two": (
        lambda a, b: [
            f(a * a + 0.5, 3 * b * b) for f in (special.betaln, special.gammainc)
        ],
        (6,),
        (6,),
    ),
    "ndtri": (lambda x: special.ndtri(0.5 + 0.49 * ta.tanh(x)), (6,)),
    **{
        name: (lambda x, name=name: getattr(special, name)(2 * x), (6,))
        for name in [
            "gamma",
            "digamma",
            "j0",
            "j1",
            "i0",
            "i1",
            "i0e",
            "i1e",
            "erfcx",
            "ndtr",
            "log_ndtr",
        ]
    },
}
CASES = [
    pytest.param(
        case[0],
        [draw(s, dtype, i) for i, s in enumerate(case[1:])],
        id=f"{name}, {dtype.__name__}",
    )
    for table, dtype in ((EITHER | REAL, np.float64), (EITHER, np.complex128))
    for name, case in table.items()
]


def flat(function):
    """All its results, as one real vector."""

    def run(*arguments):
        ys = function(*arguments)
        ys = [ys] if isinstance(ys, ta.Array) else ys
        return ta.concat(
            [part(y) for y in ys for part in (ta.real, ta.imag)], axis=None
        )

    return run


def difference(function, xs, tangents):
    up, down = (
        np.asarray(function(*(x + step * t for x, t in zip(xs, tangents, strict=True))))
        for step in (STEP, -STEP)
    )
    return (up - down) / (2 * STEP)


@pytest.mark.parametrize("function, values", CASES)
def test_derivatives_match_differences(function, values):
    function = flat(function)
    xs = tuple(map(ta.asarray, values))
    tangents = tuple(ta.asarray(draw(x.shape, x.dtype, 9)) for x in values)
    slope = difference(function, xs, tangents)
    close = {"atol": 1e-6 * abs(slope).max()}
    np.testing.assert_allclose(ta.jvp(function, xs, tangents)[1], slope, **close)
    weights = ta.asarray(draw(slope.shape))

    def along(*xs):
        shares = ta.vjp(lambda xs: function(*xs), xs)[1](weights)
        return sum(
            ta.sum(ta.real(g * ta.conj(t)))
            for g, t in zip(shares, tangents, strict=True)
        )

    np.testing.assert_allclose(along(*xs), slope @ np.asarray(weights), 1e-6, **close)
    np.testing.assert_allclose(
        ta.jvp(along, xs, tangents)[1], difference(along, xs, tangents), 1e-4, **close
    )


@pytest.mark.parametrize("function, values", CASES)
def test_vmap_matches_a_loop_over_each_argument(function, values):
    function = flat(function)
    first, *rest = map(ta.asarray, values)
    calls = [(lambda x: function(x, *rest), first)]
    calls += [(lambda x: function(first, x), x) for x in rest]
    for call, x in calls:
        loss = ta.value_and_grad(lambda x, call=call: ta.sum(ta.tanh(call(x))))
        mapped = ta.vmap(loss)(ta.stack([x, 0.9 * x]))
        for ours, wanted in zip(mapped, loss(0.9 * x), strict=True):
            np.testing.assert_allclose(ours[1], wanted, atol=1e-9)


def test_gradients_that_exist_at_awkward_matrices_are_right():
    singular = ta.asarray(np.array([[1.0, 2], [2, 4]]))
    np.testing.assert_allclose(ta.grad(linalg.det)(singular), [[4, -2], [-2, 1]], 1e-12)
    eye = ta.eye(3, dtype=ta.float64)
    for total, wanted in [
        (lambda a: ta.sum(linalg.eigh(a).eigenvalues), np.eye(3)),
        (lambda a: ta.sum(linalg.svd(a).S), np.eye(3)),
        (lambda a: ta.sum(linalg.pinv(a)), -np.ones((3, 3))),
    ]:
        np.testing.assert_allclose(ta.grad(total)(eye), wanted, atol=1e-14)
    slope = ta.grad(lambda a: special.gammaincc(a, 5.0))(ta.asarray(np.array(2.0)))
    ends = special.gammaincc(np.array([2 - STEP, 2 + STEP]), 5.0)
    np.testing.assert_allclose(slope, ta.diff(ends)[0] / (2 * STEP), 1e-6)
    with pytest.raises(ta.ValueError, match="ask svd for the thin ones"):
        ta.grad(lambda a: ta.sum(linalg.svd(a).U))(ta.ones((3, 2)))


def test_a_sparse_matrix_is_a_nest_of_its_values():
    x = np.array([1.0, 2, 3])
    slope = ta.grad(lambda a: ta.sum(a @ x))(sparse.from_dense(PATTERN))
    assert np.array_equal(slope.to_dense(), PATTERN * x)
