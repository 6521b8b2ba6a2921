"""Adds the extension module and OpenBLAS to the wheel that hatchling builds."""

import os
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# package/build_extension compiles for it.
PLATFORM = "manylinux_2_28_x86_64"


class NativeFiles(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            raise SystemExit("Tarry builds only on x86-64 Linux.")
        if version == "editable":
            raise SystemExit("Tarry has no editable install. Use tools/python.")
        environment = dict(os.environ)
        if sys.version_info >= (3, 12) and "t" not in sys.abiflags:
            environment.pop("TARRY_PYTHON_HEADERS", None)
            build_data["tag"] = f"cp312-abi3-{PLATFORM}"
            suffix = ".abi3.so"
        else:
            headers = Path(sysconfig.get_path("include"))
            if not (headers / "Python.h").exists():
                raise SystemExit(
                    f"{headers}/Python.h is missing. Install Python's headers "
                    "('apt install python3-dev'), or use Python 3.12 or later."
                )
            environment["TARRY_PYTHON_HEADERS"] = str(headers)
            python = f"cp{sys.version_info.major}{sys.version_info.minor}"
            build_data["tag"] = f"{python}-{python}{sys.abiflags}-{PLATFORM}"
            suffix = sysconfig.get_config_var("EXT_SUFFIX")

        self._folder = tempfile.TemporaryDirectory(prefix="tarry-wheel-")
        built = Path(self._folder.name)
        command = [Path(self.root, "package/build_extension"), built]
        if subprocess.run(command, env=environment, check=False).returncode != 0:
            raise SystemExit("Could not build Tarry's extension module.")
        build_data["pure_python"] = False
        build_data["force_include"] |= {
            str(built / "core.so"): f"tarry/_core/__init__{suffix}",
            # Tarry looks in ../lib/tarry from the file that holds its code.
            str(built / "blas"): "tarry/lib/tarry",
        }

    def finalize(self, version: str, build_data: dict[str, Any], wheel: str) -> None:
        self._folder.cleanup()
