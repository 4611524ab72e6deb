"""Automatic mutation: one stage over the whole source, after the batches."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from v4v.model import Case, Task
from v4v.mutate import automatic, coverage, curated, fields
from v4v.mutate.coverage import Coverage
from v4v.mutate.trial import Result, Subject, Trial
from v4v.mutate.witness import Search
from v4v.pipeline.batch import Examined, Plan, Progress
from v4v.runtime import executor
from v4v.runtime.cache import Cache
from v4v.storage import tables
from v4v.storage.digests import digest

_CASES_PER_BATCH = 5000
_MUTANTS_PER_BATCH = 250
#: Up to this many mutants take less time than a second process does to start.
_FEW = 40
_OTHERWISE = (
    "the verifier decides otherwise where mutants run: in a fork, offline, able to write only in $TMPDIR"
)


@dataclass(frozen=True)
class Stage:
    """`setting` is the digest of all that decides a verdict, beside task and case."""

    plan: Plan
    tasks: Sequence[Task]
    exhaustive: bool
    witness_tries: int
    jobs: int | None
    cache: bool
    setting: str


@dataclass
class Mutated:
    """A record of each mutant, as `audit.json` holds it; or why there is none."""

    records: list[dict[str, Any]] = field(default_factory=list)
    ignored_fields: dict[str, list[str]] = field(default_factory=dict)
    not_run: str = ""


def mutate(stage: Stage, examined: Mapping[str, Examined], progress: Progress) -> Mutated:
    verifier = stage.plan.verifier
    codes = automatic.read_code(verifier)
    written = [
        Subject(written=m.mutant, diff=m.diff)
        for m in curated.load(stage.plan.source.shared_mutations, verifier)
    ]
    if not codes and not written:
        return Mutated(not_run="the verifier is no Python that V4V can read; write mutations for it")
    trial = Trial(codes, *_usable(examined), Coverage(), _failing(stage.plan, examined))
    if not trial.cases:
        return Mutated(not_run="no case has a steady verdict")
    suites = digest([stage.setting, [(name, each.digests) for name, each in examined.items()]])
    ignored = _measure(stage, trial, suites, progress)
    kept = {name for names in trial.coverage.paths.values() for name in names}
    if any(_mostly_lost(verdict, kept, trial) for verdict in ("PASS", "FAIL")):
        return Mutated(not_run=_OTHERWISE)
    changes = automatic.changes(list(codes.values()), trial.coverage.reached(list(codes)), stage.exhaustive)
    subjects = [*written, *(Subject(change) for change in changes)]
    if not subjects:
        return Mutated([], ignored, "the verifier's own code has no check to alter")
    results = _results(stage, trial, subjects, suites, progress)
    return Mutated([_record(each, results[each.id], trial) for each in subjects], ignored)


def _usable(examined: Mapping[str, Examined]) -> tuple[dict[str, Case], dict[str, str]]:
    """The undisputed cases with a verdict that does not waver, and those verdicts."""
    cases, verdicts = {}, {}
    for each in examined.values():
        flaky = each.outcomes["repeatability"].evidence if "repeatability" in each.outcomes else ()
        for row in () if any(evidence.fails for evidence in flaky) else each.rows():
            if (verdict := tables.verdict_of(row)) and not tables.is_disputed(row):
                case = tables.to_case(row)
                cases[case.id], verdicts[case.id] = case, verdict
    return cases, verdicts


def _mostly_lost(verdict: str, kept: set[str], trial: Trial) -> bool:
    """Whether the control gave most cases with this verdict another."""
    own = [name for name, each in trial.verdicts.items() if each == verdict]
    return sum(name in kept for name in own) * 2 < len(own)


def _failing(plan: Plan, examined: Mapping[str, Examined]) -> set[str]:
    return {
        name for name, each in examined.items() if plan.judge.result(name, each.outcomes).status == "excluded"
    }


def _measure(stage: Stage, trial: Trial, suites: str, progress: Progress) -> dict[str, list[str]]:
    """Fills in the trial's coverage, and returns the ignored fields."""
    cache, slot = Cache(stage.cache), f"control:{stage.plan.source.name}"
    if stored := cache.read({slot: suites}):
        trial.coverage, ignored = pickle.loads(stored[slot])
        return dict(ignored)
    cases, done = list(trial.cases.values()), {}
    tasks = {task.id: task for task in stage.tasks}
    groups = executor.chunks(cases, _CASES_PER_BATCH)
    batches = [
        ([tasks[n] for n in {c.task for c in g}], g, {c.id: trial.verdicts[c.id] for c in g}) for g in groups
    ]
    for first, *found in executor.each(functools.partial(_measure_batch, stage.plan), batches, stage.jobs):
        done[first] = found
        progress("batches of the control", len(done), len(batches))
    ignored = {}
    for group in groups:
        trial.coverage.add(done[group[0].id][0])
        ignored |= done[group[0].id][1]
    cache.write([(slot, suites, pickle.dumps((trial.coverage, ignored)))])
    return dict(ignored)


def _measure_batch(plan: Plan, batch: tuple[list[Task], list[Case], dict[str, str]]) -> tuple[Any, ...]:
    tasks, cases, verdicts = batch
    golds = [case for case in cases if case.case_class == "gold" and verdicts[case.id] == "PASS"]
    with plan.runner(tasks) as runner:
        measured = coverage.measure(runner, automatic.read_code(plan.verifier), cases, verdicts)
        return cases[0].id, measured, fields.ignored(golds, runner, plan.source)


def _results(
    stage: Stage, trial: Trial, subjects: list[Subject], suites: str, progress: Progress
) -> dict[str, Result]:
    """A mutant is run again only if verifier or cases have changed. Its last killer is then tried first."""
    cache = Cache(stage.cache)
    slots = {each.id: f"mutant:{stage.plan.source.name}:{each.id}" for each in subjects}
    keys = {each.id: digest([suites, stage.witness_tries, each.diff]) for each in subjects}
    stored = cache.read({slots[name]: key for name, key in keys.items()})
    results: dict[str, Result] = {
        name: pickle.loads(stored[slot]) for name, slot in slots.items() if slot in stored
    }
    for slot, case in cache.read({f"killer:{slot}": "" for slot in slots.values()}).items():
        trial.killers[slot.rpartition(":")[2]] = [case.decode()]
    stale = [each for each in subjects if each.id not in results]
    for finished in executor.each(
        functools.partial(_try_batch, stage, trial), _batches(stale, stage.jobs), stage.jobs
    ):
        results |= finished
        killed = (
            (f"killer:{slots[n]}", "", str(r.case).encode())
            for n, r in finished.items()
            if r.fate == "killed"
        )
        cache.write(
            [*killed, *((slots[name], keys[name], pickle.dumps(each)) for name, each in finished.items())]
        )
        progress("mutants", len(results), len(subjects))
    return results


def _batches(subjects: list[Subject], jobs: int | None) -> list[list[Subject]]:
    """Neighbours stay together, since they share their killers."""
    size = min(_MUTANTS_PER_BATCH, max(_FEW, -(-len(subjects) // (jobs or executor.default_jobs()))))
    return executor.chunks(subjects, size)


def _try_batch(stage: Stage, trial: Trial, subjects: list[Subject]) -> dict[str, Result]:
    with stage.plan.runner(stage.tasks) as runner:
        results = {each.id: trial.judge(runner, each) for each in subjects}
    # Each search hands the worker more cases to hold, so a few share one.
    alive = [
        each
        for each in subjects
        if stage.witness_tries and results[each.id].fate in ("survived", "not_reached")
    ]
    for group in executor.chunks(alive, max(1, 200_000 // max(stage.witness_tries, 1))):
        with stage.plan.runner(stage.tasks) as runner:
            search = Search(trial, runner, stage.plan.source, stage.witness_tries, stage.plan.seed)
            for each in group:
                results[each.id].witness = search.find(each)
    return results


def _record(subject: Subject, result: Result, trial: Trial) -> dict[str, Any]:
    record: dict[str, Any] = {"id": subject.id, "fates": {result.fate: 1}, "cases": result.tried}
    if change := subject.change:
        code, edit = trial.codes[change.file], change.edit
        place = f"{change.file}, line {code.position(edit.start)[0]}"
        record |= {"description": f"{edit.operator} ({place})", "diff": code.diff(edit), "hint": edit.hint}
        record |= {"file": change.file, "edit": list(edit[:4])}
    elif subject.written:
        record |= {
            "description": subject.written.description,
            "diff": subject.diff,
            "hint": "a case that it changes",
        }
    if result.case:
        record |= {"task": trial.cases[result.case].task} | (
            {"killed_by": result.case} if result.fate == "killed" else {}
        )
    return record | ({"witness": result.witness} if result.witness else {})
