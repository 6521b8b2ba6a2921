"""The implementations that Tarry is compared with.

JAX and numexpr are imported on first use, so either may be missing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from bench.compare import numpy_dialect, torch_dialect
from bench.compare.operators import OPERATORS
from bench.compare.program import Program

Tensors = Sequence[torch.Tensor]


@dataclass(frozen=True)
class Runner:
    """A program bound to its inputs under one peer. Nothing is compiled yet."""

    call: Callable[[], Sequence[Any]]
    wait: Callable[[Any], object]
    to_torch: Callable[[Any], torch.Tensor] = lambda x: x


def synchronize(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def _eager(program: Program, inputs: Tensors, device: str) -> Runner:
    function = torch_dialect.function(program, device)
    return Runner(partial(function, *inputs), lambda _: synchronize(device))


def _operator(program: Program, inputs: Tensors, device: str) -> Runner:
    return Runner(OPERATORS[program.name](*inputs), lambda _: synchronize(device))


def _compile(mode: str, program: Program, inputs: Tensors, device: str) -> Runner:
    if mode == "max-autotune":
        # Otherwise its CUDA graph copies every input on every call.
        for tensor in inputs:
            torch._dynamo.mark_static_address(tensor)
    function = torch_dialect.function(program, device)
    compiled = torch.compile(function, mode=mode, dynamic=False, fullgraph=True)
    return Runner(partial(compiled, *inputs), lambda _: synchronize(device))


def _jax(program: Program, inputs: Tensors, device: str) -> Runner:
    import jax

    namespace = {name: getattr(jax.numpy, name) for name in numpy_dialect.SAME_NAME}
    namespace |= {
        name: numpy_dialect.NAMESPACE[name] for name in ("bf16", "f16", "f32")
    }
    namespace |= {"erf": jax.lax.erf, "rsqrt": jax.lax.rsqrt}
    namespace["ascontiguousarray"] = lambda x: x
    # JAX works with 32-bit integers unless it is told otherwise.
    narrowed = [x.int() if x.dtype == torch.int64 else x for x in inputs]
    synchronize(device)
    arrays = [jax.numpy.from_dlpack(x) for x in narrowed]
    jax.block_until_ready(arrays)
    call = partial(jax.jit(program.function(namespace)), *arrays)
    return Runner(call, jax.block_until_ready, torch.from_dlpack)


def _on_numpy_arrays(function: Callable[..., Sequence[Any]], inputs: Tensors) -> Runner:
    call = partial(function, *map(torch_dialect.to_numpy, inputs))
    return Runner(call, lambda _: None, torch_dialect.from_numpy)


def _numpy(program: Program, inputs: Tensors, device: str) -> Runner:
    return _on_numpy_arrays(program.function(numpy_dialect.NAMESPACE), inputs)


def _numexpr(program: Program, inputs: Tensors, device: str) -> Runner:
    import numexpr

    def evaluate(text: str, **operands: Any) -> Any:
        return numexpr.evaluate(text, numpy_dialect.with_f32_scalars(operands))

    namespace = numpy_dialect.NAMESPACE | {"evaluate": evaluate}
    function = program.function(namespace, numpy_dialect.NumexprRewriter())
    return _on_numpy_arrays(function, inputs)


PEERS: dict[str, Callable[[Program, Tensors, str], Runner]] = {
    "eager": _eager,
    "operator": _operator,
    "compile": partial(_compile, "default"),
    "max-autotune": partial(_compile, "max-autotune"),
    "jax": _jax,
    "numpy": _numpy,
    "numexpr": _numexpr,
}
