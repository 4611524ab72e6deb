"""The six checks again, on a release's stored cases. Nothing here is served from a cache."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from v4v.checks.context import Outcome, Recorded, SharedMutants
from v4v.errors import InputError, UnfinishedError, V4VError
from v4v.model import CHECKS, Candidate, Report, Suite, Task
from v4v.mutate import curated, per_task
from v4v.mutate.curated import Mutation
from v4v.pipeline import orchestrator
from v4v.pipeline.batch import PreparedTask, Progress
from v4v.pipeline.findings import Assessor, gravity
from v4v.pipeline.orchestrator import Checked
from v4v.pipeline.plan import Plan
from v4v.release import killers
from v4v.release.store import Store, StoredTask
from v4v.runtime.verifier import Verifier
from v4v.sources.abilities import InContainers
from v4v.sources.base import Source

#: How the reason begins when a check of an imported task can never run here.
UNAVAILABLE = "unavailable: "


def check(store: Store, patterns: Sequence[str], jobs: int | None, progress: Progress) -> Report:
    """A source that cannot be opened leaves its tasks incomplete, unless it is the only one."""
    chosen = store.select(patterns)
    reports = []
    for name, ids in chosen.items():
        try:
            reports.append(_check_source(store, name, ids, jobs, progress))
        except UnfinishedError as error:
            if len(chosen) == 1:
                raise
            reports.append(_unchecked(name, ids, str(error)))
    return _joined(store, reports)


def _check_source(
    store: Store, name: str, ids: Sequence[str], jobs: int | None, progress: Progress
) -> Report:
    supply = _FromRelease(store, name, ids)
    plan, notes = _plan(store, name, supply.runnable)
    run = orchestrator.run(plan, supply, jobs, lambda what, *counts: progress(f"{name} {what}", *counts))
    agreements = Counter(agrees for task in run.checked.values() for agrees in task.agreements)
    if agreements:
        notes.append(
            f"Of {agreements.total():,} disputed cases of {name}, which count for no check, the verifier "
            f"disagrees with {agreements[False]:,} and agrees with {agreements[True]:,}."
        )
    notes += run.notes_on_uncounted() if plan.in_containers else ()
    return replace(run.report, notes=(*store.document.get("notes", ()), *notes, *run.report.notes))


def _plan(store: Store, name: str, runnable: Sequence[Task]) -> tuple[Plan, list[str]]:
    """With notes on the checks that it leaves out.

    A verifier that has changed is reported as drift, even if it can no longer be loaded or mutated.
    """
    recipe = store.recipes[name]
    imported = recipe.get("imported", False)
    source = _AbsentSource() if imported and not runnable else store.source(name)
    verifier = source.verifier().as_in(recipe["verifier"])
    gone = [path for path in verifier.code.values() if not path.exists()]
    if gone and not isinstance(source, InContainers):
        raise UnfinishedError(f"{gone[0]}, a file of the verifier, is gone. Restore it.")
    plan = Plan(
        source=source,
        verifier=verifier,
        parts=verifier.parts(),
        assessor=Assessor(name, recipe["waivers"], frozen=True),
        checks=CHECKS,
        mutations=(),
        timeout=source.timeout if imported else recipe["timeout"],
        seed=recipe["seed"],
    )
    changed = not imported and plan.parts != recipe["verifier"]
    if changed and (problem := _load_problem(plan)):
        return replace(plan, checks=("provenance",)), [problem]
    if plan.in_containers:
        return replace(plan, mutations=_mutations_that_fit(store, plan, runnable, changed)), []
    try:
        mutations = per_task.load(source, verifier, (task.id for task in runnable))
    except InputError:
        if not changed:
            raise
        note = f"The mutations of {name} no longer fit its verifier, and were not run."
        return replace(plan, checks=[each for each in CHECKS if each != "mutation"]), [note]
    if not store.is_lock:
        return replace(plan, mutations=mutations), []
    # A later V4V may have more mutations, which these cases were never meant to notice.
    recorded = {record["id"] for record in recipe["mutations"]}
    kept = [each for each in mutations if each.mutant.id in recorded]
    lost = recorded - {each.mutant.id for each in kept} if source.mutations else set()
    notes = [f"The source {name} has lost the mutation {each}, which was not run." for each in sorted(lost)]
    return replace(plan, mutations=kept), notes


def _mutations_that_fit(store: Store, plan: Plan, tasks: Sequence[Task], changed: bool) -> list[Mutation]:
    """Of tasks in containers. One whose files have changed fails provenance, and may lose its mutations."""
    mutations = curated.load(plan.source.mutations, plan.verifier, only_fitting=changed)
    for task in tasks:
        try:
            mutations += per_task.of_tests(plan.source, plan.verifier, task.id)
        except (InputError, LookupError, OSError, ValueError):
            if not store.has_changed(task.id, plan.parts):
                raise
    return mutations


def _load_problem(plan: Plan) -> str:
    try:
        with plan.runner(()) as runner:
            runner.load()
    except V4VError as error:
        return str(error)
    return ""


class _FromRelease:
    """The supply of a check: one source's stored tasks."""

    def __init__(self, store: Store, name: str, ids: Sequence[str]) -> None:
        self._store, self._name = store, name
        self._operators = store.operators(name)
        self._stored = store.read(name, ids)
        self._prepared = {stored.task.id: self._prepare(stored) for stored in self._stored}
        self.tasks = [stored.task for stored in self._stored]
        self.runnable = [each.runnable for each in self._prepared.values() if each.runnable]

    def batch(self, tasks: Sequence[Task]) -> _Prepared:
        return _Prepared([self._prepared[task.id] for task in tasks])

    def shared_mutants(self, plan: Plan, checked: Checked, progress: Progress) -> SharedMutants | None:
        return None if plan.mutations or plan.in_containers else killers.replay(self._store, self._name, plan)

    def read_again(self, plan: Plan, checked: Checked) -> tuple[Sequence[Suite], Recorded]:
        recipe = self._store.recipes[self._name]
        recorded = Recorded(
            verifier=None if recipe.get("imported") else recipe["verifier"],
            tasks={stored.task.id: stored.digests for stored in self._stored},
            listing=self._store.listing(self._name),
            quoted={stored.task.id: stored.quoted for stored in self._stored if stored.quoted},
        )
        return [stored.suite for stored in self._stored], recorded

    def _prepare(self, stored: StoredTask) -> PreparedTask:
        # Neither source nor verifier is made for a task with another spec or key.
        if part := stored.changed_input():
            return PreparedTask.without_cases(stored.task, f"the task has changed ({part})")
        if reason := self._store.why_not_runnable(stored.task):
            return PreparedTask.without_verifier(stored.suite, self._operators, UNAVAILABLE + reason)
        if reason := self._store.obstacle(stored.task):
            return PreparedTask.without_verifier(stored.suite, self._operators, reason)
        runnable = self._store.runnable(stored.task)
        return PreparedTask(stored.suite, self._operators, runnable, traits=stored.traits)


@dataclass(frozen=True)
class _Prepared:
    tasks: Sequence[PreparedTask]

    def prepare(self, plan: Plan) -> Sequence[PreparedTask]:
        return self.tasks


class _AbsentSource(Source):
    """For imported tasks that no source here has. Its verifier is never started."""

    name = "absent"

    def verifier(self) -> Verifier:
        return Verifier(Path(), Path(), code={})

    def tasks(self) -> Iterable[Task]:
        return ()

    def candidates(self, task: Task, seed: int) -> Iterable[Candidate]:
        return ()


def _unchecked(name: str, ids: Sequence[str], reason: str) -> Report:
    outcomes = dict.fromkeys(CHECKS, Outcome(not_run=reason))
    tasks = tuple(Assessor(name).result(each, outcomes) for each in ids)
    notes = (f"{name} was not checked. {reason}",)
    return Report(name, digest="", tasks=tasks, findings=(), cases=0, mutants={}, notes=notes)


def _joined(store: Store, reports: Sequence[Report]) -> Report:
    mutants: Counter[str] = Counter()
    for report in reports:
        mutants.update(report.mutants)
    return Report(
        source=", ".join(report.source for report in reports),
        digest=store.document["digest"],
        tasks=tuple(task for report in reports for task in report.tasks),
        findings=tuple(sorted((finding for report in reports for finding in report.findings), key=gravity)),
        cases=sum(report.cases for report in reports),
        mutants=dict(mutants),
        notes=tuple(dict.fromkeys(note for report in reports for note in report.notes)),
        unfinished=next((report.unfinished for report in reports if report.unfinished), ""),
    )
