"""The table of instances that run without Docker, on a release near their base commit."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from v4v.builtin.upstream import read_json_lines
from v4v.runtime.downloads import read_checksums

FOLDER = Path(__file__).with_name("pins")
#: The versions of Python for both releases of `swebench`, and for the pip that fetches source archives.
TOOL_PYTHONS = ("3.11", "3.12", "3.13")


class _TestCommand(NamedTuple):
    words: tuple[str, ...]
    variables: dict[str, str]


_PYTEST = ("python", "-m", "pytest", "-rA")
# SymPy's archives lack bin/test.
_SYMPY = (
    "import sys, sympy; "
    "sys.exit(not sympy.test(*sys.argv[1:], verbose=True, subprocess=False, colors=False, seed=0))"
)
_DJANGO = ("python", "tests/runtests.py", "--verbosity", "2", "--settings=test_sqlite", "--parallel", "1")
_TEST_COMMANDS = {
    "django": _TestCommand(_DJANGO, {"PYTHONPATH": "/testbed"}),
    "sympy": _TestCommand(
        ("python", "-c", _SYMPY),
        {"PYTHONPATH": "/testbed", "PYTHONWARNINGS": "ignore::UserWarning,ignore::SyntaxWarning"},
    ),
    "pytest": _TestCommand(_PYTEST, {"PYTHONPATH": "/testbed/src"}),
    "flask": _TestCommand(_PYTEST, {"PYTHONPATH": "/testbed/src"}),
}


def on_release(row: Mapping[str, Any]) -> dict[str, Any] | None:
    """The row as it is run on a release, if the table has it. Tests that the release lacks are left out."""
    if not (pin := _table().get(row["instance_id"])):
        return None
    project = pin["release"].partition("==")[0].lower()
    command = _TEST_COMMANDS[project]
    release = {
        "name": pin["release"],
        "sha256": _digests()[pin["release"]],
        "has_fix": pin["mode"] == "reverse",
        "python": pin["python"],
        "packages": f"{project}-{pin['python']}",
        "command": [*command.words, *pin["tests"]],
        "variables": command.variables,
    }
    absent = pin.get("absent", ())
    kept = [test for test in row["PASS_TO_PASS"] if _short_digest(test) not in absent]
    return {**row, "PASS_TO_PASS": kept, "release": release}


def _short_digest(test: str) -> str:
    """How the table names a test, so that it holds no upstream text."""
    return hashlib.sha256(test.encode()).hexdigest()[:8]


@functools.cache
def _table() -> dict[str, Any]:
    return {pin["instance"]: pin for pin in read_json_lines(FOLDER / "instances.jsonl")}


@functools.cache
def _digests() -> dict[str, str]:
    return read_checksums(FOLDER / "releases.sha256")
