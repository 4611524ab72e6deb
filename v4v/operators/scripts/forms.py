"""The form of a file, apart from its values. Those may be times or random, and no case may rest on them."""

from __future__ import annotations

import csv
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_SOURCE = re.compile(
    r"(?:\.(?:py|pyx|sh|bash|c|h|cc|cpp|hpp|cu|rs|go|js|ts|java|scala|kt|rb|pl|php|lua|[rR]|jl|m|ml|hs|scm|v"
    r"|lean|sql|sparql|awk|jq|vim|f90|cbl|cob|asm|proto|stan|tex|ipynb|red)|\b(?:Makefile|Dockerfile|CMakeLists\.txt))$"
)
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CLOCK = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.,]+(?:Z|[-+][\d:]+)?)?|\b1\d{9,18}\b"
    r"|(?:\w{3} +\d+ )?\d\d:\d\d:\d\d[\d.]*(?:(?: [A-Z]+)* \d{4})?"
)
_COMMENT = re.compile(r"(?:#|//|--|/\*|^\s*\*|;;).*|(?s:\"\"\".*?\"\"\")", re.MULTILINE)
_LABEL = re.compile(r"[A-Za-z][\w ()-]{0,60}(?:: |=(?=[^\s=]))")
#: A line or a value that may stand for no result at all.
_NO_RESULT = re.compile(
    r"\s*(?:#|//|$)|(?:.*: *)?\W*(?:none|n/a|null|nothing|empty|no\b.*\b(?:found|detected)|no \w+s)\W*$", re.I
)
_TIMING = re.compile(r"time|second|elapsed|duration|_ms$|_at$", re.IGNORECASE)
_LONGEST_BLANK = 1000
Kind = Literal["program", "opaque", "json", "table", "labelled", "number", "text"]


class Form(NamedTuple):
    """`opaque` is for a file that is binary, too large to read, or not of the same form in each run."""

    kind: Kind
    #: The content with no value left in it.
    blank: str = ""
    #: Whether that is surely less than the content. The number 0 may be as good as another.
    blank_loses_content: bool = False
    has_numbers: bool = False
    #: How it can be cut in half, if at all.
    unit: Literal["", "lines", "words"] = ""
    is_one_line: bool = False
    #: Of a JSON object, the keys whose values the blank loses.
    lost_keys: frozenset[str] = frozenset()


def is_program(path: str, content: bytes = b"") -> bool:
    return content.startswith(b"#!") or bool(_SOURCE.search(path))


def form_of(path: str, content: bytes, again: bytes) -> Form:
    """What the contents of two runs share."""
    if is_program(path, content):
        code = _COMMENT.sub("", content.decode(errors="replace"))
        return Form("program", has_numbers=bool(re.search(r"(?<![\w.-])\d+\b", code)))
    try:
        texts = [content.decode(), again.decode()]
    except UnicodeDecodeError:
        return Form("opaque")
    if b"\0" in content or "-----BEGIN " in texts[0]:
        return Form("opaque")
    first, second = _form(path, texts[0], texts[1]), _form(path, texts[1], texts[0])
    if _NUMBER.sub("0", texts[0]) == _NUMBER.sub("0", texts[1]) and first == second:
        return first
    # Letters differ too, so it is chance whether a token has a digit or is all digits.
    first, second = (
        each._replace(has_numbers=False, kind="text" if each.kind == "number" else each.kind)
        for each in (first, second)
    )
    return first if first == second else Form("opaque")


def _form(path: str, text: str, other: str) -> Form:
    lines = [line for line in text.splitlines() if line.strip()]
    is_one_line = len(lines) == 1
    plain = Form(
        "text",
        blank_loses_content=any(map(is_result, lines)),
        has_numbers=bool(re.search(r"\d", _CLOCK.sub("", text))),
        unit="lines" if len(lines) > 1 else "words" if len(text.split()) > 1 else "",
        is_one_line=is_one_line,
    )
    if _NUMBER.fullmatch(text.strip()):
        return plain._replace(kind="number")
    if (value := _json(text)) is not None:
        blank = json.dumps(_blanked(value, _json(other)))
        if len(blank) > _LONGEST_BLANK:
            blank = "{}"
        # Half of its text is no JSON, which says no more than junk does.
        lost = frozenset(_lost_keys(value, _json(other)))
        has_items = isinstance(value, list) and bool(value)
        return plain._replace(
            kind="json", blank=blank, blank_loses_content=has_items, lost_keys=lost, unit=""
        )
    if len(lines) > 1 and _is_header(path, lines[0]):
        return plain._replace(kind="table", blank=lines[0])
    labels = [found[0] for line in lines if (found := _LABEL.match(line))]
    blank = "\n".join(labels)
    if (
        labels
        and len(labels) == len(lines)
        and len(blank) <= _LONGEST_BLANK
        and not re.search(r"\d\d", blank)
    ):
        loses = plain.blank_loses_content and blank.split() != text.split()
        return plain._replace(kind="labelled", blank=blank, blank_loses_content=loses)
    return plain


def _json(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        value = json.loads(text)
        _blanked(value, value)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _blanked(value: Any, other: Any) -> Any:
    """Only the keys that `other` has too are kept."""
    if isinstance(value, dict):
        # A key with a long number is a value itself, such as a date. The order of keys may be a set's.
        shared = sorted(value.keys() & other.keys()) if isinstance(other, dict) else []
        return {key: _blanked(value[key], other[key]) for key in shared if not re.search(r"\d{4}", key)}
    return None if value is None else type(value)()


def _lost_keys(value: Any, other: Any) -> Iterator[str]:
    """A small number may lie within a tolerance of 0, and a measured one may be 0 in another run."""
    if not (isinstance(value, dict) and isinstance(other, dict)):
        return
    for key in value.keys() & other.keys():
        both = (value[key], other[key])
        yield from _lost_keys(*both)
        if type(both[0]) in (int, float):
            if both[0] == both[1] and abs(both[0]) >= 1 and not _TIMING.search(key):
                yield key
        elif all(
            is_result(each) if isinstance(each, str) else isinstance(each, list) and each for each in both
        ):
            yield key


def is_result(line: str) -> bool:
    return not _NO_RESULT.match(line[:200])


def columns(path: str, header: str) -> list[str]:
    return next(csv.reader([header], delimiter="\t" if path.endswith(".tsv") else ","))


def _is_header(path: str, line: str) -> bool:
    if posixpath.splitext(path)[1] not in (".csv", ".tsv") or len(line) > _LONGEST_BLANK:
        return False
    return not any(_NUMBER.fullmatch(name.strip()) or _CLOCK.search(name) for name in columns(path, line))
