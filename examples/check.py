"""Checks the examples, in C++ and as program text, against NumPy in float64.

The folder holds photograph.npy and embeddings.npy, as save_data.py writes them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Both results have a standard deviation near 1, and are computed in float32.
TOLERANCE = 1e-5


def standardise_and_blur(image: Floats) -> Floats:
    z = (image - image.mean(axis=(0, 1))) / image.std(axis=(0, 1))
    padded = np.pad(z, ((1, 1), (1, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
    weights = np.outer([1, 2, 1], [1, 2, 1]) / 16
    return np.asarray((windows * weights).sum(axis=(-2, -1)))


def layer_norm(table: Floats) -> Floats:
    spread = np.sqrt(table.var(axis=-1, keepdims=True) + 1e-5)
    return np.asarray((table - table.mean(axis=-1, keepdims=True)) / spread)


class Example(NamedTuple):
    name: str
    data: str
    input: str
    result: str
    reference: Callable[[Floats], Floats]


EXAMPLES = [
    Example("photograph", "photograph.npy", "image", "blurred", standardise_and_blur),
    Example("layer_norm", "embeddings.npy", "table", "normed", layer_norm),
]


def check(example: Example, data: Path, device: str, tarry: Path, built: Path) -> bool:
    """Runs both forms of an example, and prints a line for each."""
    source = data / example.data
    expected = example.reference(np.load(source).astype(np.float64))
    program = Path(__file__).with_name(f"{example.name}.ta")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"{example.result}.npy")
        given = f"{example.input}={source}"
        commands: dict[str, list[str | Path]] = {
            "C++": [built.absolute() / example.name, source, out],
            "tarry run": [tarry.absolute(), "run", program, given, "--out", folder],
        }
        for form, command in commands.items():
            environment = {**os.environ, "TARRY_DEVICE": device}
            subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
            result = np.load(out)
            out.unlink()
            error = np.max(np.abs(result - expected) / np.maximum(np.abs(expected), 1))
            right = result.shape == expected.shape and error <= TOLERANCE
            verdict = "matches NumPy" if right else "DIFFERS from NumPy"
            print(
                f"{example.name} {result.shape}, {form}, {device}: {verdict}, "
                f"largest error {error:.1e}"
            )
            passed &= bool(right)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tarry", type=Path, default="bazel-bin/frontend/cli/tarry")
    parser.add_argument(
        "--examples",
        type=Path,
        default="bazel-bin/examples",
        help="the folder of the built C++ examples",
    )
    args = parser.parse_args()
    results = [
        check(example, args.folder, args.device, args.tarry, args.examples)
        for example in EXAMPLES
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
