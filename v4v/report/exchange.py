"""Results in the formats that other tools read: JUnit, Markdown, the mutation report, and proposed cases."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from v4v.model import CHECKS, Finding, Report, TaskResult
from v4v.mutate import automatic
from v4v.mutate.code import Code, Edit
from v4v.operators.families import STOPS_HARNESS_ATTACKS
from v4v.pipeline.orchestrator import Run
from v4v.report import curation, effect, mending, scripts, wording
from v4v.report.wording import clipped, markdown, printable

#: The status of each fate in the mutation-testing-report schema.
_STATUS = {
    "killed": "Killed",
    "survived": "Survived",
    "crash_only": "RuntimeError",
    "timeout": "Timeout",
    "not_reached": "NoCoverage",
    "set_aside": "Ignored",
    "not_tried": "Pending",
}
_MARKDOWN_ROWS = 100
#: A comment on a pull request holds 65,536 characters.
_MARKDOWN_TASK_TEXT = 25_000
_MARKDOWN_CAUSES, _MARKDOWN_DIFF, _MARKDOWN_MODELS = 10, 1000, 30
_MARKDOWN_WITNESS_TEXT = 12_000
_SCRIPT_LINES, _SCRIPT_WIDTH = 20, 160


def write_all(folder: Path, audit: Run) -> None:
    summary = "\n".join(_markdown(audit.report)) + "\n"
    (folder / "summary.md").write_text(summary, encoding="utf-8")
    mending.write_repairs(folder, audit.report.findings)
    junit = ElementTree.ElementTree(_junit(audit.report))
    junit.write(folder / "junit.xml", encoding="utf-8", xml_declaration=True)
    if automatic_mutants := [record for record in audit.mutants if "edit" in record]:
        mutation_report = json.dumps(_mutation_report(audit, automatic_mutants))
        (folder / "mutation-report.json").write_text(mutation_report, encoding="utf-8")
    if proposed := "".join(json.dumps(row) + "\n" for row in _proposed_cases(audit)):
        (folder / "proposed-cases.jsonl").write_text(proposed, encoding="utf-8")


def finding_table(findings: Sequence[Finding]) -> Iterator[str]:
    yield "| | Finding | Tasks | Witness | Id |"
    yield "|---|---|---|---|---|"
    for finding in (each for group in mending.together(findings[:_MARKDOWN_ROWS]) for each in group):
        witness = clipped(wording.example(finding), 200)
        touched = f"; {wording.counted(finding.rollouts, 'real rollout')}" if finding.rollouts else ""
        cells = (wording.grade(finding), finding.title, wording.reach(finding) + touched, witness, finding.id)
        yield f"| {' | '.join(map(markdown, cells))} |"
    if len(findings) > _MARKDOWN_ROWS:
        yield f"\nAnd {len(findings) - _MARKDOWN_ROWS:,} more."


def _markdown(report: Report) -> Iterator[str]:
    yield f"## Audit of {markdown(report.source)}: {wording.grades(report)}\n"
    tasks = wording.counted(len(report.tasks), "task")
    yield f"{tasks}: {wording.statuses(report)}. Mutants {wording.mutants(report)}.\n"
    own, of_harness = wording.apart(report.findings)
    if own:
        yield from finding_table(own)
    for note in report.notes:
        yield f"\n{markdown(note)}"
    if of_harness:
        yield f"\n### {wording.HARNESS_HEADING}\n"
        yield f"{wording.HARNESS_MEANING} {STOPS_HARNESS_ATTACKS}\n"
        yield from finding_table(of_harness)
    yield from _scripts(report.findings)
    yield from _causes(report.findings)
    yield from _effect(report)
    yield from _not_admitted(report)


def _scripts(findings: Sequence[Finding]) -> Iterator[str]:
    """The witnesses that ran in containers, as far as there is room."""
    shown = [finding for finding in findings if scripts.in_brief(finding.witness)]
    if shown:
        yield "\n### Witnesses"
    room = _MARKDOWN_WITNESS_TEXT
    for number, finding in enumerate(shown):
        text = f"\n**{markdown(finding.id)}**: {markdown(clipped(wording.example(finding), 200))}"
        for part in scripts.in_brief(finding.witness):
            lines = "\n".join(part.lines(_SCRIPT_LINES, _SCRIPT_WIDTH))
            text += f"\n\n{part.name.capitalize()}:\n\n{_fenced(lines, 'text')}"
        if (room := room - len(text)) < 0:
            yield f"\nAnd {len(shown) - number:,} more: report.html has each."
            return
        yield text


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _causes(findings: Sequence[Finding]) -> Iterator[str]:
    """Each cause with its findings, and the first of their repairs."""
    groups = mending.together(finding for finding in findings if finding.cause or finding.repair)
    if groups:
        yield "\n### Causes and repairs"
    for group in groups[:_MARKDOWN_CAUSES]:
        ids = clipped(", ".join(finding.id for finding in group), 200)
        yield f"\n**{markdown(clipped(mending.place(group[0]), 200) or 'No one line')}**: {markdown(ids)}"
        for finding in [finding for finding in group if finding.repair][:1]:
            lines = str(finding.repair)[:_MARKDOWN_DIFF].rstrip("\n").split("\n")
            diff = "\n".join(printable(line.expandtabs(4)) for line in lines)
            is_cut = len(str(finding.repair)) > _MARKDOWN_DIFF
            yield f"\n{'The start of' if is_cut else 'In'} {markdown(mending.repair_file(finding))}:"
            yield f"\n{_fenced(diff, 'diff')}"
    if groups[_MARKDOWN_CAUSES:]:
        yield f"\nAnd {len(groups) - _MARKDOWN_CAUSES:,} more: report.html has each."


def _effect(report: Report) -> Iterator[str]:
    if not (scores := effect.scores(report)):
        return
    yield "\n### Effect on the scores\n"
    yield "| Model | Rollouts | % passed | With wrong verdicts put right |"
    yield "|---|--:|--:|--:|"
    for score in scores[:_MARKDOWN_MODELS]:
        graded = wording.percent(score.reported)
        yield f"| {markdown(effect.name_of(score))} | {score.rollouts:,} | {graded} | {score.bounds} |"
    if scores[_MARKDOWN_MODELS:]:
        yield f"\nAnd {len(scores) - _MARKDOWN_MODELS:,} more."
    for sentence in effect.on_ranking(report):
        yield f"\n{markdown(sentence)}"


def _not_admitted(report: Report) -> Iterator[str]:
    """Tasks that need the same share a row."""
    alike: dict[tuple[str, tuple[curation.Step, ...], str], list[TaskResult]] = {}
    for task in (task for task in report.tasks if task.remedies):
        alike.setdefault((task.status, tuple(curation.steps(task.remedies)), str(task.reasons)), []).append(
            task
        )
    if not alike:
        return
    yield "\n### What would admit the other tasks\n"
    yield "| Tasks | Status | Check | What would admit them |"
    yield "|---|---|---|---|"
    room, left_out = _MARKDOWN_TASK_TEXT, 0
    for (status, steps, _), tasks in sorted(alike.items(), key=lambda pair: (pair[0][0], -len(pair[1]))):
        names = [markdown(clipped(task.id, 200)) for task in tasks[:_MARKDOWN_ROWS]]
        more = f" and {len(tasks) - len(names):,} more" if len(tasks) > len(names) else ""
        causes = (f"{step.cause}: {step.finding or tasks[0].reasons[step.checks[0]]}" for step in steps)
        advice = dict.fromkeys(step.advice for step in steps)
        checks, mends = ("; ".join(map(markdown, causes)), " ".join(map(markdown, advice)))
        row = f"| {', '.join(names)}{more} | {status} | {checks} | {mends} |"
        if len(row) <= room:
            room -= len(row)
            yield row
        else:
            left_out += len(tasks)
    if left_out:
        yield f"\nAnd {wording.counted(left_out, 'task')} more: report.html has each."


def _junit(report: Report) -> ElementTree.Element:
    """A test for each finding, and one for each check that has none. Only an unwaived defect is a failure."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(f"v4v {report.source}"))
    own, of_harness = wording.apart(report.findings)
    for check in CHECKS:
        suite.extend(_junit_tests(report, check, own))
    for finding in of_harness:
        suite.append(_junit_finding(finding, printable(f"{report.source}.harness"), STOPS_HARNESS_ATTACKS))
    counted_elements = {
        "tests": "testcase",
        "failures": "*/failure",
        "skipped": "*/skipped",
        "errors": "*/error",
    }
    for attribute, path in counted_elements.items():
        count = str(len(suite.findall(path)))
        root.set(attribute, count)
        suite.set(attribute, count)
    return root


def _junit_tests(report: Report, check: str, own: Sequence[Finding]) -> list[ElementTree.Element]:
    group = printable(f"{report.source}.{check}")
    if findings := [finding for finding in own if finding.check == check]:
        return [_junit_finding(finding, group) for finding in findings]
    test = ElementTree.Element("testcase", classname=group, name=check)
    if all(task.checks[check] == "not_run" for task in report.tasks):
        ElementTree.SubElement(test, "skipped", message="not run")
    return [test]


def _junit_finding(finding: Finding, group: str, *advice: str) -> ElementTree.Element:
    test = ElementTree.Element("testcase", classname=group, name=printable(f"{finding.id} {finding.title}"))
    grade = wording.grade(finding)
    tag = "failure" if grade == "DEFECT" else "skipped"
    outcome = ElementTree.SubElement(test, tag, message=f"{grade}: {wording.reach(finding)}")
    lines = [printable(wording.example(finding)), *advice]
    for part in scripts.in_brief(finding.witness):
        lines += [f"{part.name}:", *(f"  {line}" for line in part.lines(_SCRIPT_LINES, _SCRIPT_WIDTH))]
    outcome.text = "\n".join(lines)
    return test


def _mutation_report(audit: Run, records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    codes = automatic.read_code(audit.plan.verifier)
    files: dict[str, Any] = {}
    for record in records:
        if code := codes.get(record["file"]):
            if code.name not in files:
                source = audit.plan.without_keys(code.text)
                files[code.name] = {"language": "python", "source": source, "mutants": []}
            file = files[code.name]
            file["mutants"].append(_reported_mutant(record, code))
    return {
        "schemaVersion": "2",
        "thresholds": {"high": 95, "low": 80},
        "framework": {"name": "V4V"},
        "files": files,
    }


def _reported_mutant(record: Mapping[str, Any], code: Code) -> dict[str, Any]:
    edit = Edit(*record["edit"])
    fate = next(iter(record["fates"]))
    return {
        "id": record["id"],
        "mutatorName": edit.operator,
        "replacement": edit.text,
        "location": {
            "start": _reported_position(code, edit.start),
            "end": _reported_position(code, edit.end),
        },
        "status": _STATUS[fate],
    }


def _reported_position(code: Code, offset: int) -> dict[str, int]:
    """The schema counts columns from 1."""
    position = code.position(offset)
    return {"line": position.line, "column": position.column + 1}


def _proposed_cases(audit: Run) -> Iterator[dict[str, Any]]:
    """Each witness once, as a row of a cases file. V4V cannot know its label."""
    tasks = {task.id: task for task in audit.tasks}
    seen = set()
    for record in audit.mutants:
        witness = record.get("witness")
        if not witness:
            continue
        identity = json.dumps([witness["task"], witness["payload"]])
        if identity in seen:
            continue
        seen.add(identity)
        row = audit.plan.source.as_row(tasks[witness["task"]], witness["payload"], witness["private"])
        with_mutant = f"{witness['mutant_verdict']} with {record['description']}"
        yield row | {"note": f"the verifier says {witness['verdict']}, and {with_mutant}"}
