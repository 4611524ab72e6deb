"""The operators of mutmut. This is the only file that imports it, or libcst."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

from v4v.mutate.code import Code, Edit


def edits(code: Code, wanted: Callable[[int], bool]) -> Iterator[Edit]:
    """Of the nodes that start on a `wanted` line."""
    wrapper = MetadataWrapper(libcst.parse_module(code.text), unsafe_skip_copy=True)
    for node, place in wrapper.resolve(PositionProvider).items():
        for name, operator in _operators_of(type(node)) if wanted(place.start.line) else ():
            for changed in operator(node):
                start, end = (code.offset(each.line, each.column) for each in (place.start, place.end))
                text = wrapper.module.code_for_node(changed)
                if isinstance(node, libcst.BaseCompoundStatement):
                    text = text.strip().replace("\n", "\n" + code.text[start - place.start.column : start])
                elif isinstance(node, libcst.BaseSmallStatement):
                    text = text.rstrip("; ")
                elif not isinstance(node, libcst.BaseExpression):
                    text = text.strip() if code.text[start - 1].isspace() else f" {text.strip()} "
                yield Edit(start, end, text, f"mutmut {name}", "a case whose verdict this change alters")


@functools.cache
def _operators_of(kind: type) -> list[tuple[str, Callable[[Any], Any]]]:
    return [(name, operator) for base, name, operator in mutation_operators if issubclass(kind, base)]
