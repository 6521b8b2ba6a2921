"""Replaces PyTorch's fused attention kernels in a graph with Tarry's attention.

A forward kernel and its backward kernel go together, since only they know what the one
leaves for the other.
"""

import operator
from typing import Any

import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, Node
from torch.utils.checkpoint import CheckpointPolicy

from . import _layout, _nodes
from ._lowerings.attention import Options

aten = torch.ops.aten

_KERNELS = {
    getattr(aten, name).default: getattr(aten, f"{name}_backward").default
    for kind in ("flash", "efficient", "cudnn")
    for name in [f"_scaled_dot_product_{kind}_attention"]
}
_KERNELS[aten._scaled_dot_product_flash_attention_for_cpu.default] = (
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default
)
# For cuDNN, PyTorch turns False into this and not into minus infinity.
_HIDDEN = -65504
_ALIASES = (aten.alias.default, aten.detach.default)


def replace_kernels(graph: Graph) -> None:
    for node in list(graph.nodes):
        if node.target in _KERNELS:
            _replace(node)


def _named(node: Node) -> dict[str, Any]:
    names = (argument.name for argument in node.target._schema.arguments)
    return dict(zip(names, _nodes.arguments(node), strict=True))


def _readers(node: Node) -> list[Node]:
    return [
        reader
        for user in node.users
        for reader in (_readers(user) if user.target in _ALIASES else [user])
    ]


def _erase(node: Node) -> None:
    for user in list(node.users):
        _erase(user)
    node.graph.erase_node(node)


def _add(like: Node, target: Any, *args: Any, **kwargs: Any) -> Node:
    """A node that is saved or recomputed as `like` would have been."""
    node = like.graph.call_function(target, args, kwargs)
    node.meta = {k: v for k, v in like.meta.items() if k not in ("val", "tensor_meta")}
    with _nodes.tensors(like)[0].fake_mode:
        node.meta["val"] = target(*torch.fx.map_arg(args, _nodes.value), **kwargs)
    return node


def _substitute(old: Node, new: Node, count: int) -> list[Node]:
    """Gives the users of the first `count` results the new node's instead."""
    parts = [_add(old, operator.getitem, new, i) for i in range(len(_nodes.parts(new)))]
    for user in list(old.users):
        if user.args[1] < count:
            user.replace_all_uses_with(parts[user.args[1]])
    return parts


def _orders(node: Node, count: int) -> list[int]:
    return [
        axis
        for result in _nodes.parts(node)[:count]
        for axis in _layout.order_of(result) or range(4)
    ]


def _replace(node: Node) -> None:
    given = _named(node)
    q, k, v = node.args[:3]
    backward = {r for part in node.users if part.args[1] > 0 for r in _readers(part)}
    mask, causal = given.get("attn_mask", given.get("attn_bias")), given["is_causal"]
    queries, keys = _nodes.value(q).shape[2], _nodes.value(k).shape[2]
    sizes = _nodes.examples([n for x in (q, k, v) for n in _nodes.value(x).shape])
    if (
        any(reader.target is not _KERNELS[node.target] for reader in backward)
        or not all(sizes)
        or not isinstance(given["dropout_p"], int | float)
        or given["dropout_p"] >= 1
        or _layout.order_of(_nodes.tensors(node)[0]) is None
    ):
        return
    # Of PyTorch's kernels, only this one aligns a causal mask to the last key.
    from_end = node.target is aten._scaled_dot_product_flash_attention.default
    with node.graph.inserting_before(node):
        if causal and not from_end and queries != keys:
            mask, causal = _hiding_later_keys(node, mask), False
        window = 0
        if mask is not None and not causal and (band := _band(mask, queries, keys)):
            mask, (causal, window) = None, band
        seed = None
        if given["dropout_p"] > 0:
            device = _nodes.value(q).device
            seed = _add(node, aten.randint.low, 0, 2**63 - 1, [1], device=device)
            seed.meta["recompute"] = CheckpointPolicy.MUST_SAVE
        learns_mask = any(
            part.args[1] == 3 and part.users for b in backward for part in b.users
        )
        options = Options(
            given["scale"],
            causal,
            window,
            given["dropout_p"],
            learns_mask and seed is not None,
            [*_orders(node, 1), *range(4)],
        )
        operands = q, k, v, mask, seed
        new = _add(node, torch.ops.tarry.attention.default, *operands, *options)
        results = _substitute(node, new, 1)
    count = 3 + learns_mask
    for old in backward:
        with node.graph.inserting_before(old):
            more = *results, old.args[0], *options._replace(orders=_orders(old, count))
            new = _add(
                old, torch.ops.tarry.attention_gradient.default, *operands, *more
            )
            _substitute(old, new, count)
        _erase(old)
    _erase(node)


def _hiding_later_keys(node: Node, mask: Node | None) -> Node:
    q, k = node.args[:2]
    size = [_add(node, aten.sym_size.int, x, 2) for x in (q, k)]
    later = _add(
        node,
        aten.triu.default,
        _add(node, aten.new_full.default, q, size, -torch.inf),
        1,
    )
    return later if mask is None else _add(node, aten.add.Tensor, mask, later)


def _band(mask: Node, queries: Any, keys: Any) -> tuple[bool, int] | None:
    """Whether a mask that no input decides is causal, and its window.

    Models spell those out while they are traced. None for any other mask.
    """
    if not isinstance(queries, int) or not isinstance(keys, int) or queries > keys:
        return None
    with unset_fake_temporarily():
        values = _constant(mask)
        if values is None:
            return None
        values = values[tuple(slice(None if step else 1) for step in values.stride())]
        seen = values == 0
        if seen.all():
            return False, 0
        if not (seen | (values <= _HIDDEN)).all():
            return None
        window = int(seen.reshape(-1, seen.shape[-1])[-1].sum())
        band = seen.new_ones(queries, keys).tril(keys - queries)
        if window == 0 or (seen != band.triu(keys - queries - window + 1)).any():
            return None
    return True, window if window < keys else 0


def _constant(top: Node) -> torch.Tensor | None:
    cone, unread = {top}, [top]
    while unread:
        node = unread.pop()
        tags = getattr(node.target, "tags", ())
        if (
            node.op != "call_function"
            or torch.Tag.nondeterministic_seeded in tags
            or getattr(node.target, "namespace", "aten") not in ("aten", "prims")
            or _nodes.mutates(node)
        ):
            return None
        unread += set(node.all_input_nodes) - cone
        cone.update(node.all_input_nodes)
    known: dict[Node, Any] = {}
    for node in sorted(cone):
        known[node] = _nodes.call(node, known)
    return known[top]
