"""Nothing that a release made public may disappear.

interface/ has a file for each kind of thing, and a line for each. Lines may be added,
and an operation may gain parameters at its end. None may be removed or changed.
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.package.installed import run

FOLDER = Path("tests/package/interface")


def recorded(kind):
    return set((FOLDER / f"{kind}.txt").read_text().splitlines())


def symbols(prefix):
    """Weak functions are inline ones, which users' programs have copies of."""
    listing = run("nm", "-DC", "--defined-only", prefix / "lib/libtarry.so")
    fields = (line.split(" ", 2) for line in listing.splitlines())
    names = (n for _, kind, n in fields if kind == "T" or n.startswith("typeinfo for"))
    string = r"std::__cxx11::basic_string<char, [^>]*>, std::allocator<char> >"
    return {re.sub(string, "std::string", name) for name in names}


def operations(prefix):
    operation = ctypes.CDLL(prefix / "lib/libtarry.so").tarry_operation
    operation.restype = ctypes.c_char_p
    found, parameters = set(), ctypes.c_char_p()
    while name := operation(ctypes.c_size_t(len(found)), ctypes.byref(parameters)):
        found.add(f"{name.decode()}({parameters.value.decode()})")
    return found


def flags(prefix):
    usage = run(prefix / "bin/tarry", "--help").split("usage:")[1].split("commands:")[0]
    commands = re.findall(r"tarry (\S+)(.*?)(?=tarry |\Z)", usage, re.DOTALL)
    return {
        f"{command} {flag}".strip()
        for command, rest in commands
        for flag in ["", *re.findall(r"--\w+", rest)]
    }


def python(prefix):
    """Without the operations, all of which tests/python finds in the module."""
    script = """
import tarry
modules = tarry, tarry.nn, tarry.random
modules += tarry.fft, tarry.linalg, tarry.sparse, tarry.special, tarry.dist
classes = [x for m in modules for x in vars(m).values() if isinstance(x, type)]
for owner in *modules, *classes:
    for name in vars(owner):
        if not name.startswith("_"):
            print(f"{owner.__name__}.{name}")
"""
    site = str(Path("frontend/python/site").absolute())
    names = run(sys.executable, "-B", "-c", script, PYTHONPATH=site).splitlines()
    return set(names) - {"tarry." + line.split("(")[0] for line in operations(prefix)}


KINDS = pytest.mark.parametrize("find", [symbols, operations, flags, python])


def is_kept(old, now):
    return old in now or any(line.startswith(old[:-1] + ", ") for line in now)


@KINDS
def test_nothing_public_has_disappeared(prefix, find):
    now = find(prefix)
    kept = is_kept if find is operations else lambda old, now: old in now
    assert sorted(old for old in recorded(find.__name__) if not kept(old, now)) == []


@KINDS
def test_all_that_is_public_is_recorded(prefix, find):
    new = "\n".join(sorted(find(prefix) - recorded(find.__name__)))
    if new:
        pytest.fail(f"Hide these, or add them to {FOLDER}/{find.__name__}.txt:\n{new}")


@pytest.mark.parametrize("line", sorted(x for x in recorded("flags") if " " in x))
def test_each_flag_is_still_taken(prefix, line):
    command = [prefix / "bin/tarry", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.search("needs a (value|program)", done.stderr, re.IGNORECASE), done.stderr


def test_every_part_gives_one_version(prefix):
    header = (prefix / "include/tarry/version.h").read_text()
    version = ".".join(re.findall(r"TARRY_VERSION_[A-Z]+ (\d+)", header))
    assert run(prefix / "bin/tarry", "--version") == f"tarry {version}\n"
    for file, line in {
        prefix / "lib/pkgconfig/tarry.pc": f"Version: {version}\n",
        prefix / "lib/cmake/tarry/tarry-config-version.cmake": f"VERSION {version})",
        Path("frontend/python/site/tarry/__init__.py"): f'__version__ = "{version}"',
    }.items():
        assert line in file.read_text()
