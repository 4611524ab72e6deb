"""Dates and times in ISO form, moved by a little."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from v4v.operators.patterns import Pattern

_MOMENT = Pattern(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_DATE_LENGTH = len("2024-05-19")


def read(value: Any) -> datetime | None:
    if not (isinstance(value, str) and _MOMENT.fullmatch(value)):
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    # The first and the last year stand for "always" and "never".
    return moment if datetime.min.year < moment.year < datetime.max.year else None


def moved(text: str, by: timedelta) -> str:
    """In the form that it had."""
    separator = text[_DATE_LENGTH : _DATE_LENGTH + 1] or " "
    return (datetime.fromisoformat(text) + by).isoformat(separator)[: len(text)]


def around(text: str) -> list[str]:
    steps = [timedelta(days=days) for days in (-2, -1, 1, 2)]
    if len(text) > _DATE_LENGTH:
        steps += [timedelta(hours=hours) for hours in (-2, -1, 1, 2)]
    return [moved(text, step) for step in steps]
