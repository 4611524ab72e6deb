"""An audit: the source's operators build the suites, and the orchestrator checks them."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from v4v.checks.causes import FORM_ALONE
from v4v.checks.context import NO_SOLUTION, Recorded, SharedMutants
from v4v.errors import InputError, NotReady, Unavailable
from v4v.model import CHECKS, Report, Suite, Task
from v4v.mutate import per_task
from v4v.operators.assembly import assemble
from v4v.operators.families import ANY_VALUE
from v4v.pipeline import caching, calling_out, first_look, guesses, orchestrator
from v4v.pipeline.batch import PreparedTask, Progress
from v4v.pipeline.findings import Assessor
from v4v.pipeline.orchestrator import Checked, Run
from v4v.pipeline.plan import Plan
from v4v.pipeline.rebuilding import builds
from v4v.pipeline.rebuilding.builder import Snapshot
from v4v.pipeline.rebuilding.schedule import SecondBuild
from v4v.runtime import tally
from v4v.runtime.metering import Metering
from v4v.runtime.verifier import Verifier
from v4v.sources import validation
from v4v.sources.abilities import InContainers, Narrowing
from v4v.sources.base import Source
from v4v.sources.faults import is_own
from v4v.sources.selection import select
from v4v.sources.validation import Validator
from v4v.storage.digests import digest

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    tasks: Sequence[str] = ()
    checks: Sequence[str] = CHECKS
    waivers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    exhaustive: bool = False
    witness_tries: int = 200
    seed: int = 0
    jobs: int | None = None
    timeout: float | None = None
    cache: bool = True
    metering: Metering = field(default_factory=Metering)
    network: bool = False


def audit(
    source: Source, options: Options, progress: Progress, explain: Callable[[Run], Run] | None = None
) -> Run:
    """`explain` adds to the finished run, while that can still give decisions."""
    with (
        tally.counting() as counted,
        _begun(source, options) as (plan, supply, validator),
        _checked(plan, supply, options, progress) as run,
    ):
        run = _with_notes(run, options, validator)
        if not run.report.unfinished:
            guesses.ask_if_to_blame(run)
        run = guesses.announced(run)
        run = explain(run) if explain else run
    return replace(run, report=replace(run.report, calls=run.report.calls + counted.calls))


def foresee(source: Source, options: Options, progress: Progress) -> Report:
    from v4v.pipeline import forecast

    if isinstance(source, InContainers):
        tasks = _chosen_tasks(Validator(source), options.tasks)
        foreseen = forecast.of_containers(source, tasks, options.checks, may_pull=options.network)
    else:
        with _begun(source, options) as (plan, supply, _):
            foreseen = forecast.forecast(plan, supply, options.metering, progress)
    return Report(source.name, "", (), (), 0, {}, calls=foreseen["calls"], plan=foreseen)


@contextlib.contextmanager
def _begun(source: Source, options: Options) -> Iterator[tuple[Plan, _FromOperators, Validator]]:
    if builds.is_second_process:
        raise InputError("An audit starts when this module is imported.")
    if isinstance(source, Narrowing) and (options.tasks or is_own(source)):
        source = source.narrowed(options.tasks)
    snapshot, validator = Snapshot(source), Validator(source)
    tasks = _chosen_tasks(validator, options.tasks)
    plan = _plan(source, validator.verifier(), tasks, options)
    validator.check_pickling()
    with contextlib.closing(SecondBuild()) as second:
        yield plan, _FromOperators(tasks, options, snapshot, second), validator


def _checked(
    plan: Plan, supply: _FromOperators, options: Options, progress: Progress
) -> AbstractContextManager[Run]:
    """The run's plan gives runners only within the block."""
    if options.metering.is_on:
        from v4v.pipeline.metered import audit as metered

        if metered.needs_calls(plan.checks):
            return metered.run(plan, supply, options.metering, options.jobs, progress)
    elif not plan.in_containers and (client := calling_out.client_in(plan.verifier)):
        _log.warning(calling_out.WARNING, client)
    first_look.tell(plan, supply.tasks, supply.batch)
    return contextlib.nullcontext(orchestrator.run(plan, supply, options.jobs, progress))


def _with_notes(run: Run, options: Options, validator: Validator) -> Run:
    plan, source = run.plan, run.plan.source
    is_whole = not options.tasks and set(options.checks) == set(CHECKS) and not options.metering.is_on
    # With recorded runs, a source may list only the tasks that have one.
    is_whole = is_whole and not (source.takes_cases and source.cases)
    is_whole = is_whole and not any(task.setback for task in run.checked.values())
    idle = plan.assessor.idle_waivers(run.report.findings, is_whole)
    faults = [*validator.faults, *(fault for task in run.checked.values() for fault in task.faults)]
    notes = (
        *source.notes(),
        *validation.notes(source, faults),
        *_notes_on_labels(run),
        *run.report.notes,
        *idle,
    )
    return replace(run, report=replace(run.report, notes=notes))


def _notes_on_labels(run: Run) -> Iterator[str]:
    replayed = [run.checked[task.id] for task in run.report.tasks if task.checks["replay"] == "pass"]
    if presumed := sum(task.bases == {"presumed"} for task in replayed):
        yield (
            f"Tasks whose replay rests on presumed labels alone: {presumed:,}. They can show leads but no "
            "defect; add labelled cases."
        )
    outcomes = [task.outcomes["replay"] for task in run.checked.values() if "replay" in task.outcomes]
    if partial := sum(len(outcome.set_aside) for outcome in outcomes):
        yield (
            f"Wrong cases that reach the threshold on partial credit, and earn less than gold: {partial:,}. "
            "They count for no check; with a higher --threshold they would."
        )
    yield from run.notes_on_uncounted()
    shared = {each.shared.cause for outcome in outcomes for each in outcome.evidence if each.shared}
    if shared & {ANY_VALUE, FORM_ALONE.cause}:
        yield "If the grader is meant to judge form alone, pass --kind format."
    runs = [each for task in run.checked.values() for each in task.recorded_runs]
    if same := [recorded == now for recorded, now in runs if recorded]:
        yield f"Recorded verdicts reproduced: {sum(same):,} of {len(same):,}. They count for no check."
    if passed := [now == "PASS" for recorded, now in runs if not recorded]:
        yield f"Runs with no recorded verdict: {len(passed):,}, of which the verifier passes {sum(passed):,}."


def _chosen_tasks(validator: Validator, patterns: Sequence[str]) -> list[Task]:
    tasks = {task.id: task for task in validator.tasks()}
    chosen = [tasks[name] for name in select(list(tasks), patterns)]
    validator.check_tasks(chosen)
    return chosen


def _plan(source: Source, verifier: Verifier, tasks: Sequence[Task], options: Options) -> Plan:
    ids = [task.id for task in tasks]
    plan = Plan(
        source=source,
        verifier=verifier,
        parts=verifier.parts(),
        assessor=Assessor(source.name, options.waivers),
        checks=options.checks,
        mutations=per_task.load(source, verifier, ids) if "mutation" in options.checks else [],
        timeout=options.timeout or max(source.timeout, options.metering.least_timeout),
        seed=options.seed,
    )
    return replace(plan, cache_key=_cache_key(plan, options)) if options.cache else plan


def _cache_key(plan: Plan, options: Options) -> str:
    if plan.in_containers:
        shared = [sorted(plan.checks), plan.seed, plan.timeout, options.network]
        return digest([plan.source.version(plan.verifier), shared])
    mutations = caching.mutation_keys(plan)
    settings = [sorted(plan.checks), sorted(plan.assessor.waivers), plan.seed, plan.timeout, mutations]
    return digest([plan.parts, plan.source.version(plan.verifier), settings])


@dataclass(frozen=True)
class _FromOperators:
    """The supply of an audit."""

    tasks: Sequence[Task]
    options: Options
    #: The source before it listed its tasks.
    snapshot: Snapshot
    second_build: SecondBuild

    @property
    def runnable(self) -> Sequence[Task]:
        return self.tasks

    def batch(self, tasks: Sequence[Task]) -> _Unbuilt:
        return _Unbuilt(tasks, self.second_build)

    def shared_mutants(self, plan: Plan, checked: Checked, progress: Progress) -> SharedMutants | None:
        from v4v.pipeline import mutants

        options = self.options
        if plan.in_containers or (plan.mutations and not options.exhaustive):
            return None
        # A search for witnesses makes new cases, for which no server's reply is recorded.
        tries = 0 if options.metering.is_on else options.witness_tries
        job = mutants.Job(plan, self.tasks, options.exhaustive, tries, options.jobs)
        return mutants.make_and_test(job, checked, progress)

    def read_again(self, plan: Plan, checked: Checked) -> tuple[Sequence[Suite], Recorded]:
        """Nothing may have changed on disk while the audit ran, and a second build must give the same."""
        now = {task.id: task for task in plan.source.tasks() if task.id in checked}
        suites = [Suite(now.get(task) or Task(task, {}, {}), ()) for task in checked]
        parts = ("spec", "key", "material")
        digests = {task: {part: each.digests[part] for part in parts} for task, each in checked.items()}
        rebuilt = self.second_build.results(plan, self.snapshot, self.tasks, checked)
        return suites, Recorded(plan.parts, digests, rebuilt=rebuilt)


@dataclass(frozen=True)
class _Unbuilt:
    """A batch whose suites are built in the process that checks them."""

    tasks: Sequence[Task]
    second_build: SecondBuild

    def prepare(self, plan: Plan) -> list[PreparedTask]:
        snapshot = Snapshot(plan.source) if "provenance" in plan.checks else None
        with plan.source.building():
            prepared = [_build(task, plan) for task in self.tasks]
            # A random generator that the source keeps is copied with it. Only this process shows its effect.
            sample = [each.suite for each in prepared if each.runnable and snapshot][:1]
            repeats_here = all(_build(suite.task, plan).suite.cases == suite.cases for suite in sample)
            # Last, so that what an environment does to the source changes no case.
            for each in prepared:
                Validator(plan.source).check_environment(each.suite, plan.timeout)
        if snapshot is None:
            return prepared
        # Outside `building`, which may hold a lock or a port that the other process needs.
        return self.second_build.of_batch(plan, snapshot, prepared, repeats_here)


def _build(task: Task, plan: Plan) -> PreparedTask:
    validator = Validator(plan.source)
    try:
        suite, operators = assemble(task, validator.candidates(task, plan.seed))
    except Unavailable as reason:
        if isinstance(reason, NotReady) and plan.in_containers:
            raise
        return PreparedTask.without_cases(task, str(reason))
    is_unsolved = plan.in_containers and suite.gold is None
    not_run = dict.fromkeys(("baselines", "mutation"), NO_SOLUTION) if is_unsolved else {}
    return PreparedTask(suite, operators, runnable=task, not_run=not_run, faults=validator.faults)
