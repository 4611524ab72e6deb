"""Making the mutants of a Python verifier."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from v4v.mutate import operators, scope
from v4v.mutate.code import Change, Code, Edit
from v4v.mutate.curated import read_source
from v4v.runtime.verifier import Verifier


def read_code(verifier: Verifier) -> dict[str, Code]:
    """The files that this Python can parse. A verifier that runs as a program has none."""
    if not verifier.imported:
        return {}
    codes = {}
    for name, path in verifier.code.items():
        try:
            codes[name] = Code(name, read_source(path))
        except (SyntaxError, ValueError, RecursionError):
            continue
    return codes


def changes(codes: Sequence[Code], reached: Mapping[str, Collection[int]], exhaustive: bool) -> list[Change]:
    """`reached` holds the lines that cases ran. `exhaustive` adds mutmut's operators to V4V's own."""
    found: list[Change] = []
    lines_in_scope = scope.lines_taking_part(codes, reached)
    for code in codes:
        if lines := lines_in_scope[code.name]:
            found += code.changes(_edits(code, lines, exhaustive), list(scope.messages(code)))
    return found


def _edits(code: Code, lines: Collection[int], exhaustive: bool) -> list[Edit]:
    """Those that start on one of `lines`, outside docstrings and annotations."""
    edits = [edit for edit in operators.edits(code) if code.position(edit.start).line in lines]
    if exhaustive:
        from v4v.mutate import catalogue

        edits += catalogue.edits(code, lines)
    inert = list(scope.docstrings_and_annotations(code))
    return [edit for edit in edits if not any(span.holds(edit) for span in inert)]
