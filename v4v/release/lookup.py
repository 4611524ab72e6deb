"""Looking up a finding, task, case or mutant in an audit or a release, and running it again."""

from __future__ import annotations

import contextlib
import logging
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError, NotReady, Unavailable, UnfinishedError
from v4v.model import Case, Decision, Operator
from v4v.pipeline.witnesses import labelling, with_log
from v4v.release.killers import recorded_mutants
from v4v.release.names import open_release
from v4v.release.store import CASE_TABLES, Store, StoredTask, source_of
from v4v.runtime.cache import Cache
from v4v.runtime.executor import chunks
from v4v.runtime.metered.traffic import Recorder
from v4v.runtime.runner import USUAL, Runner
from v4v.runtime.verifier import Conditions
from v4v.sources.abilities import InContainers
from v4v.sources.selection import suggestion
from v4v.storage import tables
from v4v.storage.tables import as_text

_CASE_ID = re.compile("[0-9a-f]{16}")
_log = logging.getLogger(__name__)


def open_store(folder: Path, **overrides: Any) -> Store:
    is_audit = (folder / "audit.json").exists()
    return Store(folder, "audit", **overrides) if is_audit else open_release(folder, (), **overrides)


def look_up(folder: Path, name: str, **overrides: Any) -> dict[str, Any]:
    """What is stored under that id, and the verifier's decisions now.

    The result has those that apply of the keys `finding`, `mutant`, `task`, `cases` and `notes`. If the
    task cannot be run now, `unfinished` says why.
    """
    store = open_store(folder, **overrides)
    findings = {finding["id"]: finding for finding in store.document.get("findings", ())}
    mutants = {mutant["id"]: mutant for recipe in store.recipes.values() for mutant in recipe["mutations"]}
    if name in findings:
        return _run_finding(store, findings[name], mutants)
    if name in mutants:
        return {"mutant": mutants[name], **_run_mutant(store, mutants[name])}
    if name in store.digests:
        return _run_task(store, name)
    if name in store.exclusions:
        return {"notes": [f"{name} is not in the release: {store.exclusions[name]}."]}
    for source, recipe in store.recipes.items():
        if waiver := recipe["waivers"].get(name):
            return {
                "notes": [f"{name} is a waived finding of {source} ({waiver['kind']}): {waiver['reason']}"]
            }
    if task := task_of_case(store, name):
        return _run_task(store, task, only=name)
    near = suggestion(name, [*findings, *mutants, *store.digests])
    raise InputError(f"{store} has no finding, task, case or mutant {name}.{near}")


def _run_finding(store: Store, finding: Mapping[str, Any], mutants: Mapping[str, Any]) -> dict[str, Any]:
    witness = finding["witness"]
    found: dict[str, Any] = {"finding": finding}
    if witness.get("spared"):
        found["notes"] = ["It is not run again, as that needs the server's replies to the earlier requests."]
    elif "fault" in witness:
        found |= _run_task(store, witness["task"], only=witness["case"], fault=witness["fault"])
    elif "case" in witness:
        found |= _run_task(store, witness["task"], only=witness["case"], varied=witness.get("conditions"))
    if mutant := mutants.get(witness.get("mutant")):
        found |= {"mutant": mutant, **_run_mutant(store, mutant)}
    return found


def _run_mutant(store: Store, record: Mapping[str, Any]) -> dict[str, Any]:
    """An automatic mutant's witness, or the case that killed it, on the original and on the mutant."""
    witness = record.get("witness")
    task = (witness or record).get("task")
    if not (witness or "killed_by" in record) or task not in store.digests:
        return {}
    name = source_of(task)
    recipe, source = store.recipes[name], store.source(name)
    verifier = source.verifier().as_in(recipe["verifier"])
    if store.has_changed(task, verifier.parts()):
        return {"notes": ["The verifier has changed since, so the mutant no longer fits it."]}
    suite = _read(store, task).suite
    if witness:
        case = suite.cases[0]._replace(
            payload=as_text(witness["payload"]), private=as_text(witness["private"])
        )
    else:
        case = next(each for each in suite.cases if each.id == record["killed_by"])
    with Runner(verifier, [suite.task], recipe["timeout"]) as runner:
        mutant = recorded_mutants(source, verifier, [record])[record["id"]]
        (original,), (changed,) = runner.decide([case]), runner.decide_mutant(mutant, [case])
    assert changed
    outcomes = f"Run again: {original.outcome}, and {changed.outcome} from the mutant."
    return {"notes": [f"{task}: {case.payload}", outcomes]}


def task_of_case(store: Store, name: str) -> str | None:
    if store.is_lock:
        return _task_of_locked_case(store, name)
    for path in (store.folder / f"{table}.parquet" for table in CASE_TABLES):
        for task, case in tables.read_table(path, ("task", "case")) if path.exists() else ():
            if case == name:
                return str(task)
    return None


def _task_of_locked_case(store: Store, name: str) -> str | None:
    """A lock stores no case ids. Those that were shown are in the cache; for others, tasks are unpacked."""
    if not _CASE_ID.fullmatch(name):
        return None
    if shown := Cache().read({f"case:{name}": store.document["digest"]}):
        return shown[f"case:{name}"].decode()
    _log.info("Looking through the tasks of %s for that case.", store)
    unread = []
    for source, ids in sorted(store.select(()).items()):
        try:
            for some in chunks(ids, store.source(source).batch_size):
                for stored in store.read(source, some):
                    if any(case.id == name for case in stored.cases):
                        return stored.task.id
        except (InputError, UnfinishedError) as error:
            unread.append(f"{source} could not be searched: {error}")
    if unread:
        raise InputError(f"The case {name} was not found in {store}. {' '.join(unread)}")
    return None


def _run_task(
    store: Store, task: str, only: str | None = None, varied: Mapping[str, Any] | None = None, fault: str = ""
) -> dict[str, Any]:
    """Decide its cases, or `only` one of them; and again under the `varied` conditions, if there are any.

    With a `fault`, that stands in for the verifier's server.
    """
    name = source_of(task)
    recipe, verifier, operators = store.recipes[name], store.source(name).verifier(), store.operators(name)
    suite = _read(store, task).suite
    cases = [case for case in (*suite.cases, *suite.disputed) if only in (None, case.id)]
    if store.is_lock:
        Cache().write((f"case:{case.id}", store.document["digest"], task.encode()) for case in cases)
    described = [_describe(case, operators.get(case.operator)) for case in cases]
    runs = {"now": USUAL} | ({"varied": Conditions(**varied)} if varied else {})
    has_logs, unfinished = isinstance(store.source(name), InContainers), {}
    try:
        if cases and (obstacle := store.obstacle(suite.task)):
            raise NotReady(obstacle)
        with Runner(verifier, [store.runnable(suite.task)], recipe["timeout"]) as runner:
            for run, conditions in runs.items():
                decisions = (
                    _under_fault(runner, cases, fault, recipe["timeout"])
                    if fault
                    else runner.decide(cases, conditions)
                )
                for each, decision in zip(described, decisions, strict=True):
                    said = with_log(decision.detail) if has_logs else {"detail": decision.detail}
                    each[run] = {"outcome": decision.outcome, **said}
    except Unavailable as error:
        unfinished = {"unfinished": f"{task} cannot be run now: {error}"}
    results = {result["id"]: result for result in store.document.get("tasks", ())}
    changed = not recipe.get("imported") and store.has_changed(
        task, verifier.as_in(recipe["verifier"]).parts()
    )
    return {
        "task": {**results.get(task, {}), "id": task, "spec": suite.task.spec, "key": suite.task.key},
        "cases": described,
        "notes": ["The verifier has changed since."] if changed else [],
        **unfinished,
    }


def _under_fault(runner: Runner, cases: Sequence[Case], fault: str, timeout: float) -> list[Decision]:
    with tempfile.TemporaryDirectory(prefix="v4v-") as folder:
        recorder = Recorder(runner.verifier, timeout, Path(folder))
        with contextlib.closing(recorder.offline()) as line:
            return [line.replay(runner.tasks[case.task], case, fault=fault).decision for case in cases]


def _read(store: Store, task: str) -> StoredTask:
    """An edited audit or release is shown as it is. A lock whose upstream has changed has nothing to show."""
    (stored,) = (store.read_verified if store.is_lock else store.read)(source_of(task), [task])
    return stored


def _describe(case: Case, operator: Operator | None) -> dict[str, Any]:
    return {
        "id": case.id,
        **labelling(case),
        "why": operator.why if operator else "",
        "note": case.note,
        "payload": tables.loads(case.payload),
        "disputed": case.disputed,
        "recorded": case.verdict,
    }
