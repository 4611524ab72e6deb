"""The kinds of answer that are a value, and which of them a gold answer has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from v4v.operators.answers.kinds import aliases, choices, lists, maths, numbers, objects, texts
from v4v.operators.answers.kinds.kind import Kind
from v4v.operators.answers.kinds.numerals import numeral
from v4v.operators.answers.requests import requests_in
from v4v.operators.answers.shape import structure
from v4v.operators.patterns import Pattern

KINDS: dict[str, Kind] = {
    kind.name: kind._replace(catalogues=[aliases.operator, *kind.catalogues])
    for kind in (numbers.KIND, maths.KIND, choices.KIND, texts.KIND, lists.LIST, lists.SET, objects.KIND)
}
ASKS_FOR_SEVERAL = Pattern(
    r"\b(list (the|all|them|each|every)|(a|as) list|comma-\w+|commas|separated|set of|what are"
    r"|which (two|three)"
    r"|(name|find|give|select|extract) (all|both|each|every|(the )?(two|three|four|five)))\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_SET = Pattern(r"\b(all|set of|every|roots|solutions)\b", re.I)
_DATE = Pattern(r"(\w+, )?[A-Z][a-z]+\.? \d{1,2}(\w\w)?, \d{4}")


def inferred(gold: str, prompt: str, cells: Mapping[str, Any]) -> str | None:
    """None for prose, and for anything else that no kind reads."""
    if found := numeral(gold):
        return "math" if "frac" in found.digits else "number"
    options = choices.options_of(prompt, cells)
    if choices.is_choice(gold, options):
        return "choice"
    is_interval = re.search(r"\binterval", prompt, re.I) and maths.reads(gold)
    if not is_interval and (several := _list_or_set(gold, prompt, len(options))):
        is_json = several == "list" and structure(gold) is not None and "json" in prompt.lower()
        return "json" if is_json else several
    if is_interval or (structure(gold) is None and maths.looks_like_math(gold)):
        return "math"
    if structure(gold) is not None:
        return "json"
    return "text" if texts.reads(gold) else None


def _list_or_set(gold: str, prompt: str, option_count: int) -> str | None:
    found, asks = lists.items_of(gold), requests_in(prompt)
    if found is None or _DATE.fullmatch(gold) or (found.opening == "(" and maths.reads(gold)):
        return None
    items, is_ordering = found.items, asks.in_order or asks.any_order
    if all(len(item) == 1 and 0 <= ord(item) - ord("A") < option_count for item in items):
        return "list" if asks.in_order else "set"
    if not found.opening and (len(items) == 1 or re.search(r"^[(\[]|[)\]]$|^\S+ [-+=<×*/] ", gold)):
        return None
    if found.separator in (" ", "") and not found.opening:
        are_given = all(numeral(item) or item in prompt for item in items)
        is_list = bool(found.separator) and (
            (is_ordering and (len(items) > 2 or are_given))
            or all(map(numeral, items))
            or bool(re.search(r"separated by( single| a)? spaces?|space-separated", prompt, re.I))
        )
    else:
        is_short = all(len(item.split()) <= 4 or numeral(item.split()[0]) for item in items)
        is_asked_for = is_ordering or ASKS_FOR_SEVERAL.search(prompt) or all(map(numeral, items))
        is_list = bool(found.opening or (is_short and is_asked_for and " & " not in gold))
    if not is_list:
        return None
    are_names = not found.opening and "," in found.separator and not re.search(r"\d", gold)
    is_unordered = (are_names or _ASKS_FOR_A_SET.search(prompt)) and not asks.in_order
    is_set = asks.any_order or "{" in found.opening or is_unordered
    return "set" if is_set and len(set(items)) == len(items) else "list"
