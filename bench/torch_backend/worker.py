"""Measures one model under one back end, and prints the figures as JSON."""

import json
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
import torchvision
import transformers
from tarry import torch_backend

from bench.compare.timing import seconds_per_call

# Tarry records a CUDA graph at a plan's third run, and allocators take a few to settle.
WARM_UP_CALLS = 5


def build(name: str, batch: int, tokens: int) -> tuple[Any, Any]:
    """A model of its published size, with random weights, and its input."""
    if name == "resnet18":
        return torchvision.models.resnet18(), torch.randn(batch, 3, 224, 224)
    if name == "gpt2":
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    else:
        model = transformers.BertForMaskedLM(transformers.BertConfig())
    for module in model.modules():
        # So that results can be compared.
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return model, torch.randint(model.config.vocab_size, (batch, tokens))


def machine(device: str) -> str:
    if device == "cuda":
        hardware = torch.cuda.get_device_name()
    else:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        names = (line.partition(": ")[2] for line in lines if "model name" in line)
        blas = "MKL" if torch.backends.mkl.is_available() else "OpenBLAS"
        hardware = f"{next(names, 'CPU')}, {torch.get_num_threads()} threads, {blas}"
    return f"{hardware}; PyTorch {torch.__version__}"


def measure(task: dict[str, Any]) -> dict[str, Any]:
    torch.manual_seed(0)
    device, training = task["device"], task["training"]
    model, x = build(task["model"], task["batch"], task["tokens"])
    model, x = model.to(device).train(training), x.to(device)
    half = task["autocast"] and getattr(torch, task["autocast"])

    def step(run: Any) -> Any:
        with torch.set_grad_enabled(training), torch.autocast(device, half, bool(half)):
            output = run(x)
        logits = getattr(output, "logits", output)
        if training:
            model.zero_grad()
            logits.backward(logits.detach())
        return logits.detach()

    def wait(result: Any) -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    # This also loads the libraries that every back end uses.
    expected = step(model).float()
    wait(expected)
    print("loaded", flush=True)
    sys.stdin.readline()
    start = perf_counter()
    backend = torch_backend.backend if task["backend"] == "tarry" else task["backend"]
    run = model if backend == "eager" else torch.compile(model, backend=backend)
    logits = step(run)
    wait(logits)
    first_seconds = perf_counter() - start
    for _ in range(WARM_UP_CALLS):
        step(run)
    wait(logits)
    return {
        "seconds": seconds_per_call(lambda: step(run), wait),
        "first_seconds": first_seconds,
        "error": ((logits - expected).norm() / expected.norm()).item(),
        "fallbacks": torch_backend.report().fallbacks.total(),
        "machine": machine(device),
    }


if __name__ == "__main__":
    print(json.dumps(measure(json.loads(sys.argv[1]))))
