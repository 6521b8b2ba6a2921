"""Chooses what a backward graph computes again, by the bytes that Tarry would move.

It is a minimum cut between what must not be repeated and what the backward graph
reads. PyTorch's partitioner makes such a cut too, but prices it for Inductor's kernels.
"""

import math
from collections.abc import Iterable, Iterator

import networkx
import torch
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from . import _nodes
from ._lowerings import TABLE

aten = torch.ops.aten

_ALSO_CHEAP = (aten._to_copy, aten.arange, aten.full, aten.scalar_tensor)
# They read and write memory, whatever is around them.
_LIBRARY_CALLS = (
    *(aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten._grouped_mm),
    *(aten.convolution, aten.convolution_backward),
    *(torch.ops.tarry.attention, torch.ops.tarry.attention_gradient),
)


def mark(joint: Graph, forward_outputs: int) -> None:
    """Tags nodes for PyTorch's partitioner, unless the user has a policy."""
    policies = {node.meta.get("recompute") for node in joint.nodes}
    if (
        policies - {None, CheckpointPolicy.MUST_SAVE}
        or torch._functorch.config.activation_memory_budget < 1
    ):
        return
    outputs = torch.utils._pytree.tree_leaves(joint.output_node().args)
    forward = _ancestors(outputs[:forward_outputs])
    forward |= {user for n in forward for user in n.users if _nodes.is_part(user)}
    backward = _ancestors(outputs[forward_outputs:]) - forward
    wanted = [n for n in joint.nodes if n in forward and backward & n.users.keys()]
    network = _network(joint, forward, backward)
    network.add_edges_from(((n.name, "out"), "sink") for n in wanted)
    _, (_, repeated) = networkx.minimum_cut(network, "source", "sink")
    unread, seen = wanted, set(wanted)
    while unread:
        node = unread.pop()
        if not _nodes.tensors(node) or node.op != "call_function":
            continue
        if (node.name, "in") not in repeated:
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
            continue
        node.meta |= {"recompute": CheckpointPolicy.MUST_RECOMPUTE, "ac_graph_id": 0}
        unread += set(node.all_input_nodes) - seen
        seen.update(node.all_input_nodes)


def _ancestors(nodes: Iterable[object]) -> set[Node]:
    unread = [node for node in nodes if isinstance(node, Node)]
    found = set(unread)
    while unread:
        inputs = unread.pop().all_input_nodes
        unread += set(inputs) - found
        found.update(inputs)
    return found


def _is_copy(node: Node) -> bool:
    return node.target is aten.clone.default


def _is_opaque(node: Node) -> bool:
    packet = getattr(node.target, "overloadpacket", None)
    return node.op == "output" or (
        packet is not None and (packet in _LIBRARY_CALLS or node.target not in TABLE)
    )


def _is_cheap(node: Node) -> bool:
    return (
        node.target in TABLE
        and not TABLE[node.target].draws
        and (
            torch.Tag.pointwise in node.target.tags
            or node.target.overloadpacket in _ALSO_CHEAP
        )
    )


def _readers(node: Node) -> Iterator[Node]:
    """Its users, past views and copies, which cost Tarry nothing."""
    for user in node.users:
        yield from _readers(user) if _nodes.is_view(user) or _is_copy(user) else [user]


def _network(joint: Graph, forward: set[Node], backward: set[Node]) -> networkx.DiGraph:
    """Cutting the edge from a node's "in" to its "out" saves it."""
    depths: dict[Node, int] = {}  # The most opaque operations on a path to each.
    for node in joint.nodes:
        before = max((depths[given] for given in node.all_input_nodes), default=0)
        depths[node] = before + _is_opaque(node)
    mutated = joint.find_nodes(op="call_function", target=aten.copy_.default)
    pinned = {reader for copy in mutated for reader in _readers(copy.args[0])}
    pinned.update(
        user for copy in mutated for user in copy.args[0].users if _is_copy(user)
    )
    network = networkx.DiGraph()
    network.add_nodes_from(("source", "sink"))
    for node in joint.nodes:
        if node not in forward or not _nodes.tensors(node):
            continue
        start, end = (node.name, "in"), (node.name, "out")
        network.add_edges_from(((x.name, "out"), start) for x in node.all_input_nodes)
        if _nodes.is_view(node):
            network.add_edge(start, end)
            continue
        readers = list(_readers(node))
        # Such as a residual stream, which would be summed again from its start.
        carried = any(
            r in forward and depths[r] > depths[node] + _is_opaque(r) for r in readers
        )
        needed_whole = any(r in backward and _is_opaque(r) for r in readers)
        repeats = _is_copy(node) or (
            _is_cheap(node) and not carried and not needed_whole
        )
        if not repeats or node in pinned:
            network.add_edge("source", start)
        if isinstance(_nodes.value(node), torch.Tensor):
            stored = not _is_copy(node) and (
                not repeats or any(map(_is_opaque, readers))
            )
            network.add_edge(start, end, capacity=_bytes(node) * (1 if stored else 2))
        else:
            network.add_edge(start, end)
    return network


def _bytes(node: Node) -> int:
    tensor = _nodes.value(node)
    # A size that data decides is taken to be large.
    sizes = (4096 if n is None else n for n in _nodes.examples(tensor.shape))
    return int(math.prod(sizes) * tensor.itemsize) + 1
