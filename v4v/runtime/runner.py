"""The one way to get decisions from a reference verifier and its mutants."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from v4v.model import Case, Decision, Task
from v4v.runtime import pace, tally, together
from v4v.runtime.process import Mode, Process
from v4v.runtime.verifier import Conditions, Mutant, Verifier

USUAL = Conditions()
#: A case that takes longer than this, before tracing slows it down, is not followed.
_FOLLOWED_SECONDS = 0.5


@dataclass(frozen=True)
class RunRequest:
    """One case to be run for real, within `timeout` seconds."""

    task: Task
    payload: dict[str, Any]
    private: dict[str, Any]
    conditions: Conditions
    timeout: float
    mutant: Mutant | None = None
    #: The shim's decision on an observation of this case, for an observer that must know it to go on.
    read: Callable[[Any], Decision] | None = None
    #: For telling a fault of the machine from a verdict, and for nothing else.
    should_pass: bool = False
    #: For clean-up that need not hold up the next case. The runner closes it, if the observer has not.
    ending: contextlib.ExitStack | None = None


@dataclass(frozen=True)
class Observing(Verifier):
    """A verifier in two halves: `observe` runs a case, and the shim decides on what was seen.

    `observe` is picklable and runs in V4V's own process, so it can use Docker or bubblewrap. It returns
    JSON, which the shim finds in `private["observed"]`, or a `Decision` if there is nothing to decide on,
    as after a time-out. For a fault of the machine it raises `UnfinishedError`.

    Each decision of the reference is observed anew. A mutant of `imported` code decides again on the
    first observation. Any other mutant changes what is run, and so is observed, as `RunRequest.mutant`.
    """

    observe: Callable[[RunRequest], Any] = field(kw_only=True)


class Runner:
    """Decides cases of these tasks. Use it in a `with` block."""

    def __init__(self, verifier: Verifier, tasks: Iterable[Task], timeout: float) -> None:
        self.verifier = verifier
        self.tasks = {task.id: task for task in tasks}
        #: Whether it has given the verifier several cases in one call, where each may sway the others.
        self.has_batched = False
        self._timeout = timeout
        self._warm: dict[bool, Process] = {}
        self._first_observations: dict[Case, Case | Decision] = {}
        self._ending = contextlib.ExitStack()

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        with self._ending:
            for process in self._warm.values():
                process.close()

    def load(self) -> str:
        """What the shim says of how it calls the verifier. This raises if the verifier does not load."""
        return self._warm_process(for_mutants=False).note()

    def decide(self, cases: Sequence[Case], conditions: Conditions = USUAL) -> list[Decision]:
        """Decide the cases in order, in a newly started process; by task, if the verifier takes batches."""
        with contextlib.closing(Process(self.verifier, conditions, self._timeout)) as process:
            observed = self._observe_all(cases, conditions, process)
            return self._decide_observed(process, observed, Mode())

    def decide_alone(self, case: Case, *, cold: bool = False, plain: bool = False) -> Decision:
        """Decide one case in a process that has decided nothing else. `plain` turns off a shim's caches.

        That is a fork of a warm one, unless the fork gives no verdict: not every library survives one.
        `cold` is for a case that is known to give none. It has no fork, and no time to warm up.
        """
        observed = self._observe(case, USUAL)
        if isinstance(observed, Decision):
            return observed
        if not cold:
            process = self._warm_process(for_mutants=False)
            (decision,) = process.decide(self.tasks, [observed], Mode(fork=True, plain=plain))
            if decision and decision.verdict:
                return decision
        with contextlib.closing(Process(self.verifier, USUAL, self._timeout, warm_up=not cold)) as process:
            return self._decide_observed(process, [observed], Mode(plain=plain))[0]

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
        code = self.verifier.code
        mode = Mode(
            fork=True,
            sources={os.path.realpath(code[name]): text for name, text in mutant.sources.items()},
            patches={os.path.realpath(code[name]): (*patch,) for name, patch in mutant.patches.items()},
            until_changed=until_changed,
            trace=None if trace is None else [os.path.realpath(code[name]) for name in trace],
            steps=steps,
            seconds=seconds,
        )
        process = self._warm_process(for_mutants=True)
        if not isinstance(self.verifier, Observing):
            return process.decide(self.tasks, cases, mode, expected)
        # One by one, so that no case is observed after the one whose verdict changes.
        decisions: list[Decision | None] = []
        changed_tasks: set[str] = set()
        for index, case in enumerate(cases):
            if case.task in changed_tasks or (changed_tasks and until_changed == "all"):
                decisions.append(None)
                continue
            original = expected[index : index + 1]
            observed = self._observe_for(mutant, case, seconds)
            if isinstance(observed, Decision):
                decision: Decision | None = observed
            else:
                (decision,) = process.decide(self.tasks, [observed], mode, original)
            decisions.append(decision)
            if until_changed and _differs(decision, original):
                changed_tasks.add(case.task)
        return decisions

    def follow(self, cases: Sequence[Case]) -> list[Decision | None]:
        """Decide the cases with the unchanged verifier, where mutants run, so that it counts as no call.

        A decision's detail holds the statements that ran, and their values. A verifier that hangs is given
        up, and its later cases get None.
        """
        files = [os.path.realpath(path) for path in self.verifier.code.values()]
        mode = Mode(
            fork=True,
            plain=True,
            sources={},
            trace=files,
            follow=True,
            seconds=_FOLLOWED_SECONDS,
        )
        return self._warm_process(for_mutants=True).decide(self.tasks, cases, mode)

    def beyond_mutants(self) -> str:
        """What the mutants so far did that may leave some of their code without effect; empty if nothing."""
        process = self._warm_process(for_mutants=True)
        if files := process.files_read_back():
            return f"reads back what it wrote to {os.path.basename(files[0])}"
        return (
            f"starts {min(process.contacts.programs)}"
            if process.contacts and process.contacts.programs
            else ""
        )

    def _observe_all(
        self, cases: Sequence[Case], conditions: Conditions, process: Process
    ) -> Sequence[Case | Decision]:
        """The process loads meanwhile. If it cannot, its first use says why."""
        if not (cases and isinstance(self.verifier, Observing)):
            return cases
        observed: list[Case | Decision] = []
        with futures.ThreadPoolExecutor(1) as beside:
            loading = beside.submit(process.start)

            def loaded() -> Process:
                futures.wait([loading])
                return process

            for case in cases:
                observed.append(self._observe(case, conditions, reader=loaded))
                pace.waiting(lambda: len(observed))
        return observed

    def _observe_for(self, mutant: Mutant, case: Case, seconds: float | None) -> Case | Decision:
        if self.verifier.imported:  # The mutant changes only how an observation is read.
            return self._first_observations.get(case) or self._observe(case, USUAL)
        return self._observe(case, USUAL, mutant, seconds)

    def _observe(
        self,
        case: Case,
        conditions: Conditions,
        mutant: Mutant | None = None,
        seconds: float | None = None,
        reader: Callable[[], Process] | None = None,
    ) -> Case | Decision:
        """The case as the shim gets it, or its decision if there is nothing for the shim to decide.

        What the observer wants read is read in a fork of the `reader`'s process, or else of the warm process.
        """
        if not isinstance(self.verifier, Observing):
            return case
        private = json.loads(case.private)
        timeout = min(seconds or self._timeout, self._timeout)

        def with_observation(seen: Any) -> Case:
            return case._replace(private=json.dumps({**private, "observed": seen}))

        def read(seen: Any) -> Decision:
            with tally.counting():  # It is no further call.
                process = reader() if reader else self._warm_process(for_mutants=False)
                return cast(
                    Decision, process.decide(self.tasks, [with_observation(seen)], Mode(fork=True))[0]
                )

        task, payload, should_pass = self.tasks[case.task], json.loads(case.payload), case.label == "PASS"
        request = RunRequest(
            task, payload, private, conditions, timeout, mutant, read, should_pass, self._ending
        )
        observation = self.verifier.observe(request)
        if isinstance(observation, Decision) and observation.cause == "timed_out" and not mutant:
            # A busy machine is slow too. Only a second time-out is put down to the case.
            observation = self.verifier.observe(request)
        if isinstance(observation, Decision):
            result: Case | Decision = observation
        else:
            result = with_observation(observation)
        if conditions == USUAL and not mutant:
            self._first_observations.setdefault(case, result)
        return result

    def _decide_observed(
        self, process: Process, observed: Sequence[Case | Decision], mode: Mode
    ) -> list[Decision]:
        cases = [each for each in observed if isinstance(each, Case)]
        if len(cases) > 1 and process.takes_batches():
            self.has_batched = True
            decided = iter(together.decide(process, self.tasks, cases))
        else:
            decided = iter(cast(list[Decision], process.decide(self.tasks, cases, mode)))
        return [next(decided) if isinstance(each, Case) else each for each in observed]

    def _warm_process(self, *, for_mutants: bool) -> Process:
        if for_mutants not in self._warm:
            self._warm[for_mutants] = Process(
                self.verifier, USUAL, self._timeout, for_mutants=for_mutants, warm_up=for_mutants
            )
        return self._warm[for_mutants]


def _differs(decision: Decision | None, expected: Sequence[str]) -> bool:
    """Whether it is another verdict. A FAIL that was made from an exception does not count."""
    return bool(decision and decision.verdict and not decision.caught and decision.verdict not in expected)
