"""Runs a group of nodes as one traced function, on PyTorch's memory and stream."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch._C._dynamo import guards
from torch.fx import Node

import tarry as ta
from tarry import _core

from . import _layout, _lowering, _nodes, _report, _saved
from ._lowerings import TABLE, Context, Settings, Unsupported
from ._partition import Group

# For each segment. Past this, the oldest goes.
_MOST_TRACES = 64

_address = torch.Tensor.data_ptr
_strides = torch.Tensor.stride
_type = operator.attrgetter("shape", "dtype", "is_cpu")

# Borrowing a stream costs an event, so each of PyTorch's own is borrowed once.
_streams: dict[tuple[int, int], ta.Stream] = {}


def _current_stream(index: int) -> ta.Stream:
    key = index, torch._C._cuda_getCurrentRawStream(index)
    stream = _streams.get(key)
    if stream is None:
        stream = ta.Stream.borrow(key[1], f"cuda:{index}")
        # An ExternalStream has its handle as its id, and its owner may destroy it.
        if key[1] == 0 or torch.cuda.current_stream(index).stream_id != key[1]:
            _streams[key] = stream
    return stream


class _Trace(NamedTuple):
    """A segment for one set of shapes, strides and settings."""

    function: _core.HostFunction | None  # None if there is nothing to compute.
    layouts: list[tuple[Any, ...]]  # Each result's shape, strides and dtype.
    # Outputs that are numbers or empty tensors, each with its position.
    others: list[tuple[int, Callable[[], Any]]]


class Segment:
    def __init__(
        self, group: Group, device: torch.device, entry: _report.Graph, guarded: bool
    ) -> None:
        self._group = group
        self._device = device
        self._index: int | None = device.index if device.type == "cuda" else None
        self._entry = entry
        self._traces: dict[Any, _Trace | None] = {}
        lowerings = [TABLE[n.target] for n in group.nodes if n.target in TABLE]
        self._draws = any(lowering.draws for lowering in lowerings)
        self._waits = any(lowering.waits for lowering in lowerings)
        # Inductor's code allocates with these too. They skip the dispatcher.
        self._allocate = guards._empty_strided_cpu
        self._hooks = self._allocate, _address, None, None
        if self._index is not None:
            self._allocate = guards._empty_strided_cuda
            self._hooks = (
                self._allocate,
                _address,
                torch._C._cuda_cudaCachingAllocator_raw_alloc,
                torch._C._cuda_cudaCachingAllocator_raw_delete,
            )

        members = set(group.nodes)
        fixed: list[Node] = []
        varying: list[Node] = []
        scalars, operands, sizes = [], [], []
        for node in group.inputs:
            found = _nodes.value(node)
            if _nodes.is_host_scalar(found):
                scalars.append(node)
            elif isinstance(found, torch.Tensor):
                trusted = guarded and node.op == "placeholder"
                (fixed if trusted and _nodes.is_static(found) else varying).append(node)
            elif all(
                _lowering.takes_as_operand(user, node)
                for user in node.users
                if user in members
            ):
                operands.append(node)
            else:
                sizes.append(node)
        # Tensors are passed by address; host scalars and operands by value, so that a
        # new value needs no new trace.
        self.inputs: list[Node] = [*fixed, *varying, *scalars, *operands, *sizes]
        self._varying = slice(len(fixed), len(fixed) + len(varying))
        self._tensors = slice(self._varying.stop)
        self._scalars = slice(self._tensors.stop, self._tensors.stop + len(scalars))
        self._operands = slice(self._scalars.stop, self._scalars.stop + len(operands))
        self._sizes = slice(self._operands.stop, None)

    def share_traces(self, known: dict[Any, "Segment"]) -> None:
        """With a segment of the same form, such as another layer's."""
        group = self._group
        numbers = {node: i for i, node in enumerate([*self.inputs, *group.nodes])}
        form = (
            (self._varying, self._scalars, self._operands),
            [_type_of(node) for node in numbers],
            [
                (
                    node.target,
                    torch.fx.map_arg((node.args, node.kwargs), lambda n: {numbers[n]}),
                )
                for node in group.nodes
            ],
            [
                (
                    numbers[node],
                    numbers.get(group.replaces.get(node)),
                    node in group.kept and _saved.marks(node),
                )
                for node in group.outputs
            ],
        )
        self._traces = known.setdefault(repr(form), self)._traces

    def run(self, values: list[Any]) -> list[Any]:
        """It empties `values`, so that each tensor goes once it has been read."""
        stream = None
        if self._index is not None:
            if torch.cuda.current_device() != self._index:
                with torch.cuda.device(self._index):
                    return self.run(values)
            stream = _current_stream(self._index)
        settings = Settings.current(on_gpu=stream is not None)
        varying = values[self._varying]
        key = (
            settings,
            *values[self._sizes],
            *map(_type, varying),
            *map(_strides, varying),
        )
        del varying
        try:
            trace = self._traces[key]
        except KeyError:
            with ta.Scope(stream or "cpu", ta.Math.standard):
                trace = self._trace_or_report(values, settings)
            for old in list(self._traces)[: 1 - _MOST_TRACES]:
                self._traces.pop(old, None)
            self._traces[key] = trace
        if trace is None or (self._waits and _is_capturing(stream)):
            return self._run_in_pytorch(values)

        function, layouts, others = trace
        results = []
        if function is not None:
            numbers = [scalar.item() for scalar in values[self._scalars]]
            numbers += values[self._operands]
            del values[self._tensors.stop :]
            if self._draws:
                # From PyTorch's generator, and on the device, so that seeding, saved
                # states and CUDA graphs all work as they do without Tarry.
                limits = -(2**63), 2**63 - 1
                values.append(torch.randint(*limits, (), device=self._device))
            try:
                results = function.run(values, numbers, layouts, self._hooks, stream)
            except ta.OutOfMemoryError as error:
                raise torch.OutOfMemoryError(str(error)) from error
        values.clear()
        for position, make in others:
            results.insert(position, make())
        return results

    def _trace_or_report(
        self, values: Sequence[Any], settings: Settings
    ) -> _Trace | None:
        """None if Tarry refuses these values, though it took the graph's examples."""
        try:
            return self._trace(values, settings)
        except Unsupported as error:
            self._entry.fallbacks[_report.Fallback("a segment", str(error))] += 1
            return None

    def _trace(self, values: Sequence[Any], settings: Settings) -> _Trace:
        known: dict[Node, Any] = dict(zip(self.inputs, values, strict=True))
        parameters, variables = [], []
        for node in self.inputs[self._tensors]:
            tensor, dtype = known[node], _nodes.value(node).dtype
            if (tensor.dtype, tensor.device) != (dtype, self._device):
                raise Unsupported(f"an input is {tensor.dtype} on {tensor.device}")
            memory, known[node] = _layout.parameter(
                _nodes.DTYPES[dtype], tensor.shape, tensor.stride()
            )
            parameters.append(memory)
        for node in self.inputs[self._scalars]:
            variables.append(_core.variable(_lowering.number_dtype(known[node].item())))
            dtype = _nodes.DTYPES[_nodes.value(node).dtype]
            known[node] = ta.astype(variables[-1], dtype)
        for node in self.inputs[self._operands]:
            known[node] = _core.variable(_lowering.number_dtype(_nodes.value(node)))
            variables.append(known[node])
        context = Context(settings, _core.placeholder(ta.uint64, ()))
        if self._draws:
            parameters.append(context.seed)

        for node in self._group.nodes:
            try:
                known[node] = _build(node, known, context)
            except _lowering.REFUSALS as error:
                raise Unsupported(f"{_nodes.name(node)}: {error}") from error

        arrays, layouts, replaced = [], [], []
        others: list[tuple[int, Callable[[], Any]]] = []
        for position, node in enumerate(self._group.outputs):
            result, expected = known[node], _nodes.value(node)
            if not isinstance(expected, torch.Tensor):
                others.append((position, _giving(lambda n: n, result)))
                continue
            free = (
                _saved.free_order(node, settings) if node in self._group.kept else None
            )
            order = free or _layout.order_of(expected)
            old = self._group.replaces.get(node)
            if old is not None:
                order = _layout.dense_order(
                    result.shape, values[self.inputs.index(old)].stride()
                )
                if order is None:
                    raise Unsupported("an input that it changes has gaps in memory")
            assert order is not None
            strides = (
                expected.stride()
                if _nodes.is_static(expected) and not free
                else _layout.dense_strides(result.shape, order)
            )
            layout = result.shape, strides, expected.dtype
            if result.size == 0:
                others.append((position, _giving(self._allocate, *layout)))
            else:
                arrays.append(ta.permute_dims(result, order))
                layouts.append(layout)
                replaced.append(-1 if old is None else self.inputs.index(old))
        function = (
            _core.HostFunction(parameters, variables, arrays, replaced)
            if arrays
            else None
        )
        return _Trace(function, layouts, others)

    def _run_in_pytorch(self, values: Sequence[Any]) -> list[Any]:
        known: dict[Node, Any] = dict(zip(self.inputs, values, strict=True))
        for node in self._group.nodes:
            known[node] = _nodes.call(node, known)
        replaces = self._group.replaces
        # A new value may be a view of another input's old one.
        for old, new in [(known[replaces[n]], known[n].clone()) for n in replaces]:
            old.copy_(new)
        return [known[node] for node in self._group.outputs]


def _type_of(node: Node) -> list[Any]:
    """All that a trace takes from the node's example, with None for a symbol."""
    return [
        (
            x.dtype,
            x.device,
            _layout.order_of(x),
            _nodes.fixed((*x.shape, *x.stride())),
        )
        if isinstance(x, torch.Tensor)
        else type(x)
        for x in _nodes.parts(node)
    ]


def _is_capturing(stream: ta.Stream | None) -> bool:
    return stream is not None and bool(torch.cuda.is_current_stream_capturing())


def _giving(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    return lambda: function(*arguments)


def _build(node: Node, known: dict[Node, Any], context: Context) -> Any:
    if node.target in TABLE:
        return _lowering.lower(node, known.__getitem__, context)
    if node.target == torch.ops.aten.sym_size.int:
        return known[node.args[0]].shape[node.args[1]]
    if node.target == torch.ops.aten.sym_numel.default:
        return known[node.args[0]].size
    return _nodes.call(node, known)
