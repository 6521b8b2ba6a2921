"""Calls of nn as program text, which is also Python, and the inputs that they name."""

import numpy as np

rng = np.random.default_rng(5)


def normal(*shape, scale=1.0):
    return rng.standard_normal(shape) * scale


def distribution(*shape):
    p = rng.random(shape) * (rng.random(shape) < 0.8) + np.eye(*shape)
    return p / p.sum(axis=1, keepdims=True)


INPUTS = {
    "x": normal(6, 10, scale=3),
    "y": normal(6, 10, scale=3),
    "z": normal(6, 10),
    "edges": np.array([-1000, -100, -21, -6, -3, -1, -0.0, 0, 1, 3, 6, 21, 100, 1000]),
    "w10": normal(10),
    "b10": normal(10),
    "positive": rng.random((6, 10)) + 0.1,
    "p": np.concatenate([[0, 0, 1, 1, 1e-3], rng.random(55)]).reshape(6, 10),
    "soft": distribution(6, 10),
    "signs": np.sign(normal(6, 10)),
    "labels": np.array([3, 0, 9, 3, 1, 7]),
    "some_labels": np.array([3, -100, 9, -100, 1, 7]),
    "pixel_labels": rng.integers(0, 6, (2, 9, 12)),
    "line": normal(2, 6, 13),
    "image": normal(2, 6, 9, 12),
    "volume": normal(2, 6, 5, 6, 7),
    "w6": normal(6),
    "b6": normal(6),
    "mean6": normal(6),
    "var6": rng.random(6) + 0.5,
    "filter1": normal(6, 3, 3, scale=0.3),
    "filter2": normal(6, 3, 3, 2, scale=0.3),
    "filter3": normal(6, 3, 2, 2, 3, scale=0.3),
    "q": normal(2, 4, 5, 8),
    "k": normal(2, 4, 7, 8),
    "v": normal(2, 4, 7, 16),
    "seen": (rng.random((5, 7)) < 0.6) & (np.arange(5) != 2)[:, None],
    "lift": np.where(np.arange(5)[:, None] == 3, -np.inf, normal(2, 1, 5, 7)),
    "steps": normal(11, 3, 5),
    "h0": normal(4, 3, 4),
    "c0": normal(4, 3, 4),
    "wi": normal(4, 16, 8, scale=0.3),
    "wh": normal(4, 16, 4, scale=0.3),
    "bi": normal(4, 16, scale=0.3),
    "bh": normal(4, 16, scale=0.3),
}

ACTIVATIONS = [
    *(
        f"nn.{name}({x})"
        for name in (
            *("relu", "leaky_relu", "hardtanh", "relu6", "hardsigmoid", "hardswish"),
            *("elu", "celu", "selu", "sigmoid", "log_sigmoid", "silu", "glu"),
            *("softplus", "mish", "softsign", "gelu", "softmax", "log_softmax"),
        )
        for x in ("x", "edges")
    ),
    "nn.leaky_relu(x, 0.2)",
    "nn.leaky_relu(x, w10)",
    "nn.hardtanh(x, -2, 0.5)",
    "nn.elu(x, 0.5)",
    "nn.celu(x, 0.5)",
    "nn.glu(x, 0)",
    "nn.softplus(x, 2, 5)",
    "nn.gelu(x, 'tanh')",
    "nn.gelu(edges, 'tanh')",
    "nn.softmax(image, 1)",
    "nn.softmax(lift[0, 0].T)",
    "nn.log_softmax(image, 2)",
]


def in_both_layouts(*calls):
    """Each call has `@` before the arrays whose second axis is the channels'."""
    for call in calls:
        yield call.replace("@", "")
        for name in INPUTS:
            call = call.replace(f"@{name},", f"moveaxis({name}, 1, -1),")
        yield call[:-1] + ", layout='channels_last')"


NORMS = [
    "nn.layer_norm(x, (10,))",
    "nn.layer_norm(x, (10,), w10, b10, eps=0.1)",
    "nn.layer_norm(x, (6, 10), y, z)",
    "nn.rms_norm(x, (10,), w10)",
    "nn.rms_norm(image, (9, 12), eps=0.1)",
    *in_both_layouts(
        "nn.group_norm(@image, 2, w6, b6)",
        "nn.group_norm(@line, 3, eps=0.1)",
        "nn.group_norm(@x, 2, w10)",
        "nn.instance_norm(@image, w6, b6)",
        "nn.instance_norm(@volume, eps=0.1)",
        "nn.batch_norm(@image, mean6, var6, w6, b6)",
        "nn.batch_norm(@line, mean6, var6, eps=0.1)",
        "nn.batch_norm_training(@image, mean6, var6, w6, b6)",
        "nn.batch_norm_training(@x, w10, b10, momentum=0.5, eps=0.1)",
        "nn.local_response_norm(@image, 5)",
        "nn.local_response_norm(@line, 4, alpha=2, beta=0.6, k=1.5)",
    ),
]

POOLING = [
    *in_both_layouts(
        "nn.max_pool(@image, 2)",
        "nn.max_pool(@image, 3, 2, 1)",
        "nn.max_pool(@image, (2, 3), (3, 1), (1, 0), (2, 3))",
        "nn.max_pool(@image, 2, 3, 1, ceil_mode=True)",
        "nn.max_pool(@line, 4, 4, ceil_mode=True)",
        "nn.max_pool(@volume, (2, 3, 2), 2, 1)",
        "nn.avg_pool(@image, 2)",
        "nn.avg_pool(@image, 3, 2, 1)",
        "nn.avg_pool(@image, 3, 2, 1, count_include_pad=False)",
        "nn.avg_pool(@image, (4, 3), (3, 2), 1, ceil_mode=True)",
        "nn.avg_pool(@line, 5, 3, 2, ceil_mode=True, count_include_pad=False)",
        "nn.avg_pool(@volume, (2, 3, 2), 1, (1, 0, 1))",
        *(
            f"nn.adaptive_{kind}_pool(@{x}, {size})"
            for kind in ("max", "avg")
            for x, size in [
                ("image", 1),
                ("image", (4, 3)),
                ("image", (6, 5)),
                ("image", (14, 12)),
                ("line", 5),
                ("volume", (2, 4, 3)),
            ]
        ),
    )
]

RESIZING = [
    *in_both_layouts(
        *(
            f"nn.resize(@{x}, {size}, {mode})"
            for mode in ("'nearest'", "'linear'", "'linear', True")
            for x, size in [
                ("image", (18, 36)),
                ("image", (3, 6)),
                ("image", (14, 5)),
                ("image", (1, 12)),
                ("line", 23),
                ("volume", (7, 4, 14)),
            ]
        )
    ),
    # In f32, 23 * (26 / 46) is just below 13.
    "nn.resize(x.reshape(1, 1, 60)[..., :26], 46)",
]

LAYERS = [
    "nn.linear(x, y, b6)",
    "nn.linear(w10, y)",
    "nn.linear(image[..., :10], z, b6)",
    "nn.embedding(pixel_labels, x)",
    "nn.one_hot(pixel_labels, 7)",
    *in_both_layouts(
        "nn.conv(@line, @filter1, b6, 2, 1, 2, 2)",
        "nn.conv(@image, @filter2, b6, (1, 2), (2, 0), groups=2)",
        "nn.conv(@volume, @filter3, groups=2)",
        "nn.conv_transpose(@line, @filter1, b6, 3, 1, 2, 2, 2)",
        "nn.conv_transpose(@image, @filter2, None, (2, 1), 1)",
    ),
]

ATTENTION = [
    f"nn.scaled_dot_product_attention({arguments})"
    for arguments in (
        "q, k, v",
        "q, k, v, scale=2",
        "k, k, v, causal=True",
        "q, k, v, causal=True",
        "k, q, q, causal=True",
        "q[:, :, :1], k, v, causal=True",
        "q, k, v, seen",
        "q, k, v, seen, causal=True",
        "q, k, v, lift",
        "q, k[:, :2], v[:, :2]",
        "k, k[:, :1], v[:, :1], causal=True",
        "q, k[:, :2], v[:, :2], lift",
        "q[0, 0], k[0, 0], v[0, 0], seen",
        "q[0], k[0], v[0]",
        "q[:, None], k, v, lift",
        "q.swapaxes(1, 2), q.swapaxes(1, 2), v[:, :, :5].swapaxes(1, 2)",
    )
]


def weights(gates, layers=1, directions=1, biases=True):
    names = []
    for i in range(layers * directions):
        rows = f"{i}, :{4 * gates}"
        inputs = 5 if i < directions else 4 * directions
        names += [f"wi[{rows}, :{inputs}]", f"wh[{rows}]"]
        names += [f"bi[{rows}]", f"bh[{rows}]"] * biases
    return f"[{', '.join(names)}]"


RECURRENT = [
    *(
        call
        for name, gates, states in [
            ("rnn", 1, "h0"),
            ("gru", 3, "h0"),
            ("lstm", 4, "h0, c0"),
        ]
        for call in (
            f"nn.{name}(steps, {weights(gates, 2)})",
            f"nn.{name}(steps, {weights(gates, 2, 2)}, {states}, bidirectional=True)",
            f"nn.{name}(steps, {weights(gates, 2, biases=False)}, batch_first=True)",
        )
    ),
    f"nn.rnn(steps[:1], {weights(1)}, h0[:1], 'relu')",
    f"nn.rnn(steps, {weights(1)}, nonlinearity='relu')",
]

LOSSES = [
    *(
        f"nn.{call}, reduction='{reduction}')"
        for reduction in ("none", "mean", "sum")
        for call in (
            "cross_entropy(x, labels",
            "cross_entropy(x, some_labels, weight=positive[0], label_smoothing=0.1",
            "cross_entropy(x, soft, weight=positive[0], label_smoothing=0.2",
            "nll_loss(x, some_labels, weight=positive[0]",
            "binary_cross_entropy(p, soft",
            "binary_cross_entropy_with_logits(x, soft",
            "mse_loss(x, y",
            "l1_loss(x, y",
            "smooth_l1_loss(x, y",
            "hinge_loss(x, signs",
            "kl_div(x, soft",
        )
    ),
    "nn.cross_entropy(image, pixel_labels, ignore_index=2)",
    "nn.cross_entropy(moveaxis(image, 1, -1), pixel_labels, axis=-1)",
    "nn.cross_entropy(edges, labels[0])",
    "nn.cross_entropy(x, soft)",
    "nn.binary_cross_entropy_with_logits(edges, p.reshape(60)[:14], 'none')",
    "nn.smooth_l1_loss(x, y, beta=4)",
    "nn.smooth_l1_loss(x, y, beta=0)",
    "nn.hinge_loss(x, signs, margin=2)",
    "nn.kl_div(x, soft, 'batch_mean')",
]

OPTIMIZERS = [
    "nn.sgd(x, y, 0.1)",
    "nn.sgd(x, y, positive[0, 0], weight_decay=0.3)",
    "nn.sgd_momentum(x, y, z, 0.1)",
    "nn.sgd_momentum(x, y, z, 0.1, 0.5, True, 0.3)",
    "nn.adagrad(x, y, positive)",
    "nn.adagrad(x, y, positive, 0.5, 0.1, 0.3)",
    "nn.rmsprop(x, y, positive)",
    "nn.rmsprop(x, y, positive, 0.5, 0.6, 0.1, 0.3)",
    *(
        f"nn.{name}(x, y, z, positive, {arguments})"
        for name in ("adam", "adamw")
        for arguments in ("1", "labels[5], 0.5", "3, 0.5, 0.0, 0.7, 0.1, 0.3")
    ),
]

GROUPS = {
    "activations": ACTIVATIONS,
    "norms": NORMS,
    "pooling": POOLING,
    "resizing": RESIZING,
    "layers": LAYERS,
    "attention": ATTENTION,
    "recurrent": RECURRENT,
    "losses": LOSSES,
    "optimizers": OPTIMIZERS,
}
