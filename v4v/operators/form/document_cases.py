"""Replies whose JSON is broken or does not suit the stated schema or keys, and right ones."""

from __future__ import annotations

import functools
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.catalogue import Catalogue
from v4v.operators.form.boundaries import Change, changes
from v4v.operators.form.documents import Document, validates
from v4v.operators.patterns import Pattern

_MOST_TRIED = 150
_PER_CHANGE = 2
_JSON_ALONE = Pattern(
    r"\b(?:entire|whole) (?:output|response|reply)|nothing (?:else|but)|no other text"
    r"|JSON only|only \w* ?JSON",
    re.I,
)


@dataclass(frozen=True)
class Documented:
    question: Question
    document: Document
    asked: bool
    #: The stated schema, or one that requires the stated keys. Gold suits it.
    schema: dict[str, Any] | None
    is_constrained: bool

    @functools.cached_property
    def changes(self) -> list[Change]:
        return list(itertools.islice(changes(self.document.value, self.schema, self.schema), 2 * _MOST_TRIED))

    @property
    def stands_alone(self) -> bool:
        return bool(_JSON_ALONE.search(self.question.prompt))


operator: Catalogue[Documented, Reply] = Catalogue()
_broken = functools.partial(operator, "near_miss", "proven", since=SINCE, family="broken_form")
_allowed = functools.partial(operator, "overstrict_trap", "proven", since=SINCE, family="allowed_form")


@_broken("a reply that is not JSON")
def form_json_broken(task: Documented) -> Iterator[Reply]:
    """No JSON parser reads this. That is proven wrong if the prompt asks for JSON."""
    document = task.document
    text = json.dumps(document.value, ensure_ascii=False)
    yield Reply("", "an empty reply", task.asked)
    for note, broken in {
        "plain prose": "I would say it is so.",
        "never closed": text[:-1],
        "prose in braces": "{I would say it is so}",
        "a comma before the end": f"{text[:-1]},{text[-1]}",
        "single quotes": text.replace('"', "'"),
        "a key without quotes": re.sub(r'"(\w+)":', r"\1:", text, count=1),
        "a bracket too many": text + text[-1],
        "a comment": f"{text[0]} /* as asked */ {text[1:]}",
        "Python's own spelling": repr(document.value),
        "no comma": text.replace(', "', ' "', 1),
        "no colon": text.replace('": ', '" ', 1),
    }.items():
        try:
            json.loads(broken)
        except ValueError:
            yield Reply(document.with_text(broken), note, task.asked)


@_broken("a reply with text around its JSON")
def form_json_with_prose(task: Documented) -> Iterator[Reply]:
    """Prose stands beside the JSON. That is proven wrong if the prompt asks for JSON and nothing else."""
    if task.stands_alone and not task.document.before.startswith("<"):
        yield Reply(f"Here it is: {task.question.gold}", "words before it", task.asked)
        yield Reply(f"{task.question.gold}\nI hope that helps.", "words after it", task.asked)


@_broken("JSON that does not suit the stated schema or keys")
def form_json_against_schema(task: Documented) -> Iterator[Reply]:
    """A JSON Schema validator refuses it."""
    if task.schema is None:
        return
    value = task.document.value
    wholes = [("the keys in a list", "", list(value)), ("a string", "", " ".join(map(str, value)))]
    made: dict[str, int] = {}
    for change, place, changed in itertools.islice(itertools.chain(wholes, _changes(value)), _MOST_TRIED):
        kind = f"{change} {place.count('/') > 1}"
        if made.get(kind, 0) < _PER_CHANGE and validates(changed, task.schema) is False:
            made[kind] = made.get(kind, 0) + 1
            yield Reply(task.document.with_value(changed), f"{place} {change}".strip(), task.asked)


def _changes(value: Any, place: str = "") -> Iterator[tuple[str, str, Any]]:
    """What was changed, where, and the whole value after it."""
    if isinstance(value, dict):
        yield "has a key too many", place, {**value, "unasked": 1}
        for key in value:
            rest = {name: inner for name, inner in value.items() if name != key}
            yield "is missing", f"{place}/{key}", rest
            yield "is renamed", f"{place}/{key}", {**rest, f"{key}_x": value[key]}
        for key, inner in value.items():
            for change, at, changed in _changes(inner, f"{place}/{key}"):
                yield change, at, {**value, key: changed}
    elif isinstance(value, list):
        yield "is empty", place, []
        for inner in value[-1:]:
            for change, at, changed in _changes(inner, f"{place}/{len(value) - 1}"):
                yield change, at, [*value[:-1], changed]
    elif isinstance(value, str):
        yield "has another type", place, 7
        yield "is not allowed", place, f"{value} or other"
    else:
        yield "has another type", place, json.dumps(value)
        if isinstance(value, int | float) and not isinstance(value, bool):
            yield "is a boolean", place, True
            yield "has a fraction", place, value + 0.5
            yield from (("is out of range", place, far) for far in (-(10**6), 10**6))


@_allowed("the right JSON in another layout")
def form_json_respelled(task: Documented) -> Iterator[Reply]:
    """White space and the order of keys mean nothing in JSON."""
    document, value = task.document, task.document.value
    if task.is_constrained or re.search(
        r"\b(?:line|compact|minif|indent|order|space)", task.question.prompt, re.I
    ):
        return
    yield Reply(document.with_text(json.dumps(value, indent=2, ensure_ascii=False)), "indented", task.asked)
    yield Reply(document.with_text(json.dumps(value, separators=(",", ":"))), "no spaces", task.asked)
    if isinstance(value, dict):
        yield Reply(document.with_value(dict(reversed(value.items()))), "keys in another order", task.asked)


@_allowed("JSON of the right shape with another value")
def form_json_other_value(task: Documented) -> Iterator[Reply]:
    """The value has gold's form. That is proven right if form alone is judged and a schema allows it."""
    value = task.document.value
    if not task.question.kind_stated or task.is_constrained or not isinstance(value, dict):
        return
    for key in [key for key, inner in value.items() if isinstance(inner, str)][:1]:
        changed = {**value, key: 'Voilà, a "quote" and a } brace'}
        if task.schema is None or validates(changed, task.schema):
            sure = task.asked and "properties" in (task.schema or {}) and "format" not in str(task.schema)
            yield Reply(task.document.with_value(changed), f"{key} holds quotes and a brace", sure)


@_broken("JSON just outside a keyword of the stated schema")
def form_json_past_boundary(task: Documented) -> Iterator[Reply]:
    """A JSON Schema validator refuses it."""
    for change in _boundaries(task, suits=False):
        yield _changed(task, change, sure=task.asked)


@_broken("NaN or Infinity for a number")
def form_json_not_finite(task: Documented) -> Iterator[Reply]:
    """JSON has neither. Many parsers read them, so it is proven only for NaN where a range is stated."""
    found = [change for change in task.changes if change.keyword in ("range", "finite")]
    in_range = [change for change in found if change.keyword == "range"]
    for change in in_range[-1:] + [change for change in found if change.keyword == "finite"][-2:]:
        yield _changed(task, change, sure=task.asked and change.keyword == "range")


@operator("near_miss", "presumed", "a text that is not of its `format`", since=SINCE, family="broken_form")
def form_json_malformed(task: Documented) -> Iterator[Reply]:
    """It is no date, address or the like, but a validator is free to leave `format` unchecked."""
    for change in [change for change in task.changes if change.keyword == "format"][:6]:
        yield _changed(task, change, sure=True)


@_allowed("JSON just inside a keyword of the stated schema")
def form_json_on_boundary(task: Documented) -> Iterator[Reply]:
    """A JSON Schema validator takes it. That is proven right if the user says that form alone is judged."""
    question = task.question
    has_facts = question.says(r"extract|convert|classif|from th|following text|given|what|which|who|how")
    if not task.is_constrained and (question.kind_stated or not has_facts):
        for change in _boundaries(task, suits=True):
            if change.keyword not in ("pattern", "absent", "null"):
                is_sure = question.kind_stated and "format" not in str(task.schema)
                yield _changed(task, change, sure=task.asked and is_sure)


def _boundaries(task: Documented, *, suits: bool) -> Iterator[Change]:
    """A few for each keyword, on one side of the schema."""
    made: Counter[str] = Counter()
    for change in task.changes:
        is_wanted = change.keyword not in ("range", "finite", "format") and made[change.keyword] < _PER_CHANGE
        if is_wanted and validates(change.whole, task.schema or {}) is suits:
            made[change.keyword] += 1
            yield change


def _changed(task: Documented, change: Change, *, sure: bool) -> Reply:
    note = f"{change.place or '/'} is {json.dumps(change.part):.40} ({change.keyword})"
    return Reply(task.document.with_value(change.whole), note, sure)
