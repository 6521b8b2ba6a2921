"""What is timed. A case takes a `Library` and gives a function and its inputs."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from bench.numerical.libraries import Library

Made = tuple[Callable[..., Any], list[Any]]


@dataclasses.dataclass
class Case:
    make: Callable[[Library], Made]
    # A program is compiled where the library can, and a lone call is not.
    is_program: bool = False


@functools.cache
def normal(shape: tuple[int, ...], dtype: str = "float32") -> Any:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(shape, np.float32)
    if "complex" in dtype:
        x = x + 1j * rng.standard_normal(shape, np.float32)
    return x.astype(dtype)


@functools.cache
def definite(shape: tuple[int, ...], dtype: str = "float32") -> Any:
    x = normal(shape, dtype)
    return (x + x.mT) / shape[-1] + 4 * np.eye(shape[-1], dtype=dtype)


@functools.cache
def poisson(side: int) -> Any:
    line = scipy.sparse.diags_array(
        [-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side)
    )
    return scipy.sparse.kronsum(line, line, "csr").astype(np.float32)


@functools.cache
def graph(nodes: int) -> Any:
    """Degrees follow a power law, with a mean of about 16."""
    rng = np.random.default_rng(0)
    degrees = np.minimum(6 * (1 + rng.pareto(1.5, nodes)), nodes // 4).astype(np.int32)
    rows = np.repeat(np.arange(nodes, dtype=np.int32), degrees)
    columns = rng.integers(0, nodes, rows.size, np.int32)
    return scipy.sparse.csr_array((normal(rows.shape), (rows, columns)), (nodes, nodes))


def lone(name: str, *inputs: Callable[[], Any], **options: Any) -> Case:
    def make(library: Library) -> Made:
        function = functools.partial(library.function(name), **options)
        return function, [library.array(x()) for x in inputs]

    return Case(make)


def sparse_product(matrix: Callable[[], Any], *columns: int) -> Case:
    def make(library: Library) -> Made:
        m = matrix()
        return (lambda a, x: a @ x), [
            library.csr(m),
            library.array(normal((m.shape[1], *columns))),
        ]

    return Case(make)


def kalman_filters(count: int) -> Case:
    """Each has four states and sees two of them, over 100 steps."""

    def make(library: Library) -> Made:
        def run(x: Any, p: Any, zs: Any, f: Any, h: Any, q: Any, r: Any) -> Any:
            def step(i: Any, state: Any) -> Any:
                x, p = state
                x, p = f @ x, f @ p @ f.T + q
                seen = h @ p
                gain = library.xp.swapaxes(library.solve(seen @ h.T + r, seen), -1, -2)
                return x + gain @ (zs[i] - h @ x), p - gain @ seen

            return library.loop(len(zs), step, (x, p))

        eye = np.eye(4, dtype=np.float32)
        fixed = (
            eye + 0.1 * np.roll(eye, 2, 1) * [0, 0, 1, 1],
            eye[:2],
            eye / 100,
            eye[:2, :2],
        )
        inputs = (
            normal((count, 4, 1)),
            definite((count, 4, 4)),
            normal((100, count, 2, 1)),
            *fixed,
        )
        return run, [library.array(x.astype(np.float32, copy=False)) for x in inputs]

    return Case(make, is_program=True)


def spectral_step(side: int) -> Case:
    """Two-dimensional turbulence, by the midpoint rule on the vorticity."""

    def make(library: Library) -> Made:
        fft = library.xp.fft

        def step(w: Any, kx: Any, ky: Any) -> Any:
            k2 = kx * kx + ky * ky
            kept = k2 < (side / 3) ** 2

            def slope(w: Any) -> Any:
                psi = w / (k2 + 1e-9)
                u, v = fft.irfft2(1j * ky * psi), fft.irfft2(-1j * kx * psi)
                carried = u * fft.irfft2(1j * kx * w) + v * fft.irfft2(1j * ky * w)
                return -fft.rfft2(carried) * kept - 1e-4 * k2 * w

            return w + 1e-3 * slope(w + 5e-4 * slope(w))

        kx, ky = (
            np.fft.fftfreq(side, 1 / side)[:, None],
            np.fft.rfftfreq(side, 1 / side),
        )
        w = np.fft.rfft2(normal((side, side))) * (kx * kx + ky * ky < (side / 3) ** 2)
        inputs = w.astype(np.complex64), kx.astype(np.float32), ky.astype(np.float32)
        return step, [library.array(x) for x in inputs]

    return Case(make, is_program=True)


def conjugate_gradients(side: int) -> Case:
    """100 steps on Poisson's equation."""

    def make(library: Library) -> Made:
        def run(a: Any, b: Any) -> Any:
            def step(_: Any, state: Any) -> Any:
                x, r, p, size = state
                ap = a @ p
                alpha = size / (p * ap).sum()
                x, r = x + alpha * p, r - alpha * ap
                new = (r * r).sum()
                return x, r, r + new / size * p, new

            return library.loop(100, step, (0 * b, b, b, (b * b).sum()))[0]

        return run, [library.csr(poisson(side)), library.array(normal((side * side,)))]

    return Case(make, is_program=True)


def cases(on_gpu: bool) -> dict[str, Case]:
    n, fewer = (4096, 1) if on_gpu else (1024, 16)
    half, many, million = n // 2, 4096 // fewer, 2**20 // fewer

    def of(*shape: int, dtype: str = "float32") -> Callable[[], Any]:
        return lambda: normal(shape, dtype)

    def positive(*shape: int, dtype: str = "float32") -> Callable[[], Any]:
        return lambda: definite(shape, dtype)

    return {
        f"cholesky {n}": lone("linalg.cholesky", positive(n, n)),
        f"cholesky {n}, f64": lone("linalg.cholesky", positive(n, n, dtype="float64")),
        f"cholesky {many} x 64": lone("linalg.cholesky", positive(many, 64, 64)),
        f"solve {n}": lone("linalg.solve", of(n, n), of(n, 16)),
        f"solve {many} x 32": lone(
            "linalg.solve", positive(many, 32, 32), of(many, 32, 1)
        ),
        f"inv {half}, f64": lone("linalg.inv", of(half, half, dtype="float64")),
        f"qr {n} by {n // 4}": lone("linalg.qr", of(n, n // 4)),
        f"eigh {half}": lone("linalg.eigh", positive(half, half)),
        f"eigh {many} x 16": lone("linalg.eigh", positive(many, 16, 16)),
        f"svd {n // 4}": lone("linalg.svd", of(n // 4, n // 4), full_matrices=False),
        f"fft {16 * million}": lone("fft.fft", of(16 * million, dtype="complex64")),
        f"ifft {4 * many} x 1000": lone(
            "fft.ifft", of(4 * many, 1000, dtype="complex64")
        ),
        f"rfft2 {n}": lone("fft.rfft2", of(n, n)),
        f"irfft2 {n}": lone("fft.irfft2", of(n, n // 2 + 1, dtype="complex64")),
        f"fftn {n // 16}^3, c128": lone(
            "fft.fftn", of(*[n // 16] * 3, dtype="complex128")
        ),
        f"Poisson {half}^2 by a vector": sparse_product(lambda: poisson(half)),
        f"graph of {million} by a vector": sparse_product(lambda: graph(million)),
        f"graph of {million} by 64 columns": sparse_product(lambda: graph(million), 64),
        f"solve {million} x 4": lone(
            "linalg.solve", positive(million, 4, 4), of(million, 4, 1)
        ),
        f"cholesky {million} x 4": lone("linalg.cholesky", positive(million, 4, 4)),
        f"inv {million} x 8": lone("linalg.inv", positive(million, 8, 8)),
        f"eigh {million // 32} x 3": lone("linalg.eigh", positive(million // 32, 3, 3)),
        f"Kalman filters, {million}": kalman_filters(million),
        f"spectral step {n // 8}": spectral_step(n // 8),
        f"spectral step {half}": spectral_step(half),
        f"conjugate gradients {n // 8}^2": conjugate_gradients(n // 8),
        f"conjugate gradients {half}^2": conjugate_gradients(half),
    }
