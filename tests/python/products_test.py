"""Plain array code around products, at sizes that are tiled or cut in blocks."""

import re

import numpy as np
import pytest
import tarry as ta
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less


def drawn(seed, *shape, dtype=ta.bfloat16, scale=1.0):
    x = ta.random.normal(shape, None, 0, scale, ta.random.key(seed)).astype(dtype)
    ta.eval(x)
    return x


def wide(x):
    return x if x.dtype == ta.float64 else x.astype(ta.float32)


def softmax(x):
    e = ta.exp(x - ta.max(x, axis=-1, keepdims=True))
    return e / ta.sum(e, axis=-1, keepdims=True)


def logsumexp(x):
    top = ta.max(x, axis=-1, keepdims=True)
    return top + ta.log(ta.sum(ta.exp(x - top), axis=-1, keepdims=True))


def positions(q, k):
    return ta.arange(q.shape[-2])[:, None], ta.arange(k.shape[-2])


def causal(q, k, v):
    i, j = positions(q, k)
    scores = ta.where(i >= j, wide(q @ k.mT) * 0.125, -ta.inf)
    return softmax(scores).astype(v.dtype) @ v


def capped_window(q, k, v):
    i, j = positions(q, k)
    scores = 20 * ta.tanh(wide(q @ k.mT) / 100)
    return softmax(ta.where(abs(i - j) < 100, scores, -ta.inf)).astype(v.dtype) @ v


def all_in_halves(q, k, v):
    return softmax(q @ k.mT * 0.125) @ v


def library_softmax(q, k, v):
    return ta.nn.softmax(wide(q @ k.mT) * 0.125, -1).astype(v.dtype) @ v


def by_einsum(q, k, v):
    q, k, v = (ta.moveaxis(x, -3, -2) for x in (q, k, v))
    weights = softmax(wide(ta.einsum("bqhd,bkhd->bhqk", q, k)) * 0.125)
    return ta.einsum("bhqk,bkhd->bqhd", weights.astype(v.dtype), v)


def keys_first(q, k, v):
    scores = wide(k @ q.mT) * 0.125
    e = ta.exp(scores - ta.max(scores, axis=-2, keepdims=True))
    return (v.mT @ (e / ta.sum(e, axis=-2, keepdims=True)).astype(v.dtype)).mT


def grouped(q, k, v):
    batch, heads, *rest = q.shape
    groups = q.reshape(batch, 2, heads // 2, *rest)
    return causal(groups, k[:, :2, None], v[:, :2, None])


def merged_heads(q, k, v):
    shape = (*q.shape[:-1], k.shape[-2])
    q, k, v = (x.reshape(-1, *x.shape[2:]) for x in (q, k, v))
    weights = softmax(wide(q @ k.mT).reshape(shape) * 0.125)
    return weights.astype(v.dtype).reshape(-1, *shape[2:]) @ v


def relative_bias(q, k, v):
    i, j = positions(q, k)
    table = ta.cos(ta.arange(64).astype(wide(q).dtype))
    scores = wide(q @ k.mT) * 0.125 + table[ta.clip(i - j, -32, 31) + 32]
    return softmax(scores).astype(v.dtype) @ v


def squared_relu(q, k, v):
    weights = ta.maximum(wide(q @ k.mT), 0) ** 2
    return (weights / ta.sum(weights, axis=-1, keepdims=True)).astype(v.dtype) @ v


def difference_of_two(q, k, v):
    def half(part):
        return softmax(wide(q[..., part] @ k[..., part].mT) * 0.2).astype(v.dtype) @ v

    return half(slice(32)) - 0.5 * half(slice(32, 64))


def named(q, k, v):
    odd = (x[..., :44] for x in (q, k, v))
    return ta.nn.scaled_dot_product_attention(*odd, causal=True)


def large_fill(q, k, v):
    i, j = positions(q, k)
    scores = ta.where(i >= j, wide(q @ k.mT) * 0.125, -1e9)
    return softmax(scores).astype(v.dtype) @ v


def added_fill(q, k, v):
    i, j = positions(q, k)
    mask = (abs(i - j) > 200).astype(q.dtype) * -1e4
    return ta.nn.softmax(q @ k.mT / 8 + mask, -1) @ v


ATTENTIONS = [
    causal,
    large_fill,
    added_fill,
    capped_window,
    all_in_halves,
    library_softmax,
    by_einsum,
    keys_first,
    grouped,
    merged_heads,
    relative_bias,
    squared_relu,
    difference_of_two,
    named,
]


def with_gradients(function):
    def loss(*arrays):
        return ta.sum(ta.sin(wide(function(*arrays))))

    return lambda *arrays: ta.grad(loss, tuple(range(len(arrays))))(*arrays)


def with_tangent(function):
    return lambda q, k, v: ta.jvp(function, (q, k, v), (v, q, k))[1]


MODES = {"value": lambda f: f, "grad": with_gradients, "jvp": with_tangent}


def plan(function, *arrays, target="sm_90"):
    return ta.explain(ta.compile(function), *arrays, target=target)


def largest_store(text):
    """The most elements that any step of a plan stores."""
    stores = re.findall(r"stores(.*?)traffic", text, re.DOTALL)
    shapes = re.findall(r"\[([\d, ]+)\]", " ".join(stores))
    return max(int(np.prod([int(n) for n in shape.split(",")])) for shape in shapes)


def heads(length, dtype=ta.bfloat16):
    return [drawn(i, 2, 8, length, 64, dtype=dtype) for i in range(3)]


def errors(results, truths):
    def listed(x):
        return x if isinstance(x, tuple) else (x,)

    return np.array(
        [
            float(ta.sqrt(ta.mean((x.astype(ta.float64) - truth) ** 2)))
            for x, truth in zip(listed(results), listed(truths), strict=True)
        ]
    )


def assert_as_accurate_as_unfused(function, *arrays):
    def doubled(x):
        return x.astype(ta.float64) if ta.isdtype(x.dtype, "real floating") else x

    truths = function(*map(doubled, arrays))
    fused = ta.compile(function)(*arrays)
    with ta.Scope(ta.Math.strict):
        unfused = errors(function(*arrays), truths)
    assert_array_less(errors(fused, truths), 1.25 * unfused)


@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("function", ATTENTIONS)
def test_attention_never_stores_its_scores(function, mode, target):
    arrays = [ta.zeros((2, 8, 4096, 64), ta.bfloat16) for _ in range(3)]
    text = plan(MODES[mode](function), *arrays, target=target)
    if (function, mode) == (named, "jvp"):
        # Its rule multiplies in f32, so it runs in blocks.
        assert largest_store(text) <= 2**26
    else:
        assert "tiles" in text
        assert largest_store(text) <= 4 * arrays[0].size


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("function", ATTENTIONS)
def test_attention_is_as_accurate_as_unfused(gpu, function, mode):
    with ta.Scope(gpu):
        assert_as_accurate_as_unfused(MODES[mode](function), *heads(1500))


def test_masks_skip_tiles_and_training_is_three_tiled_kernels():
    arrays = [ta.zeros((4, 16, 4096, 128), ta.bfloat16) for _ in range(3)]
    assert plan(with_gradients(causal), *arrays).count("skipping masked tiles") == 3


def test_results_repeat_bit_for_bit(gpu):
    with ta.Scope(gpu):
        arrays = heads(2000)
        function = ta.compile(with_gradients(causal))
        first = function(*arrays)
        for _ in range(8):
            again = function(*(x.copy() for x in arrays))
            assert all(ta.all(a == b) for a, b in zip(first, again, strict=True))


@pytest.mark.parametrize("fill", [-np.inf, -1e9, -3.4e38])
def test_a_row_that_is_all_masked_gives_what_the_program_says(gpu, fill):
    def attend(q, k, v, lengths):
        seen = ta.arange(k.shape[-2]) < lengths
        return softmax(ta.where(seen, wide(q @ k.mT), fill)).astype(v.dtype) @ v

    with ta.Scope(gpu):
        q, k, v = heads(2048)
        lengths = ta.asarray([0, 1]).reshape(2, 1, 1, 1)
        assert "tiles" in plan(attend, q, k, v, lengths, target="")
        out, v = (np.asarray(wide(x)) for x in (attend(q, k, v, lengths), v))
    assert_array_equal(out[1], np.broadcast_to(v[1, :, :1], out[1].shape))
    blind = v[0].mean(-2, keepdims=True) if np.isfinite(fill) else np.nan
    assert_allclose(out[0], np.broadcast_to(blind, out[0].shape), atol=5e-4)


@pytest.mark.parametrize("fill", [-1e4, -1e9, -3.4e38])
@pytest.mark.parametrize("size", [1, 2.0**10, 2.0**100])
def test_a_large_fill_counts_wherever_scores_come_near_it(gpu, fill, size):
    def attend(q, k, v):
        i, j = positions(q, k)
        # The first rows see only padding, so they attend to later keys too.
        padded = wide(q @ k.mT) + ta.where(j < 300, fill, 0)
        return softmax(ta.where(i >= j, padded, fill)).astype(v.dtype) @ v

    with ta.Scope(gpu):
        v = heads(2048)[0]
        arrays = ta.full_like(v, size), ta.full_like(v, -1), v
        assert "skipping masked tiles" in plan(attend, *arrays, target="")
        got = np.asarray(wide(ta.compile(attend)(*arrays)))
        with ta.Scope(ta.Math.strict):
            expected = np.asarray(wide(attend(*arrays)))
    assert_allclose(got, expected, rtol=0.02, atol=1e-4)


def test_scores_that_are_huge_or_nan(gpu):
    with ta.Scope(gpu):
        q, k, v = heads(2048)
        q = q * 1e6
        q[0, 0, 5, 0] = np.nan
        out = np.asarray(wide(causal(q, k, v)))
        best = wide(q[1, 0]) @ wide(k[1, 0]).mT
        i, j = positions(q, k)
        chosen = wide(v[1, 0])[ta.argmax(ta.where(i >= j, best, -ta.inf), axis=-1)]
        assert (out[1, 0] == np.asarray(chosen)).all(-1).mean() > 0.999
    assert np.argwhere(np.isnan(out).any(-1)).tolist() == [[0, 0, 5]]


def cross_entropy(x, w, label):
    logits = wide(x @ w.mT)
    return ta.mean(logsumexp(logits) - ta.take_along_axis(logits, label, axis=-1))


def cross_entropy_gradients(x, w, label):
    return ta.grad(cross_entropy, (0, 1))(x, w, label)


@pytest.mark.parametrize("target", ["cpu", "sm_75", "sm_90"])
@pytest.mark.parametrize("dtype", [ta.bfloat16, ta.float32, ta.float64])
def test_memory_is_linear_where_tiles_cannot_serve(target, dtype):
    x, w = ta.zeros((8, 16384, 512), dtype), ta.zeros((65536, 512), dtype)
    label = ta.zeros((8, 16384, 1), ta.int64)
    text = plan(cross_entropy_gradients, x, w, label, target=target)
    assert largest_store(text) <= 4 * (x.size + w.size)
    q = ta.zeros((2, 65536, 64), dtype)
    assert (
        largest_store(plan(with_gradients(causal), q, q + 1, q + 2, target=target))
        < 2**27
    )


def test_a_loss_in_blocks_adds_to_its_sums_in_place():
    x, w = ta.zeros((16384, 1024), ta.bfloat16), ta.zeros((131072, 1024), ta.bfloat16)
    text = plan(cross_entropy_gradients, x, w, ta.zeros((16384, 1), ta.int64))
    assert re.search(r"f32\[131072, 1024\]: overwritten", text)


def test_a_loss_in_blocks_has_the_gradients_of_the_whole(each_device):
    rows, classes = (
        (4500, 5000) if ta.default_device().name == "cpu" else (17000, 20000)
    )
    x, w = drawn(0, rows, 24, dtype=ta.float64), drawn(1, classes, 24, dtype=ta.float64)
    label = ta.random.integers((rows, 1), 0, classes, key=ta.random.key(2))
    assert "loop" in plan(cross_entropy_gradients, x, w, label, target="")
    of_x, of_w = map(np.asarray, ta.compile(cross_entropy_gradients)(x, w, label))
    x, w = np.asarray(x), np.asarray(w)
    slopes = np.exp(x @ w.T)
    slopes /= slopes.sum(-1, keepdims=True)
    slopes[np.arange(rows), np.asarray(label)[:, 0]] -= 1
    assert_allclose(of_x, slopes @ w / rows, atol=1e-15)
    assert_allclose(of_w, slopes.T @ x / rows, atol=1e-15)


@pytest.mark.parametrize("depth", [64, 1024])
def test_a_loss_over_many_classes(gpu, depth):
    with ta.Scope(gpu):
        x, w = drawn(0, 4, 2100, depth), drawn(1, 33333, depth, scale=depth**-0.5)
        label = ta.random.integers((4, 2100, 1), -33333, 33333, key=ta.random.key(2))
        assert_as_accurate_as_unfused(cross_entropy_gradients, x, w, label)
        assert_as_accurate_as_unfused(lambda x, w: logsumexp(wide(x @ w.mT)), x, w)
        label[3, 7, 0] = 33333
        with pytest.raises(ta.IndexError):
            float(cross_entropy(x, w, label))


@pytest.mark.parametrize("k", [1, 10, 100])
def test_nearest_neighbours_are_those_of_a_stable_sort(gpu, k):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, (n, 48)).astype(np.float32) for n in (700, 100_001))
    expected = np.argsort(-(2 * a @ b.T - (b * b).sum(-1)), -1, kind="stable")[:, :k]

    def search(x, y):
        return ta.top_k(2 * wide(x @ y.mT) - ta.sum(wide(y) ** 2, axis=-1), k)[1]

    x, y = (ta.asarray(z, ta.float16, device=gpu) for z in (a, b))
    assert k > 10 or "tiles" in plan(search, x, y, target="")
    assert_array_equal(search(x, y), expected)


def int4(x, packed, scale):
    codes = ta.stack([packed & 15, packed >> 4], axis=-1).reshape(*scale.shape[:2], -1)
    return x @ ((codes.astype(x.dtype) - 8) * scale).reshape(len(scale), -1).mT


@pytest.mark.parametrize("group", [32, 128, 4096])
@pytest.mark.parametrize("batch", [1, 2, 17, 64])
def test_quantised_weights_are_read_packed(batch, group):
    x = ta.zeros((batch, 4096), ta.bfloat16)
    packed = ta.zeros((8192, 4096 // group, group // 2), ta.uint8)
    scale = ta.zeros((8192, 4096 // group, 1), ta.bfloat16)
    text = plan(int4, x, packed, scale)
    assert batch == 1 or "computed in registers" in text
    assert largest_store(text) <= packed.size // 4


@pytest.mark.parametrize("dtype", [ta.float16, ta.bfloat16])
@pytest.mark.parametrize("batch", [1, 5, 64])
def test_quantised_weights_give_exact_sums(gpu, batch, dtype):
    rng = np.random.default_rng(0)
    x = rng.integers(-2, 3, (batch, 4160)).astype(np.float32)
    packed = rng.integers(0, 256, (8200, 65, 32), np.uint8)
    scale = 2.0 ** rng.integers(-1, 2, (8200, 65, 1))
    codes = np.stack([packed & 15, packed >> 4], -1).reshape(8200, 65, 64)
    with ta.Scope(gpu):
        expected = ta.asarray(x @ ((codes - 8.0) * scale).reshape(8200, -1).T, dtype)
        got = int4(ta.asarray(x, dtype), ta.asarray(packed), ta.asarray(scale, dtype))
        assert batch == 1 or "tiles" in ta.explain(got)
        assert ta.all(got == expected)


@pytest.mark.parametrize("dtype", [ta.int8, ta.uint8, ta.int32, ta.uint32])
def test_integer_products_wrap_as_in_numpy(each_device, dtype):
    rng = np.random.default_rng(0)
    a, b = (
        rng.integers(0, 2**32, s).astype(dtype.name) for s in ((520, 700), (700, 530))
    )
    x, y = ta.asarray(a), ta.asarray(b)
    assert_array_equal(x @ y, a @ b)
    assert_array_equal(
        x.astype(ta.int32) @ y.astype(ta.int32), a.astype(np.int32) @ b.astype(np.int32)
    )


def test_a_lone_product_stays_a_library_call():
    a = ta.zeros((8192, 8192), ta.bfloat16)
    assert "tiles" not in plan(lambda x, y: x @ y.mT, a, a + 1)
    assert "tiles" not in plan(lambda x, y: ta.maximum(x @ y + y[0], 0), a, a + 1)


def test_a_product_in_f64_of_widened_halves_is_not_tiled():
    a = ta.zeros((8192, 64), ta.bfloat16)
    assert "tiles" not in plan(
        lambda x: logsumexp((y := x.astype(ta.float64)) @ y.mT), a
    )


def gated(x, gate, up):
    g = wide(x @ gate.mT)
    return (g / (1 + ta.exp(-g)) * wide(x @ up.mT)).astype(x.dtype)


def test_a_gate_over_two_products_is_one_kernel(gpu):
    with ta.Scope(gpu):
        arrays = (
            drawn(0, 16000, 512),
            *(drawn(i, 4096, 512, scale=0.05) for i in (1, 2)),
        )
        assert plan(gated, *arrays).startswith("1 kernel for")
        assert_as_accurate_as_unfused(gated, *arrays)


def test_strict_math_keeps_every_rounding():
    with ta.Scope(ta.Math.strict):
        assert "tiles" not in plan(causal, *(ta.zeros((8, 4096, 64), ta.float16),) * 3)
