"""Checking a release's automatic mutants again: each must still fall to the case that killed it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from v4v.checks.base import Evidence, Outcome
from v4v.mutate import automatic, curated, fates
from v4v.mutate.code import Edit
from v4v.pipeline.batch import Plan
from v4v.release.store import Store, thaw
from v4v.runtime.verifier import Mutant, Verifier
from v4v.sources.base import Source


def replay(store: Store, plan: Plan) -> tuple[Outcome, list[dict[str, Any]]]:
    """The outcome for any task of the source, and each replayed mutant's record."""
    name = plan.source.name
    recipe = store.recipes[name]
    if plan.verifier.parts() != recipe["verifier"]:
        return Outcome(not_run="the recorded mutants are of another verifier"), []
    records = [each for each in recipe["mutations"] if "killed_by" in each and each["task"] in store.digests]
    if not records:
        return Outcome(not_run="the release holds no case that killed a mutant"), []
    suites = thaw(store.entries(name, sorted({each["task"] for each in records})), plan.source, plan.seed)
    cases = {case.id: case for suite in suites for case in suite.cases}
    mutants, replayed, evidence = recorded_mutants(plan.source, plan.verifier, records), [], []
    with plan.runner([suite.task for suite in suites]) as runner:
        for record in records:
            case, mutant = cases.get(record["killed_by"]), mutants.get(record["id"])
            decision = runner.decide_mutant(mutant, [case])[0] if case and mutant else None
            killed = bool(case and decision and fates.kills(case.label, decision))
            replayed.append({**record, "fates": {"killed" if killed else "survived": 1}})
            if not killed:
                witness = {
                    "mutant": record["id"],
                    "summary": f"case {record['killed_by']} of {record['task']} killed it",
                }
                title = f"a mutant is no longer killed: {record['description']}"
                evidence.append(Evidence("surviving_mutant", record["id"], "lead", title, witness, thin=True))
    return Outcome(tuple(evidence)), replayed


def recorded_mutants(
    source: Source, verifier: Verifier, records: Sequence[Mapping[str, Any]]
) -> dict[str, Mutant]:
    codes = automatic.read_code(verifier)
    mutants = {each.mutant.id: each.mutant for each in curated.load(source.shared_mutations, verifier)}
    for record in records:
        if record.get("file") in codes:
            text = codes[record["file"]].mutated(Edit(*record["edit"]))
            mutants[record["id"]] = Mutant(record["id"], record["description"], {record["file"]: text})
    return mutants
