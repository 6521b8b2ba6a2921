"""Divides a graph between Tarry and PyTorch.

Views belong to neither side. Each side repeats the ones that it needs, and only what
they are views of crosses over. So a view costs no copy, and tensors share memory just
as they would in PyTorch.
"""

import dataclasses
from collections.abc import Iterable

import torch
from torch.fx import Graph, Node

from . import _layout, _lowering, _nodes
from ._lowerings import TABLE
from ._report import Fallback

aten = torch.ops.aten

# Where few of many operations have changing sizes, as in a step of decoding, those
# get groups of their own. A new size then costs only their traces and plans.
_MOST_CHANGING_SHARE = 0.25
_LEAST_FIXED = 32
_SIZE_QUERIES = (aten.sym_size.int, aten.sym_numel.default)
_BOOKKEEPING = (
    *(*_SIZE_QUERIES, aten.sym_stride.int, aten.sym_storage_offset.default),
    *(aten.copy_.default, aten._assert_tensor_metadata.default),
)


@dataclasses.dataclass
class Group:
    """Nodes that Tarry runs in one call."""

    nodes: list[Node]  # In the graph's order, with the views that they need.
    inputs: list[Node]
    outputs: list[Node]
    kept: set[Node]  # The outputs that no operation in PyTorch reads.
    operations: int
    # The outputs that are written over an input, each with that input.
    replaces: dict[Node, Node] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Partition:
    device: torch.device
    # In the order to run them, ending with the output. A node runs in PyTorch. The
    # views that PyTorch needs are left out.
    steps: list[Group | Node]
    fallbacks: list[Fallback]

    @property
    def groups(self) -> list[Group]:
        return [step for step in self.steps if isinstance(step, Group)]


def split(graph: Graph, eager_random: bool) -> Partition:
    _drop_unused(graph)
    device = _main_device(graph)
    calls = [n for n in graph.nodes if n.op == "call_function"]
    operations = [n for n in calls if not _nodes.is_part(n)]
    if odd := [
        n for n in operations if _nodes.mutates(n) and n.target != aten.copy_.default
    ]:
        # Such as set_, which changes what the views of a tensor mean.
        reason = f"the graph changes a tensor with {_nodes.name(odd[0])}"
        refused = dict.fromkeys(operations, reason)
    else:
        verdicts = {n: _lowering.refusal(n, device, eager_random) for n in operations}
        refused = {n: reason for n, reason in verdicts.items() if reason is not None}
    while True:
        steps = _Scheduler(graph, refused).steps()
        sparse = [
            node
            for step in steps
            if isinstance(step, Group)
            for node in step.outputs
            if any(_layout.order_of(t) is None for t in _nodes.tensors(node))
        ]
        if not sparse:
            break
        for node in sparse:
            refused[_operation_of(node)] = "its result has gaps in memory"
    fallbacks = [
        Fallback(_nodes.name(node), reason)
        for node, reason in refused.items()
        if not _is_bookkeeping(node, device)
    ]
    return Partition(device, steps, fallbacks)


def _is_bookkeeping(node: Node, device: torch.device) -> bool:
    """Whether it computes no array. Beside a GPU, a host scalar is only a number."""
    tensors = [t for n in (node, *node.all_input_nodes) for t in _nodes.tensors(n)]
    return node.target in _BOOKKEEPING or all(
        device.type == "cuda" and _nodes.is_host_scalar(t) for t in tensors
    )


def _drop_unused(graph: Graph) -> None:
    """Removes what would split a group, or store an array, for no purpose."""
    for node in reversed(graph.nodes):
        if node.op == "call_function" and not node.users:
            # PyTorch checked this while it traced.
            checked = node.target == aten._assert_tensor_metadata.default
            if checked or _nodes.is_part(node) or node.target in TABLE:
                graph.erase_node(node)


def conjugate_numbers(graph: Graph) -> None:
    """The gradient of a product with a complex number applies `_conj` to the number."""
    for node in graph.find_nodes(
        op="call_function", target=torch.ops.aten._conj.default
    ):
        if isinstance(number := node.args[0], complex):
            for user in list(node.users):
                user.args = tuple(
                    number.conjugate() if x is node else x for x in user.args
                )
            graph.erase_node(node)


def merge_constants(graph: Graph) -> None:
    """Merges equal nodes that only sizes decide, such as each layer's mask."""
    first: dict[str, Node] = {}
    constants: set[Node] = set()
    for node in list(graph.nodes):
        if (
            node.target not in TABLE
            or TABLE[node.target].draws
            or any(
                _nodes.tensors(x) and x not in constants for x in node.all_input_nodes
            )
            or _is_returned(node)
        ):
            continue
        twin = first.setdefault(repr((node.target, node.args, node.kwargs)), node)
        constants.add(twin)
        if twin is not node:
            node.replace_all_uses_with(twin)
            graph.erase_node(node)


def _is_returned(node: Node) -> bool:
    return any(
        user.op == "output" or (_nodes.is_view(user) and _is_returned(user))
        for user in node.users
    )


def _main_device(graph: Graph) -> torch.device:
    devices = (t.device for node in graph.nodes for t in _nodes.tensors(node))
    return next((d for d in devices if d.type == "cuda"), torch.device("cpu"))


def _operation_of(node: Node) -> Node:
    while _nodes.is_part(node):
        node = node.args[0]
    return node


def _is_arithmetic(node: Node) -> bool:
    """Whether it works out a number from sizes, which a group can do as it is built."""
    module = getattr(node.target, "__module__", None)
    return isinstance(_nodes.value(node), _nodes.NUMBERS) and (
        node.target in _SIZE_QUERIES
        or module in ("_operator", "math")
        or node.target in (torch.sym_max, torch.sym_min, torch.sym_float)
    )


def _changes_size(node: Node) -> bool:
    return _is_arithmetic(node) or any(
        not all(map(_nodes.is_static, _nodes.tensors(x)))
        or (
            isinstance(_nodes.value(x), _nodes.SYMBOLIC)
            and not _lowering.takes_as_operand(node, x)
        )
        for x in (node, *node.all_input_nodes)
    )


class _Scheduler:
    def __init__(self, graph: Graph, refused: dict[Node, str]) -> None:
        self._graph = graph
        self._position = {node: i for i, node in enumerate(graph.nodes)}
        self._lowered: set[Node] = set()
        self._views: dict[Node, Node] = {}  # With what each is a view of, in the end.
        # What each node reads, seen through views.
        self._sources: dict[Node, dict[Node, None]] = {}
        for node in graph.nodes:
            self._sources[node] = {
                source: None
                for given in node.all_input_nodes
                for source in self._behind(given)
            }
            operation = _operation_of(node)
            if operation.op != "call_function" or operation in refused:
                continue
            if TABLE[operation.target].is_view:
                self._views[node] = self._views.get(node.args[0], node.args[0])
            else:
                self._lowered.add(node)

    def _behind(self, node: Node) -> Iterable[Node]:
        return self._sources[node] if node in self._views else (node,)

    def steps(self) -> list[Group | Node]:
        order = self._order()
        # For each value, itself or those of its views that another step reads.
        wanted: dict[Node, dict[Node, None]] = {}
        for step in order:
            if isinstance(step, set):
                reads = [(source, source) for source in self._inputs(step)]
            else:
                reads = [
                    (source, given if self._views.get(given) is source else source)
                    for given in step.all_input_nodes
                    for source in self._behind(given)
                ]
            for source, form in reads:
                wanted.setdefault(source, {})[form] = None
        steps = [self._group(s, wanted) if isinstance(s, set) else s for s in order]
        return [s for s in steps if not isinstance(s, Group) or s.outputs]

    def _order(self) -> list[set[Node] | Node]:
        """Keeps PyTorch's nodes in order, ahead of the open group where they can be."""
        order: list[set[Node] | Node] = []
        members: set[Node] = set()
        for node in self._graph.nodes:
            if node in self._lowered:
                if not _nodes.is_part(node):
                    members |= {node, *filter(_nodes.is_part, node.users)}
            elif node not in self._views:
                waits = not members.isdisjoint(self._sources[node])
                if waits and _is_arithmetic(node):
                    members.add(node)
                    continue
                if members and (waits or _nodes.mutates(node) or node.op == "output"):
                    order += self._stages(members)
                    members = set()
                order.append(node)
        return order

    def _stages(self, members: set[Node]) -> list[set[Node]]:
        changing = {node for node in members if _changes_size(_operation_of(node))}
        fixed = len(members) - len(changing)
        if fixed < _LEAST_FIXED or len(changing) > _MOST_CHANGING_SHARE * len(members):
            return [members]
        places: dict[Node, int] = {}  # Those that change have the odd ones.
        stages: dict[int, set[Node]] = {}
        for node in self._sorted(members):
            place = max((places.get(x, 0) for x in self._sources[node]), default=0)
            # What only sizes decide, such as a mask, comes first and apart, so that
            # the first layer's group has the form of the others.
            if any(_nodes.tensors(x) and x not in members for x in self._sources[node]):
                place = max(place, 2)
            places[node] = place + (place % 2 != (node in changing))
            stages.setdefault(places[node], set()).add(node)
        return [stages[place] for place in sorted(stages)]

    def _sorted(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self._position.__getitem__)

    def _inputs(self, members: set[Node]) -> list[Node]:
        return self._sorted({s for n in members for s in self._sources[n]} - members)

    def _group(self, members: set[Node], wanted: dict[Node, dict[Node, None]]) -> Group:
        outputs = [
            self._form(node, list(wanted[node]), members)
            for node in self._sorted(members)
            if node in wanted
        ]
        nodes = members | set(outputs)
        pending = list(nodes)
        while pending:
            for given in pending.pop().all_input_nodes:
                if given in self._views and given not in nodes:
                    nodes.add(given)
                    pending.append(given)
        inputs = {given for node in nodes for given in node.all_input_nodes} - nodes
        operations = sum(n in self._lowered and not _nodes.is_part(n) for n in members)
        kept = {
            node
            for node in outputs
            if all(user in self._lowered or user.op == "output" for user in node.users)
        }
        return Group(
            self._sorted(nodes), self._sorted(inputs), outputs, kept, operations
        )

    def _form(self, node: Node, forms: list[Node], members: set[Node]) -> Node:
        """The node, or its one wanted view if that can have all of the memory."""
        view = forms[0]
        if len(forms) > 1 or view is node:
            return node
        whole, seen = _nodes.value(node), _nodes.value(view)
        fits = (
            isinstance(seen, torch.Tensor)
            and not seen.is_conj()
            and _nodes.example(seen.numel()) == _nodes.example(whole.numel())
            and _layout.order_of(seen) is not None
            and all(s in members or s.op == "placeholder" for s in self._sources[view])
        )
        return view if fits else node
