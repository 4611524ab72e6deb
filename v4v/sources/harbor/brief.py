"""What the maker of a task's cases is told of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from v4v.isolation.docker import Container

#: Gives a new container of the task in which this payload has run.
Opener = Callable[[Mapping[str, Any]], AbstractContextManager[Container]]


@dataclass(frozen=True)
class Brief:
    """Of a task with several steps, `script` is the last one's, and the payload's `earlier` has the others.

    A payload without `earlier` runs its script in every step.
    """

    instruction: str
    #: The payload of the task's solution. None if it has none.
    gold: Mapping[str, Any] | None
    #: The text of the tests' files, by name.
    tests: Mapping[str, str]
    #: Where the payload's files are put, and where the tests are.
    solution_folder: str
    tests_folder: str
    #: Empty if the verdict is read from the tests' log.
    reward_folder: str
    #: What runs a script: "bash", or nothing if the script's own first line decides.
    launcher: str
    #: Whether the tests run in the solver's container.
    shares_container: bool
