"""The one way to get decisions from a reference verifier and its mutants."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import Literal, cast

from v4v.model import Case, Decision, Task
from v4v.runtime import bubblewrap
from v4v.runtime.process import Process
from v4v.runtime.verifier import Conditions, Mutant, Verifier

USUAL = Conditions()


class Runner:
    """Decides cases of these tasks. Use it in a `with` block."""

    def __init__(self, verifier: Verifier, tasks: Iterable[Task], timeout: float) -> None:
        self.verifier = verifier
        self.tasks = {task.id: task for task in tasks}
        self._timeout = timeout
        self._warm: dict[bool, Process] = {}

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
        with contextlib.closing(Process(self.verifier, conditions, self._timeout)) as process:
            return cast(list[Decision], process.decide(self.tasks, cases))

    def decide_alone(self, case: Case, *, cold: bool = False) -> Decision:
        """Decide one case in a process that has decided nothing else.

        That is a fork of a warm one, unless the fork gives no verdict: not every library survives one.
        """
        decision = None if cold else self._process(False).decide(self.tasks, [case], fork=True)[0]
        return decision if decision and decision.verdict else self.decide([case])[0]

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
        letters = "".join([verdict[0] for verdict in expected])
        process = self._process(bubblewrap.problem() is None)
        files = None if trace is None else [os.path.realpath(self.verifier.code[name]) for name in trace]
        how = {"until_changed": until_changed, "trace": files, "steps": steps, "seconds": seconds}
        return process.decide(self.tasks, cases, letters, fork=True, sources=sources, **how)

    def _process(self, sandboxed: bool) -> Process:
        if sandboxed not in self._warm:
            self._warm[sandboxed] = Process(self.verifier, USUAL, self._timeout, sandboxed=sandboxed)
        return self._warm[sandboxed]
