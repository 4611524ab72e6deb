"""C1: the reference's decision equals the label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from v4v.checks.base import Bench, Evidence, Outcome, all_cases, smallest
from v4v.model import Case, Decision, Severity, Suite
from v4v.runtime import shortcuts
from v4v.storage.tables import as_text

_ALTERNATIVES = 500
_NO_DECISION = {
    "abstained": "the verifier gives no verdict",
    "crashed": "the verifier crashes",
    "timed_out": "the verifier takes too long",
    "malformed": "the verifier's answer is not a verdict",
}


def check(suites: Sequence[Suite], bench: Bench) -> dict[str, Outcome]:
    cases = all_cases(suites)
    decisions = bench.reference(cases)
    shortcuts.confirm_sample(bench.runner, cases, [decision.verdict for decision in decisions])
    return {suite.task.id: _replay(suite, bench) for suite in suites}


def _replay(suite: Suite, bench: Bench) -> Outcome:
    tried = tuple(sorted({case.operator for case in suite.cases}))
    wrong = [case for case in suite.cases if bench.decided[case.id].verdict != case.label]
    evidence = _flaws(suite)
    gold = suite.gold
    if gold in wrong and gold.case_class == "gold" and bench.decided[gold.id].verdict:
        # Variants of a rejected gold fail for gold's reason, and say nothing of their own operators.
        variants = [case for case in wrong if case.label == "PASS" and _follows(case, gold, bench)]
        evidence.append(_rejected_gold(suite, gold, variants, bench))
        wrong = [case for case in wrong if case not in variants]
    groups: dict[tuple[str, str, Severity, str], list[Case]] = defaultdict(list)
    for case in wrong:
        groups[_cause(case, bench.decided[case.id], bench)].append(case)
    for (kind, cause, severity, title), cases in groups.items():
        case = smallest(cases)
        witness, ids = {"case": case.id}, tuple(case.id for case in cases)
        waivable = not (kind == "false_accept" and case.case_class == "base" and severity == "defect")
        evidence.append(
            Evidence(kind, cause, severity, title, witness, ids, len(case.payload), False, waivable)
        )
    return Outcome(tuple(evidence), tried)


def _flaws(suite: Suite) -> list[Evidence]:
    """What the source saw wrong with the cases themselves: the smallest witness of each kind."""
    found: dict[str, Evidence] = {}
    for case in suite.cases:
        if flaw := case.flaw:
            title, size = flaw.title, len(case.payload)
            if title not in found or size < found[title].size:
                witness = {"case": case.id, "summary": flaw.summary}
                found[title] = Evidence(flaw.kind, title, flaw.severity, title, witness, size=size)
    return list(found.values())


def _follows(case: Case, gold: Case, bench: Bench) -> bool:
    made_from_gold = case.basis != "given" and not case.probe
    return case is gold or (made_from_gold and bench.decided[case.id].verdict == "FAIL")


def _cause(case: Case, decision: Decision, bench: Bench) -> tuple[str, str, Severity, str]:
    severity: Severity = "lead" if case.basis == "presumed" else "defect"
    if decision.verdict is None:
        title = _NO_DECISION.get(decision.outcome, _NO_DECISION["malformed"])
        if decision.cause == "crashed":
            error = decision.detail.partition(":")[0]
            return "no_decision", f"crashed:{error}", severity, f"{title} ({error})"
        return "no_decision", decision.outcome, severity, title
    subject = bench.operators[case.operator].subject if case.operator in bench.operators else case.operator
    if decision.verdict == "PASS":
        return "false_accept", case.operator, severity, f"{subject} is accepted"
    return "false_reject", case.operator, severity, f"{subject} is rejected"


def _rejected_gold(suite: Suite, gold: Case, variants: list[Case], bench: Bench) -> Evidence:
    """Tell a gold that is wrongly rejected from a task that nothing can pass."""
    _, cause, severity, title = _cause(gold, bench.decided[gold.id], bench)
    payloads = list(islice(bench.source.alternatives(suite.task), _ALTERNATIVES))
    if payloads and not any(bench.decided[case.id].verdict == "PASS" for case in suite.cases):
        others = [Case(gold.task, "", "PASS", "gold", "", "presumed", as_text(each)) for each in payloads]
        if not any(decision.verdict == "PASS" for decision in bench.runner.decide(others)):
            cause, title = "unpassable", "no answer that the key allows can pass"
    ids = tuple(case.id for case in variants)
    size = len(gold.payload)
    return Evidence(
        "false_reject", cause, severity, title, {"case": gold.id}, ids, size, False, severity == "lead"
    )
