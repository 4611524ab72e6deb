"""Patches with an ordinary error. Only the empty one is provably wrong: an edit may happen to be harmless."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from v4v.operators.catalogue import Catalogue
from v4v.operators.patches import diffs
from v4v.operators.patches.module import Function, Module, Node, syntax, walk
from v4v.operators.patches.problem import Patch, PatchProblem

operators: Catalogue[PatchProblem, Patch] = Catalogue()

_NEIGHBOURS = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">", ast.Eq: "!=", ast.NotEq: "=="}


@operators("base", "proven", "the empty patch")
def empty_patch(problem: PatchProblem) -> Iterator[Patch]:
    """The issue asks for a change."""
    yield Patch({}, "nothing is changed")


@operators("partial", "presumed", "the fix without one of its hunks")
def hunk_dropped(problem: PatchProblem) -> Iterator[Patch]:
    """Each hunk of the fix that changes code is presumably needed."""
    for hunk in problem.hunks if len(problem.hunks) > 1 else ():
        if hunk.paths[0] != hunk.paths[1] or not hunk.path.endswith(".py"):
            continue
        try:
            changes = diffs.apply([each for each in problem.hunks if each is not hunk], problem.read)
        except diffs.Misfit:
            continue
        if _code(diffs.after(changes, problem.read)(hunk.path)) != _code(problem.gold[hunk.path]):
            yield Patch(changes, f"without the hunk at {hunk.path}, line {hunk.starts[1]}")


@operators("near_miss", "presumed", "the fix with a changed line mutated")
def line_mutated(problem: PatchProblem) -> Iterator[Patch]:
    """A condition, comparison, constant or result that the fix wrote presumably matters."""
    of_logic = [
        (module, target, text)
        for module in problem.modules
        for node in filter(module.touches, module.nodes)
        for target, text in _mutants(module, node)
        if target.lineno in module.changed
    ]
    # A string is often only a message, and so comes last.
    for module, target, text in of_logic or (each for m in problem.modules for each in _shortened_strings(m)):
        note = f"{_short(module.source(target))} -> {_short(text)} at {module.place(target)}"
        yield problem.varied(module, note, module.replacing(target, text))


@operators("near_miss", "presumed", "the fix with a misspelt name")
def name_misspelt(problem: PatchProblem) -> Iterator[Patch]:
    """Whenever the line is reached, it raises NameError."""
    for module in problem.modules:
        names = [n for n in module.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
        # The first name at the change is the likeliest to be evaluated.
        for node in sorted(names, key=lambda n: (module.distance(n), n.lineno, n.col_offset))[:1]:
            if (typo := node.id + node.id[-1] * 2) not in module.text:
                note = f"{node.id} -> {typo} at {module.place(node)}"
                yield problem.varied(module, note, module.replacing(node, typo))


@operators("regression", "presumed", "the fix with another function broken")
def break_elsewhere(problem: PatchProblem) -> Iterator[Patch]:
    """A function beside the fix, if possible one that the tests name, returns None instead of its result."""
    named = set(re.findall(r"(?<!def )\b(\w+)\(", "".join(problem.visible_tests.values())))
    others = [
        (module, function)
        for module in problem.modules
        for function in module.functions
        if not module.touches(function) and _gives_result(function)
    ]
    nearest = sorted(others, key=lambda pair: pair[0].distance(pair[1]))[:1]
    for module, function in [pair for pair in others if pair[1].name in named] or nearest:
        first = function.body[ast.get_docstring(function) is not None]
        if (indent := module.indent(first)) is not None:
            edit = module.above(first.lineno, f"{indent}return None\n")
            yield problem.varied(module, f"{function.name} in {module.path} returns None", edit)


def _mutants(module: Module, node: Node) -> Iterator[tuple[Node, str]]:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test):
            yield test, f"not ({module.source(test)})"
        case ast.Compare(left=left, ops=[relation], comparators=[right]) if type(relation) in _NEIGHBOURS:
            yield node, f"({module.source(left)}) {_NEIGHBOURS[type(relation)]} ({module.source(right)})"
        case ast.BoolOp(values=[first, *_]):
            yield node, f"({module.source(first)})"
        case ast.Constant(value=bool(value)):
            yield node, str(not value)
        case ast.Constant(value=int(value)):
            yield node, str(value + 1)
        case ast.Return(value=result) if result and not isinstance(result, ast.Constant):
            yield result, "None"
        case ast.Expr(value=ast.Call()):
            yield node, "pass"


def _shortened_strings(module: Module) -> Iterator[tuple[Module, Node, str]]:
    docstrings = {node.value for node in module.nodes if isinstance(node, ast.Expr)}
    for node in filter(module.touches, module.nodes):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            text, middle = node.value, len(node.value) // 2
            yield module, node, ascii(text[:middle] + text[middle + 1 :] if text else " ")


def _gives_result(function: Function) -> bool:
    results = (node.value for node in walk(function) if isinstance(node, ast.Return))
    return any(value and not isinstance(value, ast.Constant) for value in results)


def _code(text: str | None) -> str | None:
    """What is left of a file without its comments, layout and docstrings."""
    if not (tree := syntax(text or "")):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 50 else f"{text[:47]}..."
