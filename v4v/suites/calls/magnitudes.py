"""Wrong numbers whose text holds the right one. They matter where a verifier compares fields as text."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.suites.calls.problem import Answer, Problem
from v4v.suites.catalogue import Catalogue

operator: Catalogue[Problem, Answer] = Catalogue()


@operator("near_miss", "proven", "a field that is ten times too large")
def tenfold_field(problem: Problem) -> Iterator[Answer]:
    """900 is not 90."""
    for slot in problem.slots:
        if type(slot.value) is int and slot.value and len(slot.path) > 1:
            yield problem.change(slot, slot.value * 10)
