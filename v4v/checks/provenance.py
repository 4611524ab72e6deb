"""C3: tasks, cases and verifier, built or read again, match their digests; upstream matches its pin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from v4v.checks.context import Comparison, Context, Evidence, Outcome, Rebuilt, Recorded
from v4v.model import Suite
from v4v.runtime.verifier import Verifier
from v4v.storage.digests import digest, suite_digests

_TITLES = {
    "spec": "the task's spec has changed",
    "key": "the task's key has changed",
    "material": "the task's rows have changed",
    "labels": "the labels of the task's cases have changed",
    "payloads": "the payloads of the task's cases have changed",
    "disputed": "the task's disputed cases have changed",
    "quoted": "upstream files that the task's cases quote have changed",
}
_REBUILT = {
    "spec": "the task has another spec",
    "key": "the task has another key",
    "material": "the task has other rows",
    "payloads": "the task has other cases",
    "labels": "the task's cases have other labels",
    "order": "the task's cases come in another order",
}
_LIKELY_CAUSE = "The source may read the clock, iterate over a set, or draw without the seed."


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    recorded, shared = context.recorded, []
    if recorded.verifier is not None:
        shared += _verifier_drift(context.runner.verifier, recorded.verifier)
    if recorded.listing and recorded.listing.differs:
        shared.append(_drift("listing", "the release's list of tasks has changed", recorded.listing))
    return {suite.task.id: _outcome(suite, _bearing_on(suite, shared, context), recorded) for suite in suites}


def _bearing_on(suite: Suite, drift: Sequence[Evidence], context: Context) -> Sequence[Evidence]:
    if context.owns_part is None:
        return drift
    return [
        each
        for each in drift
        if not each.cause.startswith("verifier:") or context.owns_part(suite.task.id, each.witness["part"])
    ]


def _outcome(suite: Suite, shared: Sequence[Evidence], recorded: Recorded) -> Outcome:
    drift = _task_drift(suite, recorded)
    if recorded.rebuilt is None:
        not_run = "" if suite.counting().cases else "the task has no labelled, undisputed case"
        return Outcome((*shared, *drift), not_run=not_run)
    rebuilt = recorded.rebuilt[suite.task.id]
    return Outcome((*shared, *(drift or _build_drift(rebuilt))), not_run=rebuilt.not_run)


def _build_drift(rebuilt: Rebuilt) -> list[Evidence]:
    """Another order alone changes the audit's digest, but no case of a release. It is a lead."""
    found = []
    for part, digests in rebuilt.differing.items():
        drift = _drift(f"rebuilt:{part}", f"{_REBUILT[part]} when it is built again", digests)
        drift = replace(
            drift, witness={**drift.witness, "summary": f"{drift.witness['summary']}. {_LIKELY_CAUSE}"}
        )
        found.append(replace(drift, severity="lead", waivable=True) if part == "order" else drift)
    return found


def _verifier_drift(verifier: Verifier, recorded: Mapping[str, str]) -> list[Evidence]:
    now = verifier.parts()
    parts = {part: Comparison(recorded.get(part), now.get(part)) for part in sorted({*recorded, *now})}
    changed = [
        _drift(f"verifier:{part}", f"the verifier has changed: {part}", digests)
        for part, digests in parts.items()
        if digests.differs
    ]
    pin = Comparison(verifier.pin, digest(now))
    if not changed and verifier.pin and pin.differs:
        return [_drift("pin", "the installed verifier is not the pinned one", pin)]
    return changed


def _task_drift(suite: Suite, recorded: Recorded) -> list[Evidence]:
    task, now = suite.task.id, suite_digests(suite)
    parts = {part: Comparison(then, now[part]) for part, then in recorded.tasks[task].items()}
    if task in recorded.quoted:
        parts["quoted"] = recorded.quoted[task]
    return [_drift(part, _TITLES[part], digests) for part, digests in parts.items() if digests.differs]


def _drift(cause: str, title: str, digests: Comparison) -> Evidence:
    part = cause.partition(":")[2] or cause
    then, now = digests
    summary = f"{part}: recorded {(then or 'nothing')[:12]}, now {(now or 'nothing')[:12]}"
    witness = {"part": part, "recorded": then, "now": now, "summary": summary}
    return Evidence("drift", cause, "defect", title, witness, waivable=False)
