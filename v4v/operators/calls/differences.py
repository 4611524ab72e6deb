"""How one real call differs from one that the key expects.

A reading is sure only where an operator's case with that difference has a proven label, and the request
leaves no room for another value.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from v4v.operators import edits
from v4v.operators.calls import valid
from v4v.operators.calls.key import ABSENT, Call, ExpectedCall, Fields, fits
from v4v.operators.calls.problem import CallProblem, Slot, field_slot, natural, shown
from v4v.operators.calls.python_text import Verbatim
from v4v.operators.calls.values import SECRET
from v4v.operators.calls.wrong import is_wanted
from v4v.operators.patterns import Pattern
from v4v.operators.readings import Reading, best, doubtful, right, together, wrong
from v4v.operators.schemas import defaults
from v4v.operators.schemas.defaults import UNKNOWN

_ALLOWED = right("the key allows it")
_NUMBER = Pattern(r"\d+(?:\.\d+)?")
_WORDS = Pattern(r"[^\W\d_]+(?:[ ,]+[^\W\d_]+)*")
_REFUSING = Pattern(r"\b(no|not|never|without|off|false|exclud\w+|disabl\w+)\b|n['\u2019]t\b|[不无别]", re.I)
#: Real numbers that differ by less than this share may be one value, rounded.
_ROUNDING = 0.02


def of_call(problem: CallProblem, call: Call, expected: ExpectedCall) -> Reading:
    if call.name != expected.name:
        return wrong(f"it calls {call.name[:80]}, and the key {expected.name}", "other_function")
    if not problem.typed:
        return doubtful("its values are source text, which V4V does not read")
    return _of_value(problem, Slot(0, (), call.args, problem.tools.schema(call.name)), expected.fields)


def _of_value(problem: CallProblem, slot: Slot, pattern: Any) -> Reading:
    value = slot.value
    if isinstance(value, Verbatim):
        return doubtful(f"{slot.name} is {shown(value)}, which is no literal")
    if isinstance(pattern, Fields) and isinstance(value, dict):
        return together([_ALLOWED, *_of_fields(problem, slot, pattern)])
    if isinstance(pattern, list) and isinstance(value, list):
        return _of_list(problem, slot, pattern)
    wanted = natural(pattern, slot.schema)
    why = f"{slot.name} is {shown(value)}, and the key has {shown(wanted)}"
    if fits(value, pattern):
        if type(value) is float and slot.schema.kind == "integer":
            return doubtful(f"{slot.name} is {value}, and the schema wants an integer", "item_retyped")
        if slot.schema.refuses_type(value):
            return doubtful(f"the key allows this {slot.name}, and the schema not", "allowed_against_schema")
        if type(value) is int and type(wanted) is float:
            return right(f"the key allows it, and {slot.name} is {value} for {wanted}", "whole_number")
        return _ALLOWED
    if value is not None and slot.schema.refuses_type(value) and slot.schema.has_type(wanted):
        return wrong(why, "hedged_value" if isinstance(value, list) else "type_changed")
    if type(value) is bool and type(wanted) is bool:
        # A key may say false for what the request merely does not ask for.
        if wanted or _REFUSING.search(problem.prompt):
            return wrong(why, "boolean_flipped")
        return doubtful(why, "boolean_flipped", leans=False)
    if slot.is_number and type(wanted) in (int, float):
        return _of_number(problem, slot, wanted, why)
    if isinstance(value, str) and isinstance(wanted, str):
        return _of_string(slot, wanted, why)
    return doubtful(why)


def _of_fields(problem: CallProblem, whole: Slot, fields: Fields) -> Iterator[Reading]:
    for name in dict.fromkeys([*fields, *whole.value]):
        slot = field_slot(whole, name, fields.get(name))
        if whole.schema.has_conditions:
            slot = replace(slot, default=UNKNOWN, conditional=True)
        if slot.value is ABSENT:
            yield _left_out(problem, slot)
        elif slot.allowed and slot.allowed.values:
            yield _listed(problem, slot)
        else:
            yield _unasked(whole, slot)
    shared = [name for name in whole.value if name in fields]
    if shared != [name for name in fields if name in whole.value]:
        yield right("the key allows it, with the arguments in another order", "arguments_reordered")


def _listed(problem: CallProblem, slot: Slot) -> Reading:
    assert slot.allowed
    reading = best([_of_value(problem, slot, pattern) for pattern in slot.allowed.values])
    if reading.is_right:
        if not slot.schema.declared and slot.is_argument:
            return doubtful(f"the key has {slot.name}, and the schema not", "allowed_against_schema")
    elif valid.may_go(slot) and (slot.value in (None, "", [], {}) or slot.value == slot.default):
        return doubtful(f"{slot.name} may be left out, and is {shown(slot.value)}", "unlisted_default")
    return reading


def _left_out(problem: CallProblem, slot: Slot) -> Reading:
    assert slot.allowed
    why = f"{slot.name} is left out"
    in_gold = replace(slot, value=next(iter(slot.allowed.values), ABSENT))
    if slot.allowed.optional:
        if slot.required:
            return doubtful(f"{why}, which the key allows and the schema does not")
        if valid.has_other_default(in_gold) and valid.asked_for(in_gold, problem):
            return doubtful(f"{why}, and its default is not what was asked for", "wrong_default_left_out")
        return _ALLOWED
    if slot.required:
        return wrong(f"{why}, and the schema requires it", "required_left_out")
    if slot.default is not UNKNOWN and slot.allowed.holds(slot.default):
        return right(f"{why}, and its default is the key's value", "right_default_left_out")
    if not is_wanted(in_gold):
        return doubtful(f"{why}, and may have a default")
    # A common word of an enum may be in the request by chance.
    if slot.schema.declared and not slot.schema.members and _is_in_request(problem, in_gold.value):
        return wrong(f"{why}, and the request gives it", "wanted_left_out")
    return doubtful(f"{why}, and the key wants it", "wanted_left_out", leans=False)


def _unasked(whole: Slot, slot: Slot) -> Reading:
    """The key has no value for it."""
    name = str(slot.path[-1])
    if slot.allowed is None and whole.schema.lists_fields and not whole.schema.has_room_for(name):
        shape = "unknown_argument" if slot.is_argument else "unknown_field"
        return wrong(f"neither the schema nor the key has {slot.name[:80]}", shape)
    is_default = slot.default is not UNKNOWN and fits(slot.value, slot.default)
    if is_default and not defaults.acts_if_given(slot.schema):
        return right(f"{slot.name} is given its default, which the key leaves unsaid", "default_spelled_out")
    return doubtful(f"the key has no value for {slot.name[:80]}", "unasked_value")


def _of_list(problem: CallProblem, slot: Slot, patterns: list[Any]) -> Reading:
    why = f"{slot.name} is {shown(slot.value)}, and the key has {shown(natural(patterns, slot.schema))}"
    if len(slot.value) > len(patterns):
        return doubtful(why, "item_added", leans=False)
    if len(slot.value) < len(patterns):
        lacking = [each for each in patterns if not any(fits(item, each) for item in slot.value)]
        is_part = len(lacking) == len(patterns) - len(slot.value)
        if is_part and any(_is_in_request(problem, each) for each in lacking):
            return wrong(why, "item_dropped")
        return doubtful(why, "item_dropped", leans=False)
    items = [Slot(0, (*slot.path, at), item, slot.schema.part(at)) for at, item in enumerate(slot.value)]
    in_order = [_of_value(problem, item, pattern) for item, pattern in zip(items, patterns, strict=True)]
    misplaced = [item for item, each in zip(items, in_order, strict=True) if each.truth is False]
    # The order of a list may mean nothing.
    if misplaced and all(any(_of_value(problem, item, p).rank < 2 for p in patterns) for item in misplaced):
        return doubtful(why)
    return together([_ALLOWED, *in_order])


def _of_number(problem: CallProblem, slot: Slot, wanted: float, why: str) -> Reading:
    value = slot.value
    if value == -wanted:
        # The request may say only in words which sign is meant, as with a loss or a longitude.
        is_signed = wanted < 0 and f"{wanted:g}" in problem.prompt
        return wrong(why, "sign_flipped") if is_signed else doubtful(why, "sign_flipped", leans=False)
    shape = "tenfold_field" if value == wanted * 10 and not slot.is_argument else "number_changed"
    if float in (type(value), type(wanted)) and abs(value) < 1e300:
        is_percent = any(math.isclose(value, wanted * factor) for factor in (100, 0.01))
        if is_percent or math.isclose(value, wanted, rel_tol=_ROUNDING):
            return doubtful(why, shape)
    is_scaled = wanted and any(value == wanted * 10**power for power in (2, 3, 4, 6, 9))
    if _is_in_request(problem, wanted) and not is_scaled:
        return wrong(why, shape)
    return doubtful(why, shape, leans=False)


def _of_string(slot: Slot, wanted: str, why: str) -> Reading:
    value, members = slot.value, slot.schema.members
    is_recased = value.casefold() == wanted.casefold()
    if wanted in members:
        if value in members:
            return doubtful(why) if valid.alike(value, wanted) else wrong(why, "other_enum_member")
        return wrong(why, "enum_case" if is_recased else "text_replaced")
    if is_recased and SECRET.search(slot.name):
        return doubtful(why, "secret_case", leans=False)
    if is_recased and _WORDS.fullmatch(wanted) and wanted.istitle() and not slot.schema.refuses(value):
        return right("the key allows it, but for the letter case of a name")
    if value == edits.negated(wanted):
        return wrong(why, "negated_text" if slot.is_argument else "negated_field")
    if wanted.strip() and not value.strip():
        return wrong(why, "text_replaced")
    spoilt = {
        "point_dropped": edits.without_point,
        "minus_dropped": edits.without_minus,
        "power_to_division": edits.power_as_division,
    }
    for shape, edit in spoilt.items():
        if value == edit(wanted):
            return wrong(why, shape)
    if _NUMBER.sub("0", value) == _NUMBER.sub("0", wanted) and _numbers(value) != _numbers(wanted):
        return doubtful(why, "digit_changed", leans=False)
    return doubtful(why) if valid.alike(value, wanted) else doubtful(why, "text_replaced", leans=False)


def _is_in_request(problem: CallProblem, value: Any) -> bool:
    if type(value) in (int, float):
        return abs(value) in _numbers(problem.prompt)
    return isinstance(value, str) and len(value) > 1 and value.casefold() in problem.prompt.casefold()


def _numbers(text: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(text)]
