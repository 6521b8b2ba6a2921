"""What a forward graph saves for its backward graph, and in which layout.

No user sees those tensors, so they can stay as Tarry's kernels and convolutions have
them, where PyTorch's layout would cost a copy in each graph.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node

from . import _attention, _nodes, _recompute
from ._lowerings import TABLE, Settings

_CONVOLUTION_DTYPE = "tarry_convolution_dtype"
_ROW_MAJOR = "tarry_row_major"


def choose(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, GraphModule]:
    """Divides a joint graph into forward and backward, and marks the saved images."""
    _attention.replace_kernels(joint.graph)
    joint.recompile()
    _recompute.mark(joint.graph, num_fwd_outputs)
    forward, backward = min_cut_rematerialization_partition(
        joint, inputs, num_fwd_outputs=num_fwd_outputs, **options
    )
    outputs = forward.graph.output_node().args[0]
    hidden = set(outputs[num_fwd_outputs:]) - set(outputs[:num_fwd_outputs])
    for node, dtype in _images(forward.graph.nodes).items():
        if node in hidden:
            node.meta[_CONVOLUTION_DTYPE] = dtype
    for node in hidden:
        source = node.args[0] if _nodes.is_part(node) else node
        if source.target in TABLE and not _nodes.is_view(node):
            # Attention's results are laid out for their other readers.
            node.meta[_ROW_MAJOR] = source.target.namespace != "tarry"
    return forward, backward


def _images(nodes: Sequence[Node]) -> dict[Node, torch.dtype]:
    """What convolutions take and give, and what follows from that with its rank."""
    images: dict[Node, torch.dtype] = {}
    for node in nodes:
        if node.target == torch.ops.aten.convolution.default:
            images |= dict.fromkeys((node, *node.args[:2]), _nodes.value(node).dtype)
        elif _nodes.is_part(node) or (
            node.target in TABLE and not TABLE[node.target].is_view
        ):
            ranks = {tensor.ndim for tensor in _nodes.tensors(node)}
            for given in node.all_input_nodes:
                if given in images and _nodes.tensors(given)[0].ndim in ranks:
                    images.setdefault(node, images[given])
    return images


def marks(node: Node) -> tuple[torch.dtype | None, bool]:
    return node.meta.get(_CONVOLUTION_DTYPE), node.meta.get(_ROW_MAJOR, False)


def free_order(node: Node, settings: Settings) -> tuple[int, ...] | None:
    """The best order of axes for a result that nobody expects one of."""
    (dtype, row_major), image = marks(node), _nodes.value(node)
    if dtype is None:
        return tuple(range(image.ndim)) if row_major else None
    tf32 = dtype == torch.float32 and settings.tf32_convolutions
    if image.is_cpu or tf32 or dtype.itemsize == 2:
        return (0, *range(2, image.ndim), 1)
    return None
