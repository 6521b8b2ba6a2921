"""More programs of the same kinds, with other sizes, masks and reductions."""

from typing import Any

from bench.products.declare import logsumexp, narrow, softmax, wide, workload
from bench.products.workloads import causal

SMALL_HEADS = "bf16[16,12,1024,64]"
WIDE_HEADS = "bf16[2,8,4096,256]"
HEADS = "bf16[2,16,4096,128]"


@workload(q=SMALL_HEADS, k=SMALL_HEADS, v=SMALL_HEADS)
def attention_unmasked_64(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return narrow(xp, softmax(xp, wide(xp, q @ k.mT) / 8)) @ v


@workload(q=WIDE_HEADS, k=WIDE_HEADS, v=WIDE_HEADS)
def attention_causal_256(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return causal(xp, q, k, v)


@workload(grad=3, q=SMALL_HEADS, k=SMALL_HEADS, v=SMALL_HEADS, dy=SMALL_HEADS)
def attention_training_64(xp: Any, q: Any, k: Any, v: Any, dy: Any) -> Any:
    return xp.sum(wide(xp, causal(xp, q, k, v)) * wide(xp, dy))


@workload(q=HEADS, k=HEADS, v=HEADS, slope="f32[16,1,1] uniform(0.01, 0.5)")
def attention_alibi_documents(xp: Any, q: Any, k: Any, v: Any, slope: Any) -> Any:
    i = xp.arange(q.shape[-2])
    behind = i[:, None] - i
    seen = (behind >= 0) & (i[:, None] // 1000 == i // 1000)
    scores = wide(xp, q @ k.mT) * 0.09 - slope * wide(xp, behind)
    return narrow(xp, softmax(xp, xp.where(seen, scores, -xp.inf))) @ v


@workload(q=HEADS, k=HEADS, v=HEADS)
def attention_large_fill(xp: Any, q: Any, k: Any, v: Any) -> Any:
    i = xp.arange(q.shape[-2])
    scores = xp.where(i[:, None] >= i, wide(xp, q @ k.mT) * 128**-0.5, -1e30)
    return narrow(xp, softmax(xp, scores)) @ v


@workload(q=HEADS, k=HEADS, v=HEADS)
def attention_sigmoid(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return narrow(xp, 1 / (1 + xp.exp(8 - wide(xp, q @ k.mT) * 0.09))) @ v


@workload(x="f16[1048576,64]", centres="f16[1000,64]")
def kmeans_assignment(xp: Any, x: Any, centres: Any) -> Any:
    c = wide(xp, centres)
    return xp.argmin(xp.sum(c * c, axis=-1) - 2 * wide(xp, x @ centres.mT), axis=-1)


@workload(
    x="bf16[8192,2048]",
    w="bf16[50257,2048] normal(0.02)",
    label="i64[8192,1] randint(0, 50257)",
)
def vocabulary_loss(xp: Any, x: Any, w: Any, label: Any) -> Any:
    logits = wide(xp, x @ w.mT)
    return xp.mean(logsumexp(xp, logits) - xp.take_along_axis(logits, label, axis=-1))


@workload(grad=2, a="bf16[16384,128] normal(0.1)", b="bf16[16384,128] normal(0.1)")
def contrastive_training(xp: Any, a: Any, b: Any) -> Any:
    logits = wide(xp, a @ b.mT) * 10
    return xp.mean(logsumexp(xp, logits)) + xp.mean(logsumexp(xp, logits.mT))


@workload(x="bf16[32768,768]", w="bf16[3072,768] normal(0.03)", bias="bf16[3072]")
def exact_gelu_layer(xp: Any, x: Any, w: Any, bias: Any) -> Any:
    h = wide(xp, x @ w.mT) + wide(xp, bias)
    return narrow(xp, 0.5 * h * (1 + xp.erf(h * 0.70710678)))


def dequantised(xp: Any, x: Any, codes: Any, scale: Any) -> Any:
    return x @ xp.reshape(narrow(xp, codes) * scale, (codes.shape[0], -1)).mT


INT8 = "i8[14336,64,64] randint(-127, 128)"
INT8_SCALE = "bf16[14336,64,1] uniform(0.001, 0.002)"


@workload(x="bf16[1,4096]", codes=INT8, scale=INT8_SCALE)
def int8_projection_1(xp: Any, x: Any, codes: Any, scale: Any) -> Any:
    return dequantised(xp, x, codes, scale)


@workload(x="bf16[64,4096]", codes=INT8, scale=INT8_SCALE)
def int8_projection_64(xp: Any, x: Any, codes: Any, scale: Any) -> Any:
    return dequantised(xp, x, codes, scale)


@workload(
    a="e4m3[8192,8192]", b="e4m3[8192,8192]", scale="f32[8192] uniform(0.01, 0.02)"
)
def fp8_scaled_product(xp: Any, a: Any, b: Any, scale: Any) -> Any:
    return narrow(xp, wide(xp, narrow(xp, a) @ narrow(xp, b).mT) * scale)
