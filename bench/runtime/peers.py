"""The models of resnet.cc and transformer.cc under torch.compile with CUDA graphs.

    python3 peers.py resnet 1|64
    python3 peers.py transformer f32|bf16
    python3 peers.py captured f32|bf16

`captured` is the transformer with its whole step, the optimiser included, captured by
hand as one CUDA graph.

With --wait-for FILE it compiles, and times nothing until that file exists. So
several can compile at once, and then take turns on the GPU.
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LAYERS, WIDTH, HEADS, LENGTH, BATCH, VOCABULARY = 4, 256, 4, 128, 16, 4096


def resnet(torch: Any, batch: str) -> Callable[[], Any]:
    import torchvision

    layout = torch.channels_last
    model = (
        torchvision.models.resnet18()
        .eval()
        .to("cuda", torch.half, memory_format=layout)
    )
    model.requires_grad_(False)
    x = torch.randn(int(batch), 3, 224, 224).to(
        "cuda", torch.half, memory_format=layout
    )
    torch._dynamo.mark_static_address(x)
    compiled = torch.compile(model, mode="reduce-overhead")
    return lambda: compiled(x)


def transformer(torch: Any, dtype: str, captured: bool = False) -> Callable[[], Any]:
    functional = torch.nn.functional

    def matrix(rows: int, columns: int) -> list[Any]:
        return [torch.randn(rows, columns) * 0.02]

    def norm_weights() -> list[Any]:
        return [torch.ones(WIDTH), torch.zeros(WIDTH)]

    def linear_weights(inputs: int, outputs: int) -> list[Any]:
        return [*matrix(outputs, inputs), torch.zeros(outputs)]

    weights = matrix(VOCABULARY, WIDTH) + matrix(LENGTH, WIDTH)
    for _ in range(LAYERS):
        weights += (
            norm_weights()
            + linear_weights(WIDTH, 3 * WIDTH)
            + linear_weights(WIDTH, WIDTH)
        )
        weights += norm_weights() + linear_weights(WIDTH, 4 * WIDTH)
        weights += linear_weights(4 * WIDTH, WIDTH)
    weights += norm_weights() + linear_weights(WIDTH, VOCABULARY)
    weights = [torch.nn.Parameter(w.cuda()) for w in weights]
    tokens = torch.randint(VOCABULARY, (BATCH, LENGTH + 1), device="cuda")
    torch._dynamo.mark_static_address(tokens)

    def loss(tokens: Any) -> Any:
        rest = iter(weights[2:])

        def norm(x: Any) -> Any:
            return functional.layer_norm(x, (WIDTH,), next(rest), next(rest))

        def linear(x: Any) -> Any:
            return functional.linear(x, next(rest), next(rest))

        with torch.autocast("cuda", torch.bfloat16, enabled=dtype == "bf16"):
            x = functional.embedding(tokens[:, :-1], weights[0]) + weights[1]
            for _ in range(LAYERS):
                q, k, v = (
                    linear(norm(x))
                    .view(BATCH, LENGTH, 3, HEADS, -1)
                    .permute(2, 0, 3, 1, 4)
                )
                mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
                x = x + linear(mixed.transpose(1, 2).reshape(x.shape))
                x = x + linear(functional.gelu(linear(norm(x))))
            logits = linear(norm(x)).view(-1, VOCABULARY)
        return functional.cross_entropy(logits.float(), tokens[:, 1:].reshape(-1))

    compiled = torch.compile(loss, mode="default" if captured else "reduce-overhead")
    optimizer = torch.optim.Adam(weights, fused=True, capturable=captured)

    def step() -> None:
        optimizer.zero_grad()
        compiled(tokens).backward()
        optimizer.step()

    graph = torch.cuda.CUDAGraph()
    calls = itertools.count()
    side = torch.cuda.Stream()

    def replay() -> None:
        call = next(calls)
        if call < 3:
            with torch.cuda.stream(side):
                step()
            return
        if call == 3:
            optimizer.zero_grad()
            with torch.cuda.graph(graph, stream=side):
                step()
        graph.replay()

    return replay if captured else step


MODELS: dict[str, Callable[[Any, str], Callable[[], Any]]] = {
    "resnet": resnet,
    "transformer": transformer,
    "captured": lambda torch, dtype: transformer(torch, dtype, captured=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("variant")
    parser.add_argument("--wait-for", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = cache
        import torch

        call = MODELS[options.model](torch, options.variant)

        def seconds(calls: int) -> float:
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                torch.compiler.cudagraph_mark_step_begin()
                call()
            torch.cuda.synchronize()
            return (time.perf_counter() - start) / calls

        first = seconds(1)
        # The next call records the graphs. Replays allocate nothing, and show no peak.
        torch.cuda.reset_peak_memory_stats()
        seconds(20)
        print(f"compiled {options.model} {options.variant}", flush=True)
        while options.wait_for and not options.wait_for.exists():
            time.sleep(0.1)
        seconds(20)
        median = statistics.median(seconds(20) for _ in range(7))
        peak = torch.cuda.max_memory_allocated() / 2**20
        print(
            f"torch.compile {options.model} {options.variant}: {median * 1e6:.0f} us, "
            f"peak {peak:.0f} MiB, first result {first:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
