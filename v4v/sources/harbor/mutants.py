"""A task's own tests, with one check switched off."""

from __future__ import annotations

import ast
import itertools
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from v4v.operators.shell import statements
from v4v.runtime.verifier import Mutant
from v4v.sources.harbor.running import code_name

#: Each mutant may run every rejected case again.
_MOST = 20
_NO_TESTS = ("conftest.py", "setup.py")
_TEST_FILE = re.compile(r"(?:^|/)test[^/]*\.py$|_test\.py$")
#: Part of a command, which goes on in the next line after `&&`, `||` or a backslash.
_COMMAND = r"(?:[^\n]|(?<=&&|\|\|)\n|(?<=\\)\n)"
_CONDITION = re.compile(rf"^[ \t]*(?:el)?if[ \t]+(?P<test>{_COMMAND}+?)[ \t]*(?:;[ \t]*|\n\s*)then\b", re.M)
_LINE = re.compile(rf"^[ \t]*(?P<test>[^\s#]{_COMMAND}*)", re.M)
_REPORTS = re.compile(r"(?:echo|printf)\b[^|]*$|(?:exit|cd|mkdir|true)\b|\w+=\S*$")
_COMPARES = re.compile(r"\s*(?P<test>(?:test|\[\[?|diff|cmp|[ef]?grep|jq -e)\s.*?)\s*\Z", re.DOTALL)
_STOPS_AT_ERROR = re.compile(r"^\s*set +(?:-\w*e|-o errexit)|\A#!.* -\w*e", re.M)
_FAILS = re.compile(r"\bexit +[1-9]|\becho +[\"']?0(?:\.0)?\b|=0\b|=false\b|\bfail")


class _Change(NamedTuple):
    #: The check that is switched off. It is part of the mutant's id.
    check: str
    description: str
    #: Of the whole file.
    text: str


def of_tests(task: str, tests: Mapping[str, str]) -> list[Mutant]:
    """Of the test functions. Failing those, of the checks in Python scripts, or else in shell scripts."""
    shell = [name for name in tests if name.endswith(".sh")]
    python = [name for name in tests if name.endswith(".py") and posixpath.basename(name) not in _NO_TESTS]
    commands = re.sub(r"(?m)^\s*#.*", "", "\n".join(tests[name] for name in shell))
    started = [name for name in python if re.search(rf"(?<![\w.-]){re.escape(_stem(name))}\b(?!/)", commands)]
    found_by_name = [name for name in python if _TEST_FILE.search(name)]
    choices = (
        (started, _test_functions),
        (found_by_name, _test_functions),
        # The runner may be told to look in every file.
        ([] if started else python, _test_functions),
        (python, _checks),
        (shell, _shell),
    )
    for names, changes in choices:
        made = (mutant for name in names for mutant in _named(task, name, changes(tests[name])))
        if mutants := list(itertools.islice(made, _MOST)):
            return mutants
    return []


def _stem(name: str) -> str:
    return posixpath.basename(name).removesuffix(".py")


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


def _parsed(text: str) -> ast.Module:
    """Empty if the text is not Python."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Such as of a stray backslash in the task's code.
            return ast.parse(text.encode())
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _test_functions(text: str) -> Iterator[_Change]:
    for test in _tests_in(_parsed(text)):
        is_fixture = any("fixture" in ast.unparse(each).partition("(")[0] for each in test.decorator_list)
        if not is_fixture and not all(map(_is_idle, test.body)):
            emptied = _replace_nodes(text, test.body[0], test.body[-1], "pass")
            yield _Change(test.name, f"{test.name} checks nothing", emptied)


def _tests_in(parent: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    """A function within a function is a helper, whatever its name."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name.startswith("test"):
                yield node
        elif not isinstance(node, ast.expr):
            yield from _tests_in(node)


def _is_idle(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _checks(text: str) -> Iterator[_Change]:
    """Each assertion, and each guard that ends in failure."""
    nodes = [node for node in ast.walk(_parsed(text)) if isinstance(node, ast.stmt)]
    for node in sorted(nodes, key=lambda node: node.lineno):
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
    return itertools.chain(_conditions(text), _guards(text), _bare_checks(text))


def _conditions(text: str) -> Iterator[_Change]:
    """Each command in the condition of an `if`."""
    for found in _CONDITION.finditer(text):
        branch = re.split(r"\b(?:else|elif|fi)\b", text[found.end() :], maxsplit=1)[0]
        joint, constant = ("||", "false") if _FAILS.search(branch) else ("&&", "true")
        commands = _split(found["test"], joint)
        for index, command in enumerate(commands):
            test = f" {joint} ".join([*commands[:index], constant, *commands[index + 1 :]])
            yield _Change("if", f"`{_short(command)}` is always {constant}", _replace_test(text, found, test))


def _guards(text: str) -> Iterator[_Change]:
    """Each command of a chain that ends in `|| failure` or `&& failure`."""
    for found in _LINE.finditer(text):
        if re.match(r"(?:if|elif|then|else|for|while|until|do|case)\b", found["test"]):
            continue
        chain, *otherwise = _split(found["test"], "||")
        commands = _split(chain, "&&")
        if len(commands) > 1 and _FAILS.search(commands[-1]):
            constant, places = "false", range(len(commands) - 1)
        elif any(map(_FAILS.search, otherwise)):
            constant, places = "true", range(len(commands))
        else:
            continue
        for index in (index for index in places if not _REPORTS.match(commands[index])):
            test = " || ".join(
                [" && ".join([*commands[:index], constant, *commands[index + 1 :]]), *otherwise]
            )
            description = f"`{_short(commands[index])}` is always {constant}"
            yield _Change("guard", description, _replace_test(text, found, test))


def _bare_checks(text: str) -> Iterator[_Change]:
    """Each comparison whose failure ends the script, or whose status the next statement reads."""
    pieces = statements(text)
    stops = bool(_STOPS_AT_ERROR.search(text))
    for at, piece in enumerate(pieces):
        found = _COMPARES.match(piece)
        is_read = stops or "$?" in "".join(pieces[at + 1 : at + 2])
        if found and is_read and len(_split(found["test"], "||")) == len(_split(found["test"], "&&")) == 1:
            changed = "".join([*pieces[:at], _replace_test(piece, found, "true"), *pieces[at + 1 :]])
            yield _Change("check", f"`{_short(found['test'])}` is always true", changed)


def _split(chain: str, joint: str) -> list[str]:
    """A joint inside brackets or quotes belongs to one command."""
    commands: list[str] = []
    for part in chain.replace("\\\n", " ").split(joint):
        if commands and not _balanced(commands[-1]):
            commands[-1] += joint + part
        else:
            commands.append(part)
    return [command.strip() for command in commands]


def _balanced(command: str) -> bool:
    brackets = all(
        command.count(opening) == command.count(closing) for opening, closing in ("[]", "()", "{}")
    )
    return brackets and all(command.count(quote) % 2 == 0 for quote in "\"'")


def _replace_test(text: str, found: re.Match[str], test: str) -> str:
    return text[: found.start("test")] + test + text[found.end("test") :]


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
