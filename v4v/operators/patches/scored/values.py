"""Rewrites of the fix's expressions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from v4v.operators.catalogue import Catalogue
from v4v.operators.patches import scopes
from v4v.operators.patches.module import Function, Module, Node
from v4v.operators.patches.scored import words
from v4v.operators.patches.scored.expressions import Change, change, is_condition, negated, operand, written
from v4v.operators.patterns import Pattern

rewrites: Catalogue[Module, Change] = Catalogue()

#: An expression of another kind is too small to get a name, or cannot stand alone.
_WORTH_A_NAME = (ast.Call, ast.BinOp, ast.Compare, ast.BoolOp, ast.Subscript, ast.IfExp, ast.Dict, ast.List)
_PLAIN_FORMAT = Pattern(r"(?:[^%{}\\]|%s)*")


@rewrites("overstrict_trap", "proven", "the fix with a condition turned by De Morgan's law", since=2)
def de_morgan(module: Module) -> Iterator[Change]:
    """The opposite operands are tested in the same order, and only the truth of the result is used."""
    for node in module.touched:
        if isinstance(node, ast.BoolOp) and is_condition(module, node):
            joint = " or " if isinstance(node.op, ast.And) else " and "
            opposite = joint.join(negated(module, value) for value in node.values)
            parent = module.parents[node]
            if isinstance(parent, ast.UnaryOp) and is_condition(module, parent):
                edit = module.replacing(parent, f"({opposite})")
            else:
                edit = module.replacing(node, f"not ({opposite})")
            yield change(module, "De Morgan's law", node, edit)


@rewrites("overstrict_trap", "proven", "the fix with a test for several types split", since=2)
def types_split(module: Module) -> Iterator[Change]:
    """`isinstance` tries the types of a tuple in turn."""
    for node in module.touched:
        match node:
            case ast.Call(ast.Name("isinstance"), [ast.Name(name), ast.Tuple([_, _, *_] as types)]):
                if all(isinstance(each, ast.Name | ast.Attribute) for each in types):
                    text = " or ".join(f"isinstance({name}, {written(module, each)})" for each in types)
                    text = text if isinstance(module.parents[node], ast.stmt) else f"({text})"
                    yield change(module, "a test for each type", node, module.replacing(node, text))


@rewrites("overstrict_trap", "proven", "the fix with `str.format` for `%`", since=2)
def format_called(module: Module) -> Iterator[Change]:
    """`%s` and `{!s}` both call `str`, and there is one for each item of the tuple."""
    for node in module.touched:
        match node:
            case ast.BinOp(ast.Constant(str(form)), ast.Mod(), ast.Tuple(items)):
                is_plain = _PLAIN_FORMAT.fullmatch(form) and form.count("%s") == len(items)
                if is_plain and not any(isinstance(item, ast.Starred) for item in items):
                    arguments = ", ".join(operand(module, item) for item in items)
                    text = f"{form.replace('%s', '{!s}')!r}.format({arguments})"
                    yield change(module, "str.format", node, module.replacing(node, text))


@rewrites("overstrict_trap", "presumed", "the fix with `zfill` for a format", since=2)
def zeros_filled(module: Module) -> Iterator[Change]:
    """Both cut a number to an integer, and put the zeros after its sign. The value is presumably a number."""
    for node in module.touched:
        match node:
            case ast.BinOp(ast.Constant(str(form)), ast.Mod(), value) if not isinstance(value, ast.Tuple):
                if width := re.fullmatch(r"%0([1-9])d", form):
                    text = f"str(int({written(module, value)})).zfill({width[1]})"
                    yield change(module, "zfill", node, module.replacing(node, text))


@rewrites("overstrict_trap", "proven", "the fix with a value kept in a new variable", since=2)
def value_hoisted(module: Module) -> Iterator[Change]:
    """Before the value, its statement evaluates only constants and names that nothing else can rebind."""
    shared = {
        name for node in module.nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names
    }
    for node in module.touched:
        if not isinstance(node, ast.stmt) or not (whole := _evaluated_first(node)):
            continue
        indent = module.indent(node)
        if not indent or not scopes.takes_new_variables(module, node) or ":=" in module.source(whole):
            continue
        for value in _leading(whole, shared):
            is_unused = isinstance(node, ast.Expr) and value is whole
            if is_unused or not isinstance(value, _WORTH_A_NAME) or not module.touches(value):
                continue
            if name := next(words.variable_names(module, value), None):
                assignment = module.above(node.lineno, f"{indent}{name} = {written(module, value)}\n")
                yield change(module, "a new variable", value, assignment, module.replacing(value, name))


@rewrites("overstrict_trap", "presumed", "the fix with an expression moved to a new function", since=2)
def function_extracted(module: Module) -> Iterator[Change]:
    """The function is given the expression's variables. Only the stack's depth changes."""
    for node in module.touched:
        value = _evaluated_first(node)
        function = words.outermost_function(module, node)
        if not value or not function or isinstance(node, ast.Expr) or not module.touches(value):
            continue
        top = [function, *module.around(function)][-2]
        if not isinstance(top, Function | ast.ClassDef) or not scopes.movable(module, value):
            continue
        if not isinstance(value, _WORTH_A_NAME) or not scopes.takes_new_variables(module, node):
            continue
        verb = "check" if isinstance(node, ast.If) else "get"
        names = (f"_{verb}_{word}" for word in (*words.words_of(value), *words.words_of(function)))
        if name := next(words.unused(names, module.text), None):
            used = dict.fromkeys(each.id for each in ast.walk(value) if isinstance(each, ast.Name))
            local = scopes.bound(top)
            call = f"{name}({', '.join(sorted(each for each in used if each in local))})"
            line = min(each.lineno for each in (top, *top.decorator_list))
            helper = module.above(line, f"def {call}:\n    return {ast.unparse(value)}\n\n\n")
            yield change(module, "a new function", value, helper, module.replacing(value, call))


def _evaluated_first(node: Node) -> ast.expr | None:
    match node:
        case ast.Return(value=value) | ast.Assign(value=value) | ast.Expr(value=value):
            return value
        case ast.If(test=value) | ast.For(iter=value):
            return value
    return None


def _leading(node: ast.expr, shared: set[str]) -> Iterator[ast.expr]:
    """The expression, and those in it that are always evaluated before anything has had an effect."""
    yield node
    for part in _unconditional_parts(node):
        if isinstance(part, ast.Constant) or (isinstance(part, ast.Name) and part.id not in shared):
            continue
        yield from _leading(part, shared)
        return


def _unconditional_parts(node: ast.expr) -> list[ast.expr]:
    """In the order of their evaluation."""
    match node:
        case ast.Call(func=function, args=arguments, keywords=keywords):
            return [function, *arguments, *(each.value for each in keywords[:1])]
        case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right, *_]):
            return [left, right]
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return items
        case ast.Attribute(value=first) | ast.Subscript(value=first) | ast.UnaryOp(operand=first):
            return [first]
        case ast.BoolOp(values=[first, *_]) | ast.IfExp(test=first):
            return [first]
    return []
