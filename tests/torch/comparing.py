"""Runs a function in PyTorch and through Tarry, and compares all that users see."""

import torch
from tarry import torch_backend
from torch.utils._pytree import tree_leaves


def compiled(function, **settings):
    settings = {"fullgraph": True, "dynamic": False} | settings
    return torch.compile(function, backend=torch_backend.backend, **settings)


def fallbacks():
    return {operation for operation, _ in torch_backend.report().fallbacks}


def assert_all_in_tarry():
    report = torch_backend.report()
    assert not report.fallbacks, str(report)
    assert any(graph.lowered for graph in report.graphs), str(report)


def twin(x):
    """A copy of a tensor, with the same strides and offset."""
    if not isinstance(x, torch.Tensor):
        return x
    copy = x.new_empty(0).set_(
        x.untyped_storage().clone(), x.storage_offset(), x.shape, x.stride()
    )
    return copy.requires_grad_(x.requires_grad)


def strides_that_matter(x):
    return [
        step for n, step in zip(x.shape, x.stride(), strict=True) if n > 1 and x.numel()
    ]


def assert_same(got, expected, what, strides=True, **tolerances):
    got, expected = tree_leaves(got), tree_leaves(expected)
    for i, (a, b) in enumerate(zip(got, expected, strict=True)):
        name = f"{what} {i}"
        torch.testing.assert_close(
            a,
            b,
            equal_nan=True,
            msg=lambda text, name=name: f"{name}: {text}",
            **tolerances,
        )
        if strides and isinstance(b, torch.Tensor):
            assert strides_that_matter(a) == strides_that_matter(b), name


def gradients(results, inputs):
    results = [r for r in tree_leaves(results) if getattr(r, "requires_grad", False)]
    inputs = [x for x in inputs if getattr(x, "requires_grad", False)]
    if not results:
        return []
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(r.shape, generator=generator).to(r) for r in results]
    return torch.autograd.grad(results, inputs, weights, materialize_grads=True)


def check(function, *inputs, through=None, **tolerances):
    """Compares results, their strides, gradients, and what became of the inputs."""
    ours, theirs = [list(map(twin, inputs)) for _ in range(2)]
    expected = function(*theirs)
    got = (through or compiled(function))(*ours)
    assert_same(got, expected, "result", **tolerances)
    assert_same(ours, theirs, "input", **tolerances)
    assert_same(
        gradients(got, ours),
        gradients(expected, theirs),
        "gradient",
        False,
        **tolerances,
    )
    return got
