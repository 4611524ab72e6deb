"""From each task's evidence to findings by cause, and to each task's status."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from v4v.checks.context import Evidence, Outcome
from v4v.errors import InputError
from v4v.model import CHECKS, Finding, Result, Status, TaskResult
from v4v.operators.families import ON_THE_HARNESS
from v4v.pipeline.succession import PREDECESSOR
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


class Sighting(NamedTuple):
    task: str
    evidence: Evidence


class Group(NamedTuple):
    """A finding, and the evidence for it in each task, smallest first."""

    finding: Finding
    sightings: list[Sighting]


@dataclass(frozen=True)
class Assessor:
    """Weighs evidence for one source.

    In a `frozen` release every scored case once agreed with the verifier. A disagreement is then new,
    whatever its basis and whatever the waivers say.
    """

    source: str
    waivers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    frozen: bool = False

    def finding_id(self, check: str, evidence: Evidence) -> str:
        own, *earlier = self._own_ids(check, evidence)
        if waived := [name for name in (own, *earlier) if name in self.waivers]:
            return waived[0]
        if (shared := evidence.shared) is None:
            return own
        joint = _finding_id(self.source, check, evidence.kind, shared.cause, shared.severity)
        return own if shared.is_alone and joint not in self.waivers else joint

    def _own_ids(self, check: str, evidence: Evidence) -> list[str]:
        """The id that it has alone, and that of the lead that an edit of text gives for the like case."""
        ids = [_finding_id(self.source, check, evidence.kind, evidence.cause, evidence.severity)]
        if evidence.waivable and (predecessor := PREDECESSOR.get(evidence.cause)):
            ids.append(_finding_id(self.source, check, evidence.kind, predecessor, "lead"))
        return ids

    def waives(self, check: str, evidence: Evidence) -> bool:
        if not evidence.waivable or (self.frozen and evidence.cases and not evidence.of_harness):
            return False
        return self.finding_id(check, evidence) in self.waivers

    def disputed(self, outcomes: Outcomes) -> set[str]:
        """The cases behind a lead or a waived finding, unless a defect rests on them too."""
        doubted: set[str] = set()
        proving: set[str] = set()
        for check, outcome in outcomes.items():
            doubted.update(outcome.set_aside, *outcome.uncounted.values())
            for evidence in outcome.evidence:
                stands = self._fails(evidence) and not self.waives(check, evidence)
                (proving if stands else doubted).update(evidence.cases)
        return doubted - proving

    def standing(self, check: str, outcome: Outcome) -> list[Evidence]:
        """The evidence that fails the check, and is not waived."""
        return [each for each in outcome.evidence if self._fails(each) and not self.waives(check, each)]

    def result(self, task: str, outcomes: Outcomes) -> TaskResult:
        checks: dict[str, Result] = {}
        reasons, waived = {}, False
        for check in CHECKS:
            outcome = outcomes.get(check) or Outcome(not_run="switched off")
            standing = self.standing(check, outcome)
            waived |= len(standing) < sum(map(self._fails, outcome.evidence))
            waived |= any(each.of_harness and self.waives(check, each) for each in outcome.evidence)
            checks[check] = _result(outcome, fails=bool(standing))
            if checks[check] != "pass":
                titles = {self.finding_id(check, each): each.title for each in reversed(standing)}
                ids = dict.fromkeys(self.finding_id(check, each) for each in standing)
                reasons[check] = "; ".join(f"{titles[name]} ({name})" for name in ids) or outcome.not_run
        return TaskResult(task, _status(checks.values()), checks, waived, reasons)

    def findings(self, tasks: Mapping[str, Outcomes]) -> list[Group]:
        """Gravest first."""
        groups: list[Group] = []
        for check in CHECKS:
            outcomes = {task: found[check] for task, found in tasks.items() if check in found}
            groups += self._findings_of(check, outcomes)
        return sorted(groups, key=lambda group: gravity(group.finding))

    def _findings_of(self, check: str, outcomes: Mapping[str, Outcome]) -> Iterator[Group]:
        by_id: dict[str, list[Sighting]] = defaultdict(list)
        tasks_by_cause: Counter[str] = Counter()
        for task, outcome in outcomes.items():
            if outcome.tried:
                tasks_by_cause.update(outcome.tried)
            for evidence in outcome.evidence:
                by_id[self.finding_id(check, evidence)].append(Sighting(task, evidence))
        tasks_run = sum(bool(outcome.tried) or not outcome.not_run for outcome in outcomes.values())
        for name, sightings in by_id.items():
            touched = tuple(dict.fromkeys(sighting.task for sighting in sightings))
            sightings.sort(key=_plainest_first)
            task, smallest = sightings[0]
            causes = by_cause(sightings)
            # A shared mutant is tried once, on the whole source.
            is_shared_mutant = "diff" in smallest.witness
            tried = 1 if is_shared_mutant else max(tasks_by_cause[cause] for cause in causes) or tasks_run
            is_waived = all(self.waives(check, sighting.evidence) for sighting in sightings)
            is_harness = smallest.of_harness and name not in self._own_ids(check, smallest)
            shared = smallest.shared if len(causes) > 1 or is_harness else None
            also = [in_brief(own) for own in list(causes.values())[1:]]
            covers = sorted(
                {each for own in causes.values() for each in self._own_ids(check, own[0].evidence)} - {name}
            )
            finding = Finding(
                id=name,
                check=check,
                kind=smallest.kind,
                severity=smallest.severity,
                title=shared.title if shared else smallest.title,
                tasks=touched,
                tried=max(tried, len(touched)),
                witness={"task": task, **smallest.witness, **({"also": also} if also else {})},
                waived=is_waived,
                waiver=self.waivers[name] if is_waived else None,
                covers=tuple(covers) if smallest.shared else (),
            )
            yield Group(finding, sightings)

    def idle_waivers(self, findings: Sequence[Finding], is_whole: bool) -> list[str]:
        """A note on each waiver that does nothing. Only a whole audit can tell that one is stale."""
        waived = {finding.id: finding.waived for finding in findings}
        notes = []
        for name in self.waivers:
            if name not in waived and is_whole:
                notes.append(f"The waiver for {name} is stale: there is no such finding. Remove it.")
            elif waived.get(name) is False:
                notes.append(
                    f"The waiver for {name} is ignored: drift, a rejected gold and an accepted empty answer "
                    "cannot be waived."
                )
        return notes

    def _fails(self, evidence: Evidence) -> bool:
        return not evidence.of_harness and (evidence.fails or (self.frozen and bool(evidence.cases)))


def _result(outcome: Outcome, *, fails: bool) -> Result:
    if fails:
        return "fail"
    return "not_run" if outcome.not_run else "pass"


def _status(results: Collection[Result]) -> Status:
    if "fail" in results:
        return "excluded"
    return "incomplete" if "not_run" in results else "admitted"


def _plainest_first(sighting: Sighting) -> tuple[bool, bool, int, str]:
    """Proof comes before presumption, and the cause that explains the others before those."""
    task, evidence = sighting
    return evidence.severity != "defect", evidence.follows, evidence.size, task


def by_cause(sightings: Sequence[Sighting]) -> dict[str, list[Sighting]]:
    causes = defaultdict(list)
    for sighting in sightings:
        causes[sighting.evidence.cause].append(sighting)
    return causes


def in_brief(sightings: Sequence[Sighting]) -> dict[str, Any]:
    """One more way in which a finding shows, with its own smallest witness."""
    task, evidence = sightings[0]
    named = {
        name: evidence.witness[name] for name in ("case", "mutant", "summary") if name in evidence.witness
    }
    tasks = len({sighting.task for sighting in sightings})
    return {"title": evidence.title, "severity": evidence.severity, "tasks": tasks, "task": task, **named}


def gravity(finding: Finding) -> tuple[Any, ...]:
    """Mutants come after wrong verdicts, and last those that have no witness. Then real rollouts count."""
    waived, is_lead, is_no_drift, *rest = order_of_digest(finding)
    grade = (waived, is_lead, is_no_drift, finding.check == "mutation", lacks_witness(finding))
    return *grade, -finding.rollouts, *rest


def with_rollouts(findings: Iterable[Finding], touched: Counter[str]) -> tuple[Finding, ...]:
    """Each with the number of real rollouts that it touches, which changes their order."""
    counted = (replace(finding, rollouts=touched[finding.id]) for finding in findings)
    return tuple(sorted(counted, key=gravity))


def order_of_digest(finding: Finding) -> tuple[bool, bool, bool, int, str]:
    """Stored digests rest on this order."""
    return (
        finding.waived,
        finding.severity != "defect",
        finding.kind != "drift",
        -len(finding.tasks),
        finding.id,
    )


def is_of_harness(finding: Finding) -> bool:
    """Whether it is an attack on the harness as a whole, and no fault of the tasks that it names."""
    is_proved = (finding.kind, finding.severity) == ("false_accept", "defect")
    return is_proved and finding.witness.get("operator") in ON_THE_HARNESS


def lacks_witness(finding: Finding) -> bool:
    """Whether it is of shared mutants that no known candidate tells from the original."""
    return "diff" in finding.witness and "mutant_verdict" not in finding.witness
