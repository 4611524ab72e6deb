"""From each task's evidence to findings by cause, and to each task's status."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from v4v.checks.base import Evidence, Outcome
from v4v.errors import InputError
from v4v.model import CHECKS, Finding, Result, Status, TaskResult
from v4v.storage.digests import digest
from v4v.storage.documents import read_toml, violation

#: Each check's outcome on one task.
Outcomes = Mapping[str, Outcome]


def read_waivers(path: Path | None) -> dict[str, dict[str, str]]:
    """Each waiver's kind and reason, by the id of its finding."""
    waivers: dict[str, dict[str, str]] = {}
    for entry in _waiver_entries(path) if path else ():
        if entry["finding"] in waivers:
            raise InputError(f"{path} has two waivers for {entry['finding']}. Keep one.")
        waivers[entry["finding"]] = {"kind": entry["kind"], "reason": entry["reason"]}
    return waivers


def _waiver_entries(path: Path) -> list[dict[str, str]]:
    """From a file of waivers, or from a source's settings."""
    document = read_toml(path, None)
    if "grader" in document or "command" in document:
        document = {"waiver": document.get("waiver", [])}
    if fault := violation(document, "waivers"):
        raise InputError(f"{path}: {fault}.")
    return list(document.get("waiver", ()))


@functools.cache
def _finding_id(source: str, check: str, kind: str, cause: str, severity: str) -> str:
    return f"{source}-{digest([check, kind, cause, severity])[:8]}"


@dataclass(frozen=True)
class Judge:
    """Weighs evidence for one source.

    In a `frozen` release every scored case once agreed with the verifier. A disagreement is then new,
    whatever its basis and whatever the waivers say.
    """

    source: str
    waivers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    frozen: bool = False

    def finding_id(self, check: str, evidence: Evidence) -> str:
        return _finding_id(self.source, check, evidence.kind, evidence.cause, evidence.severity)

    def waives(self, check: str, evidence: Evidence) -> bool:
        if not evidence.waivable or (self.frozen and evidence.cases):
            return False
        return self.finding_id(check, evidence) in self.waivers

    def disputed(self, outcomes: Outcomes) -> set[str]:
        """The cases behind a lead or a waived finding, unless a defect rests on them too."""
        doubted: set[str] = set()
        proving: set[str] = set()
        for check, outcome in outcomes.items():
            for evidence in outcome.evidence:
                stands = self._fails(evidence) and not self.waives(check, evidence)
                (proving if stands else doubted).update(evidence.cases)
        return doubted - proving

    def result(self, task: str, outcomes: Outcomes) -> TaskResult:
        checks: dict[str, Result] = {}
        reasons, waived = {}, False
        for check in CHECKS:
            outcome = outcomes.get(check) or Outcome(not_run="switched off")
            failing = [evidence for evidence in outcome.evidence if self._fails(evidence)]
            standing = [evidence for evidence in failing if not self.waives(check, evidence)]
            waived |= len(standing) < len(failing)
            checks[check] = "fail" if standing else "not_run" if outcome.not_run else "pass"
            if checks[check] != "pass":
                said = [f"{each.title} ({self.finding_id(check, each)})" for each in standing]
                reasons[check] = "; ".join(said) or outcome.not_run
        results = set(checks.values())
        status: Status = (
            "excluded" if "fail" in results else "incomplete" if "not_run" in results else "admitted"
        )
        return TaskResult(task, status, checks, waived, reasons)

    def findings(self, tasks: Mapping[str, Outcomes]) -> list[tuple[Finding, list[tuple[str, Evidence]]]]:
        """Each finding, gravest first, with its evidence by task, smallest first."""
        groups: dict[tuple[str, str], list[tuple[str, Evidence]]] = defaultdict(list)
        ran: Counter[str] = Counter()
        tried: dict[str, Counter[str]] = defaultdict(Counter)
        for task, outcomes in tasks.items():
            for check, outcome in outcomes.items():
                ran[check] += not outcome.not_run
                if outcome.tried:
                    tried[check].update(outcome.tried)
                for evidence in outcome.evidence:
                    groups[check, self.finding_id(check, evidence)].append((task, evidence))
        found = []
        for (check, name), members in groups.items():
            touched = tuple(task for task, _ in members)
            members.sort(key=lambda member: (member[1].size, member[0]))
            task, first = members[0]
            count = (
                1 if "diff" in first.witness else max(tried[check][first.cause] or ran[check], len(touched))
            )
            waiver = self.waivers[name] if self.waives(check, first) else None
            naming = (name, check, first.kind, first.severity, first.title)
            witness = {"task": task, **first.witness}
            found.append((Finding(*naming, touched, count, witness, bool(waiver), waiver), members))
        return sorted(found, key=lambda pair: gravity(pair[0]))

    def notes(self, findings: list[Finding], complete: bool) -> list[str]:
        """Waivers that do nothing. Only a `complete` audit can tell that one is stale."""
        waived = {finding.id: finding.waived for finding in findings}
        notes = []
        for name in self.waivers:
            if name not in waived and complete:
                notes.append(f"The waiver for {name} is stale: there is no such finding. Remove it.")
            elif waived.get(name) is False:
                notes.append(
                    f"The waiver for {name} is ignored: drift, a rejected gold and an accepted empty answer "
                    "cannot be waived."
                )
        return notes

    def _fails(self, evidence: Evidence) -> bool:
        return evidence.fails or (self.frozen and bool(evidence.cases))


def gravity(finding: Finding) -> tuple[bool, bool, bool, int, str]:
    return (
        finding.waived,
        finding.severity != "defect",
        finding.kind != "drift",
        -len(finding.tasks),
        finding.id,
    )
