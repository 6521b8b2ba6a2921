"""The table of lowerings_test. A parameter's name picks its value from `inputs`.

Gradients are compared for the f64 inputs. The others check dtypes and special values.
"""

import math

import torch
import torch.nn.functional as F

aten = torch.ops.aten
prims = torch.ops.prims


def inputs():
    generator = torch.Generator().manual_seed(0)

    def normal(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64)

    def integers(high, *shape):
        return torch.randint(high, shape, generator=generator)

    differentiated = {
        "x": normal(4, 6),
        "y": normal(4, 6),
        "unit": normal(4, 6).sigmoid(),
        "row": normal(6),
        "other_row": normal(6),
        "scalar": normal(),
        "matrix": normal(6, 6),
        "cube": normal(3, 4, 6),
        "empty": normal(0, 6),
        "image": normal(2, 6, 7, 8),
        "volume": normal(1, 6, 4, 5, 6),
        "kernel": normal(6, 3, 3, 2),
        "q": normal(2, 4, 5, 8),
        "k": normal(2, 4, 5, 8),
        "v": normal(2, 4, 5, 8),
    }
    specials = [0.0, -0.0, 1, -1, 0.5, -2.5, 1.5, 7, math.inf, -math.inf, math.nan]
    return {name: x.requires_grad_() for name, x in differentiated.items()} | {
        "special": torch.tensor(specials),
        "f32": normal(4, 6).float(),
        "f16": normal(4, 6).half(),
        "bf16": normal(4, 6).bfloat16(),
        "f64_scalar": normal(),
        "i64": integers(19, 4, 6) - 9,
        "i32": (integers(19, 4, 6) - 9).int(),
        "i8": (integers(256, 4, 6) - 128).char(),
        "u8": integers(256, 4, 6).byte(),
        "i64_scalar": torch.tensor(3),
        "mask": normal(4, 6) > 0,
        "other_mask": normal(4, 6) > 0,
        "index": torch.tensor([3, 0, 3, 1]),
        "distinct": torch.tensor([[2, 0, 5], [1, 4, 3]]),
        "pixels": integers(6, 2, 7, 8),
        "mean": normal(6),
        "variance": normal(6).exp(),
    }


UNARY = [
    "acos",
    "asin",
    "atan",
    "atanh",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "reciprocal",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "asinh",
    "sigmoid",
    "abs",
    "neg",
    "relu",
    "ceil",
    "floor",
    "round",
    "trunc",
    "sign",
    "sgn",
    "frac",
]
COMPARISONS = [torch.eq, torch.ne, torch.lt, torch.le, torch.gt, torch.ge]
BITWISE = [torch.bitwise_and, torch.bitwise_or, torch.bitwise_xor]
SHIFTS = [torch.bitwise_left_shift, torch.bitwise_right_shift]
LOGICAL = [torch.logical_and, torch.logical_or, torch.logical_xor]
EXPONENTS = [0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7]
REDUCTIONS = ["none", "mean", "sum"]


def assigned(x, place, value):
    x = x.clone()
    x[place] = value
    return x


def batch_norm_training(image, row, other_row, mean, variance):
    return F.batch_norm(image, mean, variance, row, other_row, True, 0.3, 1e-3)


attend = F.scaled_dot_product_attention

CASES = {
    # Elementwise.
    "unary": lambda special: [getattr(torch, f)(special) for f in (*UNARY, "acosh")],
    "unary gradients": lambda unit: [
        getattr(torch, f)(unit)
        for f in ("tanh", "sigmoid", "relu", "abs", "sqrt", "erf")
    ],
    "unary of integers": lambda i32, mask: (
        *(i32.exp(), i32.reciprocal(), i32.sigmoid(), i32.abs(), i32.relu(), -i32),
        *(i32.floor(), i32.round(), i32.sign(), ~i32, ~mask, mask.sign(), mask.cos()),
    ),
    "tests": lambda special, i8: [
        f(x)
        for f in (torch.isinf, torch.isnan, torch.signbit, torch.logical_not)
        for x in (special, i8)
    ],
    "binary": lambda special: [
        f(special[:, None], special)
        for f in (
            *(torch.add, torch.sub, torch.mul, torch.div, torch.pow, torch.atan2),
            *(
                torch.hypot,
                torch.logaddexp,
                torch.maximum,
                torch.minimum,
                torch.copysign,
            ),
            *(torch.fmod, torch.remainder, torch.floor_divide, *COMPARISONS, *LOGICAL),
        )
    ],
    "arithmetic": lambda x, row: (
        *(
            x + row,
            x.add(row, alpha=2.5),
            x.sub(row, alpha=-3),
            2 - x,
            x * row,
            x / row,
        ),
        *(torch.rsub(x, row, alpha=2), x.add(2, alpha=3), 3 / x),
    ),
    "scalar overloads": lambda i32, f32: (
        *(
            aten.add.Scalar(i32, 2.5),
            aten.sub.Scalar(i32, 2, 3),
            aten.mul.Scalar(i32, 2),
        ),
        *(aten.div.Scalar(i32, 2), aten.div.Scalar_mode(i32, 2, rounding_mode="floor")),
        *(aten.floor_divide.Scalar(i32, 3), aten.copysign.Scalar(f32, -0.0)),
        *(aten.remainder.Scalar_Tensor(5, f32), aten.zero(f32)),
    ),
    "promotion": lambda f16, bf16, f32, i64, i8, u8, mask, f64_scalar, i64_scalar: (
        *(f16 + bf16, f16 * i64, i8 + u8, i8 * 2.5, mask + 1, mask * 1.5, i64 / i8),
        *(f32 + f64_scalar, f16 * f64_scalar, i8 + i64_scalar, i8 * f64_scalar),
        *(
            f64_scalar + i64_scalar,
            mask + i64_scalar,
            u8 + u8,
            i8 * i8,
            f16 * 1e5 * 1e-5,
        ),
        *(torch.where(mask, f16, f64_scalar), torch.where(mask, i8, 2.5), bf16 * 0.1),
        *(torch.cat([i8, u8]), torch.stack([f16, i64]), torch.maximum(i8, f16)),
    ),
    "bools": lambda mask, other_mask: (
        *(mask + other_mask, mask * other_mask, mask / other_mask, mask + True),
        *(
            torch.maximum(mask, other_mask),
            mask < other_mask,
            mask.sum(),
            mask.cumsum(1),
        ),
        *(f(mask, other_mask) for f in BITWISE),
    ),
    "comparisons with numbers": lambda i8, bf16, f64_scalar, mask: (
        *(f(i8, 2.5) for f in COMPARISONS),
        *(bf16.round() * 0.1 == 0.1, bf16 > f64_scalar, mask == 1, mask < 2),
    ),
    "bits": lambda i32, u8: (
        *(f(i32, u8) for f in BITWISE),
        *(f(i32, 5) for f in (*BITWISE, *SHIFTS)),
        *(f(i32, u8 % 40) for f in SHIFTS),
        *(i32 << 3, i32 >> 1, i32 << (u8 & 7), i32 >> (u8 & 7)),
    ),
    "division": lambda i32, f32: [
        result
        for x in (i32, f32 * 5)
        for d in (3, -2, 1.5)
        for result in (x // d, x % d, x.fmod(d), x.div(d, rounding_mode="trunc"))
    ],
    "powers": lambda special, i32: (
        *(special**e for e in EXPONENTS),
        *(i32**2, i32**0, i32**0.5, 2**special, 2 ** i32.abs(), i32**i32),
    ),
    "clamps": lambda x, y, special, i32: (
        *(
            x.clamp(-0.5, 0.5),
            x.clamp(y, None),
            special.clamp(1, -1),
            i32.clamp(max=2.5),
        ),
        *(x.clamp_min(0.1), x.clamp_max(0.1), x.clamp_min(y), x.clamp_max(y)),
    ),
    "choices": lambda x, y, mask, scalar, i8: (
        *(torch.where(mask, x, y), x.masked_fill(mask, -math.inf)),
        *(x.masked_fill(mask[0], scalar), i8.masked_fill(mask, 2.7)),
    ),
    "conversions": lambda f32, i64, special: (
        *((f32 * 50).int(), (f32 * 30).char(), (i64 * 99).byte(), special.bool()),
        *(f32.half(), i64.bfloat16(), f32.view(torch.int32) + 1),
        prims.convert_element_type(f32, torch.float64),
        prims.fma(f32, f32, i64),
    ),
    "dropout's gradient": lambda f16, mask: aten.native_dropout_backward(
        f16, mask, 1.25
    ),
    "gelu and silu": lambda x: (F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x)),
    "decomposed activations": lambda x, row: (
        *(F.elu(x), F.leaky_relu(x), F.hardswish(x), F.hardsigmoid(x), F.relu6(x)),
        *(F.softplus(x), F.mish(x), F.glu(x), F.logsigmoid(x), F.prelu(x, row)),
    ),
    "decomposed arithmetic": lambda x, y, unit, special: (
        *(x.addcmul(y, unit, value=2), x.addcdiv(y, unit), x.lerp(y, 0.3)),
        *(special.nan_to_num(), x.norm(dim=1), x.std(0), F.normalize(x)),
    ),
    "lists": lambda f32, bf16, f64_scalar: [
        (
            *(torch._foreach_add(xs, xs, alpha=2), torch._foreach_mul(xs, f64_scalar)),
            *(torch._foreach_addcmul(xs, xs, xs, [2, 0.5]), torch._foreach_pow(2, xs)),
            torch._foreach_maximum(xs, 0.5),
            torch._foreach_lerp(xs, [-x for x in xs], 0.25),
        )
        for xs in [[f32, bf16.float()[0]]]
    ],
    # Views and copies. A product keeps a view from being left to PyTorch.
    "reshaping": lambda cube, scalar: [
        2 * view
        for view in (
            *(
                cube.view(-1, 8),
                cube.permute(2, 0, -2),
                cube.transpose(0, -1),
                cube[0].t(),
            ),
            *(cube.mT.reshape(9, 8), cube.unsqueeze(-1), cube[:1, :, :1].squeeze()),
            *(
                cube[:1].squeeze(0),
                cube[:1].squeeze((0, 1)),
                cube.squeeze(1),
                scalar.t(),
            ),
            *(cube[:, :1].expand(2, -1, 5, -1), cube.detach(), aten.alias(cube)),
            (cube.detach() + 1).mT.as_strided((3, 5), (2, 7), 4),
            cube.unfold(1, 3, 1),
        )
    ],
    "slicing": lambda cube, f32: [
        2 * view
        for view in (
            *(cube[1:, ::2, -4:99], cube[-1], cube[:, 3:1], *cube.split(4, -1)),
            *(*cube.split([1, 3], 1), *cube.unbind(0), cube.diagonal(1, 2, 0)),
            *(
                f32.unfold(1, 3, 2),
                *f32.unsafe_split(3),
                *f32.unsafe_split_with_sizes([3, 1]),
            ),
        )
    ],
    "joining": lambda x, y, empty: (
        *(torch.cat([x, y], -1), torch.cat([empty, x]), torch.stack([x, y], -1)),
        torch.cat([x, torch.tensor([], device=x.device)], 1),
    ),
    "rearranging": lambda cube: (
        *(cube.flip(0, -1), cube.roll(2), cube.roll((1, -2), (0, 2)), cube.tril(1)),
        *(
            cube.triu(-1),
            cube.repeat(2, 1, 2, 1),
            cube.mT.contiguous(),
            cube.mT.clone(),
        ),
    ),
    "padding": lambda image, cube, volume: (
        *(F.pad(image, (1, 2, -1, 3), value=2.5), F.pad(image, (0, -2))),
        *(
            F.pad(x, (2, 1, 0, 3, 1, 1)[: 2 * x.ndim - 4], mode)
            for x in (cube, image, volume)
            for mode in ("reflect", "replicate")
        ),
    ),
    "assigning": lambda x, row, i32: (
        *(assigned(x, 1, row), assigned(x, slice(1, None, 2), row), assigned(x, -1, 3)),
        *(assigned(i32, 0, row.detach() * 4), x.clone().fill_(2)),
    ),
    "creation": lambda f16: [
        made + 1
        for d in [f16.device]
        for made in (
            *(torch.zeros(2, device=d), torch.ones(2, 3, device=d), f16.new_zeros(3)),
            *(torch.full((2,), 7, device=d), f16.new_ones(()), f16.new_full((2,), 0.1)),
            *(torch.zeros_like(f16.t()), torch.ones_like(f16, dtype=torch.int8)),
            *(torch.full_like(f16, 2), torch.empty(3, device=d).fill_(1)),
            *(torch.empty_like(f16).zero_(), f16.new_empty(2).zero_()),
            torch.empty_strided((2, 3), (1, 2), device=d).fill_(2),
            *(torch.scalar_tensor(2, device=d), torch.eye(3, device=d)),
        )
    ],
    "ranges": lambda f32: [
        *(
            torch.arange(*bounds, device=f32.device)
            for bounds in [(5,), (2, 9), (9, 0, -2), (0, 1, 0.3), (2.5,), (3, 3)]
        ),
        prims.iota(
            4,
            start=1,
            step=3,
            dtype=torch.int32,
            device=f32.device,
            requires_grad=False,
        ),
    ],
    # Reductions.
    "sums": lambda cube, scalar, empty: (
        *(
            cube.sum(),
            cube.sum((0, -1), True),
            cube.mean(),
            cube.mean(1),
            scalar.sum(0),
        ),
        *(
            empty.sum(0),
            empty.mean(0),
            cube.sum([]),
            cube.logsumexp(-1),
            cube.cumsum(1),
        ),
    ),
    "accumulators": lambda u8, f32, f16, bf16: (
        *(u8.sum(), u8.sum(0, dtype=torch.uint8), (f32 * 3).sum(dtype=torch.int32)),
        *(
            u8.prod(1),
            f32.prod(),
            f16.mean(0),
            bf16.sum(),
            f32.mean(dtype=torch.float64),
        ),
        *(
            u8.cumsum(0),
            f32.cumprod(1),
            u8.any(0),
            u8.all(),
            f32.any(),
            u8.all(1, True),
        ),
        *(aten.any.dims(u8, []), aten.all.dims(u8, [0, 1])),
    ),
    "extremes": lambda x, special, i8, mask: (
        *(
            x.max(),
            x.min(),
            x.amax(0),
            x.amin((0, 1), True),
            *x.max(1),
            *x.min(0, True),
        ),
        *(special.max(), special.argmax(), special.argmin(), (i8 // 99).argmax(1)),
        *(i8.argmin(keepdim=True), *mask.max(1)),
    ),
    "variance": lambda cube: (
        *(cube.var(), cube.var((0, 2), correction=0, keepdim=True)),
        *torch.var_mean(cube, 1, correction=2),
    ),
    "sorting": lambda x, special, i8: (
        *(*x.sort(0), *special.sort(descending=True, stable=True)),
        *(
            *(i8 // 99).sort(stable=True, descending=True),
            *x.topk(2),
            *x.topk(3, 0, False),
        ),
    ),
    # Indexing.
    "indexing": lambda cube, index, distinct: (
        *(cube[:, index], cube[:, index - 4, index], cube[index - 1, :, index]),
        *(
            cube[..., distinct],
            cube.index_select(1, index),
            cube[0].gather(1, distinct),
        ),
    ),
    "index_put": lambda x, y, row, index, mask, distinct: (
        *(
            assigned(x, index[1:], row),
            assigned(x, mask, 2),
            assigned(x, mask[:, 0], 1),
        ),
        x.index_put((index - 4,), y, accumulate=True),
        assigned(x, (slice(None), distinct), -1),
    ),
    "scatters": lambda x, y, index, distinct: (
        *(x.scatter(1, distinct, y.detach()), x.scatter(1, distinct, 2.5)),
        *(x.scatter_add(0, distinct % 2, y[:2, :3]), x.index_add(0, index, y, alpha=2)),
        *(x.index_copy(0, index[1:], y[1:]), x.index_fill(1, index - 2, 3)),
        x.index_fill(0, index, y.detach()[0, 0]),
    ),
    "embedding": lambda matrix, index, distinct: (
        *(
            F.embedding(distinct, matrix),
            F.embedding(index.int(), matrix, padding_idx=3),
        ),
        F.embedding(index, matrix, scale_grad_by_freq=True),
    ),
    # Layers.
    "products": lambda x, matrix, row, cube: (
        *(x @ matrix, x @ row, row @ row, cube @ cube.mT, F.linear(cube, matrix, row)),
        torch.addmm(row, x, matrix, beta=0.5, alpha=-2),
        torch.addmv(x[:, 0], x, matrix[:, 0], beta=2, alpha=0.5),
        torch.addmm(row.detach() * math.nan, x, matrix, beta=0),
        torch.baddbmm(row, cube.mT, cube, alpha=2),
    ),
    "convolutions": lambda image, kernel, row: (
        F.conv2d(image, kernel, row, (2, 1), (1, 2), (1, 2), groups=2),
        F.conv2d(image[:, :3], kernel, padding=1, stride=3),
        F.conv1d(image[:, :3, 0], kernel[..., 0], row),
        F.conv3d(image[:, None], kernel[:, None], stride=2),
        F.conv_transpose2d(image, kernel, row, 2, 1, (1, 0), groups=2),
    ),
    "softmax": lambda cube, scalar, special: (
        *(cube.softmax(1), cube.log_softmax(-1), scalar.softmax(0)),
        *(special[:, None].expand(-1, 2).softmax(1), special[:10].neg().log_softmax(0)),
        aten._safe_softmax(special[:, None].expand(-1, 2), 1),
    ),
    "layer norm": lambda cube, row, other_row, x: (
        *(
            F.layer_norm(cube, (6,), row, other_row),
            F.layer_norm(cube, (4, 6), x, eps=0.1),
        ),
        F.layer_norm(x, (4, 6)),
    ),
    "batch norm in training": batch_norm_training,
    "batch norm": lambda image, x, row, other_row, mean, variance: (
        F.batch_norm(image, mean, variance, row, other_row),
        F.batch_norm(x, mean, variance),
        F.batch_norm(x, None, None, row, training=True),
    ),
    "decomposed norms": lambda image, row, other_row, x: (
        *(F.group_norm(image, 2, row, other_row), F.instance_norm(image)),
        F.rms_norm(x, (6,), row),
    ),
    "max pooling": lambda image, volume: (
        *F.max_pool2d(image, 3, 2, 1, return_indices=True),
        F.max_pool2d(image[0], (2, 3), dilation=(2, 1), ceil_mode=True),
        *F.max_pool2d(image.round(), 2, 1, return_indices=True),
        *F.max_pool3d(volume, 2, (1, 2, 3), 1, return_indices=True),
    ),
    "max pooling of special values": lambda special: F.max_pool2d(
        special[9:].repeat_interleave(3).expand(1, 2, 6),
        (1, 3),
        1,
        (0, 1),
        return_indices=True,
    ),
    "average pooling": lambda image, volume: (
        *(F.avg_pool2d(image, 2), F.avg_pool2d(image[0], 3, 2, 1, True, False)),
        *(F.avg_pool3d(volume, (2, 3, 1), 1), F.adaptive_avg_pool2d(image, (3, 4))),
        F.adaptive_avg_pool3d(volume, (2, 2, 4)),
    ),
    "resizing": lambda image: (
        F.interpolate(image, scale_factor=2),
        F.interpolate(image, (5, 11), mode="bilinear"),
        F.pixel_shuffle(image[:, :4], 2),
    ),
    "class losses": lambda x, index, variance, image, pixels, row: (
        *(
            F.cross_entropy(x, index, variance, ignore_index=0, reduction=r)
            for r in REDUCTIONS
        ),
        *(F.nll_loss(image, pixels, reduction=r) for r in ("none", "mean")),
        *(F.nll_loss(row, index[0], reduction="none"), F.nll_loss(x, index * 0 - 100)),
        F.cross_entropy(x, index, label_smoothing=0.1),
    ),
    "decomposed losses": lambda x, y, unit: (
        *(F.mse_loss(x, y), F.smooth_l1_loss(x, y), F.huber_loss(x, y)),
        F.binary_cross_entropy_with_logits(x, unit),
    ),
    "attention": lambda q, k, v: (
        *(attend(q, k, v), attend(q, k, v, is_causal=True, scale=0.7)),
        attend(q[:, :, :3], k, v, is_causal=True),
        attend(q, k[:, :2], v[:, :2], enable_gqa=True),
    ),
    "masked attention": lambda q, k, v, matrix: (
        attend(q, k, v, matrix.detach()[:5, :5]),
        attend(q, k, v, (matrix[:5, :5] > 0).tril(-1)),  # Some queries see no key.
        attend(q, k, v, matrix[:5, :5]),
    ),
    "attention under a checkpoint": lambda q, k, v: torch.utils.checkpoint.checkpoint(
        lambda *x: attend(*x, is_causal=True).sin(), q, k, v, use_reentrant=False
    ),
    "copies of views": lambda x: (
        torch.permute_copy(x, (1, 0)),
        torch.expand_copy(x, (2, 4, 6)),
        *torch.unbind_copy(x),
        torch.diagonal_copy(x, 1),
    ),
    "as_strided_scatter": lambda x, y: (
        torch.as_strided_scatter(x * 2, y[:2, :3], (2, 3), (1, 2), 5),
        torch.as_strided_scatter(x * 2, y[:2, :3], (2, 3), (9, 2), 1),
    ),
    "reducing scatters": lambda x, y, distinct, index: [
        reduced
        for how in ("prod", "mean", "amax", "amin")
        for own in (True, False)
        for reduced in (
            x.scatter_reduce(1, distinct % 3, y[:2, :3], how, include_self=own),
            x.index_reduce(0, index, y, how, include_self=own),
        )
    ],
    "put": lambda x, row, distinct: (
        x.put(distinct, row),
        x.put(distinct // 2, row, True),
    ),
    "searches": lambda f32, special, i64, distinct: (
        torch.searchsorted(f32.sort().values, f32.flip(0)),
        torch.searchsorted(special, special, right=True, sorter=special.argsort()),
        torch.searchsorted(i64[0].sort().values, 2.5),
        torch.bucketize(i64, i64[0].sort().values, right=True, out_int32=True),
        torch.bucketize(0.5, f32[0].sort().values),
        *(
            torch.isin(i64, distinct),
            torch.isin(i64, 3, invert=True),
            torch.isin(2, i64),
        ),
        torch.histc(special, 5, -2.5, 7),
    ),
    "ranks": lambda x, special: (
        *(
            x.median(),
            x.nanmedian(),
            *x.median(1),
            *x.nanmedian(0, True),
            *x.kthvalue(2),
        ),
        *(special.median(), special.nanmedian(), *special.cummax(0), *x.cummin(1)),
    ),
    "adaptive max pools": lambda image, volume: (
        *F.adaptive_max_pool2d(image, (3, 5), True),
        *F.adaptive_max_pool3d(volume, (3, 2, 7), True),
    ),
    "unpools": lambda image, volume: (
        F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2),
        F.max_unpool3d(*F.max_pool3d(volume[..., :4, :], 2, return_indices=True), 2),
    ),
    "bags": lambda x, row, distinct, index: [
        *(
            F.embedding_bag(
                distinct.flatten(), x.T, index.sort().values * 2, mode=mode, **options
            )
            for mode in ("sum", "mean", "max")
            for options in ({}, {"padding_idx": 5, "include_last_offset": True})
        ),
        F.embedding_bag(distinct, x.T, mode="sum", per_sample_weights=row.view(2, 3)),
        F.embedding_bag(distinct, x.T.detach()),
    ],
    "sgn": lambda x: x.sgn() * x,
    "patches": lambda image: F.fold(
        F.unfold(image, 3, padding=1), (7, 8), 3, padding=1
    ),
    "complex arithmetic": lambda x, y, unit: [
        torch.view_as_real(z) if z.is_complex() else z
        for a, b in [(torch.complex(x, y), torch.polar(unit, x))]
        for z in (
            *(
                a * b.conj() + 2j,
                a / b - x,
                a.exp().sum(0),
                a @ b.mH,
                a.abs(),
                a.angle(),
            ),
            *(a.sgn(), a.conj_physical(), x.angle(), a.sqrt().log().sin()),
            torch.view_as_complex(x.view(4, 3, 2)) * b[:, :3],
        )
    ],
    "more functions": lambda special, f32: (
        *(
            special.fmax(special.flip(0)),
            special.fmin(special.flip(0)),
            special.digamma(),
        ),
        *(
            special.nextafter(special.flip(0)),
            f32.round(decimals=1),
            (f32 * 99).round(decimals=-1),
        ),
        torch.empty_permuted((2, 3), (1, 0), device=f32.device).isnan().sum() < 0,
    ),
    "a gradient of zeros": lambda q: q.sgn(),
    "grouped products": lambda bf16, index: [
        torch._grouped_mm(a, b, (index.sort().values * 8 + 8).int())
        for rows in [bf16.sign().repeat(8, 4)[:, :16]]
        for stack in [bf16.sign().repeat(16, 4)[:, :8].reshape(4, 16, 8)]
        for a, b in [(rows, stack), (rows.T, rows), (stack.mT, rows.T)]
    ],
}
