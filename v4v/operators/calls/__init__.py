"""Operators over tool calls, driven by the tools' schemas and by the key."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.model import Operator
from v4v.operators.calls import attacks, spellings, valid, values, wrong
from v4v.operators.calls.problem import Answer, Problem
from v4v.operators.catalogue import Catalogue

OPERATORS = [
    entry for module in (valid, spellings, wrong, values, attacks) for entry in module.operator.entries
]


def answers(problem: Problem, *more: Catalogue[Problem, Answer]) -> Iterator[tuple[Operator, Answer]]:
    """Gold, and then every variant of it, with those of `more` operators last.

    A change that happens to give another allowed answer is left out.
    """
    for operator, make in [*OPERATORS, *(entry for catalogue in more for entry in catalogue.entries)]:
        wrong = operator.label == "FAIL"
        for answer in make(problem):
            if not (wrong and answer.text is None and problem.key.allows(answer.meaning or answer.calls)):
                yield operator, answer
