import os
import subprocess

import pytest

from tests.nn.harness import REFERENCE, TARRY

NAMES = """
x = ones((4, 6)); v = ones(6); image = ones((2, 6, 5, 5)); q = ones((2, 4, 5, 8))
steps = ones((3, 2, 5)); wi = ones((16, 5)); wh = ones((16, 4)); b = ones(16)
"""
ATTEND = "scaled_dot_product_attention"

MISTAKES = {
    "relu(x * 1j)": "relu: takes real numbers, but got c64",
    "gelu(x * 1j)": "gelu: takes real numbers",
    "gelu(x, 'fast')": "'fast' is not one of 'none', 'tanh'",
    "glu(image)": "cannot halve axis 3 of shape (2, 6, 5, 5)",
    "hardtanh(x, 2, 1)": "max_val must be at least 2, but is 1",
    "softplus(x, 0)": "beta must not be 0",
    "softmax(x, 2)": "softmax: axis 2 is out of range",
    "linear(x, x.T)": "input (4, 6) and weight (6, 4) do not match",
    "linear(x, x, v)": "the bias has shape (6,), but must have (4,)",
    "embedding(v, x)": "holds integers, but got f32",
    "embedding([0], v)": "the weight must be [count, width]",
    "embedding([4], x)": "out of range",
    "embedding([-1], x)": "out of range",
    "one_hot([3], 3)": "out of range",
    "one_hot([0], 0)": "num_classes must be at least 1",
    "dropout(x, 1.5)": "p must be from 0 to 1, but is 1.5",
    "layer_norm(x, 4)": "normalized_shape (4,) is not the last axes of shape (4, 6)",
    "layer_norm(x, 6, x)": "the weight has shape (4, 6), but must have (6,)",
    "rms_norm(x, 6, eps=-1)": "eps must be at least 0",
    "group_norm(image, 4)": "4 groups do not divide the 6 channels",
    "instance_norm(x)": "needs a batch axis, a channel axis and a spatial axis",
    "batch_norm(v, v, v)": "needs a batch axis and a channel axis",
    "batch_norm(image, v, v, layout='channels_last')": "running_mean has shape (6,)",
    "batch_norm_training(x[:1], v, v)": "more than one value in each channel",
    "local_response_norm(image, 0)": "size must be from 1",
    "max_pool(x, 2)": "1 to 3 spatial axes, but has shape (4, 6)",
    "max_pool(image, 6)": "the window spans 6 elements, but the padded input has 5",
    "max_pool(image, (2, 2, 2))": "kernel_size has 3 values, but the input has 2",
    "avg_pool(image, 2, 0)": "stride must be from 1",
    "avg_pool(image, 2, 1, 2)": "padding 2 is more than half of kernel_size 2",
    "adaptive_avg_pool(image[:, :, :0], 1)": "spatial axis 2 of shape",
    "resize(image, 0)": "size must be from 1",
    "resize(image, 3, align_corners=True)": "align_corners is for the linear and",
    f"{ATTEND}(q, q[..., :4], q)": "queries and keys differ in width",
    f"{ATTEND}(q, q, q[:, :, :2])": "keys and values differ in number",
    f"{ATTEND}(q, q[:, :3], q[:, :3])": "3 key heads do not divide 4 query heads",
    f"{ATTEND}(q, q, q, x)": "does not broadcast to the scores' (2, 4, 5, 5)",
    f"{ATTEND}(q, q, q, arange(5))": "the mask holds bools or floats, but got i64",
    "lstm(x, [wi, wh])": "the input must be [T, N, in]",
    "lstm(steps[:0], [wi, wh])": "at least one step",
    "lstm(steps, [])": "got 0 weights",
    "lstm(steps, [wi, wh, b, b], bidirectional=True)": "each layer has 8 with biases",
    "lstm(steps, [wi, wh, wi, wh])": "weight_ih_l1 has shape (16, 5), but must have",
    "lstm(steps, [wi, wh], c0=x)": "c0 has shape (4, 6), but must have (1, 2, 4)",
    "gru(steps, [wi, wh])": "weight_ih_l0 has shape (16, 5), but must have (12, 5)",
    "cross_entropy(x, [0, 1])": "integer labels has shape (2,), but must have (4,)",
    "cross_entropy(x, ones(4))": "probabilities has shape (4,), but must have (4, 6)",
    "cross_entropy(x, [0, 1, 2, 6])": "out of range",
    "cross_entropy(x, [0, 1, 2, -1])": "out of range",
    "cross_entropy(x, x, label_smoothing=2)": "label_smoothing must be from 0 to 1",
    "mse_loss(x, v)": "the target has shape (6,), but must have (4, 6)",
    "sgd(x, v, 0.1)": "the gradient has shape (6,), but must have (4, 6)",
    "sgd(x, x, v)": "lr has shape (6,), but must have ()",
    "sgd(arange(6), v, 0.1)": "the parameter must hold floats, but is i64",
    "adam(x, x, x, x, 0)": "step must be at least 1, but is 0",
    "adamw(x, x, x, x, 1, beta2=1)": "beta2 must be at least 0 and below 1",
}


@pytest.mark.parametrize(("call", "cause"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_named_in_the_users_terms(call, cause):
    command = [TARRY, "run", "-e", f"{NAMES}nn.{call}"]
    environment = os.environ | REFERENCE
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr
