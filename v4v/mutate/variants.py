"""Small edits to an answer, of any shape.

A search draws them as numbers, so that one draw fits every answer.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from v4v.operators.answers import tree

_TOKEN = re.compile(r"[0-9]+|[^\W\d]+|\s+|.", re.DOTALL)
_ODD = (
    "",
    " ",
    "\n",
    "0",
    "-",
    ".",
    ",",
    "'",
    '"',
    "X",
    "_",
    "/",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "1e9",
    ".0",
    "00001",
)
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
        at, old = places[step.place % len(places)]
        if not at and len(places) > 1 and step.way % 4:
            at, old = places[1 + step.word % (len(places) - 1)]
        new = _edited(old, step, words[step.word % len(words)] if words else "")
        if at or (new is not tree.REMOVE and type(new) is type(old)):
            value = tree.put(value, at, new)
    return value


def _edited(old: Any, step: Step, word: Any) -> Any:
    way, kind = divmod(step.way, 8)
    if isinstance(old, str) and (kind > 2 or len(old) > 30):
        return _text(old, step, str(word))
    if kind == 0:
        return tree.REMOVE
    if kind == 1:
        return word
    if kind == 2:
        return (*_EMPTY, [old], str(old))[way % (len(_EMPTY) + 2)]
    if isinstance(old, bool):
        return (not old, int(old))[way % 2]
    if isinstance(old, int | float):
        others = (old + 1, old - 1, -old, old * 10, old + 10.0 ** -(step.word % 12), float(old), old // 1)
        return others[way % len(others)]
    if isinstance(old, list):
        return (old[::-1], old + old[:1], [*old, word], old[1:], old[:-1], old[:1] * len(old))[way % 6]
    if isinstance(old, dict) and old:
        name = list(old)[step.word % len(old)]
        renamed = {str(word) if key == name else key: item for key, item in old.items()}
        return (renamed, {**old, str(word): old[name]}, dict(reversed(old.items())))[way % 3]
    return word


def _text(text: str, step: Step, word: str) -> str:
    tokens = _TOKEN.findall(text) or [""]
    # An answer is usually near the end, and the ends themselves matter.
    at = (len(tokens) - 1 - step.place // 7 % min(len(tokens), 12 if step.place % 2 else 10_000)) % len(
        tokens
    )
    token, odd = tokens[at], _ODD[step.word % len(_ODD)]
    if token.isascii() and token.isdigit() and len(token) < 30 and step.way % 3 < 2:
        # A number in the verifier's code may be a tolerance.
        off = (
            float(word) * 2
            if re.fullmatch(r"0\.[0-9]+|[0-9]e-[0-9]+", word)
            else 5 / 10 ** (1 + step.place % 9)
        )
        near = [f"{int(token) + each:.12f}".rstrip("0") for each in (off, -off, off / 4)]
        options = [str(int(token) + 1), str(int(token) - 1), *near, f"1{token}", token[:-1], token[1:]]
    else:
        options = [
            "",
            word,
            odd,
            token + odd,
            odd + token,
            token + word,
            token.swapcase(),
            token * 2,
            token[:-1],
        ]
    ends = [text + odd, odd + text, f"{text} {word}", f"{word} {text}", word, text.swapcase(), text * 2]
    choice = step.way // 3 % (len(options) + len(ends) // 2)
    if choice >= len(options):
        return ends[step.place % len(ends)]
    return "".join([*tokens[:at], options[choice], *tokens[at + 1 :]])
