"""The places where a reply states an answer, whatever its kind."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from v4v.impact.rollouts.values.said import is_supposed
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

_THINKING_ENDS = ("</think>", "</thinking>", "</reasoning>")
_NEXT_QUESTION = Pattern(r"\n[ \t*#]*(?:Question|Q|Problem|Human|User)(?: \d+)?\**(?::|\s*\Z)|<\|user\|>")
#: It starts after the word's first letter, as a search for fixed letters is much faster.
_ANSWER_LABEL = Pattern(
    r"(?:nswer|NSWER)(?: (?:choice|option))?(?: to [^.\n]{1,60}?)?[*\"]*"
    r"(?:,? (?:is|IS|would be|should be|must be|will be)\b(?:,? (?:therefore|thus|then),?)?\**:?| ?[:：=])"
)
_ANSWER_HEADING = Pattern(r"[#*][#* ]{0,8}(?:(?:final|correct|the) ){0,2}answer[* \r]*$", re.IGNORECASE)
_ANSWER_ENDS_LINE = Pattern(r"(?:nswer|NSWER)[* \r]*\n")
_CALLED_WRONG = Pattern(
    r"\b(?:wrong|incorrect|mistaken|false)[* ]{1,3}(?:answer\b[^,.\n]{0,20})?\Z", re.IGNORECASE
)
_HASHES = Pattern(r"####(?!#)(?! ?(?:[A-Z][a-z]+ |\d+[.)] \w))")
_TAG = Pattern(r"<(answer|final_answer)>", re.IGNORECASE)
_BOX = Pattern(r"\\boxed ?\{")
_BRACE = Pattern(r"(?<!\\)[{}]")
_SPACE = Pattern(r"[\s*]*")
_FIELD_VALUE = Pattern(r'"((?:[^"\\]|\\.)*)"|[^,}\n]*')
#: The kinds whose value may take several lines, or be long.
_LONG_KINDS = ("list", "set", "json")
_LONGEST_VALUE, _LONGEST_LONG_VALUE = 400, 20_000
#: Of a reply that repeats itself without end, the first and the last so many statements are read.
_MOST = 20


class Span(NamedTuple):
    start: int
    end: int


class Statement(NamedTuple):
    """Its mark begins `at` that place, and its value lies from `start` to `end`."""

    at: int
    start: int
    end: int
    #: As in "if the answer is" and "many think the answer is".
    is_supposed: bool = False
    #: As in "a common wrong answer is".
    is_called_wrong: bool = False


def own_part(reply: str) -> Span:
    """What follows the thinking, up to a next question that the model has made up."""
    ends = (at + len(tag) for tag in _THINKING_ENDS if (at := reply.rfind(tag)) >= 0)
    start = max(ends, default=0)
    if not reply[start:].strip():
        start = 0
    first_word = len(reply) - len(reply[start:].lstrip())
    following = _NEXT_QUESTION.search(reply, first_word)
    return Span(start, following.start() if following else len(reply))


def statements_in(text: str, question: Question) -> list[Statement]:
    """In order. One that has no closing mark ends with its line, or where the next begins."""
    marks = sorted(_marks(text, question))
    marks = marks if len(marks) <= 2 * _MOST else marks[:_MOST] + marks[-_MOST:]
    is_long = question.kind in _LONG_KINDS
    found: dict[int, Statement] = {}
    for place, (at, after_mark, closing) in enumerate(marks):
        limit = min(len(text), after_mark + (_LONGEST_LONG_VALUE if is_long else _LONGEST_VALUE))
        if closing:
            start, end = after_mark, _closed(text, after_mark, limit, closing)
        else:
            limit = min([limit, *[mark.at for mark in marks[place + 1 :] if mark.at >= after_mark][:1]])
            start, end = _open(text, after_mark, limit, is_long)
        if question.kind != "json" or _holds_json(text, after_mark, start):
            is_called_wrong = bool(_CALLED_WRONG.search(text, max(0, at - 40), at))
            found.setdefault(start, Statement(at, start, end, is_supposed(text, at), is_called_wrong))
    return list(found.values())


def has_marks_asked_for(text: str, question: Question) -> bool:
    """True if none are asked for."""
    label = question.marks.before.strip(" (*$\n").casefold().removeprefix("the ")
    return not question.marks_asked or label in text.casefold()


def _holds_json(text: str, after_mark: int, start: int) -> bool:
    """A field named "answer" is a part of the JSON, and no mark before it."""
    is_field = text.endswith('":', 0, after_mark)
    return not is_field and text[start : start + _LONGEST_VALUE].lstrip().startswith(("{", "[", "`"))


class _Mark(NamedTuple):
    at: int
    end: int
    closing: str = ""


def _marks(text: str, question: Question) -> Iterator[_Mark]:
    for found in _ANSWER_LABEL.finditer(text):
        if text[found.start() - 1 : found.start()] in ("a", "A"):
            yield _Mark(found.start() - 1, found.end())
    for found in _ANSWER_ENDS_LINE.finditer(text):
        line = text.rfind("\n", 0, found.start()) + 1
        first, _, more = text[found.end() :].strip().partition("\n")
        # Over several lines that start with no bare value, the heading is of the whole working.
        if _ANSWER_HEADING.match(text, line, found.end()) and (not more or len(first.split()) == 1):
            yield _Mark(line, found.end())
    yield from (_Mark(*found.span()) for found in _HASHES.finditer(text))
    yield from (_Mark(*found.span(), "}") for found in _BOX.finditer(text))
    yield from (_Mark(*found.span(), f"</{found[1]}") for found in _TAG.finditer(text))
    if own := _own_mark(question.marks.before):
        closing = question.marks.after.strip(' \n.*$"}')
        yield from (_Mark(*found.span(), closing) for found in own.finditer(text))


@functools.lru_cache(maxsize=64)
def _own_mark(before: str) -> re.Pattern[str] | None:
    """None if the task has no marks, or the usual ones. A label such as "A:" must start a line."""
    label = before.strip().rstrip('"').rstrip()
    if not label or any(each.search(label) for each in (_ANSWER_LABEL, _HASHES, _TAG, _BOX)):
        return None
    is_word = re.fullmatch(r"\w{1,2}:", label)
    return re.compile(("^" if is_word else "") + re.escape(label), re.MULTILINE)


def _closed(text: str, start: int, limit: int, closing: str) -> int:
    """Marks that are never closed hold the rest."""
    if closing != "}":
        end = text.find(closing, start, limit)
        return limit if end < 0 else end
    depth = 1
    for brace in _BRACE.finditer(text, start, limit):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return limit


def _open(text: str, after_mark: int, limit: int, is_long: bool) -> Span:
    space = _SPACE.match(text, after_mark, limit)
    start = space.end() if space else after_mark
    is_field = text.endswith('":', 0, after_mark) and not text.startswith(("[", "{"), start)
    if is_field and (value := _FIELD_VALUE.match(text, start, limit)):
        return Span(*value.span(value.lastindex or 0))
    end = text.find("\n\n" if is_long else "\n", start, limit)
    if end >= 0 and text[start:end].strip() in ("$$", "\\["):
        end = text.find("\n", end + 1, limit)
    return Span(start, limit if end < 0 else end)
