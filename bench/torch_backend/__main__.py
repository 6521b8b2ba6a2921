"""Times models in eager PyTorch and compiled by Tarry and Inductor.

Prints Markdown. Each measurement is a process of its own, with empty caches.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from typing import Any

MODELS = {"resnet18": "ResNet-18", "gpt2": "GPT-2", "bert": "BERT"}
PASSES = ("inference", "training")
BACKENDS = ("eager", "tarry", "inductor")

Result = dict[str, Any]


def measure(task: dict[str, Any]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        caches = ("TARRY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        environment = {name: os.path.join(folder, name) for name in caches}
        done = subprocess.run(
            [sys.executable, "-m", f"{__package__}.worker", json.dumps(task)],
            # Inductor keeps precompiled headers in TMPDIR.
            env=os.environ | environment | {"TMPDIR": folder},
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != 0:
        print(f"{task} failed:\n{done.stderr[-4000:]}", file=sys.stderr)
        return {}
    result: Result = json.loads(done.stdout.splitlines()[-1])
    print(task, result, file=sys.stderr)
    return result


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
    options = parser.parse_args()

    shared = {k: vars(options)[k] for k in ("device", "batch", "tokens", "autocast")}
    rows = []
    measured: list[Result] = []
    for model in options.models:
        for kind in options.passes:
            task = shared | {"model": model, "training": kind == "training"}
            results = {b: measure(task | {"backend": b}) for b in options.backends}
            rows.append(row(f"{MODELS[model]}, {kind}", results))
            measured += results.values()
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
