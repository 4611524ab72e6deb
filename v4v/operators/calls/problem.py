"""A tool-call task as operators see it: gold, and each place in gold that can be changed."""

from __future__ import annotations

import functools
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from v4v.operators.calls import schema as schemas
from v4v.operators.calls.key import Allowed, Call, Fields, Key
from v4v.operators.calls.schema import UNKNOWN, Schema

#: In place of a value: there is none.
ABSENT: Any = object()
Item = TypeVar("Item")


class Answer(NamedTuple):
    """`text` is set if only this very text will do. `meaning` is set if defaults make the calls mean more."""

    calls: Sequence[Call]
    note: str
    text: str | None = None
    meaning: Sequence[Call] | None = None


@dataclass(slots=True)
class Slot:
    """An argument, a field or an item. `allowed` is None for an item, and for what the key does not list."""

    call: int
    path: tuple[str | int, ...]
    value: Any
    schema: Schema
    allowed: Allowed | None = None
    required: bool = False
    default: Any = UNKNOWN

    @property
    def name(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)[1:]

    @property
    def is_number(self) -> bool:
        return type(self.value) in (int, float)


@dataclass
class Problem:
    """`tools` holds the schema of each tool's parameters.

    `write` gives calls as the text of an answer. `python` says that this text is Python, and that gold can
    be written in it. `typed` is false where every value is handed over as source text.
    """

    prompt: str
    tools: Mapping[str, Schema]
    key: Key
    rng: random.Random
    write: Callable[[Sequence[Call]], str]
    python: bool = True
    typed: bool = True

    @functools.cached_property
    def gold(self) -> list[Call]:
        return [Call(name, natural(fields, self.tools.get(name, {}))) for name, fields in self.key.calls]

    @functools.cached_property
    def slots(self) -> list[Slot]:
        """Every place, at every depth, with those that gold leaves empty."""
        return [
            slot
            for index, (name, fields) in enumerate(self.key.calls)
            for slot in _walk(index, (), self.gold[index].args, fields, self.tools.get(name, {}))
        ]

    @functools.cached_property
    def strings(self) -> list[Slot]:
        return [slot for slot in self.slots if isinstance(slot.value, str) and slot.value.strip()]

    def put(self, slot: Slot, value: Any, calls: Sequence[Call] | None = None) -> list[Call]:
        """Gold, or `calls`, with another value in one place."""
        changed = list(calls or self.gold)
        name, args = changed[slot.call]
        changed[slot.call] = Call(name, _put(args, slot.path, value))
        return changed

    def change(self, slot: Slot, value: Any) -> Answer:
        before, after = ("(left out)" if each is ABSENT else _short(each) for each in (slot.value, value))
        return Answer(self.put(slot, value), f"{slot.name}: {before} -> {after}")

    def mentions(self, value: str | float) -> bool:
        word = value if isinstance(value, str) else f"{value:g}"
        # A unit may follow its number directly, as in 5cm.
        start = r"(?<![^\W\d])(?<!\w')" if word[:1].isalpha() else r"(?<![\w.])"
        return bool(word and re.search(rf"{start}{re.escape(word)}(?!\w|\.\d)", self.prompt, re.IGNORECASE))

    def some(self, items: Iterable[Item], count: int) -> list[Item]:
        found = list(items)
        return found if len(found) <= count else self.rng.sample(found, count)


def natural(pattern: Any, schema: Schema) -> Any:
    """The value that a careful solver would give: in each place, the first that suits the schema."""
    if isinstance(pattern, Fields):
        chosen = {name: _choose(allowed, schema, name) for name, allowed in pattern.items()}
        return {n: natural(each, schemas.part(schema, n)) for n, each in chosen.items() if each is not ABSENT}
    if isinstance(pattern, list):
        return [natural(each, schemas.part(schema, 0)) for each in pattern]
    if type(pattern) is int and schemas.kind(schema) == "number":
        return float(pattern) if float(pattern) == pattern and schema.get("type") != "number" else pattern
    return pattern


def _choose(allowed: Allowed, parent: Schema, name: str) -> Any:
    schema = schemas.part(parent, name)
    may_go = allowed.optional and not schemas.requires(parent, name)
    if may_go and not schema and schemas.properties(parent):
        return ABSENT
    for suits in (schemas.conforms, schemas.has_type):
        for pattern in allowed.values:
            if suits(natural(pattern, schema), schema):
                return pattern
    return ABSENT if may_go or not allowed.values else allowed.values[0]


def _walk(call: int, path: tuple[str | int, ...], value: Any, pattern: Any, schema: Schema) -> Iterator[Slot]:
    if isinstance(pattern, Fields):
        for name in {**pattern, **schemas.properties(schema)}:
            part, allowed = schemas.part(schema, name), pattern.get(name)
            required = schemas.requires(schema, name)
            default = UNKNOWN if required else schemas.default(part)
            yield Slot(call, (*path, name), value.get(name, ABSENT), part, allowed, required, default)
            if allowed and isinstance(value.get(name), dict | list):
                yield from _walk(call, (*path, name), value[name], _choose(allowed, schema, name), part)
    elif isinstance(pattern, list):
        part = schemas.part(schema, 0)
        if "enum" in schema and "enum" not in part:
            part = {**part, "enum": schema["enum"]}
        for index, item in enumerate(value):
            yield Slot(call, (*path, index), item, part)
            yield from _walk(call, (*path, index), item, pattern[index], part)


def _put(container: Any, path: tuple[str | int, ...], value: Any) -> Any:
    copy, step = container.copy(), path[0]
    if len(path) > 1:
        copy[step] = _put(container[step], path[1:], value)
    elif value is ABSENT:
        del copy[step]
    else:
        copy[step] = value
    return copy


def _short(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:40]}...{text[-17:]}"
