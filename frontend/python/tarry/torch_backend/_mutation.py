"""Has a group write a mutated input's new value over the old one, with no copy."""

import math

import torch
from torch.fx import Node

from . import _layout, _nodes
from ._partition import Group, Partition

# Smaller inputs are copied into together, in one launch.
_LEAST_BYTES = 32768


def write_in_place(partition: Partition) -> None:
    """Fills in `Group.replaces`, where no later step reads the old value."""
    last_reader: dict[Node, int] = {}
    makers: dict[Node, tuple[int, Group]] = {}
    copies = []
    for i, step in enumerate(partition.steps):
        if isinstance(step, Group):
            makers |= dict.fromkeys(step.outputs, (i, step))
            read = step.inputs
        elif step.target is torch.ops.aten.copy_.default and step.args[1] in makers:
            copies.append(step)
            continue
        else:
            read = step.all_input_nodes
        for node in read:
            last_reader[_base(node)] = i
    sources = [copy.args[1] for copy in copies]
    for copy in copies:
        target, source = copy.args[:2]
        place, group = makers[source]
        if (
            target.op == "placeholder"
            and last_reader.get(target, 0) <= place
            and _base(source) not in last_reader
            and sources.count(source) == 1
            and _fits(_nodes.value(target), _nodes.value(source))
        ):
            group.replaces[source] = target
            if target not in group.inputs:
                group.inputs.append(target)


def _base(node: Node) -> Node:
    while _nodes.is_view(node):
        node = node.args[0]
    return node


def _fits(old: torch.Tensor, new: torch.Tensor) -> bool:
    shape, strides = _nodes.examples(old.shape), _nodes.examples(old.stride())
    return (
        (shape, old.dtype, old.device)
        == (_nodes.examples(new.shape), new.dtype, new.device)
        and None not in (*shape, *strides)
        and math.prod(shape) * old.itemsize >= _LEAST_BYTES
        and _layout.dense_order(shape, strides) is not None
    )
