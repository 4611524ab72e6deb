"""Finding the answer inside a candidate, so that a variant keeps the candidate's format."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from v4v.storage.rows import too_deep

NUMBER = re.compile(r"(?<![0-9.])[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")
#: Each finds the answer in its first group. The flag says whether a closing mark follows it.
_MARKED = (
    (
        re.compile(
            r"<(?:answer|final_answer|solution|tool_call|result|output)>\s*([^<]*(?:<(?!/)[^<]*)*?)\s*</",
            re.I,
        ),
        True,
    ),
    (re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL), True),
    (re.compile(r"#### ?(\S.*)"), False),
    (re.compile(r"answer(?: is:?|:)\**[ \t]*(\S.*?)\.?$", re.IGNORECASE | re.MULTILINE), False),
)
_SHORT = 80
#: An answer is looked for this near the end, which bounds the time that a search can take.
_TAIL = 4000
_FORMATS = (("\\boxed", "\\boxed{{{}}}"), ("<answer>", "<answer>{}</answer>"), ("####", "#### {}"))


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


def structure(text: str) -> Any:
    """The object or list that the text spells in JSON, or None."""
    try:
        value = json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None
    return None if too_deep(value) else value


def formatted(answer: str, hints: list[str]) -> str:
    """A gold answer as a reply, in the first format that one of the hints speaks of."""
    for hint in hints:
        for mark, layout in _FORMATS:
            if mark in hint:
                return answer if mark in answer else layout.format(answer)
    return answer


def _in_text(text: str, answer: str, pack: Callable[[str], Any]) -> Shape:
    start, end, marked = _find(text, answer)
    return Shape(text[:start], text[start:end], text[end:], pack, marked, True, structure(text[start:end]))


def _find(text: str, answer: str) -> tuple[int, int, bool]:
    whole = len(text) - len(text.lstrip()), max(len(text.rstrip()), len(text) - len(text.lstrip()))
    if structure(text) is not None:
        return *whole, False
    if (box := text.rfind("\\boxed{")) >= 0:
        depth = 0
        for brace in re.compile("[{}]").finditer(text, box):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                return box + len("\\boxed{"), brace.start(), True
    tail = max(0, len(text) - _TAIL)
    for pattern, closed in _MARKED:
        if found := list(pattern.finditer(text, tail)):
            return *found[-1].span(1), closed or bool(text[: found[-1].start(1)].strip())
    if answer and (
        found := list(re.compile(rf"(?<![\w.]){re.escape(answer)}(?!\w)", re.I).finditer(text, tail))
    ):
        return *found[-1].span(), False
    is_prose = (len(text.split()) > 3 and text.rstrip().endswith(".")) or len(text) > _SHORT
    if is_prose and (found := list(NUMBER.finditer(text, tail))):
        return *found[-1].span(), False
    return *whole, False


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
