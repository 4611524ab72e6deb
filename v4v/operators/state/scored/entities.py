"""The things that a world names, and which of them could be taken for which."""

from __future__ import annotations

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from v4v.operators.patterns import Pattern

#: Longer text is content, and names nothing.
_LONGEST = 60
#: In how many of the places where a value stands its record is sought.
_MENTIONS = 8
_FIELD = Pattern(r"[a-z_]+[0-9]?")
Record = Mapping[str, Any]


class _Column(NamedTuple):
    """One place in each member of one list or table."""

    collection: int
    path: tuple[str, ...]


class Mention(NamedTuple):
    """A value as text, where it stands, and the record that it is part of or is the key to."""

    text: str
    field: str
    column: _Column
    record: Record
    is_key: bool = False


class Entities:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self._by_text: dict[str, list[Mention]] = defaultdict(list)
        self._by_column: dict[_Column, dict[str, None]] = defaultdict(dict)
        self._by_field: dict[str, dict[str, None]] = defaultdict(dict)
        self._collections = 0

    def read(self, seen: Any) -> None:
        """Take in a state or a result, as JSON or as its text."""
        if isinstance(seen, str):
            with contextlib.suppress(ValueError):
                seen = json.loads(seen)
        self._walk(seen, "", self._new_column(), {})

    def mentions(self, value: Any) -> list[Mention]:
        return self._by_text.get(str(value), [])

    def beside(self, value: Any) -> list[str]:
        """What stands in the value's place in the other members of a list or table."""
        columns = (self._by_column[mention.column] for mention in self.mentions(value))
        return list(dict.fromkeys(text for column in columns for text in column))

    def alike(self, value: Any, field: str) -> list[str]:
        """What stands anywhere in a field of this name, or of the name of one that holds the value."""
        fields = dict.fromkeys([field, *(mention.field for mention in self.mentions(value))])
        return list(dict.fromkeys(text for name in fields if name for text in self._by_field.get(name, ())))

    def counterparts(self, old: Any, new: Any) -> list[dict[Any, Any]]:
        """For a record of `old` and one of `new`: each value of the first, with that in its place there."""
        return [
            dict(_paired(ours.record, theirs.record))
            for ours in self.mentions(old)[:_MENTIONS]
            for theirs in self.mentions(new)[:_MENTIONS]
            if ours.field == theirs.field
        ]

    def _new_column(self) -> _Column:
        self._collections += 1
        return _Column(self._collections, ())

    def _walk(self, value: Any, field: str, column: _Column, record: Record) -> None:
        if isinstance(value, list):
            members = self._new_column()
            for member in value:
                self._walk(member, field, members, {})
        elif isinstance(value, dict) and _is_table(value):
            keys, members = self._new_column(), self._new_column()
            for key, member in value.items():
                self._add(Mention(key, field, keys, member if isinstance(member, dict) else {}, is_key=True))
                self._walk(member, field, members, {})
        elif isinstance(value, dict):
            self.records.append(value)
            for name, inner in value.items():
                self._walk(inner, name, column._replace(path=(*column.path, name)), value)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            self._add(Mention(str(value), field, column, record))

    def _add(self, mention: Mention) -> None:
        if 0 < len(mention.text) <= _LONGEST:
            self._by_text[mention.text].append(mention)
            self._by_column[mention.column][mention.text] = None
            self._by_field[mention.field][mention.text] = None


def _is_table(value: Record) -> bool:
    """Whether its keys name things, and not fields."""
    if value and all(isinstance(member, dict) for member in value.values()):
        shared = set.intersection(*(set(member) for member in value.values()))
        if shared and len(value) > 1:
            return True
    # Names in camel case are fields too, unless they are capitalised.
    fields = sum(bool(_FIELD.fullmatch(key.lower())) and not key[0].isupper() for key in value)
    return 2 * fields < len(value)


def _paired(ours: Any, theirs: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in ours:
            yield from _paired(ours[name], theirs.get(name))
    elif isinstance(ours, list) and isinstance(theirs, list) and theirs:
        for index, member in enumerate(ours):
            yield from _paired(member, theirs[index % len(theirs)])
    elif type(ours) is type(theirs) and type(ours) in (str, float) and len(str(theirs)) <= _LONGEST:
        yield ours, theirs
