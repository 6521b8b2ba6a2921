import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.package.installed import check_gcc_licenses, copy_tools, needs, run

EXAMPLE = Path("examples/softmax.c").absolute()
CUDA_HOST = Path("examples/cuda_host.cu").absolute()
SOFTMAX = "0.0900 0.2447 0.6652\n0.3333 0.3333 0.3333\n"
PROGRAM = """
#include <tarry/tarry.h>
#include <iostream>
int main() {
  const tarry::Array a = reshape(tarry::arange(4.0), {2, 2});
  std::cout << sum(matmul(a, a));
  try {
    a + tarry::ones(3);
  } catch (const tarry::ShapeError&) {
    std::cout << " caught";
  }
}
"""


def test_it_is_under_15_mb():
    assert Path("package/tarry.tar").stat().st_size < 15e6


def test_the_installer_adds_blas_and_the_licences_that_it_needs(tmp_path):
    variables = copy_tools(tmp_path, bazel=f"ln -s '{Path().absolute()}' bazel-bin")
    prefix = tmp_path / "prefix"
    run("tools/install", prefix, folder=tmp_path, **variables)
    assert f"at: {prefix}/bin/../lib/tarry/" in run(prefix / "bin/tarry", "doctor")
    check_gcc_licenses(prefix / "share/doc/tarry/licenses/gcc")


def test_the_library_needs_only_the_systems_runtime(prefix):
    dynamic = run("readelf", "-d", prefix / "lib/libtarry.so")
    assert "soname: [libtarry.so.0]" in dynamic
    needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z+_]+)", dynamic))
    assert needed <= {"c", "m", "stdc++", "gcc_s", "ld", "dl", "pthread"}


def exported(prefix):
    listing = run("nm", "-DC", "--defined-only", prefix / "lib/libtarry.so")
    return [line.split(" ", 2)[2] for line in listing.splitlines()]


def test_it_exports_only_the_public_interface(prefix):
    inner = re.compile(r"[^(]*tarry::(ir|codegen|runtime|frontend)::[^(]*(\(|$)")
    symbols = exported(prefix)
    assert [s for s in symbols if not re.match(r"([a-z ]+ for )?tarry(_|::)", s)] == []
    assert [s for s in symbols if inner.match(s)] == []


def test_it_exports_no_inline_function_but_the_errors_destructors(prefix):
    listing = run("nm", "-DC", "--defined-only", prefix / "lib/libtarry.so")
    assert [s for s in re.findall(" W (.*)", listing) if "Error::~" not in s] == []


def test_it_exports_each_function_that_a_header_marks(prefix):
    headers = Path("frontend/include/tarry").glob("*.h")
    text = "".join(header.read_text() for header in headers)
    marked = set(re.findall(r"^TARRY_API [^;(]*?(\w+)\(", text, re.MULTILINE))
    names = set(re.findall(r"\w+", " ".join(exported(prefix))))
    assert len(marked) > 200
    assert marked - names == set()


@needs("pkg-config")
def test_a_c99_program_builds_with_pkg_config(prefix, tmp_path):
    path = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "tarry", **path).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run("cc", *strict, EXAMPLE, *flags, "-o", tmp_path / "softmax")
    assert run(tmp_path / "softmax", TARRY_CACHE_DIR=str(tmp_path / "cache")) == SOFTMAX


@needs("cmake")
def test_a_cpp_program_builds_with_cmake(prefix, tmp_path):
    (tmp_path / "main.cc").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\n"
        "find_package(tarry 0.1 REQUIRED)\nadd_executable(user main.cc)\n"
        "target_link_libraries(user tarry::tarry)\n"
    )
    build = tmp_path / "build"
    run("cmake", "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert run(build / "user", TARRY_CACHE_DIR=str(tmp_path / "cache")) == "22.0 caught"


@needs("clang++")
def test_the_headers_compile_with_clang(prefix, tmp_path):
    (tmp_path / "main.cc").write_text(PROGRAM)
    strict = ["-std=c++17", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    run(
        "clang++", *strict, f"-I{prefix}/include", "-fsyntax-only", tmp_path / "main.cc"
    )


@pytest.mark.parametrize(
    ("arguments", "advice"), [("2.0", "write asarray(2.0)"), ("x, x", "does not take")]
)
def test_a_mistake_with_grad_gets_one_error(prefix, tmp_path, arguments, advice):
    (tmp_path / "main.cc").write_text(
        "#include <tarry/tarry.h>\ntarry::Array x, f(const tarry::Array&);\n"
        f"auto y = tarry::grad(f)({arguments});\n"
    )
    command = ["c++", "-std=c++17", f"-I{prefix}/include", "-fsyntax-only", "main.cc"]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert text.count("error:") == 1 and advice in text
    assert text.count("\n") < 16


def test_a_cuda_program_runs_it_between_its_kernels_and_in_a_graph(prefix, tmp_path):
    if "cuda:0" not in run(prefix / "bin/tarry", "doctor") or not shutil.which("nvcc"):
        assert os.environ.get("TARRY_REQUIRE_GPU") != "1", "needs a GPU and nvcc"
        pytest.skip("needs a GPU and nvcc")
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Xlinker=-rpath={prefix}/lib"]
    program = tmp_path / "host"
    run(
        "nvcc",
        "-std=c++17",
        "-arch=native",
        CUDA_HOST,
        *flags,
        "-ltarry",
        "-o",
        program,
    )
    lines = run(program, **os.environ).splitlines()
    direct, replayed, copies = (float(line.split(": ")[1]) for line in lines)
    step = (2 / 3) ** 0.5
    assert (direct, replayed) == pytest.approx((10 * step, 55 * step), abs=0.006)
    assert copies == 0
