"""DLPack's streams and devices, as a driver that runs no kernel sees them."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest
import tarry as ta

# Before Tarry first looks for a driver.
os.environ.pop("TARRY_DEVICE", None)
MOCK = ctypes.CDLL("tests/python/mock_driver.so", ctypes.RTLD_GLOBAL)
MOCK.mock_waits.argtypes = [ctypes.c_void_p, ctypes.c_void_p]
MOCK.mock_failed.restype = ctypes.c_bool

GPU = "cuda:0"
VALUES = np.float32([1, 2, 3])


class Producer:
    def __init__(self):
        self.data = ta.asarray(VALUES, device=GPU)
        self.streams = []

    def __dlpack_device__(self):
        return self.data.__dlpack_device__()

    def __dlpack__(self, *, stream, **options):
        self.streams.append(stream)
        return self.data.__dlpack__(stream=stream, **options)


@pytest.fixture(autouse=True)
def the_driver_is_used_by_its_rules():
    yield
    assert not MOCK.mock_failed()


def test_a_producer_is_told_tarrys_current_stream():
    producer, own = Producer(), ta.Stream(GPU)
    before = MOCK.mock_synchronisations()
    shared = [ta.from_dlpack(producer, copy=False)]
    assert MOCK.mock_synchronisations() == before
    for stream in (own, ta.Stream.borrow(0, GPU)):
        with ta.Scope(stream):
            shared.append(ta.from_dlpack(producer, copy=False))
    default = ta.Stream.current(GPU).native_handle
    assert producer.streams == [default, own.native_handle, 1]
    assert {x.device.name for x in shared} == {GPU}


@pytest.mark.parametrize("version", [None, (1, 0)])
@pytest.mark.parametrize(
    "given, waiting", [(0x1000, 0x1000), (1, 0), (None, 0), (-1, None)]
)
def test_a_consumers_stream_waits_and_the_host_does_not(given, waiting, version):
    own = ta.Stream(GPU)
    handle = own.native_handle
    streams = (0, 1, 2, 0x1000)
    with ta.Scope(own):
        x = ta.asarray(VALUES) + 1
        waits = {stream: MOCK.mock_waits(stream, handle) for stream in streams}
        before = MOCK.mock_synchronisations()
        capsule = x.__dlpack__(stream=given, max_version=version)
    assert MOCK.mock_synchronisations() == before
    # The legacy stream is both 0 and 1.
    waited = {s for s in streams if MOCK.mock_waits(s, handle) > waits[s]}
    assert {0 if s == 1 else s for s in waited} == {waiting} - {None}
    del capsule


def test_the_host_waits_for_a_consumer_on_the_per_thread_stream():
    x = ta.asarray(VALUES, device=GPU) + 1
    before = MOCK.mock_synchronisations()
    x.__dlpack__(stream=2)
    assert MOCK.mock_synchronisations() > before


def test_data_moves_between_devices_only_when_asked():
    x = ta.asarray(Producer())
    assert (x.device.name, x.__dlpack_device__()) == (GPU, (2, 0))
    assert_same = np.testing.assert_array_equal
    assert_same(np.asarray(x), VALUES)
    assert_same(np.from_dlpack(x, device="cpu"), VALUES)
    assert ta.from_dlpack(Producer(), device="cpu").tolist() == [1, 2, 3]
    assert ta.from_dlpack(VALUES, device=GPU).device.name == GPU
    with pytest.raises(ta.DeviceError, match=r"cuda:0.*cpu|cpu.*cuda:0"):
        x + ta.from_dlpack(VALUES)
    with pytest.raises(ta.ValueError, match="cuda:0"):
        np.asarray(x, copy=False)
    with pytest.raises(ta.ValueError, match="cpu"):
        ta.asarray(VALUES, device=GPU, copy=False)


def test_host_data_goes_to_the_device_of_the_other_arrays():
    x = ta.ones(3, device=GPU)
    results = [
        *(x + VALUES, VALUES * x, x[[0]], ta.where(VALUES > 1, x, [0.0])),
        *(ta.concat([VALUES, x]), ta.clip(VALUES, max=x), ta.zeros_like(x)),
        ta.compile(lambda a, nest: a + nest["x"])(VALUES, {"x": x}),
        ta.vjp(ta.negative, x)[1](VALUES),
    ]
    assert [result.device.name for result in results] == [GPU] * len(results)
    assert ta.zeros_like(x, device="cpu").device.name == "cpu"


def test_a_gpu_that_has_no_compiler_runs_a_bundle():
    """The tests' NVRTC is too new for this driver."""
    script = """
import ctypes, tarry as ta
ctypes.CDLL("tests/python/mock_driver.so", ctypes.RTLD_GLOBAL).mock_set_version(12040)
print("usable" if len(ta.devices()) > 1 else "unusable")
bundle = ta.Bundle("tests/bundle/format_1.tarry")
print(bundle["noise"]([1, 2]).device, ta.stats().launches, ta.stats().compiles)
other = ta.Bundle("tests/bundle/format_1_sm_75.tarry")
try:
    other["noise"](ta.asarray([1.0, 2.0], device="cpu").to_device("cuda"))
except ta.DeviceError as error:
    print(error)
"""
    lines = subprocess.check_output([sys.executable, "-B", "-c", script], text=True)
    state, ran, refused = lines.split("\n", 2)
    if state == "usable":
        pytest.skip("this machine has NVRTC 12")
    assert ran == "cuda:0 1 0"
    assert "it has code for sm_75, but not for" in refused and "NVRTC" in refused
