"""Whether two results are alike. They differ only if even a lenient grader must tell them apart."""

from __future__ import annotations

import json
import math
from typing import Any

from v4v.operators.code.suites import decoded
from v4v.operators.patterns import Pattern

_WHOLE = Pattern(r"[-+]?\d{1,4000}")
_TOLERANCE = 0.01


def alike(one: Any, other: Any) -> bool:
    """Letter case, spacing, the type of a sequence and a hundredth of a float make no difference."""
    if isinstance(one, str) and isinstance(other, str):
        return one == other or alike(_words(one), _words(other))
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        first, second = ({str(key): value for key, value in each.items()} for each in (one, other))
        return first.keys() == second.keys() and all(alike(first[key], second[key]) for key in first)
    if {type(one), type(other)} in ({float}, {int, float}):
        return _close(one, other)
    return bool(one == other)


def is_expected(result: Any, output: Any) -> bool:
    """Data sets give the result of a call as it is, as text, or as the only item of a list."""
    readings = [output, decoded(output)]
    readings += [each[0] for each in readings if isinstance(each, list) and len(each) == 1]
    return any(alike(result, each) for each in readings)


def same(one: Any, other: Any) -> bool:
    """Strictly: 1, 1.0 and True all differ."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _close(one: float, other: float) -> bool:
    try:
        both_nan = math.isnan(one) and math.isnan(other)
        return both_nan or math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    except OverflowError:
        return False


def _words(text: str) -> list[int | float | bytes]:
    """Other words than numbers are bytes, so that `alike` does not split them again."""
    return [_word(word) for word in text.casefold().split()]


def _word(word: str) -> int | float | bytes:
    try:
        return int(word) if _WHOLE.fullmatch(word) else float(word)
    except ValueError:
        return word.encode(errors="backslashreplace")
