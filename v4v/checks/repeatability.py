"""C2: three runs agree, each in new processes, with another case order, hash seed, time zone and date."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from v4v.checks.base import Bench, Evidence, Outcome, all_cases, smallest
from v4v.model import Case, Severity, Suite
from v4v.runtime.runner import USUAL
from v4v.runtime.verifier import Conditions


@dataclass(frozen=True)
class _Run:
    order: str = "given"
    conditions: Conditions = USUAL


_REPEATS = (
    _Run("reversed", Conditions(1, "AAA-13", "2020-02-29T13:07:00")),
    _Run("shuffled", Conditions(2, "BBB+9:30", "2031-07-15T02:48:00")),
)
_FACTORS: dict[str, tuple[Severity, str]] = {
    "chance": ("defect", "the verdict changes from run to run"),
    "order": ("defect", "the verdict depends on the cases before it"),
    "hash_seed": ("defect", "the verdict depends on Python's hash seed"),
    "time_zone": ("lead", "the verdict depends on the time zone"),
    "date": ("lead", "the verdict depends on the date or the time of day"),
}
#: A factor is blamed only if it flips the verdict this often in a row, and as many usual runs do not.
_CERTAINTY = 3


def check(suites: Sequence[Suite], bench: Bench) -> dict[str, Outcome]:
    cases = all_cases(suites)
    # A time-out is replay's finding. It would cost its full time again in each run.
    cases = [c for c, d in zip(cases, bench.reference(cases), strict=True) if d.cause != "timed_out"]
    flipped: dict[str, str] = {}
    guilty = []
    for run in _REPEATS:
        if flips := _flips(cases, run, bench):
            flipped |= flips
            guilty.append(run)
    blame = _blame(cases, set(flipped), guilty, bench) if flipped else {}
    return {suite.task.id: _outcome(suite, flipped, blame, bench) for suite in suites}


def _flips(cases: Sequence[Case], run: _Run, bench: Bench) -> dict[str, str]:
    """The other outcome of each case that this run decides otherwise than the first did."""
    ordered = list(cases)
    if run.order == "reversed":
        ordered.reverse()
    elif run.order == "shuffled":
        random.Random(0).shuffle(ordered)
    decided = zip(ordered, bench.runner.decide(ordered, run.conditions), strict=True)
    first = bench.decided
    return {
        c.id: d.outcome for c, d in decided if d.verdict != first[c.id].verdict and d.cause != "timed_out"
    }


def _blame(
    cases: Sequence[Case], open_: set[str], guilty: list[_Run], bench: Bench
) -> dict[str, tuple[str, _Run]]:
    """The factor that alone flips each case. What none explains is left to chance."""
    factors = list(_single_factors(guilty))
    blame: dict[str, tuple[str, _Run]] = {}
    # The date needs no company to flip a case, and a few cases cost far less than all.
    if len(open_) < len(cases) / 4:
        dates = [(factor, run) for factor, run in factors if factor == "date"][: len(guilty)]
        blame = _explained([case for case in cases if case.id in open_], open_, dates, bench)
    return blame if blame.keys() == open_ else _explained(cases, open_, factors, bench)


def _explained(
    cases: Sequence[Case], open_: set[str], factors: list[tuple[str, _Run]], bench: Bench
) -> dict[str, tuple[str, _Run]]:
    if any(_flips(cases, _Run(), bench) for _ in range(_CERTAINTY)):
        return {}
    blame: dict[str, tuple[str, _Run]] = {}
    for factor, run in factors:
        explained = set(open_)
        for _ in range(_CERTAINTY):
            if explained:
                explained &= _flips(cases, run, bench).keys()
        blame |= dict.fromkeys(explained, (factor, run))
        open_ = open_ - explained
    return blame


def _single_factors(runs: list[_Run]) -> Iterator[tuple[str, _Run]]:
    yield from (("order", _Run(run.order)) for run in runs)
    for factor in ("hash_seed", "date", "time_zone"):
        for run in runs:
            yield factor, _Run(conditions=replace(USUAL, **{factor: getattr(run.conditions, factor)}))
    # The local time of day comes from both.
    yield from (("date", _Run(conditions=replace(run.conditions, hash_seed=0))) for run in runs)


def _outcome(
    suite: Suite, flipped: dict[str, str], blame: dict[str, tuple[str, _Run]], bench: Bench
) -> Outcome:
    chance = ("chance", _Run())
    groups = defaultdict(list)
    for case in suite.cases:
        if case.id in flipped:
            groups[blame.get(case.id, chance)[0]].append(case)
    evidence = []
    for factor, cases in groups.items():
        case = smallest(cases)
        run = blame.get(case.id, chance)[1]
        change = {"chance": "with nothing changed", "order": f"with the cases {run.order}"}.get(factor)
        change = change or f"with {factor.replace('_', ' ')} {getattr(run.conditions, factor)}"
        summary = f"{bench.decided[case.id].outcome} in one run, {flipped[case.id]} {change}"
        witness = {
            "case": case.id,
            "summary": summary,
            "factor": factor,
            "conditions": asdict(run.conditions),
        }
        ids = tuple(case.id for case in cases)
        evidence.append(Evidence("flaky", factor, *_FACTORS[factor], witness, ids, len(case.payload)))
    return Outcome(tuple(evidence))
