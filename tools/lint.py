"""Checks the format and style of C++, Bazel and Python files."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINNED = Path(sys.executable).parent
CLANG = str(PINNED / "clang-22")

# These warnings ask for rule sets that this build does not download.
BAZEL_WARNINGS = "--warnings=" + ",".join(
    f"-native-{rule}"
    for rule in (
        *("cc-binary", "cc-common", "cc-info", "cc-library", "cc-test"),
        *("sh-binary", "sh-test"),
    )
)


def pinned(tool: str, *arguments: str, files: list[str]) -> bool:
    """Runs a tool of the lint environment on the files, if there are any."""
    command = [str(PINNED / tool), *arguments, *files]
    return not files or subprocess.run(command, check=False).returncode == 0


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def project_files(paths: list[Path]) -> list[str]:
    """The files at or under `paths` that git does not ignore, from the root."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = output_of(*listing, "--", *map(str, paths)).split("\0")
    return sorted({name for name in names if Path(name).is_file()})


def package_of(source: str) -> str:
    folder = next(f for f in Path(source).parents if (f / "BUILD").exists())
    return f"//{'/'.join(folder.parts)}:all"


def compile_flags(sources: list[str], output_base: str) -> dict[str, list[str]]:
    """Asks Bazel how it compiles each source, and makes the generated headers."""
    packages = sorted({package_of(source) for source in sources})
    prerequisites = "--output_groups=compilation_prerequisites_INTERNAL_"
    output_of("tools/bazel", "build", prerequisites, *packages)
    query = f"mnemonic(CppCompile, set({' '.join(packages)}))"
    options = ["--output=jsonproto", "--noinclude_artifacts"]
    graph = json.loads(output_of("tools/bazel", "aquery", *options, query))
    flags: dict[str, list[str]] = {}
    for action in graph.get("actions", []):
        arguments = iter(action["arguments"][1:])
        kept: list[str] = []
        for argument in arguments:
            if argument == "-c":
                flags[next(arguments)] = kept
            elif argument in ("-iquote", "-isystem"):
                folder = next(arguments)
                external = folder.startswith("external/")
                kept += [argument, f"{output_base}/{folder}" if external else folder]
            elif argument.startswith(("-I", "-D", "-std=")):
                kept.append(argument)
    return flags


def precompile(flags: list[str], output: Path) -> list[str]:
    """Parses the common headers once, and returns the flags that use them."""
    options = ["-x", "c++-header", "-fpch-instantiate-templates", "-w", *flags]
    output_of(CLANG, *options, "third_party/precompiled.h", "-o", str(output))
    return ["-include-pch", str(output)]


def tidy_one(source: str, flags: list[str], prefix: list[str], passed: Path) -> bool:
    """Runs clang-tidy, unless it has passed on this very text before."""
    rule = output_of(CLANG, "-MM", "-w", *flags, source).replace("\\\n", " ")
    digest = hashlib.sha256(repr([CLANG, flags]).encode())
    for name in [".clang-tidy", *rule.split()[1:]]:
        digest.update(Path(name).read_bytes())
    stamp = passed / digest.hexdigest()
    if stamp.exists():
        return True
    if "-std=c++17" in flags:
        prefix = []
    command = [str(PINNED / "clang-tidy"), "--quiet", source, "--", *flags, *prefix]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def tidy(sources: list[str]) -> bool:
    """Skips sources that no target compiles, such as those that are embedded."""
    if not sources:
        return True
    output_base = output_of("tools/bazel", "info", "output_base").strip()
    flags = compile_flags(sources, output_base)
    passed = Path(output_base, "clang-tidy-passed")
    passed.mkdir(exist_ok=True)
    libraries = f"{output_base}/external/libraries"
    common = ["-std=c++20", "-DNDEBUG", "-isystem", f"{libraries}/absl"]
    for_tests = ["-DTARRY_PRECOMPILE_TESTS", "-isystem", f"{libraries}/gtest"]
    prefixes = {
        False: precompile(common, passed / "library.pch"),
        True: precompile(common + for_tests, passed / "test.pch"),
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = [
            pool.submit(
                tidy_one, name, flags[name], prefixes[name.endswith("_test.cc")], passed
            )
            for name in sources
            if name in flags
        ]
    return all(run.result() for run in runs)


def lint(files: list[str], fix: bool) -> dict[str, bool]:
    """Returns whether each tool passed."""
    cpp = [f for f in files if f.endswith((".c", ".cc", ".h", ".cu", ".cuh"))]
    bazel = [f for f in files if f.endswith(("BUILD", "WORKSPACE", ".bzl"))]
    python = [f for f in files if f.endswith((".py", ".pyi"))]
    # A stub file stands for the module beside it.
    typed = [
        f for f in python if not f.startswith("tests/") and not Path(f + "i").exists()
    ]
    if fix:
        pinned("clang-format", "-i", files=cpp)
        pinned("buildifier", "--lint=fix", BAZEL_WARNINGS, files=bazel)
        pinned("ruff", "check", "--quiet", "--fix-only", files=python)
        pinned("ruff", "format", "--quiet", files=python)
    return {
        "clang-format": pinned("clang-format", "--dry-run", "--Werror", files=cpp),
        "buildifier": pinned(
            "buildifier", "--mode=check", "--lint=warn", BAZEL_WARNINGS, files=bazel
        ),
        "ruff check": pinned("ruff", "check", "--quiet", files=python),
        "ruff format": pinned("ruff", "format", "--quiet", "--check", files=python),
        "mypy": pinned("mypy", "--no-error-summary", files=typed),
        "clang-tidy": tidy([f for f in cpp if f.endswith(".cc")]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat the files first")
    parser.add_argument(
        "files", nargs="*", type=Path, help="files or folders (default: all)"
    )
    options = parser.parse_args()
    for path in options.files:
        if not path.exists():
            parser.error(f"{path} does not exist")
    paths = [path.resolve() for path in options.files]
    os.chdir(ROOT)
    files = project_files(paths)
    failed = [tool for tool, ok in lint(files, options.fix).items() if not ok]
    if failed:
        sys.exit(f"lint failed: {', '.join(failed)}")
    print("lint passed")


if __name__ == "__main__":
    main()
