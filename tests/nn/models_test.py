"""The examples of published models, on tiny random ones."""

import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.nn import numpy_nn as nn
from tests.nn.harness import REFERENCE, floats_as

MODELS = Path("examples/models").absolute()


def run(name, *arguments, environment=None, status=0):
    done = subprocess.run(
        [MODELS / name, *arguments],
        env=os.environ | (environment or {}),
        capture_output=True,
    )
    assert done.returncode == status, done.stderr
    return done


def write_png(path, pixels):
    def chunk(data):
        size, crc = (
            struct.pack(">I", len(data) - 4),
            struct.pack(">I", zlib.crc32(data)),
        )
        return size + data + crc

    header = b"IHDR" + struct.pack(">II5B", *pixels.shape[1::-1], 8, 2, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, rows, b"IEND"]))
    )


class Weights(dict):
    """Draws each array when it is first asked for."""

    def __init__(self):
        self.rng = np.random.default_rng(1)

    def __call__(self, name, shape, scale=0.2, centre=0):
        if name not in self:
            self[name] = np.float32(centre + scale * self.rng.uniform(-1, 1, shape))
        return np.float64(self[name])

    def save(self, path):
        save_file(floats_as(np.float32, self), path)


def resnet(w, x):
    def unit(x, conv, norm, width, size, stride):
        weight = w(f"{conv}.weight", (width, x.shape[1], size, size), 1 / size)
        centres = {"running_mean": 0, "running_var": 1, "weight": 1, "bias": 0}
        parts = [w(f"{norm}.{part}", width, 0.3, c) for part, c in centres.items()]
        return nn.batch_norm(nn.conv(x, weight, None, stride, size // 2), *parts)

    x = nn.max_pool(nn.relu(unit(x, "conv1", "bn1", 4, 7, 2)), 3, 2, 1)
    for stage, width in enumerate([4, 4, 8, 8], 1):
        for i in range(2):
            at, stride = f"layer{stage}.{i}.", 2 if stage > 1 and i == 0 else 1
            y = nn.relu(unit(x, at + "conv1", at + "bn1", width, 3, stride))
            if stride == 2:
                x = unit(x, at + "downsample.0", at + "downsample.1", width, 1, 2)
            x = nn.relu(x + unit(y, at + "conv2", at + "bn2", width, 3, 1))
    return nn.linear(x.mean((2, 3)), w("fc.weight", (10, 8)), w("fc.bias", 10))[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f32", 1e-5), ("f16", 5e-3)])
def test_the_classifier_follows_numpy(tmp_path, dtype, tolerance):
    w = Weights()
    pixels = w.rng.integers(0, 256, (30, 41, 3), np.uint8)
    write_png(tmp_path / "in.png", pixels)
    x = nn.adaptive_avg_pool(pixels[None, :, 5:35] / 255, 224, layout="channels_last")
    x = (x - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = resnet(w, np.moveaxis(x, -1, 1))
    w.save(tmp_path / "w")
    (tmp_path / "labels").write_text("".join(f"class {i}\n" for i in range(10)))
    done = run(
        *("classify", tmp_path / "w", tmp_path / "in.png", "--dtype", dtype),
        *("--labels", tmp_path / "labels", "--out", tmp_path / "out.npy"),
        environment=REFERENCE if dtype == "f16" else None,
    )
    error = np.abs(np.load(tmp_path / "out.npy") - expected).max()
    assert error < tolerance * np.abs(expected).max()
    assert done.stdout.splitlines()[0].endswith(b"class %d" % expected.argmax())


def test_style_transfer_lowers_its_loss_and_writes_a_picture(tmp_path):
    w = Weights()
    resnet(w, np.zeros((1, 3, 32, 32)))
    w.save(tmp_path / "w")
    files = [tmp_path / name for name in ("w", "noise.png", "stripes.png", "out.png")]
    write_png(files[1], w.rng.integers(0, 256, (48, 72, 3), np.uint8))
    write_png(files[2], np.uint8(np.indices((32, 32, 3))[0] // 4 % 2 * 255))
    options = ("--size", "60", "--steps", "12")
    done = run("style_transfer", *files, *options, environment=REFERENCE)
    losses = [float(line.split()[-1]) for line in done.stdout.split(b"\r")[1:]]
    assert len(losses) == 12
    assert losses[-1] < 0.8 * losses[1]  # The first step also clips.
    assert struct.unpack(">II", files[3].read_bytes()[16:24]) == (60, 40)
    assert b"noise.png" in run("style_transfer", files[1], *files[1:], status=1).stderr


def gpt2(w, tokens):
    """The logits after each token, with no cache."""

    def norm(name, x):
        return nn.layer_norm(
            x, [16], w(f"{name}.weight", 16, 0.3, 1), w(f"{name}.bias", 16)
        )

    def dense(name, x, width):
        return x @ w(f"{name}.weight", (x.shape[1], width), 0.7) + w(
            f"{name}.bias", width
        )

    table = w("wte.weight", (len(WORDS), 16), 1)
    x = table[tokens] + w("wpe.weight", (160, 16), 2)[: len(tokens)]
    for at in ("h.0.", "h.1."):
        qkv = dense(at + "attn.c_attn", norm(at + "ln_1", x), 48)
        q, k, v = qkv.reshape(-1, 3, 2, 8).transpose(1, 2, 0, 3)
        mixed = nn.scaled_dot_product_attention(q, k, v, causal=True)
        x = x + dense(at + "attn.c_proj", mixed.swapaxes(0, 1).reshape(-1, 16), 16)
        wide = dense(at + "mlp.c_fc", norm(at + "ln_2", x), 64)
        x = x + dense(at + "mlp.c_proj", nn.gelu(wide, "tanh"), 16)
    return norm("ln_f", x) @ table.T


# "Ġ" spells a space, "Ċ" a newline, and "Ã©" the two bytes of "é".
MERGES = ["h e", "t h", "Ġ t", "Ġt he", "' s", "Ã ©", "e Ã©", "1 2", "e 1", "Ġ Ġ"]
WORDS = [*"the's12!ĠĊÃ©", *(m.replace(" ", "") for m in MERGES), "<|endoftext|>"]


@pytest.fixture
def model(tmp_path):
    w = Weights()
    gpt2(w, [0])
    w.save(tmp_path / "model.safetensors")
    config = {"n_head": 2, "layer_norm_epsilon": 1e-5, "eos_token_id": None}
    (tmp_path / "config.json").write_text(json.dumps(config))
    vocabulary = {word: i for i, word in enumerate(WORDS)}
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    (tmp_path / "merges.txt").write_bytes("\n".join(["#version", *MERGES]).encode())
    return w


def generate(folder, prompt, count, **options):
    out = folder / "out.npz"
    run("generate", folder, prompt, "--tokens", str(count), "--out", out, **options)
    with np.load(out) as steps:
        return dict(steps)


def test_generation_follows_numpy_as_the_cache_grows_and_stops_compiling(
    model, tmp_path
):
    steps = generate(tmp_path, "the the's", 140)
    expected = gpt2(model, steps["tokens"][:-1])[-140:]
    np.testing.assert_allclose(steps["logits"], expected, atol=1e-4)
    assert list(steps["tokens"][-140:]) == list(expected.argmax(1))
    assert len(set(steps["tokens"])) > 5
    # The prompt has 4 tokens, so step 125 is the first to need more than 128 keys.
    assert {0, 1} <= set(np.flatnonzero(steps["new_kernels"])) <= {0, 1, 125, 126}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("the the's", "t he Ġthe 's"),
        ("eée12", "eÃ© e 12"),
        ("!   the\n", "! ĠĠ Ġthe Ċ"),
        ("th<|endoftext|>e", "th <|endoftext|> e"),
    ],
)
@pytest.mark.usefixtures("model")
def test_bytes_merge_by_rank_and_only_within_words(tmp_path, text, words):
    tokens = generate(tmp_path, text.encode(), 1, environment=REFERENCE)["tokens"]
    assert [WORDS[token] for token in tokens[:-1]] == words.split()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "the prompt is empty"),
        ([b"\xff"], "not UTF-8"),
        (["x"], "the vocabulary has no token 'x'"),
        (["t", "--tokens", "160"], "exceed the model's 160"),
        (["t", "--tokens", "-1"], "not a number of tokens"),
    ],
)
@pytest.mark.usefixtures("model")
def test_bad_requests_are_named(tmp_path, arguments, cause):
    done = run("generate", tmp_path, *arguments, environment=REFERENCE, status=1)
    assert cause in done.stderr.decode()
