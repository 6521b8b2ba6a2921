"""Sparse matrices against SciPy's, and segments against NumPy."""

import numpy as np
import pytest
import scipy.sparse
import tarry as ta
from matrices import draw, host
from tarry import sparse

pytestmark = pytest.mark.usefixtures("each_device")


def uneven(dtype):
    """Empty, short and long rows, and some that fill several tiles."""
    rng = np.random.default_rng(0)
    lengths = np.r_[np.zeros(2500, int), rng.integers(0, 9, 900), 7000, 2048, 2049]
    lengths = np.r_[lengths, rng.integers(0, 400, 40), 0]
    starts = np.r_[0, lengths.cumsum()]
    columns = rng.integers(0, 301, starts[-1])
    values = (draw((starts[-1],), np.result_type(dtype, np.float32)) * 3).astype(dtype)
    return scipy.sparse.csr_array((values, columns, starts), (len(lengths), 301))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.int32])
@pytest.mark.parametrize("columns", [(), (3,), (20,), (260,)])
def test_products_are_scipys_and_repeat(dtype, columns):
    m = uneven(dtype)
    a = sparse.from_scipy(m)
    kind = np.result_type(dtype, np.float32)
    x, y = ((draw((n, *columns), kind) * 3).astype(dtype) for n in m.shape[::-1])
    results = host(a @ x, a.T @ y, ta.asarray(y.T) @ a)
    tolerance = 0 if dtype == np.int32 else 50 * np.finfo(dtype).eps
    for ours, theirs in zip(results, (m @ x, m.T @ y, y.T @ m), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, dtype)
        assert abs(ours - theirs).max() <= tolerance * abs(theirs).max()
    assert np.array_equal(a @ x, results[0])


def test_every_way_of_building_agrees():
    dense = np.array([[0, 2.0, 0], [0, 0, 0], [3, 0, 4], [0, 5, 0]])
    built = [
        sparse.from_dense(dense),
        sparse.from_scipy(scipy.sparse.coo_matrix(dense)),
        sparse.from_coo(
            np.array([5, 1, 4, 2, 2.0]), [3, 2, 2, 0, 2], [1, 0, 2, 1, 0], (4, 3)
        ),
        sparse.from_dense(dense.T).T,
    ]
    for a in built:
        assert (a.shape, a.nnz, a.dtype) == ((4, 3), 4, ta.float64)
        assert (a.indptr.tolist(), a.indices.tolist()) == (
            [0, 1, 1, 3, 4],
            [1, 0, 2, 1],
        )
        assert np.array_equal(a.to_dense(), dense)
        assert np.array_equal(a.T.T.to_scipy().toarray(), dense)
    stack = draw((2, 3, 5))
    np.testing.assert_allclose(built[0] @ stack, dense @ stack)
    np.testing.assert_allclose(np.ones(4) @ built[0], dense.sum(0))
    assert (sparse.from_dense(np.zeros((2, 3))) @ np.ones(3)).tolist() == [0, 0]
    # An entry that is not stored is no zero, which would make NaN of this.
    assert (built[0] @ np.array([np.inf, 1, 1])).tolist() == [2, 0, np.inf, 5]


@pytest.mark.parametrize(
    "indices, indptr, message",
    [
        ([0, 3], [0, 1, 2], r"indices\[1\] is 3, but must be at least 0 and below 3"),
        ([-1, 0], [0, 1, 2], r"indices\[0\] is -1"),
        ([0, 1], [1, 1, 2], r"indptr\[0\] is 1, but must be 0"),
        ([0, 1], [0, 1, 1], r"indptr\[2\] is 1, but must be 2"),
        ([0, 1], [0, 2, 1, 2], "for 2 rows, indptr has 3 entries"),
        ([0.0, 1], [0, 1, 2], "indices holds integers"),
        ([0], [0, 1, 1], "needs a vector of that many values"),
    ],
)
def test_bad_structure_names_the_entry(indices, indptr, message):
    with pytest.raises(ta.Error, match=message):
        sparse.csr([1.0, 2.0], indices, indptr, (2, 3))


def test_other_mistakes_are_named():
    with pytest.raises(
        ta.ValueError, match=r"indptr\[2\] is 1, which is less than the 2"
    ):
        sparse.csr([1.0, 2.0], [0, 1], [0, 2, 1, 2], (3, 3))
    with pytest.raises(ta.IndexError, match=r"row\[1\] is 9"):
        sparse.from_coo([1.0, 2.0], [0, 9], [0, 0], (2, 2))
    with pytest.raises(
        ta.ShapeError, match=r"2 x 2 matrix cannot be multiplied by f32\[3\]"
    ):
        sparse.from_dense(ta.eye(2)) @ ta.ones(3)


def test_a_compiled_loop_tells_patterns_apart():
    @ta.compile
    def power(a, x):
        return ta.fori_loop(0, 301, lambda _, x: a @ x, x)

    x = ta.arange(3.0)
    for shift in (1, 2, 1):
        a = sparse.from_dense(ta.roll(ta.eye(3), shift, 0))
        assert power(a, x).tolist() == ta.roll(x, shift).tolist()


@pytest.mark.parametrize("shape", [(5000,), (700, 6)])
def test_segments_take_ids_in_any_order(shape):
    data = (64 * draw(shape, np.float32)).round()  # So every order gives one sum.
    ids = np.random.default_rng(0).integers(0, 9, shape[0]) * 2
    for ours, combine, empty in [
        (ta.segment_sum, np.add, 0),
        (ta.segment_max, np.maximum, -np.inf),
        (ta.segment_min, np.minimum, np.inf),
    ]:
        wanted = np.full((18, *shape[1:]), empty, np.float32)
        combine.at(wanted, ids, data)
        assert np.array_equal(ours(data, ids, 18), wanted)
    with pytest.raises(ta.IndexError):
        np.asarray(ta.segment_sum(data, ids, 3))


def test_a_long_segment_keeps_its_digits():
    total = ta.segment_sum(ta.full(2**21, 0.1, ta.float32), ta.arange(2**21) % 2, 2)
    np.testing.assert_allclose(total, 0.1 * 2**20, 1e-5)
