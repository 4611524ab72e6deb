"""A fault that a source sees in a case itself, whatever the verdict. The replay check reports it."""

from __future__ import annotations

import json
from typing import Any

from v4v.model import Case, Severity

_KEY = "(flaw)"


def flaw(kind: str, severity: Severity, title: str, summary: str) -> dict[str, Any]:
    """An entry for a candidate's `private`. Flaws of one kind and title make one finding."""
    return {_KEY: {"kind": kind, "severity": severity, "title": title, "summary": summary}}


def flaw_of(case: Case) -> dict[str, Any] | None:
    return json.loads(case.private).get(_KEY) if _KEY in case.private else None
