"""The table of instances that run without Docker, on a release near their base commit."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("pins")

_PYTEST = ("python", "-m", "pytest", "-rA")
# SymPy's archives lack bin/test.
_SYMPY = (
    "import sys, sympy; "
    "sys.exit(not sympy.test(*sys.argv[1:], verbose=True, subprocess=False, colors=False, seed=0))"
)
_DJANGO = ("python", "tests/runtests.py", "--verbosity", "2", "--settings=test_sqlite", "--parallel", "1")
#: Each project's test command, and the variables that it needs.
_PROJECTS: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "django": (_DJANGO, {"PYTHONPATH": "/testbed"}),
    "sympy": (
        ("python", "-c", _SYMPY),
        {"PYTHONPATH": "/testbed", "PYTHONWARNINGS": "ignore::UserWarning,ignore::SyntaxWarning"},
    ),
    "pytest": (_PYTEST, {"PYTHONPATH": "/testbed/src"}),
    "flask": (_PYTEST, {"PYTHONPATH": "/testbed/src"}),
}


def on_release(row: Mapping[str, Any]) -> dict[str, Any] | None:
    """The row as it is run on a release, if the table has it. Tests that the release lacks are left out."""
    if not (pin := _table().get(row["instance_id"])):
        return None
    project = pin["release"].partition("==")[0].lower()
    command, variables = _PROJECTS[project]
    release = {
        "name": pin["release"],
        "sha256": _digests()[pin["release"]],
        "has_fix": pin["mode"] == "reverse",
        "python": pin["python"],
        "packages": f"{project}-{pin['python']}",
        "command": [*command, *pin["tests"]],
        "variables": variables,
    }
    absent = pin.get("absent", ())
    kept = [
        test for test in row["PASS_TO_PASS"] if hashlib.sha256(test.encode()).hexdigest()[:8] not in absent
    ]
    return {**row, "PASS_TO_PASS": kept, "release": release}


@functools.cache
def _table() -> dict[str, Any]:
    pins = map(json.loads, (FOLDER / "instances.jsonl").read_text().splitlines())
    return {pin["instance"]: pin for pin in pins}


@functools.cache
def _digests() -> dict[str, str]:
    lines = map(str.split, (FOLDER / "releases.sha256").read_text().splitlines())
    return {name: sha256 for sha256, name in lines}
