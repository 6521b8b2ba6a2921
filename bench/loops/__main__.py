"""Times whole loops in Tarry and in JAX, on the default device."""

import argparse
import functools
import importlib
import os
import tempfile
import time
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tarry as ta

from bench.compare.timing import seconds_per_call
from bench.loops import fields  # noqa: F401
from bench.loops.workloads import WORKLOADS


def measure(
    call: Callable[[], Any], wait: Callable[[Any], Any]
) -> tuple[float, float, Any]:
    """The seconds of the first call and of later ones, and the result."""
    start = time.perf_counter()
    wait(result := call())
    return time.perf_counter() - start, seconds_per_call(call, wait), result


def with_jax(name: str, inputs: list[Any], shrink: int) -> tuple[float, float, Any]:
    """The faster of its loops as they are and unrolled ten times."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    jax.config.update("jax_default_matmul_precision", "highest")
    arrays = jax.block_until_ready([jax.numpy.asarray(x) for x in inputs])
    runs = []
    for unroll in (1, 10):
        control = types.SimpleNamespace(
            fori_loop=functools.partial(jax.lax.fori_loop, unroll=unroll),
            scan=functools.partial(jax.lax.scan, unroll=unroll),
            grad=jax.grad,
        )
        function = jax.jit(WORKLOADS[name](jax.numpy, control, shrink)[0])
        runs.append(
            measure(functools.partial(function, *arrays), jax.block_until_ready)
        )
    return runs[0][0], min(run[1] for run in runs), runs[0][2]


def difference(ours: Any, theirs: Any) -> float:
    """The mean difference of the first results, relative to their mean size."""
    a, b = (
        np.asarray(x[0] if isinstance(x, tuple) else x, np.float64)
        for x in (ours, theirs)
    )
    return float(np.abs(a - b).mean() / np.abs(b).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--shrink", type=int, default=1, help="divides large sides")
    parser.add_argument("--alone", action="store_true", help="leaves out JAX")
    options = parser.parse_args()
    cache = tempfile.TemporaryDirectory()
    os.environ["TARRY_CACHE_DIR"] = cache.name
    print(
        "| Loop | Tarry, µs | First, s | JAX, µs | First, s | Difference |\n|---|"
        + "--:|" * 5
    )
    for name in options.names:
        function, inputs = WORKLOADS[name](ta, ta, options.shrink)
        ta.wait(arrays := [ta.asarray(x) for x in inputs])
        first, seconds, ours = measure(
            functools.partial(ta.compile(function), *arrays), ta.wait
        )
        row = f"| {name} | {seconds * 1e6:,.0f} | {first:.2f} |"
        if not options.alone:
            first, seconds, theirs = with_jax(name, inputs, options.shrink)
            error = difference(ours, theirs)
            row += f" {seconds * 1e6:,.0f} | {first:.2f} | {error:.0e} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
