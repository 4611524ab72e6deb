"""What differs between two audits."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.report.wording import clipped, counted, markdown, printable
from v4v.storage.documents import read_document
from v4v.storage.tables import read_table

_LISTED = 20


def compare(old_folder: Path, new_folder: Path) -> dict[str, Any]:
    """A finding is `new` if it was not there unwaived, or has spread to another task."""
    old, new = (read_document(folder, "audit") for folder in (old_folder, new_folder))
    before, after = ({task["id"].partition("/")[2]: task for task in each["tasks"]} for each in (old, new))
    if old["source"] != new["source"] and before.keys().isdisjoint(after):
        raise InputError(
            f"These are audits of {old['source']} and of {new['source']}, which have no task in common."
        )
    # Two versions of a grader may have two names, so a finding is known by the part of its id after the name.
    then, now = (
        {finding["id"].rpartition("-")[2]: finding for finding in each["findings"]} for each in (old, new)
    )
    findings: dict[str, list[Any]] = {"new": [], "mended": [], "changed": [], "unchecked": []}
    # A verifier that has begun to crash has mended nothing.
    crashes = (each for name, each in now.items() if each["kind"] == "no_decision" and name not in then)
    undecided = {task.partition("/")[2] for each in crashes for task in each["tasks"]}
    for name in {**now, **then}:
        was, finding = then.get(name), now.get(name) or then[name]
        had, has = (
            {task.partition("/")[2] for task in each["tasks"]} if each else set()
            for each in (was, now.get(name))
        )
        checked = {
            task for task in had if task in after and after[task]["checks"][finding["check"]] != "not_run"
        }
        if finding["kind"] != "no_decision":
            checked -= undecided
        entry = {key: finding[key] for key in ("id", "severity", "waived", "title")}
        entry |= {"gained": sorted(has - had), "lost": sorted(checked - has)}
        # A survivor belongs to the whole verifier, whichever task shows it.
        moved = finding["kind"] != "surviving_mutant" and has != had
        if name not in now:
            findings["mended" if checked else "unchecked"].append(entry)
        elif not finding["waived"] and (was is None or was["waived"] or (moved and has - had)):
            findings["new"].append(entry)
        elif was is None or moved or was["waived"] != finding["waived"]:
            findings["changed"].append(entry)
    tasks: dict[str, list[Any]] = {
        kind: [] for kind in ("new", "mended", "edited", "changed", "added", "removed")
    }
    tasks["edited"] = list(_edited(old_folder, new_folder))
    for name in {**after, **before}:
        if kind := _task_change(before.get(name), after.get(name)):
            statuses = {
                key: each[name]["status"] if name in each else None
                for key, each in (("was", before), ("now", after))
            }
            tasks[kind].append({"id": (after.get(name) or before[name])["id"], **statuses})
    return {"findings": findings, "tasks": tasks}


def lines(changes: dict[str, Any], as_markdown: bool) -> Iterator[str]:
    heading, item, plain = ("\n### {}\n", "- {}", markdown) if as_markdown else ("{}", "  {}", printable)
    for kind, findings in changes["findings"].items():
        if findings:
            yield heading.format(f"{kind.capitalize()}: {counted(len(findings), 'finding')}")
        for each in findings:
            moves = [
                f"{word} {clipped(', '.join(each[key][:20]), 150)}"
                for key, word in (("gained", "now in"), ("lost", "no longer in"))
                if each[key]
            ]
            grade = "WAIVED" if each["waived"] else each["severity"].upper()
            yield item.format(
                plain(f"{grade} {each['title']} ({each['id']}): {'; '.join(moves)}".rstrip(": "))
            )
    for kind, tasks in changes["tasks"].items():
        if tasks:
            yield heading.format(
                f"{'Newly excluded' if kind == 'new' else kind.capitalize()}: {counted(len(tasks), 'task')}"
            )
        for each in tasks[:_LISTED]:
            change = (
                " and ".join(each.get("parts", ()))
                or f"{each['was'] or 'absent'} -> {each['now'] or 'absent'}"
            )
            yield item.format(plain(f"{each['id']}: {change}"))
        if len(tasks) > _LISTED:
            yield item.format(f"and {len(tasks) - _LISTED:,} more; --json lists all")
    if not any(any(part.values()) for part in changes.values()):
        yield "No finding and no task differs."


def _edited(*folders: Path) -> Iterator[dict[str, Any]]:
    """The tasks whose spec or key differs. A wrong key that was mended shows in no verdict."""
    tables = (
        read_table(folder / "tasks.parquet", ("task", "spec_digest", "key_digest")) for folder in folders
    )
    before, after = ({row[0].partition("/")[2]: row for row in table} for table in tables)
    for name, row in after.items():
        if parts := [
            part for at, part in enumerate(("spec", "key"), 1) if before.get(name, row)[at] != row[at]
        ]:
            yield {"id": row[0], "parts": parts}


def _task_change(before: dict[str, Any] | None, after: dict[str, Any] | None) -> str | None:
    if before is None or after is None:
        return "added" if before is None else "removed"
    if before["status"] != after["status"] and "incomplete" not in (before["status"], after["status"]):
        return "new" if after["status"] == "excluded" else "mended"
    return "changed" if before["checks"] != after["checks"] else None
