"""What a worker process does. Each public function is one request to it."""

import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch

from bench.compare import peers, torch_dialect
from bench.compare.operators import OPERATORS
from bench.compare.program import Program, parse
from bench.compare.tarry_cli import Record, Tarry
from bench.compare.timing import seconds_per_call

# Makes a compiler load its libraries and build its helpers. It has a reduction
# and an elementwise part, and no kernel in common with a workload.
WARM_UP = parse("warm_up", "x: f32[37, 53]\nreturn sum(tanh(x), axis=1), log(x * x)")

# Room in memory for every worker's input and result files at once.
SHARED_MEMORY = Path("/dev/shm")
SHARED_MEMORY_BYTES = 16 << 30


class Gpu:
    """Gives the GPU to one worker at a time. On the CPU it does nothing."""

    def __init__(self, device: str, lock: Path) -> None:
        self.present = device == "cuda"
        self.lock = lock.open("w")
        self.waited_seconds = 0.0

    @contextmanager
    def alone(self) -> Iterator[None]:
        if not self.present:
            yield
            return
        start = perf_counter()
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self.waited_seconds += perf_counter() - start
        try:
            yield
            torch.cuda.synchronize()
        finally:
            fcntl.flock(self.lock, fcntl.LOCK_UN)

    def release_memory(self) -> None:
        if self.present:
            torch.cuda.empty_cache()


_device: str
_scratch: Path
_gpu: Gpu
_warm: set[str] = set()
_prepared: dict[tuple[str, str], peers.Runner] = {}


def start(device: str, scratch: Path) -> None:
    global _device, _scratch, _gpu
    _device, _scratch, _gpu = device, scratch, Gpu(device, scratch / "gpu.lock")
    torch.set_grad_enabled(False)
    # As in Tarry's default mode, f32 means f32.
    torch.backends.cudnn.allow_tf32 = False
    # Should programs share a frame after all, they must still be compiled.
    torch._dynamo.config.recompile_limit = 64


def warm_up(peer: str) -> dict[str, str]:
    """Switches to a peer, loads its libraries, and returns their versions."""
    # Neither mode of torch.compile may find the kernels that the other compiled.
    os.environ["TRITON_CACHE_DIR"] = str(_scratch / f"triton-{peer}")
    if peer not in _warm:
        if peer in ("compile", "max-autotune"):
            _autotune_alone()
        inputs = torch_dialect.make_inputs(WARM_UP, _device)
        runner = peers.PEERS["eager" if peer == "operator" else peer](
            WARM_UP, inputs, _device
        )
        runner.wait(runner.call())
        _warm.add(peer)
    libraries = ("jax", "numexpr", "numpy", "torch", "triton")
    return {n: str(sys.modules[n].__version__) for n in libraries if n in sys.modules}


def _autotune_alone() -> None:
    """Inductor picks kernels by timing them, which needs an idle GPU."""
    from torch._inductor.runtime.benchmarking import benchmarker

    if "benchmark_gpu" not in vars(benchmarker):
        benchmarker.benchmark_gpu = _gpu.alone()(benchmarker.benchmark_gpu)


def prepare(program: Program, peer: str) -> Record | None:
    """Times and checks the first result. Returns None if the peer has no entry."""
    if peer == "operator" and program.name not in OPERATORS:
        return None
    warm_up(peer)
    with _gpu.alone():
        inputs = torch_dialect.make_inputs(program, _device)
        runner = peers.PEERS[peer](program, inputs, _device)
    # Inductor's long compiles overlap with the other workers' use of the GPU.
    overlaps = peer in ("compile", "max-autotune")
    with nullcontext() if overlaps else _gpu.alone():
        begin, _gpu.waited_seconds = perf_counter(), 0.0
        results = runner.call()
        runner.wait(results)
        seconds = perf_counter() - begin - _gpu.waited_seconds
        if not overlaps:
            _gpu.release_memory()
    with _gpu.alone():
        try:
            tensors = [runner.to_torch(x) for x in results]
            problem = torch_dialect.check(program, tensors, _device, exact_dtypes=False)
        except (BufferError, RuntimeError) as error:
            problem = f"could not be checked: {error}"[:200]
        _gpu.release_memory()
    _prepared[program.name, peer] = runner
    return {"first_result_seconds": seconds, "disagreement": problem}


def time(program: Program, peer: str) -> Record:
    """Times what `prepare` made, and frees it."""
    runner = _prepared.pop((program.name, peer))
    with _gpu.alone():
        seconds = seconds_per_call(runner.call, runner.wait)
        _gpu.release_memory()
    return {"seconds": seconds}


def check_tarry(program: Program, tarry: Tarry) -> Record:
    """Gives Tarry the peers' inputs as files, and checks the files it writes."""
    roomy = (
        SHARED_MEMORY.is_dir()
        and shutil.disk_usage(SHARED_MEMORY).free > SHARED_MEMORY_BYTES
    )
    with TemporaryDirectory(dir=SHARED_MEMORY if roomy else tarry.scratch) as name:
        folder = Path(name)
        inputs = torch_dialect.make_inputs(program, _device)
        for x, tensor in zip(program.inputs, inputs, strict=True):
            np.save(folder / f"{x.name}.npy", torch_dialect.to_numpy(tensor))
        tarry.run(program, folder)
        files = (folder / "out" / f"{name}.npy" for name in program.output_names)
        arrays = (np.load(file, mmap_mode="c") for file in files)
        results = [torch_dialect.from_numpy(x).to(_device) for x in arrays]
        # The references are too large to be on the GPU together.
        with _gpu.alone():
            problem = torch_dialect.check(program, results, _device, exact_dtypes=True)
            _gpu.release_memory()
    return {"disagreement": problem}
