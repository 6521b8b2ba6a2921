"""Builds and runs the code in the manual, against the installed package.

A block runs by itself, in a folder with the files that `folder` makes. What a comment
gives after `prints:` must be in its output.
"""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.package.installed import run

ROOT = Path().absolute()
PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]
# tests/python runs the code of the first, and tests/torch that of the second.
ELSEWHERE = ("python.md", "pytorch.md")
SITE = f"{ROOT}/frontend/python/site"
FUNCTION = r"(?ms)^static .*?^}\n"
PRELUDE = """
#include <tarry/c_api.h>
#include <tarry/tarry.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
namespace ta = tarry;
"""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def check(self, output):
        for expected in re.findall(r"prints: (.*)", self.text):
            assert expected in output


def blocks(*languages):
    found = []
    for page in PAGES:
        text = page.read_text()
        for match in re.finditer(
            r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL
        ):
            if match[1] in languages and page.name not in ELSEWHERE:
                found.append(
                    Block(page, text.count("\n", 0, match.start()) + 2, *match.groups())
                )
    return found


NATIVE = blocks("cpp", "c")
PYTHON = [b for b in blocks("python") if b.text.startswith("import ")]
PROGRAMS = [b for b in blocks("python") if b not in PYTHON]
COMMANDS = [b for b in blocks("") if b.text.startswith("$ tarry")]


@pytest.fixture
def folder(tmp_path):
    np.save(tmp_path / "logits.npy", np.ones((4, 10), np.float32))
    np.savez(tmp_path / "run.npz", loss=np.ones(3))
    save_file(
        {"wte.weight": np.ones((5, 2), np.float32)}, tmp_path / "model.safetensors"
    )
    for name in ("bench", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    return {"TARRY_CACHE_DIR": str(tmp_path_factory.mktemp("cache") / "tarry")}


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    """One program, which runs the block whose number it is given."""
    functions = [f for block in NATIVE for f in re.findall(FUNCTION, block.text)]
    cases = (
        f'case {i}: {{\n#line {block.line} "{block.page}"\n'
        f"{re.sub(FUNCTION, '', block.text)}}} break;"
        for i, block in enumerate(NATIVE)
    )
    source = tmp_path_factory.mktemp("examples") / "main.cc"
    source.write_text(
        f"{PRELUDE}{''.join(functions)}"
        "int main(int, char** words) { switch (std::atoi(words[1])) {\n"
        + "\n".join(cases)
        + "\n}}\n"
    )
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    run("c++", "-std=c++17", source, *flags, "-ltarry", "-o", source.with_suffix(""))
    return source.with_suffix("")


@pytest.mark.parametrize("block", NATIVE, ids=str)
def test_cpp_and_c_run(block, examples, folder, variables):
    block.check(run(examples, str(NATIVE.index(block)), folder=folder, **variables))


@pytest.mark.parametrize("block", PYTHON, ids=str)
def test_python_runs(block, prefix, folder, variables):
    paths = {"PYTHONPATH": SITE, "TARRY_LIBRARY_PATH": f"{prefix}/lib/tarry"}
    block.check(
        run(sys.executable, "-B", "-c", block.text, folder=folder, **paths, **variables)
    )


@pytest.mark.parametrize("block", PROGRAMS, ids=str)
def test_program_text_compiles(block, prefix):
    block.check(
        run(prefix / "bin/tarry", "explain", "-e", block.text, "--target", "sm_90")
    )


@pytest.mark.parametrize("block", COMMANDS, ids=str)
def test_a_command_prints_what_is_shown(block, prefix, folder, variables):
    command, shown = block.text.split("\n", 1)
    arguments = shlex.split(command)[2:]
    assert (
        run(prefix / "bin/tarry", *arguments, folder=folder, **variables).strip()
        == shown.strip()
    )


def test_the_list_of_operations_and_the_stubs_are_the_registrys(tmp_path):
    copy, stubs = tmp_path / "docs/operations.md", tmp_path / "frontend/python/tarry"
    copy.parent.mkdir()
    stubs.mkdir(parents=True)
    copy.write_text(page := Path("docs/operations.md").read_text())
    run(sys.executable, "-B", "tools/reference.py", tmp_path, PYTHONPATH=SITE)
    remedy = "run tools/python tools/reference.py ."
    assert copy.read_text() == page, remedy
    for name in ("_operations.pyi", "nn.pyi", "random.pyi"):
        assert (stubs / name).read_text() == Path(SITE, "tarry", name).read_text(), (
            remedy
        )


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_between_pages_lead_to_headings(page):
    for target, anchor in re.findall(
        r"\]\(([\w/]*\.md|)(?:#([\w-]+))?\)", page.read_text()
    ):
        if target.startswith("examples/"):
            continue
        text = (page.parent / target if target else page).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        anchors = [
            re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings
        ]
        assert anchor in ["", *anchors], f"{target}#{anchor}"
