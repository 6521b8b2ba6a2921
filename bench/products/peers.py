"""A workload in PyTorch and in JAX, and the hand-written kernels that do its job."""

import functools
import types
from collections.abc import Callable
from typing import Any

import jax
import torch
from torch.nn.attention import SDPBackend, flex_attention, sdpa_kernel

from bench.products.declare import Function, Workload

Call = Callable[[], Any]


_TORCH = types.SimpleNamespace(
    **{
        name: getattr(torch, name)
        for name in ("inf", "float32", "bfloat16", "erf", "exp", "log", "rsqrt", "tanh")
    },
    arange=lambda count: torch.arange(count, device="cuda"),
    argmin=lambda x, axis: x.argmin(axis),
    astype=lambda x, dtype: x.to(dtype),
    max=lambda x, axis, keepdims: x.amax(axis, keepdims),
    mean=lambda x, axis=None, keepdims=False: x.mean(axis, keepdims),
    reshape=torch.reshape,
    stack=lambda parts, axis: torch.stack(parts, axis),
    sum=lambda x, axis=None, keepdims=False: x.sum(axis, keepdims),
    take_along_axis=lambda x, index, axis: x.gather(axis, index),
    top_k=torch.topk,
    where=torch.where,
)


def _torch_call(function: Function, tensors: list[torch.Tensor], grad: int) -> Call:
    if not grad:
        return functools.partial(function, *tensors)
    leaves = [x.detach().requires_grad_() for x in tensors[:grad]]

    def call() -> Any:
        loss = function(*leaves, *tensors[grad:])
        return loss.detach(), torch.autograd.grad(loss, leaves)

    return call


def compiled_by_torch(workload: Workload, tensors: list[torch.Tensor]) -> Call:
    function = torch.compile(lambda *x: workload.function(_TORCH, *x), fullgraph=True)
    return _torch_call(function, tensors, workload.grad)


def compiled_by_jax(workload: Workload, tensors: list[torch.Tensor]) -> Call:
    extras = {name: getattr(jax.lax, name) for name in ("erf", "rsqrt", "top_k")}
    xp = types.SimpleNamespace(**vars(jax.numpy) | extras)
    function: Function = functools.partial(workload.function, xp)
    if workload.grad:
        function = jax.value_and_grad(function, tuple(range(workload.grad)))
    arrays = [
        jax.numpy.from_dlpack(x.int() if x.dtype == torch.int64 else x) for x in tensors
    ]
    return functools.partial(jax.jit(function), *arrays)


def _cudnn(q: Any, k: Any, v: Any, causal: bool = True) -> Any:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, is_causal=causal
        )


def _cudnn_training(*tensors: torch.Tensor) -> Call:
    loss = torch.compile(lambda out, dy: (out.float() * dy.float()).sum())
    return _torch_call(lambda q, k, v, dy: loss(_cudnn(q, k, v), dy), [*tensors], 3)


def _flex(q: Any, k: Any, v: Any, sees: Function, change: Function | None) -> Call:
    """The mask's blocks are found once, outside the timed call."""
    blocks = flex_attention.create_block_mask(
        sees, q.shape[0], None, q.shape[2], k.shape[2]
    )
    attend = torch.compile(flex_attention.flex_attention)
    return lambda: attend(q, k, v, change, blocks, enable_gqa=True)


def _window_softcap(q: Any, k: Any, v: Any) -> Call:
    return _flex(
        q.flatten(1, 2),
        k[:, :, 0],
        v[:, :, 0],
        sees=lambda _b, _h, i, j: (i >= j) & (i - j < 1024),
        change=lambda score, *_: 30 * torch.tanh(score / 30),
    )


def _decode(q: Any, k: Any, v: Any, length: Any) -> Call:
    lengths = length.flatten()
    heads = q.flatten(1, 2)[:, :, None]
    return _flex(heads, k, v, lambda b, _h, _i, j: j < lengths[b], None)


def _int4(x: Any, packed: Any, scale: Any) -> Call:
    swapped = (packed << 4 | packed >> 4).flatten(1)
    weights = torch.ops.aten._convert_weight_to_int4pack(swapped, 8)
    scales = (
        torch.cat([scale, torch.zeros_like(scale)], -1).transpose(0, 1).contiguous()
    )
    rows = x.flatten(1)
    return lambda: torch.ops.aten._weight_int4pack_mm(rows, weights, x.shape[2], scales)


def _fp8(a: Any, b: Any, scale: Any) -> Call:
    ones = torch.ones(a.shape[0], 1, device="cuda")
    return lambda: torch._scaled_mm(a, b.T, ones, scale[None], out_dtype=torch.bfloat16)


SPECIALISTS: dict[str, Callable[..., Call]] = {
    "attention_causal": lambda *x: lambda: _cudnn(*x),
    "attention_training": _cudnn_training,
    "attention_window_softcap": _window_softcap,
    "attention_decode": _decode,
    "int4_projection": _int4,
    "attention_unmasked_64": lambda q, k, v: lambda: _cudnn(q, k, v, causal=False),
    "attention_causal_256": lambda *x: lambda: _cudnn(*x),
    "attention_training_64": _cudnn_training,
    "attention_large_fill": lambda *x: lambda: _cudnn(*x),
    "fp8_scaled_product": _fp8,
}
