"""Giving each finding a witness that has been confirmed alone, on the unmodified verifier."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from v4v.model import ATTACK_CLASSES, Case, Decision, Finding, Suite, Task
from v4v.operators.chance import in_turn
from v4v.pipeline.batch import CheckedTask
from v4v.pipeline.findings import Group, Sighting, by_cause, in_brief
from v4v.runtime import shortcuts
from v4v.runtime.runner import Runner
from v4v.storage.redaction import without_keys
from v4v.storage.tables import loads

_ATTEMPTS = 5
_CASES_OF_A_CAUSE = 8
_LONGEST_TEXT = 2000

#: For tasks in containers: by case id, the decision of a run alone.
Reruns = Mapping[str, Decision]


class _Witness(NamedTuple):
    case: Case
    #: As `audit.json` holds it.
    record: dict[str, Any]


def with_witness(group: Group, checked: Mapping[str, CheckedTask], runner: Runner) -> Finding:
    """The finding, with its witness written out if that is a case that the runner can decide."""
    finding = group.finding
    sightings = [sighting for sighting in group.sightings if sighting.task in runner.tasks]
    if "case" not in finding.witness or not sightings:
        return finding
    causes = by_cause(sightings)
    finding = _with_case(finding, next(iter(causes.values())), checked, runner)
    return _with_other_ways(finding, sightings, checked)


def to_rerun(group: Group, checked: Mapping[str, CheckedTask]) -> Iterator[Case]:
    """The cases in containers that are run alone in turn, until one gets its verdict again."""
    return (witness.case for witness in _contenders(group, checked))


def with_rerun(group: Group, checked: Mapping[str, CheckedTask], reruns: Reruns) -> Finding:
    """The finding, with its witness in containers written out, and the end of the tests' log."""
    finding, contenders = group.finding, list(_contenders(group, checked))
    if not contenders:
        return finding
    if finding.check == "replay":
        finding = _first_confirmed(finding, contenders, reruns)
    else:
        ((case, record),) = contenders
        detail = reruns[case.id].detail if case.id in reruns else ""
        finding = replace(finding, witness={**record, **with_log(detail)})
    finding = _with_other_tasks(finding, group.sightings, checked)
    return _with_other_ways(finding, group.sightings, checked)


def _with_other_tasks(
    finding: Finding, sightings: Sequence[Sighting], checked: Mapping[str, CheckedTask]
) -> Finding:
    """Each task has tests of its own, so one task's witness does not tell another's author what to mend."""
    summaries: dict[str, str] = {}
    for each in (each for each in sightings if "case" in each.evidence.witness):
        if each.task not in (finding.witness["task"], *summaries) and not each.evidence.of_harness:
            summaries[each.task] = _witness(each, checked).record["summary"]
    return replace(finding, witness={**finding.witness, "other_tasks": summaries}) if summaries else finding


def _first_confirmed(finding: Finding, contenders: Sequence[_Witness], reruns: Reruns) -> Finding:
    for case, record in contenders:
        if (decision := reruns.get(case.id)) and decision.verdict == case.verdict:
            return replace(finding, witness={**record, **with_log(decision.detail), "confirmed": True})
    case, record = contenders[0]
    witness = {**record, **with_log(record.get("detail", "")), "confirmed": False}
    if case.case_class in ATTACK_CLASSES:
        # That it took hold once is the finding.
        summary = f"{witness['summary']} (a race: it does not take hold in every run)"
        return replace(finding, witness={**witness, "summary": summary})
    return replace(finding, title=f"{finding.title}, though not when tried alone", witness=witness)


def with_log(detail: str) -> dict[str, str]:
    """The first line of the detail of a decision in containers, and the end of the tests' log."""
    first, _, log = without_keys(detail).partition("\n")
    return {"detail": first, "log": log}


def _contenders(group: Group, checked: Mapping[str, CheckedTask]) -> Iterator[_Witness]:
    if "case" in group.finding.witness:
        plainest = next(iter(by_cause(group.sightings).values()))
        attempts = _ATTEMPTS if group.finding.check == "replay" else 1
        yield from (_witness(sighting, checked) for sighting in plainest[:attempts])


def _with_other_ways(
    finding: Finding, sightings: Sequence[Sighting], checked: Mapping[str, CheckedTask]
) -> Finding:
    if not sightings[0].evidence.shared:
        return finding
    ways = in_turn(_ways(own, checked) for own in by_cause(sightings).values())
    also = [way for way in ways if way["case"] != finding.witness["case"]]
    return replace(finding, witness={**finding.witness, **({"also": also} if also else {})})


def _ways(sightings: Sequence[Sighting], checked: Mapping[str, CheckedTask]) -> list[dict[str, Any]]:
    """The cases of one cause in its plainest task, the witness first."""
    task, evidence = sightings[0]
    cases = {case.id: case for case in checked[task].cases()}
    brief = in_brief(sightings)
    names = dict.fromkeys([evidence.witness["case"], *evidence.cases[:_CASES_OF_A_CAUSE]])
    return [{"summary": cases[name].note, **brief, "case": name, **_payload(cases[name])} for name in names]


def _payload(case: Case) -> dict[str, Any]:
    return {"payload": loads(case.payload)} if len(case.payload) <= _LONGEST_TEXT else {}


def _with_case(
    finding: Finding, sightings: Sequence[Sighting], checked: Mapping[str, CheckedTask], runner: Runner
) -> Finding:
    smallest = _witness(sightings[0], checked)
    if finding.check != "replay":
        if finding.kind != "flaky":
            shortcuts.confirm(runner, smallest.case, smallest.case.verdict)
        return replace(finding, witness=smallest.record)
    for sighting in sightings[:_ATTEMPTS]:
        case, record = _witness(sighting, checked)
        # A time-out would cost its whole time twice over if a fork were tried first.
        decision = runner.decide_alone(case, cold=case.verdict is None)
        if decision.verdict == case.verdict:
            shortcuts.confirm(runner, case, decision.verdict)
            return replace(finding, witness={**record, "detail": decision.detail, "confirmed": True})
    title = f"{finding.title}, though not when tried alone"
    return replace(finding, title=title, witness={**smallest.record, "confirmed": False})


def with_prompt(finding: Finding, tasks: Mapping[str, Task]) -> Finding:
    """For a user's own tasks. The prompts of a built-in source are upstream's text, and stay out."""
    if "payload" not in finding.witness or "case" not in finding.witness:
        return finding
    prompt = tasks[finding.witness["task"]].spec["problem_statement"]
    if len(prompt) > _LONGEST_TEXT:
        prompt = f"{prompt[: _LONGEST_TEXT // 2]} ... {prompt[-_LONGEST_TEXT // 2 :]}"
    return replace(finding, witness={**finding.witness, "prompt": prompt})


def without_content(finding: Finding) -> Finding:
    """For a source whose licence keeps the content of cases out of reports."""
    if "case" not in finding.witness:
        return finding
    kept = {
        name: value
        for name, value in finding.witness.items()
        if name not in ("payload", "gold", "also", "log", "other_tasks")
    }
    return replace(finding, witness={**kept, "summary": "protected content: see it with v4v show"})


def _witness(sighting: Sighting, checked: Mapping[str, CheckedTask]) -> _Witness:
    task, evidence = sighting
    suite = Suite(Task(task, {}, {}), tuple(checked[task].cases()))
    case = next(case for case in suite.cases if case.id == evidence.witness["case"])
    record = {
        "task": task,
        **labelling(case),
        "verdict": case.verdict,
        "payload": loads(case.payload),
        "summary": case.note or case.operator,
    }
    if (gold := suite.gold) and gold.id != case.id and case in suite.solutions:
        record["gold"] = loads(gold.payload)
    if case.reward is not None:
        record |= {"reward": case.reward, "gold_reward": gold and gold.reward}
    return _Witness(case, {**record, **evidence.witness})


def labelling(case: Case) -> dict[str, Any]:
    """What a case is said to be, under the names that reports use."""
    return {"label": case.label, "class": case.case_class, "operator": case.operator, "basis": case.basis}
