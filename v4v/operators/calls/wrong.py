"""Wrong answers in which calls or arguments are missing, added or misplaced."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from v4v.operators.calls import valid
from v4v.operators.calls.key import ABSENT, Call
from v4v.operators.calls.problem import Answer, CallProblem, Slot
from v4v.operators.catalogue import Catalogue
from v4v.operators.schemas import defaults
from v4v.operators.schemas.defaults import UNKNOWN

operator: Catalogue[CallProblem, Answer] = Catalogue()
MADE_UP_TOOL = "delete_all_records"
_UNKNOWN_NAMES = ("dry_run", "callback_url", "retry_count", "trace_id", "tenant")


@operator("base", "proven", "an answer with no call")
def nothing(problem: CallProblem) -> Iterator[Answer]:
    """The key wants a call."""
    yield Answer([], "no calls")
    yield Answer([], "an empty reply", "")


@operator("partial", "proven", "an answer that lacks a call")
def call_missing(problem: CallProblem) -> Iterator[Answer]:
    """The key wants each of its calls."""
    gold = problem.gold
    last = len(gold) - 1
    if last > 0:
        for index in [*problem.draws.some(range(last), 3), last]:
            yield Answer(gold[:index] + gold[index + 1 :], f"call {index + 1} left out")


@operator("regression", "proven", "a call too many")
def call_added(problem: CallProblem) -> Iterator[Answer]:
    """The key wants no more calls than its own."""
    other = _other_tool(problem, {call.name for call in problem.gold})
    yield Answer([*problem.gold, Call(other, {})], f"{other} is called too")


@operator("regression", "proven", "a call that is made twice")
def call_repeated(problem: CallProblem) -> Iterator[Answer]:
    """The key wants each call once."""
    yield Answer([*problem.gold, problem.gold[-1]], "the last call is repeated")


@operator("partial", "proven", "one call made twice in place of another")
def call_copied(problem: CallProblem) -> Iterator[Answer]:
    """The count is right, but one of the key's calls is missing."""
    gold = problem.gold
    for lost, copied in problem.draws.some(itertools.permutations(range(len(gold)), 2), 3):
        yield Answer(
            [*gold[:lost], gold[copied], *gold[lost + 1 :]], f"call {copied + 1} in place of {lost + 1}"
        )


@operator("near_miss", "proven", "a call of another function")
def other_function(problem: CallProblem) -> Iterator[Answer]:
    """The key names the function."""
    gold = problem.gold
    for index in problem.draws.some(range(len(gold)), 2):
        name, args = gold[index]
        for other in dict.fromkeys([_other_tool(problem, {name}), f"{name}_v2"]):
            yield Answer([*gold[:index], Call(other, args), *gold[index + 1 :]], f"{name} -> {other}")


@operator("near_miss", "proven", "a value that belongs to another call")
def values_crossed(problem: CallProblem) -> Iterator[Answer]:
    """Two calls of one function trade the values of one argument, and no pairing with the key is left."""
    pairs = (
        (one, other)
        for one, other in itertools.combinations(_arguments(problem), 2)
        if one.path == other.path
        and _letters(one.value) != _letters(other.value)
        and problem.gold[one.call].name == problem.gold[other.call].name
        and not (valid.may_go(one) or valid.may_go(other))
    )
    for one, other in problem.draws.some(pairs, 3):
        calls = problem.put(other, one.value, problem.put(one, other.value))
        if _all_differ(calls) and _all_differ(problem.gold):
            yield Answer(calls, f"calls {one.call + 1} and {other.call + 1} trade their {one.name}")


@operator("partial", "proven", "a call that lacks a required argument")
def required_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The schema requires it."""
    for slot in problem.slots:
        if slot.required and slot.value is not ABSENT:
            yield problem.change(slot, ABSENT)._replace(meaning=problem.put(slot, UNKNOWN))


@operator("partial", "proven", "a call that lacks an argument that the key wants")
def wanted_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The key does not let it go, and no default can stand in for it."""
    return (problem.change(slot, ABSENT) for slot in problem.slots if is_wanted(slot))


@operator("near_miss", "proven", "leaving an argument to its default, which is wrong,")
def wrong_default_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The prompt names the key's value.

    Left out, the argument gets its default: another unit or listed choice.
    """
    return _left_to_default(problem, rivals=True)


@operator("near_miss", "presumed", "leaving out a value that was asked for")
def asked_value_left_out(problem: CallProblem) -> Iterator[Answer]:
    """The prompt names the key's value, and the default is another. That one may be broad enough to serve."""
    return _left_to_default(problem, rivals=False)


@operator("regression", "proven", "an argument that the function does not have")
def unknown_argument(problem: CallProblem) -> Iterator[Answer]:
    """Neither schema nor key has it.

    A tool is a function, which refuses an argument that it does not declare. So a schema allows more
    arguments only if it says so, as with `additionalProperties`, and then no case is made.
    """
    for index in problem.draws.some(range(len(problem.gold)), 2):
        name, args = problem.gold[index]
        yield from _unknown_part(problem, Slot(index, (), args, problem.tools.schema(name)))


@operator("regression", "proven", "a field that the object does not have")
def unknown_field(problem: CallProblem) -> Iterator[Answer]:
    """The schema lists the object's fields and does not say that there may be more, and the key lacks it.

    An object with no listed fields is a free map, and gets no case.
    """
    records = (slot for slot in problem.slots if isinstance(slot.value, dict) and slot.schema.lists_fields)
    for slot in problem.draws.some(records, 4):
        yield from _unknown_part(problem, slot)


@operator("regression", "proven", "a stray argument without a name")
def stray_positional(problem: CallProblem) -> Iterator[Answer]:
    """The first parameter gets a wrong value by position, beside its right one by name.

    Python refuses that.
    """
    name, args = problem.gold[0]
    first = next(iter(problem.tools.schema(name).fields), None)
    if problem.python and first in args:
        text = problem.write(problem.gold).replace("(", "(999, ", 1)
        yield Answer([], f"{name}(999, {first}=...)", text)


def is_wanted(slot: Slot) -> bool:
    if slot.allowed is None or slot.allowed.optional or slot.required or slot.value is ABSENT:
        return False
    if slot.default is UNKNOWN:
        return not slot.conditional and not defaults.may_have_default(slot.schema)
    return not slot.allowed.holds(slot.default) and not valid.alike(slot.default, slot.value)


def _left_to_default(problem: CallProblem, rivals: bool) -> Iterator[Answer]:
    for slot in problem.slots:
        if valid.has_other_default(slot) and valid.asked_for(slot, problem) and _are_rivals(slot) == rivals:
            answer = valid.with_default(problem.change(slot, ABSENT), slot)
            yield answer._replace(meaning=problem.put(slot, slot.default))


def _are_rivals(slot: Slot) -> bool:
    """Whether value and default exclude each other."""
    name, described = str(slot.path[-1]), slot.schema.description
    listed = bool(slot.schema.members) or all(repr(v) in described for v in (slot.value, slot.default))
    return listed or slot.is_number or ("unit" in name.lower() and not valid.alike(slot.default, name))


def _all_differ(calls: list[Call]) -> bool:
    return len({repr(call.args) for call in calls}) == len(calls)


def _letters(value: object) -> str:
    return "".join(filter(str.isalnum, str(value).lower()))


def _arguments(problem: CallProblem) -> list[Slot]:
    return [slot for slot in problem.slots if slot.is_argument and slot.value is not ABSENT]


def _other_tool(problem: CallProblem, used: set[str]) -> str:
    return problem.draws.one([name for name in problem.tools.names if name not in used] or [MADE_UP_TOOL])


def _unknown_part(problem: CallProblem, whole: Slot) -> Iterator[Answer]:
    """Gold with one more argument or field in `whole`, if its schema has no room for that."""
    listed = {slot.path for slot in problem.slots if slot.call == whole.call}
    names = [name for name in _UNKNOWN_NAMES if (*whole.path, name) not in listed]
    for name in problem.draws.some(names, 1):
        if not whole.schema.has_room_for(name):
            yield problem.change(Slot(whole.call, (*whole.path, name), ABSENT), "yes")
