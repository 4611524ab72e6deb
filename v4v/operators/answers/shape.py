"""Finding the answer inside a candidate, so that a variant keeps the candidate's format."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from v4v.operators.edits import NUMBER
from v4v.operators.patterns import Pattern
from v4v.storage.rows import too_deep


class _Mark(NamedTuple):
    """`pattern` finds the answer in its first group. `closed` says that a closing mark follows it."""

    pattern: Pattern
    closed: bool


class _Span(NamedTuple):
    start: int
    end: int
    marked: bool = False


_TAGS = "answer|final_answer|solution|tool_call|result|output"
_MARKS = (
    _Mark(Pattern(rf"<(?:{_TAGS})>\s*([^<]*(?:<(?!/)[^<]*)*?)\s*</", re.IGNORECASE), closed=True),
    _Mark(Pattern(r"```\w*\n(.*?)\n?```", re.DOTALL), closed=True),
    _Mark(Pattern(r"#### ?(\S.*)"), closed=False),
    _Mark(Pattern(r"answer(?: is:?|:)\**[ \t]*(\S.*?)\.?$", re.IGNORECASE | re.MULTILINE), closed=False),
)
_BOX = "\\boxed{"
_SHORT = 80
#: An answer is looked for this near the end, which bounds the time that a search can take.
_TAIL = 4000


@dataclass(frozen=True)
class Shape:
    """A candidate is `pack(before + core + after)`. `core` is the answer itself; `data` is its value if it is
    JSON.

    `marked` says that tags or the like set the answer off. `textual` is false if the candidate is itself
    JSON.
    """

    before: str
    core: str
    after: str
    pack: Callable[[str], Any]
    marked: bool = False
    textual: bool = True
    data: Any = None

    @property
    def text(self) -> str:
        return self.before + self.core + self.after

    def with_core(self, core: str) -> Any:
        return self.pack(self.before + core + self.after)

    def with_data(self, data: Any) -> Any:
        return self.with_core(json.dumps(data, ensure_ascii=False))


def shape_of(candidate: Any, answer: str = "") -> Shape:
    """`answer` is the task's gold answer, if that is known."""
    if isinstance(candidate, str):
        return _in_text(candidate, answer, str)
    last = candidate[-1] if isinstance(candidate, list) and candidate else candidate
    if (
        isinstance(last, dict)
        and "role" in last
        and isinstance(last.get("content"), str)
        and not last.get("tool_calls")
    ):

        def as_message(text: str) -> Any:
            return (
                {**last, "content": text}
                if last is candidate
                else [*candidate[:-1], {**last, "content": text}]
            )

        return _in_text(last["content"], answer, as_message)
    data = candidate if isinstance(candidate, dict | list) else None
    return Shape("", json.dumps(candidate, ensure_ascii=False), "", _value, textual=False, data=data)


def text_of(candidate: Any) -> str:
    """The `text` of its shape, with no search for the answer if it is text already."""
    return candidate if isinstance(candidate, str) else shape_of(candidate).text


def structure(text: str) -> Any:
    """The object or list that the text spells in JSON, or None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return None if too_deep(value) else value


def _in_text(text: str, answer: str, pack: Callable[[str], Any]) -> Shape:
    start, end, marked = _find(text, answer)
    return Shape(text[:start], text[start:end], text[end:], pack, marked, True, structure(text[start:end]))


def _find(text: str, answer: str) -> _Span:
    start = len(text) - len(text.lstrip())
    whole = _Span(start, start + len(text.strip()))
    if structure(text) is not None:
        return whole
    tail = max(0, len(text) - _TAIL)
    if marked := _boxed(text) or _marked(text, tail):
        return _narrowed(text, marked, answer)
    return _unmarked(text, tail, answer) or whole


def _narrowed(text: str, span: _Span, answer: str) -> _Span:
    """White space inside the marks is no part of the answer, nor are brackets that the gold answer lacks."""
    inside = text[span.start : span.end]
    core = inside.strip()
    if answer and core != answer and core.strip("()[]*$") == answer:
        start = span.start + inside.index(answer)
        return _Span(start, start + len(answer))
    start = span.start + len(inside) - len(inside.lstrip())
    return _Span(start, start + len(core), span.marked)


def _boxed(text: str) -> _Span | None:
    box = text.rfind(_BOX)
    if box < 0:
        return None
    depth = 0
    for brace in re.compile("[{}]").finditer(text, box):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return _Span(box + len(_BOX), brace.start(), marked=True)
    return None


def _marked(text: str, tail: int) -> _Span | None:
    for pattern, closed in _MARKS:
        if found := list(pattern.finditer(text, tail)):
            start, end = found[-1].span(1)
            return _Span(start, end, marked=closed or bool(text[:start].strip()))
    return None


def _unmarked(text: str, tail: int, answer: str) -> _Span | None:
    """The last mention of the gold answer, or else the last number in prose."""
    mention = rf"(?<![\w.]){re.escape(answer)}(?!\w)"
    found = list(re.compile(mention, re.IGNORECASE).finditer(text, tail)) if answer else []
    is_prose = (len(text.split()) > 3 and text.rstrip().endswith(".")) or len(text) > _SHORT
    if not found and is_prose:
        found = list(NUMBER.finditer(text, tail))
    return _Span(*found[-1].span()) if found else None


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
