"""A second opinion on tool calls, by brute force. It shares no code with the operators or with any verifier.

A key is written as BFCL writes it: each argument lists its values, and "" lets it be left out.
"""

import ast
import itertools


def read(text):
    """The calls that Python finds in the text, as [{name: arguments}], or None if it refuses."""
    try:
        compile(text, "answer", "eval")
        calls = ast.parse(text, mode="eval").body.elts
        if any(call.args for call in calls):
            return None
        return [{ast.unparse(c.func): {k.arg: ast.literal_eval(k.value) for k in c.keywords}} for c in calls]
    except (SyntaxError, AttributeError, ValueError):
        return None


def is_right(calls, tools, key):
    schemas = {tool["name"]: tool["parameters"] for tool in tools}

    def matches(call, wanted):
        (name,) = wanted
        return list(call) == [name] and _same(call[name], wanted[name], schemas[name])

    if calls is None or len(calls) != len(key):
        return False
    return any(all(map(matches, order, key)) for order in itertools.permutations(calls))


def _same(value, wanted, schema):
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(
            _field_is_right(name, value, wanted.get(name, [""]), schema) for name in {*value, *wanted}
        )
    if isinstance(wanted, list):
        return (
            isinstance(value, list | tuple)
            and len(value) == len(wanted)
            and all(_same(*pair, schema["items"]) for pair in zip(value, wanted, strict=True))
        )
    return value == wanted and (type(value) is bool) == (type(wanted) is bool)


def _field_is_right(name, given, listed, parent):
    schema = parent["properties"].get(name)
    if schema is None:
        return False
    if name not in given and (name in parent.get("required", ()) or "default" not in schema):
        return name not in parent.get("required", ()) and "" in listed
    values = [each for each in listed if each != ""] or [schema.get("default", object())]
    return any(_same(given.get(name, schema.get("default")), each, schema) for each in values)
