"""The JSON that a task asks for: where a reply has it, and the schema or keys that it must suit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from v4v.operators.answers.shape import structure
from v4v.operators.form.columns import decoded
from v4v.operators.patterns import Pattern

_SCHEMA_COLUMNS = ("schema", "json_schema", "response_schema", "output_schema", "jsonschema", "schema_json")
_ASKED = Pattern(
    r"\b(?:in|as|with|into|return|output|produce|give|write|generate|be|only)"
    r"(?: (?:an?|one|the|only|single|valid|strict|raw|plain|following|this))* JSON\b",
    re.I,
)
_REFUSED = Pattern(r"(?:\bnot|n't|\bnever|\bno|\bor)\b[\w ]{0,20}JSON|JSON,? or\b", re.I)
_KEYS = Pattern(r"\b(?:keys?|fields?|propert(?:y|ies))\b((?:[^.\n]|\.\w){1,200})", re.I)
_WRAPPED = Pattern(r"```(?i:json)?\s*(.*?)\s*```|<([\w-]+)>\s*([\[{].*?)\s*</\2>", re.S)
_SAMPLES: dict[str, Any] = {"string": "text", "integer": 1, "number": 1.5, "boolean": True, "null": None}
_SPOKEN_TYPES: dict[str, Any] = {"str": "text", "int": 1, "number": 1, "float": 1.5, "bool": True}
_SPOKEN_TYPES |= {"list": ["text"], "array": ["text"]}
_NUMERIC_KEY = Pattern(r"(?:\A|_)(?:age|count|year|score|price|total|quantity|amount|rating)\Z", re.I)


class Document(NamedTuple):
    """A reply is `before + text + after`, and `text` spells `value`."""

    before: str
    text: str
    after: str
    value: Any

    def with_text(self, text: str) -> str:
        return self.before + text + self.after

    def with_value(self, value: Any) -> str:
        return self.with_text(json.dumps(value, ensure_ascii=False))


def asks_for_json(prompt: str) -> bool:
    return bool(_ASKED.search(prompt)) and not _REFUSED.search(prompt)


def document_in(reply: str) -> Document | None:
    spans = [(len(reply) - len(reply.lstrip()), len(reply.rstrip()))]
    spans += [each.span(1 if each[1] is not None else 3) for each in _WRAPPED.finditer(reply)]
    for start, end in spans:
        if (value := structure(reply[start:end])) is not None:
            return Document(reply[:start], reply[start:end], reply[end:], value)
    return None


def schema_in(prompt: str, cells: Mapping[str, Any]) -> dict[str, Any] | None:
    found = [decoded(cells.get(name)) for name in _SCHEMA_COLUMNS]
    if "schema" in prompt.lower():
        found += _objects(prompt)
    for each in found:
        if isinstance(each, dict) and (
            each.keys() & {"properties", "$schema", "$ref", "allOf", "anyOf", "oneOf"}
            or each.get("type") in ("object", "array")
        ):
            return each
    return None


def keys_in(prompt: str) -> list[str]:
    """The keys that the prompt demands. There are none if some may be left out."""
    has_choice = re.search(r"\b(?:optional\w*|omit|if|may|either|or)\b", prompt, re.I)
    return [] if has_choice else _named_keys(prompt)


def guessed_from(prompt: str) -> Any:
    """The example that the prompt shows, or else a value with the keys that it names. None with neither."""
    shown = re.search(r"\b(?:form|format|shape|like|as|JSON)\b:?\s*(?=[\[{])", prompt)
    example = next(_objects(prompt[shown.end() :]), None) if shown else None
    value = example or {key: _guessed_value(key, prompt) for key in _named_keys(prompt)}
    is_array = re.search(r"\bJSON (?:array|list)\b", prompt, re.I) or (shown and prompt[shown.end()] == "[")
    return ([value] if is_array else value) if value else None


def _guessed_value(key: str, prompt: str) -> Any:
    """By the type that the prompt gives right after the key, or else by the key's name."""
    types = "|".join(_SPOKEN_TYPES)
    said = re.search(rf"\b{key}[\"'`”]? ?(?:[(:] ?<?|as |is )(?:an? )?({types})", prompt, re.I)
    if said:
        return _SPOKEN_TYPES[said[1].lower()]
    return 1 if _NUMERIC_KEY.search(key) else "text"


def _named_keys(prompt: str) -> list[str]:
    """In words, or in a pattern of the reply."""
    for found in _KEYS.finditer(prompt):
        listed = re.sub(r"\([^()]*\)", "", found[1])
        if quoted := re.findall(r"[\"'`“](\w+)[\"'`”]", listed):
            return list(dict.fromkeys(quoted))
        if bare := re.fullmatch(r":? (\w+(?: ?, \w+)* ?,? and \w+) ?", listed):
            return [word for word in re.findall(r"\w+", bare[1]) if word != "and"]
    shown = re.search(r"\b(?:form|format|shape|like|as|JSON)\b:?\s*(\{[^{}]*\})", prompt)
    return list(dict.fromkeys(re.findall(r'"(\w+)"\s*:', shown[1]))) if shown else []


def validates(value: Any, schema: Mapping[str, Any]) -> bool | None:
    """None if the schema cannot be read. No reference to another document is followed."""
    # jsonschema is slow to import, and most commands never come here.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from jsonschema.exceptions import UnknownType
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        validator = validators.validator_for(schema, Draft202012Validator)
        return bool(validator(schema, registry=Registry()).is_valid(value))
    except (
        SchemaError,
        Unresolvable,
        UnknownType,
        TypeError,
        AttributeError,
        ValueError,
        re.error,
        RecursionError,
    ):
        return None


def sample_of(schema: Any, depth: int = 6) -> Any:
    """A plain value of the schema's shape, which may not suit its finer rules."""
    if not isinstance(schema, dict) or not depth:
        return None
    if "const" in schema:
        return schema["const"]
    if isinstance(schema.get("enum"), list) and schema["enum"]:
        return schema["enum"][0]
    if isinstance(
        properties := schema.get("properties", {} if schema.get("type") == "object" else None), dict
    ):
        return {key: sample_of(inner, depth - 1) for key, inner in properties.items()}
    if schema.get("type") == "array":
        count = next((n for n in range(1, 50) if n == schema.get("minItems")), 1)
        return [sample_of(schema.get("items"), depth - 1)] * count
    return schema.get("minimum", _SAMPLES.get(str(schema.get("type")), "text"))


def _objects(prompt: str) -> Iterator[Any]:
    for opening in list(re.finditer(r'\{\s*"', prompt))[:20]:
        try:
            yield json.JSONDecoder().raw_decode(prompt, opening.start())[0]
        except (ValueError, RecursionError):
            # What follows is inside this object, and would pass for the whole schema.
            return
