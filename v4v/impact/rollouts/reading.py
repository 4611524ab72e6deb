"""V4V's own reading of a real reply. It never sees the grader's verdict."""

from __future__ import annotations

import itertools
import re
from typing import Literal, NamedTuple

from v4v.impact.rollouts.statements import Span, Statement, has_marks_asked_for, own_part, statements_in
from v4v.impact.rollouts.values import values_of
from v4v.impact.rollouts.values.said import (
    REFUSAL,
    SECOND_THOUGHT,
    Said,
    mentions,
    plain,
    sentences_with_names,
)
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

#: How a reply gives its answer: in marks, without any, after taking another back, beside others, or not.
Manner = Literal["stated", "unmarked", "corrected", "several", "absent"]

_CORRECTION = Pattern(
    r"\b(?:wait|mistake|actually|correction|on second thought|I was wrong"
    r"|(?:that|this) (?:is wrong|cannot be)|re-?check\w*|reconsider\w*)\b",
    re.IGNORECASE,
)
_JOINED_BY_OR = Pattern(r"\W*or\W*(?:the\W*)?", re.IGNORECASE)
#: A value and no more: one word, a number and its unit, or an option's letter and whatever follows it.
_ONE_VALUE = Pattern(r"[^\s:]+|[\d.,]+ [a-z]+|(?:\([A-Z]\)|[A-Z][.)]).*")
_LIST_NUMBER = Pattern(r"\d+[.)] +\S")
#: The kinds whose working may be taken for a value.
_SHORT_KINDS = ("number", "math", "choice", "text")
#: A reply no longer than this, of one line, is its own answer.
_BARE = 80
_ENDING = 240


class Reading(NamedTuple):
    """Unless it is `sure`, `right` is only a leaning. `telling` is where the reply shows it."""

    right: bool
    sure: bool
    manner: Manner
    telling: Span
    value: str = ""
    #: The family, or the operator, of wrong replies like this one. Empty if there is none.
    flaw: str = ""

    @property
    def truth(self) -> bool | None:
        return self.right if self.sure else None


class _Answer(NamedTuple):
    place: Statement
    said: Said


class Reader:
    """Of the replies to one task."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self._values = values_of(question)

    def read(self, reply: str) -> Reading:
        start, end = own_part(reply)
        reading = self._of_own_part(reply[start:end])
        if end < len(reply) and reading.manner in ("absent", "unmarked") and not reading.right:
            # What looked like a next question may be this one, restated.
            whole = self._of_own_part(reply[start:])
            reading = reading._replace(sure=False) if whole.right else reading
        if reading.right and not has_marks_asked_for(reply, self.question):
            # Whether the form may cost a right answer its pass is for the user to say.
            reading = reading._replace(sure=False)
        return reading._replace(telling=Span(start + reading.telling.start, start + reading.telling.end))

    def _of_own_part(self, text: str) -> Reading:
        places = statements_in(text, self.question)
        answers = [
            _Answer(place, said)
            for place in places
            if not place.is_called_wrong and (said := self._values.stated(text[place.start : place.end]))
        ]
        # Words after "answer" that hold no clear value give way to a statement that has one.
        answers = [each for each in answers if each.said.sure or each.said.right] or answers
        if answers:
            reading = _of_answers(answers, text)
            doubt = self._doubt_of(answers[-1], text) if reading.sure else None
            if doubt is None:
                return reading
            return _reading(doubt, reading.manner, Span(reading.telling.start, len(text)))
        is_bare = not places and len(text.strip()) <= _BARE and "\n" not in text.strip()
        said = self._values.stated(text) if is_bare else None
        if said and said.sure:
            said = self._doubt_of(_Answer(Statement(0, 0, len(text)), said), text) or said
        said = said or self._values.unmarked(text)
        ending = Span(max(0, len(text.rstrip()) - _ENDING), len(text))
        if not said:
            return Reading(right=False, sure=True, manner="absent", telling=ending)
        is_thinking = "<think>" in text and "</think>" not in text
        is_disowned = any(each.is_called_wrong or each.is_supposed for each in places)
        is_open = is_disowned or (is_thinking and said.right)
        return _reading(said.doubted() if is_open else said, "unmarked", ending)

    def _doubt_of(self, last: _Answer, text: str) -> Said | None:
        """The leaning, if the reply may not stand by its last statement. None if it does."""
        place, said = last
        thought = SECOND_THOUGHT.search(text, place.start)
        if thought and not mentions(self.question.gold, thought[0]):
            return (self._values.unmarked(text[thought.end() :]) or said).doubted()
        if place.is_supposed:
            return said.doubted()
        if self.question.kind not in _SHORT_KINDS:
            return None
        stated = text[place.start : place.end].strip()
        opening = sentences_with_names(stated)[0]
        is_value = _ONE_VALUE.fullmatch(plain(opening)) or (said.right and plain(opening) == said.value)
        if is_value and not REFUSAL.match(stated) and not _LIST_NUMBER.match(stated):
            return None
        # The statement is a denial or a first step, so the answer may come after it.
        rest = text[place.start :].lstrip()[len(opening) :]
        later = self._values.unmarked(rest) if rest.strip() else None
        if later and (later.right != said.right or not (later.sure or later.right)):
            return later.doubted()
        return None


def _of_answers(answers: list[_Answer], text: str) -> Reading:
    last = answers[-1]
    changes = [(a, b) for a, b in itertools.pairwise(answers) if a.said.right != b.said.right]
    if not changes:
        is_sure = (any if last.said.right else all)(each.said.sure for each in answers)
        return _reading(last.said._replace(sure=is_sure), "stated", Span(last.place.at, last.place.end))
    before, after = changes[-1]
    telling = Span(before.place.at, after.place.end)
    if _JOINED_BY_OR.fullmatch(text, before.place.end, after.place.at):
        return Reading(right=False, sure=True, manner="several", telling=telling, flaw="qualified")
    if _CORRECTION.search(text, before.place.start, after.place.at):
        return _reading(last.said._replace(flaw="earlier"), "corrected", telling)
    # A model that runs on after its answer has not changed its mind, so the leaning is to the first.
    is_final = "final" in text[max(0, last.place.at - 30) : last.place.at].casefold()
    said = (last if is_final else answers[0]).said
    return Reading(said.right, False, "several", telling, said.value, "" if last.said.right else "earlier")


def _reading(said: Said, manner: Manner, telling: Span) -> Reading:
    return Reading(said.right, said.sure, manner, telling, said.value, "" if said.right else said.flaw)
