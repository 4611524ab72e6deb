"""From audits to a release: a self-contained folder, or a lock that holds only ids and digests."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.release.store import CASE_TABLES, Entry, Store, release_digest
from v4v.sources.registry import relative
from v4v.storage import tables
from v4v.storage.digests import digest
from v4v.storage.documents import write_document
from v4v.storage.folders import whole_folder

_RECIPE = ("seed", "timeout", "verifier", "waivers", "operators", "mutations")


def freeze(
    folders: Sequence[Path], out: Path, *, lock: bool = False, core: Mapping[str, int] | None = None
) -> dict[str, Any]:
    """Returns the content of `release.json`. `core` says how many tasks of each source make that split."""
    audits = _by_source(folders)
    admitted = {name: _admitted(name, audit) for name, audit in audits.items()}
    if not any(admitted.values()):
        raise InputError("No task is admitted, so there is nothing to freeze. The audit's findings say why.")
    sources = {}
    for name, entries in admitted.items():
        if entries:
            audit = audits[name]
            locator = {"name": name} if lock else relative(audit.document["locator"], out, audit.folder)
            counts = {"tasks": len(entries), "cases": sum(1 for _ in _rows(entries, "cases"))}
            identity = {
                "digest": digest({entry.task.id: entry.digests for entry in entries}),
                "counts": counts,
            }
            sources[name] = {**identity, "locator": locator, **{key: audit.document[key] for key in _RECIPE}}
    for source in sources.values() if lock else ():
        # A diff would quote upstream's code.
        source["mutations"] = [{**mutation, "diff": ""} for mutation in source["mutations"]]
    totals = {key: sum(source["counts"][key] for source in sources.values()) for key in ("tasks", "cases")}
    document = {"digest": release_digest(sources), "counts": totals, "lock": lock, "sources": sources}
    if core:
        # In the order of their digests, which is fixed and has no bias.
        drawn = (
            sorted((entry.task.id for entry in admitted.get(name, ())), key=digest)[:n]
            for name, n in core.items()
        )
        document["splits"] = {"core": sorted(task for tasks in drawn for task in tasks)}
    with whole_folder(out, "release") as draft:
        write_document(draft, "release", document)
        write_lines(
            draft / "exclusions.jsonl", (line for audit in audits.values() for line in _exclusions(audit))
        )
        if lock:
            for name in sources:
                write_lines(draft / f"{name}.jsonl", map(_locked, admitted[name]))
        else:
            write_tables(draft, [entry for entries in admitted.values() for entry in entries])
    return document


def write_tables(folder: Path, entries: Sequence[Entry]) -> None:
    tasks = (tables.task_row(entry.task, entry.digests) for entry in entries)
    tables.write_table(folder / "tasks.parquet", tables.TASKS, tasks)
    for table in CASE_TABLES:
        tables.write_table(folder / f"{table}.parquet", tables.CASES, _rows(entries, table))


def _by_source(folders: Sequence[Path]) -> dict[str, Store]:
    audits: dict[str, Store] = {}
    for audit in (Store(folder, "audit") for folder in folders):
        name = audit.document["source"]
        if name in audits:
            raise InputError(
                f"{audits[name].folder} and {audit.folder} are both audits of {name}. A release takes "
                f"one audit "
                "of each source: audit all the tasks that you want at once."
            )
        audits[name] = audit
    return dict(sorted(audits.items()))


def _admitted(name: str, audit: Store) -> list[Entry]:
    ids = [task["id"] for task in audit.document["tasks"] if task["status"] == "admitted"]
    if lost := [each for each in ids if each not in audit.digests]:
        raise InputError(f"{audit.folder} is damaged: tasks.parquet lacks {lost[0]}. Audit again.")
    entries = audit.entries(name, ids)
    audit.verify(name, entries)
    return entries


def _rows(entries: Iterable[Entry], table: str) -> Iterator[tables.Row]:
    for entry in entries:
        for row in entry.rows or ():
            if table == (
                "disputed" if tables.is_disputed(row) else "probes" if tables.is_probe(row) else "cases"
            ):
                yield row


def _locked(entry: Entry) -> dict[str, Any]:
    return {"task": entry.task.id, **entry.digests, "aside": [row[1] for row in _rows([entry], "disputed")]}


def _exclusions(audit: Store) -> Iterator[dict[str, str]]:
    for task in audit.document["tasks"]:
        for check, reason in task["reasons"].items():
            yield {"task": task["id"], "status": task["status"], "check": check, "reason": reason}


def write_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> None:
    path.write_text(
        "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines), encoding="utf-8"
    )
