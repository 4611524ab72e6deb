"""The interface that every source implements, built in or not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

from v4v.model import Candidate, Task
from v4v.runtime.verifier import Verifier
from v4v.sources.abilities import (
    Batching,
    Defaults,
    Environment,
    Exploring,
    Mutating,
    RecordedRuns,
    Reopening,
    Reporting,
    Searching,
)

__all__ = ["Environment", "Source"]


class Source(Batching, Defaults, RecordedRuns, Mutating, Searching, Reporting, Exploring, Reopening, ABC):
    """A family of tasks with one reference verifier.

    A subclass needs a `name` and the three methods below. Its base classes are optional abilities: override
    what the source can do.

    An instance is pickled and sent to other processes with each batch of tasks, so it should stay small.
    `data` and `python` are the user's `--data` and `--python`.
    """

    #: The first part of each task id.
    name: str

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
