import os
import subprocess
import sys

import pytest
import tarry as ta


@pytest.fixture(params=["cpu", "cuda"])
def target(request):
    """A target whose code runs here, with its device as the default."""
    if request.param == "cuda" and len(ta.devices()) == 1:
        assert os.environ.get("TARRY_REQUIRE_GPU") != "1", "no GPU"
        pytest.skip("no GPU")
    device = ta.Device(request.param)
    words = device.description.split(", ")
    baseline = "x86-64" if os.uname().machine == "x86_64" else "armv8-a"
    with ta.Scope(device):
        yield next((word for word in words if word.startswith("sm_")), baseline)


@pytest.fixture
def without_compilers(tmp_path):
    """Runs Python text with no C++ compiler to be found, and an empty cache."""

    def run(text):
        variables = {"PATH": "", "CXX": "", "TARRY_CACHE_DIR": str(tmp_path / "empty")}
        done = subprocess.run(
            [sys.executable, "-B", "-c", text],
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
