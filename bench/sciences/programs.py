"""Programs that mix products, loops, solvers and reductions.

Each takes a library and a divisor for its largest size, and gives a function and its
inputs. The same text runs in every library.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

Made = tuple[Callable[..., Any], list[Any]]
PROGRAMS: dict[str, Callable[[Any, int], Made]] = {}


def program(make: Callable[[Any, int], Made]) -> None:
    PROGRAMS[make.__name__] = make


@functools.cache
def normal(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@functools.cache
def uniform(low: float, high: float, *shape: int) -> Any:
    return low + (high - low) * np.random.default_rng(shape).random(shape, np.float32)


def identity(n: int, dtype: Any = np.float32) -> Any:
    return np.eye(n, dtype=dtype)


@program
def logistic_regressions(xp: Any, shrink: int) -> Made:
    """Genetics: Newton's method for one small model at each of many sites."""

    def step(beta: Any, x: Any, y: Any, eye: Any) -> Any:
        p = 1 / (1 + xp.exp(-(x @ beta)))
        hessian = x.mT @ (x * (p * (1 - p))) + eye
        return beta + xp.solve(hessian, x.mT @ (y - p) - beta)

    n = 65536 // shrink
    y = (normal(n, 200, 1) > 0.3).astype(np.float32)
    inputs = [np.zeros((n, 6, 1), np.float32), normal(n, 200, 6), y, identity(6)]
    return xp.repeated(8, step), inputs


@program
def alternating_least_squares(xp: Any, shrink: int) -> Made:
    """Recommendation: a ridge regression for each user, and then for each item."""

    def half(factors: Any, seen: Any, ratings: Any, eye: Any) -> Any:
        outer = (factors[:, :, None] * factors[:, None, :]).reshape(-1, 256)
        gram = (seen @ outer).reshape(-1, 16, 16) + eye
        return xp.solve(gram, ((seen * ratings) @ factors)[:, :, None])[:, :, 0]

    def step(items: Any, seen: Any, ratings: Any, eye: Any) -> Any:
        return half(half(items, seen, ratings, eye), seen.mT, ratings.mT, eye)

    users = 16384 // shrink
    seen = (normal(users, 4096) > 1.5).astype(np.float32)
    inputs = [normal(4096, 16), seen, uniform(1, 5, users, 4096), identity(16)]
    return xp.repeated(4, step), inputs


@program
def hidden_markov(xp: Any, shrink: int) -> Made:
    """Speech: the likelihood of sequences under 32 states with Gaussian outputs."""

    def step(state: Any, x: Any, moves: Any, means: Any) -> Any:
        alpha = (state[0] @ moves) * xp.exp(-0.5 * (x[:, None] - means) ** 2)
        total = xp.sum(alpha, axis=1, keepdims=True)
        return alpha / total, state[1] + xp.log(total)

    def run(alpha: Any, zero: Any, xs: Any, moves: Any, means: Any) -> Any:
        return xp.over(step, (alpha, zero), xs, moves, means)[1]

    n, moves = 16384 // shrink, uniform(0, 1, 32, 32)
    first = [np.full((n, 32), 1 / 32, np.float32), np.zeros((n, 1), np.float32)]
    return run, [*first, normal(200, n), moves / moves.sum(1)[:, None], normal(32)]


@program
def nonnegative_factors(xp: Any, shrink: int) -> Made:
    """Spectroscopy: multiplicative updates for the Kullback-Leibler loss."""

    def step(state: Any, v: Any) -> Any:
        w, h = state
        w = w * ((v / (w @ h)) @ h.mT) / xp.sum(h, axis=1)
        return w, h * (w.mT @ (v / (w @ h))) / xp.sum(w, axis=0)[:, None]

    n, loop = 16384 // shrink, xp.repeated(10, step)
    inputs = [uniform(1, 2, n, 16), uniform(1, 2, 16, 4096), uniform(1, 9, n, 4096)]
    return lambda w, h, v: loop((w, h), v)[0], inputs


@program
def optimal_transport(xp: Any, shrink: int) -> Made:
    """Shape matching: Sinkhorn's iteration in logarithms, between point clouds."""

    def soft_least(f: Any, a: Any, b: Any) -> Any:
        z = (f - xp.sum((a[:, None] - b) ** 2, axis=-1)) / 0.1
        top = xp.max(z, axis=1, keepdims=True)
        return -0.1 * (top[:, 0] + xp.log(xp.mean(xp.exp(z - top), axis=1)))

    def step(f: Any, a: Any, b: Any) -> Any:
        return soft_least(soft_least(f, b, a), a, b)

    n = 16384 // shrink
    inputs = [np.zeros(n, np.float32), normal(n, 3), uniform(-1, 1, n, 3)]
    return xp.repeated(10, step), inputs


@program
def protein_alignment(xp: Any, shrink: int) -> Made:
    """Structural biology: Kabsch's distance between each frame and a reference."""

    def run(frames: Any, reference: Any) -> Any:
        a = frames - xp.mean(frames, axis=1, keepdims=True)
        b = reference - xp.mean(reference, axis=0)
        covariance = a.mT @ b
        s = xp.linalg.svdvals(covariance)
        overlap = s[:, 0] + s[:, 1] + xp.sign(xp.linalg.det(covariance)) * s[:, 2]
        return xp.sqrt(xp.sum(a * a, axis=(1, 2)) + xp.sum(b * b) - 2 * overlap)

    return xp.once(run), [normal(262144 // shrink, 128, 3), uniform(-1, 1, 128, 3)]


@program
def beamforming(xp: Any, shrink: int) -> Made:
    """Radar: Capon's spectrum of eight sensors, in each cell of range."""

    def run(x: Any, steering: Any, eye: Any) -> Any:
        covariance = x @ xp.conj(x).mT / 128 + eye
        weights = xp.inv(covariance) @ steering
        return 1 / xp.real(xp.sum(xp.conj(steering) * weights, axis=1))

    parts = normal(2, 32768 // shrink, 8, 128)
    phases = np.pi * np.outer(np.arange(8), np.sin(np.linspace(-1.5, 1.5, 181)))
    steering = np.exp(1j * phases).astype(np.complex64)
    return xp.once(run), [parts[0] + 1j * parts[1], steering, identity(8, np.complex64)]


@program
def inverse_kinematics(xp: Any, shrink: int) -> Made:
    """Robotics: damped least squares, for planar arms of seven joints."""

    def step(joints: Any, goal: Any, eye: Any) -> Any:
        angles = xp.cumsum(joints, axis=1)
        links = xp.stack([xp.cos(angles), xp.sin(angles)], axis=1)
        tip = xp.sum(links, axis=2, keepdims=True)
        beyond = tip - xp.cumsum(links, axis=2) + links
        jacobian = xp.stack([-beyond[:, 1], beyond[:, 0]], axis=1)
        pull = xp.solve(jacobian @ jacobian.mT + 4 * eye, goal - tip)
        return joints + (jacobian.mT @ pull)[:, :, 0]

    n = 1048576 // shrink
    inputs = [uniform(0.1, 0.5, n, 7), uniform(1, 4, n, 2, 1), identity(2)]
    return xp.repeated(20, step), inputs


@program
def hamiltonian_chains(xp: Any, shrink: int) -> Made:
    """Bayesian statistics: leapfrog steps through a logistic posterior."""

    def energy(q: Any, x: Any, y: Any) -> Any:
        z = q @ x.mT
        return xp.sum(xp.log1p(xp.exp(z)) - y * z) + 0.5 * xp.sum(q * q)

    def step(state: Any, x: Any, y: Any) -> Any:
        p = state[1] - 0.01 * xp.grad(energy)(state[0], x, y)
        return state[0] + 0.01 * p, p

    n, loop = 4096 // shrink, xp.repeated(32, step)
    y = (normal(8192) > 0).astype(np.float32)
    inputs = [*(0.1 * normal(2, n, 24)), uniform(-1, 1, 8192, 24), y]
    return lambda q, p, x, y: loop((q, p), x, y)[0], inputs


@program
def neighbour_embedding(xp: Any, shrink: int) -> Made:
    """Visualisation: exact t-SNE's gradient descent."""

    def step(y: Any, p: Any) -> Any:
        apart = y[:, None] - y
        near = 1 / (1 + xp.sum(apart * apart, axis=-1))
        force = (p - near / xp.sum(near)) * near
        return y - 400 * xp.sum(force[:, :, None] * apart, axis=1)

    n = 8192 // shrink
    return xp.repeated(20, step), [normal(n, 2), uniform(0, 2 / n**2, n, n)]
