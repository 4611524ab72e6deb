"""C4: no two cases with the same public input carry opposite labels, and the task bears out its key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from v4v.checks.context import Context, Evidence, Outcome, flaws
from v4v.model import DOUBTFUL_KEY, Case, Severity, Suite
from v4v.storage.digests import canonical, canonical_text


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    by_spec = defaultdict(list)
    for suite in suites:
        # Tasks that show a solver nothing at all are not thereby the same task.
        by_spec[canonical(suite.task.spec) if suite.task.shows_something else suite.task.id].append(suite)
    return {task: outcome for twins in by_spec.values() for task, outcome in _outcomes(twins).items()}


def between_tasks(twins: Sequence[Suite]) -> dict[str, list[Evidence]]:
    """The proved conflicts of tasks with one spec that were checked apart. They dispute no case."""
    cases = [case for suite in twins for case in suite.solutions if case.basis in ("given", "proven")]
    pairs = defaultdict(list)
    for case, rival in _conflicts(cases):
        if case.task != rival.task:
            pairs[case.task].append((case, rival))
    return {task: [replace(_evidence("defect", found), cases=())] for task, found in pairs.items()}


def _outcomes(twins: Sequence[Suite]) -> dict[str, Outcome]:
    """For tasks with one spec. A disputed case can show a conflict, but not that there is none."""
    cases = [case for suite in twins for case in suite.solutions if case.basis != "recorded"]
    pairs: dict[str, dict[Severity, list[tuple[Case, Case]]]] = {suite.task.id: {} for suite in twins}
    for case, rival in _conflicts(cases):
        if case.basis == "presumed":
            pairs[case.task].setdefault("lead", []).append((case, rival))
        elif rival.basis != "presumed":
            pairs[case.task].setdefault("defect", []).append((case, rival))
    counting = [case.task for case in cases if case.counts]
    compared = set(counting) if len(counting) > 1 else set()
    doubts = {suite.task.id: [each for each in flaws(suite) if each.kind == DOUBTFUL_KEY] for suite in twins}
    return {
        task: Outcome(
            (*(_evidence(*each) for each in found.items()), *doubts[task]),
            not_run="" if task in compared else "there are no two labelled, undisputed cases to compare",
        )
        for task, found in pairs.items()
    }


def _conflicts(cases: list[Case]) -> Iterator[tuple[Case, Case]]:
    """Each case that has a rival with the other label, and the best-founded such rival."""
    # Equal payloads have equal lengths, whatever their key order. Only those need parsing.
    valid, wrong = (
        {len(case.payload) for case in cases if case.label == label} for label in ("PASS", "FAIL")
    )
    contested = valid & wrong
    same_input = defaultdict(list)
    for case in cases:
        if len(case.payload) in contested:
            same_input[canonical_text(case.payload)].append(case)
    for group in same_input.values():
        best = {case.label: case for case in sorted(group, key=lambda case: case.basis != "presumed")}
        if len(best) > 1:
            yield from ((case, best["FAIL" if case.label == "PASS" else "PASS"]) for case in group)


def _evidence(severity: Severity, pairs: list[tuple[Case, Case]]) -> Evidence:
    case, rival = min(pairs, key=lambda pair: len(pair[0].payload))
    where = "" if rival.task == case.task else f" in {rival.task}, whose spec is the same"
    summary = (
        f"{case.label} as {case.note or case.operator}; {rival.label} as "
        f"{rival.note or rival.operator}{where}"
    )
    witness = {"case": case.id, "other_task": rival.task, "other_case": rival.id, "summary": summary}
    title = "the same input is labelled both PASS and FAIL"
    ids = tuple(case.id for case, _ in pairs)
    return Evidence("label_conflict", "conflict", severity, title, witness, ids, len(case.payload))
