"""Compares the cases' first and second derivatives with PyTorch's.

It is skipped without PyTorch. To run it with an interpreter that has it:

    tools/test //tests/grad:pytorch_test --test_env=TARRY_TEST_PYTHON=$(which python)
"""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

try:
    import torch
except ImportError:
    torch = None

HERE = Path("tests/grad")
LINES = [
    line
    for name in ("cases.txt", "nn_cases.txt")
    for line in (HERE / name).read_text().splitlines()
    if line and not line.startswith("#")
]


def put(x, index, values):
    x = x.clone()
    x[index] = values
    return x


def scatter_rows(x, rows, values, how):
    return x.scatter_reduce(0, rows[:, None].expand(values.shape), values, how)


def namespace():
    return {
        **vars(torch),
        "F": torch.nn.functional,
        "c128": torch.complex128,
        "f64": torch.float64,
        "s_": np.s_,
        "astype": torch.Tensor.to,
        "broadcast_arrays": torch.broadcast_tensors,
        "expand_dims": torch.unsqueeze,
        "matrix_transpose": lambda x: x.mT,
        "max": lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims),
        "min": lambda x, axis=(), keepdims=False: torch.amin(x, axis, keepdims),
        "norm": lambda x, p=2, axis=None: torch.linalg.vector_norm(x, p, axis),
        "permute_dims": torch.permute,
        "put": put,
        "repeat": torch.repeat_interleave,
        "scatter_rows": scatter_rows,
        "take_along_axis": torch.take_along_dim,
    }


def dot(a, b):
    return (a * b.conj()).real.sum()


def differences(text, saved):
    """Yields the name of each derivative that differs."""

    def part(kind):
        names = (name for name in saved if name.startswith(kind + "."))
        return {n.split(".")[1]: torch.from_numpy(saved[n]) for n in names}

    direction, weights = part("direction"), part("weight")
    scope = namespace() | part("input")
    inputs = [scope[name].requires_grad_() for name in direction]
    *statements, last = re.sub(r"\w+: f64\[.*?\]; ", "", text).split("; ")
    exec("\n".join(statements), scope)
    results = eval(last, scope)
    results = [results] if torch.is_tensor(results) else results
    assert [y.shape for y in results] == [
        weights[str(i)].shape for i in range(len(weights))
    ]
    score = sum(dot(y, weights[str(i)] + y / 8) for i, y in enumerate(results))
    for order in ("first", "second"):
        gradients = torch.autograd.grad(
            score, inputs, create_graph=True, materialize_grads=True
        )
        for name, g in zip(direction, gradients, strict=True):
            if not torch.allclose(part(order)[name], g, rtol=1e-9, atol=1e-10):
                yield f"{order} derivative by {name}"
        score = sum(map(dot, gradients, direction.values()))


@pytest.mark.skipif(torch is None, reason="PyTorch is not installed")
def test_derivatives_match_pytorch(tmp_path):
    environment = {**os.environ, "TARRY_DEVICE": "cpu", "TARRY_CPU": "reference"}
    subprocess.run([HERE / "save_gradients", tmp_path], env=environment, check=True)
    problems = []
    for number, line in enumerate(LINES):
        text = line.split(" # ")[-1]
        if text == "-":
            continue
        # Only this form of attention has a second derivative.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            saved = dict(np.load(tmp_path / f"{number}.npz"))
            problems += [f"{line}: {what}" for what in differences(text, saved)]
    assert not problems, "\n".join(problems)
