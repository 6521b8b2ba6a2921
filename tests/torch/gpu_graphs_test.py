"""Operators that only a GPU's graphs have: traced for one, and computed on the CPU."""

import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from comparing import assert_same
from tarry.torch_backend import _decompositions, _partition, _segment
from tarry.torch_backend._lowerings import Context, Settings
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

aten = torch.ops.aten


def partition_for_gpu(function, *inputs):
    with FakeTensorMode():
        # A tensor with no axes stays on the CPU.
        fakes = [
            torch.empty(x.shape, dtype=x.dtype, device="cuda" if x.ndim else "cpu")
            for x in inputs
        ]
        graph = make_fx(function, _decompositions.table(), "fake")(*fakes).graph
    graph.eliminate_dead_code()
    return graph, _partition.split(graph, eager_random=False)


def computed(function, *inputs):
    graph, partition = partition_for_gpu(function, *inputs)
    assert (partition.device.type, partition.fallbacks) == ("cuda", [])
    with ta.Scope("cpu"):
        arrays = (ta.asarray(x.detach().numpy()) for x in inputs)
        known = dict(zip(graph.find_nodes(op="placeholder"), arrays, strict=True))
        for node in graph.nodes:
            if node.op == "call_function":
                known[node] = _segment._build(node, known, Context(Settings(), None))
        return [
            torch.tensor(known[node].tolist())
            for node in graph.output_node().all_input_nodes
        ]


def flash(grad, q, k, v, mask, dropout=0.0):
    out = aten._scaled_dot_product_flash_attention(q, k, v, dropout, True, scale=0.3)
    backward = aten._scaled_dot_product_flash_attention_backward
    return out[0], *backward(
        grad, q, k, v, *out[:6], dropout, True, *out[6:8], scale=0.3
    )


def efficient(grad, q, k, v, mask):
    out = aten._scaled_dot_product_efficient_attention(q, k, v, mask, True, scale=0.3)
    backward = aten._scaled_dot_product_efficient_attention_backward
    wanted = [True, True, True, False]
    return out[0], *backward(grad, q, k, v, mask, *out, 0.0, wanted, scale=0.3)[:3]


def cudnn(grad, q, k, v, mask):
    out = aten._scaled_dot_product_cudnn_attention(q, k, v, mask, True, scale=0.3)
    backward = aten._scaled_dot_product_cudnn_attention_backward
    saved = *out[:2], *out[6:8], mask, *out[2:6]
    return out[0], *backward(grad, q, k, v, *saved, 0.0, False, scale=0.3)


def attention_inputs():
    return *torch.randn(4, 2, 3, 5, 8), torch.randn(2, 3, 5, 5)


def attention_in_pytorch(grad, q, k, v, **options):
    operands = [x.clone().requires_grad_() for x in (q, k, v)]
    out = F.scaled_dot_product_attention(*operands, scale=0.3, **options)
    return out, *torch.autograd.grad(out, operands, grad)


@pytest.mark.parametrize("kernel", [flash, efficient, cudnn])
def test_a_fused_attention_kernel_and_its_gradient_are_lowered(kernel):
    *operands, mask = attention_inputs()
    options = {"is_causal": True} if kernel is flash else {"attn_mask": mask}
    got = computed(lambda g, q, k, v, m: kernel(g, q, k, v, m), *operands, mask)
    assert_same(got, attention_in_pytorch(*operands, **options), "result", False)


def test_fused_attention_with_dropout_stays_in_pytorch_in_both_directions():
    _, partition = partition_for_gpu(
        lambda g, q, k, v, m: flash(g, q, k, v, m, 0.5), *attention_inputs()
    )
    assert {operation for operation, _ in partition.fallbacks} == {
        "aten._scaled_dot_product_flash_attention.default",
        "aten._scaled_dot_product_flash_attention_backward.default",
    }


@pytest.mark.parametrize("causal", [False, True])
def test_attentions_gradient_also_runs_in_pytorch(causal):
    grad, q = torch.randn(2, 2, 4, 3, 8)
    k, v = torch.randn(2, 2, 2, 5, 8)
    mask = None if causal else torch.randn(3, 5)
    got = torch.ops.tarry.attention_backward(grad, q, k, v, mask, causal, 0.3)
    expected = attention_in_pytorch(
        grad, q, k, v, attn_mask=mask, is_causal=causal, enable_gqa=True
    )
    assert_same(got, expected[1:], "gradient", False)


def test_cudnns_batch_norm_is_lowered():
    x, (weight, mean), variance = (
        torch.randn(2, 3, 4, 4),
        torch.randn(2, 3),
        torch.rand(3),
    )
    got = computed(
        lambda x, w, m, v: aten.cudnn_batch_norm(x, w, w, m, v, False, 0.1, 1e-5)[0],
        *(x, weight, mean, variance),
    )
    assert_same(got, F.batch_norm(x, mean, variance, weight, weight), "result")


def test_work_on_the_cpu_does_not_split_a_gpus_segment():
    _, partition = partition_for_gpu(
        lambda x, scalar: (x * scalar).sin() * (scalar + 1),
        torch.ones(3),
        torch.tensor(2.0),
    )
    assert [group.operations for group in partition.groups] == [3]
    assert partition.fallbacks == []
