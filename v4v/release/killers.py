"""Checking a release's automatic mutants again: each must still fall to the case that killed it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from v4v.checks.context import SharedMutants
from v4v.mutate import automatic, curated, fates
from v4v.mutate.code import Edit
from v4v.pipeline.plan import Plan
from v4v.release.store import Store
from v4v.runtime.verifier import Mutant, Verifier
from v4v.sources.abilities import Mutating


def replay(store: Store, name: str, plan: Plan) -> SharedMutants:
    recipe = store.recipes[name]
    if plan.parts != recipe["verifier"]:
        return SharedMutants(not_run="the recorded mutants are of another verifier")
    records = [each for each in recipe["mutations"] if "killed_by" in each and each["task"] in store.digests]
    killing = store.read(name, sorted({record["task"] for record in records}))
    # Against another spec or key, a case shows nothing of the mutant that it killed.
    tasks = [stored for stored in killing if not stored.changed_input()]
    unchanged = {stored.task.id for stored in tasks}
    records = [record for record in records if record["task"] in unchanged]
    if not records:
        return SharedMutants(not_run="the release holds no case that killed a mutant")
    cases = {case.id: case for stored in tasks for case in stored.suite.cases}
    mutants, replayed = recorded_mutants(plan.source, plan.verifier, records), []
    with plan.runner([stored.task for stored in tasks]) as runner:
        for record in records:
            case, mutant = cases.get(record["killed_by"]), mutants.get(record["id"])
            decision = runner.decide_mutant(mutant, [case])[0] if case and mutant else None
            killed = bool(case and decision and fates.kills(case.label, decision))
            replayed.append({**record, "fates": {"killed" if killed else "survived": 1}})
    return SharedMutants(replayed, replayed=True)


def recorded_mutants(
    source: Mutating, verifier: Verifier, records: Sequence[Mapping[str, Any]]
) -> dict[str, Mutant]:
    codes = automatic.read_code(verifier)
    mutants = {each.mutant.id: each.mutant for each in curated.load(source.shared_mutations, verifier)}
    for record in records:
        if record.get("file") in codes:
            text = codes[record["file"]].mutated(Edit(*record["edit"]))
            mutants[record["id"]] = Mutant(record["id"], record["description"], {record["file"]: text})
    return mutants
