"""A Python file of the verifier, and changes to spans of its text."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from v4v.storage.digests import digest

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Edit(NamedTuple):
    """`text` takes the place of the characters from `start` to `end`."""

    start: int
    end: int
    text: str
    operator: str
    #: What kind of case would notice.
    hint: str = ""


@dataclass(frozen=True)
class Change:
    """An edit with all that is known of it. `lines` are those of its statement.

    The id depends on the function, the statement and the edit, and on nothing else in the file.
    """

    id: str
    file: str
    edit: Edit
    function: str
    lines: tuple[int, int]
    message_only: bool = False


class Code:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.tree = ast.parse(text)
        self._lines = text.split("\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]

    def offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + column

    def position(self, offset: int) -> tuple[int, int]:
        line = self.text.count("\n", 0, offset) + 1
        return line, offset - self._starts[line - 1]

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        def at(line: int, byte: int) -> int:
            return self.offset(line, len(self._lines[line - 1].encode()[:byte].decode()))

        return at(node.lineno, node.col_offset), at(node.end_lineno or 0, node.end_col_offset or 0)

    @functools.cached_property
    def statements(self) -> list[tuple[ast.stmt, str]]:
        """Each statement, before those inside it, with the dotted name of the function or class that it is
        in.
        """

        def walk(node: ast.AST, scope: str) -> Iterator[tuple[ast.stmt, str]]:
            for child in ast.iter_child_nodes(node):
                named = isinstance(child, Function | ast.ClassDef)
                inner = f"{scope}.{getattr(child, 'name', '')}".lstrip(".") if named else scope
                if isinstance(child, ast.stmt):
                    yield child, inner
                if not isinstance(child, ast.expr):
                    yield from walk(child, inner)

        return list(walk(self.tree, ""))

    def changes(self, edits: Iterable[Edit], messages: list[tuple[int, int]]) -> Iterator[Change]:
        """Edits that change nothing, or give the text of an earlier one, are left out."""
        spans = [(*self.span(node), node, scope) for node, scope in self.statements]
        alike: Counter[tuple[str, str]] = Counter()
        heads = {}
        for _, _, node, scope in spans:
            head = ast.unparse(node.test if isinstance(node, ast.If | ast.While) else node).partition("\n")[0]
            alike[scope, head] += 1
            heads[node] = head, alike[scope, head]
        seen: set[tuple[int, int, str]] = set()
        repeats: Counter[str] = Counter()
        for edit in sorted(edits, key=lambda edit: edit.start):
            before = self.text[edit.start : edit.end]
            around = next((s for s in reversed(spans) if s[0] <= edit.start and edit.end <= s[1]), None)
            if around is None or edit[:3] in seen or before == edit.text.strip():
                continue
            seen.add(edit[:3])
            _, _, node, scope = around
            identity = digest(
                [self.name, scope, heads[node], edit.operator, before.split(), edit.text.split()]
            )
            repeats[identity] += 1
            name = "m-" + digest([identity, repeats[identity]])[:10]
            quiet = any(start <= edit.start and edit.end <= end for start, end in messages)
            yield Change(
                name,
                self.name,
                edit,
                scope,
                (node.lineno, _last_line_of_head(node, self.position(edit.end)[0])),
                quiet,
            )

    def mutated(self, edit: Edit | None = None) -> str:
        """The text with the edit made, and a step counter in the condition of each `while` loop."""
        pieces = [(edit.start, 1, edit.end, edit.text)] if edit else []
        for start, end in self._loop_conditions:
            if not (edit and edit.start < start < edit.end):
                pieces += [(start, 0, start, " __v4v_step__() and ("), (end, 0, end, ")")]
        text, at = "", 0
        for start, _, end, new in sorted(pieces):
            text, at = text + self.text[at:start] + new, max(at, end)
        return text + self.text[at:]

    def diff(self, edit: Edit) -> str:
        """The changed lines, with two lines on either side."""
        first, last = self.position(edit.start)[0], self.position(edit.end)[0]
        new = (
            self.text[self._starts[first - 1] : edit.start]
            + edit.text
            + self.text[edit.end : self._starts[last] - 1]
        )
        parts = (
            (" ", self._lines[max(first - 3, 0) : first - 1]),
            ("-", self._lines[first - 1 : last]),
            ("+", new.split("\n")),
            (" ", self._lines[last : last + 2]),
        )
        return "\n".join(
            [f"{self.name}, line {first}", *(sign + line for sign, lines in parts for line in lines)]
        ).rstrip()

    @functools.cached_property
    def _loop_conditions(self) -> list[tuple[int, int]]:
        return [self.span(node.test) for node, _ in self.statements if isinstance(node, ast.While)]


def _last_line_of_head(node: ast.stmt, at_least: int) -> int:
    body = getattr(node, "body", None)
    return max(at_least, body[0].lineno - 1 if body else node.end_lineno or 0)
