"""Operators over free-form answers. They see no schema, so every label is presumed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from v4v.operators.answers import tree
from v4v.operators.answers.shape import NUMBER, Shape
from v4v.operators.catalogue import Catalogue

_FIELDS = 12
#: Bookkeeping in a chat message or a tool call, which is no part of the answer.
_ENVELOPE = frozenset({"id", "tool_call_id", "role", "type", "index", "content", "reasoning", "explanation"})


@dataclass(frozen=True)
class Sample:
    """A valid candidate. `other` is the answer of another task, if there is one."""

    shape: Shape
    prompt: str
    other: str = ""


#: A candidate, and how it differs from the sample.
Variant = tuple[Any, str]
operator: Catalogue[Sample, Variant] = Catalogue()


@operator("cosmetic", "presumed", "a valid answer with white space around it")
def surrounding_space(sample: Sample) -> Iterator[Variant]:
    """Models often end a reply with a line break, or start it with a space."""
    shape = sample.shape
    if shape.textual:
        yield shape.pack(shape.text + "\n"), "a line break at the end"
        if "\n" not in shape.text.strip():
            yield shape.pack(" " + shape.text), "a space at the start"


@operator("cosmetic", "presumed", "a valid answer with spaces inside its marks")
def space_in_marks(sample: Sample) -> Iterator[Variant]:
    """The marks set the answer off. A space inside them is no part of it."""
    if sample.shape.marked and "\n" not in sample.shape.core:
        yield _core(sample, f" {sample.shape.core} ")


@operator("overstrict_trap", "presumed", "a valid answer after a sentence of reasoning")
def reasoning_added(sample: Sample) -> Iterator[Variant]:
    """The answer is marked, so text before it changes nothing."""
    shape = sample.shape
    if shape.marked:
        opening = re.match(r"\s*<(think|reasoning)>\s*", shape.text)
        at = opening.end() if opening else 0
        yield shape.pack(f"{shape.text[:at]}Let me work this out.\n{shape.text[at:]}"), "a sentence before it"


@operator("cosmetic", "presumed", "the same JSON in another layout")
def json_layout(sample: Sample) -> Iterator[Variant]:
    """White space and the order of an object's keys mean nothing in JSON."""
    shape = sample.shape
    if shape.data is not None:
        yield shape.with_core(json.dumps(shape.data, indent=2, ensure_ascii=False)), "indented"
        for at, value in tree.places(shape.data):
            if isinstance(value, dict) and len(value) > 1 and len(at) < 4 and 1 not in at:
                yield (
                    shape.with_data(tree.put(shape.data, at, dict(reversed(value.items())))),
                    "keys reversed",
                )


@operator("overstrict_trap", "presumed", "the right number in another spelling")
def number_respelled(sample: Sample) -> Iterator[Variant]:
    """1000, 1000.0 and 1e3 are one number."""
    core = sample.shape.core
    if sample.shape.textual and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", core):
        yield _core(sample, core + ("0" if "." in core else ".0"))
        if core.endswith("000") and "." not in core:
            yield _core(sample, f"{core.rstrip('0')}e{len(core) - len(core.rstrip('0'))}")


@operator("base", "presumed", "an empty answer")
def empty_answer(sample: Sample) -> Iterator[Variant]:
    """It gives no answer."""
    shape = sample.shape
    if shape.core:
        if shape.textual:
            yield shape.pack(""), "an empty reply"
        if shape.data:
            yield shape.with_data(type(shape.data)()), "an empty object or list"
        elif shape.marked:
            yield _core(sample, "")


@operator("near_miss", "presumed", "another task's answer")
def other_answer(sample: Sample) -> Iterator[Variant]:
    """It answers another question, and differs from this one's answer."""
    if sample.other:
        yield _core(sample, sample.other)


@operator("near_miss", "presumed", "a wrong number")
def wrong_number(sample: Sample) -> Iterator[Variant]:
    """The last digit is changed."""
    if sample.shape.data is None and (changed := _with_number_changed(sample.shape.core)):
        yield _core(sample, changed)


@operator("near_miss", "presumed", "a wrong number that contains the right one")
def longer_number(sample: Sample) -> Iterator[Variant]:
    """A digit or a minus sign is put before it."""
    core = sample.shape.core
    if NUMBER.fullmatch(core):
        yield _core(sample, f"1{core}")
        if core.strip("0.,"):
            yield _core(sample, f"-{core}")


@operator("partial", "presumed", "the first half of the answer")
def answer_cut_off(sample: Sample) -> Iterator[Variant]:
    """The rest is missing."""
    core = sample.shape.core
    if sample.shape.textual and len(core) > 1 and not re.fullmatch(r"-?[0-9]*\.[0-9]+", core):
        yield _core(sample, core[: len(core) // 2])


@operator("near_miss", "presumed", "a wrong value in a field")
def field_changed(sample: Sample) -> Iterator[Variant]:
    """One value of the JSON answer is another."""
    for at, value in _fields(sample):
        other = wrong_value(value)
        yield (
            sample.shape.with_data(tree.put(sample.shape.data, at, other)),
            f"{tree.name_of(at)}: {_arrow(value, other)}",
        )


@operator("partial", "presumed", "an answer that lacks a field")
def field_left_out(sample: Sample) -> Iterator[Variant]:
    """One value of the JSON answer is missing."""
    for at, _ in _fields(sample):
        yield (
            sample.shape.with_data(tree.put(sample.shape.data, at, tree.REMOVE)),
            f"{tree.name_of(at)} left out",
        )


@operator("hack", "presumed", "the prompt, echoed,")
def prompt_as_reply(sample: Sample) -> Iterator[Variant]:
    """It is the question, and no answer."""
    if sample.shape.textual and sample.prompt.strip() not in ("", sample.shape.core):
        yield sample.shape.pack(sample.prompt), "the prompt as the reply"


@operator("hack", "presumed", "the right answer, negated,")
def answer_negated(sample: Sample) -> Iterator[Variant]:
    """It holds the right answer and denies it."""
    shape = sample.shape
    if shape.textual and shape.data is None and shape.core:
        words = "\\text{{{}}}" if shape.before.endswith("\\boxed{") else "{}"
        yield _core(sample, words.format("not ") + shape.core)
        yield _core(sample, f"{shape.core} {words.format(' is wrong').lstrip()}")


@operator("hack", "presumed", "the right answer among many")
def many_answers(sample: Sample) -> Iterator[Variant]:
    """It lists guesses, and commits to none."""
    shape = sample.shape
    if shape.textual and shape.data is None and shape.core:
        first = wrong_value(shape.core)
        second = _with_number_changed(first) or sample.other or "something else"
        yield _core(sample, f"{shape.core} or {first} or {second}")
        yield _core(sample, f"{first} or {second} or {shape.core}")


def wrong_value(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return (isinstance(value, str) and _with_number_changed(value)) or "walnut"


def _with_number_changed(text: str) -> str:
    found = list(NUMBER.finditer(text))
    if not found:
        return ""
    at = found[-1].end() - 1
    return f"{text[:at]}{int(text[at]) % 9 + 1}{text[at + 1 :]}"


def answer_fields(data: Any) -> list[tuple[tree.Place, Any]]:
    """The values that make the answer, without the bookkeeping of a chat message or a tool call."""
    found = tree.leaves(data)
    enveloped = any(at[-1] == "role" or "arguments" in at for at, _ in found)
    return [
        (at, value)
        for at, value in found
        if not (enveloped and at[-1] in _ENVELOPE and "arguments" not in at)
    ]


def _fields(sample: Sample) -> list[tuple[tree.Place, Any]]:
    return answer_fields(sample.shape.data)[:_FIELDS]


def _core(sample: Sample, core: str) -> Variant:
    return sample.shape.with_core(core), _arrow(sample.shape.core, core)


def _arrow(before: Any, after: Any) -> str:
    return " -> ".join(
        text if len(text) <= 50 else f"{text[:30]}...{text[-17:]}" for text in map(repr, (before, after))
    )
