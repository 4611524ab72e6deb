"""Slips in the changed lines that look like real code. Any may happen to be harmless, so all are presumed.

A fault is one that the issue and the repository show to be wrong. So no message is reworded, and a part of
the fix is left out only if the issue speaks of it.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from v4v.operators.catalogue import Catalogue
from v4v.operators.patches import diffs
from v4v.operators.patches.module import Edit, Function, Module, Node
from v4v.operators.patches.scored import lookalikes
from v4v.operators.patches.scored.expressions import Change, change, is_condition, negated, operand
from v4v.operators.patches.scored.words import identifiers
from v4v.operators.patches.wrong import short
from v4v.operators.patterns import Pattern


class Site(NamedTuple):
    """A file with changed lines, and the issue that they answer. `thorough` is the problem's."""

    module: Module
    issue: str
    thorough: bool = False


faults: Catalogue[Site, Change] = Catalogue()

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_NEIGHBOURS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "and": "or", "or": "and", "+": "-", "-": "+"}
_QUANTIFIER = Pattern(r"(?<=\\[dsw])[+*]|(?<=[)\]-])\?")
#: Too common to show that an issue speaks of the code that has them.
_COMMON = {"self", "cls", "not", "and", "for", "None", "True", "False", "return", "isinstance", "get", "name"}


@faults("near_miss", "presumed", "the fix with a test the wrong way round", since=2)
def condition_negated(site: Site) -> Iterator[Change]:
    """A condition that the fix wrote presumably matters."""
    module = site.module
    for node in _written(module):
        is_negated = isinstance(module.parents[node], ast.UnaryOp)
        if isinstance(node, ast.BoolOp | ast.stmt) or is_negated or not is_condition(module, node):
            continue
        opposites = list(_with_another_operator(module, node, _OPPOSITES))
        yield from opposites or [_replaced(module, node, negated(module, node))]


@faults("near_miss", "presumed", "the fix with a neighbouring operator", since=2)
def operator_mistaken(site: Site) -> Iterator[Change]:
    """`and` for `or`, `<` for `<=` or `+` for `-` presumably changes a result."""
    for node in _written(site.module):
        yield from _with_another_operator(site.module, node, _NEIGHBOURS)


@faults("near_miss", "presumed", "the fix with two values exchanged", since=2)
def values_exchanged(site: Site) -> Iterator[Change]:
    """The order of arguments, of operands and of a tuple's items presumably matters."""
    module = site.module
    for node in _reachable(module):
        # SWE-bench's locked cases may have such a swap.
        if site.thorough and _adds_a_number(node):
            continue
        for first, second in itertools.pairwise(_ordered_parts(module, node)):
            one, other = operand(module, first), operand(module, second)
            is_plain = not any(isinstance(each, ast.Starred) for each in (first, second))
            if is_plain and one != other and {first.lineno, second.lineno} <= module.changed:
                edits = module.replacing(first, other), module.replacing(second, one)
                yield change(module, f"{short(one)} <-> {short(other)}", first, *edits)


@faults("near_miss", "presumed", "the fix with another name of the same file", since=2)
def name_mistaken(site: Site) -> Iterator[Change]:
    """Another variable, function or class presumably has another value."""
    module = site.module
    for node in _written(module):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and not _is_last_use(module, node):
            for name in lookalikes.of_name(module, node, site.issue):
                yield _replaced(module, node, name)


@faults("near_miss", "presumed", "the fix with another attribute of the same object", since=2)
def attribute_mistaken(site: Site) -> Iterator[Change]:
    """Another attribute or method presumably has another value."""
    module = site.module
    for node in _written(module):
        if isinstance(node, ast.Attribute):
            _, end = module.span(node)
            for name in lookalikes.of_attribute(module, node, site.issue):
                edit = Edit(end - len(node.attr.encode()), end, name)
                yield change(module, f".{node.attr} -> .{name}", node, edit)


@faults("near_miss", "presumed", "the fix with another constant", since=2)
def constant_mistaken(site: Site) -> Iterator[Change]:
    """A truth value, number, key, code or pattern that the fix wrote presumably matters."""
    module = site.module
    for node in _reachable(module):
        if not isinstance(node, ast.Constant) or isinstance(module.parents[node], ast.Expr):
            continue
        text = module.source(node)
        if isinstance(node.value, bool):
            yield _replaced(module, node, str(not node.value))
        elif isinstance(node.value, int):
            yield from (_replaced(module, node, str(n)) for n in (node.value - 1, node.value + 1) if n >= 0)
        elif text.startswith(("r'", 'r"')):
            yield from _with_a_quantifier_lost(module, node)
        elif lookalikes.is_code_word(node) and text[1:-1] == node.value:
            for other in lookalikes.of_string(module, node, site.issue):
                if not {"\\", text[0]} & set(other):
                    yield _replaced(module, node, text[0] + other + text[0])


@faults("partial", "presumed", "the fix without a step that the issue asks for", since=2)
def step_omitted(site: Site) -> Iterator[Change]:
    """A statement, call, operand, argument or entry that the issue names is presumably needed."""
    module = site.module
    asked = identifiers(site.issue) - identifiers(module.removed_text) - _COMMON
    for node in _reachable(module):
        for edit in _omissions(module, node):
            lost = identifiers(module.between(edit.start, edit.end)) - identifiers(edit.text)
            gone = [each for each in ast.walk(node) if isinstance(each, ast.Name) and each.id in lost]
            is_named = any(len(word) > 2 for word in lost & asked)
            if is_named and not any(_is_last_use(module, name, edit) for name in gone):
                yield change(module, f"without {short(' '.join(sorted(lost & asked)))}", node, edit)


@faults("partial", "presumed", "the fix with one of its changes undone", since=2)
def change_undone(site: Site) -> Iterator[Change]:
    """Each change to a function that the issue names is presumably needed."""
    module, named = site.module, identifiers(site.issue)
    before = diffs.lines_of(module.before)
    for old, new in module.blocks if len(module.blocks) > 1 else ():
        inside = [node for node in _reachable(module) if node.lineno - 1 in new]
        around = (each for node in inside[:1] for each in module.around(node))
        if not any(isinstance(each, Function) and each.name in named for each in around):
            continue
        edit = module.replacing_lines(new.start + 1, new.stop, "".join(before[old.start : old.stop]))
        names = [node for node in inside if isinstance(node, ast.Name)]
        if not any(isinstance(name.ctx, ast.Store) or _is_last_use(module, name, edit) for name in names):
            yield change(module, "the old lines", inside[0], edit)


def _reachable(module: Module) -> list[Node]:
    """The changed code, but for annotations, which do not run, and `while` loops, which might never end."""

    def is_left_out(node: ast.AST) -> bool:
        parent = module.parents.get(node)
        annotations = getattr(parent, "annotation", None), getattr(parent, "returns", None)
        return isinstance(node, ast.While) or node in annotations

    return [node for node in module.touched if not any(map(is_left_out, (node, *module.around(node))))]


def _written(module: Module) -> list[Node]:
    return [node for node in _reachable(module) if node.lineno in module.changed]


def _replaced(module: Module, node: Node, text: str) -> Change:
    return change(
        module, f"{short(module.source(node))} -> {short(text)}", node, module.replacing(node, text)
    )


def _with_another_operator(module: Module, node: Node, others: dict[str, str]) -> Iterator[Change]:
    match node:
        case ast.Compare(left, [_], [right]) | ast.BinOp(left, _, right) | ast.BoolOp(_, [left, right, *_]):
            start, end = module.span(left)[1], module.span(right)[0]
            gap = module.between(start, end)
            if (found := gap.strip("() \n")) in others:
                edit = Edit(start, end, gap.replace(found, others[found]))
                yield change(module, f"{found} -> {others[found]}", node, edit)


def _with_a_quantifier_lost(module: Module, node: ast.Constant) -> Iterator[Change]:
    text, (start, _) = module.source(node), module.span(node)
    for found in _QUANTIFIER.finditer(text):
        above = text[: found.start()]
        if node.lineno + above.count("\n") in module.changed:
            place = start + len(above.encode())
            yield change(module, f"a pattern without a {found[0]}", node, Edit(place, place + 1, ""))


def _adds_a_number(node: Node) -> bool:
    """Such a sum is the same in either order, unlike one of texts or lists."""
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)):
        return False
    unsigned = (each.operand if isinstance(each, ast.UnaryOp) else each for each in (node.left, node.right))
    return any(
        isinstance(each, ast.Constant) and isinstance(each.value, int | float | complex) for each in unsigned
    )


def _ordered_parts(module: Module, node: Node) -> Sequence[ast.expr]:
    match node:
        case ast.Call(func=ast.Name("isinstance" | "hasattr" | "getattr" | "min" | "max")):
            return []  # No programmer exchanges these, or their order is free.
        case ast.Call(args=parts) | ast.Dict(values=parts):
            return parts
        case ast.Tuple(elts=parts) if not isinstance(module.parents[node], ast.Call | ast.Compare):
            return parts
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Div(), right) if not isinstance(left, ast.BinOp):
            return [left, right]
        case ast.IfExp(body=first, orelse=second):
            return [first, second]
    return []


def _omissions(module: Module, node: Node) -> Iterator[Edit]:
    match node:
        case ast.Call(args=[inner], keywords=[]) if node.lineno in module.changed:
            if isinstance(inner, ast.Name | ast.Attribute | ast.Call):
                yield module.replacing(node, module.source(inner))
        case ast.Call(args=[*_, last], keywords=[keyword]) if keyword.lineno in module.changed:
            yield Edit(module.span(last)[1], module.span(keyword.value)[1], "")
        case ast.BoolOp(values=parts):
            for kept, lost in itertools.pairwise(parts):
                if lost.lineno in module.changed:
                    yield Edit(module.span(kept)[1], module.span(lost)[1], "")
        case ast.Dict(keys=keys, values=values):
            for key, value in zip(keys, values, strict=True):
                if key and key.lineno in module.changed and _is_alone(module, key, value):
                    yield module.replacing_lines(key.lineno, value.end_lineno or 0, "")
        case (
            ast.Expr(value=ast.Call())
            | ast.If(orelse=[])
            | ast.Assign(targets=[ast.Attribute() | ast.Subscript()])
        ):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            if module.changed.issuperset(lines) and module.indent(node) is not None:
                yield module.replacing_lines(lines[0], lines[-1], "")


def _is_alone(module: Module, key: ast.expr, value: ast.expr) -> bool:
    """Whether an entry of a dictionary has its lines to itself."""
    lines = "".join(module.lines[key.lineno - 1 : value.end_lineno])
    return lines.strip().removesuffix(",") == module.between(module.span(key)[0], module.span(value)[1])


def _is_last_use(module: Module, node: ast.Name, edit: Edit | None = None) -> bool:
    """Whether the edit, or else the loss of the node, leaves a name that the fix binds unread.

    A linter would then tell the label.
    """
    start, end = edit[:2] if edit else module.span(node)
    scope = next((each for each in module.around(node) if isinstance(each, Function)), module.tree)
    uses = [each for each in ast.walk(scope) if isinstance(each, ast.Name) and each.id == node.id]
    read = [each for each in uses if isinstance(each.ctx, ast.Load)]
    if any(not start <= module.span(each)[0] < end for each in read):
        return False
    is_bound = any(each not in read and each.lineno in module.changed for each in uses)
    return is_bound or (node.id not in identifiers(module.before) and module.text.count(node.id) > len(read))
