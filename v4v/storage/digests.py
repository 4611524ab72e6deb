"""SHA-256 over canonical JSON, and over files."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from v4v.model import Case, Suite
from v4v.storage.tables import stored_private

#: Sorted keys, no spaces, ASCII only: equal values give equal text.
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """The digest of a file's bytes, or "missing"."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return "missing"


def canonical_text(text: str) -> str:
    """JSON text with its keys sorted. Text that is no JSON, as in a damaged release, stays as it is."""
    try:
        return canonical(json.loads(text))
    except (ValueError, RecursionError):
        return text


def suite_digests(suite: Suite) -> dict[str, str]:
    """Each part is digested apart, so that a change can be named."""
    task = suite.task
    given = {"spec": digest(task.spec), "key": digest(task.key), "material": digest(task.material)}
    return {**given, **_case_digests(suite.cases), "disputed": digest(_case_digests(suite.disputed))}


def case_id(task: str, payload: str, occurrence: int) -> str:
    """It reveals nothing of the label. `occurrence` counts the task's cases with this payload, from 1.

    A lock stores no case ids, and relies on this rule.
    """
    return hashlib.sha256(f"{task}\n{occurrence}\n{payload}".encode()).hexdigest()[:16]


def _case_digests(cases: Iterable[Case]) -> dict[str, str]:
    ordered = sorted(cases, key=lambda case: case.id)
    labels = [
        (case.id, case.label, case.case_class, case.operator, case.basis, case.probe) for case in ordered
    ]
    payloads = [(case.id, case.payload, stored_private(case)) for case in ordered]
    return {"labels": digest(labels), "payloads": digest(payloads)}
