"""Times models in eager PyTorch and compiled by Tarry and Inductor.

Prints Markdown. Each measurement is a process of its own, with empty caches.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

MODELS = {"resnet18": "ResNet-18", "gpt2": "GPT-2", "bert": "BERT"}
PASSES = ("inference", "training")
BACKENDS = ("eager", "tarry", "inductor")

Task = dict[str, Any]
Result = dict[str, Any]


class Measurement:
    """A process that loads a model at once, and measures it when it is told to."""

    def __init__(self, task: Task, folder: Path) -> None:
        folder.mkdir()
        self._task = task
        self._errors = folder / "errors"
        caches = ("TARRY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        environment = {name: str(folder / name) for name in caches}
        # NVRTC keeps a cache in the first, and Inductor its headers in the second.
        environment |= {"CUDA_CACHE_PATH": str(folder / "cuda"), "TMPDIR": str(folder)}
        with self._errors.open("w") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker", json.dumps(task)],
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def wait_until_loaded(self) -> None:
        assert self._process.stdout
        self._process.stdout.readline()

    def run(self) -> Result:
        output, _ = self._process.communicate("\n")
        if self._process.returncode != 0:
            errors = self._errors.read_text()[-4000:]
            print(f"{self._task} failed:\n{errors}", file=sys.stderr)
            return {}
        result: Result = json.loads(output.splitlines()[-1])
        print(self._task, result, file=sys.stderr)
        return result


def measure(tasks: Sequence[Task], at_once: int) -> Iterator[Result]:
    """Processes load side by side, and are then measured one at a time."""
    for first in range(0, len(tasks), at_once):
        with tempfile.TemporaryDirectory() as folder:
            batch = [
                Measurement(task, Path(folder, str(i)))
                for i, task in enumerate(tasks[first : first + at_once])
            ]
            for measurement in batch:
                measurement.wait_until_loaded()
            yield from (measurement.run() for measurement in batch)


def row(title: str, results: dict[str, Result]) -> str:
    def cell(backend: str, field: str, form: str, scale: float = 1) -> str:
        if backend not in results:
            return ""
        found = results[backend]
        return format(found[field] * scale, form) if found else "failed"

    cells = [
        title,
        *(cell(backend, "seconds", ",.2f", 1e3) for backend in BACKENDS),
        *(cell(backend, "first_seconds", ".1f") for backend in BACKENDS[1:]),
        *(cell(backend, "error", ".0e") for backend in BACKENDS[1:]),
        cell("tarry", "fallbacks", "d"),
    ]
    return f"| {' | '.join(cells)} |"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.torch_backend", description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--passes", nargs="+", choices=PASSES, default=PASSES)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--batch", type=positive, default=8)
    parser.add_argument("--tokens", type=positive, default=128, help="in a sequence")
    parser.add_argument("--autocast", choices=("bfloat16", "float16"))
    parser.add_argument(
        "--load", type=positive, default=1, help="processes that load at once"
    )
    options = parser.parse_args()

    shared = {k: vars(options)[k] for k in ("device", "batch", "tokens", "autocast")}
    cases = [(model, kind) for model in options.models for kind in options.passes]
    tasks = [
        shared | {"model": model, "training": kind == "training", "backend": backend}
        for model, kind in cases
        for backend in options.backends
    ]
    measured = list(measure(tasks, options.load))
    results = iter(measured)
    rows = [
        row(f"{MODELS[model]}, {kind}", {b: next(results) for b in options.backends})
        for model, kind in cases
    ]
    machine = next((result["machine"] for result in measured if result), "")
    precision = f"autocast to {options.autocast}" if options.autocast else "f32"
    print(f"{machine}; batch {options.batch}, {options.tokens} tokens, {precision}.\n")
    print(
        "| | Eager, ms | Tarry, ms | Inductor, ms | Tarry's first call, s "
        "| Inductor's, s | Tarry's error | Inductor's | Fallbacks |"
    )
    print("|---" * 9 + "|", *rows, sep="\n")
    sys.exit(0 if all(measured) else 1)


if __name__ == "__main__":
    main()
