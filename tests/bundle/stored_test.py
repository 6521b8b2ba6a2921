"""Bundles that an earlier release wrote, and files that are not whole bundles."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tarry as ta

from tests.bundle import format_1

WITH_CODE = Path("tests/bundle/format_1.tarry")
# Its one target is a GPU that no test has, so its graphs are compiled.
FOR_ANOTHER = Path("tests/bundle/format_1_sm_75.tarry")


@pytest.mark.parametrize("path", [WITH_CODE, FOR_ANOTHER], ids=str)
def test_format_1_still_runs(target, path):
    bundle = ta.Bundle(path)
    before = ta.stats().plans
    for rows in (3, 4):
        results = bundle["main"](*format_1.inputs(rows))
        for name, expected in format_1.expected(rows).items():
            np.testing.assert_allclose(results[name], expected, rtol=2e-5, atol=2e-6)
    assert ta.stats().plans - before == (0 if target in bundle.targets else 2)
    ta.random.seed(5)
    drawn = bundle["noise"]([0, 0])
    ta.random.seed(5)
    assert drawn.tolist() == ta.random.uniform(2).tolist()


@pytest.mark.parametrize("load", [ta.load, ta.load_all, ta.load_metadata])
def test_no_data_loader_opens_one(load):
    with pytest.raises(ta.IoError, match="holds machine code"):
        load(WITH_CODE)


def test_a_newer_format_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.tarry", "w") as archive:
        archive.writestr("tarry-bundle.json", json.dumps({"format": 2}))
    with pytest.raises(ta.IoError, match=r"format 2, but .* only format 1"):
        ta.Bundle(tmp_path / "new.tarry")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "not a bundle"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "checksum"),
    ],
)
def test_a_cut_or_damaged_file_is_refused_as_it_opens(tmp_path, change, message):
    (tmp_path / "bad.tarry").write_bytes(change(WITH_CODE.read_bytes()))
    with pytest.raises(ta.IoError, match=message):
        ta.Bundle(tmp_path / "bad.tarry")


def test_an_archive_of_arrays_is_not_one(tmp_path):
    np.savez(tmp_path / "data.npz", x=[1])
    with pytest.raises(ta.IoError, match="not a bundle"):
        ta.Bundle(tmp_path / "data.npz")


def test_it_goes_on_working_when_its_file_is_removed(tmp_path):
    (tmp_path / "copy.tarry").write_bytes(WITH_CODE.read_bytes())
    function = ta.Bundle(tmp_path / "copy.tarry")["noise"]
    os.remove(tmp_path / "copy.tarry")
    assert 1 <= function([1, 1])[0].item() < 2
