"""Programs around matrix products, as a user writes them: plain array code, with no
named attention or loss."""

from typing import Any

from bench.products.declare import logsumexp, narrow, softmax, wide, workload

HEADS = "bf16[4,16,4096,128]"


def causal(xp: Any, q: Any, k: Any, v: Any) -> Any:
    i = xp.arange(q.shape[-2])
    scores = xp.where(
        i[:, None] >= i, wide(xp, q @ k.mT) * q.shape[-1] ** -0.5, -xp.inf
    )
    return narrow(xp, softmax(xp, scores)) @ v


@workload(q=HEADS, k=HEADS, v=HEADS)
def attention_causal(xp: Any, q: Any, k: Any, v: Any) -> Any:
    return causal(xp, q, k, v)


@workload(grad=3, q=HEADS, k=HEADS, v=HEADS, dy=HEADS)
def attention_training(xp: Any, q: Any, k: Any, v: Any, dy: Any) -> Any:
    return xp.sum(wide(xp, causal(xp, q, k, v)) * wide(xp, dy))


@workload(q="bf16[2,4,4,8192,128]", k="bf16[2,4,1,8192,128]", v="bf16[2,4,1,8192,128]")
def attention_window_softcap(xp: Any, q: Any, k: Any, v: Any) -> Any:
    i = xp.arange(q.shape[-2])
    behind = i[:, None] - i
    scores = 30 * xp.tanh(wide(xp, q @ k.mT) * (q.shape[-1] ** -0.5 / 30))
    return (
        narrow(
            xp, softmax(xp, xp.where((behind >= 0) & (behind < 1024), scores, -xp.inf))
        )
        @ v
    )


@workload(
    q="bf16[32,8,4,128]",
    k="bf16[32,8,8192,128]",
    v="bf16[32,8,8192,128]",
    length="i32[32,1,1,1] randint(2048, 8192)",
)
def attention_decode(xp: Any, q: Any, k: Any, v: Any, length: Any) -> Any:
    scores = wide(xp, q @ k.mT) * q.shape[-1] ** -0.5
    return (
        narrow(
            xp, softmax(xp, xp.where(xp.arange(k.shape[-2]) < length, scores, -xp.inf))
        )
        @ v
    )


@workload(
    grad=2,
    x="bf16[16384,1024]",
    w="bf16[131072,1024] normal(0.03)",
    label="i64[16384,1] randint(0, 128)",
)
def linear_cross_entropy(xp: Any, x: Any, w: Any, label: Any) -> Any:
    logits = wide(xp, x @ w.mT)
    return xp.mean(logsumexp(xp, logits) - xp.take_along_axis(logits, label, axis=-1))


@workload(
    x="bf16[16384,1024]",
    scale="bf16[1024]",
    gate="bf16[4096,1024] normal(0.03)",
    up="bf16[4096,1024] normal(0.03)",
)
def norm_gated_projection(xp: Any, x: Any, scale: Any, gate: Any, up: Any) -> Any:
    f = wide(xp, x)
    h = narrow(xp, f * xp.rsqrt(xp.mean(f * f, axis=-1, keepdims=True) + 1e-6)) * scale
    g = wide(xp, h @ gate.mT)
    return narrow(xp, g / (1 + xp.exp(-g)) * wide(xp, h @ up.mT))


@workload(
    x="bf16[16,64,128]",
    packed="u8[28672,64,64] randint(0, 256)",
    scale="bf16[28672,64,1] uniform(0.001, 0.002)",
)
def int4_projection(xp: Any, x: Any, packed: Any, scale: Any) -> Any:
    nibbles = xp.reshape(
        xp.stack([packed & 15, packed >> 4], axis=-1), (*packed.shape[:2], -1)
    )
    w = (narrow(xp, nibbles) - 8) * scale
    return xp.reshape(x, (x.shape[0], -1)) @ xp.reshape(w, (w.shape[0], -1)).mT


@workload(queries="f16[4096,128]", points="f16[262144,128]")
def nearest_neighbours(xp: Any, queries: Any, points: Any) -> Any:
    p = wide(xp, points)
    return xp.top_k(2 * wide(xp, queries @ points.mT) - xp.sum(p * p, axis=-1), 10)


@workload(
    x="f16[32768,64] normal(0.125)",
    y="f16[65536,64] normal(0.125)",
    weight="f32[65536]",
)
def kernel_sum(xp: Any, x: Any, y: Any, weight: Any) -> Any:
    a, b = wide(xp, x), wide(xp, y)
    distance = (
        xp.sum(a * a, axis=-1, keepdims=True)
        + xp.sum(b * b, axis=-1)
        - 2 * wide(xp, x @ y.mT)
    )
    return xp.sum(xp.exp(-distance) * weight, axis=-1)


@workload(logits="f32[256,131072]")
def top_k_probabilities(xp: Any, logits: Any) -> Any:
    values, places = xp.top_k(logits, 50)
    return softmax(xp, values), places
