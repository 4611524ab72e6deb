"""Rewrites of the fix's control flow. Each evaluates the same expressions in the same order."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from v4v.operators.catalogue import Catalogue
from v4v.operators.patches import scopes
from v4v.operators.patches.module import Edit, Function, Module
from v4v.operators.patches.scored import words
from v4v.operators.patches.scored.expressions import Change, change, negated, operand, written
from v4v.operators.patterns import Pattern

rewrites: Catalogue[Module, Change] = Catalogue()

_STEP = "    "
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
#: Lines of a string must not be indented anew, and spaces do not mix with tabs.
_FIXED_LAYOUT = Pattern(r"\"\"\"|'''|\\\n|\t")


@rewrites("overstrict_trap", "proven", "the fix with two branches exchanged", since=2)
def branches_exchanged(module: Module) -> Iterator[Change]:
    """The condition is negated and the two blocks change places."""
    for node in _changed_ifs(module):
        first, second = _text(module, node.body), _text(module, node.orelse)
        if first and second:
            test = module.replacing(node.test, negated(module, node.test))
            blocks = _replacing_block(module, node.body, second), _replacing_block(module, node.orelse, first)
            yield change(module, "exchanged branches", node, test, *blocks)


@rewrites("overstrict_trap", "proven", "the fix with a guard clause", since=2)
def guard_clause(module: Module) -> Iterator[Change]:
    """The opposite condition leaves early, by way of what followed the `if`."""
    for node in _changed_ifs(module):
        indent, body = module.indent(node), _text(module, node.body)
        if indent is None or not body or node.orelse:
            continue
        rest, inner = _following(module, node), module.indent(node.body[0]) or ""
        if not rest and (leave := _implicit_exit(module, node)):
            otherwise = f"{inner}{leave}\n"
        elif rest and isinstance(node.body[-1], _EXITS) and isinstance(rest[-1], _EXITS):
            otherwise = _moved(_text(module, rest), indent, inner)
        else:
            continue
        if otherwise:
            test = module.replacing(node.test, negated(module, node.test))
            blocks = _replacing_block(module, [*node.body, *rest], otherwise + _moved(body, inner, indent))
            yield change(module, "a guard clause", node, test, blocks)


@rewrites("overstrict_trap", "proven", "the fix with a condition split in two", since=2)
def condition_nested(module: Module) -> Iterator[Change]:
    """With no `else`, `if a and b` is `if b` inside `if a`."""
    for node in _changed_ifs(module):
        indent, body, test = module.indent(node), _text(module, node.body), node.test
        if indent is None or not body or node.orelse:
            continue
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            inner = module.indent(node.body[0]) or ""
            outer = " and ".join(operand(module, value) for value in test.values[:-1])
            text = f"{indent}if {outer}:\n{inner}if {written(module, test.values[-1])}:\n"
            text += _moved(body, inner, inner + _STEP)
            yield change(module, "nested conditions", node, _replacing(module, [node], text))


@rewrites("overstrict_trap", "proven", "the fix with a choice written as a statement", since=2)
def choice_as_statement(module: Module) -> Iterator[Change]:
    """A conditional expression, or a returned `and` or `or`, is an `if` that takes the same value."""
    for node in module.touched:
        if not isinstance(node, ast.Return | ast.Assign) or not (indent := _own_lines(module, node)):
            continue
        lead, inner = _lead(module, node), indent + _STEP
        match node.value:
            case ast.IfExp(test=test, body=first, orelse=second):
                text = f"{indent}if {written(module, test)}:\n{inner}{lead}{written(module, first)}\n"
                text += f"{indent}else:\n{inner}{lead}{written(module, second)}\n"
            case ast.BoolOp(op=relation, values=[first, second]) if isinstance(node, ast.Return):
                if not scopes.takes_new_variables(module, node):
                    continue
                if not (name := next(words.variable_names(module, first), None)):
                    continue
                test_text = name if isinstance(relation, ast.Or) else f"not {name}"
                text = f"{indent}{name} = {written(module, first)}\n{indent}if {test_text}:\n"
                text += f"{inner}return {name}\n{indent}return {written(module, second)}\n"
            case _:
                continue
        yield change(module, "an if statement", node, _replacing(module, [node], text))


@rewrites("overstrict_trap", "proven", "the fix with a choice written as an expression", since=2)
def choice_as_expression(module: Module) -> Iterator[Change]:
    """Two branches that only return, or only assign to one target, are one conditional expression."""
    for node in _changed_ifs(module):
        indent, otherwise = module.indent(node), node.orelse
        if not otherwise and isinstance(node.body[0], ast.Return):
            otherwise = _following(module, node)[:1]
        match node.body, otherwise:
            case [ast.Return() | ast.Assign() as first], [ast.Return() | ast.Assign() as second]:
                lead = _lead(module, first)
                if indent is None or not first.value or not second.value or lead != _lead(module, second):
                    continue
                if _own_lines(module, second):
                    parts = (operand(module, each) for each in (first.value, node.test, second.value))
                    text = indent + lead + "{} if {} else {}\n".format(*parts)
                    yield change(module, "an expression", node, _replacing(module, [node, second], text))


@rewrites("overstrict_trap", "proven", "the fix with a loop for a comprehension", since=2)
def comprehension_as_loop(module: Module) -> Iterator[Change]:
    """The loop appends the same items in the same order, and its variable is used nowhere else."""
    for node in module.touched:
        if not isinstance(node, ast.Return | ast.Assign) or not isinstance(value := node.value, ast.ListComp):
            continue
        indent = _own_lines(module, node)
        if not indent or not scopes.takes_new_variables(module, node) or not _keeps_to_itself(module, value):
            continue
        if not (name := next(words.variable_names(module, value), None)):
            continue
        (loop,) = value.generators
        steps = [f"for {written(module, loop.target)} in {written(module, loop.iter)}:"]
        steps += [f"if {written(module, test)}:" for test in loop.ifs]
        steps.append(f"{name}.append({operand(module, value.elt)})")
        nested = (_STEP * depth + step for depth, step in enumerate(steps))
        text = "".join(f"{indent}{line}\n" for line in (f"{name} = []", *nested, _lead(module, node) + name))
        yield change(module, "a loop", node, _replacing(module, [node], text))


@rewrites("overstrict_trap", "proven", "the fix with an assignment that is always made", since=2)
def always_assigned(module: Module) -> Iterator[Change]:
    """Where the condition is false, variables that surely have a value are given that value again."""
    for node in _changed_ifs(module):
        match node:
            case ast.If(test, [ast.Assign([target], value)], []) if indent := module.indent(node):
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                if all(
                    isinstance(each, ast.Name) and scopes.has_value(module, each.id, node) for each in parts
                ):
                    choice = "{} if {} else {}".format(
                        *(operand(module, each) for each in (value, test, target))
                    )
                    text = f"{indent}{written(module, target)} = {choice}\n"
                    yield change(module, "one assignment", node, _replacing(module, [node], text))


@rewrites("overstrict_trap", "proven", "the fix with a result returned after its `try`", since=2)
def return_after_try(module: Module) -> Iterator[Change]:
    """Returning a constant raises nothing, and no handler runs on to the next statement."""
    for node in module.touched:
        match node:
            case ast.Try([_, *_, ast.Return(ast.Constant()) as last], handlers, [], []):
                indent, inner = module.indent(node), module.indent(last)
                leaves = all(isinstance(handler.body[-1], _EXITS) for handler in handlers)
                if indent and inner and leaves and module.touches(last) and (text := _text(module, [last])):
                    after = module.above((node.end_lineno or 0) + 1, _moved(text, inner, indent))
                    if module.lines[(node.end_lineno or 0) - 1].endswith("\n"):
                        yield change(
                            module, "a later return", last, _replacing_block(module, [last], ""), after
                        )


@rewrites("overstrict_trap", "presumed", "the fix with a decorator called by hand", since=2)
def decorator_called(module: Module) -> Iterator[Change]:
    """The decorator is evaluated after the function is made, which presumably does not matter."""
    for node in filter(lambda each: len(each.decorator_list) == 1, module.functions):
        decorator, last = node.decorator_list[0], node.end_lineno or 0
        is_new = module.touches(decorator) and node.name not in words.identifiers(module.source(decorator))
        if (
            is_new
            and isinstance(decorator, ast.Name | ast.Attribute | ast.Call)
            and module.lines[last - 1].endswith("\n")
        ):
            indent = module.lines[decorator.lineno - 1].partition("@")[0]
            call = f"{indent}{node.name} = {written(module, decorator)}({node.name})\n"
            edits = (
                module.replacing_lines(decorator.lineno, node.lineno - 1, ""),
                module.above(last + 1, call),
            )
            yield change(module, "a call of the decorator", node, *edits)


def _keeps_to_itself(module: Module, value: ast.ListComp) -> bool:
    """Whether it is one plain loop whose variables the rest of the function never names."""
    loop, function = value.generators[0], words.outermost_function(module, value)
    if len(value.generators) > 1 or loop.is_async or function is None:
        return False
    rest = module.source(function).replace(module.source(value), "", 1) + " " + module.source(loop.iter)
    return not words.identifiers(module.source(loop.target)) & words.identifiers(rest)


def _changed_ifs(module: Module) -> list[ast.If]:
    return [node for node in module.touched if isinstance(node, ast.If) and module.touches(node.test)]


def _following(module: Module, node: ast.stmt) -> list[ast.stmt]:
    """The statements after this one in its block."""
    blocks = (getattr(module.parents[node], field, []) for field in ("body", "orelse", "finalbody"))
    block: list[ast.stmt] = next(block for block in blocks if node in block)
    return block[block.index(node) + 1 :]


def _implicit_exit(module: Module, node: ast.stmt) -> str | None:
    """What happens after the last statement of a function's or a loop's body."""
    parent = module.parents[node]
    if isinstance(parent, Function):
        return "return"
    return "continue" if isinstance(parent, ast.For | ast.While) and node in parent.body else None


def _lead(module: Module, node: ast.Return | ast.Assign) -> str:
    """The statement up to its value."""
    if isinstance(node, ast.Return):
        return "return "
    return "".join(f"{written(module, target)} = " for target in node.targets)


def _own_lines(module: Module, node: ast.stmt) -> str | None:
    """The statement's indentation, if it shares no line with another."""
    following = _following(module, node)
    return None if following and following[0].lineno == node.end_lineno else module.indent(node)


def _first_line(module: Module, node: ast.stmt) -> int:
    """With the comments just above it."""
    line, indent = node.lineno, module.indent(node)
    while line > 1 and module.lines[line - 2].startswith(f"{indent}#"):
        line -= 1
    return line


def _text(module: Module, block: Sequence[ast.stmt]) -> str:
    """The lines of a block. Empty if they cannot be moved."""
    if not block or module.indent(block[0]) is None:
        return ""
    text = "".join(module.lines[_first_line(module, block[0]) - 1 : block[-1].end_lineno])
    return "" if _FIXED_LAYOUT.search(text) or not text.endswith("\n") else text


def _moved(text: str, indent: str, new_indent: str) -> str:
    return re.sub(rf"(?m)^{indent}(?=.)", new_indent, text)


def _replacing_block(module: Module, block: Sequence[ast.stmt], text: str) -> Edit:
    return module.replacing_lines(_first_line(module, block[0]), block[-1].end_lineno or 0, text)


def _replacing(module: Module, statements: Sequence[ast.stmt], text: str) -> Edit:
    """The comments above the first stay."""
    return module.replacing_lines(statements[0].lineno, statements[-1].end_lineno or 0, text)
