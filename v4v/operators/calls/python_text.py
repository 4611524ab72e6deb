"""Calls written as Python: `[name(argument=value), ...]`."""

from __future__ import annotations

import functools
import keyword
from collections.abc import Callable, Sequence
from typing import Any

from v4v.operators.calls.key import Call


def write(
    calls: Sequence[Call], value: Callable[[Any], str] = repr, equals: str = "=", comma: str = ", "
) -> str:
    written = []
    for name, args in calls:
        arguments = [f"{argument}{equals}{value(given)}" for argument, given in args.items()]
        written.append(f"{name}({comma.join(arguments)})")
    return f"[{comma.join(written)}]"


def can_write(calls: Sequence[Call]) -> bool:
    """Not every name is a Python name: `from` is none."""
    return all(_are_names(name, *args) for name, args in calls)


@functools.lru_cache(maxsize=1024)
def _are_names(function: str, *arguments: str) -> bool:
    return all(
        word.isidentifier() and not keyword.iskeyword(word) for word in (*function.split("."), *arguments)
    )


class Verbatim(str):
    """A value that is written as this very text."""

    def __repr__(self) -> str:
        return str(self)
