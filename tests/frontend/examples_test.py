import json
import re
import subprocess
from pathlib import Path

import numpy as np

EXAMPLES = Path("examples").absolute()
# Black-Scholes for a spot of 100, a strike of 105, 5%, 20% and one year.
CALL_PRICE = 8.021352


def run(name, *arguments):
    command = [EXAMPLES / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def simulate_wave(n):
    frequency = np.pi * 16 / n
    before = u = np.zeros((n, n))
    wall = np.ones(n, bool)
    wall[n * 12 // 32 : n * 13 // 32] = wall[n * 19 // 32 : n * 20 // 32] = False
    for t in range(5 * n // 2):
        around = sum(np.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1))
        new = u + around / 4 - before
        new[-1] = (u[-1] + u[-2]) / 2
        new[:, [0, -1]] = (u[:, [0, -1]] + u[:, [1, -2]]) / 2
        new[0] = (u[0] + u[1]) / 2 + frequency * np.sin(frequency * t)
        new[n // 4, wall] = 0
        before, u = u, new
    return u


def test_the_wave_picture_matches_a_numpy_simulation(tmp_path):
    run("wave", tmp_path / "wave.ppm", 128)
    header, pixels = (tmp_path / "wave.ppm").read_bytes().split(b"\n255\n", 1)
    assert header == b"P6\n128 128"
    rgb = np.frombuffer(pixels, np.uint8).reshape(128, 128, 3).astype(float)
    expected = 255 * np.tanh(3 * simulate_wave(128))
    assert np.abs(expected[64:]).max() > 50
    np.testing.assert_allclose(rgb[..., 0] - rgb[..., 2], expected, atol=1)


def test_kmeans_finds_separate_clusters_and_their_means(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 5000)
    points = 200 * np.eye(4, 7)[truth] + rng.standard_normal((5000, 7))
    np.save(tmp_path / "points.npy", points)
    run("kmeans", tmp_path / "points.npy", 4, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as out:
        labels, centres = out["labels"], out["centres"]
    assert len(set(zip(truth, labels, strict=True))) == len(set(labels)) == 4
    means = [points[labels == i].mean(axis=0) for i in range(4)]
    np.testing.assert_allclose(centres, means, atol=1e-3)


def test_the_option_price_agrees_with_the_closed_form():
    numbers = re.findall(r"\d[\d.e-]*", run("option_price", 2**24))
    estimate, error, exact, peak_bytes, _ = map(float, numbers)
    assert abs(exact - CALL_PRICE) < 1e-5
    assert 0.003 < error < 0.0035
    assert abs(estimate - CALL_PRICE) < 5 * error
    assert peak_bytes < 2**20


def test_the_option_price_program_agrees_too(compiled):
    compiled("run", EXAMPLES / "option_price.ta", "--out", ".")
    assert abs(np.load(compiled.folder / "exact.npy") - CALL_PRICE) < 1e-5
    assert abs(np.load(compiled.folder / "estimate.npy") - CALL_PRICE) < 5 * 0.0033


def test_a_mean_of_a_billion_draws_stores_none(tarry):
    for target in ("cpu", "sm_90"):
        text = "mean(exp(random.normal(2**30)))"
        plan = tarry("explain", "-e", text, "--target", target, "--json").stdout
        assert json.loads(plan)["bytes_moved"] < 2**20
