"""More loops to time, from other fields."""

from typing import Any

import numpy as np

from bench.loops.workloads import Workload, normal, repeated, uniform, workload


@workload
def jacobi_3d(xp: Any, control: Any, shrink: int) -> Workload:
    def step(u: Any, f: Any) -> Any:
        mid, low, high = slice(1, -1), slice(None, -2), slice(2, None)
        around = u[low, mid, mid] + u[high, mid, mid] + u[mid, low, mid]
        around = around + u[mid, high, mid] + u[mid, mid, low] + u[mid, mid, high]
        return (u.at[mid, mid, mid].set((around + f[mid, mid, mid]) / 6),)

    return repeated(control, 100, 1, step), list(normal(2, *[320 // shrink] * 3))


@workload
def game_of_life(xp: Any, control: Any, shrink: int) -> Workload:
    def step(cells: Any) -> Any:
        rows = cells + xp.roll(cells, 1, axis=0) + xp.roll(cells, -1, axis=0)
        total = rows + xp.roll(rows, 1, axis=1) + xp.roll(rows, -1, axis=1)
        return (xp.astype((total == 3) | ((total == 4) & (cells == 1)), cells.dtype),)

    n = 8192 // shrink
    return repeated(control, 100, 1, step), [(normal(n, n) > 0).astype(np.uint8)]


@workload
def burgers_1d(xp: Any, control: Any, shrink: int) -> Workload:
    def step(u: Any) -> Any:
        left, right = xp.roll(u, 1), xp.roll(u, -1)
        return (u - 0.05 * u * (right - left) + 0.2 * (left + right - 2 * u),)

    return repeated(control, 2000, 1, step), [uniform(0, 1, 100000 // shrink)]


@workload
def kalman_filters(xp: Any, control: Any, shrink: int) -> Workload:
    def run(x: Any, p: Any, f: Any, zs: Any) -> Any:
        def step(state: Any, z: Any) -> Any:
            x, p = state[0] @ f.mT, f @ state[1] @ f.mT + 0.01 * xp.eye(4)
            gain = p[:, :, 0] / (p[:, :1, 0] + 1)
            x = x + gain * (z[:, None] - x[:, :1])
            return (x, p - gain[:, :, None] * p[:, :1, :]), None

        return control.scan(step, (x, p), zs)[0]

    n, identity = 2**18 // shrink**2, np.eye(4, dtype=np.float32)
    motion = identity + np.eye(4, k=1, dtype=np.float32) / 10
    return run, [normal(n, 4), np.tile(identity, (n, 1, 1)), motion, normal(100, n)]


@workload
def iir_filter(xp: Any, control: Any, shrink: int) -> Workload:
    def step(state: Any, x: Any) -> Any:
        y = 0.2 * x + state[0]
        return (0.4 * x + 0.6 * y + state[1], 0.2 * x - 0.3 * y), y

    return lambda z, xs: control.scan(step, (z, z), xs)[1], [
        normal(64),
        normal(20000, 64),
    ]


@workload
def viterbi(xp: Any, control: Any, shrink: int) -> Workload:
    def run(first: Any, moves: Any, scores: Any) -> Any:
        def step(best: Any, score: Any) -> Any:
            paths = best[:, :, None] + moves
            return xp.max(paths, axis=1) + score, xp.argmax(paths, axis=1)

        return control.scan(step, first, scores)

    n = 256 // shrink
    return run, [normal(n, 48), normal(48, 48), normal(500, n, 48)]


@workload
def shortest_paths(xp: Any, control: Any, shrink: int) -> Workload:
    def through(k: Any, d: Any) -> Any:
        return xp.minimum(d, d[:, k][:, None] + d[k])

    n = 1024 // shrink
    return lambda d: control.fori_loop(0, n, through, d), [uniform(1, 100, n, n)]


@workload
def sinkhorn(xp: Any, control: Any, shrink: int) -> Workload:
    def step(v: Any, kernel: Any) -> Any:
        return (1 / ((1 / (kernel @ v)) @ kernel),)

    n = 2000 // shrink
    return repeated(control, 200, 1, step), [uniform(1, 2, n), uniform(0, 1, n, n)]


@workload
def leapfrog(xp: Any, control: Any, shrink: int) -> Workload:
    def step(x: Any, v: Any) -> Any:
        d = x - x[:, None]
        r = xp.sum(d * d, axis=-1, keepdims=True) + 0.1
        v = v + 1e-5 * xp.sum(d / (r * xp.sqrt(r)), axis=1)
        return x + 0.01 * v, v

    return repeated(control, 100, 2, step), list(normal(2, 2048 // shrink, 3))
