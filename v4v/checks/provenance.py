"""C3: tasks, cases and verifier, read again, match their recorded digests; upstream matches its pin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from v4v.checks.context import Comparison, Context, Evidence, Outcome, Recorded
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


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    recorded, shared = context.recorded, []
    if recorded.verifier is not None:
        shared += _verifier_drift(context.runner.verifier, recorded.verifier)
    if recorded.listing and recorded.listing.differs:
        shared.append(_drift("listing", "the release's list of tasks has changed", recorded.listing))
    return {suite.task.id: Outcome((*shared, *_task_drift(suite, recorded))) for suite in suites}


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
    part = cause.removeprefix("verifier:")
    then, now = digests
    summary = f"{part}: recorded {(then or 'nothing')[:12]}, now {(now or 'nothing')[:12]}"
    witness = {"part": part, "recorded": then, "now": now, "summary": summary}
    return Evidence("drift", cause, "defect", title, witness, waivable=False)
