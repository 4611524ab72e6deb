"""C2: three runs agree, each in new processes, with another case order, hash seed, time zone and date."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from v4v.checks.context import Context, Evidence, Outcome, all_cases, smallest
from v4v.model import Case, Decision, Severity, Suite
from v4v.operators import rollouts
from v4v.runtime.runner import USUAL
from v4v.runtime.verifier import Conditions


@dataclass(frozen=True)
class _Run:
    order: str = "given"
    conditions: Conditions = USUAL


class _Factor(NamedTuple):
    """One thing that a verdict must not depend on, and a run that varies only that."""

    name: str
    run: _Run


_CHANCE = _Factor("chance", _Run())
_REPEATS = (
    _Run("reversed", Conditions(1, "AAA-13", "2020-02-29T13:07:00")),
    _Run("shuffled", Conditions(2, "BBB+9:30", "2031-07-15T02:48:00")),
)
_FINDINGS: dict[str, tuple[Severity, str]] = {
    "chance": ("defect", "the verdict changes from run to run"),
    "order": ("defect", "the verdict depends on the cases before it"),
    "hash_seed": ("defect", "the verdict depends on Python's hash seed"),
    "time_zone": ("lead", "the verdict depends on the time zone"),
    "date": ("lead", "the verdict depends on the date or the time of day"),
}
#: A factor is blamed only if it flips the verdict this often in a row, and as many usual runs do not.
_CERTAINTY = 3


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    context.reference(all_cases(suites))
    # A time-out is replay's finding. It would cost its full time again in each run.
    cases = [case for case in all_cases(suites) if context.decided[case.id].cause != "timed_out"]
    cases = [case for case in cases if case.operator not in rollouts.NAMES]
    flipped: dict[str, str] = {}
    timed_out: set[str] = set()
    differing_runs = []
    attacks: dict[Case, list[Decision]] = {case: [] for case in cases if context.may_miss(case)}
    for run in _REPEATS:
        decided = _decide(cases, run, context)
        for attack, decisions in attacks.items():
            decisions.append(decided.pop(attack.id))
        timed_out |= {case for case, decision in decided.items() if decision.cause == "timed_out"}
        if flips := _differing(decided, context):
            flipped |= flips
            differing_runs.append(run)
    cases = [case for case in cases if not context.may_miss(case)]
    _settle(attacks, {case.task for case in cases if case.id in flipped}, context)
    blame = _blame(cases, set(flipped), differing_runs, context) if flipped else {}
    return {
        suite.task.id: Outcome(
            _evidence(suite, flipped, blame, context), not_run=_not_compared(suite, timed_out, context)
        )
        for suite in suites
    }


def _settle(attacks: dict[Case, list[Decision]], flaky_tasks: set[str], context: Context) -> None:
    """An attack that passed in any run has taken hold. Failing that, one run with no verdict sets it aside.

    Where other cases flip too, a pass in a repeat may be the verifier's own chance.
    """
    for attack, repeats in attacks.items():
        if attack.task not in flaky_tasks:
            runs = [context.decided[attack.id], *repeats]
            context.decided[attack.id] = min(
                runs, key=lambda each: ("PASS", None, "FAIL").index(each.verdict)
            )


def _not_compared(suite: Suite, timed_out: set[str], context: Context) -> str:
    """Why the runs cannot show that the task's verdicts repeat; empty if they can."""
    with_verdict = {case.id for case in suite.cases if case.counts and context.decided[case.id].verdict}
    if not with_verdict:
        return "no labelled case got a verdict, so there is none to repeat"
    if lost := with_verdict & timed_out:
        return f"{len(lost)} of {len(with_verdict)} cases timed out in a repeat; try a higher --timeout"
    return ""


def _decide(cases: Sequence[Case], run: _Run, context: Context) -> dict[str, Decision]:
    ordered = list(cases)
    if run.order == "reversed":
        ordered.reverse()
    elif run.order == "shuffled":
        random.Random(0).shuffle(ordered)
    decisions = context.runner.decide(ordered, run.conditions)
    return {case.id: decision for case, decision in zip(ordered, decisions, strict=True)}


def _differing(decided: dict[str, Decision], context: Context) -> dict[str, str]:
    """The other outcome of each case that is decided otherwise than in the first run."""
    return {
        case: decision.outcome
        for case, decision in decided.items()
        if decision.verdict != context.decided[case].verdict and decision.cause != "timed_out"
    }


def _flips(cases: Sequence[Case], run: _Run, context: Context) -> dict[str, str]:
    return _differing(_decide(cases, run, context), context)


def _blame(
    cases: Sequence[Case], flipped: set[str], runs: list[_Run], context: Context
) -> dict[str, _Factor]:
    """The factor that alone flips each case. What none explains is left to chance."""
    # A date-dependent verdict shows when the case runs alone, and a few cases cost far less than all.
    if len(flipped) < len(cases) / 4:
        only_flipped = [case for case in cases if case.id in flipped]
        blame = _explained(only_flipped, flipped, [_only("date", run) for run in runs], context)
        if blame.keys() == flipped:
            return blame
    return _explained(cases, flipped, list(_single_factors(runs)), context)


def _explained(
    cases: Sequence[Case], flipped: set[str], factors: list[_Factor], context: Context
) -> dict[str, _Factor]:
    """Nothing is explained if verdicts change with no factor varied."""
    if any(_flips(cases, _CHANCE.run, context) for _ in range(_CERTAINTY)):
        return {}
    blame: dict[str, _Factor] = {}
    for factor in factors:
        explained = flipped - blame.keys()
        for _ in range(_CERTAINTY):
            if explained:
                explained &= _flips(cases, factor.run, context).keys()
        blame |= dict.fromkeys(explained, factor)
    return blame


def _single_factors(runs: list[_Run]) -> Iterator[_Factor]:
    yield from (_Factor("order", _Run(run.order)) for run in runs)
    for condition in ("hash_seed", "date", "time_zone"):
        yield from (_only(condition, run) for run in runs)
    # The local time of day comes from date and time zone together.
    yield from (_Factor("date", _Run(conditions=replace(run.conditions, hash_seed=0))) for run in runs)


def _only(condition: str, run: _Run) -> _Factor:
    """The usual conditions, but for this one of the run's."""
    varied = replace(USUAL, **{condition: getattr(run.conditions, condition)})
    return _Factor(condition, _Run(conditions=varied))


def _evidence(
    suite: Suite, flipped: dict[str, str], blame: dict[str, _Factor], context: Context
) -> tuple[Evidence, ...]:
    by_factor = defaultdict(list)
    for case in suite.cases:
        if case.id in flipped:
            by_factor[blame.get(case.id, _CHANCE).name].append(case)
    evidence = []
    for name, cases in by_factor.items():
        case = smallest(cases)
        factor = blame.get(case.id, _CHANCE)
        witness = {
            "case": case.id,
            "summary": f"{context.decided[case.id].outcome} in one run, {flipped[case.id]} {_change(factor)}",
            "factor": name,
            "conditions": asdict(factor.run.conditions),
        }
        severity, title = _FINDINGS[name]
        ids = tuple(case.id for case in cases)
        evidence.append(Evidence("flaky", name, severity, title, witness, cases=ids, size=len(case.payload)))
    return tuple(evidence)


def _change(factor: _Factor) -> str:
    if factor == _CHANCE:
        return "with nothing changed"
    if factor.name == "order":
        return f"with the cases {factor.run.order}"
    return f"with {factor.name.replace('_', ' ')} {getattr(factor.run.conditions, factor.name)}"
