"""Runs PyTorch's OpInfo operators through the back end, in f32 and with gradients.

An operator is whole if its samples leave nothing to PyTorch, and wrong if one differs
from eager. It needs the package `expecttest`. With TARRY_CPU=reference no kernel is
compiled, which is much quicker.
"""

import argparse
import collections
import warnings
from typing import Any

import torch
from tarry import torch_backend
from torch.testing._internal import common_methods_invocations as samples_of
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

# Their values are arbitrary.
UNINITIALISED = ("empty", "new_empty", "resize_")


def outcome(function: Any, tensors: list[torch.Tensor]) -> list[Any]:
    """The results, and the gradients of a weighted sum of them."""
    tensors = [x.detach().clone().requires_grad_(x.requires_grad) for x in tensors]
    results: list[Any] = tree_leaves(function(*tensors))
    live = [y for y in results if getattr(y, "requires_grad", False)]
    inputs = [x for x in tensors if x.requires_grad]
    if not live or not inputs:
        return results
    weights = [torch.arange(y.numel()).cos().reshape(y.shape).to(y) for y in live]
    return [
        *results,
        *torch.autograd.grad(live, inputs, weights, materialize_grads=True),
    ]


def try_sample(op: Any, sample: Any) -> tuple[str, str]:
    leaves, nest = tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [i for i, x in enumerate(leaves) if isinstance(x, torch.Tensor)]
    tensors = [leaves[i] for i in places]

    def function(*given: torch.Tensor) -> Any:
        filled = list(leaves)
        for i, x in zip(places, given, strict=True):
            filled[i] = x
        first, args, kwargs = tree_unflatten(filled, nest)
        return op.op(first, *args, **kwargs)

    def through(backend: Any) -> list[Any]:
        torch._dynamo.reset_code(function.__code__)
        compiled = torch.compile(
            function, backend=backend, fullgraph=True, dynamic=False
        )
        return outcome(compiled, tensors)

    def check(backend: Any) -> None:
        state = torch.get_rng_state()
        expected = outcome(function, tensors)
        arbitrary = op.name.startswith(UNINITIALISED) or not state.equal(
            torch.get_rng_state()
        )
        tolerance = {"rtol": 1e-4, "atol": 1e-4, "equal_nan": True}
        got = through(backend)
        if not arbitrary:
            torch.testing.assert_close(got, expected, **tolerance)

    torch_backend.clear_report()
    try:
        check(torch_backend.backend)
    except Exception as error:
        try:
            check("aot_eager")
        except Exception:
            return "untraceable", ""
        return "wrong", " ".join(str(error).split())[:300]
    fallbacks = torch_backend.report().fallbacks
    reasons = "; ".join(f"{name}: {reason}" for name, reason in fallbacks)
    return ("partly" if fallbacks else "whole"), reasons


def try_operator(op: Any, device: str, count: int) -> tuple[str, str]:
    """The worst verdict on `count` of its samples, evenly spaced."""
    if torch.float32 not in op.supported_dtypes(device):
        return "not in f32", ""
    torch.manual_seed(0)
    samples = list(op.sample_inputs(device, torch.float32, op.supports_autograd))
    # Empty tensors and those with no axes would make for an easy count.
    samples = [
        s
        for s in samples
        if getattr(s.input, "ndim", 1) and 0 not in getattr(s.input, "shape", ())
    ] or samples
    chosen = samples[:: max(len(samples) // count, 1)][:count]
    verdicts = [try_sample(op, sample) for sample in chosen]
    order = ["wrong", "untraceable", "partly", "whole"]
    return min(verdicts, key=lambda v: order.index(v[0]), default=("untraceable", ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--samples", type=int, default=2, help="for each operator")
    parser.add_argument("--part", default="0/1", help="such as 3/8, to share the work")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    # Random operators are wrapped to set a seed, which cannot be traced.
    samples_of.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)
    part, parts = map(int, options.part.split("/"))
    counts: collections.Counter[str] = collections.Counter()
    for op in samples_of.op_db[part::parts]:
        if not options.names or op.full_name in options.names:
            verdict, detail = try_operator(op, options.device, options.samples)
            print(op.full_name, verdict, detail, sep="\t", flush=True)
            counts[verdict] += 1
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    raise SystemExit(1 if counts["wrong"] else 0)


if __name__ == "__main__":
    main()
