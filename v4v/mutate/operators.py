"""V4V's own mutation operators. Each alters one check."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator

from v4v.mutate.code import Code, Edit, Function

#: The node to replace, its new text, the operator's name, and the kind of case that would notice.
_Found = Iterator[tuple[ast.expr | ast.stmt, str, str, str]]
_BOUNDS: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
}
_NORMALISERS = {"strip", "lstrip", "rstrip", "lower", "upper", "casefold"}
_TRIVIAL = (ast.Constant, ast.Name, ast.Attribute, ast.Dict, ast.List, ast.Tuple, ast.JoinedStr)


def edits(code: Code) -> Iterator[Edit]:
    # Before Python 3.12 the positions inside an f-string are not reliable.
    inside_text = {
        inner for n in ast.walk(code.tree) if isinstance(n, ast.JoinedStr) for inner in ast.walk(n)
    }
    found = [each for node in ast.walk(code.tree) if node not in inside_text for each in _at(node)]
    found += [each for node in code.tree.body for each in _constant(node)]
    found += _unchecked_results(code, [node for node, *_ in found])
    for node, text, operator, hint in found:
        yield Edit(*code.span(node), text, operator, hint)


def _at(node: ast.AST) -> _Found:
    for operator in (
        _guard,
        _assertion,
        _side,
        _quantifier,
        _comparison,
        _tolerance,
        _leniency,
        _error,
        _result,
    ):
        yield from operator(node)


def _guard(node: ast.AST) -> _Found:
    if isinstance(node, ast.If | ast.IfExp) and "__name__" not in (test := _short(node.test)):
        yield node.test, "False", "guard dropped", f"a case that only `{test}` decides"
        yield node.test, "True", "guard always taken", f"a case for which `{test}` is false"
    elif isinstance(node, ast.comprehension):
        for condition in node.ifs:
            yield (
                condition,
                "True",
                "filter dropped",
                f"a case with an item for which `{_short(condition)}` is false",
            )


def _assertion(node: ast.AST) -> _Found:
    if isinstance(node, ast.Assert):
        yield node, "pass", "assert dropped", f"a case that breaks only `{_short(node.test)}`"


def _side(node: ast.AST) -> _Found:
    for side in node.values if isinstance(node, ast.BoolOp) else ():
        assert isinstance(node, ast.BoolOp)
        rest = [value for value in node.values if value is not side]
        text = ast.unparse(ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0])
        yield node, f"({text})", "condition dropped", f"a case that only `{_short(side)}` decides"


def _quantifier(node: ast.AST) -> _Found:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in ("all", "any"):
        other = "any" if node.func.id == "all" else "all"
        yield node.func, other, f"{node.func.id} to {other}", "a case in which only some of the items hold"


def _comparison(node: ast.AST) -> _Found:
    if not isinstance(node, ast.Compare) or "__name__" in _short(node):
        return
    for index, relation in enumerate(node.ops):
        if type(relation) in _BOUNDS:
            yield (
                node,
                _related(node, index, _BOUNDS[type(relation)]),
                "bound moved",
                f"a case exactly at the bound of `{_short(node)}`",
            )
    left, relation, right = node.left, node.ops[0], node.comparators[0]
    if len(node.ops) > 1 or not isinstance(relation, ast.Eq | ast.NotEq):
        return
    if _is_count(left) or _is_count(right):
        looser = (ast.GtE, ast.LtE) if isinstance(relation, ast.Eq) else (ast.Lt, ast.Gt)
        for kind, way in zip(looser, ("above", "below"), strict=True):
            yield (
                node,
                _related(node, 0, kind),
                "equality to a bound",
                f"a case with `{_short(left)}` {way} `{_short(right)}`",
            )
    elif not any(isinstance(side, ast.Constant) and not side.value for side in (left, right)):
        word = "in" if isinstance(relation, ast.Eq) else "not in"
        for part, whole in ((right, left), (left, right)):
            text = (
                f"({ast.unparse(node)} {'or' if word == 'in' else 'and'} str({ast.unparse(part)}) {word} "
                f"str({ast.unparse(whole)}))"
            )
            yield (
                node,
                text,
                "equality to containment",
                f"a wrong case in which `{_short(whole)}` contains `{_short(part)}`",
            )


def _tolerance(node: ast.AST) -> _Found:
    limits: list[ast.expr] = []
    if isinstance(node, ast.Compare) and type(node.ops[0]) in _BOUNDS:
        limits = [node.left, *node.comparators]
    elif isinstance(node, ast.keyword) and "tol" in (node.arg or ""):
        limits = [node.value]
    elif isinstance(node, ast.arguments):
        limits = node.defaults
    for limit in limits:
        if isinstance(limit, ast.Constant) and isinstance(limit.value, float) and limit.value:
            yield from _loosened(limit, limit.value)


def _loosened(node: ast.expr, value: float) -> _Found:
    looser = value * (1000 if abs(value) < 0.001 else 10)
    yield (
        node,
        f"{looser:.6g}" if looser % 1 else repr(looser),
        "tolerance loosened",
        f"a case that is off by between {value:g} and {looser:g}",
    )


def _leniency(node: ast.AST) -> _Found:
    if not isinstance(node, ast.Call) or not isinstance(method := node.func, ast.Attribute):
        return
    if method.attr in _NORMALISERS:
        yield (
            node,
            f"({ast.unparse(method.value)})",
            f"{method.attr} dropped",
            f"a valid case that `{_short(node)}` changes",
        )
    elif method.attr in ("fullmatch", "match"):
        yield (
            method,
            f"{ast.unparse(method.value)}.search",
            "match anywhere",
            "a wrong case with other text around the pattern",
        )


def _error(node: ast.AST) -> _Found:
    if isinstance(node, ast.Raise):
        yield node, "pass", "error swallowed", "a case that raises here, and whose verdict that decides"
    for last in node.body[-1:] if isinstance(node, ast.ExceptHandler) else ():
        if isinstance(last, ast.Return) and isinstance(last.value, ast.Constant) and not last.value.value:
            yield last.value, "True", "error taken as a pass", "a wrong case that raises this error"


def _result(node: ast.AST) -> _Found:
    value = node.value if isinstance(node, ast.Return) else None
    while (
        isinstance(value, ast.Call)
        and _short(value.func) in ("float", "int", "bool")
        and len(value.args) == 1
    ):
        value = value.args[0]
    if isinstance(value, ast.ListComp):
        value = value.elt
    if isinstance(value, ast.Compare | ast.BoolOp) or (
        isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.Not)
    ):
        yield value, "True", "check dropped", f"a case that only `{_short(value)}` rejects"


def _constant(node: ast.stmt) -> _Found:
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    hint = f"a case that `{_short(node)}` decides"
    if isinstance(value, ast.Constant) and isinstance(value.value, float) and value.value:
        yield from _loosened(value, value.value)
    elif isinstance(value, ast.Constant) and isinstance(value.value, int):
        flag = isinstance(value.value, bool)
        for other in [not value.value] if flag else [value.value + 1, value.value - 1]:
            yield value, repr(other), "constant changed", hint
    elif isinstance(value, ast.List | ast.Tuple | ast.Set) and 1 < len(value.elts) <= 12:
        for item in value.elts:
            rest = copy.copy(value)
            rest.elts = [each for each in value.elts if each is not item]
            yield value, ast.unparse(rest), "item dropped", f"a case that `{_short(item)}` decides"


def _unchecked_results(code: Code, changed: list[ast.expr | ast.stmt]) -> _Found:
    """A function with no check of its own may hand on a library's verdict."""
    taken = set(changed)
    for function, _ in code.statements:
        if isinstance(function, Function) and taken.isdisjoint(inside := list(ast.walk(function))):
            for node in inside:
                if isinstance(node, ast.Return) and node.value and not isinstance(node.value, _TRIVIAL):
                    yield (
                        node.value,
                        "True",
                        "check dropped",
                        f"a case that only `{_short(node.value)}` rejects",
                    )


def _related(node: ast.Compare, index: int, relation: type[ast.cmpop]) -> str:
    relations = [relation() if at == index else each for at, each in enumerate(node.ops)]
    return ast.unparse(ast.Compare(node.left, relations, node.comparators))


def _is_count(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    return isinstance(node, ast.Call) and _short(node.func) in ("len", "float", "int")


def _short(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 60 else f"{text[:57]}..."
