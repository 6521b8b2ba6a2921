"""Streams are kept busy, so that a missing wait gives a wrong value."""

import contextlib
import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry as ta
from tarry import _dlpack

from tests.python import first_in_capture

pytestmark = pytest.mark.filterwarnings("ignore")

N = 1 << 20
# About a tenth of a second.
BUSY_CYCLES = 200_000_000


@contextlib.contextmanager
def capture(torch, stream=None):
    """A thread of JAX's polls streams, which would end a capture in global mode."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        yield graph


def lent(x):
    return _dlpack.Lent(ta.from_dlpack(x, copy=False))


def test_arrays_on_different_devices_do_not_mix(gpu):
    x = ta.ones(2, device=gpu)
    with pytest.raises(ta.DeviceError, match=r"cuda:0.*cpu|cpu.*cuda:0"):
        x + ta.ones(2)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, copy=False)
    with pytest.raises(ta.ValueError, match="cpu"):
        ta.from_dlpack(np.ones(2), device=gpu, copy=False)


def test_host_data_follows_the_other_operand(gpu):
    y = ta.ones(2, device=gpu) + np.float32([1, 2])
    assert (y.device, y.__dlpack_device__()) == (gpu, (2, 0))
    assert np.asarray(y).tolist() == np.from_dlpack(y, device="cpu").tolist() == [2, 3]


@pytest.mark.parametrize("take", [ta.from_dlpack, lambda x: ta.asarray(x, copy=False)])
def test_tarry_waits_for_pytorchs_stream(gpu, peer, take):
    torch = peer("torch")
    tensor = torch.zeros(N, device="cuda")
    take(tensor).sum().item()  # So that no compile hides the race.
    with torch.cuda.stream(torch.cuda.Stream()), ta.Scope(ta.Stream(gpu)):
        torch.cuda._sleep(BUSY_CYCLES)
        tensor.fill_(1)
        assert take(tensor).sum().item() == N


def test_pytorch_waits_for_tarrys_stream(gpu, peer):
    torch = peer("torch")
    busy = torch.cuda.Stream()
    x = ta.asarray(np.zeros(N, "float32"), device=gpu)
    ta.wait(x + 2)
    with ta.Scope(ta.Stream.borrow(busy.cuda_stream, gpu)):
        with torch.cuda.stream(busy):
            torch.cuda._sleep(BUSY_CYCLES)
        with torch.cuda.stream(torch.cuda.Stream()):
            assert torch.from_dlpack(x + 1).sum().item() == N


def test_pytorch_shares_without_a_copy(gpu, peer):
    torch = peer("torch")
    tensor = torch.ones(8, device="cuda", dtype=torch.bfloat16)
    assert torch.from_dlpack(lent(tensor)).data_ptr() == tensor.data_ptr()
    copy = ta.asarray(tensor)
    tensor.zero_()
    assert (copy.device, copy.tolist()) == (gpu, [1] * 8)


def test_cupy_both_ways_on_its_own_stream(gpu, peer):
    cupy = peer("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        data = cupy.arange(N, dtype="int32")
        assert cupy.from_dlpack(lent(data)).data.ptr == data.data.ptr
        assert (cupy.from_dlpack(ta.from_dlpack(data[::2]) + 1) == data[1::2]).all()


def test_jax_both_ways(gpu, peer):
    jnp = peer("jax.numpy")
    x = ta.from_dlpack(jnp.arange(N) * 2)
    assert x.device == gpu
    assert (jnp.from_dlpack(x + 1) == jnp.arange(1, 2 * N, 2)).all()


def test_graphs_of_kernels_leave_another_threads_synchronize_alone(gpu, peer):
    torch = peer("torch")
    torch.cuda.synchronize()
    done, failures = threading.Event(), []

    def synchronize():
        while not done.is_set():
            try:
                torch.cuda.synchronize()
            except RuntimeError as error:
                failures.append(error)

    def chain(x):
        for _ in range(8):
            x = ta.cumsum(ta.diff(x, 1, 0, x[:1] * 0), 0).T
        return x

    thread = threading.Thread(target=synchronize)
    thread.start()
    try:
        for n in range(40, 50):
            x = ta.ones((n, n), device=gpu)
            step = ta.compile(chain)
            assert [step(x).sum().item() for _ in range(5)] == [n * n] * 5
    finally:
        done.set()
        thread.join()
    assert not failures


def test_a_bad_index_in_a_captured_graph_is_reported(gpu, peer):
    torch = peer("torch")
    from tarry import torch_backend

    take = torch.compile(lambda x, i: x[i], backend=torch_backend.backend)
    x, i = torch.ones(4, device="cuda"), torch.zeros(1, dtype=int, device="cuda")
    take(x, i)
    with capture(torch) as graph:
        take(x, i)
    graph.replay()
    torch.cuda.synchronize()
    ta.wait(ta.arange(2, device=gpu))
    i.fill_(9)
    graph.replay()
    torch.cuda.synchronize()
    with pytest.raises(IndexError):
        ta.wait(ta.arange(2, device=gpu))
    ta.wait(ta.arange(2, device=gpu))


@pytest.mark.parametrize("step", [ta.sort, lambda x: ta.roll(x, 1) + 0 * ta.max(x)])
def test_a_hosts_graph_captures_a_loop_whose_count_is_data(step, gpu, peer):
    torch = peer("torch")
    x = torch.zeros(50_000, device="cuda")
    count = torch.zeros((), dtype=int, device="cuda")
    side = torch.cuda.Stream()
    shared = ta.from_dlpack(count, copy=False), ta.from_dlpack(x, copy=False)
    torch.cuda.synchronize()
    with (
        ta.Scope(ta.Stream.borrow(side.cuda_stream, gpu)),
        capture(torch, side) as graph,
    ):
        y = torch.from_dlpack(
            ta.fori_loop(0, shared[0], lambda i, x: step(x) + i, shared[1])
        )
    for steps in (0, 3, 40):
        count.fill_(steps)
        graph.replay()
        assert (y == sum(range(steps))).all()


def spectrum(xp, x):
    return xp.fft.irfft(xp.fft.rfft(x)[:, :5], 12)


def solution(xp, x):
    return xp.linalg.inv(xp.linalg.cholesky(x @ x.mT + xp.eye(len(x), dtype=x.dtype)))


@pytest.mark.parametrize("function, rows", [(spectrum, 7), (solution, 70)])
def test_a_captured_transform_or_solve_gives_numpys_values(function, rows, gpu, peer):
    torch = peer("torch")
    x = torch.zeros(rows, 22, dtype=torch.float64, device="cuda")
    side = torch.cuda.Stream()
    shared = ta.from_dlpack(x, copy=False)
    torch.cuda.synchronize()
    with (
        ta.Scope(ta.Stream.borrow(side.cuda_stream, gpu)),
        capture(torch, side) as graph,
    ):
        y = torch.from_dlpack(function(ta, shared))
    x.normal_()
    graph.replay()
    np.testing.assert_allclose(y.cpu(), function(np, x.cpu().numpy()), atol=1e-12)


@pytest.mark.parametrize("name", first_in_capture.CASES)
def test_a_hosts_graph_captures_the_first_use_of_a_library(name, peer):
    peer("torch")
    command = [sys.executable, "-B", first_in_capture.__file__, name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_transform_that_cufft_waits_to_plan_is_captured_after_one_run(gpu, peer):
    torch = peer("torch")
    x, side = torch.zeros(3, 131, device="cuda"), torch.cuda.Stream()
    shared = ta.from_dlpack(x, copy=False)
    torch.cuda.synchronize()
    with ta.Scope(ta.Stream.borrow(side.cuda_stream, gpu)):
        with capture(torch, side), pytest.raises(ta.DeviceError, match="length of 131"):
            ta.eval(ta.fft.rfft(shared))
        ta.wait(ta.fft.rfft(shared))
        with capture(torch, side) as graph:
            y = torch.from_dlpack(ta.fft.rfft(shared))
    x.normal_()
    graph.replay()
    np.testing.assert_allclose(y.cpu(), np.fft.rfft(x.cpu().numpy()), atol=1e-4)


def test_transforms_are_planned_while_another_thread_records_products(gpu):
    done = threading.Event()

    def chain(x):
        for _ in range(24):
            x = x @ x
        return x

    def record():
        for n in itertools.takewhile(lambda _: not done.is_set(), itertools.count(65)):
            x, step = ta.eye(n, device=gpu), ta.compile(chain)
            assert [step(x).sum().item() for _ in range(5)] == [n] * 5

    with ThreadPoolExecutor() as pool:
        recording = pool.submit(record)
        try:
            for n in range(131, 131 * 25, 131):
                assert abs(ta.fft.rfft(ta.ones(n, device=gpu))[0].item() - n) < 0.01
        finally:
            done.set()
        recording.result()
