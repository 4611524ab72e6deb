"""Trying mutants on the cases that reach them, likely killers first."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from v4v.model import Case, Decision
from v4v.mutate import fates
from v4v.mutate.code import Change, Code
from v4v.mutate.coverage import Coverage
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Mutant

#: A mutant may take this many times the steps and seconds of the slowest case in the control.
_ALLOWANCE = 100
_FIRST_WAVE = 1000


@dataclass(frozen=True)
class Subject:
    """A mutant to try: a `change` to a Python file, or a `written` one."""

    change: Change | None = None
    written: Mutant | None = None
    diff: str = ""

    @property
    def id(self) -> str:
        return self.change.id if self.change else self.written.id if self.written else ""


@dataclass
class Result:
    """`case` is the one that killed the mutant, or else one that reaches it."""

    fate: str
    case: str | None = None
    tried: int = 0
    witness: dict[str, Any] | None = None


@dataclass
class Trial:
    """`verdicts` are the unmodified verifier's.

    Cases of `reserve` tasks are tried last, as no release holds them.
    """

    codes: Mapping[str, Code]
    cases: Mapping[str, Case]
    verdicts: Mapping[str, str]
    coverage: Coverage
    reserve: Collection[str] = ()
    #: For a function, the cases that killed its mutants so far; for a mutant, its killer in an earlier audit.
    killers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def reaching(self, subject: Subject) -> list[list[str]]:
        if change := subject.change:
            return self.coverage.reaching(list(self.codes).index(change.file), change.lines)
        return self.coverage.reaching(0, None)

    def decide(
        self, runner: Runner, subject: Subject, cases: Sequence[Case], expected: Sequence[str]
    ) -> list[Decision | None]:
        """Up to the first changed verdict."""
        mutant = subject.written or mutant_of(subject, self.codes)
        steps, seconds = (
            _ALLOWANCE * max(self.coverage.steps, 10),
            max(3.0, _ALLOWANCE * self.coverage.seconds),
        )
        return runner.decide_mutant(mutant, cases, expected, "all", steps=steps, seconds=seconds)

    def judge(self, runner: Runner, subject: Subject) -> Result:
        paths = self.reaching(subject)
        if not paths:
            return Result("not_reached")
        quiet = bool(subject.change and subject.change.message_only)
        scope = subject.change.function if subject.change else ""
        seen: list[tuple[str, Decision]] = []
        for wave in self._waves(paths, [*self.killers[subject.id], *self.killers[scope]], quiet):
            expected = [self.verdicts[name] for name in wave]
            decisions = self.decide(runner, subject, [self.cases[name] for name in wave], expected)
            for name, before, after in zip(wave, expected, decisions, strict=True):
                if after and after.verdict != before:
                    if fates.kills(before, after):
                        self.killers[scope] = list(dict.fromkeys([name, *self.killers[scope]]))[:30]
                        return Result("killed", name, sum(map(len, paths)))
                    seen.append((before, after))
        fate = fates.fate(seen)
        return Result(
            "set_aside" if quiet and fate == "survived" else fate, paths[0][0], sum(map(len, paths))
        )

    def _waves(self, paths: list[list[str]], likely: list[str], quiet: bool) -> Iterator[list[str]]:
        """A case of each path comes early. What looks like a change to a message gets only those."""
        by_turns = (name for names in itertools.zip_longest(*paths) for name in names if name)
        first = list(itertools.islice(by_turns, _FIRST_WAVE))
        known = [name for name in likely if name in self.cases]
        early = dict.fromkeys(name for name in known + first if self.cases[name].task not in self.reserve)
        yield list(early)
        rest = [name for name in itertools.chain(first, () if quiet else by_turns) if name not in early]
        if rest:
            yield sorted(rest, key=lambda name: self.cases[name].task in self.reserve)


def mutant_of(subject: Subject, codes: Mapping[str, Code]) -> Mutant:
    assert subject.change
    change = subject.change
    return Mutant(change.id, change.edit.operator, {change.file: codes[change.file].mutated(change.edit)})
