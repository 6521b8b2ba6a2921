"""Runs a group of nodes as one traced function, on PyTorch's memory and stream."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch._C._dynamo import guards
from torch.fx import Node
from torch.fx.node import map_arg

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
        # Inductor's code allocates with these too. They skip the dispatcher.
        self._allocate = (
            guards._empty_strided_cpu
            if self._index is None
            else guards._empty_strided_cuda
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

    def run(self, values: Sequence[Any]) -> list[Any]:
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
            values[self._sizes],
            *map(_type, varying),
            *map(_strides, varying),
        )
        try:
            trace = self._traces[key]
        except KeyError:
            with ta.Scope(stream or "cpu", ta.Math.standard):
                trace = self._trace_or_report(values, settings)
            for old in list(self._traces)[: 1 - _MOST_TRACES]:
                self._traces.pop(old, None)
            self._traces[key] = trace
        if trace is None:
            return self._run_in_pytorch(values)

        function, layouts, others = trace
        allocate = self._allocate
        results = [allocate(*layout) for layout in layouts]
        if function is not None:
            addresses = list(map(_address, values[self._tensors]))
            if self._draws:
                # From PyTorch's generator, and on the device, so that seeding, saved
                # states and CUDA graphs all work as they do without Tarry.
                seed = torch.randint(-(2**63), 2**63 - 1, (), device=self._device)
                addresses.append(seed.data_ptr())
            numbers = [scalar.item() for scalar in values[self._scalars]]
            numbers += values[self._operands]
            _launch(function, addresses, numbers, list(map(_address, results)), stream)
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

        arrays, layouts = [], []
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
        function = _core.HostFunction(parameters, variables, arrays) if arrays else None
        return _Trace(function, layouts, others)

    def _run_in_pytorch(self, values: Sequence[Any]) -> list[Any]:
        known: dict[Node, Any] = dict(zip(self.inputs, values, strict=True))
        for node in self._group.nodes:
            known[node] = _call(node, known)
        return [known[node] for node in self._group.outputs]


def _launch(function: _core.HostFunction, *arguments: Any) -> None:
    try:
        return function.run(*arguments)
    except ta.OutOfMemoryError:
        # Temporaries come from Tarry's pool, and PyTorch's may hold all that is spare.
        torch.cuda.empty_cache()
    try:
        return function.run(*arguments)
    except ta.OutOfMemoryError as error:
        raise torch.OutOfMemoryError(str(error)) from error


def _giving(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    return lambda: function(*arguments)


def _call(node: Node, known: dict[Node, Any]) -> Any:
    args, kwargs = map_arg((node.args, node.kwargs), known.__getitem__)
    return node.target(*args, **kwargs)


def _build(node: Node, known: dict[Node, Any], context: Context) -> Any:
    if node.target in TABLE:
        return _lowering.lower(node, known.__getitem__, context)
    if node.target == torch.ops.aten.sym_size.int:
        return known[node.args[0]].shape[node.args[1]]
    if node.target == torch.ops.aten.sym_numel.default:
        return known[node.args[0]].size
    return _call(node, known)
