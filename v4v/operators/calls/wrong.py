"""Wrong answers in which calls or arguments are missing, added or misplaced."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from v4v.operators.calls import schema, valid
from v4v.operators.calls.key import Call
from v4v.operators.calls.problem import ABSENT, Answer, Problem, Slot
from v4v.operators.calls.schema import UNKNOWN
from v4v.operators.catalogue import Catalogue

operator: Catalogue[Problem, Answer] = Catalogue()
_UNKNOWN_NAMES = ("dry_run", "callback_url", "retry_count", "trace_id", "tenant")


@operator("base", "proven", "an answer with no call")
def nothing(problem: Problem) -> Iterator[Answer]:
    """The key wants a call."""
    yield Answer([], "no calls")
    yield Answer([], "an empty reply", "")


@operator("partial", "proven", "an answer that lacks a call")
def call_missing(problem: Problem) -> Iterator[Answer]:
    """The key wants each of its calls."""
    gold = problem.gold
    for index in [*problem.some(range(len(gold) - 1), 3), len(gold) - 1] if len(gold) > 1 else ():
        yield Answer(gold[:index] + gold[index + 1 :], f"call {index + 1} left out")


@operator("regression", "proven", "a call too many")
def call_added(problem: Problem) -> Iterator[Answer]:
    """The key wants no more calls than its own."""
    other = _other_tools(problem, {call.name for call in problem.gold})[0]
    yield Answer([*problem.gold, Call(other, {})], f"{other} is called too")


@operator("regression", "proven", "a call that is made twice")
def call_repeated(problem: Problem) -> Iterator[Answer]:
    """The key wants each call once."""
    yield Answer([*problem.gold, problem.gold[-1]], "the last call is repeated")


@operator("partial", "proven", "one call made twice in place of another")
def call_copied(problem: Problem) -> Iterator[Answer]:
    """The count is right, but one of the key's calls is missing."""
    gold = problem.gold
    for lost, copied in problem.some(itertools.permutations(range(len(gold)), 2), 3):
        yield Answer(
            [*gold[:lost], gold[copied], *gold[lost + 1 :]], f"call {copied + 1} in place of {lost + 1}"
        )


@operator("near_miss", "proven", "a call of another function")
def other_function(problem: Problem) -> Iterator[Answer]:
    """The key names the function."""
    gold = problem.gold
    for index in problem.some(range(len(gold)), 2):
        name, args = gold[index]
        for other in dict.fromkeys([_other_tools(problem, {name})[0], f"{name}_v2"]):
            yield Answer([*gold[:index], Call(other, args), *gold[index + 1 :]], f"{name} -> {other}")


@operator("near_miss", "proven", "a value that belongs to another call")
def values_crossed(problem: Problem) -> Iterator[Answer]:
    """Two calls of one function trade the values of one argument, and no pairing with the key is left."""
    pairs = (
        (one, other)
        for one, other in itertools.combinations(_arguments(problem), 2)
        if one.path == other.path
        and _letters(one.value) != _letters(other.value)
        and problem.gold[one.call].name == problem.gold[other.call].name
        and not (valid.may_go(one) or valid.may_go(other))
    )
    for one, other in problem.some(pairs, 3):
        calls = problem.put(other, one.value, problem.put(one, other.value))
        if not any(len({repr(each.args) for each in both}) < len(both) for both in (calls, problem.gold)):
            yield Answer(calls, f"calls {one.call + 1} and {other.call + 1} trade their {one.name}")


@operator("partial", "proven", "a call that lacks a required argument")
def required_left_out(problem: Problem) -> Iterator[Answer]:
    """The schema requires it."""
    for slot in problem.slots:
        if slot.required and slot.value is not ABSENT:
            yield problem.change(slot, ABSENT)._replace(meaning=problem.put(slot, UNKNOWN))


@operator("partial", "proven", "a call that lacks an argument that the key wants")
def wanted_left_out(problem: Problem) -> Iterator[Answer]:
    """The key does not let it go, and no default can stand in for it."""
    return (problem.change(slot, ABSENT) for slot in problem.slots if is_wanted(slot))


@operator("near_miss", "proven", "leaving an argument to its default, which is wrong,")
def wrong_default_left_out(problem: Problem) -> Iterator[Answer]:
    """The prompt names the key's value.

    Left out, the argument gets its default: another unit or listed choice.
    """
    return _left_to_default(problem, rivals=True)


@operator("near_miss", "presumed", "leaving out a value that was asked for")
def asked_value_left_out(problem: Problem) -> Iterator[Answer]:
    """The prompt names the key's value, and the default is another. That one may be broad enough to serve."""
    return _left_to_default(problem, rivals=False)


@operator("regression", "proven", "an argument that the function does not have")
def unknown_argument(problem: Problem) -> Iterator[Answer]:
    """Neither schema nor key has it."""
    for index in problem.some(range(len(problem.gold)), 2):
        taken = {slot.path[0] for slot in problem.slots if slot.call == index}
        for name in problem.some((name for name in _UNKNOWN_NAMES if name not in taken), 1):
            yield problem.change(Slot(index, (name,), ABSENT, {}), "yes")


@operator("regression", "proven", "a field that the object does not have")
def unknown_field(problem: Problem) -> Iterator[Answer]:
    """Neither schema nor key has it."""
    for slot in problem.some((slot for slot in problem.slots if isinstance(slot.value, dict)), 4):
        taken = {*slot.value, *schema.properties(slot.schema)}
        for name in problem.some((name for name in _UNKNOWN_NAMES if name not in taken), 1):
            yield problem.change(Slot(slot.call, (*slot.path, name), ABSENT, {}), "yes")


@operator("regression", "proven", "a stray argument without a name")
def stray_positional(problem: Problem) -> Iterator[Answer]:
    """The first parameter gets a wrong value by position, beside its right one by name.

    Python refuses that.
    """
    name, args = problem.gold[0]
    first = next(iter(schema.properties(problem.tools.get(name, {}))), None)
    if problem.python and first in args:
        text = problem.write(problem.gold).replace("(", "(999, ", 1)
        yield Answer([], f"{name}(999, {first}=...)", text)


def is_wanted(slot: Slot) -> bool:
    if slot.allowed is None or slot.allowed.optional or slot.required or slot.value is ABSENT:
        return False
    if slot.default is UNKNOWN:
        return not schema.may_have_default(slot.schema)
    return not slot.allowed.holds(slot.default) and not valid.alike(slot.default, slot.value)


def _left_to_default(problem: Problem, rivals: bool) -> Iterator[Answer]:
    for slot in problem.slots:
        if valid.has_other_default(slot) and valid.asked_for(slot, problem) and _are_rivals(slot) == rivals:
            calls, note, *_ = problem.change(slot, ABSENT)
            yield Answer(
                calls, f"{note}; its default is {slot.default!r}", None, problem.put(slot, slot.default)
            )


def _are_rivals(slot: Slot) -> bool:
    """Whether value and default exclude each other."""
    name, described = str(slot.path[-1]), str(slot.schema.get("description"))
    listed = bool(schema.members(slot.schema)) or all(
        repr(v) in described for v in (slot.value, slot.default)
    )
    return listed or slot.is_number or ("unit" in name.lower() and not valid.alike(slot.default, name))


def _letters(value: object) -> str:
    return "".join(filter(str.isalnum, str(value).lower()))


def _arguments(problem: Problem) -> list[Slot]:
    return [slot for slot in problem.slots if len(slot.path) == 1 and slot.value is not ABSENT]


def _other_tools(problem: Problem, used: set[str]) -> list[str]:
    return problem.some((name for name in problem.tools if name not in used), 1) or ["delete_all_records"]
