"""V4V's own comparison of end states. A state is held as its changes from the initial one."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

ABSENT = "(absent)"
#: The old and the new value at each path. Lists are compared whole.
Changes = dict[tuple[str, ...], tuple[Any, Any]]


def changes(before: Any, after: Any, path: tuple[str, ...] = ()) -> Changes:
    if before == after:
        return {}
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {path: (before, after)}
    found: Changes = {}
    for name in sorted({*before, *after}):
        found |= changes(before.get(name, ABSENT), after.get(name, ABSENT), (*path, name))
    return found


def essence(found: Changes, incidental: Collection[str] = ()) -> dict[tuple[str, ...], str]:
    """The new values, without list order and incidental fields."""
    kept = {path: pair for path, pair in found.items() if not any(name in incidental for name in path)}
    plain = {path: [_plain(value, incidental) for value in pair] for path, pair in kept.items()}
    return {path: new for path, (old, new) in plain.items() if old != new}


def difference(gold: Changes, other: Changes, incidental: Collection[str] = ()) -> str:
    """Where `other` ends unlike gold, in a line. What matters comes first."""
    ours, theirs = essence(gold, incidental), essence(other, incidental)
    paths = [path for path in sorted({*gold, *other}) if gold.get(path) != other.get(path)]
    paths = [path for path in paths if ours.get(path) != theirs.get(path)] or paths
    places = []
    for path in paths[:2]:
        initial = (gold.get(path) or other[path])[0]
        wanted, found = (side[path][1] if path in side else initial for side in (gold, other))
        places.append(_place(path, wanted, found))
    return "; ".join(places) + (f"; and {len(paths) - 2} more" if len(paths) > 2 else "")


def _place(path: tuple[str, ...], wanted: Any, found: Any) -> str:
    if isinstance(wanted, dict) and isinstance(found, dict) and wanted != found:
        inner, pair = next(iter(changes(wanted, found, path).items()))
        return _place(inner, *pair)
    if isinstance(wanted, list) and isinstance(found, list) and wanted != found:
        if _plain(wanted, ()) == _plain(found, ()):
            return f"{'.'.join(path)} is in another order"
        pairs = enumerate(zip([*wanted, ABSENT], [*found, ABSENT], strict=False))
        index, pair = next(((i, pair) for i, pair in pairs if pair[0] != pair[1]), (0, (wanted, ABSENT)))
        return _place((*path, str(index)), *pair)
    return f"{'.'.join(path) or 'the state'} is {brief(found)}, not {brief(wanted)}"


def brief(value: Any) -> str:
    text = "absent" if value == ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 70 else f"{text[:67]}..."


def _plain(value: Any, incidental: Collection[str]) -> str:
    if isinstance(value, dict):
        fields = (f"{k!r}:{_plain(v, incidental)}" for k, v in value.items() if k not in incidental)
        return "{" + ",".join(sorted(fields)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted(_plain(each, incidental) for each in value)) + "]"
    # Sums made in another order differ in their last bits.
    return repr(round(float(value), 6) + 0.0) if type(value) is float else _whole(value)


def _whole(value: Any) -> str:
    return f"{value}.0" if type(value) is int else repr(value)
