"""Runs the same text under Tarry and under NumPy."""

import math
import random
import re

import numpy as np
import pytest

RNG = np.random.default_rng(0)
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3.5, 1e-30, 1e30, np.inf, -np.inf, np.nan]
INPUTS = {
    "x": RNG.normal(size=(3, 4, 5)).astype(np.float32),
    "y": RNG.normal(size=(4, 1)).astype(np.float32),
    "m": RNG.normal(size=(5, 2)).astype(np.float32),
    "d": RNG.normal(size=(4, 5)),
    "h": RNG.normal(size=(4, 5)).astype(np.float16),
    "s": np.array(SPECIAL, np.float32),
    "i": RNG.integers(-9, 9, (4, 5), dtype=np.int32),
    "u": RNG.integers(0, 256, (4, 5), dtype=np.uint8),
    "b": RNG.random((4, 5)) < 0.5,
    "k": np.array([[2, 0], [-1, 1]]),
    "e": np.zeros((0, 3), np.float32),
}
DTYPES = {
    "bool": np.bool,
    **{f"i{n}": np.dtype(f"int{n}") for n in (8, 16, 32, 64)},
    **{f"u{n}": np.dtype(f"uint{n}") for n in (8, 16, 32, 64)},
    **{f"f{n}": np.dtype(f"float{n}") for n in (16, 32, 64)},
}
NAMESPACE = {
    **vars(np),
    **DTYPES,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.vectorize(math.erf, otypes=[x.dtype])(x),
    "fma": lambda a, b, c: (a.astype(float) * b + c).astype(a.dtype),
}

UNARY = """negative positive abs square reciprocal sign isnan isinf isfinite signbit
    logical_not floor ceil trunc round sqrt rsqrt exp expm1 log log1p log2 log10 sin
    cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"""
BINARY = """add subtract multiply divide floor_divide remainder pow maximum minimum
    copysign atan2 hypot logaddexp equal not_equal less less_equal greater
    greater_equal logical_and logical_or logical_xor"""
REDUCTIONS = "sum prod max min any all mean var std"

PROGRAMS = [
    *(f"{f}(x), {f}(s), {f}(d), {f}(h), {f}(e)" for f in UNARY.split()),
    *(f"{f}(x, y), {f}(s[:, None], s), {f}(2, d), {f}(h, 1.5)" for f in BINARY.split()),
    *(
        f"{f}(x), {f}(x, axis=1), {f}(d, axis=(-1, 0), keepdims=True), {f}(s), "
        f"{f}(x, axis=()), {f}(e, axis=1), {f}(x[0, 0, 0])"
        for f in REDUCTIONS.split()
    ),
    *(f"x ** {p}, s ** {p}, h ** {p}" for p in (0, 1, 2, 3, 4, 0.5, -1, -2, -0.5)),
    "i + u, i - 3, u * u, i // 4, i % -4, i // (i - 1), -u, abs(i), sign(i), sign(u)",
    "i ** 2, i ** 3, u ** 5, 2 ** abs(i), floor(i), isinf(i), isfinite(u), signbit(i)",
    "i & u, i | 3, i ^ i.T.T, ~i, ~b, u << 3, i >> 1, b & b[::-1], b + b[0], b * b[0]",
    "bitwise_and(i, 6), bitwise_or(b, b), bitwise_xor(u, 9), bitwise_invert(u)",
    "bitwise_left_shift(1, abs(i)), bitwise_right_shift(u, 9), fma(x, x, y)",
    "where(b, x, 0), where(i, 1, u), where(True, d, h)",
    "clip(x, -1, y), clip(i, None, 2)",
    "astype(x * 9, i8), astype(i, u16)",
    "astype(s, bool), astype(b, f16), astype(d, f16)",
    "sum(b), sum(u, axis=0), prod(i, axis=1), sum(i, dtype=i8), max(b), min(u, axis=1)",
    "sum(e, axis=0), prod(e), any(e), all(e, axis=0, keepdims=True)",
    "argmax(x), argmin(x, axis=1), argmax(b, axis=0, keepdims=True), argmin(s)",
    "var(d, axis=0, correction=1), std(x, ddof=2, keepdims=True), mean(h, axis=1)",
    "cumsum(x), cumsum(u, axis=0), cumprod(d, axis=-1), cumsum(e, axis=0), cumsum(b)",
    "cumulative_sum(s), cumulative_prod(x, axis=1, include_initial=True)",
    "zeros((2, 3), dtype=u8), ones((), dtype=f16), full(2, 7), full((2, 4, 1), y)",
    "zeros_like(i), ones_like(x, dtype=bool)",
    "full_like(d, 0.1), eye(2, 3, 1, dtype=f64)",
    "arange(5), arange(9, -2, -3), arange(3, 3), arange(0, 1, 0.1, dtype=f64)",
    "linspace(-1, 2, 7, dtype=f64), linspace(0, 1, 4, dtype=f32, endpoint=False)",
    "linspace(3, 9, 1, dtype=f32), linspace(0, 1, 0, dtype=f32)",
    "linspace(-5, 5, 4, dtype=i8)",
    "asarray([[1, 2], [3, 4]]), asarray([0.1], dtype=f64)",
    "asarray([True]), asarray([y, y])",
    "reshape(x, (-1, 6)), ravel(x.T), expand_dims(y, axis=(0, -1)), squeeze(y), x.mT",
    "permute_dims(x, (1, -1, 0)), transpose(x), swapaxes(x, 0, 1), matrix_transpose(x)",
    "moveaxis(x, (0, 1), (-1, 0)), broadcast_to(y, (2, 4, 3)), ascontiguousarray(x.T)",
    "flip(x), flip(x, axis=1), flip(e), roll(x, 2, axis=-1), roll(i, -23), roll(e, 1)",
    "concat([x, x[:, :1]], axis=1), concat((i, u), axis=None), concat([e, e.T.T])",
    "stack([d, h], axis=-1), pad(i, 1)",
    "pad(x, ((0, 1), (2, 0), (1, 1)), constant_values=7)",
    "pad(e, (1, 2)), x.reshape(6, 10).sum(axis=0), x.transpose(2, 0, 1).astype(f64)",
    "x[k], x[:, k], x[k, k], x[k, :, k], x[0, :, k]",
    "x[:, 0, k], x[..., k, None], x[[0, 2]]",
    "x[k[0], None, k], x[k[0, 0]], e[k[:0]], e[:, k], x[[]]",
    "take(x, k), take(x, k, axis=1), take(d, u % 5, axis=-1)",
    "take_along_axis(d, argmax(d, axis=1, keepdims=True), axis=1)",
    "take_along_axis(x, i[None] % 3, axis=0), take_along_axis(d[:1], i % 5, axis=1)",
    "x @ m, d @ d.T, x[0, 0] @ m, x @ m[:, 0], x @ x.mT, x[:, None] @ x.mT, m.T @ x.mT",
    "i @ i.T, b @ b.T, u @ u.T, e.T @ e, e @ e.T, h[0] @ h[1], matmul(i[0], i.T)",
    "dot(x, m), dot(x, x.mT), dot(m[:, 0], x.mT), dot(d, 2), outer(y, m)",
    "x[0] = y; x[:, ::-2, 1] += 5; x[..., None, 3] = d[:3, :1, None]; x + 0",
    (
        "x[1][2] = -x[0, 0]; i[:] = u[0]; b[1:3] = 0; d[0, :2] = [0.1, 0.2]; "
        "+x, +i, ~b, +d"
    ),
    "h += x[0]; i //= 2; u <<= 1; x **= 2; +h, +i, +u, +x",
    "p, (q, r) = x[0], (x[1], x[2]); p, q = q, p; v = w = p - q; v * r, w[x.ndim]",
    "for n in range(1, 8, 3):\n  for j in range(n): d = d * 0.5 + j\nd + 0",
    (
        "t = []\nfor n in (2, 0): t = t + [x[n]]\n"
        "stack(t[::-1] * 2), zeros(x.shape[1:], i.dtype)"
    ),
    "d * sqrt(2 / pi), d + x.size / len(y), -d ** 2, 2 ** -d, d - 1 - 2",
]

HOST_NUMBERS = """
    7 // -2, -7 % 3, 7.5 % -2, -7.5 // 2, 2 // 0.2, 1 / 3, 2 ** -1, -2 ** 2,
    2 ** 3 ** 2, 1 << 40 >> 38, ~5 & 0xff | 0b1 ^ 0o7, 1_000, 1e3, .5, 5., 1 < 2 < 2,
    1 == 1.0, True + True, 0 or 3, 2 and 0, not 0, 1 if 0 else 2, max(1, 2.5),
    min(3, 1, 2), abs(-4), int(-2.7), float(3), pow(2, 10), 2 ** 53 + 1 > 2.0 ** 53,
    0xffffffffffffffff % 1000, -2 ** 63 // 2 ** 60, 0.1 + 0.2"""


def compare(tarry, text):
    inputs = {n: a for n, a in INPUTS.items() if re.search(rf"(?<![\w.]){n}\b", text)}
    namespace = NAMESPACE | {name: array.copy() for name, array in inputs.items()}
    *_, last = re.split(r"; |\n", text)
    with np.errstate(all="ignore"):
        exec(text.removesuffix(last), namespace)
        wanted = eval(f"({last},)", namespace)
    results = tarry.results(text, **inputs)
    for k, (result, expected) in enumerate(zip(results, wanted, strict=True)):
        floating = result.dtype.kind == "f"
        tolerance = 4 * float(np.finfo(result.dtype).eps) if floating else 0
        # A sum may cancel, so its error is relative to its terms.
        sums = re.search(r"sum|mean|@|dot|logaddexp|range|linspace", text)
        np.testing.assert_allclose(
            result,
            np.asarray(expected),
            rtol=tolerance,
            atol=4 * tolerance if sums else 0,
            strict=True,
            err_msg=f"result {k} of {text}",
        )


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_program_gives_numpys_values_shapes_and_dtypes(tarry, text):
    compare(tarry, text)


def random_index(rng):
    def end():
        return rng.choice(["", "", *map(str, range(-7, 8))])

    def part():
        step = rng.choice(["", "", "2", "3", "-1", "-2", "9"])
        return rng.choice([f"{end()}:{end()}:{step}"] * 3 + [str(rng.randint(-3, 2))])

    parts = [part() for _ in range(rng.randint(1, 3))]
    for extra in rng.sample(["None", "None", "..."], rng.randint(0, 2)):
        parts.insert(rng.randint(0, len(parts)), extra)
    return ", ".join(parts)


def test_random_indices_read_and_write_what_numpys_do(tarry):
    rng = random.Random(1)
    indices = [random_index(rng) for _ in range(300)]
    lines = [f"a{n} = x + 0; a{n}[{i}] = x[{i}] * 2" for n, i in enumerate(indices)]
    results = [f"x[{i}], +a{n}" for n, i in enumerate(indices)]
    compare(tarry, "\n".join([*lines, ", ".join(results)]))


def test_host_numbers_follow_python(tarry):
    [result] = tarry.results(f"asarray([{HOST_NUMBERS}], dtype=f64)")
    assert result.tolist() == eval(f"[{HOST_NUMBERS}]")


def test_arrays_print_as_numpys_do(tarry):
    rng = np.random.default_rng(2)
    arrays = [*INPUTS.values(), np.array([True]), np.array([2**64 - 1, 0], np.uint64)]
    arrays += [np.arange(2400).reshape(8, 3, 100), np.array([1e-100, -np.inf, 1.5])]
    for dtype in (np.float16, np.float32, np.float64):
        arrays += [np.array(v, dtype) for v in (0, 32, 0.1, 1e-4, 1e-5, 5000, np.nan)]
        arrays += [np.array([v, 1, np.nan], dtype) for v in (-0.0, 1e-3, 999, 2048)]
        for scale in (1e-5, 1, 300, 1e4):
            for shape in ((3,), (40,), (2, 2, 11), (40, 50)):
                arrays.append((rng.uniform(-2, 3, shape) * scale).astype(dtype))
    arrays += [np.array([v], t) for v in (1e5, 1e6, 1e8, 1e17) for t in "fd"]
    for array in arrays:
        np.save(tarry.folder / "a.npy", array)
        printed = tarry("run", "-e", "a", "a=a.npy").stdout
        assert printed.split("=", 1)[1].strip() == str(array)
