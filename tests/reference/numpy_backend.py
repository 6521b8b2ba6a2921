"""Evaluates graphs with NumPy: numpy_backend.py GRAPHS.json INPUTS OUTPUTS.

INPUTS holds the raw elements of each input and scalar, in the order of their
nodes, and OUTPUTS receives those of each output. Values of bf16 and fp8 are held in
float32 arrays. Where ir/primitives.def defines what NumPy leaves open or
refuses, that is spelled out here.
"""

import ctypes
import ctypes.util
import json
import math
import statistics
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


def fp8_values(fraction_bits, bias, specials):
    """The value of each byte, by the formats' definition."""
    exponent, fraction = np.divmod(np.arange(128), 2**fraction_bits)
    size = np.ldexp(
        (exponent > 0) + fraction / 2**fraction_bits, np.maximum(exponent, 1) - bias
    )
    size[-len(specials) :] = specials
    return np.concatenate([size, -size]).astype(np.float32)


FP8 = {
    "e4m3": fp8_values(3, 7, [np.nan]),
    "e5m2": fp8_values(2, 15, [np.inf, np.nan, np.nan, np.nan]),
}


def fp8_bits(x, dtype):
    """The nearest finite value, with ties to an even byte."""
    values = FP8[dtype][:128]
    finite = values[np.isfinite(values)].astype(np.float64)
    middles = (finite[1:] + finite[:-1]) / 2
    size = np.abs(np.asarray(x).astype(np.float64))
    low, high = (np.searchsorted(middles, size, side) for side in ("left", "right"))
    bits = np.where(low % 2 == 0, low, high)
    if dtype == "e5m2":
        bits = np.where(np.isinf(size), 0x7C, bits)
    bits = np.where(np.isnan(size), 0x7F, bits)
    return (bits + 128 * np.signbit(x)).astype(np.uint8)


def holder(dtype):
    special = {"bool": "?", "bf16": "f4", "e4m3": "f4", "e5m2": "f4"}
    return np.dtype(special.get(dtype) or f"{dtype[0]}{int(dtype[1:]) // 8}")


def convert(x, dtype):
    x, to = np.asarray(x), holder(dtype)
    if dtype in FP8:
        return np.asarray(FP8[dtype][fp8_bits(x, dtype)])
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
    if dtype in FP8:
        return FP8[dtype][np.fromfile(file, np.uint8, math.prod(shape))].reshape(shape)
    if dtype == "bf16":
        bits = np.fromfile(file, np.uint16, math.prod(shape)).astype(np.uint32)
        return (bits << 16).view(np.float32).reshape(shape)
    return np.fromfile(file, holder(dtype), math.prod(shape)).reshape(shape)


def write(file, dtype, x):
    flat = fp8_bits(x.ravel(), dtype) if dtype in FP8 else x.ravel()
    if dtype == "bf16":
        flat = (flat.view(np.uint32) >> 16).astype(np.uint16)
    file.write(flat.tobytes())


def fma(*operands):
    single = operands[0].dtype == np.float32
    function = LIBM.fmaf if single else LIBM.fma
    function.restype = ctypes.c_float if single else ctypes.c_double
    function.argtypes = [function.restype] * 3
    return np.frompyfunc(function, 3, 1)(*operands).astype(operands[0].dtype)


def erfinv(y):
    size = abs(y)
    if not size < 1:
        return y * math.inf if size == 1 else math.nan
    x = -statistics.NormalDist().inv_cdf((1 - size) / 2) / math.sqrt(2)
    for _ in range(3):
        excess = math.erf(x) - size if size < 0.5 else 1 - size - math.erfc(x)
        x -= excess * math.exp(x * x) * (math.sqrt(math.pi) / 2)
    return math.copysign(x, y)


def from_libm(name):
    # Python's lgamma loses relative accuracy near 1 and 2, and its gamma raises.
    function = getattr(LIBM, name + "l")
    function.restype = ctypes.c_longdouble
    return lambda x: function(ctypes.c_longdouble(x))


def philox(key, low, high):
    mask = 0xFFFFFFFF
    k0, k1 = key & mask, key >> 32
    c0, c1, c2, c3 = low & mask, low >> 32, high & mask, high >> 32
    for _ in range(10):
        p, q = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = q >> 32 ^ c1 ^ k0, q & mask, p >> 32 ^ c3 ^ k1, p & mask
        k0, k1 = k0 + 0x9E3779B9 & mask, k1 + 0xBB67AE85 & mask
    return c1 << 32 | c0, c3 << 32 | c2


def elementwise(op, x):
    if op == "astype":
        return x[0]
    if op == "fma":
        return fma(*x)
    if op == "rsqrt":
        return 1 / np.sqrt(x[0])
    scalar = {"erf": math.erf, "erfc": math.erfc, "erfinv": erfinv}
    scalar |= {n.lstrip("t"): from_libm(n) for n in ("lgamma", "tgamma", "j0", "j1")}
    if op in scalar:
        return np.frompyfunc(scalar[op], 1, 1)(x[0]).astype(x[0].dtype)
    if op.startswith("philox"):
        return philox(*x)[op == "philox_high"]
    if op == "pow" and x[0].dtype.kind == "i":
        base, exponent = x
        inverse = np.where(np.abs(base) == 1, base ** (exponent & 1), 0)
        return np.where(exponent < 0, inverse, base ** np.maximum(exponent, 0))
    return getattr(np, UFUNC_NAMES.get(op, op))(*x)


def view_index(shape, attrs):
    index = attrs[2 * len(shape) :]
    for axis, position in enumerate(np.indices(shape, sparse=True)):
        source, step = attrs[2 * axis : 2 * axis + 2]
        if step != 0:
            index[source] = index[source] + step * position
    return tuple(np.broadcast_to(i, shape) for i in index)


def inside(x, indices):
    each = [(i >= -n) & (i < n) for i, n in zip(indices, x.shape, strict=False)]
    return np.asarray(np.logical_and.reduce(np.broadcast_arrays(*each)))


def gather(x, indices):
    mask = inside(x, indices)
    found = x[tuple(np.where(mask, i, 0) for i in indices)]
    mask = mask.reshape(mask.shape + (1,) * (x.ndim - len(indices)))
    return np.where(mask, found, np.zeros((), x.dtype))


def scatter(x, values, indices, how):
    mask, result = inside(x, indices), x.copy()
    index = tuple(np.broadcast_to(i, mask.shape)[mask] for i in indices)
    if how < 0:
        result[index] = values[mask]
    else:
        COMBINERS[how].at(result, index, values[mask])
    return result


def argsort(x, axis, descending):
    if not descending:
        return np.argsort(x, axis, stable=True)
    order = np.argsort(np.flip(x, axis), axis, stable=True)
    return x.shape[axis] - 1 - np.flip(order, axis)


def bitcast(x, source, target):
    if source in FP8:
        x = fp8_bits(x, source)
    elif source == "bf16":
        x = (x.view(np.uint32) >> 16).astype(np.uint16)
    else:
        x = x.astype(holder(source))
    if target in FP8:
        return np.asarray(FP8[target][x.view(np.uint8)])
    if target == "bf16":
        return (x.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return x.view(holder(target))


def reduce(x, combiner, mask):
    axes = [axis for axis in range(x.ndim) if mask >> axis & 1]
    lines = np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim))
    kept = lines.shape[: x.ndim - len(axes)]
    lines = lines.reshape(math.prod(kept), math.prod(lines.shape[len(kept) :])).copy()
    if isinstance(combiner, np.ufunc):
        return combiner.reduce(lines, axis=1, dtype=x.dtype)
    return combiner(lines, axis=1)


def compute(node, x, taken, inputs):
    op, dtype, shape, attrs = (node[key] for key in ("op", "dtype", "shape", "attrs"))
    if math.prod(shape) == 0:
        return np.zeros(shape)
    match op:
        case "input" | "scalar":
            return read(inputs, dtype, shape)
        case "constant":
            bits = np.full(shape, attrs[0], np.int64)
            return bits.view(np.float64) if "f" in dtype or dtype in FP8 else bits
        case "iota":
            return np.arange(math.prod(shape))
        case "reshape":
            return x[0]
        case "view":
            return np.broadcast_to(x[0][view_index(shape, attrs)], shape)
        case "update":
            result = x[0].copy()
            result[view_index(x[1].shape, attrs)] = x[1]
            return result
        case "scatter":
            return scatter(x[0], x[1], x[2:], attrs[0])
        case "sort":
            axis, descending, k = attrs
            order = argsort(x[0], axis, descending).take(range(k), axis)
            return np.take_along_axis(x[0], order, axis), order
        case "complex":
            return np.stack(x, -1).ravel().view(holder(dtype))
        case "part":
            return x[0].imag if attrs[0] else x[0].real
        case "bitcast":
            return bitcast(x[0].flatten(), taken[0], dtype)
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
        if node["op"] == "result":
            result = convert(operands[0][node["attrs"][0]], node["dtype"])
            values.append(result.reshape(node["shape"]))
            continue
        widened = [a.astype("f4") if a.dtype == "f2" else a for a in operands]
        taken = [graph["nodes"][i]["dtype"] for i in node["operands"]]
        result = compute(node, widened, taken, inputs)
        if not isinstance(result, tuple):
            result = convert(result, node["dtype"]).reshape(node["shape"])
        values.append(result)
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
