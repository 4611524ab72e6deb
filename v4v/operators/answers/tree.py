"""Places inside a JSON value. Text that spells an object, as a tool call's arguments do, is opened too."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from v4v.operators.answers.shape import structure

Place = tuple[str | int, ...]
#: In place of a value: take it out.
REMOVE: Any = object()


class Part(NamedTuple):
    place: Place
    value: Any


def places(value: Any, at: Place = ()) -> Iterator[Part]:
    """Every place with its value, a container before its content."""
    if isinstance(value, str) and (inner := structure(value)):
        value = inner
    yield Part(at, value)
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*at, step))


def leaves(value: Any) -> list[Part]:
    return [part for part in places(value) if part.place and not isinstance(part.value, dict | list)]


def put(value: Any, at: Place, new: Any) -> Any:
    """A copy with `new` in that place."""
    if isinstance(value, str) and (inner := structure(value)):
        return json.dumps(put(inner, at, new), ensure_ascii=False)
    if not at:
        return new
    copy = value.copy()
    if new is REMOVE and len(at) == 1:
        del copy[at[0]]
    else:
        copy[at[0]] = put(value[at[0]], at[1:], new)
    return copy


def name_of(at: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in at).removeprefix(".")
