"""Asking `jsonschema` whether a value suits a translated schema."""

from __future__ import annotations

import functools
import re
from typing import Any

from v4v.operators.schemas.translation import UNREADABLE, Node

#: The keywords that lead to a type, at any depth.
_TYPE_KEYWORDS = ("type", "items", "prefixItems", "properties", "patternProperties", "allOf", "anyOf")
_SCALARS = (str, int, float, bool)
#: What jsonschema raises on a malformed keyword, or on references that only lead to each other.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, re.error)


def validates(value: Any, node: Node, *, types_only: bool = False) -> bool | None:
    """Whether the value is valid, or None if the schema is too malformed to tell."""
    validator = _validator(types_only)
    python_type: type = type(value)
    if python_type in _SCALARS and validator.VALIDATORS.keys() & node.keys() == {"type"}:
        return _is_among(python_type, tuple(node["type"]))
    try:
        return bool(validator.evolve(schema=node).is_valid(value))
    except _MALFORMED:
        return None


@functools.cache
def _is_among(scalar: type, types: tuple[str, ...]) -> bool:
    """Most schemas state only a type. The answer is then the same for all values of one Python type."""
    return any(_validator(True).is_type(scalar(), name) for name in types)


@functools.cache
def _validator(types_only: bool) -> Any:
    # jsonschema is slow to import, and most commands never come here.
    from jsonschema import Draft202012Validator, validators

    keywords: dict[str, Any] = dict(Draft202012Validator.VALIDATORS)
    if types_only:
        standard = keywords
        keywords = {name: standard[name] for name in _TYPE_KEYWORDS}
        # Alternatives that only their values tell apart may all have the right types.
        keywords["oneOf"] = standard["anyOf"]
        keywords["additionalProperties"] = standard["additionalProperties"]
    keywords[UNREADABLE] = _unreadable
    # A tool that wants an integer may refuse 3.0, though JSON Schema does not.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    return validators.create(Draft202012Validator.META_SCHEMA, keywords, type_checker=types)({})


def _unreadable(*_: Any) -> None:
    raise ValueError("this part of the schema cannot be read")
