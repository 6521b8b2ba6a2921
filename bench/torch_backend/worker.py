"""Measures one case under one back end, and prints lines of JSON."""

import json
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import tarry
import torch
from tarry import torch_backend

from bench.compare.timing import seconds_per_call

from .cases import CASES

# Tarry records a CUDA graph at a plan's third run, and allocators take a few to settle.
WARM_UP_CALLS = 5


def machine(device: str) -> str:
    if device == "cuda":
        hardware = torch.cuda.get_device_name()
    else:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        names = (line.partition(": ")[2] for line in lines if "model name" in line)
        blas = "MKL" if torch.backends.mkl.is_available() else "OpenBLAS"
        hardware = f"{next(names, 'CPU')}, {torch.get_num_threads()} threads, {blas}"
    return f"{hardware}; PyTorch {torch.__version__}"


def report(figures: dict[str, Any]) -> None:
    """Prints them, and waits to be told to go on."""
    print(json.dumps(figures), flush=True)
    sys.stdin.readline()


def measure(device: str, name: str, backend: str) -> None:
    torch.manual_seed(0)
    with torch.device(device):
        case = CASES[device][name]()
    on_gpu = device == "cuda"

    def wait(result: Any = None) -> None:
        if on_gpu:
            torch.cuda.synchronize()

    def rest(figures: dict[str, Any]) -> None:
        wait()
        torch.cuda.empty_cache()
        report(figures)

    # This also loads the libraries that every back end uses.
    expected = case.step(case.module).float().cpu()
    rest({"machine": machine(device)})
    start = perf_counter()
    if backend == "tarry":
        run = torch.compile(case.module, backend=torch_backend.backend)
    else:
        run = torch.compile(case.module, mode=case.inductor_mode)
    wait(case.step(run))
    rest({"first_seconds": perf_counter() - start})

    def seconds(module: Any) -> float:
        for _ in range(WARM_UP_CALLS):
            case.step(module)
        return seconds_per_call(lambda: case.step(module), wait)

    figures: dict[str, Any] = {}
    if backend == "tarry":
        figures["eager"] = seconds(case.module)
    figures["seconds"] = seconds(run)
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
        own = tarry.stats().peak_bytes_in_use
        wait(case.step(run))
        figures["bytes"] = torch.cuda.max_memory_allocated() + own
    if case.repeats:
        error = case.step(run).float().cpu() - expected
        figures["error"] = (error.norm() / expected.norm()).item()
    rest(figures | {"fallbacks": torch_backend.report().fallbacks.total()})


if __name__ == "__main__":
    measure(*sys.argv[1:])
