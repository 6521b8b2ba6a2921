"""How the back end behaves as a whole: memory, shapes, randomness and fallbacks."""

import math
import threading

import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from comparing import (
    assert_all_in_tarry,
    assert_same,
    check,
    compiled,
    fallbacks,
    gradients,
)
from tarry import torch_backend
from tarry.torch_backend._lowerings import Settings
from torch.utils.checkpoint import checkpoint


def segments():
    return [graph.segments for graph in torch_backend.report().graphs]


def shares(a, b):
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


@torch.library.custom_op("tests::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * 3


triple.register_fake(torch.empty_like)
triple.register_autograd(lambda _, grad: triple(grad))


@torch.library.custom_op("tests::increment", mutates_args=("x",))
def increment(x: torch.Tensor) -> None:
    x += 1


def test_the_released_names_remain():
    names = {"Fallback", "Graph", "Report", "backend", "clear_report", "report"}
    assert set(torch_backend.__all__) == names
    compiled(lambda x: torch.special.airy_ai(x.sin()))(torch.ones(2))
    [graph] = torch_backend.report().graphs
    assert isinstance(graph, torch_backend.Graph)
    assert (graph.kind, graph.segments, graph.lowered) == ("inference", 1, 1)
    [fallback] = graph.fallbacks
    assert (fallback.operation, fallback.reason) == (
        "aten.special_airy_ai.default",
        "Tarry has no such operation",
    )


def test_what_tarry_lacks_runs_in_pytorch_and_is_reported(device):
    def function(x):
        return triple(torch.special.zeta(3, x.sin() + 2)).cos() + x.exp()

    check(function, torch.randn(5, device=device, requires_grad=True))
    forward, backward = torch_backend.report().graphs
    assert (forward.kind, forward.segments, backward.kind) == ("forward", 2, "backward")
    assert {"aten.special_zeta.self_scalar", "tests.triple.default"} <= fallbacks()
    assert "1 x tests.triple.default: Tarry has no such operation" in str(forward)


def test_a_fallback_that_needs_nothing_from_tarry_splits_nothing(device):
    check(lambda x: x.sin() + triple(x) + x.cos(), torch.randn(5, device=device))
    assert segments() == [1]


def test_complex_numbers_cross_between_the_two_sides(device):
    def function(x, z):
        return (torch.fft.fft(x * 2).conj() * z).abs() + 1, z.conj() + 1, z.acos()

    x, z = (
        torch.randn(8, device=device),
        torch.randn(8, dtype=torch.cfloat, device=device),
    )
    check(function, x, z)
    assert fallbacks() == {"aten.acos.default"}
    torch.testing.assert_close(compiled(function)(x, z.conj()), function(x, z.conj()))


def test_arguments_that_a_lowering_does_not_take_are_left_to_pytorch(device):
    def function(x, index, small):
        return x.index_add(0, index, x * 2), small == 300

    x, index = torch.tensor(1.5, device=device), torch.tensor([0], device=device)
    check(function, x, index, torch.tensor([44, 45], device=device).byte())
    assert set(torch_backend.report().fallbacks) == {
        ("aten.index_add.default", "a tensor has no axes"),
        ("aten.eq.Scalar", "300 does not fit in uint8"),
    }


def test_a_segment_runs_in_pytorch_for_values_that_tarry_refuses(device):
    def function(x, limit):
        return (x + 1) < limit

    through = compiled(function, dynamic=True)
    x = torch.arange(40, 50, device=device).byte()
    check(function, x, 45, through=through)
    assert_all_in_tarry()
    check(function, x, 301, through=through)
    assert set(torch_backend.report().fallbacks) == {
        ("a segment", "aten.lt.Scalar: 301 does not fit in uint8")
    }


def test_running_out_of_memory_is_pytorchs_error(device):
    function = compiled(lambda x: (x @ x).sin() @ x)
    x = torch.eye(2048 if device == "cuda" else 64, device=device)
    if device == "cuda":
        torch.cuda.empty_cache()
        limit, set_limit = 1.0, torch.cuda.set_per_process_memory_fraction
        set_limit(0.0)
    else:
        limit, set_limit = ta.memory_stats(device).limit, ta.set_memory_limit
        ta.trim_memory(device)
        set_limit(1, device)
    try:
        with pytest.raises(torch.OutOfMemoryError):
            function(x)
    finally:
        set_limit(limit) if device == "cuda" else set_limit(limit, device)
    assert_same(function(x), x.sin(), "result")


@pytest.mark.filterwarnings("ignore:`torch.jit.script_method`")  # PyTorch's own use.
@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimisers_step_compiles(foreach, device):
    ours, theirs = (
        [torch.ones(3, device=device), torch.ones(2, 2, device=device)] for _ in "ab"
    )
    optimisers = [torch.optim.AdamW(p, 0.1, foreach=foreach) for p in (ours, theirs)]
    step = compiled(optimisers[0].step, fullgraph=False)
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        step()
        optimisers[1].step()
    assert_same(ours, theirs, "parameter")
    assert_all_in_tarry()


def test_a_lazily_negated_input_is_read_as_negative(device):
    x = torch.randn(4, dtype=torch.complex64, device=device).conj().imag
    assert_same(compiled(lambda x: x + 1)(x), x + 1, "result")


def test_sizes_and_numbers_that_depend_on_data_work(device):
    def function(x):
        return (x[x.sin() > 0] * 2).sum() + x * x.exp().argmax().item()

    check(function, torch.randn(9, device=device))
    assert "aten._local_scalar_dense.default" in fallbacks()


def test_control_flow_operators_run_in_pytorch(device):
    def function(x):
        return (
            torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (x * 2,)) + 1
        )

    for sign in (1, -1):
        check(function, sign * torch.rand(4, device=device))
    assert fallbacks() == {"cond"}


LAYOUTS = {
    "transposed": lambda x: x.permute(2, 0, 1),
    "gaps": lambda x: x[1:, ::2, 1:4],
    "unaligned": lambda x: x.flatten()[1:61].view(3, 4, 5),
    "broadcast": lambda x: x[0, :, :1].expand(2, -1, 3),
    "overlapping": lambda x: x[0].unfold(1, 3, 1),
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_inputs_may_have_any_strides(layout, device):
    x = LAYOUTS[layout](torch.randn(4, 6, 8, device=device)).detach().requires_grad_()
    check(lambda x: (x * x, x.sum(1), x @ x.mT), x)
    assert_all_in_tarry()


def test_a_channels_last_network_gives_channels_last(device):
    x = torch.randn(2, 4, 6, 6, device=device).to(memory_format=torch.channels_last)
    weight = torch.randn(5, 4, 3, 3, device=device, requires_grad=True)
    y = check(lambda x, weight: F.max_pool2d(F.conv2d(x, weight).relu(), 2), x, weight)
    assert y.is_contiguous(memory_format=torch.channels_last)


def test_saved_images_reach_pytorchs_operations_in_their_own_layout(device):
    def function(x, weight):
        image = F.conv2d(x, weight)
        return F.conv2d(image, weight), torch.special.i0e(image.view(2, -1))

    x, weight = torch.randn(2, 3, 5, 6), torch.randn(3, 3, 2, 2)
    check(
        function, *(t.to(device, torch.float64).requires_grad_() for t in (x, weight))
    )


def test_saved_tensors_may_come_back_in_another_layout(device):
    x = torch.randn(4, 4, device=device, requires_grad=True)
    function = compiled(lambda x: (x @ x).sin())
    expected = gradients((x @ x).sin(), [x])
    assert_same(gradients(function(x), [x]), expected, "gradient")
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: t.mT.contiguous(), lambda t: t.mT
    ):
        y = function(x)
    assert_same(gradients(y, [x]), expected, "gradient")


@pytest.mark.parametrize("training", [False, True])
def test_results_share_memory_as_in_pytorch(training, device):
    def function(x):
        y = x + 1
        return x[1:], y, y.t(), (x * 2)[:, 1], x + 1, x.clone(), torch.ones_like(x)

    x = torch.randn(3, 4, device=device, requires_grad=training)
    got, expected = [x, *compiled(function)(x)], [x, *function(x)]
    assert_same(got, expected, "result")
    assert [[shares(a, b) for a in got] for b in got] == [
        [shares(a, b) for a in expected] for b in expected
    ]
    assert [a.storage_offset() for a in got] == [a.storage_offset() for a in expected]


def test_changing_a_result_changes_no_later_call(device):
    def function(x):
        return torch.arange(9.0, device=x.device).exp().cumsum(0), x.clone()

    x = torch.ones(3, device=device)
    for _ in range(2):
        results = compiled(function)(x)
        assert_same(results, function(torch.ones_like(x)), "result")
        for result in results:
            result.zero_().resize_(1000)


def test_inputs_are_mutated(device):
    def function(x, y, count, cache):
        old = x.clone()
        x.copy_(y)
        y.copy_(old)
        count += 1
        cache[1:3].mul_(x)
        return old * 2, x, cache[0]

    x, y = torch.randn(4, device=device), torch.randn(4, device=device)
    check(function, x, y, torch.tensor(5), torch.randn(4, 4, device=device).t())


def test_mutated_inputs_may_alias_each_other(device):
    def function(a, b):
        a.mul_(2)
        return a + b

    ours, theirs = torch.arange(6.0, device=device), torch.arange(6.0, device=device)
    got = compiled(function)(ours[1:5], ours[2:])
    assert_same((got, ours), (function(theirs[1:5], theirs[2:]), theirs), "result")


def test_mutation_is_seen_by_autograd(device):
    x = torch.ones(3, device=device)
    y = x * torch.ones(3, device=device, requires_grad=True)
    compiled(lambda x: x.add_(1))(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_custom_operator_may_mutate(device):
    def function(x):
        y = x * 2
        increment(y)
        increment(x)
        return y + x

    check(function, torch.randn(3, device=device))


def test_replacing_an_inputs_storage_leaves_the_graph_to_pytorch(device):
    def function(x, y):
        z = x[1:] + 1
        x.data = y * 2
        return z

    check(function, torch.randn(3, device=device), torch.randn(3, device=device))
    assert segments() == [0]


def test_dynamic_shapes_share_one_graph(device):
    def function(x, weight):
        y = F.conv1d(x, weight, stride=2)
        steps = torch.arange(y.shape[-1], device=x.device)
        return (y + steps).mT.flatten(0, 1)[1:] / x.shape[0], y.mT.sin(), y.numel()

    through = compiled(function, dynamic=True)
    weight = torch.randn(4, 2, 3, device=device, requires_grad=True)
    for batch, length in ((5, 13), (7, 20), (5, 13)):
        x = torch.randn(batch, 2, length, device=device, requires_grad=True)
        check(function, x, weight, through=through)
    assert_all_in_tarry()
    assert segments() == [1, 1]


def test_a_changing_number_needs_no_new_trace(device):
    def function(x, step, rate, host_scalar):
        return (x + step) * rate / (rate + 3) - host_scalar

    through = compiled(function, dynamic=True)
    x = torch.randn(5, device=device)
    check(function, x, 2, 0.5, torch.tensor(0.1, dtype=torch.float64), through=through)
    traces = ta.stats().traces
    for i in range(3, 6):
        scalar = torch.tensor(i / 3, dtype=torch.float64)
        check(function, x, i, 1 / i, scalar, through=through)
    assert ta.stats().traces == traces
    assert_all_in_tarry()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_gives_eagers_dtypes(dtype, device):
    def function(x, weight):
        with torch.autocast(device, dtype):
            hidden = F.linear(x, weight)
            return hidden, F.layer_norm(hidden + x, (8,))

    # Small integers, whose products are exact in any order.
    x, weight = torch.randint(-3, 4, (2, 8, 8), device=device).float().unbind()
    eps = torch.finfo(dtype).eps
    hidden, _ = check(
        function, x, weight.clone().requires_grad_(), rtol=eps, atol=8 * eps
    )
    assert hidden.dtype == dtype
    assert_all_in_tarry()


@pytest.mark.skipif(torch.__version__ < "2.9", reason="the flags are new in 2.9")
def test_pytorchs_precision_flags_are_read():
    matmul = torch.backends.cuda.matmul
    before = matmul.fp32_precision
    try:
        assert Settings.current(on_gpu=True) == (False, False, False)
        matmul.fp32_precision = "tf32"
        assert Settings.current(on_gpu=True) == (False, True, False)
        torch.backends.cudnn.conv.fp32_precision = "tf32"
        assert Settings.current(on_gpu=True) == (False, True, True)
        assert Settings.current(on_gpu=False) == (False, False, False)
    finally:
        matmul.fp32_precision = before


BAD_INDICES = {
    "embedding": (lambda x, i: F.embedding(i, x), [-1, 4]),
    "index_select": (lambda x, i: x.index_select(0, i), [-1, 4]),
    "gather": (lambda x, i: x.gather(0, i[None]), [-1, 4]),
    "scatter": (lambda x, i: x.scatter(0, i[None], 1.0), [-1, 4]),
    "index": (lambda x, i: x[i], [-5, 4]),
    "index_put": (lambda x, i: x.index_put((i,), x[0]), [-5, 4]),
    "cross_entropy": (lambda x, i: F.cross_entropy(x[:1], i), [-1, 4]),
}


@pytest.mark.parametrize("name", BAD_INDICES)
def test_an_index_out_of_range_is_an_error(name, device):
    function, bad = BAD_INDICES[name]
    through = compiled(function)
    x, good = torch.randn(4, 4, device=device), torch.tensor([3], device=device)
    for index in bad:
        with pytest.raises(IndexError, match="out of range"):
            through(x, torch.tensor([index], device=device))
            assert device == "cuda", "only a GPU may report it later"
            torch.cuda.synchronize()
            through(x, good)
        check(function, x, good, through=through)
    assert_all_in_tarry()


def test_an_integer_divisor_of_zero_is_an_error_on_the_cpu():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled(lambda a, b: a // b)(torch.tensor([1]), torch.tensor([0]))


def test_dropout_follows_pytorchs_generator_and_its_gradient_has_its_mask(device):
    function = compiled(lambda x: (F.dropout(x, 0.25), F.dropout(x, 0.25)))
    x = torch.ones(40_000, device=device, requires_grad=True)
    torch.manual_seed(1)
    first, second = function(x)
    later, _ = function(x)
    torch.manual_seed(1)
    assert torch.equal(function(x)[0], first)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    for other in (first, second, later):
        both = 0.25 if other is first else 0.25**2
        # Four standard deviations.
        dropped = ((first == 0) & (other == 0)).float().mean().item()
        assert dropped == pytest.approx(both, abs=0.009)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    assert_all_in_tarry()


def test_draws_have_their_distributions(device):
    def function(x):
        return (
            *(torch.rand(x.shape, device=x.device), torch.rand_like(x.bfloat16())),
            *(torch.randn(x.shape, device=x.device), torch.randn_like(x.double())),
            torch.bernoulli(x, 0.3),
        )

    *draws, coins = compiled(function)(torch.empty(20_000, device=device))
    quantiles = torch.linspace(0, 1, len(coins), dtype=torch.float64, device=device)
    for unit in (*draws[:2], *map(torch.special.ndtr, draws[2:])):
        # Kolmogorov and Smirnov's test at 0.1%, and bf16's spacing.
        bound = 1.95 / math.sqrt(len(coins)) + torch.finfo(unit.dtype).eps / 2
        assert (unit.sort().values - quantiles).abs().max() < bound
    assert draws[1].max() < 1
    assert coins.mean().item() == pytest.approx(0.3, abs=0.013)
    assert_all_in_tarry()


def test_eager_random_gives_eagers_draws(device):
    def function(x):
        return F.dropout(x.sin(), 0.5) + torch.rand_like(x)

    x = torch.randn(50, device=device)
    torch.manual_seed(1)
    expected = function(x)
    torch.manual_seed(1)
    assert_same(
        compiled(function, options={"eager_random": True})(x), expected, "result"
    )
    assert fallbacks() == {"aten.native_dropout.default", "aten.rand_like.default"}


def test_checkpointing_recomputes_the_same_mask(device):
    def function(x):
        return checkpoint(lambda x: F.dropout(x, 0.5) * x, x, use_reentrant=False)

    x = torch.ones(200, device=device, requires_grad=True)
    y = compiled(function)(x)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], 2 * y)
    assert 0 < y.count_nonzero() < 200


def test_threads_may_call_at_once_and_in_inference_mode(device):
    function = compiled(lambda x: x * 2 + 1)
    right = []

    def work(value):
        with torch.inference_mode():
            x = torch.full((1000,), value, device=device)
            right.append(all((function(x) == 2 * value + 1).all() for _ in range(100)))

    work(0.0)
    threads = [threading.Thread(target=work, args=(float(i),)) for i in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "fastest"}, "has no mode"),
        ({"options": {"fast": True}}, "no option 'fast', only eager_random"),
        ({"options": {"eager_random": "yes"}}, "True or False"),
    ],
)
def test_an_unknown_setting_is_an_error(settings, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, **settings)(torch.ones(1))


on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)


@on_gpu
def test_work_takes_its_turn_on_the_current_stream(device):
    function = compiled(lambda x: x * 2)
    x = torch.zeros(1 << 20, device=device)
    function(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x.fill_(1)
        assert function(x).sum().item() == 2 << 20


@on_gpu
def test_a_captured_graph_reads_new_data_and_draws_new_numbers(device):
    function = compiled(lambda x: (x @ x, F.dropout(x, 0.5)))
    x = torch.ones(64, 64, device=device)
    function(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        product, dropped = function(x)
    graph.replay()
    first = dropped != 0
    x.fill_(2)
    graph.replay()
    assert (product == 256).all()
    assert not torch.equal(dropped != 0, first)


@on_gpu
def test_tf32_is_used_only_when_pytorch_allows_it(device):
    function = compiled(lambda x: x @ x)
    x = torch.randn(512, 512, device=device)
    errors = []
    for precision in ("tf32", "ieee"):
        torch.backends.cuda.matmul.fp32_precision = precision
        errors.append((function(x) - x.double() @ x.double()).abs().max())
    assert errors[1] < 1e-3
    assert errors[0] > 10 * errors[1] or torch.cuda.get_device_capability() < (8, 0)


@on_gpu
def test_a_graph_may_span_the_cpu_and_a_gpu(device):
    def function(x, y):
        return ((x * 2).to(y.device) + y * x.sum()).cpu() + 1

    check(function, torch.randn(4, requires_grad=True), torch.randn(4, device=device))


@on_gpu
@pytest.mark.parametrize("kernel", ["FLASH", "EFFICIENT", "CUDNN"])
def test_each_fused_attention_kernel_is_lowered(kernel, device):
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("these kernels need compute capability 8.0")
    operands = [
        torch.randn(2, 4, 128, 64, device=device).half().requires_grad_() for _ in "qkv"
    ]
    choice = getattr(torch.nn.attention.SDPBackend, f"{kernel}_ATTENTION")
    with torch.nn.attention.sdpa_kernel(choice):
        torch.compiler.reset()
        check(function, *operands, rtol=1e-2, atol=1e-2)
    assert_all_in_tarry()
