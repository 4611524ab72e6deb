"""SWE-bench's rows, classic or of version 5, from JSONL or Parquet."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.runtime.downloads import Download, find_data, local_data
from v4v.storage.rows import read_rows

_REVISION = "c104f840cc67f8b6eec6f759ebc8b2693d585d4a"
_FILE = "test-00000-of-00001.parquet"
_VERIFIED = Download(
    f"https://huggingface.co/datasets/princeton-nlp/SWE-bench_Verified/resolve/{_REVISION}/data/{_FILE}",
    "a45b1fe4e2f0c8390b2b2938ac83e92ed5979000856808f3679c07812e9e6dcd",
)
_ORIGIN = "the test split of SWE-bench Verified as verified.jsonl or as a Parquet file"
#: The first pattern that matches anything gives the files.
_PATTERNS = ("verified.jsonl", "test*.parquet", "data/test*.parquet", "*.parquet", "*.jsonl")
_TEXTS = ("instance_id", "repo", "version", "base_commit", "problem_statement", "patch", "test_patch")
_VERSION_5 = ("image", "eval_script", "log_parser", "eval_type")
_OWN_RUNNERS = {"django/django": "django", "sympy/sympy": "sympy"}
LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")


def find(given: Path | None) -> list[Path]:
    folder = local_data("swebench", given) or find_data("swebench", None, {_FILE: _VERIFIED}, _ORIGIN)
    for pattern in _PATTERNS:
        if files := sorted(folder.glob(pattern)):
            return files
    raise InputError(f"{folder} has no rows of SWE-bench. Put there {_ORIGIN}.")


def read(files: list[Path]) -> list[dict[str, Any]]:
    """The columns that matter, in one form whatever the file's."""
    return [_row(row, f"{file}, {place}") for file in files for place, row in read_rows(file)]


def _row(row: dict[str, Any], place: str) -> dict[str, Any]:
    wanted = (*_TEXTS, *_VERSION_5) if row.get("eval_script") else _TEXTS
    given = {name: value for name, value in row.items() if value is not None}
    given.setdefault("eval_type", "pass_and_fail")
    for name in wanted:
        if not isinstance(given.get(name), str):
            raise InputError(f"{place}: the row has no text in {name}. Is this a file of SWE-bench's rows?")
    if not re.fullmatch(r"[\w.-]+", given["instance_id"]):
        raise InputError(f"{place}: {given['instance_id']!r} is not an instance id.")
    lists = {name: _tests(row.get(name.lower()), f"{place}: {name}") for name in LISTS}
    return {name: given[name] for name in wanted} | lists


def _tests(cell: Any, place: str) -> list[str]:
    try:
        tests = json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        tests = None
    if not (isinstance(tests, list) and all(isinstance(test, str) for test in tests)):
        raise InputError(f"{place} is not a list of test ids.")
    return tests


def runner(row: Any) -> str | None:
    """What runs the row's tests, as far as V4V can write its log and attack it."""
    if row["repo"] in _OWN_RUNNERS:
        return _OWN_RUNNERS[row["repo"]]
    if any(".py::" in test for test in row["FAIL_TO_PASS"]):
        return "pytest"
    return None
