"""Times bundles on the default GPU: first results, later calls, and ResNet-18 from
the start of a process, beside torch.compile with a warm cache."""

# mypy: disable-error-code="import-not-found"

import argparse
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tarry as ta

from bench.compare.timing import seconds_per_call

FUSED = {
    "softmax": (lambda x, w: ta.nn.softmax(x * w), 4096),
    "layer_norm": (lambda x, w: ta.nn.layer_norm(x, 1024, w), 4096),
    "column_sums": (lambda x, w: ta.sum(ta.tanh(x) * w, axis=0), 4096),
    "tiny_chain": (lambda x, w: ta.exp(x) * w + 1, 1),
}
FIRST_RESULT = """
import sys, time, numpy as np, tarry as ta
x, w = (ta.asarray(np.ones(n, np.float32)) for n in [(int(sys.argv[2]), 1024), 1024])
ta.wait(x, w)
start = time.perf_counter()
ta.wait(ta.Bundle(sys.argv[1])(x, w))
print(time.perf_counter() - start)
"""
IN_TARRY = """
import sys, tarry as ta
ta.Bundle(sys.argv[1])(ta.load(sys.argv[2])).tolist()
"""
IN_PYTORCH = """
import sys, numpy as np, torch, torchvision
from bench.compare.timing import seconds_per_call
with torch.device("meta"):
    model = torchvision.models.resnet18().eval()
model.load_state_dict(torch.load(sys.argv[1]), assign=True)
x = torch.from_numpy(np.load(sys.argv[2])).cuda()
torch.set_grad_enabled(False)
compiled = torch.compile(model)
compiled(x).tolist()
if sys.argv[3:]:
    print(seconds_per_call(lambda: compiled(x), lambda _: torch.cuda.synchronize()))
"""
PROCESSES = 3


def start(*command: object) -> tuple[float, str]:
    """The seconds that a process takes, and what it prints."""
    began = time.perf_counter()
    text = subprocess.check_output([str(word) for word in command], text=True)
    return time.perf_counter() - began, text


def fused(folder: Path, target: str) -> None:
    print(
        "| Function | Export, s | KiB | First result, ms | Call, µs | With `compile` |"
    )
    print("|---|" + "--:|" * 5)
    for name, (function, rows) in FUSED.items():
        path, began = folder / f"{name}.tarry", time.perf_counter()
        parameters = {"x": "f32[rows, 1024]", "w": "f32[1024]"}
        axes = {"rows": (1, 4096)}
        ta.export_bundle(path, function, parameters, targets=target, axes=axes)
        exporting = time.perf_counter() - began
        first = statistics.median(
            float(start(sys.executable, "-c", FIRST_RESULT, path, rows)[1])
            for _ in range(PROCESSES)
        )
        ta.wait(arrays := (ta.ones((rows, 1024)), ta.ones(1024)))
        ways: list[Any] = [ta.Bundle(path)["main"], ta.compile(function)]
        calls = [
            min(
                seconds_per_call(functools.partial(f, *arrays), ta.wait)
                for _ in range(9)
            )
            for f in ways
        ]
        cells = f"{exporting:.1f} | {path.stat().st_size >> 10} | {first * 1e3:.1f}"
        print(f"| `{name}` | {cells} | {calls[0] * 1e6:.1f} | {calls[1] * 1e6:.1f} |")


def resnet_in_tarry(model: Any) -> Any:
    def on_device(tensor: Any) -> ta.Array:
        return ta.asarray(tensor.detach().half().cpu().numpy())

    def layer(conv: Any, norm: Any) -> Any:
        scale = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight = on_device(conv.weight * scale[:, None, None, None])
        bias = on_device(norm.bias - norm.running_mean * scale)
        return lambda x: ta.nn.conv(x, weight, bias, conv.stride, conv.padding)

    stem, head = layer(model.conv1, model.bn1), [*map(on_device, model.fc.parameters())]
    blocks = [
        (
            layer(block.conv1, block.bn1),
            layer(block.conv2, block.bn2),
            layer(*block.downsample) if block.downsample else lambda x: x,
        )
        for stage in (model.layer1, model.layer2, model.layer3, model.layer4)
        for block in stage
    ]

    def forward(x: ta.Array) -> ta.Array:
        x = ta.nn.max_pool(ta.nn.relu(stem(x)), 3, 2, 1)
        for first, second, skip in blocks:
            x = ta.nn.relu(second(ta.nn.relu(first(x))) + skip(x))
        return ta.nn.linear(ta.mean(x, axis=(2, 3)), *head)

    return forward


def resnet(folder: Path, target: str, command: str) -> None:
    import torch
    import torchvision

    model = torchvision.models.resnet18().eval()
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224)).astype(np.half)
    np.save(given := folder / "image.npy", image)
    ours, theirs = folder / "resnet.tarry", folder / "resnet.pt"
    ta.export_bundle(ours, resnet_in_tarry(model), {"x": image}, targets=target)
    with torch.no_grad():
        expected = model(torch.from_numpy(image).float()).numpy()
    torch.save(model.half().cuda().state_dict(), theirs)
    bundle, y = ta.Bundle(ours)["main"], ta.asarray(image)
    error = np.abs(np.asarray(bundle(y)) - expected).max() / np.abs(expected).max()
    print(f"\nThe logits differ by {error:.0e} of the largest.", flush=True)
    own = seconds_per_call(lambda: bundle(y), ta.wait)
    in_pytorch = [sys.executable, "-c", IN_PYTORCH, theirs, given]
    other = float(start(*in_pytorch, "time")[1])  # It also fills the cache.
    print(
        "\n| ResNet-18 | Whole process, s | Call, µs | File, MiB |\n|---|--:|--:|--:|"
    )
    for name, path, call, words in [
        ("`tarry run`", ours, own, [command, "run", ours, f"x={given}"]),
        ("Tarry in Python", ours, own, [sys.executable, "-c", IN_TARRY, ours, given]),
        ("`torch.compile`", theirs, other, in_pytorch),
    ]:
        seconds = statistics.median(start(*words)[0] for _ in range(PROCESSES))
        size = path.stat().st_size / 2**20
        print(f"| {name} | {seconds:.2f} | {call * 1e6:.0f} | {size:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--tarry", default="bazel-bin/frontend/cli/tarry")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TARRY_CACHE_DIR"] = f"{folder}/cache"
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{folder}/inductor"
        # Skips a minute of test compiles for the processor's vector instructions.
        os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "1"
        fused(Path(folder), options.target)
        resnet(Path(folder), options.target, options.tarry)


if __name__ == "__main__":
    main()
