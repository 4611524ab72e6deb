"""Gold as Python code: whether it is any, what it completes, and how to write a changed copy of it."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from v4v.operators.patterns import Pattern

_SIGN_OF_CODE = Pattern(r"\b(def|class|return|yield|input|stdin|import)\b|\b(print|open)\(|\A\n*[ \t]+\S")
_FENCED = Pattern(r"```\w*\n(.*?)(?:```|\Z)", re.DOTALL)
_TOP_LINE = Pattern(r"^(?:def|class|import|from) ", re.MULTILINE)
_READS_INPUT = Pattern(r"\binput\(|\bstdin\b|\bopen\(0")
_HEAD_COLUMNS = ("prompt", "starter_code", "declaration", "signature", "code_prompt", "complete_prompt")


@dataclass(frozen=True)
class Solution:
    """If gold is the body of a function, `head` is the code that it completes."""

    gold: str
    head: str = ""
    #: The indentation that a harness must add to a body which has none.
    margin: str = ""

    def whole(self, code: str) -> str:
        return self.head + textwrap.indent(code, self.margin)

    def tree(self) -> ast.Module:
        """A new tree of head and gold, free to be changed."""
        tree = syntax(self.whole(self.gold))
        assert tree is not None
        return tree

    @property
    def first_line(self) -> int:
        return self.head.count("\n") + 1

    @property
    def indent(self) -> str:
        """Of gold's first statement."""
        found = re.search(r"^([ \t]*)[^\s#]", self.gold, re.MULTILINE)
        return found[1] if found and self.head else ""

    @property
    def reads_input(self) -> bool:
        return not self.head and bool(_READS_INPUT.search(self.gold))

    def own(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Those that gold wrote, and not the head."""
        return [each for each in statements if each.lineno >= self.first_line]

    def completed(self, tree: ast.Module) -> ast.FunctionDef | None:
        """The function whose body gold is."""
        begun = [each for each in functions_in(tree) if each.lineno < self.first_line]
        return begun[-1] if begun and self.own(begun[-1].body) else None

    def written(self, tree: ast.Module) -> str:
        """The answer that makes this tree. New statements in a body must have a line number within gold."""
        function = self.completed(tree)
        if function is None:
            return self.ended(ast.unparse(tree))
        body = textwrap.indent(unparsed(self.own(function.body)), self.indent)
        return self.ended(f"{body}\n\n\n{unparsed(self.own(tree.body))}")

    def ended(self, code: str) -> str:
        """With gold's own ending, on which a closing fence may rely."""
        return code.rstrip() + self.gold[len(self.gold.rstrip()) :]


def suits(gold: str, prompt: str, cells: Mapping[str, Any]) -> bool:
    """Whether gold is a function, a class, a body that completes the prompt, or a program that prints."""
    solution = solution_of(gold, prompt, cells) if _SIGN_OF_CODE.search(gold) else None
    if solution is None:
        return False
    tree = solution.tree()
    if solution.head:
        return bool(re.search(r"\b(return|yield)\b", gold)) or "entry_point" in cells or _acts(solution, tree)
    if any(isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) for node in ast.walk(tree)):
        return True
    if any(isinstance(node, ast.ClassDef) for node in tree.body):
        return True
    return solution.reads_input and bool(re.search(r"\b(print|write|writelines)\(", gold))


def solution_of(gold: str, prompt: str, cells: Mapping[str, Any]) -> Solution | None:
    if compiles(gold):
        return Solution(gold) if gold.strip() else None
    for head in code_in(prompt, cells):
        last_def = re.findall(r"^([ \t]*)def ", head, re.MULTILINE)
        for margin in ("", last_def[-1] + "    ") if last_def else ():
            solution = Solution(gold, head, margin)
            if compiles(solution.whole(gold)) and solution.completed(solution.tree()):
                return solution
    return None


def code_in(prompt: str, cells: Mapping[str, Any]) -> Iterator[str]:
    """Pieces of the task that may be the code before gold, the likeliest first."""
    columns = [cells[name] for name in _HEAD_COLUMNS if isinstance(cells.get(name), str)]
    for text in dict.fromkeys([*columns, prompt]):
        endings = [text[line.start() :] for line in _TOP_LINE.finditer(text)]
        for piece in [text, *reversed(_FENCED.findall(text)), *endings[:8]]:
            yield piece.rstrip() + "\n"


def functions_in(tree: ast.Module) -> list[ast.FunctionDef]:
    """The top-level functions, and the methods of the top-level classes."""
    members = [each for top in tree.body for each in (top.body if isinstance(top, ast.ClassDef) else [top])]
    return [each for each in members if isinstance(each, ast.FunctionDef)]


def syntax(text: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def compiles(text: str) -> bool:
    """Unlike parsing, this refuses a `return` outside a function."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(text, "<answer>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


def unparsed(statements: list[ast.stmt]) -> str:
    return ast.unparse(ast.Module(statements, []))


def _acts(solution: Solution, tree: ast.Module) -> bool:
    """Whether the body does more than name a value, as a short answer with a space before it does."""
    function = solution.completed(tree)
    body = solution.own(function.body) if function else []
    return len(body) > 1 or any(not isinstance(each, ast.Expr | ast.Assign | ast.AnnAssign) for each in body)
