"""Loops to time. Each takes an array namespace and its control flow, and gives the
function and its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

Workload = tuple[Callable[..., Any], list[Any]]
WORKLOADS: dict[str, Callable[[Any, Any, int], Workload]] = {}
_rng = np.random.default_rng(0)


def workload(make: Callable[[Any, Any, int], Workload]) -> None:
    """`make(xp, control, shrink)`, where `shrink` divides the sides of large arrays."""
    WORKLOADS[make.__name__] = make


def normal(*shape: int) -> Any:
    return _rng.standard_normal(shape, np.float32)


def uniform(low: float, high: float, *shape: int) -> Any:
    return low + (high - low) * _rng.random(shape, np.float32)


def repeated(control: Any, steps: int, carries: int, body: Callable[..., Any]) -> Any:
    def run(*inputs: Any) -> Any:
        fixed = inputs[carries:]
        return control.fori_loop(
            0, steps, lambda _, state: tuple(body(*state, *fixed)), inputs[:carries]
        )

    return run


def neighbours(xp: Any, u: Any) -> Any:
    return (
        xp.roll(u, 1, axis=0)
        + xp.roll(u, -1, axis=0)
        + xp.roll(u, 1, axis=1)
        + xp.roll(u, -1, axis=1)
    )


@workload
def lorenz_ensemble(xp: Any, control: Any, shrink: int) -> Workload:
    def slope(x: Any, y: Any, z: Any) -> Any:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    def step(*state: Any) -> Any:
        def ahead(rates: Any, dt: float) -> Any:
            return [s + dt * r for s, r in zip(state, rates, strict=True)]

        a = slope(*state)
        b = slope(*ahead(a, 5e-4))
        c = slope(*ahead(b, 5e-4))
        d = slope(*ahead(c, 1e-3))
        return ahead(
            [p + 2 * q + 2 * r + s for p, q, r, s in zip(a, b, c, d, strict=True)],
            1e-3 / 6,
        )

    return repeated(control, 1000, 3, step), list(uniform(1, 2, 3, 2**20 // shrink**2))


@workload
def mandelbrot(xp: Any, control: Any, shrink: int) -> Workload:
    def step(count: Any, x: Any, y: Any, real: Any, imaginary: Any) -> Any:
        live = x * x + y * y <= 4
        return (
            xp.where(live, count + 1, count),
            xp.where(live, x * x - y * y + real, x),
            xp.where(live, 2 * x * y + imaginary, y),
        )

    n = 4096 // shrink
    zeros = [np.zeros((n, n), dtype) for dtype in (np.int32, np.float32, np.float32)]
    return repeated(control, 500, 3, step), [
        *zeros,
        uniform(-2, 1, n),
        uniform(-1.5, 1.5, n, 1),
    ]


@workload
def heat_2d(xp: Any, control: Any, shrink: int) -> Workload:
    def step(u: Any) -> Any:
        return (u + 0.2 * (neighbours(xp, u) - 4 * u),)

    return repeated(control, 200, 1, step), [normal(8192 // shrink, 8192 // shrink)]


@workload
def conjugate_gradient(xp: Any, control: Any, shrink: int) -> Workload:
    def step(x: Any, r: Any, p: Any, previous: Any) -> Any:
        size = xp.reshape(xp.sum(r * r), (1, 1))
        p = r + size / previous * p
        q = 4.0001 * p - neighbours(xp, p)
        length = size / xp.sum(p * q)
        return x + length * p, r - length * q, p, size

    return repeated(control, 500, 4, step), [
        *normal(2, 512, 512),
        0 * normal(512, 512),
        uniform(1, 2, 1, 1),
    ]


@workload
def gated_recurrence(xp: Any, control: Any, shrink: int) -> Workload:
    def step(h: Any, row: Any) -> Any:
        h = row[0] * h + (1 - row[0]) * row[1]
        return h, h

    n = 16384 // shrink
    return lambda h, *rows: control.scan(step, h, rows)[1], [
        normal(n),
        uniform(0.5, 1, 4096, n),
        normal(4096, n),
    ]


@workload
def walled_wave(xp: Any, control: Any, shrink: int) -> Workload:
    def step(before: Any, u: Any, speed: Any) -> Any:
        p = xp.pad(u, 1)
        curve = p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * u
        return u, 2 * u - before + speed * curve

    n = 4096 // shrink
    return repeated(control, 200, 2, step), [*normal(2, n, n), uniform(0.1, 0.3, n, n)]


def recurrence(xp: Any, control: Any, steps: int, *shape: int) -> Workload:
    def run(h: Any, w: Any, xs: Any) -> Any:
        return control.scan(lambda h, x: (xp.tanh(h @ w + x),) * 2, h, xs)[1]

    n = shape[-1]
    return run, [normal(*shape), normal(n, n) / (2 * n**0.5), normal(steps, *shape)]


@workload
def small_rnn(xp: Any, control: Any, shrink: int) -> Workload:
    return recurrence(xp, control, 1000, 32, 128)


@workload
def large_rnn(xp: Any, control: Any, shrink: int) -> Workload:
    return recurrence(xp, control, 256, 128, 1024 // shrink)


@workload
def scan_gradient(xp: Any, control: Any, shrink: int) -> Workload:
    def loss(k: Any, x: Any, xs: Any) -> Any:
        last = control.scan(
            lambda x, v: (x + 0.01 * (xp.sin(k * x) + v - x), None), x, xs
        )[0]
        return xp.sum(last * last)

    return control.grad(loss), [*normal(2, 256), normal(10000, 256)]
