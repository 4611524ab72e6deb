"""A task's own tests, with one check switched off."""

from __future__ import annotations

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from v4v.runtime.verifier import Mutant
from v4v.sources.harbor.running import code_name

#: Each mutant may run every rejected case again.
_MOST = 20
#: A name for the check, what happens to it, and the file's new text.
_Changes = Iterator[tuple[str, str, str]]
_CONDITION = re.compile(r"^[ \t]*(?:el)?if[ \t]+(?P<test>[^\n]+?)[ \t]*(?:;[ \t]*then\b|\n\s*then\b)", re.M)
_GUARD = re.compile(
    r"^[ \t]*(?!#|if\b|elif\b)(?P<test>[^\s|&][^\n|&]*?)[ \t]*(?P<how>\|\||&&)(?P<then>.*)", re.M
)
_FAILS = re.compile(r"\bexit +[1-9]|\becho +[\"']?0(?:\.0)?\b|=0\b|=false\b|\bfail")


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


def _named(task: str, file: str, changes: _Changes) -> Iterator[Mutant]:
    seen: Counter[str] = Counter()
    for check, what, text in changes:
        seen[check] += 1
        number = f"-{seen[check]}" if seen[check] > 1 else ""
        yield Mutant(
            f"{task}:{file}:{check}{number}", f"{what} ({task}, {file})", {code_name(task, file): text}
        )


def _python(text: str) -> _Changes:
    """Each test function; in a script that has none, each assertion and each guard that ends in failure."""
    try:
        nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError):
        return
    nodes.sort(key=lambda node: node.lineno)
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    tests = [node for node in functions if node.name.startswith("test")]
    for test in tests:
        yield test.name, f"{test.name} checks nothing", _put(text, test.body[0], test.body[-1], "pass")
    for node in () if tests else nodes:
        if isinstance(node, ast.Assert):
            yield "assert", f"`{_short(ast.unparse(node))}` is dropped", _put(text, node, node, "pass")
        elif isinstance(node, ast.If) and _fails(node.body[-1]):
            what = f"`if {_short(ast.unparse(node.test))}` never holds"
            yield "guard", what, _put(text, node.test, node.test, "False")


def _fails(node: ast.stmt) -> bool:
    said = ast.unparse(node)
    return isinstance(node, ast.Raise) or bool(re.match(r"(?:sys\.)?exit\((?!0?\))|return (?:False|0)", said))


def _put(text: str, first: ast.stmt | ast.expr, last: ast.stmt | ast.expr, new: str) -> str:
    # The parser counts columns in bytes.
    lines = text.encode().splitlines(keepends=True)
    line = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
    before = b"".join(lines[: line - 1]) + lines[line - 1][: first.col_offset]
    end = last.end_lineno or last.lineno
    return before.decode() + new + (lines[end - 1][last.end_col_offset :] + b"".join(lines[end:])).decode()


def _shell(text: str) -> _Changes:
    """Each condition of an `if`, and each command before `||` or `&&` that guards a failure."""
    for found in _CONDITION.finditer(text):
        branch = re.split(r"\b(?:else|elif|fi)\b", text[found.end() :], maxsplit=1)[0]
        joint, word = ("||", "false") if _FAILS.search(branch) else ("&&", "true")
        parts = found["test"].split(f" {joint} ")
        # A joint inside brackets or quotes belongs to one command.
        whole = any(
            p.count("[") != p.count("]")
            or p.count("(") != p.count(")")
            or p.count('"') % 2
            or p.count("'") % 2
            for p in parts
        )
        parts = [found["test"]] if whole else parts
        for at, part in enumerate(parts):
            test = f" {joint} ".join([*parts[:at], word, *parts[at + 1 :]])
            yield "if", f"`{_short(part)}` is always {word}", _within(text, found, test)
    for found in _GUARD.finditer(text):
        if _FAILS.search(found["then"]) and found["test"].count("[") == found["test"].count("]"):
            word = "true" if found["how"] == "||" or "||" in found["then"] else "false"
            yield "guard", f"`{_short(found['test'])}` is always {word}", _within(text, found, word)


def _within(text: str, found: re.Match[str], test: str) -> str:
    return text[: found.start("test")] + test + text[found.end("test") :]


def _short(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
