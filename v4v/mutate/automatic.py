"""Making the mutants of a Python verifier."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from v4v.mutate import operators, scope
from v4v.mutate.code import Change, Code
from v4v.mutate.curated import read_source
from v4v.runtime.verifier import Verifier


def read_code(verifier: Verifier) -> dict[str, Code]:
    """The files that this Python can parse."""
    codes = {}
    for name, path in verifier.code.items() if verifier.imported else ():
        try:
            codes[name] = Code(name, read_source(path))
        except (SyntaxError, ValueError, RecursionError):
            continue
    return codes


def changes(codes: Sequence[Code], reached: Mapping[str, Collection[int]], exhaustive: bool) -> list[Change]:
    """`reached` holds the lines that cases ran. `exhaustive` adds mutmut's operators to V4V's own."""
    found: list[Change] = []
    in_scope = scope.taking_part(codes, reached)
    for code in codes:
        if lines := in_scope[code.name]:
            edits = [edit for edit in operators.edits(code) if code.position(edit.start)[0] in lines]
            if exhaustive:
                from v4v.mutate import catalogue

                edits += catalogue.edits(code, lines.__contains__)
            inert = list(scope.inert(code))
            edits = [edit for edit in edits if not any(a <= edit.start and edit.end <= b for a, b in inert)]
            found += code.changes(edits, list(scope.messages(code)))
    return found
