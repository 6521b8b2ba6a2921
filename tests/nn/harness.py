"""Runs calls with the tarry command, and compares them with definitions in float64."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.nn.cases import INPUTS

TARRY = Path("frontend/cli/tarry").absolute()
REFERENCE = {"TARRY_DEVICE": "cpu", "TARRY_CPU": "reference"}

# Of the larger of a value and 1. A half-precision result that is rounded once is
# within 2^-11; products and their chains round several times.
TOLERANCES = {np.float64: 1e-13, np.float32: 4e-6, np.float16: 5e-4}
ROUNDED_OFTEN = re.compile(r"linear|conv|attention|rnn|gru|lstm|'tanh'")


def any_layout(function, images=1):
    """Adds `layout` to a definition whose first arguments are channels-first."""

    @functools.wraps(function)
    def call(*arguments, layout="channels_first", **options):
        if layout == "channels_first":
            return function(*arguments, **options)
        moved = [moveaxis(x, -1, 1) for x in arguments[:images]]
        result = function(*moved, *arguments[images:], **options)
        if isinstance(result, tuple):
            return moveaxis(result[0], 1, -1), *result[1:]
        return moveaxis(result, 1, -1)

    return call


def moveaxis(x, *axes):
    return np.moveaxis(x, *axes) if isinstance(x, np.ndarray) else x.movedim(*axes)


def floats_as(dtype, arrays):
    return {n: x.astype(dtype) if x.dtype.kind == "f" else x for n, x in arrays.items()}


def run(calls, counts, inputs, environment):
    """The results of each call, of which `counts` says how many there are."""
    names = [[f"r{i}_{j}" for j in range(n)] for i, n in enumerate(counts)]
    lines = [f"{', '.join(n)} = {call}" for n, call in zip(names, calls, strict=True)]
    text = "\n".join([*lines, "return " + ", ".join(n for some in names for n in some)])
    with tempfile.TemporaryDirectory() as folder:
        given = []
        for name in inputs.keys() & set(re.findall(r"\w+\b(?!=)", text)):
            np.save(f"{folder}/{name}.npy", inputs[name])
            given.append(f"{name}={folder}/{name}.npy")
        command = [TARRY, "run", "-e", text, *sorted(given), "--out", folder]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return [[np.load(f"{folder}/{n}.npy") for n in some] for some in names]


def difference(actual, expected, dtype, tolerance):
    """What is wrong with a result, or None."""
    wanted = dtype if expected.dtype.kind == "f" else expected.dtype
    if actual.shape != expected.shape or actual.dtype != wanted:
        return f"{actual.dtype}{actual.shape}, not {np.dtype(wanted)}{expected.shape}"
    with np.errstate(invalid="ignore"):
        error = np.abs(actual - expected) / np.maximum(np.abs(expected), 1)
    worst = np.where(actual == expected, 0, error).max()
    return None if worst <= tolerance else f"error {worst:.2e}"


def mismatches(calls, definitions, dtype, environment, convert=np.asarray):
    inputs = floats_as(dtype, INPUTS)
    names = {n: convert(x) for n, x in floats_as(np.float64, inputs).items()}
    names |= {"nn": definitions, "moveaxis": moveaxis}
    with np.errstate(all="ignore"):
        values = [eval(call, names) for call in calls]
    wanted = [value if isinstance(value, tuple) else (value,) for value in values]
    results = run(calls, map(len, wanted), inputs, environment)
    found = []
    for call, actual, expected in zip(calls, results, wanted, strict=True):
        tolerance = TOLERANCES[dtype] * (5 if ROUNDED_OFTEN.search(call) else 1)
        for i, (a, e) in enumerate(zip(actual, expected, strict=True)):
            if wrong := difference(a, np.asarray(e), dtype, tolerance):
                found.append(f"{call}, result {i}: {wrong}")
    return found
