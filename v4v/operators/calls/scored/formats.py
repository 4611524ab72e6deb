"""The formats of dates and times that a description states, such as "YYYY-MM-DD"."""

from __future__ import annotations

import functools
import re
from typing import Any

from v4v.operators.patterns import Pattern

_PART = r"(?:y{2,4}|mm|dd|hh|ss)"
_FORMAT = Pattern(rf"(?<![a-z]){_PART}(?:[-/.:T ]{_PART})+(?![a-y])", re.IGNORECASE)
_ISO = Pattern(r"ISO[- ]?8601", re.IGNORECASE)
#: A moment or a duration.
_ISO_VALUE = r"\d{4}-\d\d-\d\d(?:T[\d:.+-]+)?|P[\dTYMWDHS]+"
#: A minute is written as a month is, and has a colon before it.
_DIGITS = {
    ":mm": r":[0-5]\d",
    "yyyy": r"\d{4}",
    "yyy": r"\d{4}",
    "yy": r"\d\d",
    "mm": "(?:0[1-9]|1[0-2])",
    "dd": r"(?:0[1-9]|[12]\d|3[01])",
    "hh": r"\d\d",
    "ss": r"[0-5]\d",
}
_TOKEN = Pattern("|".join([*_DIGITS, "."]))


def breaks_format(value: Any, description: str) -> bool:
    """A range may have the format twice. A word that the description offers, such as "today", breaks none."""
    stated = _stated(description)
    if not stated or not isinstance(value, str) or (value.isalpha() and value in description):
        return False
    rest, found = stated.subn("", value)
    return not found or any(map(str.isdigit, rest))


@functools.lru_cache(maxsize=4096)
def _stated(description: str) -> re.Pattern[str] | None:
    written = sorted(_FORMAT.findall(description), key=len, reverse=True)
    patterns = [
        "".join(_DIGITS.get(token) or re.escape(token.upper()) for token in _TOKEN.findall(each.lower()))
        for each in written
    ]
    if _ISO.search(description):
        patterns.insert(0, _ISO_VALUE)
    return re.compile("|".join(patterns)) if patterns else None
