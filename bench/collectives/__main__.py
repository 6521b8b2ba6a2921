"""Times all_reduce beside the bare library's call, and shows what it overlaps.

Start it with mpirun (MPICH) on the CPU, or with torchrun on GPUs, where it also needs
PyTorch, for its streams and its profiler.
"""

# mypy: disable-error-code="import-not-found"

import ctypes
import statistics
import time
from collections.abc import Callable

import numpy as np
import tarry as ta
from tarry import dist

ROUNDS = 15
Call = Callable[[], object]


def bare_mpi(count: int, blocks: bool = True) -> Call:
    mpi = ctypes.CDLL("libmpi.so.12")
    x, y = np.ones(count, np.float32), np.ones(count, np.float32)
    of_floats, summing, world = 0x4C00040A, 0x58000003, 0x44000000
    places = [ctypes.c_void_p(array.ctypes.data) for array in (x, y)]
    given = [*places, count, of_floats, summing, world]
    request, no_status = ctypes.byref(ctypes.c_int()), ctypes.c_void_p(1)
    if blocks:
        return lambda: (mpi.MPI_Allreduce(*given), x, y)
    return lambda: (
        (mpi.MPI_Iallreduce(*given, request), mpi.MPI_Wait(request, no_status)),
        x,
        y,
    )


class NcclId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_uint8 * 128)]


def bare_nccl(world: dist.Group) -> Callable[[int], Call]:
    import torch

    torch.cuda.set_device(str(ta.default_device()))
    stream = torch.cuda.Stream()
    nccl, name, handle = ctypes.CDLL("libnccl.so.2"), NcclId(), ctypes.c_void_p()
    nccl.ncclGetUniqueId(ctypes.byref(name))
    name.bytes[:] = dist.broadcast(ta.asarray(np.array(name.bytes))).tolist()
    nccl.ncclCommInitRank(ctypes.byref(handle), world.size, name, world.rank)

    def prepare(count: int) -> Call:
        x, y = torch.ones(2, count, device="cuda")
        places = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (x, y)]
        queue = ctypes.c_void_p(stream.cuda_stream)
        of_floats, summing = 7, 0

        def call() -> object:
            size = ctypes.c_size_t(count)
            nccl.ncclAllReduce(*places, size, of_floats, summing, handle, queue)
            stream.synchronize()
            return x, y

        return call

    return prepare


def medians(*calls: Call, repeats: int) -> list[float]:
    """Of rounds in which the calls take turns."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            call()
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            own.append((time.perf_counter() - start) / repeats)
    return [statistics.median(own) for own in times]


def overhead(bare: Callable[[int], Call], count: int) -> str:
    x = ta.asarray(np.ones(count, np.float32))
    theirs, ours = medians(
        bare(count),
        lambda: ta.wait(dist.all_reduce(x)),
        repeats=max(1, min(20, (4 << 20) // count)),
    )
    times = f"{theirs * 1e6:.0f} | {ours * 1e6:.0f} | {ours / theirs - 1:+.0%}"
    return f"| {4 * count >> 10} KiB | {times} |"


def timeline() -> str:
    """One data-parallel step of a perceptron, as the GPU ran it."""
    from torch.profiler import ProfilerActivity, profile

    def loss(weights: list[ta.Array], x: ta.Array) -> ta.Array:
        for w in weights:
            x = ta.tanh(x @ w)
        return ta.sum(x)

    @ta.compile
    def step(weights: list[ta.Array], x: ta.Array) -> list[ta.Array]:
        gradients = dist.all_reduce(ta.grad(loss)(weights, x), "mean")
        return [w - 1e-6 * g for w, g in zip(weights, gradients, strict=True)]

    weights = [ta.random.normal((2048, 2048)) / 45 for _ in range(4)]
    x = ta.random.normal((32768, 2048))
    for _ in range(3):
        ta.wait(weights := step(weights, x))
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        # The profiler takes each rank a different time to start.
        dist.barrier()
        ta.wait(step(weights, x))
    spans = [
        (event.time_range.start, event.time_range.end, "nccl" in event.name)
        for event in trace.events()
        if event.device_type.name == "CUDA"
    ]
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)

    def busy(sends: bool, moments: int) -> list[bool]:
        return [
            any(start <= t < end for start, end, kind in spans if kind == sends)
            for t in np.linspace(first, last, moments, endpoint=False)
        ]

    working, sending = busy(False, 2000), busy(True, 2000)
    shared = np.logical_and(working, sending).sum() / sum(sending)
    rows = (
        f"{label:8}" + "".join("#" if on else "." for on in busy(sends, 72))
        for label, sends in (("kernels", False), ("NCCL", True))
    )
    summary = f"{(last - first) / 1e3:.1f} ms; {shared:.0%} of NCCL's time is shared"
    return "\n".join([*rows, summary])


def main() -> None:
    world = dist.init()
    if world.size == 1:
        raise SystemExit(__doc__)
    on_gpu = str(ta.default_device()) != "cpu"
    calls: dict[str, Callable[[int], Call]] = (
        {"ncclAllReduce": bare_nccl(world)}
        if on_gpu
        else {
            "MPI_Allreduce": bare_mpi,
            "MPI_Iallreduce": lambda count: bare_mpi(count, blocks=False),
        }
    )
    lines = []
    for name, bare in calls.items():
        lines += [f"| Size | {name}, us | Tarry, us | Added |", "|---|---|---|---|"]
        lines += [overhead(bare, 1 << power) for power in (10, 18, 20, 22, 24)] + [""]
    if on_gpu:
        lines.append(timeline())
    if world.rank == 0:
        print("\n".join(lines))


if __name__ == "__main__":
    main()
