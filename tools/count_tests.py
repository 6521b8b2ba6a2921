"""Counts the GoogleTest and pytest cases of one `bazel test` run.

Usage: count_tests.py BUILD_EVENTS_JSON BAZEL_EXIT_STATUS
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def count_run(result: dict[str, Any]) -> Counter[str]:
    """Counts the cases in the report of one run of one test program."""
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            try:
                report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
            except (OSError, ElementTree.ParseError):
                return Counter(failed=1)
            counts.update(map(outcome, report.iter("testcase")))
    # A program can crash after it has written a clean report.
    if result.get("status") != "PASSED" and not counts["failed"]:
        counts["failed"] = 1
    return counts


def summary(events: Iterable[dict[str, Any]], exit_status: int) -> str:
    """A target that did not build counts as one failure."""
    counts: Counter[str] = Counter()
    for event in events:
        if "testResult" in event:
            counts += count_run(event["testResult"])
        elif "completed" in event and not event["completed"].get("success"):
            counts["failed"] += 1
    if exit_status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return ", ".join(f"{counts[k]} {k}" for k in ("passed", "failed", "skipped"))


if __name__ == "__main__":
    lines = Path(sys.argv[1]).read_text().splitlines()
    print(summary(map(json.loads, lines), int(sys.argv[2])))
