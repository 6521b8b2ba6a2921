import os
from pathlib import Path

import pytest

from tests.package.installed import run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """OpenBLAS is where tools/install puts it."""
    folder = tmp_path_factory.mktemp("prefix")
    run("tar", "-C", folder, "-xf", "package/tarry.tar")
    search = os.environ["TARRY_LIBRARY_PATH"].split(":")
    blas = next(f for f in search if Path(f, "libopenblas.so.0").exists())
    (folder / "lib/tarry").symlink_to(blas)
    return folder
