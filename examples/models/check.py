"""Compares the ResNet-18 and GPT-2 examples with torchvision and transformers.

Needs `pip install torch torchvision transformers`. With --published it downloads
timm/resnet18.a1_in1k and openai-community/gpt2, about 600 MB. Otherwise it makes
models of the same sizes with random weights.
"""

# Only this script needs these packages, so the lint does not install them.
# mypy: disable-error-code="import-not-found"

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from safetensors.torch import load_file, save_file
from tokenizers import ByteLevelBPETokenizer

GPT2_FILES = ["config.json", "model.safetensors", "vocab.json", "merges.txt"]
PROMPTS = [
    "Alan Turing theorized that computers would one day become",
    "It's 25°C in São Paulo,  isn't it?\n\n\t東京 ٣½ 🙂<|endoftext|>We'll  ",
]

# Of the largest logit. The expected ones are computed in float64.
# GPT-2 magnifies roundings at some tokens, so it may also err 4 times as much as
# PyTorch does in float32.
TOLERANCES = {"f32": 2e-5, "f16": 1e-2}

# The first token reads the prompt, and the second is the first to read one token.
TOKENS_THAT_COMPILE = 2
FIRST_ROOM = 128


def run(args: argparse.Namespace, name: str, *arguments: str | Path) -> str:
    done = subprocess.run(
        [args.examples.absolute() / name, *arguments],
        env={**os.environ, "TARRY_DEVICE": args.device},
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return done.stderr.decode().strip()


def error_of(actual: NDArray[np.float32], expected: NDArray[np.float64]) -> float:
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def report(right: bool, subject: str, facts: str) -> bool:
    print(f"{subject}: {'matches' if right else 'DIFFERS'}; {facts}", flush=True)
    return right


def random_resnet(folder: Path) -> Path:
    weights = torchvision.models.resnet18().state_dict()
    for values in weights.values():
        if values.ndim == 1:
            values.add_(torch.rand_like(values) - 0.5)
    save_file(weights, folder / "resnet.safetensors")
    return folder / "resnet.safetensors"


def random_picture(folder: Path) -> Path:
    coarse = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    Image.fromarray(coarse).resize((451, 300)).save(folder / "picture.jpg")
    return folder / "picture.jpg"


def check_resnet(args: argparse.Namespace, folder: Path) -> bool:
    if args.published:
        weights = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    else:
        weights = random_resnet(folder)
    picture = args.picture or random_picture(folder)
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(weights))

    images = torchvision.transforms.functional
    x = images.to_tensor(Image.open(picture).convert("RGB"))
    side = min(x.shape[1:])
    x = images.crop(x, *((size - side) // 2 for size in x.shape[1:]), side, side)
    x = torch.nn.functional.adaptive_avg_pool2d(x, 224)
    x = images.normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    expected = model.double()(x[None].double())[0].numpy()

    passed = True
    for dtype, tolerance in TOLERANCES.items():
        out = folder / "logits.npy"
        run(args, "classify", weights, picture, "--dtype", dtype, "--out", out)
        logits = np.load(out)
        error = error_of(logits, expected)
        passed &= report(
            error <= tolerance and logits.argmax() == expected.argmax(),
            f"ResNet-18, {dtype}, {args.device}",
            f"class {logits.argmax()}, largest error {error:.1e}",
        )
    return passed


def random_gpt2(folder: Path) -> Path:
    tokenizer = ByteLevelBPETokenizer()
    texts = [*PROMPTS, Path(__file__).read_text(encoding="utf-8")]
    tokenizer.train_from_iterator(
        texts, min_frequency=1, show_progress=False, special_tokens=["<|endoftext|>"]
    )
    tokenizer.save_model(str(folder))
    words = len(json.loads((folder / "vocab.json").read_bytes()))
    # With the usual small weights, an untrained model only repeats its last token.
    config = transformers.GPT2Config(
        vocab_size=words, bos_token_id=0, eos_token_id=0, initializer_range=0.04
    )
    model = transformers.GPT2LMHeadModel(config)
    for values in model.parameters():
        if values.ndim == 1:
            values.add_(0.05 * torch.randn_like(values))
    model.save_pretrained(folder)
    return folder


def check_gpt2(args: argparse.Namespace, folder: Path) -> bool:
    if args.published:
        files = [hf_hub_download("openai-community/gpt2", name) for name in GPT2_FILES]
        source = Path(files[0]).parent
    else:
        source = random_gpt2(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(source).eval()
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(source)
    passed = True
    for prompt, count in zip(PROMPTS, (args.tokens, 10), strict=True):
        given = tokenizer(prompt, return_tensors="pt")
        generated = model.float().generate(
            **given,
            max_new_tokens=count,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        theirs = torch.cat(generated.logits).numpy()
        exact = model.double()(generated.sequences[:, :-1]).logits
        expected = exact[0, -len(theirs) :].numpy()
        out = folder / "steps.npz"
        said = run(
            args, "generate", source, prompt, "--tokens", str(count), "--out", out
        )
        with np.load(out) as steps:
            tokens, logits = steps["tokens"].tolist(), steps["logits"]
            new_kernels = steps["new_kernels"]
        same = tokens == generated.sequences[0].tolist()
        error = error_of(logits, expected) if same else np.nan
        until_full = FIRST_ROOM - given.input_ids.shape[1]
        settles = not new_kernels[TOKENS_THAT_COMPILE:until_full].any()
        passed &= report(
            error <= max(TOLERANCES["f32"], 4 * error_of(theirs, expected)) and settles,
            f"GPT-2, f32, {args.device}",
            f"{'the same' if same else 'other'} tokens ({len(set(tokens))} distinct), "
            f"largest error {error:.1e} (PyTorch's in f32: "
            f"{error_of(theirs, expected):.1e}); {said}",
        )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", action="store_true")
    parser.add_argument("--picture", type=Path, help="by default, a random one")
    parser.add_argument("--tokens", type=int, default=140)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--examples",
        type=Path,
        default="bazel-bin/examples/models",
        help="the folder of the built programs",
    )
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        results = [check(args, Path(folder)) for check in (check_resnet, check_gpt2)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
