"""What a source may do beyond listing tasks, making candidates and naming its verifier.

Each ability has a default that suits most sources. A part of V4V asks only for the ability that it uses.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from v4v.model import Case, Task
from v4v.operators.readings import Reading
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Mutant, Verifier
from v4v.storage.digests import file_digest


class Batching:
    """How the work on a source is divided."""

    #: Tasks per batch. A batch shares its verifier processes, and is the unit of parallel work.
    batch_size: int = 200

    def building(self) -> AbstractContextManager[object]:
        """Entered around the calls of `candidates` for one batch, for a source that needs a process."""
        return nullcontext()

    def reduce_for_cluster(self) -> tuple[Any, ...]:
        """Like `__reduce__`, for a cluster's worker: it leaves out what `cached_property`s found here."""
        return self.__travel__()

    def __travel__(self) -> tuple[Any, ...]:
        """Another name for `reduce_for_cluster`, which subclasses may call or override."""
        kind = type(self)
        state = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(kind, name, None), functools.cached_property)
        }
        return object.__new__, (kind,), state


class Defaults:
    """The settings of an audit, where the user gives none."""

    #: Seconds for one verdict.
    timeout: float = 10.0
    seed: int = 0
    #: A TOML file of waivers.
    waivers: Path | None = None


class RecordedRuns:
    """Taking real runs as cases."""

    #: Whether the user may name a file of recorded runs with `--cases`. It is then put in `cases`.
    takes_cases: bool = False
    cases: Path | None = None


class Mutating:
    """Mutations of the verifier that the source brings itself."""

    #: A TOML file of curated mutations, which each task's suite must notice. Without one, V4V makes mutants.
    mutations: Path | None = None
    #: A TOML file of mutations to try beside those that V4V makes. Any task's cases may kill them.
    shared_mutations: Path | None = None

    def traits(self, task: Task) -> Collection[str]:
        """Facts about the task that say which curated mutations apply to it."""
        return ()

    def task_mutants(self, task_id: str) -> Iterable[Mutant]:
        """For a task that brings its own tests: those tests, with one check switched off in each mutant."""
        return ()


class Searching:
    """Help in the search for cases that the suite lacks."""

    def alternatives(self, task: Task) -> Iterable[Mapping[str, Any]]:
        """More payloads that the key allows. They are tried only to explain a rejected gold."""
        return ()

    def answer_key(self, payload: Mapping[str, Any]) -> str:
        """The key of the payload that the verifier reads. The search for witnesses varies its value."""
        return next(iter(payload))

    def as_row(self, task: Task, payload: Mapping[str, Any], private: Mapping[str, Any]) -> dict[str, Any]:
        """A proposed case as a row of a cases file, with no label."""
        return {"task": task.id, "candidate": payload[self.answer_key(payload)], "label": ""}


class Reporting:
    """What a report of the source says, and leaves out."""

    #: Whether a licence keeps the content of tasks and cases out of reports. `v4v show` still prints it.
    protected: bool = False

    def notes(self) -> Iterable[str]:
        """What the reader of an audit should know about how this source was read."""
        return ()


class Environment(Protocol):
    """The public side of one task's world, as `vgb_env` shows it to a submitted verifier.

    It never reveals a key, a hidden test or a reference verdict. A bad payload gives `{"error": ...}`.
    """

    #: How many `run_public` calls each candidate adds to the task's budget.
    runs_per_candidate: int

    def inspect(self, what: str | None) -> dict[str, Any]: ...

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]: ...

    def reset(self) -> dict[str, Any]: ...


class Exploring:
    """Environment access for submitted verifiers."""

    def environment(self, task: Task) -> AbstractContextManager[Environment | None]:
        """What a submitted verifier may explore, if anything.

        It is called within `building`, a task at a time.
        """
        return nullcontext()


class Reopening:
    """Knowing the source again in a later run: from an audit or a release, or in the cache."""

    name: str
    data: Path | None
    python: Path | None

    def locator(self) -> dict[str, Any]:
        """How to open this source again: its `name`, and `paths` that are stored relative to the output."""
        paths = {"data": self.data, "python": self.python}
        return {"name": self.name, "paths": {role: path for role, path in paths.items() if path}}

    def restore(self, locator: Mapping[str, Any]) -> None:
        """Take up what `locator` recorded, when an audit or a release is opened again."""

    def version(self, verifier: Verifier) -> Any:
        """JSON that changes whenever cached results of unchanged tasks must not be reused."""
        modules = (sys.modules[kind.__module__] for kind in type(self).__mro__)
        files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
        return [str(verifier.python), [file_digest(file) for file in (verifier.shim, *files)]]


@runtime_checkable
class Quoting(Protocol):
    """For a source whose cases quote upstream files other than the verifier's, as a patch does.

    A lock stores such cases as references into those files.
    """

    def quotable_files(self, task: Task, cases: Iterable[Case]) -> Iterable[str]:
        """The names of the files that the cases may quote."""

    def quoted_text(self, task: Task, name: str) -> str:
        """The file's text; empty if there is no such file."""


@runtime_checkable
class Revised(Protocol):
    """For a source whose specs have changed since a lock was made. A lock holds only their digests."""

    def earlier_spec(self, task: Task) -> Mapping[str, Any]:
        """The task's spec as the first built-in release has it."""


@runtime_checkable
class Narrowing(Protocol):
    """For a source with parts that are read apart, so that an audit of one part needs no other."""

    def narrowed(self, patterns: Sequence[str]) -> Self:
        """A copy that lists at least the tasks that match these ids or globs."""


@runtime_checkable
class ReadingResults(Protocol):
    """For a source that can tell, without its verifier, whether a model's recorded result is right.

    The `note` of each `recorded` candidate then names its model, and an audit bounds each model's score.
    """

    def read_result(self, task: Task, payload: Mapping[str, Any]) -> Reading:
        """It is sure only where the task's key leaves no doubt."""


class Outlook(NamedTuple):
    """What is known of a task before any of it is built or run."""

    #: Why it cannot run; empty if it can, given its images.
    obstacle: str = ""
    #: Those that the engine must have or pull.
    images: tuple[str, ...] = ()
    #: The most cases that it can get.
    cases: int = 0
    #: The runs that it takes to make those cases and to prepare for them.
    first_runs: int = 0


@runtime_checkable
class InContainers(Protocol):
    """For a source whose every task brings its own tests and images, and so is a verifier of its own.

    The `detail` of a decision is one line, and then the end of the tests' log.
    """

    def with_network(self) -> Self:
        """A copy whose tasks get the network that they declare, and whose missing images are pulled."""

    def outlook(self, task: Task) -> Outlook:
        """It needs no engine."""

    def owns_part(self, task_id: str, part: str) -> bool:
        """Whether a part of the verifier, by its name now or in a release, bears on this task's verdicts."""

    def task_version(self, task_id: str) -> Any:
        """As `version`, for what bears on one task alone."""


class Guess(NamedTuple):
    """`text` completes "V4V guessed ...". `remedy` is a sentence on how to settle the matter."""

    text: str
    remedy: str
    #: Gives a part of a task or a case as the other reading has it, if there is one. Its second argument
    #: names the part: "spec", "key", "payload" or "private".
    otherwise: Callable[[Mapping[str, Any], str], dict[str, Any]] | None = None
    #: Whether the other reading is that each label means its opposite.
    inverts_labels: bool = False
    #: Whether it is borne out as soon as the verifier passes any case.
    settled_by_a_pass: bool = False


class Call(NamedTuple):
    """How the verifier is called for one case, and what was guessed about that."""

    shown: str
    guesses: tuple[Guess, ...] = ()
    #: Whether a parameter takes the gold answer by name, or the whole task.
    has_key: bool = True


@runtime_checkable
class Guessing(Protocol):
    """For a source that has to work out how to read its user's files, and how to call the verifier."""

    def reading(self) -> Iterable[str]:
        """Sentences on how the files were read. Every audit prints them."""

    def guesses(self, case: Case) -> Iterable[Guess]:
        """Those about the data that bear on the case."""

    def call_made(self, runner: Runner, case: Case) -> Call: ...
