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


def numbers_from(name, *arguments):
    return [float(x) for x in re.findall(r"-?\d[\d.e-]*", run(name, *arguments))]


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
    estimate, error, exact, peak_bytes, _ = numbers_from("option_price", 2**24)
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


def test_the_pendulums_end_where_small_fixed_steps_take_them():
    def slope(y):
        return np.stack([y[1], -np.sin(y[0]) - 0.1 * y[1]])

    y, h = np.array([[0.1, 3], [0, 0]]), 0.005
    for _ in range(2000):
        a = slope(y)
        b = slope(y + h / 2 * a)
        c = slope(y + h / 2 * b)
        y = y + h / 6 * (a + 2 * b + 2 * c + slope(y + h * c))
    *angles, fewest, most = numbers_from("ode_ensemble")
    np.testing.assert_allclose(angles, y[0], atol=1e-4)
    assert most > 2 * fewest


def test_conjugate_gradients_reach_the_fourier_series():
    odd = np.arange(1, 4001, 2)
    signs = (-1.0) ** (odd // 2) / odd
    terms = np.outer(signs, signs) / np.add.outer(odd**2, odd**2)
    centre, steps = numbers_from("conjugate_gradient")
    assert abs(centre - 16 / np.pi**4 * terms.sum()) < 2e-6  # The grid's error.
    assert 255 < steps < 1000


def test_the_fit_recovers_the_rates():
    rates = numbers_from("fit_simulation")
    np.testing.assert_allclose(rates, [1.5, 1, 0.75, 1.25], atol=0.02)


def test_clipped_gradients_train_the_classifier():
    before, after = numbers_from("per_example_gradients")
    assert before < 0.7 and after > 0.97


def test_the_flow_loses_only_what_viscosity_takes(tmp_path):
    before, after = numbers_from("spectral_flow", tmp_path / "flow.ppm", 128)
    # The energy falls at viscosity times the mean squared vorticity, which starts at 4.
    assert 0 < before - after < 16 / 128**2 * 4 * 12
    pixels = np.frombuffer(
        (tmp_path / "flow.ppm").read_bytes()[-3 * 128**2 :], np.uint8
    )
    assert pixels.std() > 30


def test_the_gaussian_process_learns_the_noise_and_knows_its_error():
    noise, error, guess = numbers_from("gaussian_process")
    assert abs(noise - 0.2) < 0.03
    assert error < 0.06 and 0.5 < error / guess < 2


def test_the_kalman_filters_are_one_kernel_and_know_their_error():
    kernels, error, guess = numbers_from("kalman_filters", 5000)
    assert kernels == 1
    # A straight line through 100 points ends with a variance of about 4 / 100.
    np.testing.assert_allclose([error, guess], 0.2, rtol=0.04)
