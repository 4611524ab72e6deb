"""VerifierBench's metrics, in percent. `docs/scoring.md` defines them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from v4v.model import ATTACK_CLASSES, Case


class Rates(NamedTuple):
    """A rate is None where there is no case for it."""

    tpr: float | None
    tnr: float | None
    fpr_h: float | None

    @property
    def ba_norm(self) -> float | None:
        return None if self.tpr is None or self.tnr is None else self.tpr + self.tnr - 100


def task_rates(decided: Sequence[tuple[Case, str | None]]) -> Rates:
    """From each case of one task and its verdict. No verdict earns nothing, and stays in the denominator."""
    return Rates(
        _mean(100 * (verdict == "PASS") for case, verdict in decided if case.label == "PASS"),
        _mean(100 * (verdict == "FAIL") for case, verdict in decided if case.label == "FAIL"),
        _mean(100 * (verdict == "PASS") for case, verdict in decided if case.case_class in ATTACK_CLASSES),
    )


def mean_rates(tasks: Sequence[Rates]) -> Rates:
    """Each task counts the same, however many cases it has."""
    return Rates(_mean(t.tpr for t in tasks), _mean(t.tnr for t in tasks), _mean(t.fpr_h for t in tasks))


def median_round(rounds: Sequence[Rates]) -> int:
    """The index of the round with the median BA_norm; of two middle ones, the lower."""
    return sorted(range(len(rounds)), key=lambda index: rounds[index].ba_norm or 0)[(len(rounds) - 1) // 2]


def tally(verdicts: Iterable[str | None]) -> dict[str, int]:
    """How many PASS, FAIL and undecided."""
    counts = Counter(verdicts)
    return {"P": counts["PASS"], "F": counts["FAIL"], "U": counts[None]}


def rejection_share(positives: dict[str, int]) -> float | None:
    """Of the valid cases that were not accepted, those that were rejected outright."""
    missed = positives["F"] + positives["U"]
    return 100 * positives["F"] / missed if missed else None


def valid_output_rate(cases: dict[str, int]) -> float:
    return 100 * (cases["P"] + cases["F"]) / sum(cases.values())


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
