"""Operators that only a GPU's graphs have: traced for one, and computed on the CPU."""

import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from comparing import assert_same
from tarry.torch_backend import _attention, _decompositions, _partition, _segment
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
    _attention.replace_kernels(graph)
    return graph, _partition.split(graph, eager_random=False)


def computed(function, *inputs):
    graph, partition = partition_for_gpu(function, *inputs)
    assert (partition.device.type, partition.fallbacks) == ("cuda", [])
    with ta.Scope("cpu"):
        arrays = (ta.asarray(x.detach().numpy()) for x in inputs)
        known = dict(zip(graph.find_nodes(op="placeholder"), arrays, strict=True))
        context = Context(Settings(), ta.asarray(7, ta.uint64))
        for node in graph.nodes:
            if node.op == "call_function":
                known[node] = _segment._build(node, known, context)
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


def test_both_directions_of_attention_drop_the_same_weights():
    grad, q, k, _, mask = attention_inputs()
    # With these values, the result is the weights.
    v = torch.eye(5, 8).expand_as(k).contiguous()
    out, _, _, of_v = computed(
        lambda g, q, k, v, m: flash(g, q, k, v, m, 0.5), grad, q, k, v, mask
    )
    whole = F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=0.3)
    assert 0.3 < ((out == 0) & (whole > 0)).sum() / (whole > 0).sum() < 0.7
    assert_same(out, 2 * whole * (out != 0), "weights", False)
    assert_same(of_v, out[..., :5].mT @ grad, "gradient", False)


def test_attention_also_runs_outside_a_segment():
    grad, q = torch.randn(2, 2, 4, 3, 8)
    k, v = torch.randn(2, 2, 2, 5, 8)
    operands = q, k, v, torch.randn(3, 5), None
    options = 0.3, False, 0, 0.0, False, [0, 2, 1, 3] * 3
    results = torch.ops.tarry.attention(*operands, *options)
    got = torch.ops.tarry.attention_gradient(*operands, *results, grad, *options)
    expected = attention_in_pytorch(
        grad, q, k, v, attn_mask=operands[3], enable_gqa=True
    )
    assert_same([results[0], *got], expected, "result", False)
    assert got[0].transpose(1, 2).is_contiguous()


@pytest.mark.parametrize(
    ("make", "causal", "window"),
    [
        (lambda ones: ones.tril(2), True, 0),
        (lambda ones: ones.tril(2).triu(1), True, 2),
        (lambda ones: ones, False, 0),
        (lambda ones: ones.tril(1), None, None),
        (lambda ones: ones.triu(1), None, None),
    ],
)
def test_a_constant_mask_becomes_causal_only_if_it_is(make, causal, window):
    def attend(q, k):
        mask = make(torch.ones(3, 5)).log()
        return aten._scaled_dot_product_flash_attention_for_cpu(
            q, k, k, attn_mask=mask
        )[0]

    graph = make_fx(attend, tracing_mode="fake")(
        torch.ones(1, 1, 3, 8), torch.ones(1, 1, 5, 8)
    ).graph
    _attention.replace_kernels(graph)
    (node,) = graph.find_nodes(
        op="call_function", target=torch.ops.tarry.attention.default
    )
    assert (node.args[3] is None) == (causal is not None)
    assert node.args[6:8] == (bool(causal), window or 0)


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
