"""From the checked tasks to the report: statuses, findings with confirmed witnesses, counts and a digest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from v4v.isolation import bubblewrap
from v4v.model import Finding, Report, Task, TaskResult
from v4v.mutate.fates import FATES, NOT_TRIED
from v4v.pipeline.batch import CheckedTask
from v4v.pipeline.findings import order_of_digest
from v4v.pipeline.plan import Plan
from v4v.pipeline.remedies import Adviser
from v4v.pipeline.witnesses import Reruns, with_prompt, with_rerun, with_witness, without_content
from v4v.sources.grader import Grader
from v4v.storage.digests import digest


def report(
    plan: Plan,
    runnable: Sequence[Task],
    checked: Mapping[str, CheckedTask],
    mutants: Sequence[Mapping[str, Any]],
    reruns: Reruns,
) -> Report:
    """Witnesses are confirmed for the `runnable` tasks. Those in containers have had their `reruns`."""
    outcomes = {task: each.outcomes for task, each in checked.items()}
    results = tuple(_results(plan, checked))
    groups = plan.assessor.findings(outcomes)
    findings, notes = [group.finding for group in groups], []
    if plan.in_containers:
        findings = [with_rerun(group, checked, reruns) for group in groups]
    elif runnable and set(plan.checks) - {"provenance"}:
        with plan.runner(runnable) as runner:
            notes.append(runner.load())
            findings = [with_witness(group, checked, runner) for group in groups]
        if isinstance(plan.source, Grader):
            findings = [with_prompt(finding, runner.tasks) for finding in findings]
    if plan.source.protected:
        findings = [without_content(finding) for finding in findings]
    if mutants and (problem := bubblewrap.problem()):
        notes.append(f"Mutants ran with your rights and no sandbox: {problem}.")
    fates = {fate: sum(mutant["fates"].get(fate, 0) for mutant in mutants) for fate in FATES}
    if not_tried := sum(mutant["fates"].get(NOT_TRIED, 0) for mutant in mutants):
        fates[NOT_TRIED] = not_tried
    counts = {"total": sum(fates.values()), **fates}
    return Report(
        source=plan.assessor.source,
        digest=_digest(results, checked, findings, counts),
        tasks=results,
        findings=tuple(findings),
        cases=sum(each.case_count for each in checked.values()),
        mutants=counts,
        notes=tuple(note for note in notes if note),
    )


def _results(plan: Plan, checked: Mapping[str, CheckedTask]) -> Iterator[TaskResult]:
    adviser = Adviser(plan)
    for name, task in checked.items():
        result = plan.assessor.result(name, task.outcomes)
        yield (
            result
            if result.status == "admitted"
            else replace(result, remedies=adviser.remedies(result, task))
        )


def mutation_records(plan: Plan, checked: Mapping[str, CheckedTask]) -> Iterator[dict[str, Any]]:
    """Each of the plan's mutations, with the number of tasks in which it met each fate."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for task in (task for task in checked.values() if "mutation" in task.outcomes):
        for name, fate in task.outcomes["mutation"].mutants.items():
            counts[name][fate] += 1
    for mutation in plan.mutations:
        mutant = mutation.mutant
        yield {
            "id": mutant.id,
            "description": mutant.description,
            "diff": mutation.diff,
            "fates": dict(counts[mutant.id]),
        }


def _digest(
    results: Sequence[TaskResult],
    checked: Mapping[str, CheckedTask],
    findings: Sequence[Finding],
    mutants: Mapping[str, int],
) -> str:
    """A task's material is left out: it holds line numbers, which say nothing of the verifier."""
    tasks = [(each.id, each.checks, checked[each.id].digests | {"material": ""}) for each in results]
    ordered = sorted(findings, key=order_of_digest)
    return digest([tasks, [(each.id, each.tasks, each.waived) for each in ordered], mutants])
