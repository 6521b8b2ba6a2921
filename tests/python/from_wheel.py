"""Builds the wheel, installs it, and runs it with none of the tests' variables."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.package.installed import check_gcc_licenses, copy_tools

SITE = Path("frontend/python/site").absolute()
EXTENSION = SITE / "tarry/_core/__init__.abi3.so"
BAZEL = f"""
for word; do
  case $word in --symlink_prefix=*) outputs=${{word#*=}}bin ;; esac
done
install -D '{EXTENSION}' "$outputs/frontend/python/core.so"
"""
PROGRAM = """
import importlib.metadata, sys
import tarry as ta
a = ta.eye(64, device="cpu") * 2
assert (a @ a).tolist()[5][4:6] == [0, 4]
assert ta.stats().library_calls == 1
assert sys.prefix in next(l for l in open("/proc/self/maps") if "openblas" in l)
assert ta.nn.relu.__doc__ and "numpy" not in sys.modules
package = importlib.metadata.distribution("tarry")
assert package.version == ta.__version__
(entry,) = package.entry_points.select(group="torch_dynamo_backends", name="tarry")
assert entry.value == "tarry.torch_backend:backend"
"""


def run(*command, cwd, **variables):
    environment = {"PATH": os.environ["PATH"], "HOME": cwd, **variables}
    subprocess.run(command, env=environment, cwd=cwd, check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(SITE, root / "frontend/python", ignore=ignored)
    shutil.copytree("package", root / "package")
    for name in ["LICENSE", "README.md", "pyproject.toml"]:
        shutil.copy(name, root / name)
    variables = copy_tools(root, BAZEL)
    # The build is not real, and so need not install its compiler.
    script = root / "package/build_extension"
    script.write_text(script.read_text().replace("environment manylinux", "true"))
    run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=root, **variables
    )
    return next(root.glob("dist/*.whl"))


def test_it_has_every_file_and_the_stable_abi(wheel):
    assert wheel.name.endswith("-cp312-abi3-manylinux_2_28_x86_64.whl")
    files = {str(f.relative_to(SITE)) for f in SITE.rglob("*") if f.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        assert {f for f in files if "__pycache__" not in f} <= set(archive.namelist())


def test_it_has_the_licences_of_gccs_libraries(wheel):
    with zipfile.ZipFile(wheel) as archive:
        check_gcc_licenses(zipfile.Path(archive, "tarry/lib/tarry/licenses/gcc/"))


def test_it_runs_in_an_empty_environment(wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-index", "--no-compile", wheel, cwd=tmp_path)
    run(python, "-c", PROGRAM, cwd=tmp_path)


def test_the_extension_exports_only_its_entry_point():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", EXTENSION])
    assert listing.split()[2::3] == [b"PyInit__core"]
