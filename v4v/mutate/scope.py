"""Which parts of a verifier's files take part in a verdict, and which only word a message."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from v4v.mutate.code import Code, Function

_SPEAKS = re.compile(
    r"print|(_?log(ger|ging)?|warnings|sys\.std(out|err)|self\.log(ger)?)\.\w+", re.IGNORECASE
)
_MESSAGE = re.compile(r"(sub_)?errors?(_type|_message)?|message|msg|reason|explanation|details?|feedback")
_MESSAGES = re.compile(r"(\w+_)?(errors|messages|reasons)")


def taking_part(codes: Sequence[Code], reached: Mapping[str, Collection[int]]) -> dict[str, set[int]]:
    """The lines of each definition that a case ran, and of each that such a one names, and so on."""
    defined: dict[str, list[tuple[Code, ast.stmt]]] = defaultdict(list)
    chosen: list[tuple[Code, ast.stmt]] = []
    for code in codes:
        for node in _definitions(code.tree.body):
            for name in _names_defined(node):
                defined[name].append((code, node))
            if isinstance(node, Function) and any(
                line in reached[code.name] for line in _lines(node.body[0], node)
            ):
                chosen.append((code, node))
    for _, node in chosen:
        for inner in ast.walk(node):
            name = (
                inner.id
                if isinstance(inner, ast.Name)
                else inner.attr
                if isinstance(inner, ast.Attribute)
                else ""
            )
            chosen += [each for each in defined.pop(name, ()) if each not in chosen]
    lines: dict[str, set[int]] = {code.name: set() for code in codes}
    for code, node in chosen:
        lines[code.name].update(_lines(node, node))
    return lines


def inert(code: Code) -> Iterator[tuple[int, int]]:
    """The spans of docstrings and annotations, where a change is no mutant at all."""
    for node in ast.walk(code.tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield code.span(node)
        elif isinstance(annotation := getattr(node, "annotation", getattr(node, "returns", None)), ast.expr):
            yield code.span(annotation)


def messages(code: Code) -> Iterator[tuple[int, int]]:
    """The spans that look as if they only make a message or a log line."""
    for node in ast.walk(code.tree):
        found: Sequence[ast.expr | ast.stmt | None] = ()
        if isinstance(node, ast.Call):
            adds = isinstance(node.func, ast.Attribute) and _is_message(node.func.value)
            found = [node] if adds or _SPEAKS.fullmatch(ast.unparse(node.func)) else ()
        elif isinstance(node, ast.keyword) and _MESSAGE.fullmatch(node.arg or ""):
            found = [node.value]
        elif isinstance(node, ast.Raise):
            found = [node.exc]
        elif isinstance(node, ast.Assert):
            found = [node.msg]
        elif isinstance(node, ast.Assign) and all(map(_is_message, node.targets)):
            found = [node]
        elif isinstance(node, ast.Dict):
            found = [
                each
                for pair in zip(node.keys, node.values, strict=True)
                if _is_message_key(pair[0])
                for each in pair
            ]
        yield from (code.span(each) for each in found if each)


def _is_message(node: ast.expr) -> bool:
    if isinstance(node, ast.Name):
        return bool(_MESSAGE.fullmatch(node.id) or _MESSAGES.fullmatch(node.id))
    return isinstance(node, ast.Subscript) and _is_message_key(node.slice)


def _is_message_key(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and bool(_MESSAGE.fullmatch(str(node.value)))


def _definitions(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, Function | ast.Assign | ast.AnnAssign):
            yield node
        else:
            for block in ("body", "orelse"):
                yield from _definitions(getattr(node, block, []))


def _names_defined(node: ast.stmt) -> list[str]:
    if isinstance(node, Function):
        return [node.name]
    return [
        each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    ]


def _lines(first: ast.stmt, last: ast.stmt) -> range:
    return range(first.lineno, (last.end_lineno or 0) + 1)
