"""Facts about the nodes of PyTorch's graphs, from their schemas and example values."""

import operator
from typing import Any

import torch
from torch.fx import Node

import tarry as ta

DTYPES: dict[Any, ta.DType] = {
    torch.bool: ta.bool,
    torch.uint8: ta.uint8,
    torch.int8: ta.int8,
    torch.int16: ta.int16,
    torch.int32: ta.int32,
    torch.int64: ta.int64,
    torch.float8_e4m3fn: ta.float8_e4m3fn,
    torch.float8_e5m2: ta.float8_e5m2,
    torch.float16: ta.float16,
    torch.bfloat16: ta.bfloat16,
    torch.float32: ta.float32,
    torch.float64: ta.float64,
    torch.complex64: ta.complex64,
    torch.complex128: ta.complex128,
}

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
NUMBERS = (int, float, *SYMBOLIC)


def value(node: Node) -> Any:
    """A fake tensor, a number, a sequence of those, or None."""
    return node.meta.get("val")


def parts(node: Node) -> list[Any]:
    found = value(node)
    return list(found) if isinstance(found, tuple | list) else [found]


def tensors(node: Node) -> list[torch.Tensor]:
    return [part for part in parts(node) if isinstance(part, torch.Tensor)]


def example(number: Any) -> Any:
    """A symbol's value in the call that was traced, or None if data decides it.

    Unlike `int`, this adds no guard.
    """
    return number.node.hint if isinstance(number, SYMBOLIC) else number


def examples(numbers: Any) -> tuple[Any, ...]:
    return tuple(map(example, numbers))


def fixed(numbers: Any) -> list[int | None]:
    """With None for each symbol."""
    return [n if isinstance(n, int) else None for n in numbers]


def is_static(tensor: torch.Tensor) -> bool:
    return all(isinstance(n, int) for n in (*tensor.shape, *tensor.stride()))


def is_host_scalar(found: Any) -> bool:
    """Whether it is a tensor that PyTorch lets meet those of any device."""
    return (
        isinstance(found, torch.Tensor)
        and found.ndim == 0
        and found.is_cpu
        and not found.is_complex()
    )


def is_part(node: Node) -> bool:
    """Whether it picks one of an operation's several results."""
    return node.target is operator.getitem


def is_view(node: Node) -> bool:
    """Whether it may share the memory of its first argument."""
    operation = node.args[0] if is_part(node) else node
    unsafe = getattr(operation.target, "__name__", "").startswith(
        ("_unsafe_view", "unsafe_split")
    )
    return unsafe or bool(getattr(operation.target, "is_view", False))


def mutates(node: Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return schema is not None and bool(schema.is_mutable)


def arguments(node: Node) -> list[Any]:
    """Every argument of an operator, in its schema's order, with defaults filled in."""
    rest = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(a.name, a.default_value) for a in rest)]


def name(node: Node) -> str:
    if isinstance(node.target, torch._ops.OpOverload):
        return str(node.target)
    return str(getattr(node.target, "__name__", node.target))


def call(node: Node, known: dict[Node, Any]) -> Any:
    """Runs the node in PyTorch."""
    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), known.__getitem__)
    return node.target(*args, **kwargs)
