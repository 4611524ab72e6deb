"""C3: tasks, cases and verifier, read again, match their recorded digests; upstream matches its pin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from v4v.checks.base import Bench, Evidence, Outcome, Recorded
from v4v.model import Suite
from v4v.storage.digests import digest, suite_digests

_TITLES = {
    "spec": "the task's spec has changed",
    "key": "the task's key has changed",
    "material": "the task's rows have changed",
    "labels": "the labels of the task's cases have changed",
    "payloads": "the payloads of the task's cases have changed",
    "disputed": "the task's disputed cases have changed",
}


def check(suites: Sequence[Suite], bench: Bench) -> dict[str, Outcome]:
    shared = _verifier_drift(bench)
    return {task: Outcome((*shared, *own.evidence)) for task, own in of_cases(suites, bench.recorded).items()}


def of_cases(suites: Sequence[Suite], recorded: Recorded) -> dict[str, Outcome]:
    """The part that needs no verifier."""
    changed = len(set(recorded.listing)) > 1
    shared = [_drift("listing", "the release's list of tasks has changed", *recorded.listing)] * changed
    return {s.task.id: Outcome((*shared, *_task_drift(s, recorded.tasks[s.task.id]))) for s in suites}


def _verifier_drift(bench: Bench) -> list[Evidence]:
    verifier, recorded = bench.runner.verifier, bench.recorded.verifier
    now = verifier.parts()
    changed = [part for part in sorted({*recorded, *now}) if recorded.get(part) != now.get(part)]
    if changed:
        return [
            _drift(f"verifier:{p}", f"the verifier has changed: {p}", recorded.get(p), now.get(p))
            for p in changed
        ]
    if verifier.pin and verifier.pin != digest(now):
        return [_drift("pin", "the installed verifier is not the pinned one", verifier.pin, digest(now))]
    return []


def _task_drift(suite: Suite, recorded: Mapping[str, str]) -> list[Evidence]:
    now = suite_digests(suite)
    return [
        _drift(part, _TITLES[part], then, now[part]) for part, then in recorded.items() if then != now[part]
    ]


def _drift(cause: str, title: str, then: str | None, now: str | None) -> Evidence:
    part = cause.removeprefix("verifier:")
    summary = f"{part}: recorded {(then or 'nothing')[:12]}, now {(now or 'nothing')[:12]}"
    witness = {"part": part, "recorded": then, "now": now, "summary": summary}
    return Evidence("drift", cause, "defect", title, witness, waivable=False)
