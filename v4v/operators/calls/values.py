"""Wrong answers in which one value is changed, in the smallest way that changes its meaning."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from v4v.operators.calls import schema, valid
from v4v.operators.calls.key import fits
from v4v.operators.calls.problem import ABSENT, Answer, Problem, Slot
from v4v.operators.catalogue import Catalogue

operator: Catalogue[Problem, Answer] = Catalogue()

_WORDS = ("walnut", "gasket", "heron", "trombone", "lichen", "quarry", "thimble", "sextant")
_SECRET = re.compile(r"password|passwd|passphrase|secret|api_?key|access_?token|auth_?token", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-fA-F-]+")
_POWER = re.compile(r"(?<=[\w)])(\*\*|\^)(?=[2-9]\b)")
_POINT = re.compile(r"(?<=[1-9])\.(?=\d*[1-9])")
_MINUS = re.compile(r"(?:^|(?<=[,(\[=])|(?<=[,=] ))-(?=\d*\.?\d*[1-9])")
_DIGIT = re.compile(r"[0-9](?=[^0-9]*$)")


@operator("near_miss", "proven", "a wrong number")
def number_changed(problem: Problem) -> Iterator[Answer]:
    """It is the next number that the key does not list: one more, or for a fraction a tenth more."""
    return _changes(problem, ((slot, other_value(slot, problem)) for slot in problem.slots if slot.is_number))


@operator("near_miss", "proven", "a number with the wrong sign")
def sign_flipped(problem: Problem) -> Iterator[Answer]:
    """The key does not list the opposite number."""
    return _changes(problem, ((slot, -slot.value) for slot in problem.slots if slot.is_number and slot.value))


@operator("near_miss", "proven", "the wrong boolean")
def boolean_flipped(problem: Problem) -> Iterator[Answer]:
    """The key lists only the other one."""
    return _changes(problem, ((slot, not slot.value) for slot in problem.slots if type(slot.value) is bool))


@operator("near_miss", "proven", "another member of an enum")
def other_enum_member(problem: Problem) -> Iterator[Answer]:
    """The schema tells the members apart, and the key does not list this one."""
    for slot in problem.slots:
        members = schema.members(slot.schema)
        # Where the key's value is no member, some member may be its right spelling.
        if slot.value in members:
            strays = [
                value for value in (slot.allowed.values if slot.allowed else ()) if value not in members
            ]
            others = (m for m in members if schema.has_type(m, slot.schema))
            yield from _changes(
                problem, ((slot, m) for m in others if not any(valid.alike(m, s) for s in strays))
            )


@operator("near_miss", "proven", "an enum member in the wrong letter case")
def enum_case(problem: Problem) -> Iterator[Answer]:
    """The schema lists the exact strings, and this is none of them."""
    slots = (slot for slot in problem.strings if slot.value in schema.members(slot.schema))
    changed = ((slot, slot.value.swapcase()) for slot in slots)
    return _changes(
        problem, problem.some(((s, v) for s, v in changed if v not in schema.members(s.schema)), 2)
    )


@operator("near_miss", "proven", "a password in the wrong letter case")
def secret_case(problem: Problem) -> Iterator[Answer]:
    """The parameter is a password or a key, and those are compared exactly."""
    slots = (
        slot
        for slot in problem.strings
        if _SECRET.search(str(slot.path[-1])) and problem.mentions(slot.value)
    )
    return _changes(
        problem, ((slot, slot.value.swapcase()) for slot in slots if not _HEX.fullmatch(slot.value))
    )


@operator("near_miss", "proven", "a formula with a division in place of a power")
def power_to_division(problem: Problem) -> Iterator[Answer]:
    """x/3 is not x**3."""
    return _substituted(problem, _POWER, "/")


@operator("near_miss", "proven", "text in which a number has lost its point")
def point_dropped(problem: Problem) -> Iterator[Answer]:
    """35 is not 3.5."""
    return _substituted(problem, _POINT, "")


@operator("near_miss", "proven", "text in which a number has lost its minus sign")
def minus_dropped(problem: Problem) -> Iterator[Answer]:
    """74 is not -74."""
    return _substituted(problem, _MINUS, "")


@operator("near_miss", "proven", "text with a wrong digit")
def digit_changed(problem: Problem) -> Iterator[Answer]:
    """A date, an id or an amount with another digit is another one."""
    changed = ((slot, _DIGIT.sub(lambda m: str(int(m[0]) % 9 + 1), slot.value)) for slot in problem.strings)
    return _changes(problem, changed)


@operator("near_miss", "proven", "unrelated text")
def text_replaced(problem: Problem) -> Iterator[Answer]:
    """The word has nothing to do with the task."""
    return _changes(problem, ((slot, other_value(slot, problem)) for slot in problem.strings))


@operator("partial", "proven", "a list that lacks an item")
def item_dropped(problem: Problem) -> Iterator[Answer]:
    """The key lists no such shorter list."""
    for slot in _lists(problem):
        yield from _changes(problem, [(slot, slot.value[:-1]), (slot, slot.value[1:])])


@operator("regression", "proven", "a list with an item too many")
def item_added(problem: Problem) -> Iterator[Answer]:
    """The key lists no such longer list."""
    for slot in _lists(problem):
        last = Slot(slot.call, slot.path, slot.value[-1], {})
        yield from _changes(problem, [(slot, [*slot.value, other_value(last, problem)])])


@operator("near_miss", "proven", "a value of the wrong type")
def type_changed(problem: Problem) -> Iterator[Answer]:
    """The schema wants a number or a boolean, and gets its text; or it wants a boolean, and gets 0 or 1."""
    for slot in problem.slots if problem.typed else ():
        if schema.kind(slot.schema) in ("integer", "number", "boolean") and schema.has_type(
            slot.value, slot.schema
        ):
            others = [str(slot.value), int(slot.value)] if type(slot.value) is bool else [str(slot.value)]
            if len(slot.path) == 1 or type(slot.value) is bool:
                yield from _changes(problem, ((slot, other) for other in others))


@operator("regression", "presumed", "a value for an argument that is to be left out")
def unasked_value(problem: Problem) -> Iterator[Answer]:
    """The key wants no value there, and this one is not the default. It may yet be harmless."""
    for slot in problem.slots:
        if slot.value is ABSENT and type(slot.default) in (bool, int, float):
            asked = Slot(slot.call, slot.path, slot.default, slot.schema, slot.allowed)
            yield problem.change(slot, other_value(asked, problem))


def other_value(slot: Slot, problem: Problem) -> Any:
    """A value of the same type that means something else."""
    value = slot.value
    if type(value) is bool:
        return not value
    if slot.is_number:
        for _ in range(20):
            value = (
                value + 1
                if value == math.floor(value) and abs(value) < 1e15
                else float(f"{value * 1.1:.12g}")
            )
            if not (slot.allowed and slot.allowed.holds(value)) and value != slot.default:
                break
        return value
    return problem.rng.choice(_WORDS) if isinstance(value, str) else value


def _changes(problem: Problem, changes: Iterable[tuple[Slot, Any]]) -> Iterator[Answer]:
    for slot, value in changes:
        as_if_left_out = valid.may_go(slot) and (fits(value, slot.default) or value == [])
        if not as_if_left_out and not fits(value, slot.value):
            yield problem.change(slot, value)


def _substituted(problem: Problem, pattern: re.Pattern[str], new: str) -> Iterator[Answer]:
    return _changes(problem, ((slot, pattern.sub(new, slot.value, 1)) for slot in problem.strings))


def _lists(problem: Problem) -> list[Slot]:
    return [slot for slot in problem.slots if isinstance(slot.value, list) and slot.value]
