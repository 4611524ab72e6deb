"""The JSON that a reply gives."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from v4v.impact.rollouts.values.said import Said
from v4v.operators.answers import tree
from v4v.operators.answers.kinds import objects, texts
from v4v.operators.answers.kinds.numerals import numeral
from v4v.operators.answers.question import Question
from v4v.operators.answers.shape import structure
from v4v.operators.patterns import Pattern

_OPENING = Pattern(r"[{\[]")
_MOST_TRIES = 50


class Data:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._golds = [structure(each) for each in (question.gold, *question.aliases)]

    def stated(self, text: str) -> Said | None:
        found = [self._compared(value) for value in _values_in(text) if type(value) is type(self._golds[0])]
        if not found:
            return Said(text, right=False, sure=False) if _OPENING.search(text) else None
        return found[-1] if len({each.right for each in found}) == 1 else found[-1].doubted()

    def unmarked(self, reply: str) -> Said | None:
        return self.stated(reply)

    def _compared(self, value: Any) -> Said:
        text = json.dumps(value, ensure_ascii=False)
        if value in self._golds:
            return Said(text, right=True)
        given = {part.place: _gist(part.value) for part in tree.leaves(value)}
        wanted = {part.place: _gist(part.value) for part in objects.deciding_fields(self._golds[0])}
        wrong = [place for place in wanted if given.get(place) != wanted[place]]
        if not wrong:
            has_more = len(given) > len(tree.leaves(self._golds[0]))
            return Said(text, right=not has_more, sure=False, flaw="extra_part")
        if set(wanted.values()) <= set(given.values()) and any(isinstance(step, int) for step in wrong[0]):
            return Said(text, right=False, sure=False, flaw="order")
        flaw = "wrong_part" if wrong[0] in given else "missing_part"
        is_sure = len(self._golds) == 1 and not self._question.asks.roughly
        return Said(text, right=False, sure=is_sure, flaw=flaw)


def _gist(value: Any) -> object:
    return found.value if (found := numeral(str(value))) else texts.gist(str(value))


def _values_in(text: str) -> Iterator[Any]:
    """The outermost objects and arrays. One that is broken ends the search, as its parts are no answers."""
    decoder, at = json.JSONDecoder(), 0
    for _ in range(_MOST_TRIES):
        opening = _OPENING.search(text, at)
        if opening is None:
            return
        try:
            _, at = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            if text[opening.end() :].lstrip().startswith(('"', "{")):
                return
            at = opening.end()
        else:
            yield structure(text[opening.start() : at])
