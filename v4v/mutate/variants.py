"""Small edits to an answer, of any shape.

A search draws them as numbers, so that one draw fits every answer.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from v4v.operators import edits
from v4v.operators.answers import tree

_TOKEN = re.compile(r"[0-9]+|[^\W\d]+|\s+|.", re.DOTALL)
_ODD = ("", *" \n0-.,'\"X_/()[]{}", "1e9", ".0", "00001")
_TOLERANCE = re.compile(r"0\.[0-9]+|[0-9]e-[0-9]+")
_EMPTY: tuple[Any, ...] = (None, True, False, 0, 1, -1, 0.5, "", [], {})


class Step(NamedTuple):
    """Which place to edit, in which way, and with which word."""

    place: int
    way: int
    word: int


def vary(value: Any, steps: Sequence[Step], words: Sequence[Any]) -> Any:
    """`words` are values that may matter: those of the task, its schema and the verifier's code."""
    for step in steps:
        places = list(tree.places(value))
        at, old = _pick(places, step.place)
        if not at and len(places) > 1 and step.way % 4:
            at, old = _pick(places[1:], step.word)
        new = _edited(old, step, _pick(words, step.word) if words else "")
        if at or (new is not tree.REMOVE and type(new) is type(old)):
            value = tree.put(value, at, new)
    return value


def _pick(options: Sequence[Any], number: int) -> Any:
    return options[number % len(options)]


def _edited(old: Any, step: Step, word: Any) -> Any:
    """Of eight kinds of step, three remove or replace the value, and the rest edit it by its type."""
    way, kind = divmod(step.way, 8)
    if isinstance(old, str) and (kind > 2 or len(old) > 30):
        return _edited_text(old, step, str(word))
    if kind == 0:
        return tree.REMOVE
    if kind == 1:
        return word
    if kind == 2:
        return _pick([*_EMPTY, [old], str(old)], way)
    if isinstance(old, bool):
        return _pick([edits.wrong_value(old), int(old)], way)
    if isinstance(old, int | float):
        above, below = (edits.wrong_number(old, steps=steps) for steps in (1, -1))
        barely_above = old + 10.0 ** -(step.word % 12)
        return _pick([above, below, -old, old * 10, barely_above, float(old), old // 1], way)
    if isinstance(old, list):
        return _pick([old[::-1], old + old[:1], [*old, word], old[1:], old[:-1], old[:1] * len(old)], way)
    if isinstance(old, dict) and old:
        name = _pick(list(old), step.word)
        renamed = {str(word) if key == name else key: item for key, item in old.items()}
        return _pick([renamed, {**old, str(word): old[name]}, dict(reversed(old.items()))], way)
    return word


def _edited_text(text: str, step: Step, word: str) -> str:
    tokens = _TOKEN.findall(text) or [""]
    # An answer is usually near the end, so half of the steps stay among the last tokens.
    reach = min(len(tokens), 12 if step.place % 2 else 10_000)
    at = len(tokens) - 1 - step.place // 7 % reach
    token, odd = tokens[at], _pick(_ODD, step.word)
    is_number = token.isascii() and token.isdigit() and len(token) < 30
    if is_number and step.way % 3 < 2:
        other_tokens = _other_numbers(token, step, word)
    else:
        joined = [token + odd, odd + token, token + word]
        other_tokens = ["", word, odd, *joined, token.swapcase(), token * 2, token[:-1]]
    other_texts = [
        text + odd,
        odd + text,
        f"{text} {word}",
        f"{word} {text}",
        word,
        text.swapcase(),
        text * 2,
    ]
    choice = step.way // 3 % (len(other_tokens) + len(other_texts) // 2)
    if choice >= len(other_tokens):
        return str(_pick(other_texts, step.place))
    return "".join([*tokens[:at], other_tokens[choice], *tokens[at + 1 :]])


def _other_numbers(digits: str, step: Step, word: str) -> list[str]:
    number = int(digits)
    neighbours = [str(edits.wrong_number(number, steps=steps)) for steps in (1, -1)]
    # A number in the verifier's code may be a tolerance.
    offset = float(word) * 2 if _TOLERANCE.fullmatch(word) else 5 / 10 ** (1 + step.place % 9)
    close = [f"{number + each:.12f}".rstrip("0") for each in (offset, -offset, offset / 4)]
    return [*neighbours, *close, edits.with_digit_before(digits), digits[:-1], digits[1:]]
