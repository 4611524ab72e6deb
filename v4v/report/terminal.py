"""The summary of an audit, or of a check, on one screen."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click

from v4v.model import CHECKS, Finding, Report
from v4v.operators.families import STOPS_HARNESS_ATTACKS
from v4v.pipeline.findings import lacks_witness
from v4v.report import curation, effect, mending, scripts, wording
from v4v.report.wording import clipped, counted, printable

COLOURS = {"DEFECT": "red", "LEAD": "yellow", "WAIVED": "cyan", "pass": "green", "fail": "red"}
_FINDING_LINES = 27
_WIDTH = 118
_OTHER_WAYS = 6
_REPAIR_LINES = 4
_MODELS = 6
_SCRIPT_LINES = 5
_REASONS, _NAMES = 12, 6


def print_audit(report: Report, out: Path) -> None:
    _print_totals(report, wording.statuses(report))
    click.echo(f"findings       {wording.grades(report)}")
    for status in ("excluded", "incomplete"):
        if tally := curation.tally([task for task in report.tasks if task.status == status]):
            click.echo(f"{status:14} to admit: {tally}")
    if report.cached:
        tasks = f"{report.cached:,} of {counted(len(report.tasks), 'task')}"
        click.echo(f"cache          {tasks} came from the cache (--no-cache runs them again)")
    own, of_harness = wording.apart(report.findings)
    _print_findings(own, out, _lines_of_explanation(report))
    _print_harness(of_harness, out)
    _print_effect(report)
    _print_notes(report)
    if (out / "suspects.jsonl").exists():
        click.echo(f"\nRollouts whose verdict is in doubt: {printable(_on_suspects(report, out))}")
    click.echo(f"\nFull report: {printable(str(out / 'report.html'))}")


def print_plan(plan: Mapping[str, Any]) -> None:
    tasks = plan["tasks"]
    runnable = sum(task["runnable"] for task in tasks)
    click.secho(
        f"{printable(plan['source'])}: {runnable:,} of {counted(len(tasks), 'task')} can run", bold=True
    )
    in_containers = "calls_before_mutants" in plan
    for reason, number in Counter(task["reason"] for task in tasks if not task["runnable"]).most_common():
        click.echo(f"Cannot run, {counted(number, 'task')}: {printable(reason)}")
        if in_containers:
            click.echo(_some_tasks([task["id"] for task in tasks if task["reason"] == reason]))
    if in_containers:
        _print_containers(plan)
        return
    beside = (
        "A call that the server fails is made again, and counts only towards --max-calls."
        if plan["metered"]
        else "That is without mutants, and if verdicts repeat. For an LLM judge, pass --network."
    )
    click.echo(f"The audit makes at most {counted(plan['calls'], 'call')}. {beside}")


def _print_containers(plan: Mapping[str, Any]) -> None:
    needed, missing = plan["images"]["needed"], plan["images"]["missing"]
    click.secho(f"\n{counted(len(needed), 'image')} needed, {len(missing):,} missing", bold=True)
    if plan["no_engine"]:
        click.echo(f"All count as missing, as no engine could be asked. {printable(plan['no_engine'])}")
    for image in needed:
        click.echo(f"  {'missing' if image in missing else 'present'}  {printable(image)}")
    click.echo(
        f"\nThe audit makes at most {counted(plan['calls'], 'container run')}, if verdicts repeat and "
        f"nothing times out.\nUp to {plan['calls_before_mutants']:,} of those make and decide the cases. "
        "The rest, for witnesses and mutants, is seldom all needed."
    )


def _some_tasks(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _NAMES:,} more" if ids[_NAMES:] else ""
    return f"  {printable(', '.join(ids[:_NAMES]))}{more}"


def print_check(report: Report) -> None:
    count = Counter(task.status for task in report.tasks)
    _print_totals(
        report, f"{count['admitted']:,} hold, {count['excluded']:,} fail, {count['incomplete']:,} incomplete"
    )
    own, of_harness = wording.apart(report.findings)
    _print_findings(own, None)
    _print_harness(of_harness, None)
    _print_notes(report)


def finding_line(finding: Finding) -> str:
    grade = wording.grade(finding)
    title = clipped(finding.title, 200)
    return (
        f"{click.style(f'{grade:6}', fg=COLOURS[grade], bold=True)}  {title:64}  "
        f"{wording.reach(finding):>26}  {printable(finding.id)}"
    )


def _print_totals(report: Report, standing: str) -> None:
    sizes = f"{counted(len(report.tasks), 'task')}, {counted(report.cases, 'case')}"
    click.secho(f"{printable(report.source)}: {sizes}; {standing}", bold=True)
    for check in CHECKS:
        count = Counter(task.checks[check] for task in report.tasks)
        results = [
            click.style(f"{count[r]:,} {r.replace('_', ' ')}", fg=COLOURS.get(r))
            for r in ("pass", "fail", "not_run")
            if count[r]
        ]
        mutants = (
            f" (mutants {wording.mutants(report)})"
            if check == "mutation" and report.mutants.get("total")
            else ""
        )
        click.echo(f"{check:14} {', '.join(results)}{mutants}")


def _lines_of_explanation(report: Report) -> int:
    """About how many the causes, the repairs and the scores take."""
    repairs = {finding.repair for finding in report.findings if finding.repair}
    causes = sum(finding.cause is not None for finding in report.findings)
    scores = min(len(report.impact), _MODELS) + 4 if report.impact else 0
    return causes + _REPAIR_LINES * len(repairs) + scores


def _print_findings(findings: Sequence[Finding], folder: Path | None, taken: int = 0) -> None:
    """The gravest in full, and as many more as fit on a line each. `taken` lines go to other things."""
    in_full = min(len(findings), max(3, (_FINDING_LINES - taken - len(findings)) // 3))
    shown = findings[: _FINDING_LINES - 2 * in_full]
    if findings:
        click.echo()
    gravest = {finding.id for finding in findings[:in_full]}
    #: The finding with which each repair was printed.
    repairs: dict[str, str] = {}
    for group in mending.together(shown):
        for finding in group:
            click.echo(finding_line(finding))
            if lacks_witness(finding):
                continue
            if finding.id in gravest or folder is None:
                click.echo(f"  {clipped(wording.example(finding), _WIDTH)}")
            if finding.id in gravest:
                _print_script(finding)
            if finding.id in gravest and folder:
                _print_exchange(finding)
            if finding.id in gravest and "diff" in finding.witness:
                _print_changes(mending.changed_lines(finding.witness["diff"])[:4], "")
            if finding.id in gravest and folder:
                _print_cause(finding, group)
                _print_repair(finding, folder, repairs)
                again = shlex.join(["v4v", "show", str(folder), finding.id])
                click.secho(f"  again: {printable(again)}", dim=True)
            elif folder and finding.repair and repairs.setdefault(finding.repair, finding.id) == finding.id:
                _print_field("repair", printable(mending.apply_command(finding, folder)))
            elif folder is None and len(finding.tasks) > 1:
                click.echo(f"  tasks: {clipped(', '.join(finding.tasks[:12]), _WIDTH - 7)}")
    if rest := Counter(wording.grade(finding).lower() for finding in findings[len(shown) :]):
        click.echo(f"... and {rest.total()} more ({', '.join(f'{name}: {n}' for name, n in rest.items())})")


def _print_harness(findings: Sequence[Finding], folder: Path | None) -> None:
    if findings:
        click.secho(f"\n{wording.HARNESS_HEADING}. ", bold=True, nl=False)
        click.echo(f"{wording.HARNESS_MEANING}\n{STOPS_HARNESS_ATTACKS}")
        _print_findings(findings, folder)


def _print_script(finding: Finding) -> None:
    for part in scripts.in_brief(finding.witness):
        for number, line in enumerate(part.lines(_SCRIPT_LINES, _WIDTH - 9)):
            _print_field("" if number else part.name, line)


def _print_exchange(finding: Finding) -> None:
    ways = wording.other_ways(finding)
    most = _OTHER_WAYS // 2 if finding.repair else _OTHER_WAYS
    lines = [*wording.exchange(finding, _WIDTH - 20), *(("also", way) for way in ways[:most])]
    if len(ways) > most:
        lines.append(("also", f"{len(ways) - most} more"))
    others = wording.other_tasks(finding)
    lines += [("and in", each) for each in others[:_OTHER_WAYS]]
    if len(others) > _OTHER_WAYS:
        lines.append(("and in", f"{len(others) - _OTHER_WAYS} more"))
    for name, text in lines:
        _print_field(name, wording.shortened(text, _WIDTH - 9))


def _print_field(name: str, text: str) -> None:
    click.echo(f"  {click.style(f'{name:9}', dim=True)}{text}")


def _print_cause(finding: Finding, group: Sequence[Finding]) -> None:
    if finding.rollouts:
        _print_field("touches", counted(finding.rollouts, "real rollout"))
    if finding.cause and finding is group[0]:
        others = f" (and of {counted(len(group) - 1, 'finding')} below)" if group[1:] else ""
        _print_field("cause", wording.shortened(mending.place(finding), _WIDTH - 9 - len(others)) + others)
    elif finding.cause:
        _print_field("cause", "the same line")


def _print_repair(finding: Finding, folder: Path, printed: dict[str, str]) -> None:
    if not finding.repair:
        return
    if (first := printed.setdefault(finding.repair, finding.id)) != finding.id:
        _print_field("repair", f"that of {printable(first)}")
        return
    _print_field("repair", printable(mending.apply_command(finding, folder)))
    lines = [line for line in mending.changed_lines(finding.repair) if line[1:].strip()]
    _print_changes(lines[:_REPAIR_LINES], " " * 9)
    if lines[_REPAIR_LINES:]:
        _print_field("", f"... and {counted(len(lines) - _REPAIR_LINES, 'line')} more")


def _print_changes(lines: Sequence[str], indent: str) -> None:
    texts = [line[1:].rstrip().expandtabs(4) for line in lines]
    margin = min((len(text) - len(text.lstrip(" ")) for text in texts if text), default=0)
    for line, whole in zip(lines, texts, strict=True):
        text = clipped(whole[margin:], _WIDTH - len(indent))
        click.secho(f"  {indent}{line[0]} {text}", fg="green" if line[0] == "+" else "red")


def _print_effect(report: Report) -> None:
    if not (scores := effect.scores(report)):
        return
    shown = scores[:_MODELS]
    width = max(len("model"), *(len(effect.name_of(score)) for score in shown))
    click.secho(f"\n{'model':{width}}  rollouts  % passed  with wrong verdicts put right", bold=True)
    for score in shown:
        graded = wording.percent(score.reported)
        click.echo(f"{effect.name_of(score):{width}}  {score.rollouts:8,}  {graded:>8}  {score.bounds}")
    if scores[_MODELS:]:
        click.echo(f"... and {len(scores) - _MODELS:,} more")
    for sentence in effect.on_ranking(report):
        click.echo(sentence)


def _on_suspects(report: Report, out: Path) -> str:
    path = out / "suspects.jsonl"
    with path.open("rb") as stream:
        listed = f"{sum(1 for _ in stream):,}, in {path}"
    if report.source in entry_points(group="v4v.sources").names:
        return listed
    return f"{listed}. Label them with: {shlex.join(['v4v', 'review', str(out)])}"


def _print_notes(report: Report) -> None:
    notes = [*report.notes, *_on_incomplete(report)]
    if notes:
        click.echo()
    for note in notes:
        click.echo(printable(note))


def _on_incomplete(report: Report) -> Iterator[str]:
    """The commonest reasons, each with the checks that it kept from running."""
    tasks: dict[str, list[str]] = {}
    checks: dict[str, set[str]] = {}
    for task in (task for task in report.tasks if task.status == "incomplete"):
        for reason in dict.fromkeys(task.reasons.values()):
            tasks.setdefault(reason, []).append(task.id)
        for check, reason in task.reasons.items():
            checks.setdefault(reason, set()).add(check)
    reasons = sorted(tasks, key=lambda reason: -len(tasks[reason]))
    for reason in reasons[:_REASONS]:
        unrun = ", ".join(check for check in CHECKS if check in checks[reason])
        yield f"Incomplete, {counted(len(tasks[reason]), 'task')}: {reason} (not run: {unrun})"
        if len(tasks[reason]) < len(report.tasks) and reason != "switched off":
            yield _some_tasks(tasks[reason])
    if rest := reasons[_REASONS:]:
        yield f"... and {counted(len(rest), 'more reason')}; --json gives that of each task."
