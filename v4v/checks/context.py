"""What a check is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from v4v.model import ATTACK_CLASSES, Case, Decision, Operator, Severity, Suite
from v4v.mutate.curated import Mutation
from v4v.runtime.runner import Runner

#: Why a task in containers that has only wrong cases cannot be admitted.
NO_SOLUTION = "no solution shows that the tests can pass"


class Shared(NamedTuple):
    """A finding that several causes share. A waiver of one cause's own finding still holds for that cause."""

    cause: str
    severity: Severity
    title: str
    #: True if no other cause is known to share it. The cause then keeps its own finding.
    is_alone: bool = False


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
    shared: Shared | None = None
    #: Whether another cause of the shared finding makes a better witness, as one that explains it does.
    follows: bool = False
    #: Whether it is a fault of the harness that runs the task. It then fails no check of the task.
    of_harness: bool = False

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
    #: Wrong cases that pass on partial credit. They are disputed, and make no finding.
    set_aside: tuple[str, ...] = ()
    #: More cases that are disputed and make no finding, under the words with which a note counts them.
    uncounted: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


class Comparison(NamedTuple):
    """The digest of one thing as it was recorded, and as it is now. None if there is no such thing."""

    recorded: str | None
    now: str | None

    @property
    def differs(self) -> bool:
        return self.recorded != self.now


@dataclass(frozen=True)
class Rebuilt:
    """The parts of a task that a second build gave otherwise, or why nothing could be compared."""

    differing: Mapping[str, Comparison] = field(default_factory=dict)
    not_run: str = ""

    @property
    def agrees(self) -> bool:
        return not self.differing and not self.not_run


@dataclass(frozen=True)
class Recorded:
    """Digests taken earlier: of each part of the verifier, and of each part of each task.

    An imported release records no `verifier`. `listing` is of a release's list of tasks, and `quoted` of the
    upstream files that each task of a lock quotes. In an audit, each task is `rebuilt`.
    """

    verifier: Mapping[str, str] | None = None
    tasks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    listing: Comparison | None = None
    quoted: Mapping[str, Comparison] = field(default_factory=dict)
    rebuilt: Mapping[str, Rebuilt] | None = None


@dataclass(frozen=True)
class SharedMutants:
    """The mutants that any task's cases may kill: a record of each, as `audit.json` holds it.

    `replayed` ones were killed when a release was frozen, and have been tried on those killers again.
    """

    records: Sequence[Mapping[str, Any]] = ()
    #: By task, the fields of its gold that never affect the verdict.
    ignored_fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    replayed: bool = False
    #: Why there are no records.
    not_run: str = ""
    #: The tasks of which no case was tried on any mutant, each with the reason.
    untried: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass
class Context:
    """The way to get decisions, and what else a check may need to know. It holds no source."""

    runner: Runner
    operators: Mapping[str, Operator] = field(default_factory=dict)
    #: From a task's id to more payloads that its key allows.
    alternatives: Callable[[str], Iterable[Mapping[str, Any]]] = lambda task: ()
    #: The mutations that each task's own cases must notice, and by task, the facts that say which apply.
    mutations: Sequence[Mutation] = ()
    traits: Mapping[str, Collection[str]] = field(default_factory=dict)
    shared_mutants: SharedMutants | None = None
    recorded: Recorded = field(default_factory=Recorded)
    #: Whether the verifier is handed the gold answer when it decides this case.
    has_key: Callable[[Case], bool] = lambda case: True
    #: After the batches: the suites that use any of these operators, with their verdicts and rewards.
    audited: Callable[[Collection[str]], Iterable[Suite]] = lambda operators: ()
    #: What the checks at the end have to say that is no finding.
    notes: list[str] = field(default_factory=list)
    #: The unmodified verifier's decisions so far, by case id.
    decided: dict[str, Decision] = field(default_factory=dict)
    #: Whether each task runs in containers, and is a verifier of its own.
    in_containers: bool = False
    #: For such tasks, given a task's id and a part of the verifier: whether the part bears on the task.
    owns_part: Callable[[str, str], bool] | None = None

    def may_miss(self, case: Case) -> bool:
        """Whether it is an attack in a container. That may take hold in one run only, or wreck the run."""
        return self.in_containers and case.case_class in ATTACK_CLASSES

    def reference(self, cases: Sequence[Case]) -> list[Decision]:
        """The unmodified verifier's decisions. It is asked once, however many checks want to know."""
        if new := [case for case in cases if case.id not in self.decided]:
            self.decided.update(zip([case.id for case in new], self.runner.decide(new), strict=True))
        return [self.decided[case.id] for case in cases]


def all_cases(suites: Iterable[Suite]) -> list[Case]:
    return [case for suite in suites for case in suite.cases]


def smallest(cases: Iterable[Case]) -> Case:
    return min(cases, key=lambda case: len(case.payload))


def flaws(suite: Suite) -> list[Evidence]:
    """What the source saw wrong with the cases themselves: the smallest witness of each kind."""
    found: dict[str, Evidence] = {}
    for case in suite.cases:
        if flaw := case.flaw:
            title, size = flaw.title, len(case.payload)
            if title not in found or size < found[title].size:
                witness = {"case": case.id, "summary": flaw.summary}
                found[title] = Evidence(flaw.kind, title, flaw.severity, title, witness, size=size)
    return list(found.values())
