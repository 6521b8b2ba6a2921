"""Times programs around matrix products on a GPU, in Tarry, torch.compile and JAX, and
beside hand-written kernels."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.compare.chart import draw
from bench.products import others, workloads
from bench.products.declare import WORKLOADS

PEERS = ("torch.compile", "JAX", "specialist")


def run(name: str) -> dict[str, Any]:
    """Gives the worker empty caches. This file serves as the lock."""
    with tempfile.TemporaryDirectory() as cache:
        settings = {"TARRY_CACHE_DIR": cache, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        done = subprocess.run(
            [sys.executable, "-m", "bench.products.worker", name, __file__],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode != 0:
        print(f"{name} failed:\n{done.stderr[-1500:]}", file=sys.stderr, flush=True)
        return {}
    row: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return row


def against_best(row: dict[str, Any]) -> tuple[float, str]:
    seconds = row["seconds"]
    best = min((peer for peer in PEERS if peer in seconds), key=seconds.get)
    return seconds[best] / seconds["Tarry"], best


def line(name: str, row: dict[str, Any]) -> str:
    seconds = row["seconds"]
    cells = [
        name,
        *(
            f"{seconds[who] * 1e6:,.0f}" if who in seconds else ""
            for who in ("Tarry", *PEERS)
        ),
        f"{against_best(row)[0]:.2f}x",
        f"{row['first']:.2f}",
        *(
            f"{row[key] / 2**20:,.0f}" if key in row else ""
            for key in ("bytes", "specialist bytes")
        ),
        f"{max(row['difference'].values()):.0e}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    def names_in(module: Any) -> list[str]:
        return [
            n for n, w in WORKLOADS.items() if w.function.__module__ == module.__name__
        ]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=names_in(workloads) + names_in(others)
    )
    parser.add_argument("--together", type=int, default=3, help="workers at once")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    print(
        "| Program | Tarry, µs | torch.compile | JAX | Specialist | Against the best "
        "| First result, s | Memory, MiB | Specialist's | Difference |\n|---|"
        + "--:|"
        * 9
    )
    ratios: dict[str, tuple[float | None, str]] = {}
    with ThreadPoolExecutor(options.together) as pool:
        for name, row in zip(options.names, pool.map(run, options.names), strict=True):
            if row:
                print(line(name, row), flush=True)
                ratios[name] = against_best(row)
    if options.chart:
        title = "Plain array code in Tarry, against the fastest peer"
        options.chart.write_text(draw(title, ratios))


if __name__ == "__main__":
    main()
