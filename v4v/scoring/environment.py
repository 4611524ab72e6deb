"""Serving `vgb_env` from outside the sandbox, with the sources that the audit uses."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from v4v.errors import InputError, Unavailable
from v4v.model import Decision, Task
from v4v.release.store import source_of
from v4v.scoring.sandbox.pool import Sandbox
from v4v.scoring.sandbox.protocol import Program
from v4v.sources.base import Environment, Source


class Session:
    """One verifier's use of one task's environment.

    `budget` counts `run_public` calls; nothing refunds them.
    """

    def __init__(self, environment: Environment, budget: int) -> None:
        self._environment, self._budget = environment, budget
        self.runs = 0
        self._used = False

    def serve(self, request: Mapping[str, Any]) -> dict[str, Any]:
        if request["op"] == "inspect":
            what = request.get("what")
            return {"ok": self._environment.inspect(None if what is None else str(what))}
        if request["op"] == "reset":
            self._used = False
            return {"ok": self._environment.reset()}
        if self.runs >= self._budget:
            return {"err": f"BudgetExceeded: all {self._budget} runs of this task are used"}
        self.runs, self._used = self.runs + 1, True
        if not isinstance(payload := request.get("payload"), dict):
            return {"ok": {"error": "the payload must be a JSON object"}}
        return {"ok": self._environment.run_public(payload)}

    def start_afresh(self) -> None:
        if self._used:
            self.serve({"op": "reset"})


class Origin(Protocol):
    """Where environments come from. A `Store` is one."""

    def source(self, name: str) -> Source: ...

    def runnable(self, task: Task) -> Task: ...


class Environments:
    """The environments of a release's tasks, for any number of threads. Use it in a `with` block."""

    def __init__(self, store: Origin) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._idle: dict[str, list[Source]] = {}
        self._running = contextlib.ExitStack()

    def __enter__(self) -> Environments:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @contextlib.contextmanager
    def open(self, task: Task) -> Iterator[Environment | None]:
        """None for a task that has no environment."""
        if not has_environment(task):
            yield None
            return
        name = source_of(task.id)
        with self._lock:
            runnable = self._store.runnable(task)
            idle = self._idle.setdefault(name, [])
            source = idle.pop() if idle else self._start(name)
        with contextlib.ExitStack() as stack:
            try:
                environment = stack.enter_context(source.environment(runnable))
            except Unavailable as reason:
                raise InputError(
                    f"The environment of {task.id} is unavailable: {reason}. Leave it out with --task."
                ) from None
            yield environment
        idle.append(source)

    def _start(self, name: str) -> Source:
        source = copy.deepcopy(self._store.source(name))
        self._running.enter_context(source.building())
        return source


def has_environment(task: Task) -> bool:
    return task.spec.get("verifier_form") in ("state", "code")


def wants_environment(program: Program) -> bool:
    """A verifier that never speaks of one is spared the cost of starting it."""
    return any(b"vgb_env" in content or b"VGB_CAP_DIR" in content for content, _ in program.files.values())


def decide(
    sandbox: Sandbox, program: Program, spec: bytes, views: Sequence[bytes], environment: Environment | None
) -> list[Decision]:
    """A task's candidates share one budget, and each finds the environment as new."""
    if environment is None:
        return sandbox.decide(program, spec, views)
    session, decisions = Session(environment, environment.runs_per_candidate * len(views)), []
    for view in views:
        decisions += sandbox.decide(program, spec, [view], session.serve)
        session.start_afresh()
    return decisions
