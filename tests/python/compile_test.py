"""A compiled function does what the function does."""

import cmath
import dataclasses
import functools
import itertools
import math
import os
import random
import types
from collections.abc import Callable

import numpy as np
import pytest
import tarry as ta

SCALE = 1.0
SETTINGS = {"shift": 0.0}


def outcome(function, *args):
    try:
        result = function(*args)
        return result.dtype, repr(result.tolist())
    except (ArithmeticError, ta.Error):
        return "an error"


def traces(action):
    before = ta.stats().traces
    action()
    return ta.stats().traces - before


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: x * 10 ** -(n // 30),
        lambda x, n: x * 2**-n,
        lambda x, n: x * (n / 7) + n % -4,
        lambda x, n: x * (1 / n),
        lambda x, n: x * (n * 0.1) - 0.1 * n,
        lambda x, n: x * (n > 3) + abs(n - 9),
        lambda x, n: x + (n << 3 | 1),
        lambda x, n: ta.astype(x, ta.uint8) + n,
        lambda x, n: ta.astype(x, ta.int8) < n,
        lambda x, n: ta.clip(ta.astype(x, ta.uint8), 0, n),
        lambda x, n: ta.full((2,), n, ta.int8),
        lambda x, n: ta.asarray(n) * x,
        lambda x, n: ta.asarray(n / 2),
        lambda x, n: x[n],
        lambda x, n: x * max(n, 2) * math.sqrt(abs(n)),
        lambda x, n: x + 1 if n % 2 else x - 1,
        lambda x, n: x * round(n / 4),
    ],
)
def test_numbers_behave_as_they_do_uncompiled(function):
    compiled, x = ta.compile(function), ta.asarray([7.0, 100.0])
    for n in (1, 0, 30, 61, 300, -2, 1):
        assert outcome(compiled, x, n) == outcome(function, x, n), n


def test_a_new_number_compiles_nothing():
    rate = ta.compile(lambda x, epoch: x * 10.0 ** -(epoch // 30))
    x = ta.asarray([1.0])
    rate(x, 0)
    assert traces(lambda: [rate(x, epoch) for epoch in range(100)]) == 0


def test_equal_constants_that_act_differently_have_their_own_traces():
    root = ta.compile(lambda x, z: x * ta.sqrt(ta.full((1,), z)))
    for z in (complex(-4, 0.0), complex(-4, -0.0)):
        assert root(ta.asarray([1.0]), z).tolist() == [cmath.sqrt(z)]


class Layer:
    gain = 1.0

    def __init__(self):
        self.w = ta.asarray([1.0, 2.0])
        self.host = np.ones(2, np.float32)
        self.steps = 0

    @property
    def doubled(self):
        return 2 * self.w

    def __call__(self, x):
        return x * self.doubled * self.gain + self.host


class Model:
    __slots__ = ("layers", "options", "training")

    def __init__(self):
        self.layers = [Layer()]
        self.options = types.SimpleNamespace(bias=0.0)
        self.training = True

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return (x if self.training else -x) + self.options.bias


CHANGES = {
    "array": lambda m: setattr(m.layers[0], "w", ta.asarray([5.0, 6.0])),
    "in place": lambda m: m.layers[0].w.__iadd__(3),
    "element": lambda m: m.layers[0].w.__setitem__(0, 9),
    "numpy": lambda m: m.layers[0].host.fill(4),
    "shadowed": lambda m: setattr(m.layers[0], "gain", 3.0),
    "longer": lambda m: m.layers.append(Layer()),
    "flag": lambda m: setattr(m, "training", False),
    "nested": lambda m: setattr(m.options, "bias", 2.0),
}
ROUTES = {
    "argument": lambda m: functools.partial(ta.compile(Model.forward), m),
    "method": lambda m: ta.compile(m.forward),
    "closure": lambda m: ta.compile(lambda x: m.forward(x)),
    "default": lambda m: ta.compile(lambda x, m=m: m.forward(x)),
    "partial": lambda m: ta.compile(functools.partial(Model.forward, m)),
    "reflection": lambda m: ta.compile(lambda x: getattr(m, "for" + "ward")(x)),
    "transforms": lambda m: ta.compile(lambda x: ta.vjp(ta.compile(m.forward), x)[0]),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("change", CHANGES)
def test_what_it_reads_is_current(change, route):
    model, x = Model(), ta.asarray([1.0, 1.0])
    compiled = ROUTES[route](model)
    first = compiled(x).tolist()
    assert traces(lambda: compiled(x)) == 0
    CHANGES[change](model)
    assert compiled(x).tolist() == model.forward(x).tolist() != first
    assert traces(lambda: compiled(x)) == 0


def test_an_attribute_that_it_does_not_read_may_change():
    model, x = Model(), ta.ones(2)
    compiled = ta.compile(model.forward)
    compiled(x)
    model.layers[0].steps += 1
    assert traces(lambda: compiled(x)) == 0


def shifted(x):
    return x * SCALE + SETTINGS["shift"]


def test_closures_and_globals_are_current(monkeypatch):
    dt = 0.5
    step = ta.compile(lambda x: shifted(x) * dt)
    x = ta.asarray(8.0)
    assert step(x).item() == 4
    dt = 0.25
    assert step(x).item() == 2
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert step(x).item() == 6
    monkeypatch.setitem(SETTINGS, "shift", 4.0)
    assert step(x).item() == 7


def test_a_module_that_is_read_whole_may_have_type_aliases():
    module = types.ModuleType("settings")
    module.Rule, module.Sizes, module.gain = Callable[..., float], list[int], 2.0
    scaled = ta.compile(lambda x: x * vars(module)["gain"])
    x = ta.ones(())
    assert scaled(x).item() == 2
    assert traces(lambda: scaled(x)) == 0
    module.gain = 3.0
    assert scaled(x).item() == 3


def test_attributes_that_are_made_on_demand_are_current():
    class Path:
        def __init__(self, gains):
            self.gains = gains

        def __getattr__(self, name):
            if name != "parent":
                raise AttributeError(name)
            return Path(self.gains)

        def detach(self):
            self.parent = None

    path = Path([2.0])
    scaled = ta.compile(lambda x: x * path.parent.gains[0])
    assert scaled(ta.ones(())).item() == 2
    path.gains[0] = 3.0
    assert scaled(ta.ones(())).item() == 3


@pytest.mark.parametrize(
    "read", [lambda: os.environ["GAIN"], lambda: os.getenv("GAIN")]
)
def test_the_environment_is_current(monkeypatch, read):
    scaled = ta.compile(lambda x: x * float(read()))
    for gain in (2, 3):
        monkeypatch.setenv("GAIN", str(gain))
        assert scaled(ta.ones(())).item() == gain


@pytest.mark.parametrize(
    "factor",
    [
        lambda n: 2 if isinstance(n, int) else 3 if isinstance(n, float) else 4,
        lambda n: 2 if np.isscalar(n) else 3,
        lambda n: len(str(n)) + len(repr(n)) + len(f"{n}"),
    ],
)
def test_a_number_shows_its_own_class_and_text(factor):
    scaled = ta.compile(lambda x, n: x * factor(n))
    for n in (2, 200, 0.5, 0.1):
        assert scaled(ta.ones(()), n).item() == factor(n)


def test_the_hosts_generators_and_iterators_advance():
    rng, counter = np.random.default_rng(0), itertools.count()
    for draw in (
        lambda x: x + rng.normal(),
        lambda x: x + np.random.normal(),  # noqa: NPY002
        lambda x: x + random.random(),
        lambda x: x + next(counter),
    ):
        compiled = ta.compile(draw)
        assert len({compiled(ta.zeros(())).item() for _ in range(3)}) == 3


@dataclasses.dataclass
class State:
    w: ta.Array
    history: list
    count: int = 0


def lists(state):
    return repr(ta.map_arrays(ta.Array.tolist, state))


def subtract(s):
    s.w -= 1


def replace(s):
    s.w = s.w * 2
    s.count += 1


def swap(s):
    s.w, s.history[0] = s.history[0], s.w + 1


def grow(s):
    s.history.append({"sum": s.w.sum()})


def double_rows(s):
    for row in s.w:
        row *= 2


@pytest.mark.parametrize("donate", [(), 0])
@pytest.mark.parametrize("write", [subtract, replace, swap, grow, double_rows])
def test_writes_to_arguments_happen_in_each_call(write, donate):
    def step(s):
        write(s)
        return s

    plain, ours = (State(ta.ones((2, 2)), [ta.zeros((2, 2))]) for _ in range(2))
    compiled = ta.compile(step, donate_argnums=donate)
    for _ in range(3):
        returned = compiled(ours)
        ours = ours if donate == () else returned
        write(plain)
        assert ours.w.tolist() == plain.w.tolist()
        assert donate == 0 or lists(ours) == lists(plain)


def test_writes_are_replayed_with_no_new_trace():
    state, step = State(ta.zeros(2), []), ta.compile(replace)
    step(state)
    assert traces(lambda: [step(state) for _ in range(5)]) == 0
    assert state.count == 6


def test_a_write_is_seen_through_another_name():
    def bump(a, b):
        a += 1
        return b * 1

    for first_shared in (True, False):
        compiled = ta.compile(bump)
        for shared in (first_shared, not first_shared):
            a = ta.zeros(())
            assert compiled(a, a if shared else ta.zeros(())).item() == shared
            assert a.item() == 1


def test_a_numpy_argument_is_written():
    def bump(a):
        a += 1

    host, compiled = np.zeros(2, np.float32), ta.compile(bump)
    compiled(host)
    compiled(host)
    assert host.tolist() == [2, 2]


def test_host_writes_to_attributes_happen_in_each_call():
    def step(layer, x):
        layer.steps += 1
        layer.touched = True
        return x + layer.steps

    layer, compiled = Layer(), ta.compile(step)
    for i in (1, 2, 3):
        layer.touched = False
        assert (compiled(layer, ta.zeros(())).item(), layer.touched) == (i, True)


def test_keeping_a_traced_value_is_refused_and_undone():
    layer, log, w = Layer(), [], ta.zeros(2)

    def assign(x):
        layer.w = layer.w - x

    def in_place(x):
        layer.w -= x

    def new_attribute(x):
        layer.last = [x + 1]

    def captured(x):
        w[0] = x[0]

    for store in (assign, in_place, new_attribute, captured, lambda x: log.append(x)):
        with pytest.raises(ta.ValueError, match="Return the value"):
            ta.compile(store)(ta.ones(2))
    assert (layer.w.tolist(), w.tolist(), log) == ([1, 2], [0, 0], [])
    assert not hasattr(layer, "last")


def test_arrays_in_another_kind_of_result_are_refused():
    with pytest.raises(ta.DTypeError, match="'SimpleNamespace'"):
        ta.compile(lambda x: types.SimpleNamespace(y=x + 1))(ta.ones(2))
