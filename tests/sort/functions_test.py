"""Sorting, searching and counting in program text, against NumPy."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

TARRY = Path("frontend/cli/tarry").absolute()
RNG = np.random.default_rng(0)
SPECIAL = [0.0, np.nan, -0.0, 1, -np.inf, 0.0, np.inf, 1, -2.5, np.nan, -0.0]
INPUTS = {
    "x": RNG.normal(size=(3, 4, 5)).astype(np.float32),
    "d": RNG.normal(size=300),
    "w": RNG.random(300),
    "h": RNG.integers(-40, 40, (4, 6)).astype(np.float16),
    "s": np.array(SPECIAL, np.float32),
    "i": RNG.integers(-5, 5, (4, 9), dtype=np.int32),
    "n": RNG.integers(0, 12, 300, dtype=np.uint8),
    "q": RNG.integers(-9, 9, 300),
    "big": 2**62 + RNG.integers(0, 9, 20),
    "b": RNG.random((4, 5)) < 0.5,
    "e": np.zeros((0, 3), np.float32),
}


def argsort(x, axis=-1, descending=False, stable=True):
    if not descending:
        return np.argsort(x, axis, stable=True)
    backwards = np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    return x.shape[axis] - 1 - backwards


def sort(x, axis=-1, descending=False, stable=True):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def top_k(x, k, axis=-1, largest=True):
    indices = np.take(argsort(x, axis, largest), np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


# NumPy has no descending sort, and leaves the order of unique values open.
NAMESPACE = {
    **vars(np),
    "argsort": argsort,
    "sort": sort,
    "top_k": top_k,
    "unique_values": lambda x: np.unique_all(x).values,
    "f32": np.float32,
}

EXACT = [
    *(
        f"{f}(x), {f}(x, axis=0), {f}(x.T, axis=-2), {f}(i, axis=None), {f}(s), "
        f"{f}(h), {f}(b), {f}(big), {f}(e), {f}(e, axis=0), {f}(s, descending=True), "
        f"{f}(i, axis=0, descending=True, stable=False)"
        for f in ("sort", "argsort")
    ),
    "a, k = top_k(i, 3); c, m = top_k(s, 7, largest=False); a, k, c, m",
    "top_k(x, 2, axis=1)[0], top_k(s, 11)[1], top_k(x, 0)[0]",
    *(
        f"t = sort(s); searchsorted(t, s, {side}), searchsorted(t, 1, {side}), "
        f"searchsorted(sort(n), i, {side}), searchsorted(d, x, {side}, argsort(d)), "
        f"searchsorted(e[:, 0], x, {side}), searchsorted(t, e, {side}), "
        f"searchsorted(sort(big), big, {side}), searchsorted(sort(b[0]), b, {side}), "
        + ", ".join(f"searchsorted(arange({n}), i + 5, {side})" for n in range(1, 10))
        for side in ("'left'", "'right'")
    ),
    "median(x), median(x, axis=1), median(x, axis=(2, 0), keepdims=True), median(d)",
    "median(s), median(s[2:9]), median(h, axis=1), median(x[0, 0, 0]), median(e, 1)",
    "median(stack([s[:4], s[5:9]]), axis=1), median(x, axis=-1, keepdims=True)",
    *(
        f"u = unique_all({a}); c = unique_counts({a}); v = unique_inverse({a}); "
        f"u.values, u.indices, u.inverse_indices, u.counts, c.counts, "
        f"v.inverse_indices, unique_values({a})"
        for a in ("i", "s", "b", "big", "e", "x[0, 0, 0]")
    ),
    (
        "u = unique_all(astype(i // 3, f32) + 1j * astype(i % 2, f32)); "
        "real(u.values), imag(u.values), u.indices, u.inverse_indices, u.counts"
    ),
    "bincount(n), bincount(n, minlength=20), bincount(n, minlength=2), bincount(b[0])",
    "bincount(n[:0]), bincount(n[:0], minlength=3), bincount(n, floor(d * 9))",
    "histogram(d)[0], histogram(x, 7)[0], histogram(i, 9)[0], histogram(n, 1)[0]",
    "histogram(s, 4, (-1, 1))[0], histogram(e)[0], histogram(x[0, 0, 0], 3)[0]",
    "histogram(i, 5, range=(-3, 2))[0], histogram(n, 4, weights=q)[0]",
    "histogram(s, [-1, 0, 0, 1])[0], histogram(d, [-0.7, 0.1, 3])[0]",
    "histogram(big, sort(big)[::4])[0], histogram(i, [-2, 4])[1]",
]

ROUNDED = [
    "bincount(n, w), histogram(d, 6, weights=w)[0], histogram(d, density=True)[0]",
    "histogram(d, [-1, 0.1, 2], density=True, weights=w)[0]",
    "histogram(d)[1], histogram(i, 3)[1], histogram(d[:1], 2)[1], histogram(d[:0])[1]",
]

MISTAKES = {
    "sort(x, axis=3)": "sort: axis 3",
    "argsort(x * 1j)": "argsort: complex numbers have no order",
    "top_k(x, 6)": "top_k: cannot take 6 from axis 2 of f32[3, 4, 5]",
    "searchsorted(x, 1)": "searchsorted: searches a vector",
    "searchsorted(d, 1, 'middle')": "middle",
    "searchsorted(d, 1, sorter=n[1:])": "the sorter u8[299] does not match f64[300]",
    "bincount(i[0] - 9)": "bincount: cannot count the negative number",
    "bincount(d)": "bincount: counts integers",
    "bincount(n, s)": "the weights f32[11] do not match shape (300,)",
    "bincount(n, minlength=-1)": "minlength is negative",
    "histogram(s)": "histogram: the data's range [nan, nan] must be finite",
    "histogram(x, 0)": "histogram: needs at least one bin",
    "histogram(x, range=(2, 1))": "the range [2, 1] must be finite and in order",
    "histogram(x, [1, 0, 2])": "histogram: the edges must ascend",
}


def run(folder, text, inputs, cpu="reference"):
    used = [name for name in inputs if re.search(rf"(?<![\w.]){name}\b", text)]
    for name in used:
        np.save(folder / f"{name}.npy", inputs[name])
    return subprocess.run(
        [TARRY, "run", "-e", text, *(f"{n}={n}.npy" for n in used), "--out", "out"],
        cwd=folder,
        env={**os.environ, "TARRY_DEVICE": "cpu", "TARRY_CPU": cpu},
        capture_output=True,
        text=True,
    )


def results(folder, text, inputs=INPUTS, **options):
    # Bare names would be saved under their own names.
    *statements, last = text.split("; ")
    program = [*statements, f"all_ = ({last},)"]
    count = len(expected(text, inputs))
    program.append(", ".join(f"all_[{k}]" for k in range(count)))
    done = run(folder, "\n".join(program), inputs, **options)
    assert done.returncode == 0, done.stderr
    return [np.load(folder / f"out/out{k}.npy") for k in range(count)]


def expected(text, inputs=INPUTS):
    *statements, last = text.split("; ")
    namespace = NAMESPACE | inputs
    exec("\n".join(statements), namespace)
    return [np.asarray(a) for a in eval(f"({last},)", namespace)]


@pytest.mark.parametrize("text", EXACT)
def test_a_program_gives_numpys_results_exactly(tmp_path, text):
    for got, wanted in zip(results(tmp_path, text), expected(text), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("text", ROUNDED)
def test_weights_and_edges_are_numpys_but_for_rounding(tmp_path, text):
    for got, wanted in zip(results(tmp_path, text), expected(text), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-13, atol=1e-15, strict=True)


def test_a_sort_keeps_the_signs_of_zeros_in_their_order(tmp_path):
    [got] = results(tmp_path, "sort(s)")
    assert np.signbit(got[got == 0]).tolist() == [False, True, False, True]


def test_the_median_of_integers_is_f32_and_of_nothing_is_nan(tmp_path):
    done = run(tmp_path, "median(i[:, 1:], axis=1), median(e, axis=0)", INPUTS)
    assert done.returncode == 0, done.stderr
    middles, nothing = (np.load(tmp_path / f"out/out{k}.npy") for k in range(2))
    wanted = np.median(INPUTS["i"][:, 1:], axis=1).astype(np.float32)
    np.testing.assert_array_equal(middles, wanted, strict=True)
    np.testing.assert_array_equal(nothing, np.full(3, np.nan, np.float32), strict=True)


@pytest.mark.parametrize(
    ("low", "high", "bins"), [(0.1, 0.7, 1000), (1000, 1000.01, 400), (-3e38, 3e38, 7)]
)
def test_samples_beside_an_edge_fall_on_the_right_side_of_it(tmp_path, low, high, bins):
    near = np.linspace(low, high, bins + 1).astype(np.float32)
    x = np.concat([near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)])
    done = run(
        tmp_path, f"h = histogram(x, {bins}, ({low}, {high}))\nh[0], h[1]", {"x": x}
    )
    assert done.returncode == 0, done.stderr
    counts, edges = (np.load(tmp_path / f"out/out{k}.npy") for k in range(2))
    np.testing.assert_allclose(edges, near, rtol=2e-7)
    wanted = np.histogram(x.astype(float), edges.astype(float))[0]
    np.testing.assert_array_equal(counts, wanted)


def test_the_compiled_functions_agree_with_numpy(tmp_path):
    text = (
        "t = sort(d); u = unique_all(i); searchsorted(t, x), median(x, axis=1), "
        "top_k(d, 5)[1], u.counts, u.inverse_indices, histogram(d, 6, (-2, 2))[0]"
    )
    got = results(tmp_path, text, cpu="")
    for result, wanted in zip(got, expected(text), strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


def test_a_search_of_a_long_vector_is_one_kernel():
    text = "a: f32[67108864]\nv: f32[1000000]\nsearchsorted(a, v)"
    command = [TARRY, "explain", "-e", text, "--target", "sm_90", "--source"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.count("__global__") == 1


@pytest.mark.parametrize(("text", "message"), MISTAKES.items())
def test_a_mistake_is_named(tmp_path, text, message):
    done = run(tmp_path, text, INPUTS)
    assert done.returncode == 1
    assert message in done.stderr
