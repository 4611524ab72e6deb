"""Looking up a finding, task, case or mutant in an audit or a release, and running it again."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.model import Case, Suite
from v4v.release.killers import recorded_mutants
from v4v.release.store import Store, source_of, thaw
from v4v.runtime.runner import USUAL, Runner
from v4v.runtime.verifier import Conditions
from v4v.sources.selection import suggestion
from v4v.storage import tables
from v4v.storage.tables import as_text


def look_up(folder: Path, name: str, **overrides: Any) -> dict[str, Any]:
    """What is stored under that id, and the verifier's decisions now. It has those keys that apply of
    `finding`, `mutant`, `task`, `cases` and `notes`."""
    store = Store(folder, "audit" if (folder / "audit.json").exists() else "release", **overrides)
    findings = {finding["id"]: finding for finding in store.document.get("findings", ())}
    mutants = {mutant["id"]: mutant for recipe in store.recipes.values() for mutant in recipe["mutations"]}
    if name in findings:
        witness = findings[name]["witness"]
        found = {"finding": findings[name]}
        if witness.get("mutant") in mutants:
            found["mutant"] = mutants[witness["mutant"]]
        if "case" in witness:
            found |= _run(store, witness["task"], witness["case"], witness.get("conditions"))
        return found | (_run_mutant(store, found["mutant"]) if "mutant" in found else {})
    if name in mutants:
        return {"mutant": mutants[name], **_run_mutant(store, mutants[name])}
    if name in store.digests:
        return _run(store, name, None)
    if name in store.exclusions:
        return {"notes": [f"{name} is not in the release: {store.exclusions[name]}."]}
    for source, recipe in store.recipes.items():
        if waiver := recipe["waivers"].get(name):
            return {
                "notes": [f"{name} is a waived finding of {source} ({waiver['kind']}): {waiver['reason']}"]
            }
    if task := _task_of_case(store, name):
        return _run(store, task, name)
    near = suggestion(name, [*findings, *mutants, *store.digests])
    raise InputError(f"{folder} has no finding, task, case or mutant {name}.{near}")


def _run_mutant(store: Store, record: dict[str, Any]) -> dict[str, Any]:
    """An automatic mutant's witness, or the case that killed it, on the original and on the mutant."""
    witness = record.get("witness")
    task = (witness or record).get("task")
    if not (witness or "killed_by" in record) or task not in store.digests:
        return {}
    name = source_of(task)
    recipe, source = store.recipes[name], store.source(name)
    verifier = source.verifier()
    if verifier.parts() != recipe["verifier"]:
        return {"notes": ["The verifier has changed since, so the mutant no longer fits it."]}
    suite = thaw(store.entries(name, [task]), source, recipe["seed"])[0]
    case = next(each for each in suite.cases if witness or each.id == record["killed_by"])
    if witness:
        case = case._replace(payload=as_text(witness["payload"]), private=as_text(witness["private"]))
    with Runner(verifier, [suite.task], recipe["timeout"]) as runner:
        mutant = recorded_mutants(source, verifier, [record])[record["id"]]
        original, changed = runner.decide([case])[0], runner.decide_mutant(mutant, [case])[0]
    assert changed
    return {
        "notes": [
            f"{task}: {case.payload}",
            f"Run again: {original.outcome}, and {changed.outcome} from the mutant.",
        ]
    }


def _task_of_case(store: Store, name: str) -> str | None:
    for path in sorted(store.folder.glob("*.parquet")):
        if path.stem != "tasks":
            for task, case in tables.read_table(path, ("task", "case")):
                if case == name:
                    return str(task)
    return None


def _run(
    store: Store, task: str, only: str | None, conditions: dict[str, Any] | None = None
) -> dict[str, Any]:
    name = source_of(task)
    recipe, source = store.recipes[name], store.source(name)
    entry = store.entries(name, [task])[0]
    suite = thaw([entry], source, recipe["seed"])[0]
    cases = [case for case in (*suite.cases, *suite.disputed) if only in (None, case.id)]
    verifier = source.verifier()
    recorded = {row[1]: tables.verdict_of(row) for row in entry.rows or ()}
    described = [_describe(case, suite, recipe) | {"recorded": recorded.get(case.id)} for case in cases]
    with Runner(verifier, [store.runnable(suite.task)], recipe["timeout"]) as runner:
        runs = {"now": USUAL} | ({"varied": Conditions(**conditions)} if conditions else {})
        for key, run in runs.items():
            for each, decision in zip(described, runner.decide(cases, run), strict=True):
                each[key] = {"outcome": decision.outcome, "detail": decision.detail}
    result: dict[str, Any] = next(
        (each for each in store.document.get("tasks", ()) if each["id"] == task), {}
    )
    notes: Sequence[str] = (
        [] if recipe["verifier"] in ({}, verifier.parts()) else ["The verifier has changed since."]
    )
    return {
        "task": {**result, "id": task, "spec": suite.task.spec, "key": suite.task.key},
        "cases": described,
        "notes": notes,
    }


def _describe(case: Case, suite: Suite, recipe: dict[str, Any]) -> dict[str, Any]:
    labelling = {
        "label": case.label,
        "class": case.case_class,
        "operator": case.operator,
        "basis": case.basis,
    }
    why = recipe["operators"].get(case.operator, [""])[-1]
    content = {"note": case.note, "payload": tables.loads(case.payload), "disputed": case in suite.disputed}
    return {"id": case.id, **labelling, "why": why, **content}
