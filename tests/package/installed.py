"""Running what tools/install installs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def run(*command, folder=None, **variables):
    """With none of the variables that the tests get."""
    environment = {"PATH": os.environ["PATH"], **variables}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"no {program}")


def copy_tools(root, bazel):
    """Copies the scripts to a new checkout, and gives the variables that they need.

    Bazel cannot run inside a test, so the shell text `bazel` gives what it has built.
    """
    shutil.copytree("tools", root / "tools")
    (root / "tools/bazel").write_text(f"#!/bin/sh\n{bazel}\n")
    (root / "tools/bazel").chmod(0o755)
    search = map(Path, os.environ["TARRY_LIBRARY_PATH"].split(":"))
    installed = next(f.parent for f in search if (f.parent / ".ready").exists())
    return {"TARRY_TOOLS_DIR": str(installed.parent)}


def check_gcc_licenses(folder):
    """`folder` is a path, on disk or in an archive."""

    def text(name):
        return " ".join((folder / name).read_text().split())

    for name, title in {
        "GPL-3": "GNU GENERAL PUBLIC LICENSE Version 3,",
        "LGPL-2.1": "GNU LESSER GENERAL PUBLIC LICENSE Version 2.1,",
    }.items():
        assert text(name).startswith(title)
        assert "END OF TERMS AND CONDITIONS" in text(name)
    assert "GCC RUNTIME LIBRARY EXCEPTION" in text("RUNTIME.LIBRARY.EXCEPTION")
    assert re.search(r"GCC \d+\.\d+\.\d+\. Their source is at", text("README"))
