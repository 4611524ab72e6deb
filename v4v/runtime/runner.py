"""The one way to get decisions from a reference verifier and its mutants."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from v4v.isolation import bubblewrap
from v4v.model import Case, Decision, Task
from v4v.runtime.process import Process
from v4v.runtime.verifier import Conditions, Mutant, Verifier

USUAL = Conditions()


@dataclass(frozen=True)
class Trial:
    """One case to be run for real, within `timeout` seconds."""

    task: Task
    payload: dict[str, Any]
    private: dict[str, Any]
    conditions: Conditions
    timeout: float
    mutant: Mutant | None = None


@dataclass(frozen=True)
class Observing(Verifier):
    """A verifier in two halves: `observe` runs a case, and the shim decides on what was seen.

    `observe` is picklable and runs in V4V's own process, so it can use Docker or bubblewrap. It returns
    JSON, which the shim finds in `private["observed"]`, or a `Decision` if there is nothing to decide on,
    as after a time-out. For a fault of the machine it raises `UnfinishedError`.

    Each decision of the reference is observed anew. A mutant of `imported` code decides again on the
    first observation. Any other mutant changes what is run, and so is observed, as `Trial.mutant`.
    """

    observe: Callable[[Trial], Any] = field(kw_only=True)


class Runner:
    """Decides cases of these tasks. Use it in a `with` block."""

    def __init__(self, verifier: Verifier, tasks: Iterable[Task], timeout: float) -> None:
        self.verifier = verifier
        self.tasks = {task.id: task for task in tasks}
        self._timeout = timeout
        self._warm: dict[bool, Process] = {}
        self._seen: dict[Case, Case | Decision] = {}

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._warm.values():
            process.close()

    def load(self) -> str:
        """What the shim says of how it calls the verifier. This raises if the verifier does not load."""
        return self._process(False).note()

    def decide(self, cases: Sequence[Case], conditions: Conditions = USUAL) -> list[Decision]:
        """Decide the cases in order, in a newly started process."""
        return self._decide_observed([self._observe(case, conditions) for case in cases], conditions)

    def decide_alone(self, case: Case, *, cold: bool = False) -> Decision:
        """Decide one case in a process that has decided nothing else.

        That is a fork of a warm one, unless the fork gives no verdict: not every library survives one.
        """
        if isinstance(seen := self._observe(case, USUAL), Decision):
            return seen
        decision = None if cold else self._process(False).decide(self.tasks, [seen], fork=True)[0]
        return decision if decision and decision.verdict else self._decide_observed([seen], USUAL)[0]

    def decide_mutant(
        self,
        mutant: Mutant,
        cases: Sequence[Case],
        expected: Sequence[str] = (),
        until_changed: Literal["task", "all"] | None = None,
        *,
        trace: Sequence[str] | None = None,
        steps: int | None = None,
        seconds: float | None = None,
    ) -> list[Decision | None]:
        """Decide the cases with the mutant, in a process of its own.

        Once a verdict differs from the `expected` one, the later cases of that task, or all later cases,
        can be left out. They get None. `steps` and `seconds` limit one case. With `trace`, a decision's
        detail says which lines of those files ran.
        """
        sources = {os.path.realpath(self.verifier.code[name]): text for name, text in mutant.sources.items()}
        process = self._process(bubblewrap.problem() is None)
        files = None if trace is None else [os.path.realpath(self.verifier.code[name]) for name in trace]
        how = {"until_changed": until_changed, "trace": files, "steps": steps, "seconds": seconds}

        def decide(observed: Sequence[Case], verdicts: Sequence[str]) -> list[Decision | None]:
            letters = "".join([verdict[0] for verdict in verdicts])
            return process.decide(self.tasks, observed, letters, fork=True, sources=sources, **how)

        if not isinstance(self.verifier, Observing):
            return decide(cases, expected)
        # One by one, so that no case is run after the one that settles the matter.
        decisions: list[Decision | None] = []
        settled: set[str] = set()
        for index, case in enumerate(cases):
            decision, before = None, expected[index : index + 1]
            if not settled or (until_changed == "task" and case.task not in settled):
                if self.verifier.imported:
                    seen = self._seen.get(case) or self._observe(case, USUAL)
                else:
                    seen = self._observe(case, USUAL, mutant, seconds)
                decision = seen if isinstance(seen, Decision) else decide([seen], before)[0]
            decisions.append(decision)
            changed = decision and decision.verdict and not decision.caught and decision.verdict not in before
            if until_changed and changed:
                settled.add(case.task)
        return decisions

    def _observe(
        self, case: Case, conditions: Conditions, mutant: Mutant | None = None, seconds: float | None = None
    ) -> Case | Decision:
        """The case as the shim gets it."""
        if not isinstance(self.verifier, Observing):
            return case
        payload, private = json.loads(case.payload), json.loads(case.private)
        timeout = min(seconds or self._timeout, self._timeout)
        seen = self.verifier.observe(
            Trial(self.tasks[case.task], payload, private, conditions, timeout, mutant)
        )
        result = (
            seen
            if isinstance(seen, Decision)
            else case._replace(private=json.dumps({**private, "observed": seen}))
        )
        if conditions == USUAL and not mutant:
            self._seen.setdefault(case, result)
        return result

    def _decide_observed(self, seen: Sequence[Case | Decision], conditions: Conditions) -> list[Decision]:
        cases = [each for each in seen if isinstance(each, Case)]
        with contextlib.closing(Process(self.verifier, conditions, self._timeout)) as process:
            decided = iter(cast(list[Decision], process.decide(self.tasks, cases)))
        return [next(decided) if isinstance(each, Case) else each for each in seen]

    def _process(self, sandboxed: bool) -> Process:
        if sandboxed not in self._warm:
            self._warm[sandboxed] = Process(self.verifier, USUAL, self._timeout, sandboxed=sandboxed)
        return self._warm[sandboxed]
