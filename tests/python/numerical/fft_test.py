"""Fourier transforms against NumPy's."""

import numpy as np
import pytest
import tarry as ta
from matrices import draw, host

pytestmark = pytest.mark.usefixtures("each_device")
ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY = ["fftn", "ifftn", "rfftn", "irfftn"]


def check(name, shape, real, calls):
    """Spectra are not Hermitian, so what an inverse must ignore is there."""
    takes_real = name.startswith(("rfft", "ihfft"))
    x = draw(shape, real if takes_real else np.promote_types(real, np.complex64))
    given = ta.asarray(x)
    results = host(*(getattr(ta.fft, name)(given, *call) for call in calls))
    for y, call in zip(results, calls, strict=True):
        wanted = getattr(np.fft, name)(x, *call)
        assert (y.shape, y.dtype) == (wanted.shape, wanted.dtype), call
        assert abs(y - wanted).max() <= 30 * np.finfo(real).eps * abs(wanted).max(), (
            call
        )
    assert np.array_equal(given, x)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", ONE)
def test_one_axis_of_any_length(name, real):
    calls = [(), (97, 0, "ortho"), (6, 1, "forward"), (1,), (2, 0), (4099,), (1024,)]
    check(name, (10, 7, 34), real, calls)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", MANY)
def test_several_axes_in_any_order(name, real):
    calls = [
        (),
        (None, (2, 3), "ortho"),
        (None, (0, 1)),
        ((7, 4), (3, 0), "forward"),
        ((1, 9, 1), (1, 2, 0)),
        ((64, 128), (2, 3)),
    ]
    check(name, (4, 6, 5, 9), real, calls)


def test_large_transforms_are_shared_among_threads():
    check("rfft2", (3, 300, 250), np.float32, [()])
    check("irfft2", (512, 257), np.float32, [()])
    for name in ("fft", "rfft", "irfft"):
        check(name, (3 << 16,), np.float64, [(3 << 16,)])


def test_frequencies_and_shifts():
    for n in (1, 6, 7):
        for name in ("fftfreq", "rfftfreq"):
            ours, theirs = (getattr(xp.fft, name)(n, 0.3) for xp in (ta, np))
            np.testing.assert_allclose(ours * np.ones(1), theirs, rtol=1e-15)
    x = draw((4, 5))
    for name in ("fftshift", "ifftshift"):
        for axes in (None, 1):
            assert np.array_equal(
                getattr(ta.fft, name)(x, axes), getattr(np.fft, name)(x, axes)
            )


def test_an_operand_need_not_be_aligned_as_a_complex_number():
    x = draw((17,), np.float32)
    np.testing.assert_allclose(
        ta.fft.rfft(ta.asarray(x)[1:]), np.fft.rfft(x[1:]), atol=1e-5
    )


def test_scaling_and_packing_join_the_kernels_beside_them():
    x = ta.asarray(draw((8, 64)))
    assert "2 kernels" in ta.explain(abs(ta.fft.ifft(ta.complex(x, 2 * x))) + 1)


def test_a_loop_of_transforms_is_numpys():
    def step(xp, u):
        return xp.fft.irfft2(xp.fft.rfft2(u) * damping(xp)) + 0.1 * xp.sin(u)

    def damping(xp):
        return xp.exp(-1j * xp.arange(9, dtype=xp.float64)) * 0.8

    u = wanted = draw((16, 16))
    for _ in range(100):
        wanted = step(np, wanted)
    y = ta.fori_loop(0, 100, lambda _, u: step(ta, u), ta.asarray(u))
    np.testing.assert_allclose(y, wanted, atol=1e-12)


def test_mistakes_and_empty_batches():
    assert np.asarray(ta.fft.rfft(ta.zeros((0, 8)))).shape == (0, 5)
    with pytest.raises(ta.ValueError, match="fft: cannot transform 0 points"):
        ta.fft.fft(ta.zeros((3, 0)))
    with pytest.raises(ta.DTypeError, match="rfft: takes real numbers"):
        ta.fft.rfft([1j, 2])
    with pytest.raises(ta.ShapeError, match="got 2 lengths for 1 axes"):
        ta.fft.fftn(ta.ones((2, 2)), (2, 2), 0)
