"""Operators that are rewritten into others before the graph reaches Tarry."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import get_decompositions

from ._lowerings import TABLE
from ._lowerings.support import MEAN, NO_REDUCTION

aten = torch.ops.aten

# PyTorch's own rewritings. The operators that models are mostly made of are lowered
# directly, since tracing their parts would slow the first call.
_BY_PYTORCH = [
    "_batch_norm_no_update",
    "_batch_norm_with_update",
    "_batch_norm_with_update_functional",
    "_chunk_cat",
    "_euclidean_dist",
    "_fused_rms_norm",
    "_fused_rms_norm_backward",
    "_log_softmax",
    "_log_softmax_backward_data",
    "_prelu_kernel",
    "_prelu_kernel_backward",
    "_unsafe_masked_index",
    "_unsafe_masked_index_put_accumulate",
    "_upsample_nearest_exact1d",
    "_upsample_nearest_exact2d",
    "_upsample_nearest_exact3d",
    "_weight_norm_interface",
    "addcdiv",
    "addcmul",
    "addr",
    "affine_grid_generator",
    "aminmax",
    "batch_norm_backward",
    "binary_cross_entropy",
    "binary_cross_entropy_backward",
    "binary_cross_entropy_with_logits",
    "block_diag",
    "celu",
    "channel_shuffle",
    "col2im",
    "count_nonzero",
    "cudnn_batch_norm",
    "cudnn_batch_norm_backward",
    "deg2rad",
    "diag_embed",
    "diagonal_backward",
    "dist",
    "elu",
    "elu_backward",
    "eye",
    "frac",
    "glu",
    "glu_backward",
    "hardshrink",
    "hardsigmoid",
    "hardsigmoid_backward",
    "hardswish",
    "hardswish_backward",
    "hardtanh",
    "hardtanh_backward",
    "heaviside",
    "huber_loss",
    "huber_loss_backward",
    "im2col",
    "isneginf",
    "isposinf",
    "leaky_relu",
    "leaky_relu_backward",
    "lerp",
    "linalg_cross",
    "linalg_vector_norm",
    "linspace",
    "log_sigmoid_backward",
    "log_sigmoid_forward",
    "logaddexp2",
    "logit",
    "logit_backward",
    "logspace",
    "mish",
    "mish_backward",
    "mse_loss",
    "mse_loss_backward",
    "mvlgamma",
    "nan_to_num",
    "nansum",
    "native_group_norm",
    "native_group_norm_backward",
    "norm",
    "pixel_shuffle",
    "pixel_unshuffle",
    "rad2deg",
    "renorm",
    "rot90",
    "silu_backward",
    "sinc",
    "smooth_l1_loss",
    "smooth_l1_loss_backward",
    "soft_margin_loss",
    "soft_margin_loss_backward",
    "softplus",
    "softplus_backward",
    "softshrink",
    "special_entr",
    "special_xlog1py",
    "std",
    "std_mean",
    "take",
    "threshold",
    "trace",
    "upsample_bicubic2d",
    "upsample_bilinear2d",
    "upsample_linear1d",
    "upsample_nearest1d",
    "upsample_nearest2d",
    "upsample_nearest3d",
    "upsample_trilinear3d",
    "xlogy",
]

# Each has an operator such as aten.permute_copy.
_VIEWS = [
    "alias",
    "as_strided",
    "diagonal",
    "expand",
    "narrow",
    "permute",
    "select",
    "slice",
    "split",
    "split_with_sizes",
    "squeeze",
    "t",
    "transpose",
    "unbind",
    "unfold",
    "unsqueeze",
    "view",
]

# Optimisers apply these to lists of tensors, as aten._foreach_add and so on.
_FOR_EACH = [
    "abs",
    "acos",
    "add",
    "addcdiv",
    "addcmul",
    "asin",
    "atan",
    "ceil",
    "clamp_max",
    "clamp_min",
    "cos",
    "cosh",
    "div",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "frac",
    "lerp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "max",
    "maximum",
    "minimum",
    "mul",
    "neg",
    "pow",
    "reciprocal",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "sub",
    "tan",
    "tanh",
    "trunc",
]


@functools.cache
def table() -> dict[Any, Callable[..., Any]]:
    found = get_decompositions(
        [getattr(aten, name) for name in _BY_PYTORCH if hasattr(aten, name)]
    )
    rules = {op: rule for op, rule in found.items() if op not in TABLE}
    for op in (aten.nll_loss_backward, aten.nll_loss2d_backward):
        rules[op.default] = _nll_loss_backward
    for name in _VIEWS:
        copies, views = getattr(aten, f"{name}_copy"), getattr(aten, name)
        for overload in set(copies.overloads()) & set(views.overloads()):
            view = getattr(views, overload)
            rules[getattr(copies, overload)] = functools.partial(_copy_of, view)
    rules |= {
        aten._foreach_copy.default: lambda xs, ys, *_: list(map(aten.copy, xs, ys)),
        aten._foreach_zero.default: lambda xs: list(map(torch.zeros_like, xs)),
        aten._foreach_norm.Scalar: lambda xs, ord=2, dtype=None: [
            torch.linalg.vector_norm(x, ord, dtype=dtype) for x in xs
        ],
        aten.addbmm.default: lambda x, a, b, **factors: torch.addmm(
            x, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors
        ),
        aten.vdot.default: lambda a, b: torch.dot(a.conj(), b),
    }
    for name in _FOR_EACH:
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            # A tensor given to these holds a number for each item.
            packed = name.startswith("addc") and overload == "Tensor"
            if not packed and not overload.endswith("out"):
                rules[getattr(packet, overload)] = functools.partial(_for_each, name)
    return rules


def _copy_of(view: Any, *args: Any, **kwargs: Any) -> Any:
    return torch.utils._pytree.tree_map(
        lambda x: x.clone(memory_format=torch.contiguous_format), view(*args, **kwargs)
    )


def _for_each(name: str, *args: Any, **kwargs: Any) -> list[torch.Tensor]:
    count = next(len(arg) for arg in args if isinstance(arg, list | tuple))
    columns = (a if isinstance(a, list | tuple) else [a] * count for a in args)
    # Unlike maximum and minimum, clamps take numbers.
    name = {"maximum": "clamp_min", "minimum": "clamp_max"}.get(name, name)
    function = getattr(torch, name)
    return [
        function(*row[:3], value=row[3]) if row[3:] else function(*row, **kwargs)
        for row in zip(*columns, strict=True)
    ]


def _nll_loss_backward(
    grad: torch.Tensor,
    x: torch.Tensor,
    target: torch.Tensor,
    weight: torch.Tensor | None,
    reduction: int,
    ignored: int,
    total: torch.Tensor,
) -> torch.Tensor:
    """Unlike the operator it does not read `x`, which then need not be saved."""
    axis = min(1, x.ndim - 1)
    labels = target.reshape(*x.shape[:axis], 1, *x.shape[axis + 1 :]).long()
    counts = labels != ignored
    grad = grad.to(torch.promote_types(x.dtype, torch.float32))
    if reduction == NO_REDUCTION:
        grad = grad.reshape(labels.shape)
    elif reduction == MEAN:
        grad = grad / total
    if weight is not None:
        grad = grad * weight[labels.where(counts, 0)]
    classes = torch.arange(x.shape[axis], device=x.device)
    chosen = classes.reshape(-1, *[1] * (x.ndim - 1 - axis)) == labels
    return torch.where(chosen & counts, -grad, 0).to(x.dtype)
