"""Facts about a tool-call task that say which curated mutations apply to it."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.operators.calls import schema, wrong
from v4v.operators.calls.problem import ABSENT, Problem, Slot


def traits(problem: Problem) -> set[str]:
    """They follow from schema and key, and never from the suite."""
    found = {trait for slot in problem.slots if slot.value is not ABSENT for trait in _of(slot)}
    if len({repr(call) for call in problem.gold}) > 1:
        found.add("different_calls")
    return found


def _of(slot: Slot) -> Iterator[str]:
    if len(slot.path) > 1 or slot.allowed is None:
        return
    if slot.required:
        yield "required_argument"
    if wrong.is_wanted(slot):
        yield "wanted_argument"
    kind = schema.kind(slot.schema)
    if not slot.value and kind in ("array", "object", "string"):
        return
    if not all(schema.has_type(value, {"type": kind}) or kind == "object" for value in slot.allowed.values):
        return
    if kind == "boolean" and (
        len(slot.allowed.values) > 1 or (slot.allowed.optional and slot.default != slot.value)
    ):
        return
    if kind == "array" and schema.kind(schema.part(slot.schema, 0)) == "object":
        yield "object_list"
    elif kind != "object" or isinstance(slot.value, dict):
        yield "number" if kind == "integer" else kind
