"""Which plain expressions fold into a product's call, read from `tarry explain`."""

import json
import subprocess

import pytest

SHAPES = "x: {0}[4, 16, 32]\nw: {0}[32, 48]\nb: {0}[48]\nr: {0}[4, 16, 48]\n"
GELU = "0.5 * h * (1 + tanh(0.7978845608 * (h + 0.044715 * h * h * h)))"


def plan(text, dtype="bf16", math="standard"):
    """The kernel count, and what each call takes on."""
    command = ["frontend/cli/tarry", "explain", "-e", SHAPES.format(dtype) + text]
    command += ["--target", "sm_90", "--json"]
    command += [] if math == "standard" else ["--math", math]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    explained = json.loads(done.stdout)
    calls = [call["detail"].split(", ")[1:] for call in explained["library_calls"]]
    return len(explained["kernels"]), *calls


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("x @ w + b", ["bias"]),
        ("r + (b + 0.25 * (x @ w))", ["scale", "residual", "bias"]),
        ("astype(astype(x @ w, f32) + astype(b, f32), bf16)", ["bias"]),
        ("maximum(x @ w + b, 0)", ["bias", "relu"]),
        (f"h = x @ w + b; {GELU}", ["bias", "gelu"]),
        (
            "h = x @ w; h / 2 * (tanh(sqrt(2 / pi) * (h + 0.044715 * h**3)) + 1)",
            ["gelu"],
        ),
    ],
)
def test_a_plain_expression_folds_whole(text, folded):
    assert plan(text) == (0, folded)


@pytest.mark.parametrize(
    "text",
    [
        "maximum(x @ w, 1)",
        "maximum(x @ w, 0.01)",
        "h = x @ w; h, h + b",
        "x @ w + r[:, :, :1]",
        "astype(x @ w, f32) + astype(b, f32)",
        f"h = x @ w; {GELU.replace('0.044715', '0.5')}",
        f"h = x @ w; {GELU}, h * h",
        "h = x @ w; 0.5 * h * (1 + erf(h / sqrt(2)))",
    ],
)
def test_another_expression_is_left_to_a_kernel(text):
    assert plan(text) == (1, [])


def test_strict_math_keeps_every_rounding():
    assert plan("x @ w + b", math="strict") == (1, [])


def test_an_f32_gelu_takes_the_approximate_tanh_only_under_fast_math():
    text = f"h = x @ w + b; {GELU}"
    assert plan(text, "f32") == (1, ["bias"])
    assert plan(text, "f32", "fast") == (0, ["bias", "gelu"])


def test_of_two_added_products_one_is_the_residual_of_the_other():
    text = "(x @ w + b) + (x[::-1] @ w + b)"
    assert plan(text)[1:] == (["bias"], ["residual", "bias"])


def test_transposes_slices_and_broadcast_batches_cost_no_copy():
    assert plan("matrix_transpose(r[:, 2:, 1:41]) @ x[:1, :14, 5:]") == (0, [])
    assert plan("matrix_transpose(x[1:, 2:, 1:9]) @ r[:3, :14, 5:]") == (0, [])
