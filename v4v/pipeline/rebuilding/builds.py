"""What is built twice, and how a build is summed up. Both processes run this."""

from __future__ import annotations

import base64
import hashlib
import pickle
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from v4v.errors import DownloadFailed, NotReady, UnfinishedError
from v4v.model import Case, Task
from v4v.operators.assembly import assemble, with_known_bases
from v4v.sources.base import Source
from v4v.sources.faults import FAULTS_OF_THE_MACHINE
from v4v.storage.digests import digest
from v4v.storage.tables import stored_private

#: By task, the digest of each part of what was built.
Digests = Mapping[str, Mapping[str, str]]

#: True in the process of a second build. No audit may start there, as it would start another such process.
is_second_process = False


class Build(Protocol):
    def run(self, source: Source) -> Digests: ...


@dataclass(frozen=True)
class OfTasks:
    """A task that the source does not list has no digests."""

    ids: Sequence[str]

    def run(self, source: Source) -> Digests:
        wanted = set(self.ids)
        found = {task.id: task_digests(task) for task in source.tasks() if task.id in wanted}
        return {name: found.get(name, {}) for name in self.ids}


@dataclass(frozen=True)
class OfCases:
    tasks: Sequence[Task]
    seed: int

    def run(self, source: Source) -> Digests:
        with source.building():
            return {task.id: case_digests(self._cases(source, task)) for task in self.tasks}

    def _cases(self, source: Source, task: Task) -> Sequence[Case]:
        suite, _ = assemble(task, with_known_bases(source.candidates(task, self.seed)))
        return suite.cases


def task_digests(task: Task) -> dict[str, str]:
    return {"spec": digest(task.spec), "key": digest(task.key), "material": digest(task.material)}


def case_digests(cases: Sequence[Case]) -> dict[str, str]:
    """Each part changes with those before it. A case's id is a digest of its payload."""
    labels = [
        f"{case.id} {case.label} {case.case_class} {case.operator} {case.basis} {case.probe}"
        for case in cases
    ]
    return {
        "payloads": _of_lines(sorted(f"{case.id} {stored_private(case)}" for case in cases)),
        "labels": _of_lines(sorted(labels)),
        "order": _of_lines(labels),
    }


def _of_lines(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()


def class_files(source: Source) -> dict[str, str | None]:
    """The file of each module that defines the source's class or a base of it."""
    names = {kind.__module__ for kind in type(source).__mro__} - {"__main__"}
    return {name: getattr(sys.modules.get(name), "__file__", None) for name in names}


def answer(request: Mapping[str, Any]) -> dict[str, Any]:
    """The `digests`, or the `problem` that keeps the source from being built. The machine's are raised.

    If a task is `not_ready`, that is the reason.
    """
    try:
        source, build = (pickle.loads(base64.b64decode(request[part])) for part in ("source", "build"))
        files = class_files(source)
        if others := [name for name, file in request["files"].items() if files.get(name) != file]:
            raise ImportError(f"the name {others[0]} leads to another file")
        return {"digests": build.run(source)}
    except NotReady as error:
        return {"not_ready": str(error), "is_download": isinstance(error, DownloadFailed)}
    except (UnfinishedError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in FAULTS_OF_THE_MACHINE:
            raise
        return {"problem": f"{type(error).__name__}: {error}"[:300]}
