"""The programs that are measured."""

import math
from dataclasses import replace
from pathlib import Path

from bench.compare.program import Program, parse

FOLDER = Path(__file__).parent.parent / "workloads"

# Subfolders that run on a GPU alone, with tables of their own, and their peers.
GROUPS = {
    "fields": ("max-autotune", "compile", "eager", "jax"),
    "indexing": ("eager",),
    "library": ("eager", "operator", "compile"),
}

# These are limited by arithmetic or by the host, not by memory.
ARITHMETIC_BOUND = ("kmeans_assign", "nbody")
HOST_BOUND = ("tiny_chain",)

# Programs with no more input than this measure overhead, and keep their size.
TINY_ELEMENTS = 4096

# Powers of two, round numbers and primes, some just past a power of two.
SWEEP_WIDTHS = (
    *(3, 7, 10, 16, 31, 64, 100, 127, 257, 512),
    *(768, 1021, 1024, 2053, 3000, 4096, 5003, 8192, 12289, 16384),
    *(20011, 32768, 32771, 50257, 65536, 65537, 100003, 131072, 200003, 262144),
)
SWEEP_BYTES = 256 << 20
# The last two axes of the summed arrays: even, prime, long and short.
SWEEP_PLANES = ((512, 512), (127, 131), (2048, 4096), (8, 5))


def shrunk(program: Program, factor: int) -> Program:
    """Cuts the data to about 1/factor, and keeps the widths of rows.

    The largest input's leading axis is divided, in every input that leads with
    that length. A program that transposes has that length divided by the square
    root of the factor wherever it appears, so that square inputs stay square.
    """
    if sum(x.size for x in program.inputs) <= TINY_ELEMENTS:
        return program
    length = max(program.inputs, key=lambda x: x.size).shape[0]
    transposes = ".T" in program.body
    shorter = math.ceil(length / (math.sqrt(factor) if transposes else factor))

    def shape(old: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(
            shorter if n == length and (axis == 0 or transposes) else n
            for axis, n in enumerate(old)
        )

    inputs = tuple(replace(x, shape=shape(x.shape)) for x in program.inputs)
    return replace(program, inputs=inputs)


def adam_64_tensors(shrink: int) -> Program:
    """One Adam step over 64 separate tensors of 16 sizes."""
    lines = []
    for i in range(64):
        size = math.ceil(1024 * (1 + i % 16) ** 2 / shrink)
        lines += [
            *(f"{name}{i}: f32[{size}]" for name in "pgm"),
            f"v{i}: f32[{size}] = uniform(0.5, 1.5)",
            f"m{i} = 0.9 * m{i} + 0.1 * g{i}",
            f"v{i} = 0.999 * v{i} + 0.001 * g{i} * g{i}",
            f"p{i} = p{i} - 1e-3 * m{i} / (sqrt(v{i}) + 1e-8)",
        ]
    lines.append("return " + ", ".join(f"p{i}, m{i}, v{i}" for i in range(64)))
    return parse("adam_64_tensors", "\n".join(lines))


def workloads(shrink: int) -> list[Program]:
    programs = [
        shrunk(parse(path.stem, path.read_text()), shrink)
        for path in FOLDER.glob("*.ta")
    ]
    return sorted([*programs, adam_64_tensors(shrink)], key=lambda p: p.name)


def group(name: str, shrink: int = 1) -> list[Program]:
    """One of GROUPS."""
    return [
        shrunk(parse(path.stem, path.read_text()), shrink)
        for path in sorted(FOLDER.glob(f"{name}/*.ta"))
    ]


def has_peer(program: Program, peer: str) -> bool:
    for name, peers in GROUPS.items():
        if (FOLDER / name / f"{program.name}.ta").exists():
            # torch.compile does not trace recurrent layers.
            return peer in peers and (program.name, peer) != ("lstm", "compile")
    return True


_ROW_PROGRAMS = {
    "softmax": """
x: {dtype}[{rows}, {width}]
f = astype(x, f32)
e = exp(f - max(f, axis=-1, keepdims=True))
return astype(e / sum(e, axis=-1, keepdims=True), {dtype})
""",
    "layer_norm": """
x: {dtype}[{rows}, {width}]
w: {dtype}[{width}]
b: {dtype}[{width}]
f = astype(x, f32)
c = f - mean(f, axis=-1, keepdims=True)
n = c * rsqrt(mean(c * c, axis=-1, keepdims=True) + 1e-5)
return astype(n * astype(w, f32) + astype(b, f32), {dtype})
""",
}


def sweep(shrink: int) -> list[Program]:
    """Programs that look for cliffs, named `family-variant-case`."""
    programs = []
    for family, template in _ROW_PROGRAMS.items():
        for dtype, item_bytes in (("f32", 4), ("bf16", 2)):
            for width in SWEEP_WIDTHS:
                rows = math.ceil(SWEEP_BYTES / shrink / item_bytes / width)
                text = template.format(dtype=dtype, rows=rows, width=width)
                programs.append(parse(f"{family}-{dtype}-{width}", text))
    for middle, inner in SWEEP_PLANES:
        outer = math.ceil(SWEEP_BYTES / shrink / 4 / middle / inner)
        for axis in range(3):
            text = f"x: f32[{outer}, {middle}, {inner}]\nreturn sum(x, axis={axis})"
            programs.append(parse(f"sum-axis{axis}-{outer}x{middle}x{inner}", text))
    return programs
