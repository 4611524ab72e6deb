"""C6: with one check of the verifier switched off, some case gets another valid decision."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from v4v.checks.context import Context, Evidence, Outcome, all_cases
from v4v.model import Suite
from v4v.mutate.coverage import control
from v4v.mutate.curated import Mutation
from v4v.mutate.fates import NOT_TRIED, fate
from v4v.mutate.per_task import MutationOfTests

_WHY = {
    "survived": "no verdict changes",
    "crash_only": "cases only crash, which is no kill",
    "timeout": "cases only time out, which is no kill",
}


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    """For the mutations that each task's own cases must notice. `survivors.py` judges the shared ones."""
    if not context.mutations and not context.in_containers:
        return {}
    context.reference(all_cases(suites))
    # Where nothing passes, a weakened check changes nothing. Replay has the finding for that.
    passable = [suite for suite in suites if _with_verdict("PASS", suite, context).cases]
    fates: dict[str, dict[Mutation, str]] = {suite.task.id: {} for suite in passable}
    for mutation in context.mutations:
        if subjects := _subjects(mutation, passable, context):
            for task, result in _try(mutation, subjects, context).items():
                fates[task][mutation] = result
    outcomes = {
        suite.task.id: Outcome(not_run="the verifier passes no case of this task") for suite in suites
    }
    for suite in passable:
        own = fates[suite.task.id]
        lost_verdicts = not {"crash_only", "timeout"}.isdisjoint(own.values())
        obstacle = _obstacle(suite, context) if lost_verdicts else ""
        outcomes[suite.task.id] = Outcome(not_run=obstacle) if obstacle else _outcome(suite, own)
    return outcomes


def _obstacle(suite: Suite, context: Context) -> str:
    """Why the unmodified verifier loses a verdict when it is run as a mutant is; empty if it does not."""
    if not context.runner.verifier.imported:
        return ""
    passed = _with_verdict("PASS", suite, context).cases[:1]
    (decision,) = context.runner.decide_mutant(control({}), passed)
    if decision is None or decision.verdict:
        return ""
    return f"the verifier gives no verdict where mutants run, in a fork in a sandbox ({decision.detail})"


def _subjects(mutation: Mutation, suites: Sequence[Suite], context: Context) -> list[Suite]:
    """The suites that the mutation applies to, with the cases that might notice it."""
    if isinstance(mutation, MutationOfTests):
        # Each run of a task's own tests is dear, and with a check less they still pass what they passed.
        return [_with_verdict("FAIL", suite, context) for suite in suites if suite.task.id == mutation.task]
    return [suite for suite in suites if mutation.needs.issubset(context.traits[suite.task.id])]


def _with_verdict(verdict: str, suite: Suite, context: Context) -> Suite:
    cases = tuple(case for case in suite.cases if context.decided[case.id].verdict == verdict)
    return Suite(suite.task, cases)


def _try(mutation: Mutation, suites: Sequence[Suite], context: Context) -> dict[str, str]:
    """The mutation's fate in each task. Likely killers go first, and most tasks need no other case."""
    fates = {suite.task.id: "survived" for suite in suites}
    seen = defaultdict(list)
    for likely in (True, False):
        cases = [
            case
            for case in all_cases(suite for suite in suites if fates[suite.task.id] != "killed")
            if (case.operator in mutation.likely) == likely and context.decided[case.id].verdict
        ]
        expected = [context.decided[case.id].outcome for case in cases]
        decisions = context.runner.decide_mutant(mutation.mutant, cases, expected, "task")
        for case, before, after in zip(cases, expected, decisions, strict=True):
            if after and (after.verdict or not context.may_miss(case)):
                seen[case.task].append((before, after))
        fates |= {task: fate(pairs) for task, pairs in seen.items()}
    return fates


def _outcome(suite: Suite, fates: dict[Mutation, str]) -> Outcome:
    if not fates:
        return Outcome(not_run="no mutation applies to this task")
    if set(fates.values()) == {NOT_TRIED}:
        reason = "no mutation could be tried, as each needs a reply that was not recorded"
        return Outcome(not_run=reason, mutants={mutation.mutant.id: NOT_TRIED for mutation in fates})
    evidence = []
    for mutation, result in fates.items():
        if result not in ("killed", NOT_TRIED):
            mutant = mutation.mutant
            witness = {"mutant": mutant.id, "summary": f"with mutant {mutant.id}, {_WHY[result]}"}
            title = f"no case notices when {mutant.description}"
            size = len(suite.cases)
            thin = not (isinstance(mutation, MutationOfTests) and "killed" in fates.values())
            evidence.append(
                Evidence("surviving_mutant", mutant.id, "lead", title, witness, size=size, thin=thin)
            )
    by_id = {mutation.mutant.id: result for mutation, result in fates.items()}
    return Outcome(tuple(evidence), tuple(by_id), mutants=by_id)
