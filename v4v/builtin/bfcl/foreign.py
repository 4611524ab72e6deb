"""Calls in Java and JavaScript, where BFCL takes each value as source text."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from v4v.operators.calls.key import Call
from v4v.operators.schemas import UNDECLARED, Schema, Tools

_NAME = re.compile(r"[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*|new .*")
_JAVA_ITEMS = {"integer": "int", "any": "Object"}
_JAVA_SUFFIXES = {"long": "L", "float": "f"}


def handed_over(calls: Sequence[Call], tools: Tools, language: str) -> list[Call]:
    """As a tool-call interface gives them: a string is itself, and any other value is its source text."""
    handed = []
    for name, args in calls:
        tool = _tool(tools, name)
        texts = {k: v if isinstance(v, str) else _source(v, tool.part(k), language) for k, v in args.items()}
        handed.append(Call(name, texts))
    return handed


def write(calls: Sequence[Call], tools: Tools, language: str) -> str:
    written = []
    for name, args in calls:
        tool = _tool(tools, name)
        texts = (f"{key}={_source(value, tool.part(key), language)}" for key, value in args.items())
        written.append(f"{name}({', '.join(texts)})")
    return f"[{', '.join(written)}]"


def _tool(tools: Tools, name: str) -> Schema:
    """A call with a wrong name is written like the task's one real call, so that only the name is wrong."""
    return tools.schema(name if name in tools.names else tools.names[0])


def _source(value: Any, schema: Schema, language: str) -> str:
    if isinstance(value, str):
        return _string(value, schema, language)
    if isinstance(value, list):
        return _list(value, schema, language)
    if isinstance(value, dict):
        return _map(value, language)
    if language == "java" and type(value) in (int, float):
        return json.dumps(value) + _JAVA_SUFFIXES.get(schema.type_word, "")
    return json.dumps(value)


def _string(value: str, schema: Schema, language: str) -> str:
    # Where another type is wanted, a key's string is a variable or an expression.
    if schema.declared and schema.kind != "string" and _NAME.fullmatch(value):
        return value
    if language == "javascript" and '"' in value and "'" not in value and "\\" not in value:
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _list(value: list[Any], schema: Schema, language: str) -> str:
    part = schema.part(0)
    typed_part = UNDECLARED if part.kind == "any" else part
    items = ", ".join(_source(item, typed_part, language) for item in value)
    if language == "javascript":
        return f"[{items}]"
    if schema.type_word == "ArrayList":
        return f"new ArrayList<>(Arrays.asList({items}))" if value else "new ArrayList<>()"
    item_type = part.type_word or "any"
    return f"new {_JAVA_ITEMS.get(item_type, item_type)}[]{{{items}}}"


def _map(value: dict[str, Any], language: str) -> str:
    entries = {json.dumps(name): _source(each, UNDECLARED, language) for name, each in value.items()}
    if language == "javascript":
        return "{" + ", ".join(f"{name}: {text}" for name, text in entries.items()) + "}"
    puts = " ".join(f"put({name}, {text});" for name, text in entries.items())
    return "new HashMap<String, Object>()" + (f" {{{{ {puts} }}}}" if value else "")
