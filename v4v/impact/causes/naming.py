"""A cause as a finding holds it: from a place in a trace, or from a repair."""

from __future__ import annotations

import ast
import os
from pathlib import Path
from typing import Any

from v4v.impact.causes.traces import Place
from v4v.operators.patterns import Pattern
from v4v.runtime.verifier import Verifier

_HUNK = Pattern(r"@@ -(\d+)")


def of_place(place: Place, verifier: Verifier) -> dict[str, Any]:
    return {"file": _file_name(place, verifier), "line": place.line, "function": place.function}


def _file_name(place: Place, verifier: Verifier) -> str:
    path = Path(os.path.realpath(place.file))
    for name, known in (*verifier.code.items(), *verifier.data.items()):
        if known.name in (path.name, Path(place.file).name) and known.resolve() == path:
            return name
    depth = place.module.count(".") + 1 + (path.name == "__init__.py")
    return "/".join(Path(place.file).parts[1:][-depth:])


def of_repair(diff: str, verifier: Verifier) -> dict[str, Any] | None:
    """The line that it replaces. None unless that is one line of one file, and within a function."""
    file, number, replaced = "", 0, []
    for line in diff.split("\n"):
        if line.startswith("--- "):
            file = line[4:].partition("\t")[0].removeprefix("a/")
        elif hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith((" ", "-")):
            if line.startswith("-"):
                replaced.append((file, number))
            number += 1
    if len(replaced) != 1:
        return None
    ((file, number),) = replaced
    names = [name for name in verifier.code if f"/{file}".endswith(f"/{name}")]
    name = max(names, key=len, default="")
    function = name and _function_at(verifier.code[name], number)
    return {"file": name, "line": number, "function": function} if function else None


def _function_at(path: Path, line: int) -> str:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""
    functions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
    around = [each.name for each in functions if each.lineno <= line <= (each.end_lineno or 0)]
    return around[-1] if around else ""
