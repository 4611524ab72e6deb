"""Reading tasks and their cases back from an audit, a release or a lock."""

from __future__ import annotations

import functools
import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from v4v.checks.context import Comparison
from v4v.errors import InputError, UnfinishedError
from v4v.model import Case, Operator, Suite, Task
from v4v.release import packing, upstream
from v4v.sources import registry
from v4v.sources.abilities import InContainers, Quoting, Revised
from v4v.sources.base import Source
from v4v.sources.selection import select
from v4v.storage import tables
from v4v.storage.digests import digest, suite_digests
from v4v.storage.documents import read_document, read_lines
from v4v.storage.locations import cache_folder, shipped

#: A release's tables of cases: the scored ones, and the two kinds that are never scored.
CASE_TABLES = ("cases", "probes", "disputed")
#: A lock's table of cases.
PACKED = "packed.parquet"


@dataclass(frozen=True)
class StoredTask:
    """One task as it is stored, with the digests that were recorded for its parts.

    If upstream has changed since a lock was made, the task's cases cannot be read. It then has none, and
    `digests` holds only those of its spec and key.
    """

    task: Task
    digests: Mapping[str, str]
    cases: tuple[Case, ...] = ()
    #: A lock also has the task's traits, and the digest of the upstream files that its cases quote.
    traits: Collection[str] | None = None
    quoted: Comparison | None = None
    quoted_files: Sequence[str] = ()

    @property
    def suite(self) -> Suite:
        undisputed = tuple(case for case in self.cases if not case.disputed)
        return Suite(self.task, undisputed, tuple(case for case in self.cases if case.disputed))

    def changed_input(self) -> str:
        """What has changed of that which the cases were made from; empty if nothing has."""
        for part, value in (("spec", self.task.spec), ("key", self.task.key)):
            if digest(value) != self.digests[part]:
                return part
        if self.quoted and self.quoted.differs:
            return f"quoted files: {', '.join(self.quoted_files)}"
        return ""

    def changed_part(self) -> str:
        """The first part that does not match its digest; empty if all do."""
        now = suite_digests(self.suite)
        changed = (part for part, recorded in self.digests.items() if now[part] != recorded)
        return self.changed_input() or next(changed, "")


class Store:
    """`name` is that of a built-in release. `overrides` are passed on when a source is opened.

    With `network`, tasks in containers get the network that they declare.
    """

    def __init__(
        self,
        folder: Path,
        kind: str = "release",
        name: str | None = None,
        *,
        network: bool = False,
        **overrides: Any,
    ) -> None:
        self.folder, self.kind, self.name = folder, kind, name
        if kind == "release" and (folder / "audit.json").exists():
            raise InputError(f"{folder} is an audit. Make a release of it: v4v freeze {folder} --out RELEASE")
        self.document = read_document(folder, kind)
        self.is_lock = bool(self.document.get("lock"))
        #: Where a lock's cases are.
        self.packed = folder / PACKED
        #: For each source, how its tasks were audited.
        self.recipes: dict[str, Any] = (
            self.document["sources"] if kind == "release" else {self.document["source"]: self.document}
        )
        self._overrides, self._network = overrides, network
        self._sources: dict[str, Source] = {}
        self._upstream_tasks: dict[str, dict[str, Task]] = {}
        self._unopened: dict[str, str] = {}

    def __str__(self) -> str:
        return self.name or str(self.folder)

    def source(self, name: str) -> Source:
        if name not in self._sources:
            locator = self.recipes[name]["locator"]
            source = registry.reopen(locator, self.folder, **self._overrides)
            if self._network and isinstance(source, InContainers):
                source = source.with_network()
            elif self._network and (self.is_lock or len(self.recipes) == 1):
                raise InputError(f"--network is for tasks in containers here, and {name} has none.")
            self._sources[name] = source
        return self._sources[name]

    def obstacle(self, task: Task) -> str:
        """Why a task in containers cannot run as it is now. Empty if it can, and for any other task."""
        name = source_of(task.id)
        if self.recipes[name].get("imported") or not isinstance(source := self.source(name), InContainers):
            return ""
        try:
            now = self._tasks_upstream(name).get(task.id)
        except InputError as error:  # None of the source's tasks loads.
            return str(error)
        return source.outlook(now).obstacle if now else "the task is gone"

    def has_changed(self, task_id: str, parts: Mapping[str, str]) -> bool:
        """Whether the task's verifier, which now has these parts, is another than the recorded one."""
        source, then = self.source(source_of(task_id)), self.recipes[source_of(task_id)]["verifier"]
        differing = (part for part in {*then, *parts} if then.get(part) != parts.get(part))
        return any(
            not isinstance(source, InContainers) or source.owns_part(task_id, part) for part in differing
        )

    def runnable(self, task: Task) -> Task:
        """The task as its source's verifier and environment need it. An imported one lacks its key."""
        name = source_of(task.id)
        if not self.recipes[name].get("imported"):
            return task
        if task.id not in self._tasks_upstream(name):
            raise InputError(f"The source {name} does not have this task here.")
        ours, source = self._tasks_upstream(name)[task.id], self.source(name)
        # The published environments are those of the first release.
        return replace(ours, spec=source.earlier_spec(ours)) if isinstance(source, Revised) else ours

    def why_not_runnable(self, task: Task) -> str:
        """Why no source here can run this imported task; empty if one can."""
        name = source_of(task.id)
        if name in self._unopened:
            return self._unopened[name]
        try:
            self.runnable(task)
        except (InputError, UnfinishedError) as error:
            if name not in self._upstream_tasks:
                self._unopened[name] = str(error)
            return str(error)
        return ""

    def secrets(self) -> list[Path]:
        """The folders that whoever writes a verifier must not see."""
        return [self.folder, *secret_folders(), *filter(None, [self._overrides.get("data")])]

    def operators(self, name: str) -> dict[str, Operator]:
        return {each: Operator(each, *words) for each, words in self.recipes[name]["operators"].items()}

    @functools.cached_property
    def digests(self) -> dict[str, dict[str, str]]:
        """The recorded digests of each task's parts."""
        if self.is_lock:
            files = (self.folder / f"{name}.jsonl" for name in self.recipes)
            lines = (line for file in files for line in read_lines(file, ("task", *tables.PARTS)))
            return {line.pop("task"): line for line in lines}
        rows = tables.read_table(self.folder / "tasks.parquet", ("task", *tables.DIGESTS))
        return {task: dict(zip(tables.PARTS, digests, strict=True)) for task, *digests in rows}

    @functools.cached_property
    def exclusions(self) -> dict[str, str]:
        """Why each task that was audited is not in the release."""
        if self.kind != "release":
            return {}
        reasons = defaultdict(list)
        for line in read_lines(self.folder / "exclusions.jsonl", ("task", "check", "reason")):
            reasons[line["task"]].append(f"{line['check']}: {line['reason']}")
        return {task: "; ".join(found) for task, found in reasons.items()}

    def select(self, patterns: Sequence[str]) -> dict[str, list[str]]:
        """The chosen task ids, by source. The name of a split stands for its tasks."""
        chosen, splits = defaultdict(list), self.document.get("splits", {})
        patterns = [each for pattern in patterns for each in splits.get(pattern, [pattern])]
        for name in select(list(self.digests), patterns, self.exclusions):
            if source_of(name) not in self.recipes:
                raise InputError(f"{self} is damaged: {name} belongs to none of its sources. Restore it.")
            chosen[source_of(name)].append(name)
        if not patterns and (lost := sorted(self.recipes.keys() - chosen.keys())):
            raise InputError(f"{self} is damaged: it has no task of {lost[0]}. Restore it.")
        return chosen

    def listing(self, name: str) -> Comparison | None:
        """The digest of one source's list of tasks. An audit has none."""
        if self.kind != "release":
            return None
        whole = Comparison(self.document["digest"], release_digest(self.recipes))
        own = {task: parts for task, parts in self.digests.items() if source_of(task) == name}
        return whole if whole.differs else Comparison(self.recipes[name]["digest"], digest(own))

    def read(self, name: str, ids: Sequence[str]) -> list[StoredTask]:
        """These tasks of one source with their cases, whether or not they match their digests."""
        tasks = self._read_tasks(name, ids)
        if self.is_lock:
            return self._unpack(name, tasks)
        cases = defaultdict(list)
        for table in CASE_TABLES if self.kind == "release" else ("cases",):
            for case in tables.read_cases(self.folder / f"{table}.parquet", ids):
                cases[case.task].append(case)
        return [StoredTask(task, self.digests[task.id], tuple(cases[task.id])) for task in tasks]

    def read_verified(self, name: str, ids: Sequence[str]) -> list[StoredTask]:
        """For those who use the cases: a task that does not match its digests is an error."""
        self._verify_listing(name)
        tasks = self.read(name, ids)
        for stored in tasks:
            if part := stored.changed_part():
                raise self._changed(stored.task, part, upstream=bool(stored.changed_input()))
        return tasks

    def suites(self, patterns: Sequence[str]) -> list[Suite]:
        """The chosen tasks of every source with their cases, verified."""
        chosen = self.select(patterns)
        return [stored.suite for name, ids in chosen.items() for stored in self.read_verified(name, ids)]

    def tasks(self, patterns: Sequence[str]) -> list[Task]:
        """The chosen tasks of every source, with their specs verified. No case is read."""
        tasks = []
        for name, ids in self.select(patterns).items():
            self._verify_listing(name)
            tasks += self._read_tasks(name, ids)
        for task in tasks:
            if digest(task.spec) != self.digests[task.id]["spec"]:
                raise self._changed(task, "spec", upstream=True)
        return tasks

    def _read_tasks(self, name: str, ids: Sequence[str]) -> list[Task]:
        """A lock takes them from upstream. One that upstream has lost comes with an empty spec and key."""
        if self.is_lock:
            return [self._as_locked(name, each) for each in ids]
        rows = tables.read_table(self.folder / "tasks.parquet", ("task", "spec", "key"), ids)
        tasks = {each: Task(each, _object(spec), _object(key)) for each, spec, key in rows}
        return [tasks[each] for each in ids]

    def _as_locked(self, name: str, task_id: str) -> Task:
        task, source = self._tasks_upstream(name).get(task_id), self.source(name)
        if task is None:
            return Task(task_id, {}, {})
        if isinstance(source, Revised) and digest(task.spec) != self.digests[task_id]["spec"]:
            return replace(task, spec=source.earlier_spec(task))
        return task

    def _tasks_upstream(self, name: str) -> dict[str, Task]:
        if name not in self._upstream_tasks:
            self._upstream_tasks[name] = {task.id: task for task in self.source(name).tasks()}
        return self._upstream_tasks[name]

    def _unpack(self, name: str, tasks: Sequence[Task]) -> list[StoredTask]:
        path, quoting = self.packed, upstream.quoting(self.source(name))
        rows = tables.read_table(path, tables.PACKED, [task.id for task in tasks])
        packed = {row.task: row for row in map(tables.PackedRow._make, rows)}
        try:
            return [_unpacked(task, self.digests[task.id], packed[task.id], quoting) for task in tasks]
        except (packing.Unreadable, json.JSONDecodeError, KeyError) as error:
            raise InputError(f"{path} is damaged: {error!r}. Restore it.") from None

    def _verify_listing(self, name: str) -> None:
        if (listing := self.listing(name)) and listing.differs:
            raise InputError(f"{self} is damaged: its list of tasks has changed. {self._remedy}.")

    def _changed(self, task: Task, part: str, *, upstream: bool) -> InputError:
        if self.is_lock and upstream:
            return InputError(
                f"Upstream has drifted since {self} was frozen: {task.id} has changed ({part}). Use the "
                f"pinned data and package of {source_of(task.id)}; v4v check says more."
            )
        return InputError(f"{self} is damaged: {task.id} has changed ({part}). {self._remedy}.")

    @property
    def _remedy(self) -> str:
        return "Restore it; v4v check says more" if self.kind == "release" else "Audit again"


def _unpacked(task: Task, digests: Mapping[str, str], row: tables.PackedRow, quoting: Quoting) -> StoredTask:
    """Nothing is unpacked unless every part of the dictionary has its recorded digest."""
    of_inputs = {part: digests[part] for part in ("spec", "key")}
    if (unread := StoredTask(task, of_inputs)).changed_input():
        return unread
    files = json.loads(row.quoted)
    texts = [quoting.quoted_text(task, name) for name in files]
    quoted = Comparison(row.quoted_digest, digest(texts))
    if quoted.differs:
        return StoredTask(task, of_inputs, quoted=quoted, quoted_files=files)
    content = packing.unpack(task.id, row.packed, packing.dictionary(task, texts))
    return StoredTask(task, digests, tuple(content.cases), content.traits, quoted)


def secret_folders() -> list[Path]:
    """Where this machine keeps upstream's answers."""
    return [shipped("benchmark"), cache_folder(), *map(Path, filter(None, [os.environ.get("V4V_DATA")]))]


def source_of(task: str) -> str:
    return task.partition("/")[0]


def release_digest(recipes: Mapping[str, Any]) -> str:
    return digest({name: recipe["digest"] for name, recipe in recipes.items()})


def _object(cell: str) -> dict[str, Any]:
    value = tables.loads(cell)
    return value if isinstance(value, dict) else {"damaged": cell}
