"""The digits example, on small made-up data."""

import re
import subprocess
from pathlib import Path

import numpy as np

DIGITS = Path("examples/digits").absolute()
RNG = np.random.default_rng(0)


def run(*arguments, status=0):
    command = [DIGITS, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def save_patterns(path):
    labels = RNG.integers(0, 10, 500)
    patterns = 200 * (RNG.random((10, 12, 12)) < 0.4)
    images = patterns[labels] + RNG.integers(0, 56, (500, 12, 12))
    np.savez(path, images=images.astype(np.uint8), labels=labels)


def test_the_network_learns_ten_noisy_patterns(tmp_path):
    save_patterns(tmp_path / "digits.npz")
    text = run(tmp_path / "digits.npz", 10)
    accuracy = re.search(r"accuracy ([\d.]+)% on 100 held-out", text)
    assert float(accuracy[1]) >= 97


def test_digits_refuses_arrays_of_other_shapes(tmp_path):
    np.savez(tmp_path / "bad.npz", images=np.zeros((200, 64)), labels=np.zeros(200))
    assert "[n, height, width]" in run(tmp_path / "bad.npz", status=1)
