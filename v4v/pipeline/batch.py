"""One batch of tasks through the checks. This is the work that an executor spreads."""

from __future__ import annotations

import marshal
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from v4v.checks import baselines, consistency, mutation, repeatability, replay
from v4v.checks.base import Bench, Outcome, all_cases
from v4v.errors import Unavailable, UnfinishedError
from v4v.model import Operator, Suite, Task
from v4v.mutate.curated import Mutation
from v4v.operators.assembly import assemble
from v4v.pipeline.findings import Judge
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Verifier
from v4v.sources.base import Source
from v4v.storage.digests import canonical, digest, suite_digests
from v4v.storage.tables import Row, to_row

#: Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
_Check = Callable[[Sequence[Suite], Bench], dict[str, Outcome]]
#: These may dispute cases, and so come first.
_ON_ALL_CASES: dict[str, _Check] = {
    "repeatability": repeatability.check,
    "replay": replay.check,
    "consistency": consistency.check,
}
_ON_UNDISPUTED: dict[str, _Check] = {"baselines": baselines.check, "mutation": mutation.check}


@dataclass(frozen=True)
class Plan:
    """All that decides a task's result, beside the task."""

    source: Source
    verifier: Verifier
    judge: Judge
    checks: Collection[str]
    mutations: Sequence[Mutation]
    timeout: float
    seed: int = 0

    def runner(self, tasks: Sequence[Task]) -> Runner:
        return Runner(self.verifier, tasks, self.timeout)

    def __travel__(self) -> tuple[Any, ...]:
        """On a cluster's worker the source sets up its verifier again."""
        rest = (self.judge, self.checks, self.mutations, self.timeout, self.seed)
        return _arrive, (self.source, self.verifier.parts(), rest)


def _arrive(source: Source, parts: Mapping[str, str], rest: tuple[Any, ...]) -> Plan:
    verifier = source.verifier()
    if (own := verifier.parts()) != parts:
        part = min(name for name in {*own, *parts} if own.get(name) != parts.get(name))
        raise UnfinishedError(f"A worker has another verifier for {source.name}: {part} differs.")
    return Plan(source, verifier, *rest)


@dataclass
class Examined:
    """What is kept of one task. Its cases are packed, as an audit may hold millions."""

    task: str
    outcomes: dict[str, Outcome]
    digests: dict[str, str]
    operators: dict[str, tuple[Any, ...]]
    count: int
    packed: bytes

    def rows(self) -> list[Row]:
        rows: list[Row] = marshal.loads(zlib.decompress(self.packed))
        return rows


def batches(tasks: Sequence[Task], size: int) -> list[list[Task]]:
    """The same batches on every machine. Tasks with one spec stay together, for the consistency check."""
    twins: dict[str, list[Task]] = {}
    for task in tasks:
        twins.setdefault(canonical(task.spec) if task.shows_something else task.id, []).append(task)
    filled: list[list[Task]] = []
    for group in twins.values():
        if not filled or len(filled[-1]) >= size:
            filled.append([])
        filled[-1] += group
    return filled


def audit_batch(plan: Plan, tasks: Sequence[Task]) -> list[Examined]:
    """Build each task's suite, and examine it."""
    suites, unavailable = [], []
    operators: dict[str, Operator] = {}
    with plan.source.building():
        for task in tasks:
            try:
                suite, used = assemble(task, plan.source.candidates(task, plan.seed))
            except Unavailable as reason:
                outcomes = dict.fromkeys(plan.checks, Outcome(not_run=str(reason)))
                unavailable.append(keep(Suite(task, ()), outcomes, set(), {}, {}))
                continue
            suites.append(suite)
            operators |= used
    return examine(plan, operators, suites) + unavailable


def examine(plan: Plan, operators: Mapping[str, Operator], suites: Sequence[Suite]) -> list[Examined]:
    outcomes: dict[str, dict[str, Outcome]] = {suite.task.id: {} for suite in suites}

    def run(checks: dict[str, _Check], subjects: Sequence[Suite]) -> None:
        for name, check in checks.items():
            if name in plan.checks and (name != "mutation" or plan.mutations):
                for task, outcome in check(subjects, bench).items():
                    outcomes[task][name] = outcome

    with plan.runner([suite.task for suite in suites]) as runner:
        bench = Bench(plan.source, runner, operators, plan.mutations)
        if "mutation" in plan.checks:
            bench.reference(all_cases(suites))
        run(_ON_ALL_CASES, suites)
        disputed = {case for found in outcomes.values() for case in plan.judge.disputed(found)}
        run(_ON_UNDISPUTED, [split(suite, disputed) for suite in suites])
    verdicts = {case: decision.verdict for case, decision in bench.decided.items()}
    return [keep(suite, outcomes[suite.task.id], disputed, verdicts, operators) for suite in suites]


def split(suite: Suite, disputed: Collection[str]) -> Suite:
    return replace(
        suite,
        cases=tuple(case for case in suite.cases if case.id not in disputed),
        disputed=(*suite.disputed, *(case for case in suite.cases if case.id in disputed)),
    )


def keep(
    suite: Suite,
    outcomes: dict[str, Outcome],
    disputed: set[str],
    verdicts: Mapping[str, str | None],
    operators: Mapping[str, Operator],
) -> Examined:
    rows = [to_row(case, verdicts.get(case.id), case.id in disputed) for case in suite.cases]
    digests = suite_digests(split(suite, disputed))
    digests["verdicts"] = digest([verdicts.get(case.id) for case in suite.cases])
    used = (operators[name] for name in {case.operator for case in suite.cases} if name in operators)
    words = {each.name: (each.case_class, each.basis, each.subject, each.why) for each in used}
    return Examined(suite.task.id, outcomes, digests, words, len(rows), zlib.compress(marshal.dumps(rows), 1))
