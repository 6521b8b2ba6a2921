"""Functions of `nn`, and their gradients, against PyTorch's or their formulas."""

import numpy as np
import pytest
import tarry as ta
import torch
import torch.nn.functional as F
from tarry import nn

pytestmark = pytest.mark.usefixtures("on_device")


@pytest.fixture
def on_device(device):
    with ta.Scope(device):
        yield


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64).numpy()


def agree(ours, theirs, *values, atol=1e-10):
    tensors = [torch.tensor(x, requires_grad=True) for x in values]
    wanted = theirs(*tensors)
    weights = normal(*wanted.shape)
    slopes = torch.autograd.grad(
        wanted, tensors, torch.tensor(weights), materialize_grads=True
    )
    y, pullback = ta.vjp(lambda xs: ours(*xs), list(values))
    for a, b in zip([y, *pullback(weights)], [wanted.detach(), *slopes], strict=True):
        np.testing.assert_allclose(np.asarray(a), b.numpy(), 0, atol, strict=True)


def in_both_layouts(ours, theirs, x, *rest, **options):
    def turned(x, *rest):
        return ta.moveaxis(
            ours(ta.moveaxis(x, 1, -1), *rest, layout="channels_last"), -1, 1
        )

    agree(ours, theirs, x, *rest, **options)
    agree(turned, theirs, x, *rest, **options)


SHAPES = {1: (2, 3, 9), 2: (2, 3, 7, 10), 3: (2, 2, 4, 5, 6)}


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    "mode, shape",
    [(m, SHAPES[2]) for m in ("linear", "nearest", "cubic")]
    + [("linear", SHAPES[3]), ("linear", (1, 2, 1, 4))],
)
def test_grid_sample(mode, shape, padding, align):
    rank = len(shape) - 2
    name = mode if mode == "nearest" else f"bi{mode}"
    in_both_layouts(
        lambda x, grid, **k: nn.grid_sample(x, grid, mode, padding, align, **k),
        lambda x, grid: F.grid_sample(x, grid, name, padding, align),
        normal(*shape),
        1.5 * normal(shape[0], *[3, 4, 2][:rank], rank),
    )


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("rank", [2, 3])
def test_affine_grid(rank, align):
    agree(
        lambda theta: nn.affine_grid(theta, SHAPES[rank], align),
        lambda theta: F.affine_grid(theta, SHAPES[rank], align),
        normal(2, rank, rank + 1),
    )


@pytest.mark.parametrize(
    "to", [(3, 4), (12, 23), (7, 5), (1, 20), (0.6, 1.75), (2.0, 0.35)]
)
@pytest.mark.parametrize(
    "mode, options",
    [
        ("nearest", {}),
        ("nearest_exact", {}),
        *(
            (m, o)
            for m in ("linear", "cubic")
            for o in ({}, {"align_corners": True}, {"antialias": True})
        ),
    ],
)
def test_resizing(mode, options, to):
    by_factor = isinstance(to[0], float)
    name = mode.replace("_", "-") if "nearest" in mode else f"bi{mode}"
    in_both_layouts(
        lambda x, **k: (nn.rescale if by_factor else nn.resize)(
            x, to, mode, **options, **k
        ),
        lambda x: F.interpolate(
            x, *((None, to) if by_factor else (to, None)), name, **options
        ),
        normal(*SHAPES[2]),
    )


@pytest.mark.parametrize("rank", SHAPES)
def test_unpooling_puts_each_maximum_back(rank):
    pool, unpool = (getattr(F, f"max_{name}{rank}d") for name in ("pool", "unpool"))
    size = SHAPES[rank][2:]
    in_both_layouts(
        lambda x, **k: nn.max_unpool(
            *nn.max_pool_with_indices(x, 2, padding=1, **k), size, **k
        ),
        lambda x: unpool(
            *pool(x, 2, padding=1, return_indices=True), 2, padding=1, output_size=size
        ),
        normal(*SHAPES[rank]),
    )


def test_indices_are_the_first_greatest_and_never_padding():
    x = normal(*SHAPES[2]).round()
    x[0, 0], x[1, 1, 2, 3] = -np.inf, np.nan
    options = {"stride": 2, "padding": 1, "dilation": (1, 2), "ceil_mode": True}
    wanted = F.max_pool2d(torch.tensor(x), 3, return_indices=True, **options)
    for a, b in zip(nn.max_pool_with_indices(x, 3, **options), wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b.numpy(), strict=True)


@pytest.mark.parametrize("with_padding", [False, True])
def test_dilated_average_pooling(with_padding):
    def theirs(x):
        def sums(x):
            return F.conv2d(x, x.new_ones(3, 1, 3, 3), None, 2, 1, (2, 3), 3)

        return sums(x) / (9 if with_padding else sums(torch.ones_like(x)))

    in_both_layouts(
        lambda x, **k: nn.avg_pool(
            x, 3, 2, 1, False, with_padding, dilation=(2, 3), **k
        ),
        theirs,
        normal(*SHAPES[2]),
    )


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_pooling_across_channels(kind):
    in_both_layouts(
        lambda x, **k: getattr(nn, f"channel_{kind}_pool")(x, 3, 2, 1, **k),
        lambda x: getattr(F, f"{kind}_pool3d")(x, (3, 1, 1), (2, 1, 1), (1, 0, 0)),
        normal(2, 7, 3, 4),
    )


def test_norms_within_a_map():
    def mean(x, with_padding):
        return F.avg_pool2d(x, (3, 5), 1, (1, 2), count_include_pad=with_padding)

    def contrast(x):
        d = x - mean(x, False)
        return d / (mean(d * d, False) + 0.01).sqrt()

    x = normal(*SHAPES[2])
    in_both_layouts(
        lambda x, **k: nn.local_contrast_norm(x, (3, 5), 0.01, **k), contrast, x
    )
    in_both_layouts(
        lambda x, **k: nn.spatial_response_norm(x, (3, 5), 0.5, 0.7, 2, **k),
        lambda x: x / (2 + 0.5 * mean(x * x, True)) ** 0.7,
        x,
    )


@pytest.mark.parametrize("name", ["rnn", "gru", "lstm"])
def test_sequences_of_different_lengths_match_packed_ones(name):
    module = getattr(torch.nn, name.upper())(3, 4, 2, bidirectional=True).double()
    names = [name for name, _ in module.named_parameters()]
    lengths = [2, 5, 1]
    padding = np.where(np.arange(5)[:, None] >= lengths, np.nan, 0)[..., None]

    def ours(x, *weights):
        parts = getattr(nn, name)(
            x + padding, weights, bidirectional=True, lengths=lengths
        )
        return ta.concat(parts, axis=None)

    def theirs(x, *weights):
        packed = torch.nn.utils.rnn.pack_padded_sequence(
            x, lengths, enforce_sorted=False
        )
        y, states = torch.func.functional_call(
            module, dict(zip(names, weights, strict=True)), (packed,)
        )
        parts = (
            torch.nn.utils.rnn.pad_packed_sequence(y)[0],
            *(states if name == "lstm" else [states]),
        )
        return torch.cat([part.flatten() for part in parts])

    agree(
        ours,
        theirs,
        normal(5, 3, 3),
        *(w.detach().numpy() for w in module.parameters()),
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("blank", [0, 4])
def test_ctc(blank, reduction):
    # With repeats, an empty target, padding that is no label, and too few frames.
    targets = np.array([[1, 1, 2, 3], [3, 2, -7, 99], [0, 0, 0, 0], [2, 2, 2, 1]])
    lengths = [12, 7, 3, 5], [4, 2, 0, 4]
    agree(
        lambda x: nn.ctc_loss(
            nn.log_softmax(x), targets, *lengths, blank, reduction, True
        ),
        lambda x: F.ctc_loss(
            x.log_softmax(-1),
            torch.tensor(targets).clamp(0, 4),
            *lengths,
            blank,
            reduction,
            True,
        ),
        3 * normal(12, 4, 5),
    )


def test_ctc_keeps_its_digits_over_a_long_input_in_f32():
    x, targets = torch.randn(400, 2, 30).log_softmax(-1), torch.randint(1, 30, (2, 60))
    lengths = [400, 50], [60, 60]
    ours = nn.ctc_loss(x.numpy(), targets.numpy(), *lengths, reduction="none")
    wanted = F.ctc_loss(x.double(), targets, *lengths, reduction="none")
    assert wanted[1] == np.inf
    np.testing.assert_allclose(np.asarray(ours), wanted.numpy(), 1e-5)


@pytest.mark.parametrize("p", [1, 2])
def test_the_multi_class_hinge(p):
    labels, weight = np.array([0, 4, 2, 2]), normal(5) ** 2
    agree(
        lambda x: nn.multi_margin_loss(x, labels, p, 0.7, weight),
        lambda x: F.multi_margin_loss(
            x, torch.tensor(labels), p, 0.7, torch.tensor(weight)
        ),
        normal(4, 5),
    )


def test_the_gaussian_divergence():
    def gaussian(mean, log_variance):
        return torch.distributions.Normal(mean, (log_variance / 2).exp())

    agree(
        lambda a, b, c, d: nn.gaussian_kl_div(a, b, "none", c, d),
        lambda a, b, c, d: torch.distributions.kl_divergence(
            gaussian(a, b), gaussian(c, d)
        ),
        *(normal(*shape) for shape in [(3, 4), (3, 4), (4,), ()]),
    )


def test_sinkhorns_iteration_is_the_one_on_scalings():
    def theirs(x, y, cost):
        a, b, kernel = x.softmax(-1), y.softmax(-1), (-cost / 0.5).exp()
        v = b
        for _ in range(7):
            v = b / ((a / (v @ kernel.T)) @ kernel)
        return (a / (v @ kernel.T) * (v @ (kernel * cost).T)).sum(-1)

    agree(
        lambda x, y, cost: nn.wasserstein_loss(
            nn.softmax(x), nn.softmax(y), cost, 0.5, 7, "none"
        ),
        theirs,
        normal(3, 5),
        normal(3, 4),
        abs(normal(5, 4)),
    )


def test_adadelta():
    parameter = torch.tensor(normal(6))
    optimiser = torch.optim.Adadelta([parameter], 0.7, 0.8, 1e-3, 0.1)
    w, *state = parameter.numpy().copy(), np.zeros(6), np.zeros(6)
    for g in normal(5, 6):
        parameter.grad = torch.tensor(g)
        optimiser.step()
        w, *state = nn.adadelta(w, g, *state, 0.7, 0.8, 1e-3, 0.1)
    np.testing.assert_allclose(np.asarray(w), parameter.numpy(), 1e-12)


def test_the_limit_on_norms_is_renorm():
    # PyTorch adds 1e-7 to the norm.
    agree(
        lambda x: nn.limit_norm(x, 3, 1),
        lambda x: x.renorm(2, 1, 3),
        normal(3, 8, 3),
        atol=1e-6,
    )
