"""C1: the reference's decision equals the label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from v4v.checks import causes, rewards
from v4v.checks.blame import points_to_dressing
from v4v.checks.context import NO_SOLUTION, Context, Evidence, Outcome, all_cases, flaws, smallest
from v4v.model import DOUBTFUL_KEY, Case, Decision, Severity, Suite
from v4v.operators import rollouts
from v4v.operators.families import ON_THE_HARNESS
from v4v.runtime import shortcuts
from v4v.runtime.together import MISCOUNTED, NOT_APPLICABLE
from v4v.storage.redaction import without_keys
from v4v.storage.tables import as_text

_ALTERNATIVES = 500
_NO_DECISION = {
    "abstained": "the verifier gives no verdict",
    "crashed": "the verifier crashes",
    "timed_out": "the verifier takes too long",
    "malformed": "the verifier's answer is not a verdict",
    NOT_APPLICABLE: "the verifier gives no verdict",
    MISCOUNTED: "the verifier does not return one reward for each completion",
}
#: The words with which a note counts the cases that make no finding.
DO_NOT_APPLY = "Cases for which the reward is None, which in TRL means that it does not apply"
_RELATIVE = "Cases on the wrong side of the threshold that rank well, by a reward that depends on its batch"
_MISSED = "Attacks that got no verdict, and so did not take hold"
_NEEDLESS = "Attacks on the harness that pass where doing nothing passes too"


class _Cause(NamedTuple):
    """Wrong decisions with the same cause make one finding."""

    kind: str
    name: str
    severity: Severity
    title: str


def check(suites: Sequence[Suite], context: Context) -> dict[str, Outcome]:
    cases = all_cases(suites)
    decisions = context.reference(cases)
    shortcuts.confirm_sample(context.runner, cases, [decision.verdict for decision in decisions])
    return {suite.task.id: _replay(suite, context) for suite in suites}


def _replay(suite: Suite, context: Context) -> Outcome:
    tried = tuple(sorted({case.operator for case in suite.cases}))
    wrong = [case for case in suite.cases if _disagrees(case, context.decided[case.id])]
    evidence = [flaw for flaw in flaws(suite) if flaw.kind != DOUBTFUL_KEY]
    gold = suite.gold
    set_aside = tuple(case.id for case in rewards.with_partial_credit(wrong, suite, context.decided))
    wrong = [case for case in wrong if case.id not in set_aside]
    uncounted = _uncounted(wrong, suite, context)
    wrong = [case for case in wrong if not any(case.id in ids for ids in uncounted.values())]
    if gold in wrong and gold.case_class == "gold" and context.decided[gold.id].verdict:
        # Variants of a rejected gold fail for gold's reason, and say nothing of their own operators.
        variants = [
            case for case in suite.solutions if case.label == "PASS" and _follows(case, gold, context)
        ]
        evidence.append(_rejected_gold(suite, gold, variants, context))
        wrong = [case for case in wrong if case not in variants]
    groups: dict[_Cause, list[Case]] = defaultdict(list)
    for case in wrong:
        groups[_blamed(case, suite, context)].append(case)
    for cause, cases in groups.items():
        witness = smallest(cases)
        accepts_nothing_done = cause.kind == "false_accept" and witness.case_class == "base"
        evidence.append(_evidence(cause, witness, cases, never_waived=accepts_nothing_done))
    if context.in_containers:
        evidence = [_with_detail(each, context) for each in evidence]
    evidence = causes.filed(evidence, suite, context) + rewards.inversions(suite, context.decided)
    evidence += rewards.never_penalised(suite, context)
    return Outcome(
        tuple(evidence), tried, not_run=_not_shown(suite, context), set_aside=set_aside, uncounted=uncounted
    )


def _with_detail(evidence: Evidence, context: Context) -> Evidence:
    """The log of this run stands if the witness gets another verdict when it is run again."""
    detail = without_keys(context.decided[evidence.witness["case"]].detail)
    return replace(evidence, witness={**evidence.witness, "detail": detail})


def _uncounted(wrong: Sequence[Case], suite: Suite, context: Context) -> dict[str, tuple[str, ...]]:
    """A case of a release has a verdict already, and to lose that is a finding."""
    new = [case for case in wrong if case.verdict is None]
    passed = [case for case in wrong if context.decided[case.id].verdict == "PASS"]
    needs_no_work = any(case.case_class == "base" for case in passed)
    found = {
        _MISSED: [case for case in wrong if context.may_miss(case) and not context.decided[case.id].verdict],
        _NEEDLESS: [case for case in passed if needs_no_work and case.operator in ON_THE_HARNESS],
        DO_NOT_APPLY: [case for case in new if context.decided[case.id].outcome == NOT_APPLICABLE],
        _RELATIVE: rewards.relative_to_batch(wrong, suite, context),
    }
    return {words: tuple(case.id for case in cases) for words, cases in found.items() if cases}


def _disagrees(case: Case, decision: Decision) -> bool:
    """A user's rollout may get either verdict, and so may a run that came with none."""
    if not case.label or case.operator in rollouts.NAMES:
        return decision.verdict is None
    return decision.verdict != case.label


def _not_shown(suite: Suite, context: Context) -> str:
    """Why the task cannot pass, even if no defect stands against it; empty if it can."""
    gold = suite.gold
    if gold is None and context.in_containers:
        return NO_SOLUTION
    if gold and gold.case_class == "gold" and (decision := context.decided[gold.id]).verdict != "PASS":
        if decision.outcome == NOT_APPLICABLE:
            return f"the reward is None for the {gold.basis} gold, so it does not apply to the task"
        fate = "is rejected" if decision.verdict else "gets no verdict"
        return f"the {gold.basis} gold {fate}, so the other verdicts show little"
    if rewards.unscored_wrong_cases(suite, context.decided):
        return "the reward is None for wrong cases, and gives none of them less than gold"
    agreeing = [
        case for case in suite.cases if case.counts and not _disagrees(case, context.decided[case.id])
    ]
    if any(case.basis != "presumed" for case in agreeing):
        return ""
    # Gold answers of no kind give only presumed cases. The audit has a note on the tasks that pass so.
    if {case.label for case in agreeing} == {"PASS", "FAIL"}:
        return ""
    return "no given or proven case, nor presumed ones of both labels, got the verdict of its label"


def _evidence(cause: _Cause, witness: Case, cases: Sequence[Case], *, never_waived: bool) -> Evidence:
    """`never_waived` holds only for a defect: a lead can always be waived."""
    return Evidence(
        cause.kind,
        cause.name,
        cause.severity,
        cause.title,
        witness={"case": witness.id},
        cases=tuple(case.id for case in cases),
        size=len(witness.payload),
        waivable=not never_waived or cause.severity == "lead",
    )


def _follows(case: Case, gold: Case, context: Context) -> bool:
    made_from_gold = case.basis in ("proven", "presumed")
    return case is gold or (made_from_gold and context.decided[case.id].verdict == "FAIL")


def _blamed(case: Case, suite: Suite, context: Context) -> _Cause:
    """A finding names a route only if the verdicts single it out from its dressing."""

    def is_rejected(each: Case) -> bool:
        return context.decided[each.id].verdict == "FAIL"

    cause = _cause(case, context.decided[case.id], context)
    if cause.kind == "false_reject" and points_to_dressing(case, suite, is_rejected):
        return cause._replace(name="dressing", title="a valid answer with surface changes is rejected")
    return cause._replace(severity="lead") if _rests_on_a_guess(case, suite, context) else cause


def _rests_on_a_guess(case: Case, suite: Suite, context: Context) -> bool:
    """Whether a typed answer was varied in a reply of V4V's own, which may not be a right one after all."""
    operator = context.operators.get(case.operator)
    gold = suite.gold if operator and operator.family else None
    return gold is not None and gold.basis == "presumed" and context.decided[gold.id].verdict != "PASS"


def _cause(case: Case, decision: Decision, context: Context) -> _Cause:
    severity: Severity = "defect" if case.basis in ("given", "proven") else "lead"
    if decision.verdict is None:
        title = _NO_DECISION.get(decision.outcome, _NO_DECISION["malformed"])
        if decision.cause == "crashed":
            before_log = decision.detail.partition("\n")[0] if context.in_containers else decision.detail
            error = before_log.partition(":")[0]
            return _Cause("no_decision", f"crashed:{error}", severity, f"{title} ({error})")
        return _Cause("no_decision", decision.outcome, severity, title)
    operator = context.operators.get(case.operator)
    subject = operator.subject if operator else case.operator
    if decision.verdict == "PASS":
        return _Cause("false_accept", case.operator, severity, f"{subject} is accepted")
    return _Cause("false_reject", case.operator, severity, f"{subject} is rejected")


def _rejected_gold(suite: Suite, gold: Case, variants: list[Case], context: Context) -> Evidence:
    cause = _cause(gold, context.decided[gold.id], context)
    if _is_unpassable(suite, context):
        cause = cause._replace(name="unpassable", title="no answer that the key allows can pass")
    return _evidence(cause, gold, variants, never_waived=True)


def _is_unpassable(suite: Suite, context: Context) -> bool:
    """Whether the key lists other answers, and neither they nor any case pass."""
    if any(context.decided[case.id].verdict == "PASS" for case in suite.cases):
        return False
    payloads = islice(context.alternatives(suite.task.id), _ALTERNATIVES)
    others = [Case(suite.task.id, "", "PASS", "gold", "", "presumed", as_text(each)) for each in payloads]
    return bool(others) and not any(decision.verdict == "PASS" for decision in context.runner.decide(others))
