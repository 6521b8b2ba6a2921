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
from ._lowerings.complex_numbers import COMPLEX

# What a lowering raises for arguments that it does not take. An operator to which a
# later PyTorch has added a parameter gives TypeError.
REFUSALS = (Unsupported, ta.Error, ArithmeticError, TypeError)
# A key of a node's `meta`. Schemas and symbolic shapes are slow to read at each trace.
_SIGNATURE = "tarry_signature"


def lower(node: Node, read: Callable[[Node], Any], context: Context) -> Any:
    """The node's array, or a list of them with None for those that nothing uses."""
    if _SIGNATURE not in node.meta:
        node.meta[_SIGNATURE] = (
            _nodes.arguments(node),
            list(map(_type_of, _nodes.parts(node))),
        )
    arguments, types = node.meta[_SIGNATURE]
    results = TABLE[node.target].function(
        Call(node, context), *map_arg(arguments, read)
    )
    if isinstance(_nodes.value(node), torch.Tensor):
        return _conform(results, *types[0])
    parts: list[ta.Array | None] = [None] * len(types)
    for user in node.users:
        i = user.args[1]
        if i >= len(results) or results[i] is None:
            raise Unsupported(f"Tarry does not compute its result {i}")
        parts[i] = _conform(results[i], *types[i])
    return parts


def _type_of(part: Any) -> tuple[ta.DType, list[int | None]] | None:
    if not isinstance(part, torch.Tensor):
        return None
    return _nodes.DTYPES[part.dtype], _nodes.fixed(part.shape)


def _conform(result: ta.Array, dtype: ta.DType, shape: list[int | None]) -> ta.Array:
    """Rounds a result to PyTorch's dtype, so that lowerings need not."""
    if result.ndim != len(shape) or any(
        wanted not in (None, size)
        for size, wanted in zip(result.shape, shape, strict=True)
    ):
        raise Unsupported(f"Tarry's result has the shape {result.shape}")
    return ta.astype(result, dtype, copy=False)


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
    if not _is_lowered_view(node) and any(
        tensor.is_floating_point() and tensor.itemsize == 1
        for tensor in _nodes.tensors(node)
    ):
        return "PyTorch's 8-bit floats overflow differently"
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
            if part.is_complex() and not _takes_complex(user):
                return "Tarry takes no complex numbers here"
            if part.is_conj() and not _is_lowered_view(node):
                return "a tensor is a conjugate view"
            if part.device != device and not _nodes.is_host_scalar(part):
                return f"an operand is not on {device}"
            if None in _nodes.examples(part.shape):
                return "a size depends on data"
            if part.dtype not in _nodes.DTYPES:
                return f"Tarry does not take {part.dtype}"
        elif part is not None and not isinstance(part, _nodes.NUMBERS):
            return f"an argument is a {type(part).__name__}"
        elif node is not user and _nodes.example(part) is None:
            if not takes_as_operand(user, node):
                return "an argument depends on data"
    return None


def _takes_complex(node: Node) -> bool:
    return TABLE[node.target].is_view or node.target.overloadpacket in COMPLEX


def _is_lowered_view(node: Node) -> bool:
    """Whether Tarry makes it from memory that holds the values themselves."""
    if _nodes.is_part(node):
        return _is_lowered_view(node.args[0])
    return (
        node.target in TABLE
        and TABLE[node.target].is_view
        and (not _nodes.value(node.args[0]).is_conj() or _is_lowered_view(node.args[0]))
    )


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
