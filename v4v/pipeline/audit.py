"""An audit: source -> suites -> checks -> findings."""

from __future__ import annotations

import functools
import pickle
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from v4v.checks import mutation, provenance, survivors
from v4v.checks.base import Bench, Outcome, Recorded
from v4v.errors import InputError
from v4v.isolation import bubblewrap
from v4v.model import CHECKS, Report, Suite, Task
from v4v.mutate.fates import FATES
from v4v.pipeline import mutants as automatic
from v4v.pipeline.batch import Examined, Plan, Progress, audit_batch, batches
from v4v.pipeline.findings import Judge
from v4v.pipeline.witnesses import withheld, witnessed
from v4v.runtime import executor
from v4v.runtime.cache import Cache
from v4v.sources.base import Source
from v4v.sources.selection import select
from v4v.storage.digests import digest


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


@dataclass(frozen=True)
class Audit:
    """The report, and what it rests on."""

    report: Report
    plan: Plan
    parts: Mapping[str, str]
    tasks: Sequence[Task]
    examined: Mapping[str, Examined]
    mutants: Sequence[Mapping[str, Any]]
    ignored_fields: Mapping[str, Sequence[str]]


def audit(source: Source, options: Options, progress: Progress) -> Audit:
    tasks = _tasks(source, options.tasks)
    verifier = source.verifier()
    parts = verifier.parts()
    mutations = mutation.load(source, verifier, (t.id for t in tasks)) if "mutation" in options.checks else []
    judge = Judge(source.name, options.waivers)
    plan = Plan(
        source, verifier, judge, options.checks, mutations, options.timeout or source.timeout, options.seed
    )

    done: dict[str, Examined] = {}
    setting = _setting(plan, parts)
    for finished in _examine(plan, parts, setting, tasks, options):
        done |= {each.task: each for each in finished}
        progress("tasks", len(done), len(tasks))
    examined = {task.id: done[task.id] for task in tasks}
    mutants, mutated = list(mutant_table(plan, examined)), automatic.Mutated()
    if "mutation" in options.checks and (options.exhaustive or not mutations):
        stage = automatic.Stage(
            plan, tasks, options.exhaustive, options.witness_tries, options.jobs, options.cache, setting
        )
        mutated = automatic.mutate(stage, examined, progress)
        mutants += mutated.records
        _add_outcomes(mutated, examined)
    if "provenance" in options.checks:
        _read_again(plan, parts, examined)

    report = conclude(judge, plan, tasks, examined, mutants)
    complete = not options.tasks and set(options.checks) == set(CHECKS)
    notes = (*source.notes(), *report.notes, *judge.notes(list(report.findings), complete))
    return Audit(replace(report, notes=notes), plan, parts, tasks, examined, mutants, mutated.ignored_fields)


def conclude(
    judge: Judge,
    plan: Plan | None,
    tasks: Sequence[Task],
    examined: Mapping[str, Examined],
    mutants: Sequence[Mapping[str, Any]],
) -> Report:
    """Witnesses are confirmed for those `tasks` that the plan's verifier can run."""
    outcomes = {name: each.outcomes for name, each in examined.items()}
    results = tuple(judge.result(name, found) for name, found in outcomes.items())
    pairs = judge.findings(outcomes)
    findings, called = tuple(finding for finding, _ in pairs), ""
    if plan and set(plan.checks) - {"provenance"}:
        with plan.runner(tasks) as runner:
            called = runner.load()
            findings = tuple(
                witnessed(f, m, examined, runner) if m[0][0] in runner.tasks else f for f, m in pairs
            )
        if plan.source.protected:
            findings = tuple(map(withheld, findings))
    counts = {name: sum(mutant["fates"].get(name, 0) for mutant in mutants) for name in FATES}
    counts = {"total": sum(counts.values()), **counts}
    fingerprint = digest(
        [
            [
                (result.id, result.checks, examined[result.id].digests | {"material": ""})
                for result in results
            ],
            [(finding.id, finding.tasks, finding.waived) for finding in findings],
            counts,
        ]
    )
    problem = bubblewrap.problem() if mutants else None
    notes = tuple(
        filter(None, (called, problem and f"Mutants ran with your rights and no sandbox: {problem}."))
    )
    cases = sum(each.count for each in examined.values())
    return Report(judge.source, fingerprint, results, findings, cases, counts, notes)


def mutant_table(plan: Plan, examined: Mapping[str, Examined]) -> Iterator[dict[str, Any]]:
    """Each curated mutation, with the number of tasks in which it met each fate."""
    outcomes = [
        each.outcomes["mutation"].mutants for each in examined.values() if "mutation" in each.outcomes
    ]
    for each in plan.mutations:
        mutant = each.mutant
        fates = Counter(fates[mutant.id] for fates in outcomes if mutant.id in fates)
        yield {
            "id": mutant.id,
            "description": mutant.description,
            "diff": each.diff,
            "fates": dict(fates),
        }


def _tasks(source: Source, patterns: Sequence[str]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for task in source.tasks():
        if task.id in tasks or not task.id.startswith(f"{source.name}/"):
            problem = "comes twice" if task.id in tasks else f"does not begin with {source.name}/"
            raise InputError(f"The task id {task.id} {problem}. Mend the source.")
        tasks[task.id] = task
    if not tasks:
        raise InputError(f"The source {source.name} has no tasks.")
    return [tasks[name] for name in select(list(tasks), patterns)]


def _setting(plan: Plan, parts: Mapping[str, str]) -> str:
    """The digest of all that decides a task's result, beside the task."""
    mutations = [(m.mutant.id, m.mutant.description, m.diff, sorted(m.needs)) for m in plan.mutations]
    settings = [sorted(plan.checks), sorted(plan.judge.waivers), plan.seed, plan.timeout, mutations]
    return digest([parts, plan.source.version(plan.verifier), settings])


def _examine(
    plan: Plan, parts: Mapping[str, str], setting: str, tasks: Sequence[Task], options: Options
) -> Iterator[list[Examined]]:
    """Results from the cache, then those of each batch as it ends.

    One case can sway another in its batch, so a task's result is reused only with the same company.
    """
    cache = Cache(options.cache)
    keys: dict[str, str] = {}
    groups = batches(tasks, plan.source.batch_size)
    for group in groups:
        keys |= dict.fromkeys(
            (t.id for t in group), digest([setting, [(t.id, t.spec, t.key, t.material) for t in group]])
        )
    stored = cache.read(keys)
    stale = [group for group in groups if not all(task.id in stored for task in group)]
    redone = {task.id for group in stale for task in group}
    yield [pickle.loads(value) for name, value in stored.items() if name not in redone]
    for finished in executor.each(functools.partial(audit_batch, plan), stale, options.jobs):
        if options.cache and plan.verifier.parts() == parts:
            cache.write((each.task, keys[each.task], pickle.dumps(each)) for each in finished)
        yield finished


def _add_outcomes(mutated: automatic.Mutated, examined: Mapping[str, Examined]) -> None:
    """Automatic mutation adds to what curated mutations found, if there are any."""
    judged = (
        survivors.judge(list(examined), mutated.records, mutated.ignored_fields) if mutated.records else {}
    )
    for name, each in examined.items():
        outcome = judged.get(name) or Outcome(not_run=mutated.not_run)
        if curated_outcome := each.outcomes.get("mutation"):
            outcome = replace(curated_outcome, evidence=curated_outcome.evidence + outcome.evidence)
        each.outcomes["mutation"] = outcome


def _read_again(plan: Plan, parts: Mapping[str, str], examined: Mapping[str, Examined]) -> None:
    """Provenance of a first audit: nothing has changed on disk while it ran."""
    now = {task.id: task for task in plan.source.tasks() if task.id in examined}
    suites = [Suite(now.get(name) or Task(name, {}, {}), ()) for name in examined]
    then = {name: {p: e.digests[p] for p in ("spec", "key", "material")} for name, e in examined.items()}
    bench = Bench(plan.source, plan.runner(()), recorded=Recorded(parts, then))
    for name, outcome in provenance.check(suites, bench).items():
        examined[name].outcomes["provenance"] = outcome
