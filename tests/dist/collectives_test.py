import re
import sys

import numpy as np
import pytest

from tests.dist.cases import CASES

SCRIPT = (sys.executable, "-B", "tests/dist/cases.py")


@pytest.fixture(scope="module")
def output(job):
    text, succeeded = job.run(*SCRIPT)
    assert succeeded, text
    return text


@pytest.mark.parametrize("name", [function.__name__ for function in CASES])
def test_every_rank_passes(job, output, name):
    assert output.count(f"passed {name} on") == job.size, output


def test_what_a_rank_never_read_runs_as_it_ends(job, output):
    assert f"only rank 0 read {job.size}" in output


def test_three_ranks_pass_on_the_reference_evaluator(job_of):
    text, _ = job_of("cpu", 3).run(*SCRIPT, TARRY_CPU="reference")
    assert text.count("passed ") == 3 * len(CASES), text


def test_cpp_and_c_agree_with_sums_by_hand(pair):
    text, succeeded = pair.run("tests/dist/from_cpp")
    assert succeeded and text.count("done") == 2, text


def test_digits_learns_as_one_process_does(job, job_of, tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 10, 300)
    patterns = np.kron(rng.integers(0, 200, (10, 3, 3)), np.ones((4, 4), int))
    images = patterns[labels] + rng.integers(0, 50, (300, 12, 12))
    np.savez(tmp_path / "digits.npz", images=images.astype(np.uint8), labels=labels)

    def losses(job):
        # Adam magnifies the rounding of small gradients, so f32 would show less.
        text, succeeded = job.run("examples/digits", tmp_path / "digits.npz", 4, "f64")
        assert succeeded, text
        return [float(loss) for loss in re.findall(r"loss (\S+)", text)]

    alone = losses(job_of(job.device, 1))
    assert len(alone) == 4 and alone[-1] < 0.9 * alone[0]
    assert losses(job) == pytest.approx(alone, abs=1e-10)
