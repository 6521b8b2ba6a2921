"""Evaluates graphs with NumPy: numpy_backend.py GRAPHS.json INPUTS OUTPUTS.

INPUTS holds the raw elements of each input and scalar, in the order of their
nodes, and OUTPUTS receives those of each output. Values of bf16 are held in
float32 arrays. Where ir/primitives.def defines what NumPy leaves open or
refuses, that is spelled out here.
"""

import ctypes
import ctypes.util
import json
import math
import sys

import numpy as np

LIBM = ctypes.CDLL(ctypes.util.find_library("m") or "libm.so.6")
UFUNC_NAMES = {
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "not": "invert",
    "shift_left": "left_shift",
    "shift_right": "right_shift",
    "round": "rint",
    "pow": "power",
    **{f"a{f}": f"arc{f}" for f in ("sin", "cos", "tan", "tan2")},
    **{f"a{f}": f"arc{f}" for f in ("sinh", "cosh", "tanh")},
}
COMBINERS = [np.add, np.multiply, np.maximum, np.minimum, np.argmax, np.argmin]


def holder(dtype):
    special = {"bool": "?", "bf16": "f4"}
    return np.dtype(special.get(dtype) or f"{dtype[0]}{int(dtype[1:]) // 8}")


def convert(x, dtype):
    x, to = np.asarray(x), holder(dtype)
    if dtype == "bf16":
        wide = x.astype(np.float64)
        step = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - 8)
        return np.asarray(np.rint(wide / step) * step).astype(to)
    if x.dtype.kind == "f" and to.kind in "iu":
        limits = np.iinfo(to)
        wide = np.nan_to_num(x.astype(np.longdouble))
        return np.asarray(np.clip(wide, limits.min, limits.max)).astype(to)
    return x.astype(to)


def read(file, dtype, shape):
    if dtype == "bf16":
        bits = np.fromfile(file, np.uint16, math.prod(shape)).astype(np.uint32)
        return (bits << 16).view(np.float32).reshape(shape)
    return np.fromfile(file, holder(dtype), math.prod(shape)).reshape(shape)


def write(file, dtype, x):
    flat = x.ravel()
    if dtype == "bf16":
        flat = (flat.view(np.uint32) >> 16).astype(np.uint16)
    file.write(flat.tobytes())


def fma(*operands):
    single = operands[0].dtype == np.float32
    function = LIBM.fmaf if single else LIBM.fma
    function.restype = ctypes.c_float if single else ctypes.c_double
    function.argtypes = [function.restype] * 3
    return np.frompyfunc(function, 3, 1)(*operands).astype(operands[0].dtype)


def elementwise(op, x):
    if op == "astype":
        return x[0]
    if op == "fma":
        return fma(*x)
    if op == "rsqrt":
        return 1 / np.sqrt(x[0])
    if op == "erf":
        return np.frompyfunc(math.erf, 1, 1)(x[0]).astype(x[0].dtype)
    if op == "pow" and x[0].dtype.kind == "i":
        base, exponent = x
        inverse = np.where(np.abs(base) == 1, base ** (exponent & 1), 0)
        return np.where(exponent < 0, inverse, base ** np.maximum(exponent, 0))
    return getattr(np, UFUNC_NAMES.get(op, op))(*x)


def view(x, shape, attrs):
    index = attrs[2 * len(shape) :]
    for axis, position in enumerate(np.indices(shape, sparse=True)):
        source, step = attrs[2 * axis : 2 * axis + 2]
        if step != 0:
            index[source] = index[source] + step * position
    return np.broadcast_to(x[tuple(index)], shape)


def gather(x, indices):
    inside = [(i >= -n) & (i < n) for i, n in zip(indices, x.shape, strict=False)]
    found = x[tuple(np.where(ok, i, 0) for ok, i in zip(inside, indices, strict=True))]
    mask = np.logical_and.reduce(np.broadcast_arrays(*inside))
    mask = np.reshape(mask, np.shape(mask) + (1,) * (x.ndim - len(indices)))
    return np.where(mask, found, np.zeros((), x.dtype))


def reduce(x, combiner, mask):
    axes = [axis for axis in range(x.ndim) if mask >> axis & 1]
    lines = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    kept = lines.shape[: x.ndim - len(axes)]
    lines = lines.reshape(math.prod(kept), math.prod(lines.shape[len(kept) :])).copy()
    if isinstance(combiner, np.ufunc):
        return combiner.reduce(lines, axis=1, dtype=x.dtype)
    return combiner(lines, axis=1)


def compute(node, x, inputs):
    op, dtype, shape, attrs = (node[key] for key in ("op", "dtype", "shape", "attrs"))
    if math.prod(shape) == 0:
        return np.zeros(shape)
    match op:
        case "input" | "scalar":
            return read(inputs, dtype, shape)
        case "constant":
            bits = np.full(shape, attrs[0], np.int64)
            return bits.view(np.float64) if "f" in dtype else bits
        case "iota":
            return np.arange(math.prod(shape))
        case "reshape":
            return x[0]
        case "view":
            return view(x[0], shape, attrs)
        case "pad":
            after = np.subtract(shape, x[0].shape) - attrs
            widths = list(zip(attrs, after, strict=True))
            return np.pad(x[0], widths, constant_values=x[1])
        case "concat":
            return np.concatenate(x, attrs[0])
        case "gather":
            return gather(x[0], x[1:])
        case "reduce":
            return reduce(x[0], COMBINERS[attrs[0]], attrs[1])
        case "scan":
            return COMBINERS[attrs[0]].accumulate(x[0], attrs[1], x[0].dtype)
        case "matmul":
            return x[0] @ x[1]
    # Whole copies, since NumPy swaps some powers of a scalar for other functions.
    return elementwise(op, [np.broadcast_to(a, shape).flatten() for a in x])


def evaluate(graph, inputs, outputs):
    values = []
    for node in graph["nodes"]:
        operands = [values[i] for i in node["operands"]]
        widened = [a.astype("f4") if a.dtype == "f2" else a for a in operands]
        result = convert(compute(node, widened, inputs), node["dtype"])
        values.append(result.reshape(node["shape"]))
    for i in graph["outputs"]:
        write(outputs, graph["nodes"][i]["dtype"], values[i])


def main(graphs_path, inputs_path, outputs_path):
    with (
        open(graphs_path) as graphs,
        open(inputs_path, "rb") as inputs,
        open(outputs_path, "wb") as outputs,
        np.errstate(all="ignore"),
    ):
        for graph in json.load(graphs):
            evaluate(graph, inputs, outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
