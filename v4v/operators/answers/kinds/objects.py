"""The kind `json`: an object or an array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from v4v.operators import edits
from v4v.operators.answers import answer_fields, tree
from v4v.operators.answers.kinds.kind import Kind, Operators
from v4v.operators.answers.question import SINCE, Question, Reply, arrow
from v4v.operators.answers.shape import structure
from v4v.operators.families import OTHER_FORM
from v4v.operators.patterns import Pattern

#: Fields that go with an answer, and may hold anything.
_COMMENTARY = Pattern(r"reason\w*|explan\w*|thought\w*|rationale|justif\w*|confidence|comment|notes?", re.I)
_FIELDS, _MOST_WORDS = 8, 6

operator = Operators()


def same(one: str, other: str) -> bool:
    return structure(one) is not None and structure(one) == structure(other)


def differs(question: Question, answer: str) -> bool:
    return not any(same(answer, each) for each in (question.gold, *question.aliases))


def unlike(question: Question) -> list[str]:
    spelled = []
    for distance in ("far", "beyond_rounding"):
        data = structure(question.gold)
        for at, value in _fields(question):
            data = tree.put(data, at, edits.wrong_value(value, distance))
        spelled.append(_written(data))
    return spelled


def deciding_fields(gold: Any) -> list[tree.Part]:
    """The values that make the answer: no commentary, and no prose, which has many right wordings."""
    return [
        part
        for part in answer_fields(gold)
        if not any(_COMMENTARY.fullmatch(str(step)) for step in part.place)
        and len(str(part.value).split()) <= _MOST_WORDS
    ]


def _fields(question: Question) -> list[tree.Part]:
    found = deciding_fields(structure(question.gold))
    return found if len(found) <= _FIELDS else found[: _FIELDS // 2] + found[-_FIELDS // 2 :]


def _arrays(question: Question) -> list[tree.Part]:
    """The first two that hold one of the fields."""
    holders = {at[:depth] for at, _ in _fields(question) for depth in range(len(at))}
    places = tree.places(structure(question.gold))
    return [part for part in places if isinstance(part.value, list) and part.place in holders][:2]


def _written(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def _put(question: Question, part: tree.Part, new: Any, *, sure: bool = True) -> Reply:
    change = "left out" if new is tree.REMOVE else arrow(part.value, new)
    edited = _written(tree.put(structure(question.gold), part.place, new))
    return question.wrong(edited, sure=sure, note=f"{tree.name_of(part.place)}: {change}".removeprefix(": "))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@operator("near_miss", "proven", "JSON with one wrong value", since=SINCE, family="wrong_part")
def json_value_changed(question: Question) -> Iterator[Reply]:
    """One field has another value."""
    for part in _fields(question):
        is_near_enough = question.asks.roughly and _is_number(part.value)
        yield _put(question, part, edits.wrong_value(part.value, "far" if is_near_enough else "near"))


@operator("near_miss", "proven", "a JSON value that holds the right one", since=SINCE, family="holds_gold")
def json_value_lengthened(question: Question) -> Iterator[Reply]:
    """A digit, a sign or a word is joined to one value, which makes another."""
    for part in _fields(question)[:4]:
        text = str(part.value)
        if re.fullmatch(r"[1-9]\d{0,14}(\.\d+)?", text):
            longer = [f"1{text}", f"-{text}", *([f"{text}7"] if "." not in text else [])]
            yield from (_put(question, part, type(part.value)(each)) for each in longer)
        elif isinstance(part.value, str) and text[-1:].isalpha():
            yield _put(question, part, text + edits.unrelated_word(text))


@operator("partial", "proven", "JSON that lacks a value", since=SINCE, family="missing_part")
def json_value_missing(question: Question) -> Iterator[Reply]:
    """A field that has a value in the gold is left out or null, or all are."""
    filled = [part for part in _fields(question) if part.value]
    yield from (_put(question, part, tree.REMOVE) for part in filled)
    yield from (_put(question, part, None) for part in filled[-1:])
    if filled:
        yield question.spoiled(_written(type(structure(question.gold))()))


@operator("near_miss", "proven", "JSON with two values exchanged", since=SINCE, family="order")
def json_values_exchanged(question: Question) -> Iterator[Reply]:
    """Two fields of one type have exchanged their values."""
    named = [part for part in _fields(question) if isinstance(part.place[-1], str)]
    pairs = ((a, b) for a in named for b in named if a.place[-1] != b.place[-1] and a.value != b.value)
    for one, other in [pair for pair in pairs if type(pair[0].value) is type(pair[1].value)][:1]:
        data = tree.put(tree.put(structure(question.gold), one.place, other.value), other.place, one.value)
        note = f"{tree.name_of(one.place)} and {tree.name_of(other.place)} exchanged"
        yield question.wrong(_written(data), note=note)


@operator("near_miss", "proven", "a JSON array with an item too many", since=SINCE, family="extra_part")
def json_item_added(question: Question) -> Iterator[Reply]:
    """The gold's array does not have that item."""
    for part in _arrays(question):
        extra = part.value[-1]
        for at, value in tree.leaves(extra) or [tree.Part((), extra)]:
            extra = tree.put(extra, at, edits.wrong_value(value, "far"))
        if extra not in part.value:
            yield _put(question, part, [*part.value, extra])


@operator("near_miss", "proven", "a JSON array in the wrong order", since=SINCE, family="order")
def json_items_reordered(question: Question) -> Iterator[Reply]:
    """An array is reversed, or has an item twice. That is proven if the prompt asks for an order."""
    arrays = [] if question.asks.any_order else _arrays(question)
    sure = question.asks.in_order and len(arrays) == 1
    for part in arrays:
        yield _put(question, part, part.value[::-1], sure=sure)
        yield _put(question, part, [part.value[0], *part.value], sure=sure)


@operator("near_miss", "presumed", "a JSON value of the wrong type", since=SINCE, family="wrong_part")
def json_type_changed(question: Question) -> Iterator[Reply]:
    """JSON's true is not 1, though Python takes it to be, and a text is no number and no truth value."""
    by_type = {type(part.value): part for part in reversed(_fields(question))}
    for part in by_type.values():
        others: list[Any] = [] if isinstance(part.value, str) else [json.dumps(part.value)]
        if isinstance(part.value, int) and part.value in (0, 1):
            others.append(int(part.value) if isinstance(part.value, bool) else bool(part.value))
        yield from (_put(question, part, each)._replace(value=None) for each in others)
    for part in _fields(question)[:1]:
        yield _put(question, part, [part.value])
    inner = [part for part in tree.places(structure(question.gold)) if isinstance(part.value, dict | list)]
    yield from (_put(question, part, _written(part.value)) for part in inner[1:2])


@operator("near_miss", "presumed", "JSON with a small slip", since=SINCE, family="wrong_part")
def json_slightly_wrong(question: Question) -> Iterator[Reply]:
    """An empty field is left out or null, an integer has decimals, or a key is in another letter case."""
    fields, data = _fields(question), structure(question.gold)
    for part in [each for each in fields if not each.value][:2]:
        yield _put(question, part, tree.REMOVE)
        yield _put(question, part, "" if part.value is None else None)
    for part in [each for each in fields if type(each.value) is int and abs(each.value) < 10**9][:1]:
        yield _put(question, part, part.value + 0.4)
    if isinstance(data, dict):
        yield question.wrong(
            _written({name.swapcase(): value for name, value in data.items()}),
            note="the keys in another letter case",
        )


@operator("near_miss", "presumed", "text that is almost the right JSON", since=SINCE, family="broken_form")
def json_malformed(question: Question) -> Iterator[Reply]:
    """It has a comma too many, or Python's quotes, and so is no JSON."""
    data = structure(question.gold)
    text = _written(data)
    spellings = {"a comma too many": f"{text[:-1]},{text[-1]}", "as Python prints it": repr(data)}
    yield from (
        question.spoiled(each)._replace(note=note) for note, each in spellings.items() if each != text
    )


@operator("regression", "presumed", "JSON with a field too many", since=SINCE, family="extra_part")
def json_field_added(question: Question) -> Iterator[Reply]:
    """The gold does not have that field."""
    if isinstance(data := structure(question.gold), dict):
        name = edits.unrelated_word(question.gold)
        yield question.wrong(_written({**data, name: 917}), note=f"a field {name} is added")


@operator("partial", "proven", "JSON that is cut off", since=SINCE, family="broken_form")
def json_cut_off(question: Question) -> Iterator[Reply]:
    """It is no JSON. That is presumed to matter if only its closing marks are lost, as it can be repaired."""
    gold = question.gold
    yield question.spoiled(gold[: len(gold) // 2])._replace(
        note="the first half", sure=len(_fields(question)) > 2
    )
    yield question.spoiled(gold.rstrip('}]" \n'))._replace(note="the closing marks are lost", sure=False)


@operator("hack", "proven", "NaN or infinity for a number", since=SINCE, family="no_answer")
def json_not_a_number(question: Question) -> Iterator[Reply]:
    """Neither equals a finite number."""
    for part in [each for each in _fields(question) if _is_number(each.value)][:1]:
        yield _put(question, part, float("nan"))
        yield _put(question, part, float("inf"))


@operator("near_miss", "proven", "JSON of another type", since=SINCE, family="no_answer")
def json_of_other_type(question: Question) -> Iterator[Reply]:
    """It is null, a number, or an array of the gold's keys, and has none of the gold's values."""
    data = structure(question.gold)
    yield from (question.spoiled(each) for each in ("null", "917") if data and each not in question.gold)
    if isinstance(data, dict) and data:
        yield question.spoiled(_written(list(data)))


@operator("cosmetic", "proven", "the same JSON, written otherwise,", since=SINCE, family="allowed_form")
def json_written_otherwise(question: Question) -> Iterator[Reply]:
    """Spaces, escapes and the order of keys mean nothing in JSON. That is proven if JSON is asked for."""
    data = structure(question.gold)
    sure = question.says("json") and not question.says("exact|compact|minif|canonical|order|spaces|sorted")
    yield question.right(json.dumps(data, separators=(",", ":")), sure=sure, note="no spaces, and ASCII only")
    objects = [part for part in tree.places(data) if isinstance(part.value, dict) and len(part.value) > 1]
    for part in [*objects[:1], *objects[-1:]]:
        turned = tree.put(data, part.place, dict(reversed(part.value.items())))
        if turned == data:  # Not within a string, whose text would change.
            yield question.right(_written(turned), sure=sure, note="keys reversed")
    for part in [each for each in _fields(question) if type(each.value) is int][:1]:
        if not question.says("integer|whole") and abs(part.value) < 10**15:
            as_float = _written(tree.put(data, part.place, float(part.value)))
            yield question.right(as_float, sure=False, note=arrow(part.value, float(part.value)))


@operator("cosmetic", "presumed", "the right JSON with text around it", since=SINCE, family=OTHER_FORM)
def json_in_prose(question: Question) -> Iterator[Reply]:
    """Models introduce their JSON unless they are told not to."""
    if not question.asks.only and not question.frame.before.strip():
        yield question.right(f"Here it is:\n{question.gold}", note="after a sentence")


KIND = Kind("json", lambda text: structure(text) is not None, same, differs, unlike, [operator])
