"""Calls in Java and JavaScript, where BFCL takes each value as source text."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from v4v.operators.calls import schema as schemas
from v4v.operators.calls.key import Call
from v4v.operators.calls.schema import Schema

_NAME = re.compile(r"[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*|new .*")
_JAVA_ITEMS = {"integer": "int", "any": "Object"}


def handed_over(calls: Sequence[Call], tools: Mapping[str, Schema], language: str) -> list[Call]:
    """As a tool-call interface gives them: a string is itself, and any other value is its source text."""
    handed = []
    for name, args in calls:
        tool = _tool(tools, name)
        texts = {
            k: v if isinstance(v, str) else _source(v, schemas.part(tool, k), language)
            for k, v in args.items()
        }
        handed.append(Call(name, texts))
    return handed


def write(calls: Sequence[Call], tools: Mapping[str, Schema], language: str) -> str:
    written = []
    for name, args in calls:
        tool = _tool(tools, name)
        texts = (f"{key}={_source(value, schemas.part(tool, key), language)}" for key, value in args.items())
        written.append(f"{name}({', '.join(texts)})")
    return f"[{', '.join(written)}]"


def _tool(tools: Mapping[str, Schema], name: str) -> Schema:
    """A call with a wrong name is written like the task's one real call, so that only the name is wrong."""
    return tools.get(name) or next(iter(tools.values()))


def _source(value: Any, schema: Schema, language: str) -> str:
    if isinstance(value, str):
        # Where another type is wanted, a key's string is a variable or an expression.
        if schema and schemas.kind(schema) != "string" and _NAME.fullmatch(value):
            return value
        quote = "'" if language == "javascript" and '"' in value and "'" not in value else ""
        return f"'{value}'" if quote and "\\" not in value else json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        part = schemas.part(schema, 0)
        items = ", ".join(
            _source(item, part if schemas.kind(part) != "any" else {}, language) for item in value
        )
        if language == "javascript":
            return f"[{items}]"
        if schema.get("type") == "ArrayList":
            return f"new ArrayList<>(Arrays.asList({items}))" if value else "new ArrayList<>()"
        item_type = str(part.get("type", "any"))
        return f"new {_JAVA_ITEMS.get(item_type, item_type)}[]{{{items}}}"
    if isinstance(value, dict):
        pairs = [(json.dumps(k), _source(v, {}, language)) for k, v in value.items()]
        if language == "javascript":
            return "{" + ", ".join(f"{k}: {v}" for k, v in pairs) + "}"
        puts = " ".join(f"put({k}, {v});" for k, v in pairs)
        return "new HashMap<String, Object>()" + (f" {{{{ {puts} }}}}" if value else "")
    suffix = {"long": "L", "float": "f"}.get(str(schema.get("type")), "") if language == "java" else ""
    return json.dumps(value) + (suffix if type(value) in (int, float) else "")
