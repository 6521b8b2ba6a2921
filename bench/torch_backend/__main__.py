"""Times models in eager PyTorch and compiled by Tarry and Inductor.

Prints Markdown. Each measurement is a process of its own, with empty caches.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .cases import CASES

BACKENDS = ("tarry", "inductor")


class Measurement:
    """A process that loads a case, then makes its first call, and then times it."""

    def __init__(self, task: tuple[str, ...], folder: Path) -> None:
        folder.mkdir()
        self.task = task
        self.figures: dict[str, Any] = {}
        self._errors = folder / "errors"
        caches = ("TARRY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        environment = {name: str(folder / name) for name in caches}
        # NVRTC keeps a cache in the first, and Inductor its headers in the second.
        environment |= {"CUDA_CACHE_PATH": str(folder / "cuda"), "TMPDIR": str(folder)}
        with self._errors.open("w") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker", *task],
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def go_on(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `finish` reports its failure.
            os.write(self._process.stdin.fileno(), b"\n")

    def read(self) -> None:
        assert self._process.stdout
        lines = (line for line in self._process.stdout if line.startswith("{"))
        self.figures |= json.loads(next(lines, "{}"))

    def finish(self) -> None:
        self._process.communicate("\n")
        failure = self._errors.read_text()[-4000:] if self._process.returncode else ""
        print(self.task, self.figures, failure, file=sys.stderr)


def measure(groups: list[list[tuple[str, ...]]]) -> list[Measurement]:
    """The processes make their first calls side by side, and are timed one by one.

    One group loads at a time, since the eager step that ends it takes the most memory.
    """
    everyone: list[Measurement] = []
    with tempfile.TemporaryDirectory() as folder:
        for tasks in groups:
            batch = [Measurement(task, Path(folder, "-".join(task))) for task in tasks]
            for stage in (Measurement.read, Measurement.go_on):
                for measurement in batch:
                    stage(measurement)
            everyone += batch
        for measurement in everyone:
            measurement.read()
        for measurement in sorted(everyone, key=lambda each: each.task):
            measurement.go_on()
            measurement.read()
            measurement.finish()
    return everyone


def row(name: str, figures: dict[str, dict[str, Any]]) -> str:
    def cells(field: str, form: str, scale: float = 1) -> list[str]:
        found = (figures.get(backend, {}).get(field) for backend in BACKENDS)
        return ["" if x is None else format(x * scale, form) for x in found]

    columns = [
        name,
        cells("eager", ",.2f", 1e3)[0],
        *cells("seconds", ",.2f", 1e3),
        *cells("bytes", ".2f", 2**-30),
        *cells("first_seconds", ".1f"),
        *cells("error", ".0e"),
        cells("fallbacks", "d")[0],
    ]
    return f"| {' | '.join(columns)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.torch_backend", description=__doc__)
    parser.add_argument("cases", nargs="*", help="by default, all of the device's")
    parser.add_argument("--device", choices=CASES, default="cuda")
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--together", action="store_true", help="compile all at once")
    options = parser.parse_args()
    names = options.cases or list(CASES[options.device])
    if unknown := set(names) - set(CASES[options.device]):
        parser.error(
            f"no case {unknown.pop()}, only {', '.join(CASES[options.device])}"
        )

    figures: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in names}
    groups: list[list[tuple[str, ...]]] = [
        [(options.device, name, backend) for name in names]
        for backend in sorted(options.backends)
    ]
    apart = [[[task]] for group in groups for task in group]
    for batch in [groups] if options.together else apart:
        for done in measure(batch):
            figures[done.task[1]][done.task[2]] = done.figures
    results = [each for by_backend in figures.values() for each in by_backend.values()]
    print(f"{results[0].get('machine')}.\n")
    print(
        "| | Eager, ms | Tarry, ms | Inductor, ms | Tarry, GiB | Inductor, GiB "
        "| Tarry's first call, s | Inductor's | Tarry's error | Inductor's "
        "| Fallbacks |"
    )
    print("|---" * 11 + "|", *(row(name, figures[name]) for name in names), sep="\n")
    sys.exit(0 if all("seconds" in each for each in results) else 1)


if __name__ == "__main__":
    main()
