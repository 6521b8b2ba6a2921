"""The 8-bit floats, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
import tarry as ta
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.parametrize("dtype", [ta.float8_e4m3fn, ta.float8_e5m2])


def every_value(dtype):
    return np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, dtype.name))


def test_every_value_widens_exactly(each_device, dtype):
    values = every_value(dtype)
    x = ta.asarray(values)
    assert x.dtype == dtype
    assert_array_equal(x.astype(ta.float32), values.astype(np.float32))
    assert_array_equal(np.asarray(x).astype(np.float32), values.astype(np.float32))


def test_narrowing_rounds_to_even_and_saturates(each_device, dtype):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.where(np.isnan(halves), np.nan, halves).astype(np.float32)
    x = np.concatenate(
        [halves, np.nextafter(halves, np.inf), [1e30, -1e30]], dtype="f4"
    )
    limits = ml_dtypes.finfo(every_value(dtype).dtype)
    held = np.clip(x, float(limits.min), float(limits.max))
    if dtype == ta.float8_e5m2:
        held = np.where(np.isinf(x), x, held)
    expected = held.astype(limits.dtype).astype(np.float32)
    narrow = ta.asarray(x).astype(dtype)
    assert_array_equal(narrow.astype(ta.float32), expected)
    assert_array_equal(np.asarray(narrow).astype(np.float32), expected)
    own = ta.finfo(dtype)
    assert (own.max, own.eps) == (limits.max, limits.eps)
    assert own.smallest_normal == limits.smallest_normal


def test_promotion(dtype):
    other = ta.float8_e5m2 if dtype == ta.float8_e4m3fn else ta.float8_e4m3fn
    assert (ta.ones(2, dtype) * 2.5).dtype == dtype
    assert ta.result_type(dtype, other) == ta.float16
    assert ta.result_type(dtype, ta.bfloat16) == ta.bfloat16
    assert ta.result_type(dtype, ta.int32) == dtype


def test_sums_are_kept_in_f32(each_device, dtype):
    ones = ta.ones(320, dtype)
    assert float(ta.sum(ones)) == 320
    assert float((ones.reshape(1, -1) @ ta.ones((320, 3), dtype))[0, 0]) == 320


def test_files_and_dlpack(tmp_path, dtype):
    x = ta.asarray(every_value(dtype))
    ta.save_safetensors(tmp_path / "x.safetensors", {"x": x})
    for copy in ta.load_all(tmp_path / "x.safetensors")["x"], ta.from_dlpack(x):
        assert copy.dtype == dtype
        assert_array_equal(copy.astype(ta.float32), every_value(dtype).astype("f4"))
    with pytest.raises(ta.DTypeError, match="safetensors"):
        ta.save(tmp_path / "x.npy", x)
    assert not (tmp_path / "x.npy").exists()


def test_pytorch_takes_it(peer, dtype):
    values = every_value(dtype)
    tensor = peer("torch").from_dlpack(ta.asarray(values))
    assert_array_equal(tensor.float(), values.astype(np.float32))
    assert ta.from_dlpack(tensor).dtype == dtype


@pytest.mark.parametrize("result", [ta.float16, ta.float32])
def test_a_long_scaled_product_loses_no_terms(gpu, dtype, result):
    """Without promotion, Hopper's sums of these would be 9% too small."""
    with ta.Scope(gpu):
        a, b = (
            ta.random.uniform((2048, 4096), key=ta.random.key(i)).astype(dtype)
            for i in range(2)
        )
        ta.eval(a, b)
        product = a.astype(ta.float32) @ b.astype(ta.float32).mT
        got = np.asarray((product * 0.125).astype(result))
        expected = a.astype(ta.float64) @ b.astype(ta.float64).mT * 0.125
    assert_allclose(got, expected, rtol=3e-3 if result == ta.float16 else 2e-5)
