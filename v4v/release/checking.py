"""The six checks again, on a release. Nothing here is served from a cache."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from v4v.checks import mutation, provenance
from v4v.checks.base import Bench, Outcome, Recorded
from v4v.errors import InputError, UnfinishedError, V4VError
from v4v.model import CHECKS, Operator, Report, Suite
from v4v.pipeline.audit import conclude, mutant_table
from v4v.pipeline.batch import Examined, Plan, Progress, batches, examine, keep
from v4v.pipeline.findings import Judge, gravity
from v4v.release import imported, killers
from v4v.release.store import Entry, Store, thaw
from v4v.runtime import executor
from v4v.storage.digests import suite_digests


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
            outcomes = dict.fromkeys(CHECKS, Outcome(not_run=str(error)))
            tasks = tuple(Judge(name).result(each, outcomes) for each in ids)
            reports.append(Report(name, "", tasks, (), 0, {}, (f"{name} was not checked. {error}",)))
    mutants: Counter[str] = Counter()
    for report in reports:
        mutants.update(report.mutants)
    return Report(
        ", ".join(chosen),
        store.document["digest"],
        tuple(task for report in reports for task in report.tasks),
        tuple(sorted((finding for report in reports for finding in report.findings), key=gravity)),
        sum(report.cases for report in reports),
        dict(mutants),
        tuple(dict.fromkeys(note for report in reports for note in report.notes)),
    )


def _check_source(
    store: Store, name: str, ids: Sequence[str], jobs: int | None, progress: Progress
) -> Report:
    recipe = store.recipes[name]
    if recipe.get("imported"):
        return imported.check(store, name, ids, progress)
    plan, notes = _plan(store, name, ids)
    entries = {entry.task.id: entry for entry in store.entries(name, ids)}
    tasks = [entry.task for entry in entries.values()]
    recorded = Recorded(recipe["verifier"], {}, store.listing(name))
    work = functools.partial(_check_batch, plan, store.operators(name), recorded)
    groups = [[entries[task.id] for task in group] for group in batches(tasks, plan.source.batch_size)]
    done: dict[str, Examined] = {}
    disputes: Counter[bool] = Counter()
    for finished, agreements in executor.each(work, groups, jobs):
        done |= {each.task: each for each in finished}
        disputes += agreements
        progress(f"{name} tasks", len(done), len(ids))
    if disputes:
        notes.append(
            f"Of {disputes.total():,} disputed cases of {name}, which count for no check, the verifier "
            f"disagrees with {disputes[False]:,} and agrees with {disputes[True]:,}."
        )
    examined = {each: done[each] for each in ids}
    mutants = list(mutant_table(plan, examined))
    if "mutation" in plan.checks and not plan.mutations:
        outcome, mutants = killers.replay(store, plan)
        for each in examined.values():
            each.outcomes.setdefault("mutation", outcome)
    report = conclude(plan.judge, plan, tasks, examined, mutants)
    return replace(report, notes=(*notes, *report.notes))


def _plan(store: Store, name: str, ids: Sequence[str]) -> tuple[Plan, list[str]]:
    """A verifier that has changed is reported as drift, even if it can no longer be loaded or mutated."""
    source, recipe = store.source(name), store.recipes[name]
    verifier = source.verifier()
    plan = Plan(
        source,
        verifier,
        Judge(name, recipe["waivers"], frozen=True),
        CHECKS,
        (),
        recipe["timeout"],
        recipe["seed"],
    )
    if gone := [path for path in verifier.code.values() if not path.exists()]:
        raise UnfinishedError(f"{gone[0]}, a file of the verifier, is gone. Restore it.")
    changed = verifier.parts() != recipe["verifier"]
    try:
        if changed:
            with plan.runner(()) as runner:
                runner.load()
    except V4VError as error:
        return replace(plan, checks=("provenance",)), [str(error)]
    try:
        return replace(plan, mutations=mutation.load(source, verifier, ids)), []
    except InputError:
        if not changed:
            raise
        note = f"The mutations of {name} no longer fit its verifier, and were not run."
        return replace(plan, checks=[each for each in CHECKS if each != "mutation"]), [note]


def _check_batch(
    plan: Plan, operators: Mapping[str, Operator], recorded: Recorded, entries: Sequence[Entry]
) -> tuple[list[Examined], Counter[bool]]:
    """Also counts the disputed cases by whether the verifier agrees with their label."""
    suites = thaw(entries, plan.source, plan.seed)
    recorded = replace(recorded, tasks={entry.task.id: entry.digests for entry in entries})
    # A task with a damaged spec or key is not run: neither source nor verifier is made for it.
    damaged = {suite.task.id: suite for suite in suites if _is_damaged(suite, recorded.tasks[suite.task.id])}
    sound = [suite for suite in suites if suite.task.id not in damaged]
    skipped = Outcome(not_run="its spec or key has changed")
    examined = examine(plan, operators, sound)
    examined += [keep(suite, dict.fromkeys(CHECKS, skipped), set(), {}, {}) for suite in damaged.values()]
    disputed = [case for suite in sound for case in suite.disputed] if "replay" in plan.checks else []
    with plan.runner([suite.task for suite in sound]) as runner:
        drift = provenance.check(suites, Bench(plan.source, runner, recorded=recorded))
        decisions = runner.decide(disputed)
    for each in examined:
        each.outcomes["provenance"] = drift[each.task]
    return examined, Counter(d.verdict == case.label for case, d in zip(disputed, decisions, strict=True))


def _is_damaged(suite: Suite, recorded: Mapping[str, str]) -> bool:
    now = suite_digests(Suite(suite.task, ()))
    return any(now[part] != recorded[part] for part in ("spec", "key"))
