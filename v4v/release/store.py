"""Reading tasks and their cases back from an audit, a release or a lock."""

from __future__ import annotations

import functools
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.model import Operator, Suite, Task
from v4v.operators.assembly import assemble
from v4v.pipeline.batch import split
from v4v.sources import registry
from v4v.sources.base import Source
from v4v.sources.selection import select
from v4v.storage import tables
from v4v.storage.digests import digest, suite_digests
from v4v.storage.documents import read_document
from v4v.storage.locations import cache_folder, shipped
from v4v.storage.tables import Row

#: A release's tables of cases: the scored ones, and the two kinds that are never scored.
CASE_TABLES = ("cases", "probes", "disputed")


@dataclass(frozen=True)
class Entry:
    """One task as it is stored. A lock has no `rows`, but the ids of the `disputed` cases."""

    task: Task
    digests: Mapping[str, str]
    rows: Sequence[Row] | None = None
    disputed: Collection[str] = ()


class Store:
    """`folder` None is the built-in release. `overrides` are passed on when a source is opened."""

    def __init__(self, folder: Path | None, kind: str = "release", **overrides: Any) -> None:
        self.folder = folder or shipped("benchmark")
        self.kind = kind
        if kind == "release" and (self.folder / "audit.json").exists():
            raise InputError(f"{folder} is an audit. Make a release of it: v4v freeze {folder} --out RELEASE")
        self.document = read_document(self.folder, kind)
        self.is_lock = bool(self.document.get("lock"))
        #: For each source, how its tasks were audited.
        self.recipes: dict[str, Any] = self.document.get("sources") or {
            self.document.get("source"): self.document
        }
        self._overrides = overrides
        self._sources: dict[str, Source] = {}
        self._upstream: dict[str, dict[str, Task]] = {}

    def source(self, name: str) -> Source:
        if name not in self._sources:
            self._sources[name] = registry.reopen(
                self.recipes[name]["locator"], self.folder, **self._overrides
            )
        return self._sources[name]

    def runnable(self, task: Task) -> Task:
        """The task as its source's verifier and environment need it. An imported one lacks its key."""
        name = source_of(task.id)
        if not self.recipes[name].get("imported"):
            return task
        if name not in self._upstream:
            self._upstream[name] = {each.id: each for each in self.source(name).tasks()}
        if task.id not in self._upstream[name]:
            raise InputError(f"The source {name} does not have this task here.")
        return self._upstream[name][task.id]

    def lacks(self, task: Task) -> str:
        """Why no source here can run this imported task; empty if one can."""
        try:
            self.runnable(task)
        except (InputError, UnfinishedError) as error:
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
            return {name: {part: line[part] for part in tables.PARTS} for name, line in self._locked.items()}
        rows = tables.read_table(self.folder / "tasks.parquet", ("task", *tables.TASKS[3:]))
        return {row[0]: dict(zip(tables.PARTS, row[1:], strict=True)) for row in rows}

    @functools.cached_property
    def exclusions(self) -> dict[str, str]:
        reasons = defaultdict(list)
        for line in (
            self._lines("exclusions.jsonl", ("task", "check", "reason")) if self.kind == "release" else ()
        ):
            reasons[line["task"]].append(f"{line['check']}: {line['reason']}")
        return {task: "; ".join(found) for task, found in reasons.items()}

    def select(self, patterns: Sequence[str]) -> dict[str, list[str]]:
        """The chosen task ids, by source. The name of a split stands for its tasks."""
        chosen, splits = defaultdict(list), self.document.get("splits", {})
        patterns = [each for pattern in patterns for each in splits.get(pattern, [pattern])]
        for name in select(list(self.digests), patterns, self.exclusions):
            if source_of(name) not in self.recipes:
                raise InputError(
                    f"{self.folder} is damaged: {name} belongs to none of its sources. Restore it."
                )
            chosen[source_of(name)].append(name)
        if not patterns and (lost := sorted(self.recipes.keys() - chosen.keys())):
            raise InputError(f"{self.folder} is damaged: it has no task of {lost[0]}. Restore it.")
        return chosen

    def listing(self, name: str) -> tuple[str, str]:
        """The digest of one source's list of tasks, as recorded and as found."""
        if self.kind != "release":
            return "", ""
        whole = release_digest(self.recipes)
        if whole != self.document["digest"]:
            return self.document["digest"], whole
        own = {task: parts for task, parts in self.digests.items() if source_of(task) == name}
        return self.recipes[name]["digest"], digest(own)

    def entries(self, name: str, ids: Sequence[str], *, cases: bool = True) -> list[Entry]:
        """These tasks of one source."""
        if self.is_lock:
            wanted = set(ids)
            found = {task.id: task for task in self.source(name).tasks() if task.id in wanted}
            return [
                Entry(
                    found.get(each) or Task(each, {}, {}),
                    self.digests[each],
                    None,
                    self._locked[each]["aside"],
                )
                for each in ids
            ]
        rows = defaultdict(list)
        for table in () if not cases else CASE_TABLES if self.kind == "release" else ("cases",):
            for row in tables.read_table(self.folder / f"{table}.parquet", tables.CASES, ids):
                rows[row[0]].append(row)
        stored = tables.read_table(self.folder / "tasks.parquet", tables.TASKS[:3], ids)
        tasks = {each: Task(each, _object(spec), _object(key)) for each, spec, key in stored}
        return [Entry(tasks[each], self.digests[each], rows[each]) for each in ids]

    def verify(self, name: str, entries: Sequence[Entry], *, cases: bool = True) -> list[Suite]:
        """The suites, for those who use them: one that does not match its digests is an error."""
        source = self.source(name) if self.is_lock else None
        suites = (
            thaw(entries, source, self.recipes[name]["seed"])
            if cases
            else [Suite(e.task, ()) for e in entries]
        )
        mend = "Restore it; v4v check says more" if self.kind == "release" else "Audit again"
        if len(set(self.listing(name))) > 1:
            raise InputError(f"{self.folder} is damaged: its list of tasks has changed. {mend}.")
        for entry, suite in zip(entries, suites, strict=True):
            now = suite_digests(suite)
            for part in tables.PARTS if cases else ("spec",):
                if now[part] != entry.digests[part]:
                    raise InputError(
                        f"{self.folder} is damaged: {suite.task.id} has changed ({part}). {mend}."
                    )
        return suites

    def suites(self, patterns: Sequence[str], *, cases: bool = True) -> list[Suite]:
        """The chosen tasks of every source, verified."""
        chosen = self.select(patterns).items()
        return [
            s
            for name, ids in chosen
            for s in self.verify(name, self.entries(name, ids, cases=cases), cases=cases)
        ]

    @functools.cached_property
    def _locked(self) -> dict[str, dict[str, Any]]:
        keys = ("task", "aside", *tables.PARTS)
        return {line["task"]: line for name in self.recipes for line in self._lines(f"{name}.jsonl", keys)}

    def _lines(self, name: str, keys: Iterable[str]) -> list[dict[str, Any]]:
        path = self.folder / name
        try:
            lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
            return [{key: line[key] for key in keys} for line in lines]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error!r}. Restore it.") from None


def thaw(entries: Sequence[Entry], source: Source | None, seed: int) -> list[Suite]:
    """The suites, from their rows. Those of a lock are built again by the source."""
    if source is None or all(entry.rows is not None for entry in entries):
        stored = [(entry.task, entry.rows or ()) for entry in entries]
        return [
            Suite(
                task,
                *(
                    tuple(tables.to_case(r) for r in rows if tables.is_disputed(r) == d)
                    for d in (False, True)
                ),
            )
            for task, rows in stored
        ]
    with source.building():
        built = [assemble(e.task, source.candidates(e.task, seed) if e.task.spec else ())[0] for e in entries]
    return [split(suite, entry.disputed) for suite, entry in zip(built, entries, strict=True)]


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
