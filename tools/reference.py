"""Rewrites the list of operations in a page: tools/python tools/reference.py PAGE.

The names and parameters are the registry's, and the descriptions are the docstrings.
"""

import re
import sys
from pathlib import Path

import tarry
from tarry import _core


def table() -> str:
    rows = ["| Function | Result |", "|---|---|"]
    for name, parameters in sorted(_core.registry().items()):
        if "." not in name:
            first_names = re.sub(r"\|\w+", "", parameters)
            description = " ".join(getattr(tarry, name).__doc__.split())
            escaped = re.sub(r"`.*?`|[*<|]", _escape, description)
            rows.append(f"| `{name}({first_names})` | {escaped} |")
    return "\n".join(rows)


def _escape(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("`") else "\\" + match[0]


def main() -> None:
    page = Path(sys.argv[1])
    before, marker, _ = page.read_text().partition("<!-- generated from here on -->\n")
    page.write_text(f"{before}{marker}\n{table()}\n")


if __name__ == "__main__":
    main()
