"""The control: the unmodified verifier by a mutant's route, and the lines that each case reaches there."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from v4v.model import Case
from v4v.mutate.code import Code
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Mutant

_FILE = 1_000_000


@dataclass
class Coverage:
    """`paths` holds the ids of the cases that ran each set of lines. `shared` lines may bear on any case."""

    paths: dict[frozenset[int], list[str]] = field(default_factory=dict)
    shared: set[int] = field(default_factory=set)
    steps: int = 0
    seconds: float = 0.0

    def add(self, other: Coverage) -> None:
        for path, cases in other.paths.items():
            self.paths.setdefault(path, []).extend(cases)
        self.shared |= other.shared
        self.steps, self.seconds = max(self.steps, other.steps), max(self.seconds, other.seconds)

    def reached(self, files: Sequence[str]) -> dict[str, set[int]]:
        lines = defaultdict(set)
        for line in self.shared.union(*self.paths):
            lines[files[line // _FILE]].add(line % _FILE)
        return {name: lines[name] for name in files}

    def reaching(self, file: int, lines: tuple[int, int] | None) -> list[list[str]]:
        """The cases that a change to those lines can affect, by path."""
        wanted = {file * _FILE + line for line in range(lines[0], lines[1] + 1)} if lines else set()
        everywhere = not lines or not wanted.isdisjoint(self.shared)
        return [cases for path, cases in self.paths.items() if everywhere or not wanted.isdisjoint(path)]


def control(codes: Mapping[str, Code]) -> Mutant:
    return Mutant("control", "nothing is changed", {name: code.mutated() for name, code in codes.items()})


def measure(
    runner: Runner, codes: Mapping[str, Code], cases: Sequence[Case], verdicts: Mapping[str, str]
) -> Coverage:
    """A case is left out if the control does not give it its known verdict."""
    coverage = Coverage()
    known: dict[int, frozenset[int]] = {}
    for case, decision in zip(
        cases, runner.decide_mutant(control(codes), cases, trace=list(codes)), strict=True
    ):
        if decision is None or not decision.detail.startswith("["):
            continue
        number, steps, seconds, *spelled = json.loads(decision.detail)
        if spelled:
            known[number] = frozenset(spelled[0])
            coverage.shared.update(spelled[1])
        if decision.verdict == verdicts[case.id]:
            coverage.paths.setdefault(known[number], []).append(case.id)
            coverage.steps, coverage.seconds = max(coverage.steps, steps), max(coverage.seconds, seconds)
    return coverage
