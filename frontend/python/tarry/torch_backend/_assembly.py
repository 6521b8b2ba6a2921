"""Writes a partition out as one Python function."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from . import _layout, _nodes, _report
from ._partition import Group, Partition
from ._segment import Segment

aten = torch.ops.aten


def assemble(
    module: GraphModule, partition: Partition, entry: _report.Graph, guarded: bool
) -> Callable[..., Any]:
    """The function empties its list of arguments, so that they can be freed."""
    graph = Graph()
    arguments = graph.placeholder("arguments")
    made = {
        node: graph.call_function(operator.getitem, (arguments, i))
        for i, node in enumerate(module.graph.find_nodes(op="placeholder"))
    }
    graph.call_method("clear", (arguments,))
    written: dict[Node, Node] = {}  # The new values that are in their inputs already.
    forms: dict[Any, Segment] = {}
    from_tarry: set[Node] = set()
    updates: dict[Node, Node] = {}  # The new values of mutated inputs.
    # A view that suits the layout that was traced may be impossible in another.
    any_layout = {
        node: order
        for node in ([] if guarded else module.graph.find_nodes(op="placeholder"))
        for tensor in _nodes.tensors(node)
        if tensor.layout == torch.strided and (order := _layout.order_of(tensor))
    }

    def read(node: Node) -> Node:
        """The value as PyTorch's operations expect it."""
        if node not in made:  # A view, or a node that is being added.
            made[node] = graph.node_copy(node, read)
        elif node in any_layout:
            order = any_layout.pop(node)
            made[node] = graph.call_function(_layout.in_order, (made[node], order))
        return made[node]

    def update_inputs() -> None:
        # Together, since on a GPU that takes one launch for each dtype.
        for dtype in dict.fromkeys(node.meta["val"].dtype for node in updates):
            alike = [node for node in updates if node.meta["val"].dtype == dtype]
            lists = [read(n) for n in alike], [read(updates[n]) for n in alike]
            graph.call_function(torch._foreach_copy_, lists)
        updates.clear()

    for step in partition.steps:
        if isinstance(step, Node) and step.target == aten.copy_.default:
            target, source = step.args[:2]
            if written.get(source) is target:
                made[step] = read(target)
                continue
            if source in from_tarry and target not in updates:
                updates[target] = source
                made[step] = read(target)
                continue
        update_inputs()
        if isinstance(step, Group):
            segment = Segment(step, partition.device, entry, guarded)
            segment.share_traces(forms)
            inputs = tuple(made.get(node) or read(node) for node in segment.inputs)
            listed = graph.call_function(_listed, inputs)
            results = graph.call_function(_as_function(segment), (listed,))
            written |= step.replaces
            for i, node in enumerate(step.outputs):
                made[node] = graph.call_function(operator.getitem, (results, i))
            from_tarry.update(step.outputs)
        elif step.op != "placeholder":
            read(step)
    forward: Callable[..., Any] = GraphModule(module, graph).forward
    return forward


def _listed(*values: Any) -> list[Any]:
    return list(values)


def _as_function(segment: Segment) -> Callable[..., list[Any]]:
    """FX calls only what has a name."""

    def run_in_tarry(values: list[Any]) -> list[Any]:
        return segment.run(values)

    return run_in_tarry
