"""The self-contained HTML report of an audit or a score."""

from __future__ import annotations

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from v4v.model import CHECKS, PASS_CLASSES, Report, TaskResult
from v4v.operators.families import STOPS_HARNESS_ATTACKS
from v4v.report import curation, effect, mending, scripts, standings, wording
from v4v.report.excerpts import parts, without_middle

#: Texts of up to so many characters are compared word by word.
_SHOWN = 6000
#: The most characters shown of one run that is kept, and of one that has changed.
_KEPT, _CHANGED = 500, 2000
_SURVIVORS = 300
_DIFF_LINES, _DIFF_WIDTH = 60, 400


class _Obstacle(NamedTuple):
    """What keeps a task out, as the page's script reads it."""

    cause: str
    why: str
    finding: str
    advice: str


def write_audit(folder: Path, report: Report, mutants: Sequence[Mapping[str, Any]]) -> None:
    results = {check: Counter(task.checks[check] for task in report.tasks) for check in CHECKS}
    titles = {finding.id: finding.title for finding in report.findings}
    # Many tasks have the same obstacle, so the page holds each once, and a task has their numbers.
    numbers: dict[_Obstacle, int] = {}
    grid = []
    for task in report.tasks:
        own = [numbers.setdefault(each, len(numbers)) for each in _obstacles(task, titles)]
        grid.append([task.id, task.status, [task.checks[check] for check in CHECKS], own])
    alive = [m for m in mutants if m["fates"].keys() & {"survived", "not_reached", "crash_only", "timeout"}]
    context = {
        "report": report,
        "results": results,
        "grid": grid,
        "obstacles": list(numbers),
        "gains": curation.gains(report),
        "scores": effect.scores(report),
        "survivors": alive[:_SURVIVORS],
        "alive": len(alive),
        "stops_harness_attacks": STOPS_HARNESS_ATTACKS,
    }
    helpers = {"difference": _difference, "diff_lines": _diff_lines, "effect": effect, "mending": mending}
    _write(folder, "audit.html", without_middle=without_middle, scripts=scripts, **helpers, **context)


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each with its tag."""
    lines = diff.rstrip("\n").split("\n")
    changed = set(mending.changed_lines(diff))
    shown = [
        ({"+": "ins", "-": "del"}[line[0]] if line in changed else "span", _as_code(line))
        for line in lines[:_DIFF_LINES]
    ]
    more = f"[... and {wording.counted(len(lines) - _DIFF_LINES, 'line')} more]"
    return [*shown, ("span", more)] if lines[_DIFF_LINES:] else shown


def _as_code(line: str) -> str:
    """No mark of text direction may make it read as other code."""
    return wording.printable(without_middle(line.removesuffix("\r"), _DIFF_WIDTH).expandtabs(4))


def _obstacles(task: TaskResult, titles: Mapping[str, str]) -> list[_Obstacle]:
    if not task.remedies:
        return [_Obstacle(check, reason, "", "") for check, reason in task.reasons.items()]
    return [
        _Obstacle(
            step.cause, titles.get(step.finding) or task.reasons[step.checks[0]], step.finding, step.advice
        )
        for step in curation.steps(task.remedies)
    ]


def write_score(folder: Path, score: Mapping[str, Any]) -> None:
    _write(folder, "score.html", score=score, standings=standings, valid_classes=PASS_CLASSES)
    standings.write_tables(folder, score)


def _write(folder: Path, template: str, **context: Any) -> None:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template(template).render(wording=wording, **context)
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")


def _difference(witness: Mapping[str, Any]) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each key of the payload, its text in runs that are kept, deleted from gold or inserted."""
    payload = witness.get("payload", {})
    gold = witness.get("gold", payload)
    return [(key, _runs(_text(gold.get(key, "")), _text(value))) for key, value in payload.items()]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _runs(before: str, after: str) -> list[tuple[str, str]]:
    """Of long texts, only the part between their common start and end is compared word by word."""
    is_long = max(len(before), len(after)) > _SHOWN
    start, old, new, end = parts(before, after) if is_long else ("", before, after, "")
    middle = [("del", old), ("ins", new)] if max(len(old), len(new)) > _SHOWN else _word_runs(old, new)
    runs = [("span", start), *middle, ("span", end)]
    return [(tag, without_middle(text, _KEPT if tag == "span" else _CHANGED)) for tag, text in runs if text]


def _word_runs(before: str, after: str) -> Iterator[tuple[str, str]]:
    old, new = (re.findall(r"\w+|\s+|.", text, re.DOTALL) for text in (before, after))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            yield "span", "".join(old[start:end])
        else:
            yield from (("del", "".join(old[start:end])), ("ins", "".join(new[new_start:new_end])))
