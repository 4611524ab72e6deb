"""Reading a task's tests from its columns."""

from __future__ import annotations

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from v4v.operators.code.solution import syntax, unparsed
from v4v.operators.patterns import Pattern

_NAMES = ("entry_point", "fn_name", "func_name", "function_name", "function", "method_name")
_SETUPS = ("test_setup_code", "test_imports", "test_setup", "setup_code", "setup", "import_prefix")
_INPUTS = ("inputs", "input", "stdin", "args", "arguments", "test_inputs", "in")
_OUTPUTS = (
    *("outputs", "output", "stdout", "expected", "expected_output", "expected_outputs", "expected_stdout"),
    *("test_outputs", "out", "result"),
)
#: MBPP's extra tests, which its harnesses leave out.
_UNUSED = ("challenge_test_list",)
_TEST_COLUMN = Pattern(
    r"(^|_)(unit)?(test(s|cases)?|cases|asserts|assertions|checks?|io)($|_)", re.IGNORECASE
)
_TESTING = Pattern(r"\bassert|\bdef (check|test)")
#: Of many examples only the first and the last are run.
_FIRST, _LAST = 6, 4


class Suite(NamedTuple):
    """A `script` passes if it runs to its end. The other forms have an input and an output for each test.

    An input of `calls` is the `repr` of the positional and the named arguments.
    """

    form: Literal["script", "calls", "stdin"]
    script: str = ""
    inputs: Sequence[str] = ()
    outputs: Sequence[Any] = ()


class Tests(NamedTuple):
    #: For each column that holds tests, the ways to read it. None fits if the list is empty.
    readings: list[list[Suite]]
    #: How the tests reach the function, such as `add` or `Solution().add`. Empty if no column says.
    entry: str


def tests_in(cells: Mapping[str, Any], answers: Sequence[str]) -> Tests:
    """Gold is the first of the `answers`. Their columns hold no tests, even if they have assertions."""
    tables = list(_tables(cells))
    names = (table.get(name) for table in tables for name in _NAMES)
    entry = next((name for name in names if isinstance(name, str) and re.fullmatch(r"[\w.()]+", name)), "")
    setup = "".join(_text(table[name]) + "\n" for table in tables for name in _SETUPS if table.get(name))
    readings: list[list[Suite]] = []
    for table in tables:
        readings += _paired_columns(table, answers)
        for name, value in table.items():
            is_other = name in (*_NAMES, *_SETUPS, *_UNUSED) or re.search(r"(in|out)puts?$", name)
            if is_other or not value or isinstance(value, Mapping) or value in answers:
                continue
            if (found := _column(name, value, setup)) is not None:
                readings.append(found)
    return Tests(readings, entry)


def decoded(value: Any) -> Any:
    """The value that a text spells in JSON or in Python, or else the text."""
    if isinstance(value, str):
        for read in (json.loads, ast.literal_eval):
            failures = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
            with contextlib.suppress(*failures), warnings.catch_warnings(action="ignore"):
                return read(value)
    return value


def _tables(cells: Mapping[str, Any], depth: int = 0) -> Iterator[dict[str, Any]]:
    """The row and the objects within it, with JSON text read."""
    table = {}
    for name, value in cells.items():
        is_packed = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        table[str(name)] = decoded(value) if is_packed else value
    yield table
    for value in table.values():
        if isinstance(value, Mapping) and depth < 3:
            yield from _tables(value, depth + 1)


def _first(table: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((table[name] for name in names if name in table), None)


def _paired_columns(table: Mapping[str, Any], answers: Sequence[str]) -> Iterator[list[Suite]]:
    """Inputs and outputs in columns of their own, such as `hidden_inputs` and `hidden_outputs`."""
    pairs = [(_first(table, _INPUTS), _first(table, _OUTPUTS))]
    for name, value in table.items():
        if "input" in name and name not in _INPUTS:
            pairs.append((value, table.get(name.replace("input", "output"))))
    for inputs, outputs in pairs:
        if isinstance(inputs, list) and isinstance(outputs, list):
            if len(inputs) == len(outputs) and any(each not in (None, "") for each in outputs):
                yield _examples(inputs, outputs)
        elif isinstance(inputs, str) and isinstance(outputs, str) and answers[0].strip() not in outputs:
            yield _examples([inputs], [outputs])


def _column(name: str, value: Any, setup: str) -> list[Suite] | None:
    """None if the column holds no tests."""
    is_named = bool(_TEST_COLUMN.search(name))
    if isinstance(value, list):
        if all(isinstance(row, Mapping) and not row.keys().isdisjoint(_INPUTS) for row in value):
            inputs, outputs = ([_first(row, names) for row in value] for names in (_INPUTS, _OUTPUTS))
            return _examples(inputs, outputs)
        if is_named and all(isinstance(row, list | tuple) and len(row) == 2 for row in value):
            return _examples([row[0] for row in value], [row[1] for row in value])
    text = _text(value)
    if (is_named or name == "ground_truth" or text.startswith("assert ")) and _TESTING.search(text):
        tree = syntax(setup + text)
        statements = [each for each in tree.body if not _starts_runner(each)] if tree else []
        return [Suite("script", unparsed(statements))] if statements else []
    return [] if is_named and len(text) > 40 else None


def _starts_runner(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and ast.unparse(statement).startswith("unittest.main(")


def _text(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def _examples(inputs: list[Any], outputs: list[Any]) -> list[Suite]:
    if len(inputs) > _FIRST + _LAST:
        inputs, outputs = inputs[:_FIRST] + inputs[-_LAST:], outputs[:_FIRST] + outputs[-_LAST:]
    suites = [Suite("stdin", inputs=list(map(_text, inputs)), outputs=list(map(_text, outputs)))]
    for read in (_spread, _on_lines, _alone, _in_text):
        suite = Suite("calls", inputs=[repr(read(each)) for each in inputs], outputs=outputs)
        if suite not in suites:
            suites.append(suite)
    return suites


Arguments = tuple[list[Any], dict[str, Any]]


def _spread(given: Any) -> Arguments:
    if isinstance(given, Mapping):
        return [], dict(given)
    return (list(given), {}) if isinstance(given, list | tuple) else _alone(given)


def _on_lines(given: Any) -> Arguments:
    return ([decoded(line) for line in given.splitlines()], {}) if isinstance(given, str) else _alone(given)


def _alone(given: Any) -> Arguments:
    return [given], {}


def _in_text(given: Any) -> Arguments:
    return _spread(decoded(given))
