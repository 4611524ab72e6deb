"""The mutations that each task's own cases must notice."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from v4v.mutate import curated
from v4v.mutate.curated import Mutation
from v4v.runtime.verifier import Verifier
from v4v.sources.abilities import Mutating


@dataclass(frozen=True, eq=False)
class MutationOfTests(Mutation):
    """Made from one task's own tests. Another test may repeat the check, so a survivor is only a lead."""

    task: str = ""


def load(source: Mutating, verifier: Verifier, tasks: Iterable[str]) -> list[Mutation]:
    """The curated mutations, and those of each task's own tests."""
    own = (mutation for task in tasks for mutation in of_tests(source, verifier, task))
    return [*curated.load(source.mutations, verifier), *own]


def of_tests(source: Mutating, verifier: Verifier, task: str) -> list[Mutation]:
    mutations: list[Mutation] = []
    for mutant in source.task_mutants(task):
        diffs = (
            curated.unified(verifier.code[name].read_bytes().decode(), text, name)
            for name, text in mutant.sources.items()
        )
        mutations.append(MutationOfTests(mutant, "\n".join(diffs), task=task))
    return mutations
