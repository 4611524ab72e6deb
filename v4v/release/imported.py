"""Checking an imported release. Three checks need only its cases; three need a source that has the task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from v4v.checks import baselines, consistency, provenance
from v4v.checks.base import Outcome, Recorded
from v4v.model import CHECKS, Report, Suite
from v4v.mutate import curated
from v4v.pipeline.audit import conclude, mutant_table
from v4v.pipeline.batch import Plan, Progress, examine, keep
from v4v.pipeline.findings import Judge
from v4v.release.store import Store, thaw

#: How the reason begins when a check of an imported task can never run here.
UNAVAILABLE = "unavailable: "
_ON_THE_VERIFIER = ("repeatability", "replay", "mutation")


def check(store: Store, name: str, ids: Sequence[str], progress: Progress) -> Report:
    entries = store.entries(name, ids)
    suites = thaw(entries, None, 0)
    judge, operators = Judge(name, frozen=True), store.operators(name)
    recorded = Recorded({}, {entry.task.id: entry.digests for entry in entries}, store.listing(name))
    outcomes = {
        "provenance": provenance.of_cases(suites, recorded),
        "consistency": consistency.check(suites, None),
        "baselines": baselines.check(suites, None),
    }
    plan, runnable, reasons = None, [], {}
    for suite in suites:
        if reason := store.lacks(suite.task):
            reasons[suite.task.id] = UNAVAILABLE + reason
        else:
            runnable.append(Suite(store.runnable(suite.task), suite.cases))
    examined = {
        s.task.id: keep(
            s, dict.fromkeys(CHECKS, Outcome(not_run=reasons.get(s.task.id, ""))), set(), {}, operators
        )
        for s in suites
    }
    if runnable:
        source = store.source(name)
        verifier = source.verifier()
        plan = Plan(
            source,
            verifier,
            judge,
            _ON_THE_VERIFIER,
            curated.load(source.mutations, verifier),
            source.timeout,
        )
        examined |= {each.task: each for each in examine(plan, operators, runnable)}
    progress(f"{name} tasks", len(ids), len(ids))
    for task, each in examined.items():
        each.outcomes |= {check: found[task] for check, found in outcomes.items()}
    mutants = list(mutant_table(plan, examined)) if plan else []
    report = conclude(judge, plan, [suite.task for suite in runnable], examined, mutants)
    return replace(report, notes=(*store.document.get("notes", ()), *report.notes))
