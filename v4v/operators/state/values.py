"""Other plausible values for an argument, drawn from the world where it has any."""

from __future__ import annotations

import contextlib
import datetime
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.operators.state.problem import Problem

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LONGEST = 80


class Values:
    """The short strings that gold's calls saw and that the world holds, by the field that they stand in."""

    def __init__(self, problem: Problem) -> None:
        self._fields: dict[str, dict[str, None]] = {}
        played = problem.play(problem.gold)
        for seen in ([result.output for result in played.results], played.before, problem.world):
            self._gather(seen, "")
        self._gather(problem.play([]).state, "")

    def others(self, value: Any, name: str, schema: Mapping[str, Any]) -> Iterator[Any]:
        """Values of the same type that mean something else, the most plausible first."""
        if members := schema.get("enum") or _quoted(value, schema):
            yield from (member for member in members if member != value)
        elif isinstance(value, bool):
            yield not value
        elif isinstance(value, int | float):
            # Far enough to be outside any tolerance for rounding.
            step = max(1, int(abs(value)) // 4)
            yield from (round(value + step, 6), round(value - step, 6))
        elif isinstance(value, str):
            yield from self._strings(value, name)
        elif isinstance(value, list) and value:
            items = schema.get("items")
            inner = self.others(value[-1], name, items if isinstance(items, Mapping) else {})
            yield from ([*value[:-1], other] for other in inner if other not in value)
            yield value[:-1]
        elif isinstance(value, dict):
            fields = [[{**value, k: new} for new in self.others(v, k, {})] for k, v in value.items()]
            yield from (each[rank] for rank in range(3) for each in fields if rank < len(each))

    def _strings(self, value: str, name: str) -> list[str]:
        if _DATE.match(value):
            with contextlib.suppress(ValueError, OverflowError):
                day = datetime.date.fromisoformat(value[:10])
                return [f"{day + datetime.timedelta(days)}{value[10:]}" for days in (1, -1)]
        fields = [seen for field, seen in self._fields.items() if value in seen or field == name]
        kin = [other for seen in fields for other in seen]
        alike = [other for other in kin if _shape(other) == _shape(value)]
        folded = value.casefold()
        found = [
            o for o in dict.fromkeys(alike + kin) if folded not in o.casefold() and o.casefold() not in folded
        ]
        return [*found[:5], _made_up(value)]

    def _gather(self, value: Any, field: str) -> None:
        if isinstance(value, str) and value.startswith(("{", "[")):
            with contextlib.suppress(ValueError):
                value = json.loads(value)
        if isinstance(value, dict):
            for name, inner in value.items():
                # A table's keys are values too; a record's are not.
                if isinstance(inner, dict) and not re.fullmatch(r"[a-z_]+", name):
                    self._gather(name, f"{field} keys")
                self._gather(inner, name)
        elif isinstance(value, list):
            for inner in value:
                self._gather(inner, field)
        elif isinstance(value, str) and field and 0 < len(value) <= _LONGEST:
            self._fields.setdefault(field, {})[value] = None


def _quoted(value: Any, schema: Mapping[str, Any]) -> list[str]:
    """The choices that a description lists in quotes, if the value is one of them."""
    choices = re.findall(r"(?<!\w)'([^']+)'", str(schema.get("description", "")))
    return choices if value in choices and len(choices) > 1 else []


def _shape(text: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", text))


def _made_up(text: str) -> str:
    if len(text) <= _LONGEST and re.search(r"\d", text):
        return re.sub(r"\d", lambda digit: str((int(digit[0]) + 3) % 10), text)
    return "nobody@example.org" if re.fullmatch(r"\S+@\S+", text) else "Quillon"
