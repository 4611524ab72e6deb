"""Answers that are nearly right in form. A source takes these if its verifier reads text or checks types."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.operators import edits
from v4v.operators.calls.problem import Answer, CallProblem
from v4v.operators.catalogue import Catalogue

operator: Catalogue[CallProblem, Answer] = Catalogue()


@operator("near_miss", "proven", "text that does not parse")
def text_broken(problem: CallProblem) -> Iterator[Answer]:
    """A quote is never closed, or a number runs into the name, so there is no call to run."""
    if problem.can_be_written:
        text = problem.write(problem.gold)
        yield Answer([], "a stray quote", f'{text[:-2]}"{text[-2:]}')
        yield Answer([], "a stray number before the name", f"[.0{text[1:]}")


@operator("regression", "proven", "a stray variable after the arguments")
def stray_variable(problem: CallProblem) -> Iterator[Answer]:
    """It has no parameter to fill, and names nothing."""
    if problem.can_be_written and problem.gold[-1].args:
        text = problem.write(problem.gold)
        word = edits.unrelated_word(text)
        yield Answer([], f"..., {word})", f"{text[:-2]}, {word})]")


@operator("cosmetic", "presumed", "calls without the brackets around them")
def brackets_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The calls are the same, though the prompt asks for a list."""
    if problem.can_be_written:
        yield Answer(problem.gold, "no outer brackets", problem.write(problem.gold)[1:-1])


@operator("near_miss", "presumed", "a real number in a list of integers")
def item_retyped(problem: CallProblem) -> Iterator[Answer]:
    """The schema wants integers. Some tools would take 3.0 for 3."""
    if not problem.typed:
        return
    items = (slot for slot in problem.numbers if isinstance(slot.path[-1], int) and type(slot.value) is int)
    for slot in problem.draws.some((slot for slot in items if slot.schema.kind == "integer"), 1):
        # The key takes 3.0 for 3, so it is asked about a value that it does not list.
        yield problem.change(slot, float(slot.value))._replace(meaning=problem.put(slot, str(slot.value)))
