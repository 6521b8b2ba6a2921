"""Makes the program text for a seed."""

import math
import random
from typing import NamedTuple

DTYPES = {"f32": 4, "f16": 2, "bf16": 2, "u8": 1}
# Short axes, round sizes, and sizes that fill no vector.
SIZES = (3, 4, 8, 10, 16, 32, 56, 64, 100, 128, 224, 255, 256, 768, 1000, 1024, 4096)
EXP = 9  # The operations in an exponential.
LONG_ROWS = (32000, 50257, 65536, 70000)


class Program:
    """Text whose latest value is `x`, in f32."""

    def __init__(self, seed: int, megabytes: int) -> None:
        self.rng = rng = random.Random(seed)
        self.dtype = rng.choice(list(DTYPES))
        elements = (megabytes << 20) // DTYPES[self.dtype]
        self.shape = [rng.choice(LONG_ROWS)] if rng.random() < 0.12 else []
        while not self.shape or (len(self.shape) < 3 and rng.random() < 0.55):
            size = rng.choice(SIZES)
            if math.prod(self.shape) * size * 8 > elements:
                break
            self.shape.insert(0, size)
        self.shape.insert(0, elements // math.prod(self.shape))
        # Scalar operations for each element, at the least.
        self.operations = 0
        self.inputs: list[str] = []
        self.results: list[str] = []
        self.lines = [f"x = {self.input(self.shape)}"]

    def input(self, shape: list[int]) -> str:
        name = f"in{len(self.inputs)}"
        values = "randint(1, 256)" if self.dtype == "u8" else "uniform(0.5, 2)"
        self.inputs.append(f"{name}: {self.dtype}{shape} = {values}")
        if shape == self.shape:
            self.operations += {"f32": 0, "u8": 2}.get(self.dtype, 1)
        return f"astype({name}, f32)" + (" * (1 / 128)" if self.dtype == "u8" else "")

    def axes(self) -> tuple[int, ...]:
        """Never all of them, and most often the last."""
        rank = len(self.shape)
        if self.rng.random() < 0.5:
            return (rank - 1,)
        count = self.rng.randint(1, rank - 1)
        return tuple(sorted(self.rng.sample(range(rank), count)))

    def subscript(self, axis: int, part: str) -> str:
        return "x[" + ":, " * axis + part + "]"

    def scale(self) -> None:
        axis = self.rng.randrange(len(self.shape))
        shape = [n if i == axis else 1 for i, n in enumerate(self.shape)]
        self.operations += 2
        self.lines.append(f"x = x * {self.input(shape)} + {self.input(shape)}")

    def combine(self) -> None:
        form = self.rng.choice(["x + {}", "maximum(x, {}) * 0.5", "abs(x - {})"])
        self.operations += 1
        self.lines.append("x = " + form.format(self.input(self.shape)))

    def view(self) -> None:
        axis = self.rng.randrange(len(self.shape))
        if self.rng.random() < 0.3:
            self.lines.append(f"x = flip(x, {axis})")
            return
        order = self.rng.sample(range(len(self.shape)), len(self.shape))
        self.shape = [self.shape[i] for i in order]
        self.lines.append(f"x = permute_dims(x, {tuple(order)})")

    def smooth(self) -> None:
        axis = self.rng.choice([i for i, n in enumerate(self.shape) if n > 7])
        before, at, after = (self.subscript(axis, s) for s in (":-2", "1:-1", "2:"))
        self.shape[axis] -= 2
        self.operations += 4
        self.lines.append(f"x = 0.25 * ({before} + {after}) + 0.5 * {at}")

    def normalise(self) -> None:
        over = f"axis={self.axes()}, keepdims=True"
        scaled = f"x = x * rsqrt(mean(x * x, {over}) + 1)"
        lines = self.rng.choice(
            [
                [f"x = exp(x - max(x, {over}))", f"x = x / sum(x, {over})"],
                [f"x = x - mean(x, {over})", f"{scaled} + 1"],
                [scaled],
                [f"x = x / (max(abs(x), {over}) + 1)"],
            ]
        )
        self.operations += EXP + 4 if "exp" in lines[0] else 3 * len(lines)
        self.lines += lines

    def summarise(self) -> None:
        function = self.rng.choice(["sum", "max", "mean", "var", "logsumexp", "argmax"])
        self.operations += {"var": 4, "argmax": 3, "logsumexp": EXP + 3}.get(
            function, 1
        )
        axes = self.axes()
        name = f"out{len(self.results)}"
        over = axes[-1] if function == "argmax" else axes
        self.lines.append(f"{name} = {function}(x, axis={over})")
        self.results.append(name)


class Generated(NamedTuple):
    text: str
    operations: int  # In all, with none for addresses, loads and stores.


def generate(seed: int, megabytes: int = 256) -> Generated:
    """`megabytes` is the size of its main input."""
    p = Program(seed, megabytes)
    steps = [p.scale, p.combine, p.view, p.smooth, p.normalise, p.summarise]
    for step in p.rng.choices(steps, [2, 2, 2, 1, 4, 2], k=p.rng.randint(1, 3)):
        step()
    if p.rng.random() < 0.4:
        p.summarise()
    else:
        stored = "f16" if p.dtype == "u8" else p.dtype
        p.results.append(f"ascontiguousarray(astype(x, {stored}))")
    text = "\n".join([*p.inputs, *p.lines, "return " + ", ".join(p.results), ""])
    return Generated(text, p.operations * math.prod(p.shape))
