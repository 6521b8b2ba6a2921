import json
import sys

import numpy as np
import pytest

from bench.compare.agreement import disagreement
from bench.compare.program import parse
from bench.compare.session import Results
from bench.compare.tarry_cli import Tarry
from bench.compare.timing import seconds_per_call
from bench.compare.worker import TaskError, Worker

WANT = np.linspace(-1, 1, 100_000)


def changed(value):
    got = WANT.copy()
    got[-1] = value
    return got


def test_rounding_is_not_a_disagreement():
    rounded = WANT.astype(np.float16).astype(float)
    assert disagreement(rounded, WANT, "float16") is None
    assert disagreement(rounded, WANT, "float32")


@pytest.mark.parametrize("value", [0.9, np.nan, np.inf])
def test_one_wrong_element_is_a_disagreement(value):
    assert "relative error" in disagreement(changed(value), WANT, "bfloat16")


def test_shapes_are_not_broadcast():
    assert disagreement(WANT[None], WANT, "float32").startswith("shape (1, 100000)")


def test_indices_may_differ_only_rarely():
    assert disagreement(changed(7), WANT, "int64") is None
    assert disagreement(WANT + 1, WANT, "int64") == "100.00% of elements differ"


def timed(durations):
    """The measured time and the number of calls, under a clock of these steps."""
    elapsed = [0.0]

    def call():
        elapsed.append(elapsed[-1] + durations(len(elapsed)))

    return seconds_per_call(call, lambda _: None, lambda: elapsed[-1]), len(elapsed) - 1


def test_the_time_ignores_warming_up_and_one_disturbed_batch():
    seconds, calls = timed(lambda call: 5 if call in (1, 30) else 0.001)
    assert (seconds, calls) == (pytest.approx(0.001), 2 + 5 * 20)


def test_a_slow_program_gets_fewer_calls():
    assert timed(lambda _: 1) == (1, 2 + 5)


@pytest.fixture
def worker():
    worker = Worker("tests.bench.unreliable_tasks", 60)
    yield worker
    worker.close()


def test_a_worker_outlives_an_exception(worker):
    before = worker.call("pid")
    with pytest.raises(TaskError, match="RuntimeError: no such operator"):
        worker.call("fail", "no such operator")
    assert worker.call("pid") == before


@pytest.mark.parametrize("task", [["crash"], ["fail", "CUDA error: illegal address"]])
def test_a_broken_worker_is_replaced(worker, task):
    before = worker.call("pid")
    with pytest.raises(TaskError):
        worker.call(*task)
    assert worker.call("pid") != before


def test_a_worker_that_hangs_is_given_up():
    with pytest.raises(TaskError, match="no answer in 1 s"):
        Worker("tests.bench.unreliable_tasks", 1).call("hang")


def test_one_program_that_tarry_refuses_costs_one_record(tmp_path):
    binary = tmp_path / "tarry"
    binary.write_text(f"""#!{sys.executable}
import json, sys
programs = [a for a in sys.argv if a.endswith(".ta")]
if any(p.endswith("bad.ta") for p in programs):
    sys.exit("unknown function")
print(json.dumps(dict(device="card", programs=[dict(seconds=1)] * len(programs))))
""")
    binary.chmod(0o755)
    programs = [parse(name, "return 1") for name in ("a", "bad", "c")]
    assert dict(Tarry(binary, "cpu", tmp_path).bench(programs)) == {
        "a": {"seconds": 1, "device": "card"},
        "bad": {"error": "exit status 1: unknown function"},
        "c": {"seconds": 1, "device": "card"},
    }


def test_results_are_on_disk_after_each_update(tmp_path):
    results = Results(tmp_path / "r.json", {})
    results.update({"seconds": 1}, "workloads", "chain", "jax")
    results.update({"disagreement": None}, "workloads", "chain", "jax")
    assert json.loads((tmp_path / "r.json").read_text())["workloads"] == {
        "chain": {"jax": {"seconds": 1, "disagreement": None}}
    }
