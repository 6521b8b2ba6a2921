import array
import copy
import itertools
import operator
import pickle

import ml_dtypes
import numpy as np
import pytest
import tarry as ta
from numpy.testing import assert_allclose, assert_array_equal

A = np.arange(1, 7).reshape(2, 3)


def same(x, expected):
    assert isinstance(x, ta.Array)
    assert_array_equal(np.asarray(x), expected, strict=True)


@pytest.mark.parametrize("dtype", list(ta.DType), ids=str)
def test_every_dtype_goes_to_numpy_and_through_pickle(dtype):
    values = np.array([[0, 1, 100]]).astype(getattr(ml_dtypes, dtype.name, dtype.name))
    x = ta.asarray(values)
    assert (x.dtype, x.shape, x.nbytes) == (dtype, (1, 3), values.nbytes)
    same(x, values)
    same(pickle.loads(pickle.dumps(x)), values)
    assert repr(x.tolist()) == repr(values.tolist())


@pytest.mark.parametrize(
    "value, dtype",
    [
        (True, ta.bool),
        ([1, True], ta.int64),
        (range(3), ta.int64),
        ([[1], [2.5]], ta.float32),
        (1j, ta.complex64),
        ([], ta.float32),
        (np.float64(0.1), ta.float64),
        (array.array("h", [1, -2]), ta.int16),
        (memoryview(b"abcd")[::2], ta.uint8),
        (np.arange(3, dtype=">i4"), ta.int32),
        (A.T[::-1], ta.int64),
    ],
)
def test_asarray_gives_numbers_the_defaults_and_data_its_own_dtype(value, dtype):
    x = ta.asarray(value)
    assert x.dtype == dtype
    assert x.tolist() == np.asarray(value).tolist()


def test_a_list_is_not_rounded_on_its_way_to_float64():
    assert ta.asarray([0.1], dtype=ta.float64).tolist() == [0.1]


def test_a_list_may_be_of_any_length():
    same(ta.asarray(list(range(1_200_000))), np.arange(1_200_000))


def test_operators_agree_with_numpy():
    names = "add sub mul floordiv mod pow and_ or_ xor lshift rshift eq ne lt le gt ge"
    x = ta.asarray(A)
    cases = [
        (getattr(operator, name), *pair)
        for name in names.split()
        for pair in [((x, x[::-1]), (A, A[::-1])), ((3, x), (3, A)), ((A, x), (A, A))]
    ]
    results = [op(*ours) for op, ours, _ in cases]
    ta.eval(results)
    for result, (op, _, theirs) in zip(results, cases, strict=True):
        same(result, op(*theirs))
    same(x @ x.T, A @ A.T)
    same(abs(~-x) / 4, (abs(~-A) / 4).astype("float32"))


def test_numbers_are_weak():
    half = ta.ones(2, ta.float16)
    assert {(half * n).dtype for n in (2, 2.0, np.float64(2), np.int64(2))} == {ta.f16}


def test_an_integer_beyond_64_bits_meets_floats():
    assert (ta.ones(1, ta.float64) * 10**30).tolist() == [1e30]
    assert ta.asarray([10**30], dtype=ta.float64).tolist() == [1e30]
    assert ta.full(1, -(10**30), dtype=ta.float64).tolist() == [-1e30]
    with pytest.raises(ta.DTypeError, match="64 bits"):
        ta.ones(1, ta.int64) * 10**30


@pytest.mark.parametrize(
    "index",
    [1, np.s_[..., None, ::-2], np.s_[: 10**30], ([1, 0], [2, 2]), A > 2, np.int8(-1)],
    ids=repr,
)
def test_indexing_and_assignment_agree_with_numpy(index):
    x, expected = ta.asarray(A), A.copy()
    same(x[index], A[index])
    x[index] += 10
    expected[index] += 10
    same(x, expected)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (2, 0)])
def test_an_empty_axis_of_a_mask_picks_nothing(shape):
    x, mask = ta.asarray(A), np.ones(shape, bool)
    same(x[mask], A[mask])
    x[mask] = 0
    same(x, A)


def test_assignment_changes_no_other_array():
    x = ta.asarray(A)
    alias, row, duplicate, pending = x, x[0], copy.copy(x), x + 0
    x[0] = 0
    x *= 2
    row[1] = -1
    assert alias is x
    assert x.tolist() == [[0, 0, 0], [8, 10, 12]]
    assert row.tolist() == [1, -1, 3]
    same(duplicate, A)
    same(pending, A)


def test_an_update_keeps_the_dtype_and_shape_or_raises():
    x = ta.asarray(A)
    with pytest.raises(ta.DTypeError):
        x += 0.5
    with pytest.raises(ta.ShapeError):
        x += ta.ones((2, 2, 3), ta.int64)
    same(x, A)


def test_assigning_a_row_needs_no_second_buffer():
    x = ta.asarray(np.zeros((256, 1024), "float32"))
    ta.reset_peak_memory()
    before = ta.memory_stats().in_use
    x[3] = 1
    ta.wait(x)
    assert ta.memory_stats().peak - before < x.nbytes / 4


def test_at_accumulates_repeats():
    x = ta.zeros(3, ta.int64)
    assert x.at[[0, 0, 2]].add([1, 2, 3]).tolist() == [3, 0, 3]
    assert x.tolist() == [0, 0, 0]


def test_it_behaves_as_a_python_object():
    x = ta.asarray(A)
    assert [row.tolist() for row in x] == A.tolist()
    assert (len(x), 6 in x, 7 in x, x == None) == (2, True, False, False)  # noqa: E711
    assert ("abc"[x[0, 0]], float(x[1, 2]), f"{x[0, 1]:03d}") == ("b", 6.0, "002")
    assert int(ta.asarray(2**64 - 1, ta.uint64)) == 2**64 - 1
    assert repr(x) == "Array([[1 2 3]\n       [4 5 6]], dtype=int64)"
    same(x.reshape(3, 2).transpose().sum(axis=1), A.reshape(3, 2).sum(0))


def test_nothing_runs_until_a_value_is_read():
    x = ta.asarray(A.astype("float32"))
    before = ta.stats()
    e = ta.exp(x - ta.max(x, -1, keepdims=True))
    y = e / ta.sum(e, axis=-1, keepdims=True)
    assert ta.explain({"y": [y]}).startswith("1 kernel")
    assert ta.stats().evaluations == before.evaluations
    assert_allclose(y, np.exp(A) / np.exp(A).sum(-1, keepdims=True), rtol=1e-6)
    assert ta.stats().launches == before.launches + 1


def test_the_functions_that_only_the_registry_has():
    same(ta.roll(A, (1, -1), axis=(0, 1)), np.roll(A, (1, -1), (0, 1)))
    same(ta.roll(A, 1, axis=(0, 1)), np.roll(A, 1, (0, 1)))
    assert ta.broadcast_shapes((2, 1), (), (3,)) == (2, 3)
    sought = np.array([np.nan, -1, 0, 2.5, 3, 99])
    for members in [[], [3, np.nan], [*range(50, -1, -1), np.nan], range(50)]:
        members = np.array(members, float)
        same(ta.isin(sought, members), np.isin(sought, members))
    same(ta.isin(A, 2, invert=True), A != 2)


def test_complex_functions_of_infinities_and_nan_agree_with_c():
    parts = [0.0, -0.0, 0.5, -30.0, np.inf, -np.inf, np.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)])
    names = "exp sinh cosh tanh acos asinh acosh atanh"
    results = {name: getattr(ta, name)(z) for name in names.split()}
    ta.eval(results)
    for name, result in results.items():
        with np.errstate(all="ignore"):
            expected = getattr(np, name)(z)
        if name == "acosh":  # NumPy keeps the NaN of C99, which C23 corrected.
            expected.imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
        # Beside a NaN, C leaves the sign of an infinity open.
        unsigned = np.isnan(expected)
        for part in (np.real, np.imag):
            ours, theirs = part(np.asarray(result)), part(expected)
            ours, theirs = (np.where(unsigned, abs(v), v) for v in (ours, theirs))
            assert_allclose(ours, theirs, rtol=1e-14, err_msg=name)


def test_tanh_at_infinity_keeps_the_sign_of_the_imaginary_part():
    assert (
        repr(ta.tanh([complex(ta.inf, 2), complex(ta.inf, -2)]).tolist())
        == "[(1+0j), (1-0j)]"
    )


def loop():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "call, errors, text",
    [
        (lambda: ta.ones(2) + ta.ones(3), (ta.ShapeError, ValueError), r"add.*\(2,\)"),
        (lambda: ta.ones(2) << 1, (ta.DTypeError, TypeError), "shift.*f32"),
        (lambda: ta.expand_dims(1, -2), (ta.ShapeError, IndexError), "axis -2"),
        (lambda: ta.ones(2)[2], (ta.IndexError, IndexError), "2"),
        (lambda: ta.ones(2)[ta.asarray([5])].tolist(), (ta.IndexError,), "range"),
        (lambda: ta.ones(2, device="tpu"), (ta.DeviceError, RuntimeError), "tpu"),
        (lambda: ta.ones(2, device=0), (ta.DTypeError,), "Device.*'int'"),
        (lambda: ta.ones(2, np.str_), (ta.DTypeError,), "str"),
        (lambda: ta.asarray(1, list), (ta.DTypeError,), "expected a dtype"),
        (lambda: ta.asarray([[1], 2]), (ta.ShapeError,), "ragged"),
        (lambda: ta.asarray("a"), (ta.DTypeError,), "'str'"),
        (lambda: ta.asarray(np.array(["a"])), (ta.DTypeError,), "no dtype"),
        (lambda: ta.asarray(np.ones(1, np.longdouble)), (ta.DTypeError,), "no dtype"),
        (lambda: ta.asarray(300, ta.uint8), (ta.DTypeError,), "300"),
        (lambda: ta.asarray(loop()), (ta.ValueError,), "deep"),
        (lambda: ta.sum(loop()), (ta.ValueError,), "deep"),
        (lambda: ta.eval(loop()), (ta.ValueError,), "holds itself"),
        (lambda: ta.sum({1}), (ta.DTypeError,), "sum.*'set'"),
        (lambda: ta.sum(ta.ones(2), dim=0), (TypeError,), "no argument 'dim'"),
        (lambda: ta.ones(2) + "a", (TypeError,), "unsupported operand"),
        (lambda: bool(ta.ones(2)), (ta.ShapeError,), r"any\(\)"),
        (lambda: float(ta.asarray(1j)), (ta.DTypeError,), "imaginary"),
        (lambda: int(ta.asarray(ta.nan)), (ValueError,), "NaN"),
        (lambda: hash(ta.ones(2)), (TypeError,), "unhashable"),
        (lambda: ta.Device("\udc80"), (UnicodeError,), "surrogate"),
        (
            lambda: ta.compile(getattr)(ta.ones(1), "absent"),
            (AttributeError,),
            "absent",
        ),
        (lambda: ta.Array(), (TypeError,), "no constructor"),
        (lambda: ta.eval(ta.ones(2**50)), (ta.OutOfMemoryError, MemoryError), "."),
        (lambda: ta.load("absent.npy"), (ta.IoError, OSError), "absent.npy"),
        (lambda: ta.load("a\0b"), (ta.ValueError,), "zero byte"),
    ],
)
def test_a_mistake_raises_an_error_that_names_it(call, errors, text):
    with pytest.raises(errors[0], match=text) as caught:
        call()
    assert all(isinstance(caught.value, error) for error in errors)


def test_files_agree_with_numpy(tmp_path):
    ta.save(tmp_path / "a.npy", ta.asarray(A))
    assert_array_equal(np.load(tmp_path / "a.npy"), A)
    same(ta.load(tmp_path / "a.npy"), A)
    for write in (ta.savez, ta.savez_compressed):
        write(tmp_path / "b.npz", {"a": A, "t": ta.asarray(A).T})
        with np.load(tmp_path / "b.npz") as archive:
            assert_array_equal(archive["t"], A.T)
    same(ta.load(tmp_path / "b.npz", "t"), A.T)
    ta.save_safetensors(tmp_path / "c", {"a": A}, {"note": "é"})
    same(ta.load_all(tmp_path / "c")["a"], A)
    assert ta.load_metadata(tmp_path / "c") == {"note": "é"}


def test_a_draw_depends_only_on_its_key():
    first, second = ta.random.split(ta.random.key(7))
    draws = [ta.random.uniform(4, key=k).tolist() for k in (first, first, second)]
    assert draws[0] == draws[1] != draws[2]
    assert pickle.loads(pickle.dumps(first)) == first == ta.random.key(first.bits)
    with pytest.raises(TypeError):
        ta.ones(1) + first


def test_a_source_function_fuses():
    soft = ta.ElementwiseFunction("soft", ["x", "k"], "return x / (k + fabs(x));")
    y = soft(ta.asarray([-3.0, 1.0]) * 1, 1) + 1
    assert ta.explain(y).startswith("1 kernel")
    assert y.tolist() == [0.25, 1.5]
    with pytest.raises(ta.ValueError, match="nowhere"):
        ta.ElementwiseFunction("bad", ["x"], "return nowhere;")(y).tolist()
