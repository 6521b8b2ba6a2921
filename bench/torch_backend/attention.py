"""Times attention in bf16, with heads of 128, in eager PyTorch and through Tarry."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from tarry import torch_backend

from bench.compare.timing import seconds_per_call

attend = torch.nn.functional.scaled_dot_product_attention
Case = tuple[Callable[..., torch.Tensor], list[torch.Tensor]]


def heads(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, 128, device="cuda", dtype=torch.bfloat16)


def training() -> Case:
    inputs = [heads(1, count, 8192).requires_grad_() for count in (32, 8, 8)]
    return functools.partial(attend, is_causal=True, enable_gqa=True), inputs


def masked() -> Case:
    mask = torch.rand(2, 1, 4096, 4096, device="cuda") < 0.9
    return attend, [*(heads(2, 32, 4096) for _ in range(3)), mask]


def decoding() -> Case:
    def step(q: Any, k: Any, v: Any, keys: Any, values: Any, at: Any) -> torch.Tensor:
        keys.index_copy_(2, at, k)
        values.index_copy_(2, at, v)
        return attend(q, keys, values, enable_gqa=True)

    shapes = (32, 1), (8, 1), (8, 1), (8, 8192), (8, 8192)
    at = torch.tensor([8191], device="cuda")
    return step, [*(heads(32, *shape) for shape in shapes), at]


def measure(function: Callable[..., Any], inputs: list[torch.Tensor]) -> str:
    def step() -> Any:
        result = function(*inputs)
        if result.requires_grad:
            return torch.autograd.grad(result, inputs, result.detach())
        return result

    seconds = seconds_per_call(step, lambda _: torch.cuda.synchronize())
    torch.cuda.reset_peak_memory_stats()
    step()
    return (
        f"{seconds * 1e3:.3f} ms, {torch.cuda.max_memory_allocated() / 2**30:.2f} GiB"
    )


def main() -> None:
    print("| | Eager | Tarry |\n|---|--:|--:|")
    for case in (training, masked, decoding):
        function, inputs = case()
        compiled = torch.compile(function, backend=torch_backend.backend)
        cells = (measure(each, inputs) for each in (function, compiled))
        print(f"| {case.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
