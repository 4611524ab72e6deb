"""Turning a small generator, with a sentence on why its label holds, into an operator."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from v4v.model import Basis, CaseClass, Operator

Input = TypeVar("Input")
Output = TypeVar("Output")


class Variant(NamedTuple):
    """What an operator makes, and how that differs from gold."""

    value: Any
    note: str


class Entry(NamedTuple, Generic[Input, Output]):
    operator: Operator
    make: Callable[[Input], Iterable[Output]]


class Catalogue(Generic[Input, Output]):
    """Operators in the order of their definition.

    A case that two operators make belongs to the first. So a new operator goes last, where it takes no case,
    and no finding, from another.
    """

    def __init__(self) -> None:
        self.entries: list[Entry[Input, Output]] = []

    def __call__(
        self, case_class: CaseClass, basis: Basis, subject: str, *, name: str = "", why: str = ""
    ) -> Callable[[Callable[[Input], Iterable[Output]]], Callable[[Input], Iterable[Output]]]:
        """Register a function. `name` defaults to the function's name, and `why` to its docstring.

        A released name is permanent: finding ids, waivers and mutation files rest on it. So a function that
        is renamed passes its old `name`, and one that merges several operators is registered once for each.
        """

        def register(make: Callable[[Input], Iterable[Output]]) -> Callable[[Input], Iterable[Output]]:
            reason = " ".join((why or make.__doc__ or "").split())
            operator = Operator(name or make.__name__, case_class, basis, subject, reason)
            if any(entry.operator.name == operator.name for entry in self.entries):
                raise ValueError(f"This catalogue already has an operator named {operator.name}.")
            self.entries.append(Entry(operator, make))
            return make

        return register
