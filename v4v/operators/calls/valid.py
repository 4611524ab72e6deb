"""Valid answers: gold, and the other routes that key and schema allow."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from v4v.operators.calls.key import ABSENT, Call
from v4v.operators.calls.problem import Answer, CallProblem, Slot, natural
from v4v.operators.catalogue import Catalogue
from v4v.operators.schemas import defaults
from v4v.operators.schemas.defaults import UNKNOWN

operator: Catalogue[CallProblem, Answer] = Catalogue()
_ORDERS = 8


class _Alternative(NamedTuple):
    """Another value that the key lists for a slot."""

    slot: Slot
    value: Any

    @property
    def suits_schema(self) -> bool:
        is_declared = self.slot.schema.declared or not self.slot.is_argument
        return is_declared and self.slot.schema.has_type(self.value)


@operator("gold", "given", "the key's own answer")
def gold(problem: CallProblem) -> Iterator[Answer]:
    """Each argument has the first value of the key that suits its schema."""
    yield Answer(problem.gold, "the key's first answer")


@operator("overstrict_trap", "proven", "another value that the key allows")
def other_allowed_value(problem: CallProblem) -> Iterator[Answer]:
    """The key lists the value, and it has the schema's type."""
    return (problem.change(each.slot, each.value) for each in _alternatives(problem) if each.suits_schema)


@operator("overstrict_trap", "presumed", "a value that the key allows and the schema does not")
def allowed_against_schema(problem: CallProblem) -> Iterator[Answer]:
    """The key lists the value, but the schema wants another type or has no such parameter."""
    for each in _alternatives(problem):
        if not each.suits_schema and not each.slot.schema.is_unreadable:
            yield problem.change(each.slot, each.value)


@operator("overstrict_trap", "proven", "leaving out an argument that the key makes optional")
def optional_left_out(problem: CallProblem) -> Iterator[Answer]:
    """Key and schema both let it go, and no known default gives it a value that the key does not allow."""
    bare = None
    for slot in problem.slots:
        if slot.value is not ABSENT and may_go(slot) and (slot.default is UNKNOWN or _default_allowed(slot)):
            yield problem.change(slot, ABSENT)
            if slot.is_argument:
                bare = problem.put(slot, ABSENT, bare)
    if bare:
        yield Answer(bare, "every optional argument left out")


@operator("overstrict_trap", "proven", "leaving an argument to its default, which is right,")
def right_default_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The schema does not require it, and its default is one that the key allows: the call is the same."""
    for slot in problem.slots:
        if slot.value is not ABSENT and not may_go(slot) and _default_allowed(slot):
            yield with_default(problem.change(slot, ABSENT), slot)


@operator("overstrict_trap", "proven", "spelling out a default that the key leaves unsaid")
def default_spelled_out(problem: CallProblem) -> Iterator[Answer]:
    """The key wants no value there, so the default applies: passing it makes the same call."""
    for slot in problem.slots:
        unvalued = slot.allowed is None or (slot.allowed.optional and not slot.allowed.values)
        if (
            slot.value is ABSENT
            and slot.default is not UNKNOWN
            and unvalued
            and not defaults.acts_if_given(slot.schema)
        ):
            yield with_default(problem.change(slot, slot.default), slot)


@operator("overstrict_trap", "presumed", "spelling out a default that the key does not list")
def unlisted_default(problem: CallProblem) -> Iterator[Answer]:
    """The key lets it be left out, but does not list its default.

    Either this is valid, or leaving it out is not.
    """
    for slot in problem.slots:
        if has_other_default(slot) and not asked_for(slot, problem):
            yield with_default(problem.change(slot, slot.default), slot)


@operator("cosmetic", "proven", "another order of the arguments")
def arguments_reordered(problem: CallProblem) -> Iterator[Answer]:
    """Arguments and fields have names, so their order means nothing."""
    calls = [Call(name, _backwards(args)) for name, args in problem.gold]
    if repr(calls) != repr(problem.gold):
        yield Answer(calls, "arguments in reverse order")


@operator("overstrict_trap", "proven", "another order of the calls")
def calls_reordered(problem: CallProblem) -> Iterator[Answer]:
    """The key's calls are parallel: none depends on another."""
    given = tuple(range(len(problem.gold)))
    others = [order for order in dict.fromkeys(_orders(given, problem)) if order != given]
    for order in others[:_ORDERS]:
        note = f"calls in the order {', '.join(str(index + 1) for index in order)}"
        yield Answer([problem.gold[index] for index in order], note)


@operator("cosmetic", "proven", "a whole number without its decimal point")
def whole_number(problem: CallProblem) -> Iterator[Answer]:
    """Where the schema wants a real number, 5 is 5.0."""
    for slot in problem.numbers if problem.typed else ():
        if type(slot.value) is float and slot.value.is_integer() and slot.schema.kind == "number":
            yield problem.change(slot, int(slot.value))


def may_go(slot: Slot) -> bool:
    """Whether key and schema both let the slot be left out."""
    return slot.allowed is not None and slot.allowed.optional and not slot.required


def has_other_default(slot: Slot) -> bool:
    """The key lists values and lets the argument go, although its default is none of them."""
    return (
        may_go(slot)
        and slot.value is not ABSENT
        and slot.default is not UNKNOWN
        and not _default_allowed(slot)
    )


def asked_for(slot: Slot, problem: CallProblem) -> bool:
    """Whether the prompt names one of the key's values, of which the default is no other spelling."""
    assert slot.allowed
    named = [value for value in slot.allowed.values if type(value) in (str, int, float)]
    return any(problem.mentions(value) for value in named) and not any(alike(slot.default, v) for v in named)


def alike(one: Any, other: Any) -> bool:
    """Text that may be the same thing, such as km and kilometres, or USA and the USA."""
    if not isinstance(one, str) or not isinstance(other, str):
        return False
    short, long = sorted(("".join(filter(str.isalnum, text.lower())) for text in (one, other)), key=len)
    letters = iter(long)
    return (len(short) > 2 and short in long) or (short[:1] == long[:1] and all(c in letters for c in short))


def _orders(given: tuple[int, ...], problem: CallProblem) -> Iterator[tuple[int, ...]]:
    """Backwards, each shift, and then every order of a few calls or some orders of many."""
    yield given[::-1]
    yield from (given[by:] + given[:by] for by in range(1, len(given)))
    if len(given) <= 3:
        yield from itertools.permutations(given)
    else:
        yield from (tuple(problem.draws.generator.sample(given, len(given))) for _ in range(_ORDERS))


def _default_allowed(slot: Slot) -> bool:
    return slot.default is not UNKNOWN and slot.allowed is not None and slot.allowed.holds(slot.default)


def with_default(answer: Answer, slot: Slot) -> Answer:
    return answer._replace(note=f"{answer.note}; its default is {slot.default!r}")


def _alternatives(problem: CallProblem) -> Iterator[_Alternative]:
    for slot in problem.slots:
        for pattern in slot.allowed.values if slot.allowed else ():
            value = natural(pattern, slot.schema)
            if value != slot.value:
                yield _Alternative(slot, value)


def _backwards(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _backwards(value[name]) for name in reversed(value)}
    return [_backwards(item) for item in value] if isinstance(value, list) else value
