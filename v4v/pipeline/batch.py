"""One batch of tasks through the checks. This is the work that an executor spreads."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from v4v.checks.context import Context, Outcome, Rebuilt, all_cases
from v4v.checks.table import TABLE, Check
from v4v.errors import DownloadFailed, Unavailable
from v4v.model import Basis, Case, Decision, Operator, Suite, Task
from v4v.pipeline.plan import Plan
from v4v.runtime import pace
from v4v.runtime.runner import Runner
from v4v.sources.abilities import Guessing
from v4v.sources.faults import Fault
from v4v.storage import tables
from v4v.storage.digests import canonical, digest, suite_digests
from v4v.storage.shelf import LONG, Blob

#: Told what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]
_UNDECIDED = Decision(None)
#: How often a case is decided if repeatability is checked. It serves only to show progress.
_RUNS = 3


class CasesRebuilt(NamedTuple):
    """What came of building a task's cases a second time, in which `audit`, and the `first` digests."""

    result: Rebuilt
    audit: str
    first: Mapping[str, str]


@dataclass(frozen=True)
class PreparedTask:
    """A task's suite, ready for the checks."""

    suite: Suite
    operators: Mapping[str, Operator]
    #: The task as the verifier needs it. None if the verifier cannot run it.
    runnable: Task | None
    #: The checks that cannot run on it, each with the reason.
    not_run: Mapping[str, str] = field(default_factory=dict)
    #: As a lock recorded them. With None, the source is asked.
    traits: Collection[str] | None = None
    rebuilt: CasesRebuilt | None = None
    #: What is wrong with the source, as far as this task shows it.
    faults: Sequence[Fault] = ()
    #: Given a check's name and its outcome, it brings in what was learnt of the task before the batch.
    amended: Callable[[str, Outcome], Outcome] | None = None

    @classmethod
    def without_cases(cls, task: Task, reason: str) -> PreparedTask:
        reasons = {check.name: reason for check in TABLE if check.in_batch}
        return cls(Suite(task, ()), operators={}, runnable=None, not_run=reasons)

    @classmethod
    def without_verifier(cls, suite: Suite, operators: Mapping[str, Operator], reason: str) -> PreparedTask:
        reasons = {check.name: reason for check in TABLE if check.runs_verifier}
        return cls(suite, operators, runnable=None, not_run=reasons)


class Batch(Protocol):
    """Some tasks, as they are sent to the process that checks them."""

    def prepare(self, plan: Plan) -> Sequence[PreparedTask]: ...


class Setback(NamedTuple):
    """Why this machine could not run a task this time."""

    reason: str
    is_download: bool

    @classmethod
    def of(cls, error: Unavailable) -> Setback:
        return cls(str(error) or "it cannot run here", isinstance(error, DownloadFailed))


@dataclass
class CheckedTask:
    """What is kept of one task."""

    id: str
    outcomes: dict[str, Outcome]
    digests: dict[str, str]
    operators: dict[str, Operator]
    case_count: int
    #: For each case that a release holds as disputed, whether the verifier now agrees with its label.
    agreements: tuple[bool, ...]
    #: The cases, compressed, as an audit may hold millions. What variants of a reply share is stored once.
    packed: Blob
    #: The bases of the cases that are neither recorded nor disputed.
    bases: frozenset[Basis] = frozenset()
    #: For each recorded run, its recorded verdict, which may be empty, and the verifier's.
    recorded_runs: tuple[tuple[str, str | None], ...] = ()
    rebuilt: CasesRebuilt | None = None
    faults: Sequence[Fault] = ()
    #: In the payloads of its long cases that count.
    long_characters: int = 0
    setback: Setback | None = None

    @classmethod
    def set_back(cls, task: Task, checks: Collection[str], setback: Setback) -> CheckedTask:
        """It has no cases and no evidence, whatever had been seen of it."""
        return cls(
            id=task.id,
            outcomes=dict.fromkeys(checks, Outcome(not_run=setback.reason)),
            digests=suite_digests(Suite(task, ())) | {"verdicts": digest([])},
            operators={},
            case_count=0,
            agreements=(),
            packed=Blob.of(marshal.dumps([])),
            setback=setback,
        )

    def rows(self) -> list[tables.Row]:
        """The cases as they are written to disk."""
        rows: list[tables.Row] = marshal.loads(self.packed.content())
        return rows

    def cases(self) -> list[Case]:
        return [tables.to_case(row) for row in self.rows()]


def group_into_batches(tasks: Sequence[Task], size: int) -> list[list[Task]]:
    """The same batches on every machine. Tasks with one spec stay together, for the consistency check."""
    by_spec: dict[str, list[Task]] = {}
    for task in tasks:
        by_spec.setdefault(canonical(task.spec) if task.shows_something else task.id, []).append(task)
    batches: list[list[Task]] = []
    for group in by_spec.values():
        if not batches or len(batches[-1]) >= size:
            batches.append([])
        batches[-1] += group
    return batches


def check_batch(plan: Plan, batch: Batch) -> list[CheckedTask]:
    prepared = batch.prepare(plan)
    checks = [check for check in TABLE if check.in_batch and check.name in plan.checks]
    outcomes: dict[str, dict[str, Outcome]] = {each.suite.task.id: {} for each in prepared}

    def disputed_so_far() -> set[str]:
        return {case for found in outcomes.values() for case in plan.assessor.disputed(found)}

    runnable = [each.suite for each in prepared if each.runnable]
    pace.expect(
        sum(len(suite.cases) for suite in runnable) * (_RUNS if "repeatability" in plan.checks else 1)
    )
    with plan.runner([each.runnable for each in prepared if each.runnable]) as runner:
        context = Context(
            runner, _operators(prepared), mutations=plan.mutations, traits=_traits(plan, prepared)
        )
        context.alternatives = lambda task: plan.source.alternatives(runner.tasks[task])
        context.in_containers = plan.in_containers
        context.has_key = _key_test(plan, runner)
        if any(check.runs_verifier for check in checks):
            context.reference(all_cases(runnable))
        for check in checks:
            for task, outcome in _run_check(check, prepared, disputed_so_far(), context).items():
                outcomes[task][check.name] = outcome
        if "replay" in plan.checks:
            context.reference([case for suite in runnable for case in suite.disputed])
    disputed = disputed_so_far()
    return [_checked(each, outcomes[each.suite.task.id], disputed, context) for each in prepared]


def _key_test(plan: Plan, runner: Runner) -> Callable[[Case], bool]:
    """The answer follows from the grader's signature, so the first case settles it."""
    known: list[bool] = []

    def has_key(case: Case) -> bool:
        if not known:
            known.append(not isinstance(plan.source, Guessing) or plan.source.call_made(runner, case).has_key)
        return known[0]

    return has_key


def _run_check(
    check: Check, prepared: Sequence[PreparedTask], disputed: Collection[str], context: Context
) -> dict[str, Outcome]:
    assert check.in_batch
    suites, not_run = [], {}
    for each in prepared:
        if check.name in each.not_run:
            not_run[each.suite.task.id] = Outcome(not_run=each.not_run[check.name])
        else:
            suite = _marked(each.suite, disputed)
            suites.append(suite.counting() if check.skips_disputed else suite)
    outcomes = check.in_batch(suites, context) | not_run
    for each in prepared:
        if each.amended and (task := each.suite.task.id) in outcomes:
            outcomes[task] = each.amended(check.name, outcomes[task])
    return outcomes


def _marked(suite: Suite, disputed: Collection[str]) -> Suite:
    cases = (case._replace(disputed=True) if case.id in disputed else case for case in suite.cases)
    return Suite(suite.task, tuple(cases)) if disputed else suite


def _operators(prepared: Iterable[PreparedTask]) -> dict[str, Operator]:
    operators: dict[str, Operator] = {}
    for each in prepared:
        operators |= each.operators
    return operators


def _traits(plan: Plan, prepared: Iterable[PreparedTask]) -> dict[str, Collection[str]]:
    """They are worked out only if a mutation will ask for them."""
    traits = {}
    for each in prepared if plan.mutations else ():
        if each.runnable:
            traits[each.runnable.id] = (
                plan.source.traits(each.runnable) if each.traits is None else each.traits
            )
    return traits


def _checked(
    prepared: PreparedTask, outcomes: dict[str, Outcome], disputed: Collection[str], context: Context
) -> CheckedTask:
    suite, decided = prepared.suite, context.decided
    decisions = [decided.get(case.id, _UNDECIDED) for case in suite.cases]
    verdicts = [decision.verdict for decision in decisions]
    rows = [
        (*tables.to_row(case, decision.verdict, case.id in disputed), decision.reward, case.parent)
        for case, decision in zip(suite.cases, decisions, strict=True)
    ]
    used = {case.operator for case in suite.cases} & context.operators.keys()
    return CheckedTask(
        id=suite.task.id,
        outcomes=outcomes,
        digests=suite_digests(suite.disputing(disputed)) | {"verdicts": digest(verdicts)},
        operators={name: context.operators[name] for name in used},
        case_count=len(rows),
        agreements=tuple(
            decided[case.id].verdict == case.label for case in suite.disputed if case.id in decided
        ),
        packed=Blob.of(marshal.dumps(rows)),
        long_characters=sum(
            len(case.payload) for case in suite.cases if len(case.payload) > LONG and case.counts
        ),
        bases=frozenset(case.basis for case in suite.cases if case.counts and case.id not in disputed),
        recorded_runs=tuple(
            (case.label, decided[case.id].verdict)
            for case in suite.cases
            if case.basis == "recorded" and case.id in decided
        ),
        rebuilt=prepared.rebuilt,
        faults=prepared.faults,
    )
