"""What a tool's schema says of one parameter: its type, its members and its default."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

#: Stands for a default that is not known. None is a value.
UNKNOWN: Any = object()

_KINDS = {
    **dict.fromkeys(("string", "str", "char"), "string"),
    **dict.fromkeys(("integer", "int", "long", "short", "byte", "bigint"), "integer"),
    **dict.fromkeys(("number", "float", "double"), "number"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    **dict.fromkeys(("array", "list", "tuple", "arraylist"), "array"),
    **dict.fromkeys(("object", "dict", "hashmap"), "object"),
}
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
# Only a value that ends its clause counts: "default is 5 years after the start" states no 5.
_STATED = re.compile(
    r"""\bdefaults?(?:\ value)?(?:\ is\ set\ to|\ is|\ to|\ set\ to|:|\ ?=)\ *
    (?:'(?P<single>[^']+)'|"(?P<double>[^"]+)"|(?P<bare>-?\d+(?:\.\d+)?|[a-z]+))
    (?=\.?$|\.\ |\)|,\ |\ if\ not\ )""",
    re.IGNORECASE | re.VERBOSE,
)
#: These describe a default; they are not its spelling.
_NO_VALUE = frozenset(
    [
        "all",
        "any",
        "blank",
        "current",
        "empty",
        "na",
        "no",
        "none",
        "nothing",
        "now",
        "null",
        "random",
        "today",
    ]
)


def kind(schema: Schema) -> str:
    """JSON Schema's word for the type, or "any"."""
    return _KINDS.get(str(schema.get("type")).lower(), "any")


def part(schema: Schema, name: str | int) -> Schema:
    """The schema of a field or an item; empty if there is none."""
    found = schema.get("items") if isinstance(name, int) else properties(schema).get(name)
    return found if isinstance(found, dict) else {}


def properties(schema: Schema) -> Schema:
    found = schema.get("properties")
    return found if isinstance(found, dict) else {}


def requires(schema: Schema, name: str) -> bool:
    required = schema.get("required")
    return isinstance(required, list) and name in required


def members(schema: Schema) -> list[Any]:
    found = schema.get("enum")
    return found if isinstance(found, list) and kind(schema) != "array" else []


def has_type(value: Any, schema: Schema) -> bool:
    if (name := kind(schema)) == "any":
        return True
    if type(value) not in _TYPES[name]:
        return False
    if name == "object":
        return all(has_type(each, part(schema, field)) for field, each in value.items())
    return name != "array" or all(has_type(each, part(schema, 0)) for each in value)


def conforms(value: Any, schema: Schema) -> bool:
    return has_type(value, schema) and value in (members(schema) or [value])


def default(schema: Schema) -> Any:
    """The declared default, or one that the description states plainly, if it is a value of this schema."""
    declared, stated = schema.get("default", UNKNOWN), _stated(schema)
    if declared is not UNKNOWN and stated is not UNKNOWN and declared != stated:
        return UNKNOWN
    value = stated if declared is UNKNOWN else declared
    if (
        isinstance(value, str)
        and not members(schema)
        and re.sub(r"\W", "", value.lower()) in {"", *_NO_VALUE}
    ):
        return UNKNOWN
    return value if value is not UNKNOWN and value is not None and conforms(value, schema) else UNKNOWN


def may_have_default(schema: Schema) -> bool:
    hint = re.search(r"default|if not |if omitted|assum", str(schema.get("description", "")), re.IGNORECASE)
    return "default" in schema or bool(hint)


def acts_if_given(schema: Schema) -> bool:
    """Whether passing any value, even the default, is said to differ from passing none."""
    return bool(
        re.search(r"(when|if) (provided|given|specified)", str(schema.get("description")), re.IGNORECASE)
    )


def _stated(schema: Schema) -> Any:
    found = list(_STATED.finditer(str(schema.get("description", "")).strip()))
    if len(found) != 1:
        return UNKNOWN
    text = found[0]["single"] or found[0]["double"] or found[0]["bare"]
    name = kind(schema)
    if name == "boolean":
        return {"true": True, "false": False}.get(text.lower(), UNKNOWN)
    if name in ("integer", "number") and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text) if name == "number" or "." in text else int(text)
    return text if name == "string" else UNKNOWN
