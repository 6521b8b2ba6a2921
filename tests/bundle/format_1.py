"""What the two bundles of format 1 hold, and what NumPy gives for it.

They were written by `write` in version 0.2.0, and must never be written again.
"""

import numpy as np
import tarry as ta

WEIGHTS = np.arange(200, dtype=np.float32).reshape(10, 20) % 7 / 8 - 0.3
SQUARE = np.eye(10, dtype=np.float32) + WEIGHTS[:, :10] / 10


def everything(xp, repeat, x, i):
    """It has each kind of step, and operations with most kinds of attribute."""
    hidden = xp.tanh(x @ xp.asarray(WEIGHTS))
    e = xp.exp(hidden - xp.max(hidden, axis=1, keepdims=True))
    square = xp.asarray(SQUARE)
    return {
        "softmax": e / xp.sum(e, axis=1, keepdims=True),
        "moved": xp.pad(xp.concat([x[:, ::-3].T, xp.cumsum(x.T, axis=0)]), 1),
        "picked": xp.argmax(x[:, i], axis=1),
        "looped": repeat(lambda y: xp.sort(y, axis=1) @ square, repeat(xp.sin, x)),
        "solved": xp.linalg.solve(square, x.T),
        "spectrum": xp.abs(xp.fft.rfft(x)),
    }


def inputs(rows):
    x = np.random.default_rng(rows).standard_normal((rows, 10)).astype(np.float32)
    return x, np.array([9, 0, -2])


def expected(rows):
    return everything(np, lambda step, y: step(step(step(y))), *inputs(rows))


def write(path, targets):
    def main(x, i):
        return everything(
            ta, lambda f, y: ta.fori_loop(0, 3, lambda _, y: f(y), y), x, i
        )

    def noise(x):
        return x + ta.random.uniform(x.shape)

    functions = {"main": main, "noise": (noise, {"x": "f32[2]"})}
    parameters = {"x": "f32[rows, 10]", "i": "i64[3]"}
    ta.export_bundle(
        path, functions, parameters, targets=targets, axes={"rows": (3, 4)}
    )
