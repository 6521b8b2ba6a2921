"""Runs one of PyTorch's nodes on Tarry's arrays, or says why it cannot."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

import tarry as ta
from tarry import _core

from . import _nodes
from ._lowerings import TABLE, Call, Context, Settings, Unsupported

# What a lowering raises for arguments that it does not take. An operator to which a
# later PyTorch has added a parameter gives TypeError.
REFUSALS = (Unsupported, ta.Error, ArithmeticError, TypeError)


def lower(node: Node, read: Callable[[Node], Any], context: Context) -> Any:
    """The node's array, or a list of them with None for those that nothing uses."""
    arguments = map_arg(_nodes.arguments(node), read)
    results = TABLE[node.target].function(Call(node, context), *arguments)
    expected = _nodes.value(node)
    if isinstance(expected, torch.Tensor):
        return _conform(results, expected)
    parts: list[ta.Array | None] = [None] * len(expected)
    for user in node.users:
        i = user.args[1]
        if i >= len(results) or results[i] is None:
            raise Unsupported(f"Tarry does not compute its result {i}")
        parts[i] = _conform(results[i], expected[i])
    return parts


def _conform(result: ta.Array, expected: torch.Tensor) -> ta.Array:
    """Rounds a result to PyTorch's dtype, so that lowerings need not."""
    if result.ndim != expected.ndim or any(
        isinstance(wanted, int) and size != wanted
        for size, wanted in zip(result.shape, expected.shape, strict=True)
    ):
        raise Unsupported(f"Tarry's result has the shape {result.shape}")
    return ta.astype(result, _nodes.DTYPES[expected.dtype], copy=False)


def refusal(node: Node, device: torch.device, eager_random: bool) -> str | None:
    """Why the node must run in PyTorch, or None if Tarry can run it on `device`."""
    lowering = TABLE.get(node.target)
    if lowering is None:
        return "Tarry has no such operation"
    if lowering.draws and eager_random:
        return "eager_random is set"
    if node.kwargs.get("pin_memory"):
        return "its result is in pinned memory"
    if any(tensor.device != device for tensor in _nodes.tensors(node)):
        return f"its result is not on {device}"
    for each in (*node.all_input_nodes, node):
        if reason := _value_refusal(each, node, device):
            return reason
    try:
        # Building costs little, and finds all that Tarry's own checks would.
        with ta.Scope("cpu"):
            context = Context(Settings(), _core.placeholder(ta.uint64, ()))
            lower(node, lambda given: _stand_in(given, node), context)
    except REFUSALS as error:
        return str(error)
    return None


def _value_refusal(node: Node, user: Node, device: torch.device) -> str | None:
    if "val" not in node.meta:
        return "PyTorch gives no type for a value"
    for part in _nodes.parts(node):
        if isinstance(part, torch.Tensor):
            if part.layout != torch.strided or part.is_nested or part.is_neg():
                return "a tensor is not a plain strided one"
            if part.device != device and not _nodes.is_host_scalar(part):
                return f"an operand is not on {device}"
            if None in _nodes.examples(part.shape):
                return "a size depends on data"
            # An attention's generator state has a dtype that does not matter.
            if part.dtype not in _nodes.DTYPES and (
                node is not user or part is _nodes.parts(node)[0]
            ):
                return f"Tarry does not take {part.dtype}"
        elif part is not None and not isinstance(part, _nodes.NUMBERS):
            return f"an argument is a {type(part).__name__}"
        elif node is not user and _nodes.example(part) is None:
            if not takes_as_operand(user, node):
                return "an argument depends on data"
    return None


def takes_as_operand(user: Node, number: Node) -> bool:
    """Whether `user` only computes with the number, so that an array can stand in."""
    lowering = TABLE.get(user.target)
    if lowering is None:
        return False
    met = (t for node in (user, *user.all_input_nodes) for t in _nodes.tensors(node))
    if any(t.dtype in (torch.uint8, torch.int8, torch.int16) for t in met):
        return False  # What happens to a number that does not fit is up to PyTorch.
    others: list[Node] = []
    map_arg(_nodes.arguments(user)[lowering.operands :], others.append)
    return number not in others


def number_dtype(number: Any) -> ta.DType:
    if isinstance(number, bool | torch.SymBool):
        return ta.bool
    return ta.int64 if isinstance(number, int | torch.SymInt) else ta.float64


def _stand_in(node: Node, user: Node) -> Any:
    found = _nodes.value(node)
    if isinstance(found, torch.Tensor):
        dtype = _nodes.DTYPES[found.dtype]
        return _core.placeholder(dtype, _nodes.examples(found.shape))
    if takes_as_operand(user, node):
        return _core.variable(number_dtype(found))
    return _nodes.example(found)
