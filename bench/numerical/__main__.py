"""Times solvers, FFTs and sparse products on the default device: beside PyTorch, JAX
and CuPy on a GPU, and beside NumPy and SciPy on the CPU."""

import argparse
import functools
import sys
from typing import Any

import numpy as np
import tarry as ta

from bench.compare.timing import seconds_per_call
from bench.numerical.cases import Case, cases
from bench.numerical.libraries import ON_CPU, ON_GPU, Library


def measure(case: Case, library: Library) -> tuple[float, Any]:
    """The seconds of a call, and the sizes of its smallest result's elements."""
    function, inputs = case.make(library)
    times = []
    for prepare in library.compilers if case.is_program else [library.lone]:
        call = functools.partial(prepare(function), *inputs)
        library.wait(result := call())
        times.append(seconds_per_call(call, library.wait))
    parts = result if isinstance(result, tuple | list) else [result]
    return min(times), np.abs(min(map(library.to_host, parts), key=np.size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("starts", nargs="*", default=[""], help="of the cases' names")
    parser.add_argument("--alone", action="store_true", help="leaves out the peers")
    options = parser.parse_args()
    on_gpu = ta.default_device().name != "cpu"
    libraries = {
        name: make()
        for name, make in (ON_GPU if on_gpu else ON_CPU).items()
        if name == "Tarry" or not options.alone
    }
    print(f"| Case, in µs | {' | '.join(libraries)} | Against the best | Difference |")
    print("|---|" + "--:|" * (len(libraries) + 2))
    for name, case in cases(on_gpu).items():
        if not name.startswith(tuple(options.starts)):
            continue
        runs = {}
        for who, library in libraries.items():
            try:
                runs[who] = measure(case, library)
            except Exception as error:
                print(f"{who} failed on {name}: {error!s:.300}", file=sys.stderr)
        cells = [
            f"{runs[who][0] * 1e6:,.0f}" if who in runs else "" for who in libraries
        ]
        if (own := runs.pop("Tarry", None)) and runs:
            seconds, theirs = min(runs.values(), key=lambda run: run[0])
            difference = np.linalg.norm(own[1] - theirs) / np.linalg.norm(theirs)
            cells += [f"{seconds / own[0]:.2f}x", f"{difference:.0e}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
