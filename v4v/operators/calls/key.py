"""A key for tool calls, and whether it allows an answer. Labels are proven here, not by the verifier."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

#: In place of a value: there is none.
ABSENT: Any = object()


class Call(NamedTuple):
    name: str
    args: dict[str, Any]


def as_json(calls: Sequence[Call]) -> list[dict[str, Any]]:
    """Calls as payloads hold them: `[{name: arguments}, ...]`."""
    return [{name: args} for name, args in calls]


@dataclass(frozen=True, slots=True)
class Allowed:
    """What may stand in one place. A value is a JSON scalar, `Fields`, or a list of values."""

    values: tuple[Any, ...]
    optional: bool = False

    def holds(self, value: Any) -> bool:
        # Most places allow one value, and every case of a suite is checked here.
        if len(self.values) == 1:
            return fits(value, self.values[0])
        return any(fits(value, pattern) for pattern in self.values)


class Fields(dict[str, Allowed]):
    """What is allowed for each argument of a call, or for each field of an object."""


def exactly(value: Any) -> Any:
    """The pattern that allows this value and no other."""
    if isinstance(value, dict):
        return Fields({name: Allowed((exactly(each),)) for name, each in value.items()})
    return [exactly(item) for item in value] if isinstance(value, list) else value


def fits(value: Any, pattern: Any) -> bool:
    """Exact, except that 2 is 2.0. True is not 1."""
    if value is pattern:
        return True
    if isinstance(pattern, Fields):
        return isinstance(value, dict) and _fields_fit(value, pattern)
    if isinstance(pattern, list):
        return isinstance(value, list) and len(value) == len(pattern) and all(map(fits, value, pattern))
    return bool(value == pattern) and isinstance(value, bool) == isinstance(pattern, bool)


def _fields_fit(given: dict[str, Any], fields: Fields) -> bool:
    if not given.keys() <= fields.keys():
        return False
    for name, allowed in fields.items():
        is_right = allowed.holds(given[name]) if name in given else allowed.optional
        if not is_right:
            return False
    return True


class ExpectedCall(NamedTuple):
    name: str
    fields: Fields

    def admits(self, call: Call) -> bool:
        return call.name == self.name and _fields_fit(call.args, self.fields)


@dataclass(frozen=True)
class Key:
    """The calls that are expected, in any order."""

    calls: Sequence[ExpectedCall]

    def allows(self, calls: Sequence[Call]) -> bool:
        """Whether calls and expectations can be paired off, by any pairing."""
        if len(calls) != len(self.calls):
            return False
        if len(calls) == 1:
            return self.calls[0].admits(calls[0])
        partner: dict[int, Call] = {}

        def place(call: Call, tried: set[int]) -> bool:
            for index, expected in enumerate(self.calls):
                if index not in tried and expected.admits(call):
                    tried.add(index)
                    if index not in partner or place(partner[index], tried):
                        partner[index] = call
                        return True
            return False

        return all(place(call, set()) for call in calls)

    def every_answer(self, limit: int) -> Iterator[list[Call]]:
        choices = [[Call(name, args) for args in _instances(fields, limit)] for name, fields in self.calls]
        return map(list, itertools.islice(itertools.product(*choices), limit))


def _instances(pattern: Any, limit: int) -> list[Any]:
    if isinstance(pattern, Fields):
        choices = [_choices(allowed, limit) for allowed in pattern.values()]
        rows = itertools.islice(itertools.product(*choices), limit)
        return [{n: v for n, v in zip(pattern, row, strict=True) if v is not ABSENT} for row in rows]
    if isinstance(pattern, list):
        rows = itertools.islice(itertools.product(*(_instances(each, limit) for each in pattern)), limit)
        return [list(row) for row in rows]
    return [pattern]


def _choices(allowed: Allowed, limit: int) -> list[Any]:
    values = [value for each in allowed.values for value in _instances(each, limit)]
    return [*values, ABSENT] if allowed.optional else values
