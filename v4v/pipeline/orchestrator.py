"""The six checks over one source's tasks: for an audit, and for a check of a frozen or an imported release.

They differ only in their `Supply`, which says where the suites come from.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from v4v.checks.context import Context, Recorded, SharedMutants
from v4v.checks.table import TABLE
from v4v.model import Report, Suite, Task
from v4v.pipeline import conclusion, containers, first_look
from v4v.pipeline.batch import Batch, CheckedTask, Progress
from v4v.pipeline.caching import CachedBatches
from v4v.pipeline.plan import Plan
from v4v.pipeline.witnesses import Reruns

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
    #: Gives the real rollouts whose verdict is in doubt, the likeliest first, as rows of a cases file.
    suspects: Callable[[], Iterable[Mapping[str, Any]]] = tuple

    def notes_on_uncounted(self) -> Iterator[str]:
        outcomes = [task.outcomes["replay"] for task in self.checked.values() if "replay" in task.outcomes]
        for words in sorted({words for outcome in outcomes for words in outcome.uncounted}):
            count = sum(len(outcome.uncounted.get(words, ())) for outcome in outcomes)
            yield f"{words}: {count:,}. They count for no check."


def run(plan: Plan, supply: Supply, jobs: int | None, progress: Progress) -> Run:
    done: dict[str, CheckedTask] = {}
    batches = CachedBatches(plan, supply.tasks)
    started = time.monotonic()
    for finished in batches.check(supply.batch, jobs, progress):
        done |= {each.id: each for each in finished}
    checked = {task.id: done[task.id] for task in supply.tasks}
    plan = plan.with_own_files(batches.written())

    reruns: Reruns = {}
    if plan.in_containers:
        containers.compare_twins(plan, supply.tasks, checked)
        reruns = containers.rerun_witnesses(plan, supply.runnable, checked, batches.forget)

    shared = None
    if "mutation" in plan.checks:
        first_look.tell_before_mutation(plan, supply.tasks, checked, time.monotonic() - started)
        shared = supply.shared_mutants(replace(plan, cache_key=batches.whole_key()), checked, progress)
    notes = _check_at_end(plan, supply, checked, shared)
    if plan.in_containers:
        containers.give_one_reason(checked)

    shared = shared or SharedMutants()
    mutants = [*conclusion.mutation_records(plan, checked), *shared.records]
    report = conclusion.report(plan, supply.runnable, checked, mutants, reruns)
    notes = [*report.notes, *notes, *shared.notes, *batches.notes()]
    report = replace(
        report, notes=tuple(notes), cached=batches.reused, unfinished=containers.why_unfinished(checked)
    )
    return Run(report, plan, supply.tasks, checked, mutants, shared.ignored_fields)


def _check_at_end(plan: Plan, supply: Supply, checked: Checked, shared: SharedMutants | None) -> list[str]:
    """Adds to each task's outcomes, and returns notes. Evidence joins that from the check's batches."""

    def audited(operators: Collection[str]) -> Iterator[Suite]:
        using = (task for task in supply.tasks if not checked[task.id].operators.keys().isdisjoint(operators))
        return (Suite(task, tuple(checked[task.id].cases())) for task in using)

    if "provenance" in plan.checks:
        suites, recorded = supply.read_again(plan, checked)
    else:
        suites, recorded = [Suite(task, ()) for task in supply.tasks], Recorded()
    runnable_ids = {task.id for task in supply.runnable}
    runnable = [suite for suite in suites if suite.task.id in runnable_ids]
    with plan.runner(()) as runner:
        context = Context(runner, shared_mutants=shared, recorded=recorded, audited=audited)
        context.owns_part = plan.owns_part if plan.in_containers else None
        for check in TABLE:
            if check.at_end is None or check.name not in plan.checks:
                continue
            given = runnable if check.runs_verifier else suites
            for task, outcome in check.at_end(given, context).items():
                outcomes = checked[task].outcomes
                if earlier := outcomes.get(check.name):
                    outcome = replace(earlier, evidence=earlier.evidence + outcome.evidence)
                outcomes[check.name] = outcome
    return context.notes
