"""Operators over tool calls, driven by the tools' schemas and by the key."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.model import Operator
from v4v.operators.calls import attacks, spellings, valid, values, wrong
from v4v.operators.calls.problem import Answer, CallProblem
from v4v.operators.catalogue import Catalogue, oldest_first
from v4v.operators.chance import Draws

CATALOGUES = [module.operator for module in (valid, spellings, wrong, values, attacks)]


def answers(problem: CallProblem, *more: Catalogue[CallProblem, Answer]) -> Iterator[tuple[Operator, Answer]]:
    """Gold, and then every variant of it, by these operators and by `more`."""
    for operator, make in oldest_first(*CATALOGUES, *more):
        problem.draws = Draws(problem.chance, operator.name)
        for answer in list(make(problem)):
            if _label_holds(operator, answer, problem):
                yield operator, answer


def _label_holds(operator: Operator, answer: Answer, problem: CallProblem) -> bool:
    """A wrong change may happen to give an allowed answer, and a valid one may break a rule of the schema."""
    if answer.text is not None:
        return True
    if operator.label == "FAIL":
        return not problem.key.allows(answer.meaning or answer.calls)
    return operator.basis != "proven" or not problem.breaks_schema(answer.calls)
