"""From a tool's schema as it was written to standard JSON Schema 2020-12 without references.

Each `$ref` is replaced by the node that it names, so a recursive schema becomes a cyclic one. Only the
document itself is searched, never the network. What cannot be read becomes an `UNREADABLE` node.
"""

from __future__ import annotations

from typing import Any

Node = dict[str, Any]

#: Marks a node that is malformed, or that lies in another document. Nothing is known of what it allows.
UNREADABLE = "x-unreadable"
#: Holds the type as it was written, such as "tuple" or "ArrayList".
TYPE_WORD = "x-type-word"

_TYPES = {
    **dict.fromkeys(("string", "str", "char"), "string"),
    **dict.fromkeys(("integer", "int", "long", "short", "byte", "bigint"), "integer"),
    **dict.fromkeys(("number", "float", "double"), "number"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    **dict.fromkeys(("array", "list", "tuple", "arraylist"), "array"),
    **dict.fromkeys(("object", "dict", "hashmap"), "object"),
    **dict.fromkeys(("null", "none"), "null"),
}
_HOLDS_SCHEMA = frozenset(
    {"items", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties"}
    | {"propertyNames", "not", "if", "then", "else"}
)
_HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_HOLDS_MAP = frozenset({"properties", "patternProperties", "dependentSchemas"})
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NEEDS_WORK = frozenset(
    {*_HOLDS_SCHEMA, *_HOLDS_LIST, *_HOLDS_MAP, *_REFERENCES}
    | {"$id", "$schema", "enum", "required", "dependencies", "exclusiveMinimum", "exclusiveMaximum"}
)
#: With these, whether one field may be added or left out can depend on the others.
_TIES_FIELDS = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas"}
    | {"dependencies", "minProperties", "maxProperties"}
)


class Translation:
    """`root` is the translated document. `Schema` explains `ties_fields` and `has_conditions`."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._done: dict[int, Node] = {}
        self.ties_fields = False
        self.has_conditions = False
        try:
            self.root = self._node(document, None)
        except RecursionError:
            self.root = {UNREADABLE: True}

    def _node(self, written: Any, resolver: Any) -> Node:
        """`resolver` is that of the enclosing node, or None until a reference or an `$id` needs one."""
        if isinstance(written, bool):
            return {} if written else {"not": {}}
        if not isinstance(written, dict):
            return {UNREADABLE: True}
        if id(written) in self._done:
            return self._done[id(written)]
        node = self._done[id(written)] = dict(written)
        _translate_type(node)
        if not _NEEDS_WORK.isdisjoint(node):
            try:
                self._translate_keywords(node, written, resolver)
            except ValueError:
                node.clear()
                node[UNREADABLE] = True
        if not _TIES_FIELDS.isdisjoint(written):
            self.ties_fields = True
            self.has_conditions |= "if" in node or bool(node.get("dependentSchemas"))
        return node

    def _translate_keywords(self, node: Node, written: Node, resolver: Any) -> None:
        if "$id" in node and written is not self._document:
            resolver = self._entered(written, resolver)
        _translate_older_drafts(node)
        for keyword in _HOLDS_SCHEMA.intersection(node):
            node[keyword] = self._node(node[keyword], resolver)
        for keyword in _HOLDS_LIST.intersection(node):
            node[keyword] = [self._node(each, resolver) for each in _checked(node[keyword], list)]
        for keyword in _HOLDS_MAP.intersection(node):
            parts = _checked(node[keyword], dict)
            node[keyword] = {name: self._node(each, resolver) for name, each in parts.items()}
        for keyword in _REFERENCES:
            if keyword in node:
                node["allOf"] = [self._referred(node.pop(keyword), resolver), *node.get("allOf", ())]
        _translate_enum(node)

    def _referred(self, reference: Any, resolver: Any) -> Node:
        from referencing.exceptions import Unresolvable

        try:
            found = (resolver or self._root_resolver()).lookup(reference)
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return {UNREADABLE: True}
        return self._node(found.contents, found.resolver)

    def _entered(self, written: Node, resolver: Any) -> Any:
        from referencing.jsonschema import DRAFT202012

        _checked(written["$id"], str)
        return (resolver or self._root_resolver()).in_subresource(DRAFT202012.create_resource(written))

    def _root_resolver(self) -> Any:
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012

        _checked(self._document.get("$id", ""), str)
        # A registry with no `retrieve` function fetches nothing.
        return Registry().resolver_with_root(DRAFT202012.create_resource(self._document))


def _checked(value: Any, wanted: type) -> Any:
    if not isinstance(value, wanted):
        raise ValueError(f"not a {wanted.__name__}")
    return value


def _translate_type(node: Node) -> None:
    """A word that names no JSON type, such as "any", allows every type."""
    written = node.pop("type", None)
    if isinstance(written, str):
        node[TYPE_WORD] = written
    words = written if isinstance(written, list) else [written]
    types = [_TYPES.get(word.lower()) if isinstance(word, str) else None for word in words]
    if types and None not in types:
        node["type"] = [*types, "null"] if node.get("nullable") is True else types


def _translate_older_drafts(node: Node) -> None:
    # With `$schema`, jsonschema would switch to that draft's rules.
    node.pop("$schema", None)
    node.pop("$id", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node["items"]
        node["items"] = node.pop("additionalItems", True)
    if "required" in node:
        names = node["required"] if isinstance(node["required"], list) else []
        node["required"] = [name for name in names if isinstance(name, str)]
    if "dependencies" in node:
        needs = _checked(node.pop("dependencies"), dict).items()
        node["dependentRequired"] = {name: need for name, need in needs if isinstance(need, list)}
        node["dependentSchemas"] = {name: need for name, need in needs if not isinstance(need, list)}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool):
            is_exclusive = node.pop(exclusive)
            if is_exclusive and bound in node:
                node[exclusive] = node.pop(bound)


def _translate_enum(node: Node) -> None:
    """BFCL puts the members of a list's items on the list itself."""
    if "enum" not in node:
        return
    members = _checked(node["enum"], list)
    if not members:
        del node["enum"]
    elif node.get("type") == ["array"] and not any(isinstance(each, list) for each in members):
        node["items"] = {"enum": node.pop("enum"), **node.get("items", {})}
