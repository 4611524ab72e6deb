"""The six checks over one source's tasks: for an audit, and for a check of a frozen or an imported release.

They differ only in their `Supply`, which says where the suites come from.
"""

from __future__ import annotations

import functools
import logging
import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from v4v.checks.context import Context, Recorded, SharedMutants
from v4v.checks.table import TABLE
from v4v.model import Report, Suite, Task
from v4v.pipeline import conclusion
from v4v.pipeline.batch import Batch, CheckedTask, Progress, check_batch, group_into_batches
from v4v.pipeline.plan import Plan
from v4v.runtime import executor
from v4v.runtime.cache import Cache
from v4v.storage.digests import digest

_log = logging.getLogger(__name__)
#: By task id, in the order of the supply's tasks.
Checked = Mapping[str, CheckedTask]


class Supply(Protocol):
    @property
    def tasks(self) -> Sequence[Task]: ...

    @property
    def runnable(self) -> Sequence[Task]:
        """Those that the verifier can run, as it needs them."""

    def batch(self, tasks: Sequence[Task]) -> Batch: ...

    def shared_mutants(self, plan: Plan, checked: Checked, progress: Progress) -> SharedMutants | None:
        """Try the mutants that any task's cases may kill. None if the source has no use for them."""

    def read_again(self, plan: Plan, checked: Checked) -> tuple[Sequence[Suite], Recorded]:
        """The suites as they are now, and the digests that they must have."""


@dataclass(frozen=True)
class Run:
    """The report, and what it rests on."""

    report: Report
    plan: Plan
    tasks: Sequence[Task]
    checked: Checked
    #: A record of each mutant, as `audit.json` holds it.
    mutants: Sequence[Mapping[str, Any]]
    ignored_fields: Mapping[str, Sequence[str]]


def run(plan: Plan, supply: Supply, jobs: int | None, progress: Progress) -> Run:
    done: dict[str, CheckedTask] = {}
    for finished in _check_batches(plan, supply, jobs):
        done |= {each.id: each for each in finished}
        progress("tasks", len(done), len(supply.tasks))
    checked = {task.id: done[task.id] for task in supply.tasks}

    shared = supply.shared_mutants(plan, checked, progress) if "mutation" in plan.checks else None
    _check_at_end(plan, supply, checked, shared)

    shared = shared or SharedMutants()
    mutants = [*conclusion.mutation_records(plan, checked), *shared.records]
    report = conclusion.report(plan, supply.runnable, checked, mutants)
    return Run(report, plan, supply.tasks, checked, mutants, shared.ignored_fields)


def _check_batches(plan: Plan, supply: Supply, jobs: int | None) -> Iterator[list[CheckedTask]]:
    """Results from the cache, then those of each batch as it ends.

    One case can sway another in its batch, so a task's result is reused only if its whole batch is unchanged.
    """
    groups = group_into_batches(supply.tasks, plan.source.batch_size)
    cache, keys = Cache(plan.cache_key is not None), _cache_keys(plan, groups)
    stored = cache.read(keys)
    stale, reused = [], []
    for group in groups:
        if all(task.id in stored for task in group):
            reused += [pickle.loads(stored[task.id]) for task in group]
        else:
            stale.append(supply.batch(group))
    _log.debug("%s: %d of %d batches are not in the cache", plan.source.name, len(stale), len(groups))
    yield reused
    for finished in executor.each(functools.partial(check_batch, plan), stale, jobs):
        if keys and plan.verifier.parts() == plan.parts:
            cache.write((each.id, keys[each.id], pickle.dumps(each)) for each in finished)
        yield finished


def _cache_keys(plan: Plan, groups: Sequence[Sequence[Task]]) -> dict[str, str]:
    """By task id. The tasks of a batch share one."""
    keys: dict[str, str] = {}
    for group in groups if plan.cache_key else ():
        key = digest([plan.cache_key, [(task.id, task.spec, task.key, task.material) for task in group]])
        keys |= {task.id: key for task in group}
    return keys


def _check_at_end(plan: Plan, supply: Supply, checked: Checked, shared: SharedMutants | None) -> None:
    """Adds to each task's outcomes. Where a check also ran in the batches, its evidence is joined."""
    if "provenance" in plan.checks:
        suites, recorded = supply.read_again(plan, checked)
    else:
        suites, recorded = [Suite(task, ()) for task in supply.tasks], Recorded()
    runnable_ids = {task.id for task in supply.runnable}
    runnable = [suite for suite in suites if suite.task.id in runnable_ids]
    with plan.runner(()) as runner:
        context = Context(runner, shared_mutants=shared, recorded=recorded)
        for check in TABLE:
            if check.at_end is None or check.name not in plan.checks:
                continue
            given = runnable if check.runs_verifier else suites
            for task, outcome in check.at_end(given, context).items():
                outcomes = checked[task].outcomes
                if earlier := outcomes.get(check.name):
                    outcome = replace(earlier, evidence=earlier.evidence + outcome.evidence)
                outcomes[check.name] = outcome
