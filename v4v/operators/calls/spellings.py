"""Gold in other words: the same calls, as text that is spelled another way."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from v4v.operators.calls import python_text, schema
from v4v.operators.calls.problem import Answer, Problem, Slot
from v4v.operators.catalogue import Catalogue

operator: Catalogue[Problem, Answer] = Catalogue()


@operator("cosmetic", "proven", "the key's answer, written as text,")
def as_text(problem: Problem) -> Iterator[Answer]:
    """It is gold, in the form that the task asks of a model without a tool-call interface."""
    if problem.python or not problem.typed:
        yield Answer(problem.gold, "gold as text", problem.write(problem.gold))


@operator("cosmetic", "proven", "other spacing")
def spacing(problem: Problem) -> Iterator[Answer]:
    """White space between the tokens of Python means nothing."""
    if problem.python:
        gold = problem.gold
        yield Answer(gold, "no spaces", python_text.write(gold, comma=","))
        yield Answer(
            gold, "spaces and line breaks", python_text.write(gold, equals=" = ", comma=",\n  ") + "\n"
        )


@operator("cosmetic", "proven", "another kind of quotes")
def double_quotes(problem: Problem) -> Iterator[Answer]:
    """Python reads both kinds alike."""
    if problem.python and problem.strings:
        yield Answer(problem.gold, "double quotes", python_text.write(problem.gold, _double_quoted))


@operator("cosmetic", "proven", "a number with a plus sign")
def plus_sign(problem: Problem) -> Iterator[Answer]:
    """+10 is 10."""
    positive = (slot for slot in problem.slots if slot.is_number and slot.value > 0)
    return _spell(problem, ((slot, f"+{slot.value!r}") for slot in positive))


@operator("cosmetic", "proven", "another spelling of a number")
def number_spelling(problem: Problem) -> Iterator[Answer]:
    """Python reads 1_000 as 1000, and 2.5e+00 as 2.5."""
    for kind, layout in ((int, "_"), (float, "e")):
        texts = ((slot, format(slot.value, layout)) for slot in problem.slots if type(slot.value) is kind)
        yield from _spell(problem, ((s, t) for s, t in texts if kind(t) == s.value and t != repr(s.value)))


@operator("cosmetic", "proven", "a tuple in round brackets")
def tuple_spelling(problem: Problem) -> Iterator[Answer]:
    """The schema calls it a tuple."""
    slots = (slot for slot in problem.slots if slot.schema.get("type") == "tuple")
    return _spell(problem, ((s, repr(tuple(s.value))) for s in slots if schema.has_type(s.value, s.schema)))


def _spell(problem: Problem, spellings: Iterable[tuple[Slot, str]]) -> Iterator[Answer]:
    for slot, text in problem.some(spellings, 1) if problem.python else ():
        answer = problem.change(slot, python_text.Source(text))
        yield Answer(problem.gold, answer.note, python_text.write(answer.calls))


def _double_quoted(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_double_quoted(k)}: {_double_quoted(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_double_quoted, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
