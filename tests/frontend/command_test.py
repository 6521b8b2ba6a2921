import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import TARRY

SOFTMAX = "e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, 1, keepdims=True)"
WORKLOADS = sorted(Path("bench/workloads").absolute().glob("*.ta"))


def test_run_prints_each_result_with_its_name_and_type(tarry):
    printed = tarry("run", "-e", "a = arange(3); return a, sum(a) / 2").stdout
    assert printed == "a: i64[3] =\n[0 1 2]\nout1: f32[] = 1.5\n"


def test_a_given_input_overrides_the_type_and_keeps_the_distribution(tarry):
    (tarry.folder / "p.ta").write_text("x: f32[1000000000] = uniform(5, 6)\nreturn x")
    tarry("run", "p.ta", "x=f64[7, 9]", "--out=.")
    x = np.load(tarry.folder / "x.npy")
    assert (x.dtype, x.shape) == (np.float64, (7, 9))
    assert 5 <= x.min() < x.max() < 6


def test_a_program_error_points_at_its_place(tarry):
    (tarry.folder / "p.ta").write_text("x = ones(2)\ny = x + ones(3)\n")
    assert tarry("run", "p.ta", status=1).stderr == (
        "tarry: p.ta:2:7: add: shapes (2,) and (3,) do not broadcast together\n"
        "  y = x + ones(3)\n"
        "        ^\n"
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "needs a command"),
        ("walk", 2, "unknown command 'walk'"),
        ("run", 2, "needs a program"),
        ("run -e", 2, "-e needs a value"),
        ("run -e 1 x.npy", 2, "an input is NAME=INPUT"),
        ("run -e 1 --json", 2, "run has no option '--json'"),
        ("run -e 1 --math loose", 2, "unknown math mode 'loose'"),
        ("run -e x x=f32[1] x=f32[2]", 2, "'x' is given twice"),
        ("explain -e 1 --target gpu", 2, "unknown target 'gpu'"),
        ("explain -e 1 --dot --json", 2, "cannot be combined"),
        ("cache", 2, "'info' or 'clear'"),
        ("doctor now", 2, "unexpected argument 'now'"),
        ("run missing.ta", 1, "cannot read 'missing.ta'"),
        ("run .", 1, "Is a directory"),
        ("run -e x", 1, "give x=INPUT"),
        ("run -e 1 x=f32[1]", 1, "never uses it"),
        ("run -e x x=missing.npy", 1, "cannot read 'missing.npy'"),
        ("run -e x x=float[3]", 1, "unknown dtype 'float'"),
        ("run -e x x=c32[3]", 1, "c64, c128, e4m3 and e5m2"),
        ("run -e x x=f32[3,four]", 1, "is not a type"),
        ("run -e 1 --device tpu", 1, "tpu"),
        ("run -e 1 --device cuda:99", 1, "cuda:99"),
        ("run -e zeros(2**55)", 1, "memory"),
        ("run -e arange(3)[[3]]", 1, "out of range"),
        ("explain -e x[x>0] x=f32[4]", 1, "no data"),
        ("run -e out1,out1+1 out1=f32[1] --out .", 1, "two results"),
    ],
)
def test_a_mistake_gives_its_cause_and_exit_status(tarry, arguments, status, cause):
    done = tarry(*arguments.split(), status=status)
    assert done.stdout == ""
    assert done.stderr.startswith("tarry: ")
    assert cause in done.stderr


def test_help_shows_every_command(tarry):
    shown = tarry("--help").stdout
    assert tarry("bench", "-h").stdout == shown
    for command in ("run", "explain", "bench", "doctor", "cache"):
        assert f"tarry {command}" in shown


def test_explain_plans_for_a_gpu_without_allocating_inputs(tarry):
    arguments = [
        "explain",
        "-e",
        SOFTMAX,
        "x=f32[1073741824,1024]",
        "--target",
        "sm_90",
    ]
    plan = json.loads(tarry(*arguments, "--json").stdout)
    [kernel] = plan["kernels"]
    assert kernel["schedule"] == "row"
    assert kernel["bytes_read"] == kernel["bytes_written"] == 2**42
    assert plan["bytes_moved"] == plan["minimum_bytes"] == 2**43
    assert plan["library_calls"] == plan["boundaries"] == []
    text = tarry(*arguments, "--source").stdout
    assert text.startswith("1 kernel for sm_90: 8.00 TiB moved, the minimum\n")
    assert kernel["source"] in text
    assert "__global__" in kernel["source"]
    assert tarry(*arguments, "--dot").stdout.startswith("digraph")


def test_explain_shows_library_calls_and_why_fusion_stops(tarry):
    np.save(tarry.folder / "x.npy", np.zeros((64, 64), np.float32))
    arguments = ["explain", "-e", "tanh(exp(x) @ x)", "x=x.npy", "--target", "sm_90"]
    plan = json.loads(tarry(*arguments, "--json").stdout)
    [call] = plan["library_calls"]
    assert (call["library"], call["op"]) == ("cuBLASLt", "matmul")
    assert plan["boundaries"]
    for boundary in plan["boundaries"]:
        assert boundary["reason"] in tarry(*arguments).stdout


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda path: path.stem)
def test_every_workload_is_planned(tarry, workload):
    assert json.loads(tarry("explain", workload, "--json").stdout)["kernels"]


def test_bench_reports_each_program_and_goes_on_after_a_failure(compiled):
    (compiled.folder / "bad.ta").write_text("x +")
    # The sum cancels, so its rounding error is as large as it is.
    (compiled.folder / "good.ta").write_text("sum(x - mean(x))")
    done = compiled("bench", "bad.ta", "good.ta", "x=f32[30000]", "--json", status=1)
    assert "[1/2] bad: failed: bad.ta:1:4" in done.stderr
    assert "checked against the unfused run" in done.stderr
    report = json.loads(done.stdout)
    keys = ["device", "device_description", "copy_bandwidth", "programs", "failures"]
    assert list(report) == keys
    [good] = report["programs"]
    assert (report["device"], good["name"]) == ("cpu", "good")
    assert good["bytes_moved"] >= good["minimum_bytes"] == 120004
    assert good["first_result_seconds"] > good["compile_seconds"] > good["seconds"] > 0
    assert good["speedup"] == pytest.approx(good["unfused_seconds"] / good["seconds"])
    assert good["bandwidth_share"] == pytest.approx(
        120004 / good["seconds"] / report["copy_bandwidth"]
    )


def test_a_second_process_compiles_nothing_until_the_cache_is_cleared(compiled):
    cache = compiled.folder / "cache"
    compiled.environment["TARRY_CACHE_DIR"] = str(cache)

    def files():
        return {f: f.stat().st_ino for f in cache.rglob("*") if f.is_file()}

    first = compiled("run", "-e", "arange(4) * 3").stdout
    stored = files()
    assert compiled("run", "-e", "arange(4) * 3").stdout == first
    assert files() == stored
    assert f"{cache}\n  1 kernel," in compiled("cache", "info").stdout
    assert compiled("cache", "clear").stdout.startswith("removed 1 kernel,")
    assert "0 kernels" in compiled("cache", "info").stdout


def test_doctor_shows_each_library(tarry):
    shown = tarry("doctor").stdout
    for library in ("NVRTC", "cuBLASLt", "OpenBLAS", "compiler", "driver"):
        assert library in shown
    assert shown.count("\n  missing  ") == shown.count("remedy: ")


def test_the_examples_match_numpy(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "photograph.npy", rng.integers(0, 256, (67, 45, 3), np.uint8))
    np.save(tmp_path / "embeddings.npy", rng.standard_normal((33, 768), np.float32))
    binaries = ["--tarry", TARRY, "--examples", "examples"]
    done = subprocess.run(
        [sys.executable, "examples/check.py", tmp_path, *binaries],
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("matches NumPy") == 4, done.stdout + done.stderr
    assert done.returncode == 0
