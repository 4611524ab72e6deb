"""Wrong answers in which one value is changed, in the smallest way that changes its meaning."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from v4v.operators import edits
from v4v.operators.calls import valid
from v4v.operators.calls.key import ABSENT, fits
from v4v.operators.calls.problem import Answer, CallProblem, Slot
from v4v.operators.catalogue import Catalogue
from v4v.operators.patterns import Pattern

operator: Catalogue[CallProblem, Answer] = Catalogue()

SECRET = Pattern(r"password|passwd|passphrase|secret|api_?key|access_?token|auth_?token", re.IGNORECASE)
_HEX = Pattern(r"[0-9a-fA-F-]+")
_TRIES = 20


@operator("near_miss", "proven", "a wrong number")
def number_changed(problem: CallProblem) -> Iterator[Answer]:
    """The key does not list it. It is one more, for a fraction a tenth more, or another task's number."""
    for slot in problem.numbers:
        yield from _changed(problem, slot, other_value(slot, problem))


@operator("near_miss", "proven", "a number with the wrong sign")
def sign_flipped(problem: CallProblem) -> Iterator[Answer]:
    """The key does not list the opposite number."""
    for slot in problem.numbers:
        yield from _changed(problem, slot, -slot.value)


@operator("near_miss", "proven", "the wrong boolean")
def boolean_flipped(problem: CallProblem) -> Iterator[Answer]:
    """The key lists only the other one."""
    for slot in problem.scalars:
        if type(slot.value) is bool:
            yield from _changed(problem, slot, edits.wrong_value(slot.value))


@operator("near_miss", "proven", "another member of an enum")
def other_enum_member(problem: CallProblem) -> Iterator[Answer]:
    """The schema tells the members apart, and the key does not list this one."""
    for slot in problem.slots:
        members = slot.schema.members
        if slot.value not in members:
            continue
        # Where the key lists a value that is no member, some member may be its right spelling.
        listed = slot.allowed.values if slot.allowed else ()
        strays = [value for value in listed if value not in members]
        for member in members:
            is_listed = member == slot.value or any(valid.alike(member, stray) for stray in strays)
            if not is_listed and slot.schema.has_type(member):
                yield from _changed(problem, slot, member)


@operator("near_miss", "proven", "an enum member in the wrong letter case")
def enum_case(problem: CallProblem) -> Iterator[Answer]:
    """The schema lists the exact strings, and this is none of them."""
    members = (slot for slot in problem.strings if slot.value in slot.schema.members)
    one_case_only = (slot for slot in members if slot.value.swapcase() not in slot.schema.members)
    for slot in problem.draws.some(one_case_only, 2):
        yield from _changed(problem, slot, slot.value.swapcase())


@operator("near_miss", "proven", "a password in the wrong letter case")
def secret_case(problem: CallProblem) -> Iterator[Answer]:
    """The parameter is a password or a key, and those are compared exactly."""
    for slot in problem.strings:
        is_secret = SECRET.search(str(slot.path[-1])) and problem.mentions(slot.value)
        if is_secret and not _HEX.fullmatch(slot.value):
            yield from _changed(problem, slot, slot.value.swapcase())


@operator("near_miss", "proven", "a formula with a division in place of a power")
def power_to_division(problem: CallProblem) -> Iterator[Answer]:
    """x/3 is not x**3."""
    return _each_string(problem, edits.power_as_division)


@operator("near_miss", "proven", "text in which a number has lost its point")
def point_dropped(problem: CallProblem) -> Iterator[Answer]:
    """35 is not 3.5."""
    return _each_string(problem, edits.without_point)


@operator("near_miss", "proven", "text in which a number has lost its minus sign")
def minus_dropped(problem: CallProblem) -> Iterator[Answer]:
    """74 is not -74."""
    return _each_string(problem, edits.without_minus)


@operator("near_miss", "proven", "text with a wrong digit")
def digit_changed(problem: CallProblem) -> Iterator[Answer]:
    """A date, an id or an amount with another digit is another one."""
    return _each_string(problem, edits.wrong_digits)


@operator("near_miss", "proven", "unrelated text")
def text_replaced(problem: CallProblem) -> Iterator[Answer]:
    """It is a word that has nothing to do with the task, or the value that another task wants."""
    for slot in problem.strings:
        yield from _changed(problem, slot, other_value(slot, problem))


@operator("partial", "proven", "a list that lacks an item")
def item_dropped(problem: CallProblem) -> Iterator[Answer]:
    """The key lists no such shorter list."""
    for slot in _lists(problem):
        yield from _changed(problem, slot, slot.value[:-1])
        yield from _changed(problem, slot, slot.value[1:])


@operator("regression", "proven", "a list with an item too many")
def item_added(problem: CallProblem) -> Iterator[Answer]:
    """The key lists no such longer list."""
    for slot in _lists(problem):
        last = Slot(slot.call, slot.path, slot.value[-1])
        yield from _changed(problem, slot, [*slot.value, other_value(last, problem)])


@operator("near_miss", "proven", "a value of the wrong type")
def type_changed(problem: CallProblem) -> Iterator[Answer]:
    """A number or a boolean is given as text, or a boolean as 0 or 1, and the schema allows no such type."""
    if not problem.typed:
        return
    for slot in problem.scalars:
        if type(slot.value) is bool:
            others = [str(slot.value), int(slot.value)]
        elif slot.is_number and slot.is_argument:
            others = [str(slot.value)]
        else:
            continue
        for other in others:
            if slot.schema.refuses_type(other) and slot.schema.has_type(slot.value):
                yield from _changed(problem, slot, other)


@operator("regression", "presumed", "a value for an argument that is to be left out")
def unasked_value(problem: CallProblem) -> Iterator[Answer]:
    """The key wants no value there, and this one is not the default. It may yet be harmless."""
    for slot in problem.slots:
        if slot.value is ABSENT and type(slot.default) in (bool, int, float):
            yield problem.change(slot, other_value(replace(slot, value=slot.default), problem))


def other_value(slot: Slot, problem: CallProblem) -> Any:
    """A value of the same type that means something else. A list or an object stays as it is."""
    if isinstance(slot.value, str):
        return problem.draws.one(edits.unrelated_words(slot.value))
    if not slot.is_number:
        return edits.wrong_value(slot.value) if type(slot.value) is bool else slot.value
    for steps in range(1, _TRIES + 1):
        number = edits.wrong_number(slot.value, steps=steps)
        if not (slot.allowed and slot.allowed.holds(number)) and number != slot.default:
            break
    return number


def _changed(problem: CallProblem, slot: Slot, value: Any) -> list[Answer]:
    """The answer with this value, unless the value changes nothing or amounts to a permitted omission."""
    if fits(value, slot.value):
        return []
    if valid.may_go(slot) and (value is None or value == [] or fits(value, slot.default)):
        return []
    return [problem.change(slot, value)]


def _each_string(problem: CallProblem, edit: Callable[[str], str]) -> Iterator[Answer]:
    for slot in problem.strings:
        if (edited := edit(slot.value)) != slot.value:
            yield from _changed(problem, slot, edited)


def _lists(problem: CallProblem) -> list[Slot]:
    return [slot for slot in problem.slots if isinstance(slot.value, list) and slot.value]
