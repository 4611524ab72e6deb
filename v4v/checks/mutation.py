"""C6: with one check of the verifier switched off, some case gets another valid decision."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from v4v.checks.base import Bench, Evidence, Outcome, all_cases
from v4v.model import Suite
from v4v.mutate import curated
from v4v.mutate.curated import Mutation
from v4v.mutate.fates import fate
from v4v.runtime.verifier import Verifier
from v4v.sources.base import Source

_WHY = {
    "survived": "no verdict changes",
    "crash_only": "cases only crash, which is no kill",
    "timeout": "cases only time out, which is no kill",
}


@dataclass(frozen=True, eq=False)
class _OfOneTask(Mutation):
    """Made from a task's own tests. Another test may repeat the check, so a survivor is only a lead."""

    task: str = ""


def load(source: Source, verifier: Verifier, tasks: Iterable[str]) -> list[Mutation]:
    """The mutations that are judged per task: the curated ones, and those of each task's own tests."""
    mutations = curated.load(source.mutations, verifier)
    for task in tasks:
        for mutant in source.task_mutants(task):
            diffs = (
                curated.unified(verifier.code[name].read_bytes().decode(), text, name)
                for name, text in mutant.sources.items()
            )
            mutations.append(_OfOneTask(mutant, "\n".join(diffs), task=task))
    return mutations


def check(suites: Sequence[Suite], bench: Bench) -> dict[str, Outcome]:
    bench.reference(all_cases(suites))
    # Where nothing passes, a weakened check changes nothing. Replay has the finding for that.
    hopeless = {s.task.id for s in suites if not any(bench.decided[c.id].verdict == "PASS" for c in s.cases)}
    suites = [suite for suite in suites if suite.task.id not in hopeless]
    traits = {suite.task.id: set(bench.source.traits(suite.task)) for suite in suites}
    fates: dict[str, dict[Mutation, str]] = {suite.task.id: {} for suite in suites}
    for mutation in bench.mutations:
        subjects = [suite for suite in suites if mutation.needs <= traits[suite.task.id]]
        if isinstance(mutation, _OfOneTask):
            subjects = [_rejected(suite, bench) for suite in subjects if suite.task.id == mutation.task]
        for task, result in _try(mutation, subjects, bench).items() if subjects else ():
            fates[task][mutation] = result
    outcomes = {suite.task.id: _outcome(suite, fates[suite.task.id]) for suite in suites}
    return outcomes | dict.fromkeys(hopeless, Outcome(not_run="the verifier passes no case of this task"))


def _rejected(suite: Suite, bench: Bench) -> Suite:
    """Each run of a task's own tests is dear, and with a check less they still pass what they passed."""
    return Suite(suite.task, tuple(case for case in suite.cases if bench.decided[case.id].verdict == "FAIL"))


def _try(mutation: Mutation, suites: Sequence[Suite], bench: Bench) -> dict[str, str]:
    """The mutation's fate in each task. Likely killers go first, and most tasks need no other case."""
    fates = {suite.task.id: "survived" for suite in suites}
    seen = defaultdict(list)
    for likely in (True, False):
        alive = all_cases(suite for suite in suites if fates[suite.task.id] != "killed")
        cases = [
            c for c in alive if (c.operator in mutation.likely) == likely and bench.decided[c.id].verdict
        ]
        expected = [bench.decided[case.id].outcome for case in cases]
        decisions = bench.runner.decide_mutant(mutation.mutant, cases, expected, "task")
        for case, before, after in zip(cases, expected, decisions, strict=True):
            if after:
                seen[case.task].append((before, after))
        fates |= {task: fate(pairs) for task, pairs in seen.items()}
    return fates


def _outcome(suite: Suite, fates: dict[Mutation, str]) -> Outcome:
    if not fates:
        return Outcome(not_run="no mutation applies to this task")
    evidence = []
    for mutation, result in fates.items():
        if result != "killed":
            mutant = mutation.mutant
            witness = {"mutant": mutant.id, "summary": f"with mutant {mutant.id}, {_WHY[result]}"}
            title = f"no case notices when {mutant.description}"
            size = len(suite.cases)
            thin = not (isinstance(mutation, _OfOneTask) and "killed" in fates.values())
            evidence.append(
                Evidence("surviving_mutant", mutant.id, "lead", title, witness, size=size, thin=thin)
            )
    by_id = {mutation.mutant.id: result for mutation, result in fates.items()}
    return Outcome(tuple(evidence), tuple(by_id), mutants=by_id)
