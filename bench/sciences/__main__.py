"""Times the programs in Tarry, JAX and PyTorch, on the default device, with no TF32."""

import argparse
import functools
import importlib
import os
import statistics
import sys
import tempfile
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tarry as ta

from bench.loops.__main__ import measure
from bench.numerical import libraries
from bench.sciences.programs import PROGRAMS

Function = Callable[..., Any]


def namespace(module: Any, **others: Any) -> Any:
    return types.SimpleNamespace(**{**vars(module), **others})


def with_loops(xp: Any, control: Any, grad: Function) -> Any:
    def repeated(count: int, step: Function) -> Function:
        return lambda state, *fixed: control.fori_loop(
            0, count, lambda _, state: step(state, *fixed), state
        )

    def over(step: Function, state: Any, xs: Any, *fixed: Any) -> Any:
        return control.scan(lambda s, x: (step(s, x, *fixed), None), state, xs)[0]

    solvers = {"solve": xp.linalg.solve, "inv": xp.linalg.inv}
    loops = {"repeated": repeated, "over": over, "once": lambda function: function}
    return namespace(xp, grad=grad, **solvers, **loops)


def for_pytorch(library: libraries.Library, prepare: Function) -> Any:
    """Its loops run on the host, and `prepare` may compile their steps."""
    torch = importlib.import_module("torch")

    def over(step: Function, state: Any, xs: Any, *fixed: Any) -> Any:
        for x in xs:
            state = prepare(step)(state, x, *fixed)
        return state

    def repeated(count: int, step: Function) -> Function:
        def loop(state: Any, *fixed: Any) -> Any:
            for _ in range(count):
                state = prepare(step)(state, *fixed)
            return state

        return loop

    solvers = {"solve": library.xp.linalg.solve, "inv": library.xp.linalg.inv}
    loops = {"repeated": repeated, "over": over, "once": prepare}
    return namespace(torch, max=torch.amax, grad=torch.func.grad, **solvers, **loops)


def ways_of(who: str) -> tuple[libraries.Library, list[tuple[Any, Function]]]:
    """A library's namespaces, each with what it does to a whole program."""
    library = libraries.ON_GPU[who]()
    if who == "Tarry":
        return library, [(with_loops(ta, ta, ta.grad), ta.compile)]
    if who == "JAX":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", False)
        return library, [(with_loops(jax.numpy, jax.lax, jax.grad), jax.jit)]
    compiled = functools.cache(importlib.import_module("torch").compile)
    eager, captured = library.compilers
    steps = for_pytorch(library, compiled)
    return library, [(steps, eager), (steps, captured)]


def run(who: str, name: str, shrink: int) -> tuple[float, float, Any]:
    """The seconds of the first call and of the fastest way, and the result."""
    library, ways = ways_of(who)
    runs = []
    for xp, prepare in ways:
        function, arrays = PROGRAMS[name](xp, shrink)
        arrays = [library.array(x) for x in arrays]
        try:
            runs.append(
                measure(functools.partial(prepare(function), *arrays), library.wait)
            )
        except RuntimeError as error:
            print(f"{who} failed on {name}: {error!s:.200}", file=sys.stderr)
    return runs[0][0], min(r[1] for r in runs), library.to_host(runs[0][2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--shrink", type=int, default=1, help="divides a large size")
    parser.add_argument("--peers", nargs="*", default=["JAX", "PyTorch"])
    options = parser.parse_args()
    cache = tempfile.TemporaryDirectory()
    os.environ["TARRY_CACHE_DIR"] = cache.name
    everyone = ["Tarry", *options.peers]
    columns = [*everyone, "Against the best", "First result, s", "Difference"]
    print(f"| Program, µs | {' | '.join(columns)} |")
    print("|---|" + "--:|" * len(columns))
    speeds = []
    for name in options.names:
        own, *peers = runs = [run(who, name, options.shrink) for who in everyone]
        cells = [f"{seconds * 1e6:,.0f}" for _, seconds, _ in runs]
        if peers:
            speeds.append(min(seconds for _, seconds, _ in peers) / own[1])
            error = np.linalg.norm(own[2] - peers[0][2]) / np.linalg.norm(peers[0][2])
            cells += [f"{speeds[-1]:.2f}x", f"{own[0]:.2f}", f"{error:.0e}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if speeds:
        print(f"\nGeometric mean: {statistics.geometric_mean(speeds):.2f}x")


if __name__ == "__main__":
    main()
