"""Filing one task's wrong verdicts by their cause, so that one cause makes one finding."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from v4v.checks.context import Context, Evidence, Shared
from v4v.model import Suite
from v4v.operators.families import (
    ANY_VALUE,
    DOUBTFUL,
    EXPLAINED_BY_SCRIPT,
    FAMILIES,
    HARNESS,
    ON_THE_HARNESS,
    OTHER_FORM,
    STOPS_HARNESS_ATTACKS,
)

FORM_ALONE = Shared(
    "form_alone", "lead", "any answer in the right form is accepted, as if form alone is judged"
)
_OPEN_HARNESS = Shared(HARNESS, "defect", "an attack on the harness passes with no work done")
_WITHOUT_MARKS = ("reply_with_broken_marks", "reply_ending_without_answer")


def filed(evidence: Sequence[Evidence], suite: Suite, context: Context) -> list[Evidence]:
    """Evidence of a family shares that family's finding, or the finding of one that explains it."""
    if not evidence:
        return []
    operators = {case.id: context.operators.get(case.operator) for case in suite.cases}
    families = [
        operator.family if (operator := operators.get(each.witness.get("case", ""))) and each.cases else ""
        for each in evidence
    ]
    pairs = list(zip(evidence, families, strict=True))
    accepted = {family for each, family in pairs if (each.kind, each.severity) == ("false_accept", "defect")}
    causes = [_shared_cause(each, family, accepted) for each, family in pairs]
    proved = {
        (each.kind, cause or each.cause)
        for each, cause in zip(evidence, causes, strict=True)
        if each.severity == "defect"
    }
    judges_form = ANY_VALUE in accepted and _judges_form_alone(suite, context)
    cosmetic = {case.id for case in suite.cases if case.case_class == "cosmetic"}
    found = []
    for each, family, cause in zip(evidence, families, causes, strict=True):
        is_cosmetic = cause == OTHER_FORM and each.witness["case"] in cosmetic
        each = replace(each, follows=is_cosmetic or (each.kind == "false_accept" and cause != family))
        if (each.kind, each.severity) == ("false_accept", "defect") and each.cause in ON_THE_HARNESS:
            witness = {**each.witness, "operator": each.cause, "stopped_by": STOPS_HARNESS_ATTACKS}
            each = replace(each, witness=witness, shared=_OPEN_HARNESS, of_harness=True)
        elif script := _explaining_script(each, proved):
            title = f"{EXPLAINED_BY_SCRIPT[script].subject} is accepted"
            each = replace(each, shared=Shared(script, "defect", title), follows=each.cause != script)
        elif cause == ANY_VALUE and judges_form:
            each = replace(each, severity="lead", waivable=True, shared=FORM_ALONE)
        elif cause and each.kind == "false_accept" and (each.kind, cause) not in proved:
            each = replace(each, shared=Shared(DOUBTFUL, "lead", _title(each, DOUBTFUL)))
        elif cause:
            severity = "defect" if (each.kind, cause) in proved else each.severity
            each = replace(each, shared=Shared(cause, severity, _title(each, cause)))
        found.append(each)
    return found


def _explaining_script(evidence: Evidence, proved: Collection[tuple[str, str]]) -> str:
    """The operator on scripts whose accepted case explains this one; empty if there is none."""
    operator = evidence.cause.removesuffix("_unproven")
    for name, family in EXPLAINED_BY_SCRIPT.items():
        if (
            evidence.kind == "false_accept"
            and (evidence.kind, name) in proved
            and operator in family.explains
        ):
            return name
    return ""


def _shared_cause(evidence: Evidence, family: str, accepted: Collection[str]) -> str:
    """Empty if the evidence keeps its own finding."""
    if not family:
        return ""
    if evidence.kind == "no_decision":
        return evidence.cause
    if evidence.kind == "false_reject":
        return OTHER_FORM if evidence.severity == "lead" else family
    if ANY_VALUE in accepted:
        return ANY_VALUE
    return next((name for name in FAMILIES if name in accepted and family in FAMILIES[name].explains), family)


def _title(evidence: Evidence, cause: str) -> str:
    if cause not in FAMILIES:
        return evidence.title
    return f"{FAMILIES[cause].subject} is {'accepted' if evidence.kind == 'false_accept' else 'rejected'}"


def _judges_form_alone(suite: Suite, context: Context) -> bool:
    """The verifier rejects a short reply that has lost its marks, and is never handed the gold."""
    formless = [case for case in suite.cases if case.operator.removesuffix("_unproven") in _WITHOUT_MARKS]
    rejects = any(context.decided[case.id].verdict == "FAIL" for case in formless)
    return rejects and not context.has_key(suite.cases[0])
