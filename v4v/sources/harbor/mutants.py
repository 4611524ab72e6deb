"""A task's own tests, with one check switched off."""

from __future__ import annotations

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from v4v.runtime.verifier import Mutant
from v4v.sources.harbor.running import code_name

#: Each mutant may run every rejected case again.
_MOST = 20
_CONDITION = re.compile(r"^[ \t]*(?:el)?if[ \t]+(?P<test>[^\n]+?)[ \t]*(?:;[ \t]*then\b|\n\s*then\b)", re.M)
_GUARD = re.compile(
    r"^[ \t]*(?!#|if\b|elif\b)(?P<test>[^\s|&][^\n|&]*?)[ \t]*(?P<how>\|\||&&)(?P<then>.*)", re.M
)
_FAILS = re.compile(r"\bexit +[1-9]|\becho +[\"']?0(?:\.0)?\b|=0\b|=false\b|\bfail")


class _Change(NamedTuple):
    #: The check that is switched off. It is part of the mutant's id.
    check: str
    description: str
    #: Of the whole file.
    text: str


def of_tests(task: str, tests: Mapping[str, str]) -> list[Mutant]:
    """Those of the Python files. Only if there are none, those of the shell scripts."""
    for suffix, changes in ((".py", _python), (".sh", _shell)):
        made = (
            mutant
            for name, text in tests.items()
            if name.endswith(suffix)
            for mutant in _named(task, name, changes(text))
        )
        if mutants := list(itertools.islice(made, _MOST)):
            return mutants
    return []


def _named(task: str, file: str, changes: Iterator[_Change]) -> Iterator[Mutant]:
    seen: Counter[str] = Counter()
    for change in changes:
        seen[change.check] += 1
        number = f"-{seen[change.check]}" if seen[change.check] > 1 else ""
        yield Mutant(
            id=f"{task}:{file}:{change.check}{number}",
            description=f"{change.description} ({task}, {file})",
            sources={code_name(task, file): change.text},
        )


def _python(text: str) -> Iterator[_Change]:
    """Each test function; in a script that has none, each assertion and each guard that ends in failure."""
    try:
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError):
        return
    nodes.sort(key=lambda node: node.lineno)
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    tests = [node for node in functions if node.name.startswith("test")]
    for test in tests:
        emptied = _replace_nodes(text, test.body[0], test.body[-1], "pass")
        yield _Change(test.name, f"{test.name} checks nothing", emptied)
    if tests:
        return
    for node in nodes:
        if isinstance(node, ast.Assert):
            description = f"`{_short(ast.unparse(node))}` is dropped"
            yield _Change("assert", description, _replace_nodes(text, node, node, "pass"))
        elif isinstance(node, ast.If) and _fails(node.body[-1]):
            description = f"`if {_short(ast.unparse(node.test))}` never holds"
            yield _Change("guard", description, _replace_nodes(text, node.test, node.test, "False"))


def _fails(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return True
    return bool(re.match(r"(?:sys\.)?exit\((?!0?\))|return (?:False|0)", ast.unparse(node)))


def _replace_nodes(text: str, first: ast.stmt | ast.expr, last: ast.stmt | ast.expr, new: str) -> str:
    # The parser counts columns in bytes.
    lines = text.encode().splitlines(keepends=True)
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
    end = last.end_lineno or last.lineno
    before = b"".join(lines[: start - 1]) + lines[start - 1][: first.col_offset]
    after = lines[end - 1][last.end_col_offset :] + b"".join(lines[end:])
    return before.decode() + new + after.decode()


def _shell(text: str) -> Iterator[_Change]:
    """Each condition of an `if`, and each command before `||` or `&&` that guards a failure."""
    for found in _CONDITION.finditer(text):
        branch = re.split(r"\b(?:else|elif|fi)\b", text[found.end() :], maxsplit=1)[0]
        joint, constant = (" || ", "false") if _FAILS.search(branch) else (" && ", "true")
        commands = found["test"].split(joint)
        if not all(map(_balanced, commands)):  # A joint inside brackets or quotes belongs to one command.
            commands = [found["test"]]
        for index, command in enumerate(commands):
            test = joint.join([*commands[:index], constant, *commands[index + 1 :]])
            yield _Change("if", f"`{_short(command)}` is always {constant}", _replace_test(text, found, test))
    for found in _GUARD.finditer(text):
        if _FAILS.search(found["then"]) and found["test"].count("[") == found["test"].count("]"):
            constant = "true" if found["how"] == "||" or "||" in found["then"] else "false"
            description = f"`{_short(found['test'])}` is always {constant}"
            yield _Change("guard", description, _replace_test(text, found, constant))


def _balanced(command: str) -> bool:
    brackets = all(command.count(opening) == command.count(closing) for opening, closing in ("[]", "()"))
    return brackets and all(command.count(quote) % 2 == 0 for quote in "\"'")


def _replace_test(text: str, found: re.Match[str], test: str) -> str:
    return text[: found.start("test")] + test + text[found.end("test") :]


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
