"""Running what tools/install installs."""

import os
import shutil
import subprocess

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
