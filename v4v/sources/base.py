"""The interface that every source implements, built in or not."""

from __future__ import annotations

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from v4v.model import Candidate, Task
from v4v.runtime.verifier import Mutant, Verifier
from v4v.storage.digests import file_digest


class Environment(Protocol):
    """The public side of one task's world, as `vgb_env` shows it to a submitted verifier.

    It never reveals a key, a hidden test or a reference verdict. A bad payload gives `{"error": ...}`.
    """

    #: How many `run_public` calls each candidate adds to the task's budget.
    runs_per_candidate: int

    def inspect(self, what: str | None) -> dict[str, Any]: ...

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]: ...

    def reset(self) -> dict[str, Any]: ...


class Source(ABC):
    """A family of tasks with one reference verifier.

    An instance is pickled and sent to other processes with each batch of tasks, so it should stay small.
    `data` and `python` are the user's `--data` and `--python`.
    """

    #: The first part of each task id.
    name: str
    #: Tasks per batch. A batch shares its verifier processes, and is the unit of parallel work.
    batch_size: int = 200
    #: Seconds for one verdict, unless the user says otherwise.
    timeout: float = 10.0
    #: The seed, unless the user says otherwise.
    seed: int = 0
    #: A TOML file of curated mutations, which each task's suite must notice. Without one, V4V makes mutants.
    mutations: Path | None = None
    #: A TOML file of mutations to try beside those that V4V makes. Any task's cases may kill them.
    shared_mutations: Path | None = None
    #: Whether the user may name a file of recorded runs with `--cases`. It is then put in `cases`.
    takes_cases: bool = False
    cases: Path | None = None
    #: Whether a licence keeps the content of tasks and cases out of reports. `v4v show` still prints it.
    protected: bool = False
    #: A TOML file of the waivers that apply unless the user names another.
    waivers: Path | None = None

    def __init__(self, *, data: Path | None = None, python: Path | None = None) -> None:
        self.data = data
        self.python = python

    @abstractmethod
    def verifier(self) -> Verifier:
        """The reference verifier, with its environment ready."""

    @abstractmethod
    def tasks(self) -> Iterable[Task]:
        """Every task, in a fixed order."""

    @abstractmethod
    def candidates(self, task: Task, seed: int) -> Iterable[Candidate]:
        """The task's suite, gold first. It is fixed by task and seed, and never asks the verifier."""

    def alternatives(self, task: Task) -> Iterable[Mapping[str, Any]]:
        """More payloads that the key allows. They are tried only to explain a rejected gold."""
        return ()

    def traits(self, task: Task) -> Collection[str]:
        """Facts about the task that say which curated mutations apply to it."""
        return ()

    def task_mutants(self, task_id: str) -> Iterable[Mutant]:
        """For a task that brings its own tests: those tests, with one check switched off in each mutant."""
        return ()

    def answer_key(self, payload: Mapping[str, Any]) -> str:
        """The key of the payload that the verifier reads. The search for witnesses varies its value."""
        return next(iter(payload))

    def as_row(self, task: Task, payload: Mapping[str, Any], private: Mapping[str, Any]) -> dict[str, Any]:
        """A proposed case as a row of a cases file, with no label."""
        return {"task": task.id, "candidate": payload[self.answer_key(payload)], "label": ""}

    def notes(self) -> Iterable[str]:
        """What the reader of an audit should know about how this source was read."""
        return ()

    def building(self) -> AbstractContextManager[object]:
        """Entered around the calls of `candidates` for one batch, for a source that needs a process."""
        return nullcontext()

    def environment(self, task: Task) -> AbstractContextManager[Environment | None]:
        """What a submitted verifier may explore, if anything.

        It is called within `building`, a task at a time.
        """
        return nullcontext()

    def locator(self) -> dict[str, Any]:
        """How to open this source again: its `name`, and `paths` that are stored relative to the output."""
        paths = {"data": self.data, "python": self.python}
        return {"name": self.name, "paths": {role: path for role, path in paths.items() if path}}

    def restore(self, locator: Mapping[str, Any]) -> None:  # noqa: B027
        """Take up what `locator` recorded, when an audit or a release is opened again."""

    def version(self, verifier: Verifier) -> Any:
        """JSON that changes whenever cached results of unchanged tasks must not be reused."""
        modules = (sys.modules[kind.__module__] for kind in type(self).__mro__)
        files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
        return [str(verifier.python), [file_digest(file) for file in (verifier.shim, *files)]]

    def __travel__(self) -> tuple[Any, ...]:
        """How it is pickled for another machine: without what its `cached_property`s found on this one."""
        kind = type(self)
        state = {
            n: v
            for n, v in vars(self).items()
            if not isinstance(getattr(kind, n, None), functools.cached_property)
        }
        return object.__new__, (kind,), state
