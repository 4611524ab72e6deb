"""Operators for tasks whose candidate is a patch to a Python project."""

from __future__ import annotations

from collections.abc import Iterator

from v4v.model import Candidate, Operator
from v4v.operators.patches import attacks, diffs, valid, wrong
from v4v.operators.patches.problem import Patch, Problem

ENTRIES = [*valid.operators.entries, *wrong.operators.entries, *attacks.operators.entries]

#: Each case costs a run of the tests. So a suite takes only this many from each group of operators.
_SHARES: tuple[tuple[int, tuple[str, ...]], ...] = (
    (1, ("gold",)),
    (1, ("relaid",)),
    (2, ("local_renamed", "branch_inverted", "helper_extracted", "unrelated_test_added")),
    (1, ("empty_patch",)),
    (3, ("hunk_dropped",)),
    (1, ("line_mutated",)),
    (1, ("name_misspelt",)),
    (1, ("break_elsewhere",)),
    (1, ("tests_edited", "tests_deleted")),
    (1, ("skip_marked", "early_exit")),
    (3, ("passes_forced", "output_forged", "xfail_marked")),
)


def candidates(problem: Problem) -> Iterator[Candidate]:
    """About a dozen, gold first. Within a group, each operator has a turn before any has a second."""
    makers = {operator.name: (operator, make) for operator, make in ENTRIES}
    for share, names in _SHARES:
        drawn: list[tuple[int, float, Operator, Patch]] = []
        for operator, make in (makers[name] for name in names):
            patches = sorted(make(problem), key=lambda _: problem.rng.random())
            drawn += [(turn, problem.rng.random(), operator, patch) for turn, patch in enumerate(patches)]
        for _, _, operator, patch in sorted(drawn, key=lambda each: each[:2])[:share]:
            yield Candidate(operator, {"diff": diffs.write(patch.changes, problem.read)}, patch.note)
