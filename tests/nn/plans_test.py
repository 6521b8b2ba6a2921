"""What the compositions become, read from `tarry explain`."""

import json
import subprocess
from collections import Counter

import pytest

from tests.nn.harness import TARRY

TARGETS = ["sm_90", "cpu"]
IMAGES = {"x": "f16[32,64,56,56]", "c": "f16[64]"}
ROWS = {"x": "bf16[8192,1024]", "y": "bf16[8192,1024]", "c": "bf16[1024]"}


def plan(text, inputs, target="sm_90"):
    lines = [f"{name}: {type_}" for name, type_ in inputs.items()]
    command = [TARRY, "explain", "-e", "\n".join([*lines, text]), "--json"]
    done = subprocess.run([*command, "--target", target], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def sources(explained):
    return Counter(kernel["source"] for kernel in explained["kernels"])


@pytest.mark.parametrize(
    ("call", "inputs"),
    [
        ("dropout(nn.mish(x))", ROWS),
        ("softmax(x)", ROWS),
        ("log_softmax(x)", ROWS),
        ("layer_norm(x + y, 1024, c, c)", ROWS),
        ("rms_norm(x, 1024, c)", ROWS),
        ("cross_entropy(x, argmax(y, axis=1), reduction='none')", ROWS),
        ("binary_cross_entropy_with_logits(x, y)", ROWS),
        ("adamw(x, y, x * y, y * y, 3)", ROWS),
        ("relu(nn.batch_norm(x, c, c, c, c))", IMAGES),
        ("silu(nn.group_norm(x, 8, c, c))", IMAGES),
        ("instance_norm(x, c, c)", IMAGES),
        ("local_response_norm(x, 5)", IMAGES),
        ("max_pool(nn.relu(x), 3, 2, 1)", IMAGES),
        ("avg_pool(x, 3, 2, 1, count_include_pad=False)", IMAGES),
        ("adaptive_avg_pool(x, 1)", IMAGES),
        ("resize(x, 112)", IMAGES),
        ("resize(x, 100)", IMAGES),
        ("resize(x, 30, 'linear')", IMAGES),
    ],
)
def test_a_layer_is_one_kernel(call, inputs):
    assert len(plan(f"nn.{call}", inputs)["kernels"]) == 1


@pytest.mark.parametrize("activation", ["relu(h)", "gelu(h, 'tanh')"])
def test_an_activation_folds_into_the_product_before_it(activation):
    text = f"h = nn.linear(x, y[:1024], c); nn.linear(nn.{activation}, y)"
    explained = plan(text, ROWS)
    assert (len(explained["kernels"]), len(explained["library_calls"])) == (0, 2)


def test_a_block_with_a_convolution_on_its_shortcut_needs_no_kernel():
    text = """a = nn.conv(x, w, c, padding=1, layout='channels_last')
b = nn.conv(x, u, c, layout='channels_last')
nn.relu(a + b)"""
    filters = {"w": "f16[64,3,3,64]", "u": "f16[64,1,1,64]"}
    assert (
        plan(text, filters | {"x": "f16[8,56,56,64]", "c": "f16[64]"})["kernels"] == []
    )


@pytest.mark.parametrize(
    ("arguments", "calls"),
    [
        ("q, q, q", ["attention"]),
        ("q, q[:, :4], q[:, :4], causal=True", ["attention"]),
        ("q[0], q[1], q[2]", ["attention"]),
        ("q[:, :, :1], q, q, causal=True", ["matmul", "matmul"]),
        ("q, q, q, eye(256) > 0", ["attention"]),
    ],
)
def test_attention_is_one_library_call_where_it_can_be(arguments, calls):
    text = f"nn.scaled_dot_product_attention({arguments})"
    explained = plan(text, {"q": "bf16[4,12,256,64]"})
    assert [call["op"] for call in explained["library_calls"]] == calls


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("name", "rows"), [("rnn", 200), ("gru", 600), ("lstm", 800)])
def test_each_recurrent_step_is_a_product_and_the_same_kernel(name, rows, target):
    types = 2 * [f"f32[{rows},200]"] + 2 * [f"f32[{rows}]"]
    weights = {f"w{i}": type_ for i, type_ in enumerate(2 * types)}
    text = f"nn.{name}(x, [{', '.join(weights)}])"
    explained = plan(text, weights | {"x": "f32[50,8,200]"}, target)
    assert len(explained["library_calls"]) == 102
    assert len(explained["kernels"]) <= 105
    # A layer's first step has no state to read, and its last none to pass on.
    assert max(sources(explained).values()) >= 96


@pytest.mark.parametrize(
    "layer",
    [
        "nn.max_pool(h, 3, 2, 1)",
        "nn.avg_pool(h, 2)",
        "nn.adaptive_avg_pool(h, 7)",
        "nn.resize(h, 112)",
        "nn.resize(h, 80, 'linear')",
        "nn.batch_norm(h, c, c, c, c)",
        "nn.batch_norm_training(h, c, c, c, c)[0]",
        "nn.group_norm(h, 8, c, c)",
        "nn.instance_norm(h)",
        "nn.local_response_norm(h, 5)",
    ],
)
def test_channels_last_survives_a_layer_between_convolutions(layer):
    text = f"h = nn.conv(x, w, padding=1); nn.conv(nn.relu({layer}), w)"
    explained = plan(text, IMAGES | {"w": "f16[64,64,3,3]"})
    large = [k for k in explained["kernels"] if k["bytes_read"] > 2**20]
    # Only the input and the result are transposed.
    assert "tiled" not in [kernel["schedule"] for kernel in large[1:-1]]
    assert len(large) >= 3 or "adaptive" in layer


@pytest.mark.parametrize(("target", "most"), [("sm_90", 2), ("cpu", 8)])
def test_attention_over_a_growing_concat_needs_few_new_kernels(target, most):
    text = """k = concat([old, q], 1); v = concat([old, -q], 1)
return nn.scaled_dot_product_attention(q, k, v, causal=True), k, v"""
    seen = [
        set(
            sources(plan(text, {"q": "f32[12,1,64]", "old": f"f32[12,{n},64]"}, target))
        )
        for n in range(5, 40)
    ]
    assert len(set.union(*seen) - seen[0]) <= most
