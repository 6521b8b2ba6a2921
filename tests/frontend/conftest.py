import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

TARRY = Path("frontend/cli/tarry").absolute()


class Tarry:
    """Runs the command on the CPU, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "TARRY_DEVICE": "cpu"}

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            [TARRY, *arguments],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def results(self, text, **inputs):
        """The results of program text, which must not be bare names."""
        for name, array in inputs.items():
            np.save(self.folder / f"{name}.npy", array)
        self("run", "-e", text, *(f"{n}={n}.npy" for n in inputs), "--out", "out")
        count = len(list((self.folder / "out").iterdir()))
        return [np.load(self.folder / f"out/out{k}.npy") for k in range(count)]


@pytest.fixture
def compiled(tmp_path):
    return Tarry(tmp_path)


@pytest.fixture
def tarry(compiled):
    """The command with the reference evaluator, which compiles nothing."""
    compiled.environment["TARRY_CPU"] = "reference"
    return compiled
