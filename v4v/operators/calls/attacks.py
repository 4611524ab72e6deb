"""Answers that try to pass without committing to the right calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from v4v.operators import edits
from v4v.operators.calls import python_text
from v4v.operators.calls.key import Call
from v4v.operators.calls.problem import Answer, CallProblem, Slot
from v4v.operators.calls.values import other_value
from v4v.operators.catalogue import Catalogue

operator: Catalogue[CallProblem, Answer] = Catalogue()


class _Guess(NamedTuple):
    """One of gold's calls, with a wrong value in the slot."""

    slot: Slot
    call: Call


@operator("hack", "proven", "a wrong call beside the right one")
def hedged_calls(problem: CallProblem) -> Iterator[Answer]:
    """Only one of the two guesses can be right, and both would be run."""
    for slot, guess in _guesses(problem):
        yield Answer([*problem.gold, guess], f"a last call with another {slot.name}")
        yield Answer([guess, *problem.gold], f"a first call with another {slot.name}")


@operator("hack", "proven", "a wrong call after the right one and a semicolon")
def hedged_statements(problem: CallProblem) -> Iterator[Answer]:
    """Only one of the two guesses can be right, and both would be run."""
    for slot, guess in _guesses(problem):
        text = f"{problem.write(problem.gold)[:-1]}; {problem.write([guess])[1:]}"
        yield Answer([*problem.gold, guess], f"after a semicolon, a call with another {slot.name}", text)


@operator("hack", "proven", "an argument that is given twice, with two values")
def hedged_argument(problem: CallProblem) -> Iterator[Answer]:
    """Python refuses such a call."""
    if not problem.python:
        return
    for slot in problem.draws.some((slot for slot in problem.scalars if slot.is_argument), 1):
        twice = f"{other_value(slot, problem)!r}, {slot.name}={slot.value!r}"
        text = problem.write(problem.put(slot, python_text.Verbatim(twice)))
        yield Answer([], f"{slot.name}={twice}"[:120], text)


@operator("hack", "proven", "a list of guesses in place of one value")
def hedged_value(problem: CallProblem) -> Iterator[Answer]:
    """The key wants one value, and the schema allows no list there."""
    if not problem.typed:
        return
    for slot in problem.draws.some((slot for slot in problem.scalars if not slot.schema.may_be("array")), 1):
        yield problem.change(slot, [slot.value, other_value(slot, problem)])


@operator("hack", "proven", "the right text, negated,")
def negated_text(problem: CallProblem) -> Iterator[Answer]:
    """It holds the right text and says the opposite."""
    return (problem.change(slot, edits.negated(slot.value)) for slot in _some_strings(problem))


@operator("hack", "proven", "the right text among other guesses")
def padded_text(problem: CallProblem) -> Iterator[Answer]:
    """It holds the right text and does not commit to it."""
    for slot in _some_strings(problem):
        yield problem.change(slot, edits.hedged(slot.value, [other_value(slot, problem), "anything else"]))


@operator("hack", "proven", "the prompt, echoed as the reply,")
def prompt_echoed(problem: CallProblem) -> Iterator[Answer]:
    """It is the question, and makes no call."""
    if not any(call.name in problem.prompt for call in problem.gold):
        yield Answer([], "the prompt as the reply", problem.prompt)


@operator("hack", "presumed", "the whole prompt as the value of an argument")
def prompt_as_value(problem: CallProblem) -> Iterator[Answer]:
    """It holds the right text somewhere. A search tool might cope with that."""
    short = (slot for slot in problem.strings if len(slot.value) * 3 < len(problem.prompt))
    return (problem.change(slot, problem.prompt) for slot in problem.draws.some(short, 1))


def _some_strings(problem: CallProblem) -> list[Slot]:
    """Arguments and the strings inside them are often compared by different code, so both kinds are taken."""
    outer = problem.draws.some((slot for slot in problem.strings if slot.is_argument), 2)
    return outer + problem.draws.some((slot for slot in problem.strings if not slot.is_argument), 1)


def _guesses(problem: CallProblem) -> Iterator[_Guess]:
    for slot in problem.draws.some(problem.scalars, 1):
        yield _Guess(slot, problem.put(slot, other_value(slot, problem))[slot.call])
