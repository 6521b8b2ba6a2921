"""How a workload is declared. `xp` is the namespace of Tarry, JAX or PyTorch.

An input is "dtype[sizes]", filled with standard normal values, or followed by
normal(sd), uniform(low, high) or randint(low, high).
"""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tarry as ta

Function = Callable[..., Any]


@dataclass
class Workload:
    function: Function
    inputs: list[str]
    # The result is a loss, timed with its gradients by this many leading inputs.
    grad: int

    def arrays(self) -> list[ta.Array]:
        return [_drawn(text, ta.random.key(i)) for i, text in enumerate(self.inputs)]


WORKLOADS: dict[str, Workload] = {}


def workload(grad: int = 0, **inputs: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        WORKLOADS[function.__name__] = Workload(function, list(inputs.values()), grad)
        return function

    return register


def _drawn(text: str, key: Any) -> ta.Array:
    name, sizes, fill = re.split(r"\[|\] ?", text)
    shape = tuple(int(size) for size in sizes.split(","))
    kind, _, rest = (fill or "normal(1)").partition("(")
    numbers = ast.literal_eval(f"[{rest[:-1]}]")
    if kind == "randint":
        x = ta.random.integers(shape, numbers[0], numbers[1], key=key)
    elif kind == "uniform":
        x = ta.random.uniform(shape, None, numbers[0], numbers[1], key)
    else:
        x = ta.random.normal(shape, None, 0, numbers[0], key)
    ta.wait(x := ta.astype(x, getattr(ta, name)))
    return x


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def logsumexp(xp: Any, x: Any) -> Any:
    top = xp.max(x, axis=-1, keepdims=True)
    return top + xp.log(xp.sum(xp.exp(x - top), axis=-1, keepdims=True))


def wide(xp: Any, x: Any) -> Any:
    return xp.astype(x, xp.float32)


def narrow(xp: Any, x: Any) -> Any:
    return xp.astype(x, xp.bfloat16)
