"""Answers that are nearly right in form. A source takes these if its verifier reads text or checks types."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.operators.calls import schema
from v4v.operators.calls.problem import Answer, Problem
from v4v.operators.catalogue import Catalogue

operator: Catalogue[Problem, Answer] = Catalogue()


@operator("near_miss", "proven", "text that does not parse")
def text_broken(problem: Problem) -> Iterator[Answer]:
    """A quote is never closed, or a number runs into the name, so there is no call to run."""
    if problem.python or not problem.typed:
        text = problem.write(problem.gold)
        yield Answer([], "a stray quote", f'{text[:-2]}"{text[-2:]}')
        yield Answer([], "a stray number before the name", f"[.0{text[1:]}")


@operator("regression", "proven", "a stray variable after the arguments")
def stray_variable(problem: Problem) -> Iterator[Answer]:
    """It has no parameter to fill, and names nothing."""
    if (problem.python or not problem.typed) and problem.gold[-1].args:
        yield Answer([], "..., walnut)", f"{problem.write(problem.gold)[:-2]}, walnut)]")


@operator("cosmetic", "presumed", "calls without the brackets around them")
def brackets_left_out(problem: Problem) -> Iterator[Answer]:
    """The calls are the same, though the prompt asks for a list."""
    if problem.python or not problem.typed:
        yield Answer(problem.gold, "no outer brackets", problem.write(problem.gold)[1:-1])


@operator("near_miss", "presumed", "a real number in a list of integers")
def item_retyped(problem: Problem) -> Iterator[Answer]:
    """The schema wants integers. Some tools would take 3.0 for 3."""
    items = (slot for slot in problem.slots if isinstance(slot.path[-1], int) and type(slot.value) is int)
    for slot in problem.some((slot for slot in items if schema.kind(slot.schema) == "integer"), 1):
        if problem.typed:
            yield problem.change(slot, float(slot.value))._replace(meaning=problem.put(slot, str(slot.value)))
