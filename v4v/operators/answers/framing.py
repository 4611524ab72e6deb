"""Finding a known answer in a right reply, so that another can take its place."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from v4v.operators.answers.formats import BARE, Format
from v4v.operators.answers.question import Frame
from v4v.operators.answers.shape import shape_of, structure
from v4v.operators.patterns import Pattern

_FIELD_OPENING = Pattern(r'"\w[^"\n]*"\s*:\s*"?\Z')
_FIELD = Pattern(r'"\w[^"\n]*"\s*:\s*(?:"((?:[^"\\]|\\.)*)"|([-\w.+]+))(?=\s*[,}])')
#: What closes the marks: brackets, markup and closing tags.
_CLOSERS = Pattern(r"(?:\s*</[\w-]+>|\s*[)\]}*$`.\"]+)*\s*")
#: A last line such as "A: 18", or a last sentence such as "So the answer is (B)."
_CONCLUSION = Pattern(
    r"(?:\n(?:A|(?:Final )?Answer):|(?i:the answer is)) ?\(?(-?\d[\d,]*(?:\.\d+)?|[A-J])\)?\.?\Z"
)
_LONGEST_ANSWER = 30
#: As in "Action Input: {...}".
_LABELLED_OBJECT = Pattern(r"[^{}\[\]]{1,200}:\s*(\{.*\})", re.DOTALL)
#: It stands where a wrong reply would have mentioned the gold.
_NEUTRAL = "that"


class Located(NamedTuple):
    """`answer` is spelled as the reply has it."""

    frame: Frame
    answer: str


def frame_of(marks: Format) -> Frame:
    return Frame(marks.thought + marks.before, marks.after, bool(_FIELD_OPENING.search(marks.before)))


@functools.lru_cache(maxsize=64)
def final_answer(solution: str) -> str:
    """Of a worked solution, the answer that it marks. Of anything else, all of it."""
    solution, shape = solution.strip(), shape_of(solution)
    if shape.marked and re.search(r"(####|\\boxed\{|<answer>)\s*\Z", shape.before):
        return shape.core.strip()
    if (labelled := _LABELLED_OBJECT.fullmatch(solution)) and structure(labelled[1]):
        return labelled[1]
    stated = _CONCLUSION.search(solution) if len(solution) > _LONGEST_ANSWER else None
    return stated[1] if stated else solution


def located(reply: str, marks: Format, gold: str, is_gold: Callable[[str], bool]) -> Located | None:
    """None if the reply's answer is not the gold, or cannot be found."""
    for start, end, in_json in _places(reply, marks, gold):
        inside = reply[start:end]
        start, answer = start + len(inside) - len(inside.lstrip()), inside.strip()
        if is_gold(answer):
            return Located(Frame(reply[:start], reply[start + len(answer) :], in_json), answer)
    return None


@functools.lru_cache(maxsize=64)
def _places(reply: str, marks: Format, gold: str) -> tuple[tuple[int, int, bool], ...]:
    """Where the answer may be, the likeliest first, and whether that is in a JSON field."""
    places = []
    if marks != BARE and (at := reply.rfind(marks.before.rstrip())) >= 0 and not frame_of(marks).in_json:
        start = at + len(marks.before.rstrip())
        end = reply.rfind(marks.after.strip()) if marks.after.strip() else len(reply.rstrip().rstrip("."))
        places.append((start, max(start, end), False))
    shape = shape_of(reply, gold)
    if shape.data is None or gold.startswith(("{", "[")):
        places.append((len(shape.before), len(shape.before) + len(shape.core), False))
    if fields := list(_FIELD.finditer(reply)):
        places += [(*field.span(field.lastindex or 0), True) for field in reversed(fields[-50:])]
    elif (shape.marked or shape.before) and (mention := _mentions(gold).search(shape.core)):
        is_with_unit = re.fullmatch(r"[\W]{0,3}|[a-z] ?= ?", shape.core[: mention.start()])
        if is_with_unit and not re.search(r"\d|\bor\b", shape.core[mention.end() :]):
            places.append((len(shape.before) + mention.start(), len(shape.before) + mention.end(), False))
    return tuple(places)


def for_wrong_answers(frame: Frame, gold: str, marks: Format = BARE) -> Frame | None:
    """The frame without what still speaks for the gold. None if nothing does."""
    if gold not in frame.before and not re.search(r"\w", re.sub(r"</[\w-]+>", "", frame.after)):
        return None
    mentions = _mentions(gold)
    before, after = (mentions.sub(_NEUTRAL, text) for text in (frame.before, frame.after))
    if frame.in_json:
        # Only within strings, so that it stays JSON.
        before = re.sub(r'(?<=: ")[^"]*(?=")', lambda text: mentions.sub(_NEUTRAL, text[0]), frame.before)
        after = frame.after
    elif closers := _CLOSERS.match(after, len(marks.after) if after.startswith(marks.after) else 0):
        rest = after[closers.end() :]
        after = after[: closers.end()] if rest.strip() and not re.search(r"</|[{\[]", rest) else after
    cleared = Frame(before, after, frame.in_json)
    return cleared if cleared != frame else None


def _mentions(gold: str) -> re.Pattern[str]:
    """Not in the name of a tag or a label."""
    return re.compile(rf"(?<![\w.<\\/]){re.escape(gold)}(?![\w>:]|[.,]\d)")
