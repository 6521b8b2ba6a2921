"""Rewrites what is generated from the registry: tools/python tools/reference.py ROOT.

That is the list of operations in the manual, and Python's stubs.
"""

import inspect
import operator
import re
import sys
from pathlib import Path
from typing import Any

import tarry
from tarry import _core, _operations

IMPORTS = {
    "collections.abc": ["Sequence"],
    "typing": ["Any", "Literal", "overload"],
    "._core": ["Array", "DType", "Key", "LinAlgError"],
    "._csr": ["CSR", "from_scipy"],
    "._results": [
        *("Eigen", "FloatInfo", "Histogram", "IntegerInfo", "LU", "Lstsq", "SVD"),
        *("LUFactors", "Slogdet", "TopK", "UniqueAll", "UniqueCounts", "UniqueInverse"),
    ],
    "._training": ["clip_by_global_norm", "unscale"],
    "._types": ["ArrayLike", "DeviceLike", "DTypeLike", "Ints"],
}
# The manual lists these too. The others have pages of their own.
LISTED = ("fft", "linalg", "sparse", "special")


def table() -> str:
    rows = ["| Function | Result |", "|---|---|"]
    registry = _core.registry()
    for name in sorted(registry, key=lambda name: ("." in name, name)):
        if name.rpartition(".")[0] in ("", *LISTED):
            first_names = re.sub(r"\|\w+", "", registry[name])
            description = " ".join(operator.attrgetter(name)(tarry).__doc__.split())
            escaped = re.sub(r"`.*?`|[*<|]", _escape, description)
            rows.append(f"| `{name}({first_names})` | {escaped} |")
    return "\n".join(rows)


def _escape(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("`") else "\\" + match[0]


def _parameter(parameter: inspect.Parameter, type_: str) -> str:
    name, default = parameter.name, parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return f"*{name}: {type_.replace('Sequence[ArrayLike]', 'ArrayLike')}"
    if parameter.kind is parameter.KEYWORD_ONLY and name == "device":
        return "*, device: DeviceLike = None"
    if default is parameter.empty:
        return f"{name}: {type_}"
    if default is None and not type_.endswith("None"):
        type_ = ("Key" if name == "key" else type_) + " | None"
    return f"{name}: {type_} = {repr(default).replace('tarry.', 'DType.')}"


def _definition(name: str, function: Any) -> str:
    doc, types, stated = _core.describe(name)
    others = dict(pair.split(": ") for pair in stated.split("; ") if pair)
    given = inspect.signature(function).parameters.values()
    parameters = ", ".join(
        _parameter(parameter, others.get(parameter.name, type_))
        for parameter, type_ in zip(given, [*types, ""], strict=False)
    )
    result = others.get("return", "Array")
    text = doc.replace("\n\n", "\n\n    ")
    forms = [(parameters, result)]
    if (status := "status: bool = False") in parameters:
        forms = [
            (parameters.replace(status, "status: Literal[False] = False"), result),
            (
                parameters.replace(status, "*, status: Literal[True]"),
                f"tuple[{result}, Array]",
            ),
        ]
    head = "@overload\ndef" if len(forms) > 1 else "def"
    return "\n".join(
        f'{head} {function.__name__}({takes}) -> {gives}:\n    """{text}"""\n'
        for takes, gives in forms
    )


def stub(module: Any, prefix: str) -> str:
    body = "\n".join(
        _definition(prefix + name, function)
        for name, function in vars(module).items()
        if isinstance(function, _core.Operation)
    )
    code = re.sub(r'(?s)""".*?"""', "", body)
    lines = [
        "# Generated from frontend/registry/ by tools/reference.py.",
        "# ruff: noqa: E501, I001",
        "# fmt: off",
        "",
        *(["import builtins"] if "builtins." in code else []),
    ]
    for source, names in IMPORTS.items():
        used = [n for n in names if hasattr(module, n) or re.search(rf"\b{n}\b", code)]
        # What the module itself exports is imported under its own name.
        spelled = [f"{n} as {n}" if hasattr(module, n) else n for n in used]
        lines += [f"from {source} import {', '.join(spelled)}"] if used else []
    return "\n".join([*lines, "", body])


def main() -> None:
    root = Path(sys.argv[1])
    page = root / "docs/operations.md"
    before, marker, _ = page.read_text().partition("<!-- generated from here on -->\n")
    page.write_text(f"{before}{marker}\n{table()}\n")
    submodules = [(getattr(tarry, n), f"{n}.") for n in ("nn", "random", *LISTED)]
    for module, prefix in ((_operations, ""), *submodules):
        name = module.__name__.removeprefix("tarry.")
        (root / f"frontend/python/tarry/{name}.pyi").write_text(stub(module, prefix))


if __name__ == "__main__":
    main()
