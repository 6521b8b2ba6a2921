"""Measures one workload, and prints a line of JSON.

Several workers run at once. They share a lock while peers compile, and hold it alone
while they time.
"""

import fcntl
import functools
import json
import statistics
import sys
import time
from typing import Any

import jax
import tarry as ta
import torch

from bench.compare.timing import seconds_per_call
from bench.products import others, peers, workloads  # noqa: F401
from bench.products.declare import WORKLOADS, Function

ROUNDS = 3


def synchronise(_: Any) -> None:
    torch.cuda.synchronize()


def largest(results: Any) -> torch.Tensor:
    """Of a call's results, the first of the largest, flattened."""
    tensors = [
        x if isinstance(x, torch.Tensor) else torch.from_dlpack(x)
        for x in torch.utils._pytree.tree_leaves(results)
    ]
    return max(tensors, key=torch.numel).flatten().float()


def measure(name: str, lock: Any) -> dict[str, Any]:
    workload = WORKLOADS[name]
    fcntl.flock(lock, fcntl.LOCK_SH)
    arrays = workload.arrays()
    tensors = [torch.from_dlpack(x) for x in arrays]
    calls: dict[str, tuple[peers.Call, Function]] = {
        "torch.compile": (peers.compiled_by_torch(workload, tensors), synchronise),
        "JAX": (peers.compiled_by_jax(workload, tensors), jax.block_until_ready),
    }
    if name in peers.SPECIALISTS:
        calls["specialist"] = peers.SPECIALISTS[name](*tensors), synchronise
    results = {peer: largest(call()).cpu() for peer, (call, _) in calls.items()}
    torch.cuda.empty_cache()
    fcntl.flock(lock, fcntl.LOCK_UN)

    fcntl.flock(lock, fcntl.LOCK_EX)
    function: Function = functools.partial(workload.function, ta)
    if workload.grad:
        function = ta.value_and_grad(function, tuple(range(workload.grad)))
    own = functools.partial(ta.compile(function), *arrays)
    ta.reset_peak_memory()
    held, start = ta.memory_stats().peak, time.perf_counter()
    ta.wait(result := own())
    row: dict[str, Any] = {"first": time.perf_counter() - start}
    row["bytes"] = ta.memory_stats().peak - held
    ours = largest(result).cpu()
    row["difference"] = {
        peer: float((ours - x).norm() / x.norm()) for peer, x in results.items()
    }
    # A card slows as it warms, so they take turns.
    everyone: dict[str, tuple[peers.Call, Function]] = {
        "Tarry": (own, ta.wait),
        **calls,
    }
    rounds = [
        {who: seconds_per_call(*pair) for who, pair in everyone.items()}
        for _ in range(ROUNDS)
    ]
    row["seconds"] = {
        who: statistics.median(r[who] for r in rounds) for who in everyone
    }
    if "specialist" in calls:
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        calls["specialist"][0]()
        row["specialist bytes"] = torch.cuda.max_memory_allocated() - held
    return row


if __name__ == "__main__":
    with open(sys.argv[2]) as lock_file:
        print(json.dumps(measure(sys.argv[1], lock_file)))
