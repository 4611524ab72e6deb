"""Which names can be renamed, and which expressions moved, with no change in behaviour."""

from __future__ import annotations

import ast
import re

from v4v.operators.patches.module import Function, Module, Node, walk
from v4v.operators.patterns import Pattern

#: With these, a function can see its own names or its place on the stack.
_INTROSPECTION = Pattern(r"\b(locals|vars|dir|eval|exec|_getframe|currentframe|__tracebackhide__)\b")
#: With these, a variable can lose its value, or be another scope's.
_UNBINDING = Pattern(r"\b(del|global|nonlocal)\b|\bexcept\b.*\bas\b")
_SCOPES = (ast.Lambda, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.Global, ast.Nonlocal)
_NOT_MOVABLE = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.Lambda, ast.comprehension)


def renamable(module: Module, function: Function) -> dict[str, list[ast.Name]]:
    """The function's own variables with all their uses, unless it has an inner scope or sees its names."""
    inner = [node for statement in function.body for node in walk(statement)]
    if any(isinstance(node, _SCOPES) for node in inner) or _INTROSPECTION.search(module.source(function)):
        return {}
    names = [node for node in inner if isinstance(node, ast.Name)]
    assigned = (target for node in inner if isinstance(node, ast.Assign) for target in node.targets)
    own = {target.id for target in assigned if isinstance(target, ast.Name)} - _pinned_names(function)
    return {name: [node for node in names if node.id == name] for name in sorted(own)}


def takes_new_variables(module: Module, statement: Node) -> bool:
    """Whether the statement runs in a function that cannot tell if it has one more variable."""
    scope = next((node for node in module.around(statement) if isinstance(node, _SCOPES)), None)
    return isinstance(scope, Function) and not _INTROSPECTION.search(module.source(scope))


def has_value(module: Module, name: str, statement: ast.stmt) -> bool:
    """Whether a variable of the function is surely bound when the statement is reached."""
    function = next((node for node in module.around(statement) if isinstance(node, _SCOPES)), None)
    if not isinstance(function, Function) or _UNBINDING.search(module.source(function)):
        return False
    if name in {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}:
        return True
    block = next(value for _, value in ast.iter_fields(module.parents[statement]) if _holds(value, statement))
    earlier = (node for node in block[: block.index(statement)] if isinstance(node, ast.Assign))
    stored = (each for node in earlier for target in node.targets for each in ast.walk(target))
    return any(
        isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id == name for each in stored
    )


def _holds(field: object, statement: ast.stmt) -> bool:
    return isinstance(field, list) and statement in field


def _pinned_names(function: Function) -> set[str]:
    """Names that also stand where `walk` finds no `Name`, or that a comprehension binds anew."""
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.JoinedStr | ast.comprehension):
            part = node.target if isinstance(node, ast.comprehension) else node
            names |= {each.id for each in ast.walk(part) if isinstance(each, ast.Name)}
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        else:
            names |= {str(getattr(node, field, "")) for field in ("arg", "name", "rest")}
    return names


def bound(top: ast.stmt) -> set[str]:
    """The names that are bound inside a top-level function, or inside a class's methods."""
    parts = top.body if isinstance(top, ast.ClassDef) else [top]
    names = set()
    for node in (node for part in parts if isinstance(part, Function) for node in ast.walk(part)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif node not in parts:
            names.add(node.arg if isinstance(node, ast.arg) else str(getattr(node, "name", "")))
    return names


def movable(module: Module, value: ast.expr) -> bool:
    """Arguments are evaluated at once, so a name that is read only on a condition might be unbound."""
    fixed = (*_NOT_MOVABLE, ast.IfExp, ast.BoolOp)
    text = module.source(value)
    return not (
        isinstance(value, ast.Name | ast.Constant)
        or any(isinstance(node, fixed) for node in ast.walk(value))
        or re.search(r"\bsuper\b|\b__\w*[^\W_]\b|\b__class__\b", text)
        or _INTROSPECTION.search(text)
    )
