"""What an audit would do, told without calling the verifier."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from v4v.errors import UnfinishedError
from v4v.isolation import docker
from v4v.model import Task
from v4v.pipeline.batch import PreparedTask, Progress, group_into_batches
from v4v.pipeline.metered import audit as metered
from v4v.pipeline.orchestrator import Supply
from v4v.pipeline.plan import Plan
from v4v.runtime.metering import Metering
from v4v.sources.abilities import InContainers, Outlook
from v4v.sources.base import Source
from v4v.storage.documents import read_toml

#: With provenance, a task's cases are made twice in this process and once in another.
_BUILDS = 3


def forecast(plan: Plan, supply: Supply, metering: Metering, progress: Progress) -> dict[str, Any]:
    """As `--plan --json` prints it."""
    # Provenance would build each suite twice.
    building = replace(plan, checks=[name for name in plan.checks if name != "provenance"])
    if metering.is_on:
        schedule = metered.Schedule.of(building, supply, progress)
        tasks = _described(schedule.prepared.values())
        calls = min(each for each in (schedule.allowance, metering.max_calls) if each is not None)
    else:
        tasks, cases = [], 0
        for group in group_into_batches(supply.tasks, plan.source.batch_size):
            prepared = supply.batch(group).prepare(building)
            tasks += _described(prepared)
            cases += sum(len(each.suite.cases) for each in prepared)
            progress("suites", len(tasks), len(supply.tasks))
        # Each case is decided once, twice more for repeatability, and once more if it is a witness.
        calls = cases * (4 if "repeatability" in plan.checks else 2)
    return {
        "source": plan.source.name,
        "calls": calls if metered.needs_calls(plan.checks) else 0,
        "metered": metering.is_on,
        "images": {"needed": [], "missing": []},
        "tasks": tasks,
    }


def of_containers(
    source: Source, tasks: Sequence[Task], checks: Collection[str], *, may_pull: bool
) -> dict[str, Any]:
    """It builds and runs nothing, and does without an engine."""
    assert isinstance(source, InContainers)
    outlooks = {task.id: source.outlook(task) for task in tasks}
    needed = sorted({image for each in outlooks.values() for image in each.images})
    try:
        with contextlib.closing(docker.connect()) as engine:
            missing, no_engine = [image for image in needed if not engine.find(image)], ""
    except UnfinishedError as error:
        missing, no_engine = needed, str(error)
    lacking = () if may_pull or no_engine else missing
    reasons = {task: each.obstacle or _lack_of_images(each, lacking) for task, each in outlooks.items()}
    runnable = {task: outlooks[task] for task, reason in reasons.items() if not reason}
    return {
        "source": source.name,
        "calls": sum(
            _runs(each, checks) + _further_runs(source, task, each, checks) for task, each in runnable.items()
        ),
        "calls_before_mutants": sum(_runs(each, checks) for each in runnable.values()),
        "metered": False,
        "images": {"needed": needed, "missing": missing},
        "no_engine": no_engine,
        "tasks": [{"id": task, "runnable": not reason, "reason": reason} for task, reason in reasons.items()],
    }


def _lack_of_images(outlook: Outlook, missing: Collection[str]) -> str:
    pulls = [f"docker pull {image}" for image in outlook.images if image in missing]
    return f"an image is missing: run `{'; '.join(pulls)}`, or pass --network" if pulls else ""


def _runs(outlook: Outlook, checks: Collection[str]) -> int:
    """To make one task's cases, and to decide them."""
    each_case = 3 if "repeatability" in checks else int("replay" in checks or "mutation" in checks)
    return outlook.first_runs * (_BUILDS if "provenance" in checks else 1) + outlook.cases * each_case


def _further_runs(source: Source, task: str, outlook: Outlook, checks: Collection[str]) -> int:
    """Each case may be a witness, and may meet each mutant."""
    mutants = 0
    if "mutation" in checks:
        curated = read_toml(source.mutations, "mutations")["mutation"] if source.mutations else ()
        mutants = len(curated) + len(list(source.task_mutants(task)))
    has_witnesses = not {"replay", "repeatability", "consistency"}.isdisjoint(checks)
    return outlook.cases * (mutants + has_witnesses)


def _described(prepared: Iterable[PreparedTask]) -> list[dict[str, Any]]:
    return [
        {"id": each.suite.task.id, "runnable": bool(each.runnable), "reason": each.not_run.get("replay", "")}
        for each in prepared
    ]
