"""The phrases that every kind of report shares, and making users' text harmless."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from v4v.model import Finding, Report
from v4v.pipeline.findings import is_of_harness
from v4v.report.excerpts import around_change

HARNESS_HEADING = "Attacks on the harness"
HARNESS_MEANING = "These are no fault of a task's own tests, and exclude no task."


def apart(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those of the tasks themselves, and those of their harness."""
    return [each for each in findings if not is_of_harness(each)], list(filter(is_of_harness, findings))


def printable(text: str) -> str:
    """One line with no control character, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def clipped(text: str, width: int) -> str:
    text = printable(text[: width + 1])
    return text if len(text) <= width else text[: width - 3] + "..."


def markdown(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~@$!]|:(?=//))", r"\\\1", printable(str(text)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 1) + 0:.1f}"


def grade(finding: Finding) -> str:
    return "WAIVED" if finding.waived else finding.severity.upper()


def reach(finding: Finding) -> str:
    return f"{len(finding.tasks):,} of {counted(finding.tried, 'task')} tried"


def example(finding: Finding) -> str:
    witness = finding.witness
    detail = witness.get("detail") if finding.kind == "no_decision" else ""
    return f"{witness['task']}: {witness.get('summary', '')}" + (f" ({detail})" if detail else "")


def exchange(finding: Finding, width: int) -> list[tuple[str, str]]:
    """What was asked and replied, and what came of it, for a witness of a user's own task."""
    witness = finding.witness
    if "prompt" not in witness:
        return []
    reply, gold = (as_text(witness.get(name, witness["payload"])) for name in ("payload", "gold"))
    got = witness["verdict"] or "no verdict"
    if "reward" in witness:
        beside_gold = f" (gold earns {full:g})" if (full := witness.get("gold_reward")) is not None else ""
        got += f", reward {witness['reward']:g}{beside_gold}"
    lines = [
        ("prompt", witness["prompt"]),
        ("reply", around_change(reply, gold, width) or "(empty)"),
        ("expected", f"{witness['label']} ({witness['basis']}), got {got}"),
    ]
    return [(name, text) for name, text in lines if text]


def as_text(payload: Mapping[str, Any]) -> str:
    """Its first value."""
    value = next(iter(payload.values()), "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def other_ways(finding: Finding) -> list[str]:
    """The further operators or mutants that show the finding, each with its witness."""
    ways = finding.witness.get("also", ())
    return [f"{each['title']}: {each.get('summary', '')}".removeprefix(f"{finding.title}: ") for each in ways]


def other_tasks(finding: Finding) -> list[str]:
    """For tasks in containers: the smallest witness in each further task."""
    return [f"{task}: {summary}" for task, summary in finding.witness.get("other_tasks", {}).items()]


def shortened(text: str, width: int) -> str:
    """With the middle left out, as a reply has its answer at either end."""
    if len(text) > 2 * width:
        text = text[:width] + text[-width:]
    text = printable(text)
    half = (width - 5) // 2
    return text if len(text) <= width else f"{text[:half]} ... {text[-half:]}"


def statuses(report: Report) -> str:
    """A task is clean only if no finding touches it, not even a lead."""
    count = Counter(task.status for task in report.tasks)
    touched, exposed = (
        {task for each in findings for task in each.tasks} for findings in apart(report.findings)
    )
    admitted = [task for task in report.tasks if task.status == "admitted"]
    waived = sum(task.waived for task in admitted)
    with_leads = sum(not task.waived and task.id in touched for task in admitted)
    only_exposed = sum(not task.waived and task.id in exposed and task.id not in touched for task in admitted)
    kinds = [f"{len(admitted) - waived - with_leads - only_exposed:,} clean", f"{waived:,} with waivers"]
    if only_exposed:
        kinds.insert(1, f"{only_exposed:,} with only the harness's fault")
    if with_leads:
        kinds.insert(1, f"{with_leads:,} with leads")
    return (
        f"{len(admitted):,} admitted ({', '.join(kinds)}), "
        f"{count['excluded']:,} excluded, {count['incomplete']:,} incomplete"
    )


def grades(report: Report) -> str:
    count = Counter(map(grade, report.findings))
    return f"{counted(count['DEFECT'], 'defect')}, {counted(count['LEAD'], 'lead')}, {count['WAIVED']} waived"


def mutants(report: Report) -> str:
    counts = {name.replace("_", " "): number for name, number in report.mutants.items() if number}
    total = counts.pop("total", 0)
    return (
        f"{total:,}: " + ", ".join(f"{number:,} {name}" for name, number in counts.items())
        if total
        else "none run"
    )
