"""The operators of mutmut. This is the only file that imports it, or libcst."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators

from v4v.mutate.code import Code, Edit


class _Operator(NamedTuple):
    name: str
    #: From a node to the nodes that may take its place.
    apply: Callable[[Any], Iterable[Any]]


def edits(code: Code, lines: Collection[int]) -> Iterator[Edit]:
    """Of the nodes that start on one of `lines`."""
    wrapper = MetadataWrapper(libcst.parse_module(code.text), unsafe_skip_copy=True)
    for node, place in wrapper.resolve(PositionProvider).items():
        if place.start.line not in lines:
            continue
        for operator in _operators_of(type(node)):
            for changed in operator.apply(node):
                start = code.offset(place.start.line, place.start.column)
                end = code.offset(place.end.line, place.end.column)
                text_before = code.text[start - place.start.column : start]
                text = _fitted(wrapper.module.code_for_node(changed), node, text_before)
                yield Edit(
                    start, end, text, f"mutmut {operator.name}", "a case whose verdict this change alters"
                )


def _fitted(text: str, node: libcst.CSTNode, text_before: str) -> str:
    """`text` with the white space that it needs in the place of `node`, after `text_before` on its line."""
    if isinstance(node, libcst.BaseCompoundStatement):
        return text.strip().replace("\n", "\n" + text_before)
    if isinstance(node, libcst.BaseSmallStatement):
        return text.rstrip("; ")
    if isinstance(node, libcst.BaseExpression):
        return text
    # An operator that becomes a word, such as `in`, must not run into its operands.
    follows_space = not text_before or text_before[-1].isspace()
    return text.strip() if follows_space else f" {text.strip()} "


@functools.cache
def _operators_of(kind: type) -> list[_Operator]:
    return [_Operator(name, apply) for base, name, apply in mutation_operators if issubclass(kind, base)]
