"""Facts about a tool-call task that say which curated mutations apply to it."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from v4v.operators.calls import wrong
from v4v.operators.calls.key import ABSENT
from v4v.operators.calls.problem import CallProblem, Slot
from v4v.operators.schemas import Schema


def traits(problem: CallProblem) -> set[str]:
    """They follow from schema and key, and never from the suite."""
    found = {trait for slot in problem.slots if slot.value is not ABSENT for trait in _of(slot)}
    if len({repr(call) for call in problem.gold}) > 1:
        found.add("different_calls")
    return found


def _of(slot: Slot) -> Iterator[str]:
    if not slot.is_argument or slot.allowed is None:
        return
    if slot.required:
        yield "required_argument"
    if wrong.is_wanted(slot):
        yield "wanted_argument"
    kind = slot.schema.kind
    if not slot.value and kind in ("array", "object", "string"):
        return
    if kind != "object" and not all(map(_only_type(kind).has_type, slot.allowed.values)):
        return
    may_be_flipped = len(slot.allowed.values) > 1 or (slot.allowed.optional and slot.default != slot.value)
    if kind == "boolean" and may_be_flipped:
        return
    if kind == "array" and slot.schema.part(0).kind == "object":
        yield "object_list"
    elif kind != "object" or isinstance(slot.value, dict):
        yield "number" if kind == "integer" else kind


@functools.cache
def _only_type(kind: str) -> Schema:
    return Schema.read({"type": kind})
