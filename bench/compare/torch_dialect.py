"""Program text under PyTorch, and the tensors that all implementations share."""

import ast
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray

from bench.compare import torch_nn
from bench.compare.agreement import disagreement
from bench.compare.program import Function, Program

DTYPES = {
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f32": torch.float32,
    "i64": torch.int64,
    "u8": torch.uint8,
}


def namespace(device: str) -> dict[str, Any]:
    same_name = ("erf", "exp", "log", "rsqrt", "sqrt", "tanh")
    return {
        **DTYPES,
        **{name: getattr(torch, name) for name in same_name},
        "arange": lambda n: torch.arange(n, device=device),
        "argmin": lambda x, axis: torch.argmin(x, axis),
        "ascontiguousarray": lambda x: x.contiguous(),
        "astype": lambda x, dtype: x.to(dtype),
        "concat": lambda xs, axis: torch.cat(xs, axis),
        "cumulative_sum": lambda x, axis: torch.cumsum(x, axis),
        "index_add": lambda x, index, values: torch.index_add(x, 0, index, values),
        "max": lambda x, axis=(), keepdims=False: torch.amax(x, axis, keepdims),
        "maximum": torch.clamp_min,
        "mean": lambda x, axis=None, keepdims=False: torch.mean(x, axis, keepdims),
        "nn": torch_nn.NAMESPACE,
        "permute_dims": torch.permute,
        "sort": lambda x: torch.sort(x).values,
        "sum": lambda x, axis=None, keepdims=False: torch.sum(x, axis, keepdims),
        "take": lambda x, indices, axis: torch.index_select(x, axis, indices),
        "take_along_axis": lambda x, indices, axis: torch.gather(x, axis, indices),
    }


class _AtRewriter(ast.NodeTransformer):
    """Turns `x.at[index].add(values)` into `index_add(x, index, values)`."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(ast.Subscript(ast.Attribute(x, "at"), index), "add"):
                name = ast.Name("index_add", ast.Load())
                return ast.Call(name, [x, index, *node.args], [])
        return node


def function(program: Program, device: str, **changed: Any) -> Function:
    return program.function(namespace(device) | changed, _AtRewriter())


def make_inputs(program: Program, device: str) -> list[torch.Tensor]:
    """Random inputs, made on the device, the same on every call."""
    generator = torch.Generator(device).manual_seed(0)
    tensors = []
    for x in program.inputs:
        tensor = torch.empty(x.shape, dtype=DTYPES[x.dtype], device=device)
        fill = {
            "normal": tensor.normal_,
            "randint": tensor.random_,
            "uniform": tensor.uniform_,
        }[x.distribution]
        tensors.append(fill(*x.parameters, generator=generator))
    return tensors


def check(
    program: Program, results: Sequence[torch.Tensor], device: str, exact_dtypes: bool
) -> str | None:
    """Says how the results differ from the program's with f64 in place of f32."""
    reference = function(program, device, f32=torch.float64)
    inputs = make_inputs(program, device)
    expected = reference(
        *(x.double() if x.dtype == torch.float32 else x for x in inputs)
    )
    if len(results) != len(expected):
        return f"{len(results)} results, not {len(expected)}"
    for name, got, want in zip(program.output_names, results, expected, strict=True):
        dtype = str(got.dtype).removeprefix("torch.")
        stated = torch.float32 if want.dtype == torch.float64 else want.dtype
        if exact_dtypes and got.dtype != stated:
            return f"{name}: dtype {got.dtype}, not {stated}"
        if problem := disagreement(got.double(), want.double(), dtype):
            return f"{name}: {problem}"
    return None


def to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    array: NDArray[Any]
    if tensor.dtype == torch.bfloat16:
        array = tensor.view(torch.int16).cpu().numpy().view(ml_dtypes.bfloat16)
    else:
        array = tensor.cpu().numpy()
    return array


def from_numpy(array: NDArray[Any]) -> torch.Tensor:
    """NumPy loads a saved bf16 array as two-byte voids."""
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
