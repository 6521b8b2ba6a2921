"""What goes around a training step, against its defining formulas."""

import collections
import dataclasses

import numpy as np
import pytest
import safetensors.numpy
import tarry as ta
from tarry import nn

pytestmark = pytest.mark.usefixtures("each_device")
GRADIENTS = np.random.default_rng(0).standard_normal((6, 5)) + 0.5


def test_smorms3():
    w, g, g2, memory = np.ones(5), 0, 0, 1
    state = np.ones(5), *np.zeros((3, 5))
    for grad in GRADIENTS:
        r = 1 / (memory + 1)
        g, g2 = (1 - r) * g + r * grad, (1 - r) * g2 + r * grad**2
        w = w - grad * np.minimum(0.2, g * g / g2) / np.sqrt(g2)
        memory = 1 + memory * (1 - g * g / g2)
        state = nn.smorms3(state[0], grad, *state[1:], 0.2)
    np.testing.assert_allclose(state[0], w, 1e-12)


def test_gravess_rmsprop():
    w, g, n, step = np.ones(5), 0, 0, 0
    state = np.ones(5), *np.zeros((3, 5))
    for grad in GRADIENTS:
        g, n = 0.95 * g + 0.05 * grad, 0.95 * n + 0.05 * grad**2
        step = 0.9 * step - 0.01 * grad / np.sqrt(n - g * g + 1e-4)
        w = w + step
        state = nn.rmsprop_graves(state[0], grad, *state[1:], 0.01)
    np.testing.assert_allclose(state[0], w, 1e-12)


@pytest.mark.parametrize("kind, peak", [("uniform", (1.7, 1.75)), ("normal", (3.5, 6))])
def test_initialisers_have_their_variance(kind, peak):
    xavier, he = getattr(nn, f"xavier_{kind}"), getattr(nn, f"he_{kind}")
    for w, variance in [
        (xavier((64, 96, 3, 3), gain=2, key=1), 8 / (160 * 9)),
        (he((64, 96, 3, 3), negative_slope=0.5, key=2), 1.6 / (96 * 9)),
        (
            he((64, 3, 3, 96), mode="fan_out", layout="channels_last", key=3),
            2 / (64 * 9),
        ),
    ]:
        w = np.asarray(w) / np.sqrt(variance)
        assert abs(w.var() - 1) < 0.02 and peak[0] < abs(w).max() < peak[1]


@pytest.mark.parametrize("shape", [(40, 12), (12, 4, 5), (3, 3)])
def test_orthogonal_weights_have_equal_singular_values(shape):
    w = np.asarray(nn.orthogonal(shape, ta.float64, 2, key=0))
    assert w.shape == shape
    np.testing.assert_allclose(np.linalg.svdvals(w.reshape(len(w), -1)), 2, 1e-12)


def test_orthogonal_weights_have_either_sign():
    assert {float(nn.orthogonal((3, 3), key=k)[0, 0]) > 0 for k in range(12)} == {
        False,
        True,
    }


def test_channel_dropout_drops_whole_channels():
    y = np.asarray(
        nn.channel_dropout(ta.ones((50, 2, 3, 40)), 0.75, 1, "channels_last")
    )
    assert (
        (y == y[:, :1, :1]).all() and set(y.flat) == {0, 4} and abs(y.mean() - 1) < 0.15
    )


def test_clipping_scales_a_nest_as_one_vector():
    gradients = {"w": ta.full(4, 300, ta.float16), "b": [ta.asarray([800.0]), None]}
    clipped, norm = nn.clip_by_global_norm(gradients, 10)
    assert float(norm) == 1000 and clipped["w"].dtype == ta.float16
    assert (clipped["w"].tolist(), clipped["b"][0].tolist(), clipped["b"][1]) == (
        [3] * 4,
        [8],
        None,
    )
    assert nn.clip_by_global_norm(gradients, 1e4)[0]["w"].tolist() == [300] * 4
    assert nn.clip_by_global_norm([ta.zeros(2)], 1)[0][0].tolist() == [0, 0]


def test_the_l1_limit_is_the_nearest_point():
    x = np.array([[3, -2, 0.5], [0.2, 0, -0.3], [1, 1, -1]])
    wanted = [[1.25, -0.25, 0], [0.2, 0, -0.3], [0.5, 0.5, -0.5]]
    np.testing.assert_allclose(nn.limit_l1_norm(x, 1.5), wanted, atol=1e-15)
    np.testing.assert_allclose(nn.limit_l1_norm(x.T, 1.5, 1).T, wanted, atol=1e-15)


def test_schedules_follow_their_formulas_and_compile_nothing_new():
    def factors(n):
        return ta.stack(
            [
                nn.step_schedule(n, 4, 0.5),
                nn.exponential_schedule(n, 0.9),
                nn.cosine_schedule(n, 10, 0.2),
                nn.warmup_schedule(n, 5),
            ]
        )

    compiled = ta.compile(factors)
    for n in range(13):
        wanted = (
            0.5 ** (n // 4),
            0.9**n,
            0.6 + 0.4 * np.cos(np.pi * min(n / 10, 1)),
            min(n + 1, 5) / 5,
        )
        before = ta.stats().compiles
        for y in factors(n), compiled(n), factors(ta.asarray(n)):
            np.testing.assert_allclose(y, wanted, 1e-6)
        assert n == 0 or ta.stats().compiles == before


def test_loss_scaling_saves_small_gradients_and_backs_off():
    def gradient(scale):
        return ta.grad(lambda w: ta.sum(ta.astype(w, ta.float32)) * 2.0**-30 * scale)(
            ta.ones(2, ta.float16)
        )

    assert gradient(1).tolist() == [0, 0]
    scale, good, seen = ta.asarray(2.0**47), ta.asarray(0), []
    for _ in range(5):
        g, finite = nn.unscale(gradient(scale), scale)
        assert g.tolist() == [2.0**-30 if finite else np.inf] * 2
        scale, good = nn.update_loss_scale(scale, good, finite, interval=2)
        seen.append(np.log2(float(scale)))
    assert seen == [46, 45, 45, 46, 45]


def test_the_wasserstein_loss_of_a_shift_allows_empty_bins():
    cost = abs(np.arange(6.0)[:, None] - np.arange(6))
    x, target = np.array([0.5, 0.5, 0, 0, 0, 0]), np.array([0, 0, 0, 0.5, 0.5, 0])
    loss, slope = ta.value_and_grad(
        lambda x: nn.wasserstein_loss(x, target, cost, 0.01)
    )(x)
    assert abs(float(loss) - 3) < 1e-9 and np.isfinite(np.asarray(slope)).all()


def test_the_checker_passes_right_gradients_and_names_a_wrong_one():
    inputs = {
        "z": GRADIENTS * 1j,
        "layer": [ta.ones(3), ta.asarray(GRADIENTS)],
        "n": ta.arange(3),
    }

    def right(p):
        return ta.tanh(p["layer"][1] * 0.3) * p["z"], p["layer"][0] * p["n"]

    def wrong(p):
        x = p["layer"][1]
        return x + 0.001 * ta.stop_gradient(x[2, 3])

    assert ta.check_gradients(right, inputs) < 1e-7
    with pytest.raises(ta.ValueError, match=r"'layer\.1' the gradient gives"):
        ta.check_gradients(wrong, inputs)
    with pytest.raises(ta.DTypeError, match="f32, which is too coarse"):
        ta.check_gradients(lambda x: ta.astype(x, ta.float32), ta.ones(2))


Moments = collections.namedtuple("Moments", "mean square")


@dataclasses.dataclass(frozen=True)
class State:
    w: ta.Array
    moments: Moments
    key: ta.random.Key
    step: int = 0
    name: str = "run"


def fresh():
    zeros = ta.zeros((4, 5))
    return State(
        nn.he_normal((4, 5), ta.bfloat16, key=0),
        Moments(zeros, zeros),
        ta.random.key(2**64 - 3),
    )


def train(s, steps):
    for _ in range(steps):
        key, now = ta.random.split(s.key)
        g = ta.grad(lambda w, now=now: ta.sum(nn.dropout(w, 0.3, now) ** 2))(s.w)
        w, *moments = nn.adam(
            s.w, g, *s.moments, s.step + 1, 0.1 * nn.cosine_schedule(s.step, 9)
        )
        ta.eval(w, *moments)
        s = State(w, Moments(*moments), key, s.step + 1)
    return s


def test_a_resumed_run_gives_the_same_bits(tmp_path):
    path = tmp_path / "run.safetensors"
    ta.save_snapshot(path, train(fresh(), 3))
    assert set(ta.load_all(path)) == {"w", "moments.0", "moments.1", "key", "step"}
    resumed, whole = train(ta.load_snapshot(path, fresh()), 4), train(fresh(), 7)
    assert (resumed.step, resumed.key, resumed.name) == (7, whole.key, "run")
    assert resumed.w.tolist() == whole.w.tolist()
    assert resumed.moments.square.tolist() == whole.moments.square.tolist()


def test_every_kind_of_leaf_comes_back(tmp_path):
    nest = {
        "z": ta.asarray(GRADIENTS * (1 + 2j)),
        3: [0.1, True, -5, None, 1j],
        "none": ta.zeros((0, 2)),
    }
    ta.save_snapshot(tmp_path / "a", nest)
    assert safetensors.numpy.load_file(tmp_path / "a")["3.0"] == 0.1
    back = ta.load_snapshot(
        tmp_path / "a", nest | {"z": 0 * nest["z"], 3: [0.0, False, 0, None, 0j]}
    )
    assert back[3] == nest[3] and back["z"].tolist() == nest["z"].tolist()
    assert back["z"].device == ta.default_device() and back["none"].shape == (0, 2)


@pytest.mark.parametrize(
    "like, message",
    [
        (lambda x: {"a": [x, x, x]}, "has no 'a.2'"),
        (lambda x: {"a": [x]}, "no place for 'a.1'"),
        (
            lambda x: {"a": [x, x[:1]]},
            r"'a.1' is f32\[2\] in .*, but f32\[1\] in the nest",
        ),
        (lambda x: {"a": [x > 0, x]}, "'a.0' is f32.* but bool"),
        (lambda x: {"a": [x, x], "a.0": x}, "both named 'a.0'"),
        (lambda x: {"a": [x, {1}]}, "'a.1' is a 'set'"),
        (lambda x: {"a": ta.sparse.from_dense(x[None])}, "'a.pattern' is a 'Pattern'"),
    ],
)
def test_a_mismatch_names_the_entry(like, message, tmp_path):
    ta.save_snapshot(tmp_path / "a", {"a": [ta.ones(2), ta.ones(2)]})
    with pytest.raises(ta.Error, match=message):
        ta.load_snapshot(tmp_path / "a", like(ta.ones(2)))


@pytest.mark.parametrize(
    "call, message",
    [
        (
            lambda x: nn.grid_sample(x, ta.ones((1, 2, 2, 3))),
            r"the grid must be \[1, ..., 2\]",
        ),
        (lambda x: nn.affine_grid(ta.ones((1, 3, 3)), x.shape), "theta has shape"),
        (lambda x: nn.rescale(x, 0.1), "the new size of axis 2 must be"),
        (lambda x: nn.resize(x, 2, antialias=True), "antialias is for the linear"),
        (lambda x: nn.max_unpool(x, ta.full(x.shape, 16), 4), "out of range"),
        (lambda x: nn.channel_max_pool(x, 3), "the window spans 3"),
        (lambda x: nn.ctc_loss(x[0], [[0]] * 4, [2] * 4, [1] * 4), "out of range"),
        (lambda x: nn.ctc_loss(x[0], [[1]] * 4, [3] * 4, [1] * 4), "out of range"),
        (
            lambda x: nn.rnn(x[0], [x[0, 0]] * 2, lengths=[1, 2, -1, 1])[0],
            "out of range",
        ),
        (lambda x: nn.multi_margin_loss(x[0, 0], [0, 1, 2, 4]), "out of range"),
        (lambda x: nn.wasserstein_loss(x, x, x[0, 0], 0), "epsilon must be above 0"),
        (lambda x: nn.clip_by_global_norm([x], -1), "max_norm must be above 0"),
        (lambda x: nn.he_normal(4), "at least two axes"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ta.Error, match=message):
        call(ta.ones((1, 2, 4, 4))).tolist()
