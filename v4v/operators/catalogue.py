"""Turning a small generator, with a sentence on why its label holds, into an operator."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from v4v.model import Basis, CaseClass, Operator

Input = TypeVar("Input")
Output = TypeVar("Output")


class Catalogue(Generic[Input, Output]):
    """Operators in the order of their definition. The function's name and docstring are the operator's."""

    def __init__(self) -> None:
        self.entries: list[tuple[Operator, Callable[[Input], Iterable[Output]]]] = []

    def __call__(
        self, case_class: CaseClass, basis: Basis, subject: str
    ) -> Callable[[Callable[[Input], Iterable[Output]]], Callable[[Input], Iterable[Output]]]:
        def register(make: Callable[[Input], Iterable[Output]]) -> Callable[[Input], Iterable[Output]]:
            why = " ".join((make.__doc__ or "").split())
            self.entries.append((Operator(make.__name__, case_class, basis, subject, why), make))
            return make

        return register
