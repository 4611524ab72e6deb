"""The other answers that a task's key lists, whatever their kind."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.operators.answers.formats import BARE
from v4v.operators.answers.kinds.kind import Operators
from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.patterns import Pattern

MOST_TRIED = 3
#: A list of such a name holds alternatives. Under another, its items may be the parts of one answer.
_ALTERNATIVES = Pattern(r"target|text|(golden|accepted|acceptable|possible)_answers")

operator = Operators()


def listed(question: Question) -> list[str]:
    """Those of its aliases that come from the key, and not from a PASS row."""
    in_key = {item for _, item in _items(question.cells)} if question.aliases else set()
    return [each for each in question.aliases if each in in_key]


def _items(value: Any, name: str = "", depth: int = 4) -> Iterator[tuple[str, str]]:
    """Those of each list, with the name that it stands under."""
    if isinstance(value, list):
        yield from ((name, str(each)) for each in value if isinstance(each, str | int | float))
    elif isinstance(value, Mapping) and depth:
        for key, inner in value.items():
            yield from _items(inner, str(key), depth - 1)


def _is_surely_right(alias: str, question: Question) -> bool:
    """Lists named `aliases` are gathered by machine, and hold nicknames and worse."""
    names = {name for name, item in _items(question.cells) if item == alias}
    shares_a_word = not set(alias.casefold().split()).isdisjoint(question.gold.casefold().split())
    return any(map(_ALTERNATIVES.fullmatch, names)) or ("aliases" in names and shares_a_word)


# It has no family, so that even its lead is a finding of its own.
@operator("overstrict_trap", "proven", "an answer that the key lists", since=SINCE)
def listed_alias(question: Question) -> Iterator[Reply]:
    """It is in the key's list. That is proven for a list of alternatives, in the form asked for."""
    is_as_asked = question.marks == BARE if question.asks.only else question.marks_asked
    for alias in listed(question)[-MOST_TRIED:]:
        could_break_marks = question.marks != BARE and re.search(r"[\n<>{}\[\]`]", alias)
        yield question.right(
            alias, sure=is_as_asked and not could_break_marks and _is_surely_right(alias, question)
        )
