"""Whether a version lies in a range as npm writes them, such as `>=24.16.0 <25 || ^26.1`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

Version = tuple[int, ...]
_Condition = tuple[Callable[[Version, Version], bool], Version]

_COMPARATOR = re.compile(
    r"(?P<sign>[<>]=?|=|\^|~>?|)v?(?P<version>[\dxX*]+(?:\.[\dxX*]+){0,2})(?:[-+][\w.+-]+)?"
)
_SPACE_AFTER_SIGN = re.compile(r"(?<=[<>=^~])\s+")
_HYPHEN_RANGE = re.compile(r"(\S+)\s+-\s+(\S+)")


def parse_version(text: str) -> Version | None:
    """The three numbers of `v22.19.0` or `1.2.3-beta`. None for a text that is no version."""
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", text.strip())
    return tuple(map(int, found.groups())) if found else None


def allows(npm_range: str, version: Version) -> bool:
    """Pre-release tags are passed over. Raises ValueError if the text is no range."""
    alternatives = [_conditions(each) for each in npm_range.split("||")]
    return any(all(holds(version, bound) for holds, bound in conditions) for conditions in alternatives)


def _conditions(alternative: str) -> list[_Condition]:
    comparators = _SPACE_AFTER_SIGN.sub("", _HYPHEN_RANGE.sub(r">=\1 <=\2", alternative)).split()
    return [condition for each in comparators for condition in _bounds(each)]


def _bounds(comparator: str) -> list[_Condition]:
    found = _COMPARATOR.fullmatch(comparator)
    if not found:
        raise ValueError(f"{comparator!r} is no version or comparison")
    sign = found["sign"]
    given = _given_numbers(found["version"])
    lowest = (*given, 0, 0, 0)[:3]
    if not given:  # `*` allows every version, so nothing is above or below it.
        return [(operator.lt, lowest)] if sign in ("<", ">") else []
    if sign == ">=":
        return [(operator.ge, lowest)]
    if sign == "<":
        return [(operator.lt, lowest)]
    if sign == ">":
        return [(operator.ge, _first_after(given))]
    if sign == "<=":
        return [(operator.lt, _first_after(given))]
    return [(operator.ge, lowest), (operator.lt, _first_after(_fixed_numbers(sign, given)))]


def _given_numbers(version: str) -> Version:
    """The numbers before the first wildcard: `18.x` and `18` both give (18,)."""
    before_wildcard = re.split(r"[xX*]", version)[0]
    return tuple(int(number) for number in before_wildcard.split(".") if number)


def _fixed_numbers(sign: str, given: Version) -> Version:
    """The numbers that every allowed version starts with."""
    if sign.startswith("~"):
        return given[:2]
    if sign == "^":
        for place, number in enumerate(given):
            if number:
                return given[: place + 1]
    return given


def _first_after(start: Version) -> Version:
    """The lowest version above all that begin with these numbers."""
    return (*start[:-1], start[-1] + 1, 0, 0)[:3]
