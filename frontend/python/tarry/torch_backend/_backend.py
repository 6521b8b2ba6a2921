"""From the graph that Dynamo captures to forward and backward functions."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from . import (
    _assembly,
    _attention,
    _decompositions,
    _mutation,
    _partition,
    _report,
    _saved,
)

_OPTIONS = ("eager_random",)
# Inductor's modes, so that a call needs no change but `backend`. All act alike.
_MODES = ("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles a graph for `torch.compile`, forward and backward.

    An operation that Tarry lacks runs in PyTorch, and `report` names it.

    With `options={"eager_random": True}` PyTorch makes the random draws, so they are
    those of the uncompiled model. That is slower, since each splits the graph.
    """
    if mode is not None and mode not in _MODES:
        raise ValueError(
            f"the tarry back end has no mode {mode!r}, only {', '.join(_MODES)}"
        )
    options = options or {}
    for name, value in options.items():
        if name not in _OPTIONS:
            raise ValueError(
                f"the tarry back end has no option {name!r}, only {', '.join(_OPTIONS)}"
            )
        if not isinstance(value, bool):
            raise TypeError(f"the option {name} is True or False, but got {value!r}")
    compiler = functools.partial(_compile, options.get("eager_random", False))
    compiled: Callable[..., Any] = aot_autograd(
        inference_compiler=functools.partial(compiler, "inference"),
        fw_compiler=functools.partial(compiler, "forward"),
        bw_compiler=functools.partial(compiler, "backward"),
        partition_fn=_saved.choose,
        decompositions=_decompositions.table(),
        keep_inference_input_mutations=True,
    )(graph, example_inputs)
    return compiled


def _compile(
    eager_random: bool, kind: str, module: GraphModule, example_inputs: Sequence[Any]
) -> Callable[[list[Any]], Any]:
    _partition.conjugate_numbers(module.graph)
    if kind == "inference":
        _attention.replace_kernels(module.graph)
        _partition.merge_constants(module.graph)
    # Dynamo guards the layouts of what a forward graph is given. Nothing guards the
    # gradients and saved tensors that a backward graph is.
    guarded = kind != "backward"
    partition = _partition.split(module.graph, eager_random)
    if guarded:
        _mutation.write_in_place(partition)
    entry = _report.Graph(
        kind,
        segments=len(partition.groups),
        lowered=sum(group.operations for group in partition.groups),
        fallbacks=collections.Counter(partition.fallbacks),
    )
    _report.add(entry)
    forward = _assembly.assemble(module, partition, entry, guarded)

    def run(arguments: list[Any]) -> Any:
        return forward(arguments)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run
