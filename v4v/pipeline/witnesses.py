"""Giving each finding a witness that has been confirmed alone, on the unmodified verifier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from v4v.checks.base import Evidence
from v4v.model import Case, Finding, Suite, Task
from v4v.pipeline.batch import Examined
from v4v.runtime import shortcuts
from v4v.runtime.runner import Runner
from v4v.storage.tables import loads, to_case, verdict_of

_ATTEMPTS = 5


def witnessed(
    finding: Finding,
    members: Sequence[tuple[str, Evidence]],
    examined: Mapping[str, Examined],
    runner: Runner,
) -> Finding:
    if "case" not in finding.witness:
        return finding
    if finding.check != "replay":
        case, witness = _describe(*members[0], examined)
        if finding.kind != "flaky":
            shortcuts.confirm(runner, case, witness["verdict"])
        return replace(finding, witness=witness)
    for task, evidence in members[:_ATTEMPTS]:
        case, witness = _describe(task, evidence, examined)
        # A time-out would cost its whole time twice over if a fork were tried first.
        decision = runner.decide_alone(case, cold=witness["verdict"] is None)
        if decision.verdict == witness["verdict"]:
            shortcuts.confirm(runner, case, decision.verdict)
            return replace(finding, witness={**witness, "detail": decision.detail, "confirmed": True})
    witness = {**_describe(*members[0], examined)[1], "confirmed": False}
    return replace(finding, title=f"{finding.title}, though not when tried alone", witness=witness)


def withheld(finding: Finding) -> Finding:
    """The finding without the content of its witness."""
    if "case" not in finding.witness:
        return finding
    kept = {name: value for name, value in finding.witness.items() if name not in ("payload", "gold")}
    return replace(finding, witness={**kept, "summary": "protected content: see it with v4v show"})


def _describe(task: str, evidence: Evidence, examined: Mapping[str, Examined]) -> tuple[Case, dict[str, Any]]:
    rows = examined[task].rows()
    row = next(row for row in rows if to_case(row).id == evidence.witness["case"])
    case = to_case(row)
    gold = Suite(Task(task, {}, {}), tuple(map(to_case, rows))).gold
    labelling = {
        "label": case.label,
        "class": case.case_class,
        "operator": case.operator,
        "basis": case.basis,
    }
    seen = {"verdict": verdict_of(row), "payload": loads(case.payload), "summary": case.note or case.operator}
    if gold and gold.id != case.id and not case.probe:
        seen["gold"] = loads(gold.payload)
    return case, {"task": task, **labelling, **seen, **evidence.witness}
