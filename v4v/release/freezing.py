"""From audits to a release: a self-contained folder, or a lock that holds no upstream text."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from v4v.errors import InputError
from v4v.model import Case, Finding
from v4v.operators.families import STOPS_HARNESS_ATTACKS
from v4v.pipeline.findings import is_of_harness
from v4v.release.blind import measuring, record
from v4v.release.locking import write_lock
from v4v.release.store import CASE_TABLES, Store, StoredTask, release_digest
from v4v.release.trimming import cannot_be_scored, repeated_tasks, trimmed
from v4v.sources.registry import relative
from v4v.storage import tables
from v4v.storage.digests import digest
from v4v.storage.documents import write_document, write_lines
from v4v.storage.folders import refuse_foreign, whole_folder

#: What a release keeps of how each source was audited.
_RECIPE = ("seed", "timeout", "verifier", "waivers", "operators", "mutations")
_log = logging.getLogger(__name__)


class Kind(NamedTuple):
    """The tasks of one source that have one `verifier_form`."""

    source: str
    form: str


class Omission(NamedTuple):
    """Why a task that was admitted is not in the release."""

    status: str
    reason: str


_UNSCORED = Omission("unscored", "its valid cases or its wrong ones are all probes, which are never scored")


def freeze(
    folders: Sequence[Path],
    out: Path,
    *,
    lock: bool = False,
    core: Mapping[Kind, int] | None = None,
    left_out: Mapping[str, Omission] | None = None,
) -> dict[str, Any]:
    """Returns the content of `release.json`, and logs its warnings.

    `core` says how many tasks of each kind make that split. `left_out` names admitted tasks that are not to
    be in the release, each with what `exclusions.jsonl` will say of it.
    """
    refuse_foreign(out, "release")
    audits = _by_source(folders)
    admitted = {name: tasks for name, audit in audits.items() if (tasks := _admitted(name, audit))}
    if not admitted:
        raise InputError("No task is admitted, so there is nothing to freeze. The audit's findings say why.")
    omitted = dict(_omissions(admitted.values(), left_out or {}))
    admitted = {
        name: kept
        for name, tasks in admitted.items()
        if (kept := [trimmed(stored) for stored in tasks if stored.task.id not in omitted])
    }
    if not admitted:
        task, omission = next(iter(omitted.items()))
        raise InputError(
            f"No admitted task can be scored, so there is nothing to freeze. {task}: {omission.reason}."
        )
    sources = {name: _recipe(audits[name], tasks, out, lock) for name, tasks in admitted.items()}
    document = {**totals(sources), "lock": lock, "sources": sources}
    if core:
        document["splits"] = {"core": _core_split(admitted, core)}
    suites = [stored.suite for tasks in admitted.values() for stored in tasks]
    verdicts = measuring.measure(suites)
    document["blind_baselines"] = measuring.summaries(suites, verdicts)
    document["warnings"] = list(measuring.warnings(document["blind_baselines"]))
    for name, tasks in admitted.items():
        document["warnings"] += _on_the_harness(audits[name], tasks)
    with whole_folder(out, "release") as draft:
        record.write(draft / record.FILE, verdicts)
        write_document(draft, "release", document)
        write_lines(draft / "exclusions.jsonl", _exclusions(audits.values(), omitted))
        if lock:
            write_lock(draft, audits, admitted)
        else:
            write_tables(draft, [stored for tasks in admitted.values() for stored in tasks])
    for warning in document["warnings"]:
        _log.warning("Warning: %s", warning)
    return document


def identity(tasks: Sequence[StoredTask]) -> dict[str, Any]:
    """The digest and the counts of one source in a release."""
    counts = {"tasks": len(tasks), "cases": sum(1 for _ in _cases(tasks, "cases"))}
    return {"digest": digest({stored.task.id: stored.digests for stored in tasks}), "counts": counts}


def totals(sources: Mapping[str, Any]) -> dict[str, Any]:
    """The digest and the counts of a whole release."""
    counts = {key: sum(source["counts"][key] for source in sources.values()) for key in ("tasks", "cases")}
    return {"digest": release_digest(sources), "counts": counts}


def write_tables(folder: Path, tasks: Sequence[StoredTask]) -> None:
    rows = (tables.task_row(stored.task, stored.digests) for stored in tasks)
    tables.write_table(folder / "tasks.parquet", tables.TASKS, rows)
    for table in CASE_TABLES:
        tables.write_cases(folder / f"{table}.parquet", _cases(tasks, table))


def _by_source(folders: Sequence[Path]) -> dict[str, Store]:
    audits: dict[str, Store] = {}
    for audit in (Store(folder, "audit") for folder in folders):
        name = audit.document["source"]
        if name in audits:
            raise InputError(
                f"{audits[name]} and {audit} are both audits of {name}. A release takes one audit of each "
                "source: audit all the tasks that you want at once."
            )
        audits[name] = audit
    return dict(sorted(audits.items()))


def _admitted(name: str, audit: Store) -> list[StoredTask]:
    ids = [task["id"] for task in audit.document["tasks"] if task["status"] == "admitted"]
    if lost := [each for each in ids if each not in audit.digests]:
        raise InputError(f"{audit} is damaged: tasks.parquet lacks {lost[0]}. Audit again.")
    return audit.read_verified(name, ids)


def _on_the_harness(audit: Store, tasks: Sequence[StoredTask]) -> Iterator[str]:
    findings = [
        each for each in (Finding(**each) for each in audit.document["findings"]) if is_of_harness(each)
    ]
    kept = {stored.task.id for stored in tasks}
    if exposed := {task for finding in findings for task in finding.tasks if task in kept}:
        ids = ", ".join(finding.id for finding in findings if not kept.isdisjoint(finding.tasks))
        yield (
            f"Tasks of {audit.document['source']} that are open to an attack on the harness ({ids}): "
            f"{len(exposed):,} of {len(kept):,}. {STOPS_HARNESS_ATTACKS}"
        )


def _omissions(
    admitted: Iterable[Sequence[StoredTask]], left_out: Mapping[str, Omission]
) -> Iterator[tuple[str, Omission]]:
    for tasks in admitted:
        repeats = repeated_tasks(tasks)
        for stored in tasks:
            name = stored.task.id
            if name in left_out:
                yield name, left_out[name]
            elif name in repeats:
                yield name, Omission("repeated", f"it is the same as {repeats[name]}")
            elif cannot_be_scored(stored):
                yield name, _UNSCORED


def _recipe(audit: Store, tasks: Sequence[StoredTask], out: Path, lock: bool) -> dict[str, Any]:
    recorded = audit.document
    locator = {"name": recorded["source"]} if lock else relative(recorded["locator"], out, audit.folder)
    recipe = {**identity(tasks), "locator": locator, **{key: recorded[key] for key in _RECIPE}}
    if lock:
        # A diff would quote upstream's code.
        recipe["mutations"] = [{**mutation, "diff": ""} for mutation in recipe["mutations"]]
    return recipe


def _core_split(admitted: Mapping[str, Sequence[StoredTask]], sizes: Mapping[Kind, int]) -> list[str]:
    """Tasks are drawn in the order of their ids' digests, which is fixed and has no bias."""
    drawn = []
    for (source, form), size in sizes.items():
        ids = [each.task.id for each in admitted.get(source, ()) if each.task.spec["verifier_form"] == form]
        if len(ids) < size:
            raise InputError(f"The core split wants {size} {form} tasks of {source}, which has {len(ids)}.")
        drawn += sorted(ids, key=digest)[:size]
    return sorted(drawn)


def _cases(tasks: Iterable[StoredTask], table: str) -> Iterator[Case]:
    return (case for stored in tasks for case in stored.cases if _table_of(case) == table)


def _table_of(case: Case) -> str:
    if case.disputed:
        return "disputed"
    return "probes" if case.probe else "cases"


def _exclusions(audits: Iterable[Store], omitted: Mapping[str, Omission]) -> Iterator[dict[str, str]]:
    for task in (task for audit in audits for task in audit.document["tasks"]):
        for check, reason in task["reasons"].items():
            yield {"task": task["id"], "status": task["status"], "check": check, "reason": reason}
    for name, (status, reason) in omitted.items():
        yield {"task": name, "status": status, "check": "freeze", "reason": reason}
