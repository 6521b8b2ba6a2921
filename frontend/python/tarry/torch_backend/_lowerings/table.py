"""The table of lowerings, and what each is given.

A lowering takes a `Call` and then all of its operator's arguments in the schema's
order, with arrays for tensors. What it returns is rounded to PyTorch's dtypes.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch.fx import Node

import tarry as ta
from tarry import _core

from .. import _nodes

F = TypeVar("F", bound=Callable[..., Any])


class Unsupported(Exception):
    """Leaves an operation to PyTorch. The message is the report's reason."""


# PyTorch 2.9 added this, and its older flags raise an error once it has been used.
_precision = getattr(torch._C, "_get_fp32_precision_getter", None)


def _allows_tf32(operation: str) -> bool:
    if _precision is not None:
        return bool(_precision("cuda", operation) == "tf32")
    flags = torch.backends.cudnn if operation == "conv" else torch.backends.cuda.matmul
    return bool(flags.allow_tf32)


class Settings(NamedTuple):
    """Those of PyTorch's global flags that change what Tarry builds."""

    deterministic: bool = False
    tf32_products: bool = False
    tf32_convolutions: bool = False

    @staticmethod
    def current(on_gpu: bool) -> "Settings":
        return Settings(
            torch.are_deterministic_algorithms_enabled(),
            on_gpu and _allows_tf32("matmul"),
            on_gpu and _allows_tf32("conv"),
        )


@dataclasses.dataclass
class Context:
    """What the lowerings of one trace share."""

    settings: Settings
    seed: ta.Array
    draws: int = 0


class Call:
    def __init__(self, node: Node, context: Context) -> None:
        self.node = node
        self.settings = context.settings
        self._context = context

    @property
    def dtype(self) -> ta.DType:
        """That of the first result."""
        return _nodes.DTYPES[_nodes.tensors(self.node)[0].dtype]

    @property
    def on_cpu(self) -> bool:
        return bool(_nodes.tensors(self.node)[0].is_cpu)

    def random_bits(self, shape: Sequence[int]) -> ta.Array:
        """64 fresh bits for each element."""
        self._context.draws += 1
        return _core.random_bits(self._context.seed, self._context.draws, shape)


class Lowering(NamedTuple):
    function: Callable[..., Any]
    # Its result shares the memory of its first argument.
    is_view: bool
    draws: bool
    # How many of the first arguments may be arrays where PyTorch has numbers.
    operands: int
    # It waits for the device, so a CUDA graph cannot capture it.
    waits: bool


TABLE: dict[Any, Lowering] = {}


def lowers(
    names: str,
    *,
    is_view: bool = False,
    draws: bool = False,
    operands: int = 0,
    waits: bool = False,
) -> Callable[[F], F]:
    """Registers a function for operators such as "add.Tensor abs prims::iota"."""

    def register(function: F) -> F:
        for name in names.split():
            space, _, rest = name.rpartition("::")
            packet, _, overload = rest.partition(".")
            found = getattr(getattr(torch.ops, space or "aten"), packet)
            op = getattr(found, overload or "default")
            assert op not in TABLE, name
            TABLE[op] = Lowering(function, is_view, draws, operands, waits)
        return function

    return register
