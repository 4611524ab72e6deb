"""What a check is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from v4v.model import Case, Decision, Operator, Severity, Suite
from v4v.mutate.curated import Mutation
from v4v.runtime.runner import Runner
from v4v.sources.base import Source


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one task shows of one cause. Evidence with the same kind, cause and severity makes one finding.

    `cases` become disputed if this is a lead or is waived. A lead leaves the task's result alone,
    unless it says that the suite is `thin`. Of a finding's witnesses, the smallest `size` is shown.
    """

    kind: str
    cause: str
    severity: Severity
    title: str
    witness: Mapping[str, Any]
    cases: tuple[str, ...] = ()
    size: int = 0
    thin: bool = False
    waivable: bool = True

    @property
    def fails(self) -> bool:
        return self.severity == "defect" or self.thin


@dataclass(frozen=True, slots=True)
class Outcome:
    """One check on one task. `tried` names the causes that it looked for, where not all tasks have them."""

    evidence: tuple[Evidence, ...] = ()
    tried: tuple[str, ...] = ()
    not_run: str = ""
    mutants: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recorded:
    """Digests taken earlier: of each part of the verifier, and of each part of each task.

    `listing` is the digest of a release's list of tasks, as recorded and as found.
    """

    verifier: Mapping[str, str] = field(default_factory=dict)
    tasks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    listing: tuple[str, str] = ("", "")


@dataclass
class Bench:
    """The way to get decisions, and what else a check may need to know."""

    source: Source
    runner: Runner
    operators: Mapping[str, Operator] = field(default_factory=dict)
    mutations: Sequence[Mutation] = ()
    recorded: Recorded = field(default_factory=Recorded)
    decided: dict[str, Decision] = field(default_factory=dict)

    def reference(self, cases: Sequence[Case]) -> list[Decision]:
        """The unmodified verifier's decisions. It is asked once, however many checks want to know."""
        if new := [case for case in cases if case.id not in self.decided]:
            self.decided.update(zip([case.id for case in new], self.runner.decide(new), strict=True))
        return [self.decided[case.id] for case in cases]


def all_cases(suites: Iterable[Suite]) -> list[Case]:
    return [case for suite in suites for case in suite.cases]


def smallest(cases: Iterable[Case]) -> Case:
    return min(cases, key=lambda case: len(case.payload))
