"""The default of a parameter, as its schema declares it or its description states it."""

from __future__ import annotations

import re
from typing import Any

from v4v.operators.patterns import Pattern
from v4v.operators.schemas import Schema

#: Stands for a default that is not known. None is a value.
UNKNOWN: Any = object()

# Only a value that ends its clause counts: "default is 5 years after the start" states no 5.
_STATED = Pattern(
    r"""\bdefaults?(?:\ value)?(?:\ is\ set\ to|\ is|\ to|\ set\ to|:|\ ?=)\ *
    (?:'(?P<single>[^']+)'|"(?P<double>[^"]+)"|(?P<bare>-?\d+(?:\.\d+)?|[a-z]+))
    (?=\.?$|\.\ |\)|,\ |\ if\ not\ )""",
    re.IGNORECASE | re.VERBOSE,
)
#: These describe a default; they are not its spelling.
_NO_VALUE = Pattern(r"(all|any|blank|current|empty|na|no|none|nothing|now|null|random|today)?")
_HINT = Pattern(r"default|if not |if omitted|assum", re.IGNORECASE)
_ACTS = Pattern(r"(when|if) (provided|given|specified)", re.IGNORECASE)


def default(schema: Schema) -> Any:
    """The declared default, or one that the description states plainly, if it is a value of this schema."""
    values = schema.stated("default")
    if values and not schema.always_states("default"):
        return UNKNOWN
    if (described := _described(schema)) is not UNKNOWN:
        values.append(described)
    if not values or any(each != values[0] for each in values):
        return UNKNOWN
    value = values[0]
    if (
        isinstance(value, str)
        and not schema.members
        and _NO_VALUE.fullmatch(re.sub(r"\W", "", value.lower()))
    ):
        return UNKNOWN
    return value if value is not None and schema.accepts(value) else UNKNOWN


def may_have_default(schema: Schema) -> bool:
    return bool(schema.stated("default") or schema.is_unreadable or _HINT.search(schema.description))


def acts_if_given(schema: Schema) -> bool:
    """Whether passing any value, even the default, is said to differ from passing none."""
    return bool(_ACTS.search(schema.description))


def _described(schema: Schema) -> Any:
    description = schema.description.strip()
    found = list(_STATED.finditer(description)) if "default" in description.lower() else []
    if len(found) != 1 or not schema.always_states("description"):
        return UNKNOWN
    text = found[0]["single"] or found[0]["double"] or found[0]["bare"]
    if schema.kind == "boolean":
        return {"true": True, "false": False}.get(text.lower(), UNKNOWN)
    if schema.kind in ("integer", "number") and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text) if schema.kind == "number" or "." in text else int(text)
    return text if schema.kind == "string" else UNKNOWN
