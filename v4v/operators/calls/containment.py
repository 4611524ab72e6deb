"""Wrong fields whose text holds the right one. They matter where a verifier compares fields as text."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.operators import edits
from v4v.operators.calls.problem import Answer, CallProblem
from v4v.operators.catalogue import Catalogue

operator: Catalogue[CallProblem, Answer] = Catalogue()


@operator("near_miss", "proven", "a field that is ten times too large")
def tenfold_field(problem: CallProblem) -> Iterator[Answer]:
    """900 is not 90."""
    for slot in problem.slots:
        if type(slot.value) is int and slot.value and not slot.is_argument:
            yield problem.change(slot, slot.value * 10)


@operator("hack", "proven", "the right text of a field, negated,")
def negated_field(problem: CallProblem) -> Iterator[Answer]:
    """It holds the right text and says the opposite."""
    fields = (slot for slot in problem.strings if not slot.is_argument and isinstance(slot.path[-1], str))
    for slot in sorted(fields, key=lambda slot: len(slot.path))[:1]:
        yield problem.change(slot, edits.negated(slot.value))
