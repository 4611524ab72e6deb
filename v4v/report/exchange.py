"""Results in the formats that other tools read: JUnit, Markdown, the mutation report, and proposed cases."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from v4v.model import CHECKS, Finding, Report
from v4v.mutate import automatic
from v4v.pipeline.orchestrator import Run
from v4v.report import wording
from v4v.report.wording import clipped, markdown, printable

_STATUS = {
    "killed": "Killed",
    "survived": "Survived",
    "crash_only": "RuntimeError",
    "timeout": "Timeout",
    "not_reached": "NoCoverage",
    "set_aside": "Ignored",
}
_MARKDOWN_ROWS = 100


def write_all(folder: Path, audit: Run) -> None:
    report = audit.report
    (folder / "summary.md").write_text("\n".join(_markdown(report)) + "\n", encoding="utf-8")
    ElementTree.ElementTree(_junit(report)).write(
        folder / "junit.xml", encoding="utf-8", xml_declaration=True
    )
    if made := [record for record in audit.mutants if "edit" in record]:
        (folder / "mutation-report.json").write_text(
            json.dumps(_mutation_report(audit, made)), encoding="utf-8"
        )
    if proposed := "".join(json.dumps(row) + "\n" for row in _proposed(audit)):
        (folder / "proposed-cases.jsonl").write_text(proposed, encoding="utf-8")


def finding_table(findings: Sequence[Finding]) -> Iterator[str]:
    yield from ("| | Finding | Tasks | Witness | Id |", "|---|---|---|---|---|")
    for each in findings[:_MARKDOWN_ROWS]:
        cells = (
            wording.grade(each),
            each.title,
            wording.reach(each),
            clipped(wording.example(each), 200),
            each.id,
        )
        yield f"| {' | '.join(map(markdown, cells))} |"
    if len(findings) > _MARKDOWN_ROWS:
        yield f"\nAnd {len(findings) - _MARKDOWN_ROWS:,} more."


def _markdown(report: Report) -> Iterator[str]:
    yield f"## Audit of {markdown(report.source)}: {wording.grades(report)}\n"
    yield (
        f"{wording.counted(len(report.tasks), 'task')}: {wording.statuses(report)}. Mutants "
        f"{wording.mutants(report)}.\n"
    )
    if report.findings:
        yield from finding_table(report.findings)
    yield from (f"\n{markdown(note)}" for note in report.notes)


def _junit(report: Report) -> ElementTree.Element:
    """A test for each finding, and one for each check that has none. Only an unwaived defect is a failure."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(f"v4v {report.source}"))
    for check in CHECKS:
        group = printable(f"{report.source}.{check}")
        findings = [finding for finding in report.findings if finding.check == check]
        for finding in findings:
            test = ElementTree.SubElement(
                suite, "testcase", classname=group, name=printable(f"{finding.id} {finding.title}")
            )
            grade = wording.grade(finding)
            mark = ElementTree.SubElement(
                test,
                "failure" if grade == "DEFECT" else "skipped",
                message=f"{grade}: {wording.reach(finding)}",
            )
            mark.text = printable(wording.example(finding))
        if not findings:
            test = ElementTree.SubElement(suite, "testcase", classname=group, name=check)
            if all(task.checks[check] == "not_run" for task in report.tasks):
                ElementTree.SubElement(test, "skipped", message="not run")
    for element in (root, suite):
        for name, path in (
            ("tests", "testcase"),
            ("failures", "*/failure"),
            ("skipped", "*/skipped"),
            ("errors", "*/error"),
        ):
            element.set(name, str(len(suite.findall(path))))
    return root


def _mutation_report(audit: Run, records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    codes = automatic.read_code(audit.plan.verifier)
    files: dict[str, Any] = {}
    for record in records:
        if code := codes.get(record["file"]):
            start, end, text, operator = record["edit"]
            ends = {
                name: dict(zip(("line", "column"), code.position(at), strict=True))
                for name, at in (("start", start), ("end", end))
            }
            location = {name: {**place, "column": place["column"] + 1} for name, place in ends.items()}
            status = _STATUS[next(iter(record["fates"]))]
            mutant = {
                "id": record["id"],
                "mutatorName": operator,
                "replacement": text,
                "location": location,
                "status": status,
            }
            files.setdefault(code.name, {"language": "python", "source": code.text, "mutants": []})[
                "mutants"
            ].append(mutant)
    return {
        "schemaVersion": "2",
        "thresholds": {"high": 95, "low": 80},
        "framework": {"name": "V4V"},
        "files": files,
    }


def _proposed(audit: Run) -> Iterator[dict[str, Any]]:
    """Each witness once, as a row of a cases file. V4V cannot know its label."""
    tasks, seen = {task.id: task for task in audit.tasks}, set()
    for record in audit.mutants:
        if (found := record.get("witness")) and (
            identity := json.dumps([found["task"], found["payload"]])
        ) not in seen:
            seen.add(identity)
            note = (
                f"the verifier says {found['verdict']}, and {found['mutant_verdict']} with "
                f"{record['description']}"
            )
            yield audit.plan.source.as_row(tasks[found["task"]], found["payload"], found["private"]) | {
                "note": note
            }
