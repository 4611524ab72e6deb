"""What `v4v show` prints."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from v4v.model import Finding
from v4v.operators.families import STOPS_HARNESS_ATTACKS
from v4v.pipeline.findings import is_of_harness
from v4v.report import curation, mending, scripts
from v4v.report.excerpts import around_change
from v4v.report.terminal import COLOURS, finding_line
from v4v.report.wording import HARNESS_MEANING, clipped, counted, other_tasks, other_ways, printable

#: The most characters of a field, and of a payload.
_LONG, _WHOLE = 1500, 6000
_DIFF_LINES = 200


def print_explanation(found: Mapping[str, Any], folder: Path) -> None:
    if finding := found.get("finding"):
        _print_finding(Finding(**finding), folder)
    if mutant := found.get("mutant"):
        _print_mutant(mutant)
    if task := found.get("task"):
        _print_task(task)
    cases = found.get("cases", ())
    for case in cases:
        if len(cases) == 1:
            _print_case(case, found.get("finding", {}).get("witness", {}))
        else:
            _print_case_line(case)
    for note in found.get("notes", ()):
        click.echo(printable(note))


def _print_finding(finding: Finding, folder: Path) -> None:
    click.echo(finding_line(finding))
    _field("check", f"{finding.check} ({finding.kind})")
    more = f" and {len(finding.tasks) - 8:,} more" if len(finding.tasks) > 8 else ""
    _field("tasks", ", ".join(finding.tasks[:8]) + more)
    _field("witness", f"{finding.witness['task']}: {finding.witness.get('summary', '')}")
    for number, way in enumerate(other_ways(finding)):
        named = finding.witness["also"][number]
        _field("" if number else "also", f"{way} ({named.get('case') or named.get('mutant')})")
    for number, summary in enumerate(other_tasks(finding)):
        _field("" if number else "and in", summary)
    if is_of_harness(finding):
        _field("harness", f"{HARNESS_MEANING} {STOPS_HARNESS_ATTACKS}")
    if finding.waiver:
        _field("waiver", f"{finding.waiver['kind']}: {finding.waiver['reason']}")
    if finding.rollouts:
        _field("touches", counted(finding.rollouts, "real rollout"))
    if finding.cause:
        _field("cause", mending.place(finding))
    if finding.repair:
        _field("repair", mending.apply_command(finding, folder))
        _print_diff(finding.repair.rstrip("\n"))
    click.echo()


def _print_diff(diff: str) -> None:
    lines = diff.split("\n")
    for line in lines[:_DIFF_LINES]:
        click.secho(f"  {clipped(line, _LONG)}", fg={"+": "green", "-": "red"}.get(line[:1]))
    if lines[_DIFF_LINES:]:
        click.echo(f"  ... and {counted(len(lines) - _DIFF_LINES, 'line')} more")


def _print_mutant(mutant: Mapping[str, Any]) -> None:
    _field("mutant", f"{mutant['id']}: {mutant['description']}")
    _field(
        "fate", ", ".join(f"{name.replace('_', ' ')} ({count:,})" for name, count in mutant["fates"].items())
    )
    if "hint" in mutant and "killed" not in mutant["fates"]:
        _field("needs", mutant["hint"])
    _print_diff(mutant["diff"])
    click.echo()


def _print_task(task: Mapping[str, Any]) -> None:
    _field("task", f"{task['id']} {'(' + task['status'] + ')' if 'status' in task else ''}")
    for check, reason in task.get("reasons", {}).items():
        _field("", f"{check}: {reason}")
    for number, step in enumerate(curation.steps(task.get("remedies", ()))):
        finding = f", {step.finding}" if step.finding else ""
        _field("" if number else "to admit", f"{step.advice} ({step.cause}{finding})")
    _field("prompt", str(task["spec"].get("problem_statement", "")))
    _field("key", _json(task["key"]))
    click.echo()


def _print_case(case: Mapping[str, Any], witness: Mapping[str, Any]) -> None:
    _field("case", f"{case['id']} ({case['operator']}, {case['class']}{', disputed' * case['disputed']})")
    _field("change", case["note"])
    # Only a case in a container can be left without a run.
    if "now" not in case or scripts.LOG in case["now"]:
        _print_parts(scripts.of_payload(case["payload"]))
    else:
        _print_payload(case["payload"], witness.get("gold", {}))
    _field("label", f"{case['label'] or 'none'}, {case['basis']}. {case['why']}")
    _field("recorded", case["recorded"] or "no verdict")
    if case.get("now", {}).get("outcome") != case["recorded"]:
        _print_parts(scripts.of_log(witness))
    for key, name in (("now", "run again"), ("varied", "varied")):
        if key in case:
            outcome = case[key]["outcome"]
            _field(name, f"{outcome}, {_agreement(case, outcome)}. {case[key]['detail']}")
            _print_parts(scripts.of_log(case[key]))


def _print_payload(payload: Mapping[str, Any], gold: Mapping[str, Any]) -> None:
    for name, value in payload.items():
        text = around_change(_text(value), _text(gold.get(name, value)), _WHOLE)
        for number, line in enumerate(text.split("\n")):
            _field("" if number else name, line, 2 * _WHOLE)


def _print_parts(parts: Iterable[scripts.Part]) -> None:
    for part in parts:
        label, _, rest = part.name.partition(" ")
        lines = [*([f"{rest}:"] if rest else []), *part.lines(_DIFF_LINES, _LONG)]
        for number, line in enumerate(lines):
            _field("" if number else label, line)


def _agreement(case: Mapping[str, Any], outcome: str) -> str:
    if not case["label"]:
        return "with nothing to compare"
    if case["basis"] == "recorded":
        return "as recorded" if outcome == case["label"] else "not as recorded"
    return "as labelled" if outcome == case["label"] else "against its label"


def _print_case_line(case: Mapping[str, Any]) -> None:
    outcome = case["now"]["outcome"] if "now" in case else case["recorded"] or "none"
    agrees = case["label"] in (outcome, "")
    verdict = click.style(
        f"{'got' if 'now' in case else 'had'} {outcome:9}", fg=COLOURS["pass" if agrees else "fail"]
    )
    start = f"{' ' if agrees else '!'} {printable(case['id'])}  {printable(case['label']):4}"
    click.echo(f"{start}  {verdict} {printable(case['operator']):24} {clipped(case['note'], 60)}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _field(name: str, text: str, width: int = _LONG) -> None:
    click.echo(f"{click.style(f'{clipped(name, 20):10}', bold=True)} {clipped(text, width)}".rstrip())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
