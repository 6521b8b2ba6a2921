"""The `nn` functions of program text, as a PyTorch user would call them."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    layout: str = "channels_first",
    **options: Any,
) -> Tensor:
    """Two spatial axes only. The permutations copy nothing."""
    if layout == "channels_first":
        return functional.conv2d(x, weight, bias, **options)
    x, weight = x.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2)
    return functional.conv2d(x, weight, bias, **options).permute(0, 2, 3, 1)


def _attention(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def _lstm(x: Tensor, weights: Sequence[Tensor]) -> Any:
    layers, hidden = len(weights) // 4, weights[1].shape[1]
    zeros = x.new_zeros(layers, x.shape[1], hidden)
    return torch.lstm(x, (zeros, zeros), weights, True, layers, 0, False, False, False)


NAMESPACE = SimpleNamespace(
    conv=_conv,
    gelu=functional.gelu,
    linear=functional.linear,
    lstm=_lstm,
    relu=functional.relu,
    scaled_dot_product_attention=_attention,
)
