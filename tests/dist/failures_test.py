import re
import sys

import pytest

SCRIPT = (sys.executable, "-B", "tests/dist/failures.py")
SUM = "all_reduce (sum) of f32[3]"
TIMEOUT = 6


@pytest.mark.parametrize(
    ("how", "right", "wrong"),
    [
        ("kind", SUM, "all_reduce (mean) of f32[3]"),
        ("shape", SUM, "all_reduce (sum) of f32[1, 3]"),
        ("order", SUM, "shift (by 1) of f32[3]"),
        ("second", "shift (by 1) of f32[3]", "broadcast (from rank 0) of f32[3]"),
        ("empty", SUM, "a collective of an empty array"),
        ("group", f"{SUM} in a group of 2", f"{SUM} in another group of 2"),
    ],
)
def test_ranks_that_disagree_all_hear_both_sides(pair, how, right, wrong):
    text, succeeded = pair.run(*SCRIPT, how)
    message = re.escape(f"rank 0 is at {right}, but rank 1 is at {wrong}.")
    for rank in (0, 1):
        assert re.search(f"{rank} ValueError .*{message}", text), text
        assert re.search(f"{rank} DeviceError .*an earlier collective failed", text)
        assert f"{rank} keeps [2.0, 4.0, 6.0]" in text
    assert succeeded, text


@pytest.mark.parametrize("keys", ["strings", "numbers", "enumerators"])
def test_dicts_whose_keys_come_in_another_order_are_not_summed(pair, keys):
    text, _ = pair.run(*SCRIPT, "keys", keys)
    errors = re.findall("ValueError .*rank 1 is at a nest whose keys", text)
    assert len(errors) == 2, text


def test_ranks_that_are_not_neighbours_hear_of_it_too(job_of):
    text, _ = job_of("cpu", 4).run(*SCRIPT, "shape")
    assert len(re.findall(r"ValueError .*rank 3 is at .* f32.1, 3", text)) == 4, text


def test_a_rank_that_ends_early_is_named(pair):
    text, _ = pair.run(*SCRIPT, "ends")
    assert re.search("0 ValueError .*rank 1 is at the end of its program", text), text


@pytest.mark.parametrize("how", ["killed", "late"])
def test_the_others_raise_within_the_timeout(job, how):
    # A launcher that saw one process end would end the others itself.
    hidden = ("sh", "-c", f'"$@" || sleep {TIMEOUT + 2}; sleep 1', "sh")
    text, _ = job.run(*hidden, *SCRIPT, how, TARRY_DIST_TIMEOUT=str(TIMEOUT))
    for rank in range(job.size - 1):
        found = re.search(rf"{rank} DeviceError at (\S+) s", text)
        assert found and float(found[1]) < TIMEOUT + 5, text
    assert re.search(f"DeviceError .*rank {job.size - 1} ", text), text
