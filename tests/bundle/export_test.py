import subprocess
import threading

import numpy as np
import pytest
import tarry as ta

RNG = np.random.default_rng(0)
TARRY = "frontend/cli/tarry"


def normal(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


@pytest.fixture
def export(target, tmp_path):
    def run(function, parameters, **axes):
        path = tmp_path / "f.tarry"
        ta.export_bundle(path, function, parameters, targets=target, axes=axes)
        return ta.Bundle(path)

    return run


def softmax(xp, x):
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True) * x.shape[0]


def test_every_size_in_the_ranges_runs_with_nothing_planned_or_compiled(export):
    axes = {"n": (0, 5), "m": range(20, 141, 40)}
    bundle = export(lambda x: softmax(ta, x), {"x": "f32[n, m]"}, **axes)
    before = ta.stats()
    for n in range(6):
        for m in axes["m"]:
            x = normal(n, m)
            np.testing.assert_allclose(bundle(x), softmax(np, x), rtol=1e-5)
    assert (ta.stats().plans, ta.stats().compiles) == (before.plans, before.compiles)


def test_a_loops_gradient_takes_and_gives_nests(export):
    scale = ta.asarray(normal(24))

    def loss(p, xs):
        def step(h, x):
            return ta.tanh(h @ p["w"] + x * scale + p["b"][0]), None

        return ta.sum(ta.scan(step, xs[0], xs)[0] ** 2)

    p = {"w": ta.asarray(normal(24, 24) / 9), "b": (ta.asarray(normal(24)),)}
    function = ta.value_and_grad(loss)
    bundle = export(function, {"p": p, "xs": "f32[300, 40, 24]"})
    xs = ta.asarray(normal(300, 40, 24))
    value, gradient = bundle(p, xs=xs)
    expected_value, expected = ta.compile(function)(p, xs)
    # The two are planned for different machines, and so add in different orders.
    np.testing.assert_allclose(value, expected_value, rtol=1e-5)
    np.testing.assert_allclose(gradient["w"], expected["w"], atol=1e-4)
    np.testing.assert_allclose(gradient["b"][0], expected["b"][0], atol=1e-4)


def test_attention_convolution_and_scatter_match_the_unbundled_ones(export):
    filters = ta.asarray(normal(16, 16, 3, 3), ta.f16)

    def function(q, image, i):
        scores = ta.astype(q @ q.mT, ta.f32) / 8
        attended = ta.astype(softmax(ta, scores), ta.f16) @ q
        mapped = ta.nn.relu(ta.nn.conv(image, filters))
        return attended, mapped, ta.zeros(5).at[i].add(1.0)

    q, image = normal(2, 512, 64), normal(4, 16, 20, 20)
    arguments = [
        ta.asarray(q, ta.f16),
        ta.asarray(image, ta.f16),
        ta.asarray([1, 1, 4]),
    ]
    bundle = export(function, dict(zip(("q", "image", "i"), arguments, strict=True)))
    pairs = zip(bundle(*arguments), ta.compile(function)(*arguments), strict=True)
    for got, expected in pairs:
        np.testing.assert_allclose(got, expected, rtol=2e-3, atol=2e-3)


def test_draws_are_new_in_each_call(export):
    def draw(x):
        fixed = ta.random.normal(3, key=ta.random.key(7))
        return x + fixed * ta.random.normal(3) - ta.random.uniform(3)

    bundle, x = export(draw, {"x": "f32[3]"}), ta.asarray(normal(3))
    results = []
    for function in (bundle, draw):
        ta.random.seed(1)
        results.append([function(x).tolist() for _ in range(2)])
    assert results[0] == results[1] and results[0][0] != results[0][1]


def test_faults_in_the_data_are_still_raised(export):
    bundle = export(lambda x, i: (x[i], x + 1), {"x": "f32[3]", "i": "i64[1]"})
    picked, other = bundle([1, 2, 3], [3])
    assert other.tolist() == [2, 3, 4]
    with pytest.raises(ta.IndexError):
        picked.tolist()


def test_borrowed_memory_may_be_unaligned_and_is_not_handed_back(export):
    bundle = export(lambda x: (x * 2, x), {"x": "f32[64]"})
    if bundle.device.name != "cpu":
        pytest.skip("NumPy's memory is the CPU's")
    host = np.arange(65, dtype=np.float32)
    doubled, same = bundle(ta.from_dlpack(host[1:], copy=False))
    host[:] = 0
    assert (doubled.tolist(), same.tolist()) == ([*range(2, 130, 2)], [*range(1, 65)])


def test_threads_share_one(export):
    bundle = export(lambda x: ta.sum(x), {"x": "f32[n]"}, n=(1, 8))
    device, totals = bundle.device, {}

    def work(n):
        x = ta.asarray(np.ones(n, np.float32), device=device)
        totals[n] = {bundle(x).item() for _ in range(50)}

    threads = [threading.Thread(target=work, args=(n,)) for n in range(1, 9)]
    for method in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            method(thread)
    assert totals == {n: {n} for n in range(1, 9)}


@pytest.fixture(scope="module")
def adds(tmp_path_factory):
    path = tmp_path_factory.mktemp("adds") / "adds.tarry"
    parameters = {"a": "f32[n, 2]", "b": "f32[n]"}
    options = {"targets": ["cpu", "sm_90"], "axes": {"n": (2, 6, 2)}}
    ta.export_bundle(path, lambda a, b: a + b[:, None], parameters, **options)
    return path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((normal(8, 2), normal(8)), r"'a' must be .* n goes from 2 to 6 in steps of 2"),
        ((normal(3, 2), normal(3)), r"'a' must be .* but is f32\[3, 2\]"),
        ((normal(2, 2), normal(4)), r"'b' must be .* n is already 2"),
        ((normal(2, 3), normal(2)), r"'a' must be f32\[n, 2\], but is f32\[2, 3\]"),
        ((normal(2, 2), normal(2, 1)), "'b' must be"),
        ((normal(2, 2), np.ones(2)), r"'b' must be f32\[n\], but is f64"),
        ((normal(2, 2),), "'b' is missing"),
    ],
)
def test_a_call_outside_the_signature_names_the_argument(adds, arguments, message):
    with pytest.raises(ta.Error, match=message):
        ta.Bundle(adds)(*arguments)


def test_it_cannot_be_transformed(adds):
    bundle, a, b = ta.Bundle(adds), ta.ones((2, 2)), ta.ones(2)
    for transformed in (ta.compile(bundle), ta.grad(lambda a, b: ta.sum(bundle(a, b)))):
        with pytest.raises(ta.ValueError, match="cannot be traced or differentiated"):
            transformed(a, b)


def test_machine_code_runs_with_no_compiler(adds, without_compilers):
    text = without_compilers(
        f"""
import tarry as ta
with ta.Scope("cpu"):
    print(ta.Bundle({str(adds)!r})([[1, 2], [3, 4]], [10, 20]).tolist())
print(ta.Device("cpu").description, ta.stats().launches, "launch")
"""
    )
    assert "[[11.0, 12.0], [23.0, 24.0]]" in text
    assert "reference evaluator" in text and " 1 launch" in text


def callback(x):
    return ta.custom_call([x], x.shape, x.dtype, print)


@pytest.mark.parametrize(
    ("function", "type_", "options", "message"),
    [
        (ta.exp, "f32[n]", {}, "'n' is not a variable axis"),
        (ta.exp, "float[3]", {}, "not a type such as"),
        (ta.exp, "f32[3]", {"axes": {"n": (1, 2)}}, "no parameter has the axis 'n'"),
        (ta.exp, "f32[n]", {"axes": {"n": (3, 2)}}, "cannot go from 3 to 2"),
        (ta.exp, "f32[n]", {"axes": {"n": (1, 10**12)}}, "more than 1048576"),
        (ta.exp, "f32[3]", {"targets": "gpu"}, "unknown target 'gpu'"),
        (ta.exp, "f32[3]", {"targets": []}, "needs a target"),
        (lambda x: (), "f32[3]", {}, "gives no array"),
        (list, "f32[n]", {"axes": {"n": (1, 2)}}, "other results at n = 2"),
        (lambda x: x[0].item(), "f32[3]", {}, "cannot be read"),
        (callback, "f32[3]", {}, "cannot hold a custom_call"),
    ],
)
def test_a_failed_export_leaves_the_old_file(
    tmp_path, function, type_, options, message
):
    path = tmp_path / "f.tarry"
    path.write_text("old")
    with pytest.raises(ta.Error, match=message):
        ta.export_bundle(path, function, {"x": type_}, **{"targets": "sm_90"} | options)
    assert [*tmp_path.iterdir()] == [path] and path.read_text() == "old"


def test_the_command_exports_constants_and_gradients(target, tmp_path):
    def tarry(*arguments):
        return subprocess.run([TARRY, *arguments], capture_output=True, text=True)

    w, x, b = normal(3), normal(2, 3), normal()
    for name, array in (("w", w), ("x", x), ("b", b)):
        np.save(tmp_path / f"{name}.npy", array)
    path, given = tmp_path / "f.tarry", [f"{n}={tmp_path}/{n}.npy" for n in "wxb"]
    program = ["-e", "b: f32[]; loss = sum((x * w + b) ** 2); return loss"]
    options = ["--axis", "n=1:2", "--grad", "x", "--target", target, "--out", path]
    assert tarry("export", *program, given[0], "x=f32[n,3]", *options).stderr == ""
    (tmp_path / "w.npy").unlink()
    assert (
        tarry("run", path, *given[1:], "--function", "grad", "--out", tmp_path).stderr
        == ""
    )
    np.testing.assert_allclose(
        np.load(tmp_path / "grad_x.npy"), 2 * (x * w + b) * w, rtol=1e-5
    )
    printed = tarry("run", path, *given[1:]).stdout
    assert float(printed.removeprefix("loss: f32[] =")) == pytest.approx(
        ((x * w + b) ** 2).sum(), rel=1e-5
    )
    assert "needs the input 'b'" in tarry("run", path, given[1]).stderr
    assert "which only run takes" in tarry("explain", path).stderr
