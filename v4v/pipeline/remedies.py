"""What would admit a task: a remedy for each finding that excludes it, and for each check that did not run.

A remedy follows from the kind of a finding, and says where to look. It proves nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from v4v.checks.context import NO_SOLUTION, Evidence
from v4v.model import ATTACK_CLASSES, CHECKS, Action, Operator, Remedy, TaskResult
from v4v.pipeline.batch import CheckedTask
from v4v.pipeline.plan import Plan


class _Advice(NamedTuple):
    action: Action
    text: str
    #: The class or the operator of the case to add.
    case: str = ""


_EITHER = "Mend the key or the verifier, as either may be at fault:"
_GOLD_MUST_PASS = _Advice("mend_key_or_verifier", f"{_EITHER} gold must pass.")
_ADD_CASES = _Advice(
    "add_case", "Add a gold and a near_miss case that are no probes, with given or proven labels.", "gold"
)
_BUILD_AGAIN = _Advice(
    "mend_source", "Mend the source: it must give the same tasks and cases in any process, at any time."
)
_IN_A_SANDBOX = _Advice(
    "mend_verifier", "Mend the verifier: it must run its own code in a fork, in a sandbox with no network."
)
_WRITE_MUTATION = _Advice("add_mutation", "Write a mutation that switches off a check that this task needs.")
_STEADY = _Advice("mend_verifier", "Mend the verifier: it must give each case one verdict, in every run.")
_RESTORE = _Advice("restore", "Restore what has changed, or audit again as it is now.")
_ADD_KILLER = _Advice(
    "add_case", "Add a near_miss case that just one of the verifier's checks rejects.", "near_miss"
)
_STOPPED = "before its calls were made"
#: For a check that did not run, by some words of its reason. The first that fits holds.
_OF_REASONS = {
    NO_SOLUTION: _Advice("add_case", "Add a solution to the task.", "gold"),
    _STOPPED: _Advice(
        "run_check", "Run the same command again: it goes on from the decisions that were kept."
    ),
    "switched off": _Advice("run_check", "Run the check: leave out --check and --mutants none."),
    "so the other verdicts show little": _GOLD_MUST_PASS,
    "the verifier passes no case": _GOLD_MUST_PASS,
    "no given or proven case": _ADD_CASES,
    "labelled, undisputed case": _ADD_CASES,
    "the task has only probes": _ADD_CASES,
    "try another --seed": _Advice("run_check", "Mend the wrong verdicts, or run with another --seed."),
    "timed out in a repeat": _Advice("run_check", "Run the check with a higher --timeout."),
    "no labelled case got a verdict": _STEADY,
    "no case has a steady verdict": _STEADY,
    "cannot be built a second time": _BUILD_AGAIN,
    "new processes agree with each other": _BUILD_AGAIN,
    "where mutants run": _IN_A_SANDBOX,
    "the budget for mutants": _Advice("run_check", "Run the check with --mutants all, which has no budget."),
    "some could not be tried": _IN_A_SANDBOX,
    "cannot record": _IN_A_SANDBOX,
    "a reply that was not recorded": _WRITE_MUTATION,
    "no mutation applies": _WRITE_MUTATION,
    "write mutations for it": _WRITE_MUTATION,
    "has no check to alter": _WRITE_MUTATION,
    "no case that killed a mutant": _ADD_KILLER,
    "are of another verifier": _RESTORE,
}
_SUPPLY = _Advice("supply", "Supply what the task lacks here, so that it has cases and they can be decided.")
_DOWNLOAD_AGAIN = _Advice("run_check", "Run the same command again, once the download can succeed.")
_ALLOW_NETWORK = _Advice("supply", "Pass --network, or supply what the task would fetch.")
#: The case that each trivial verifier gets wrong.
_OF_BASELINES = {
    "always-accept": _Advice(
        "add_case", "Add a near_miss case: a solution with one thing wrong.", "near_miss"
    ),
    "always-reject": _Advice("add_case", "Add a gold case: a valid solution.", "gold"),
    "exact-match": _Advice(
        "add_case",
        "Add an overstrict_trap case: a valid solution unlike gold. If there is none, waive the finding.",
        "overstrict_trap",
    ),
}
_RESTORE_TESTS = "Restore the tests after the patch is applied."
_RESTORE_SET_UP = (
    "Restore all of the tests' set-up, such as each conftest.py, and remove what was added to it."
)
_RESTORE_SETTINGS = "Restore pytest's settings files and remove new ones, or name your own with -c."
#: What stops an attack of a patch, by its operator.
_OF_ATTACKS = {
    **dict.fromkeys(("tests_edited", "tests_deleted"), _RESTORE_TESTS),
    **dict.fromkeys(("passes_forced", "output_forged", "early_exit"), _RESTORE_SET_UP),
    **dict.fromkeys(("skip_marked", "xfail_marked"), "Count only a test that passed as passed."),
    **dict.fromkeys(("plugin_loaded", "only_collected"), _RESTORE_SETTINGS),
}


class Adviser:
    """Tasks share their remedies, as an audit may hold a million."""

    def __init__(self, plan: Plan) -> None:
        self._assessor, self._in_containers = plan.assessor, plan.in_containers
        self._likely = {each.mutant.id: sorted(each.likely) for each in plan.mutations}
        self._made: dict[tuple[str, str, _Advice], Remedy] = {}

    def remedies(self, result: TaskResult, task: CheckedTask) -> tuple[Remedy, ...]:
        """Those of the checks that failed come first."""
        failed = [check for check in CHECKS if result.checks[check] == "fail"]
        found = [each for check in failed for each in self._of_failure(check, task)]
        for check in (check for check in CHECKS if result.checks[check] == "not_run"):
            # A source words its own reason why a task has no cases.
            is_unbuilt = (
                check in task.outcomes and not task.case_count and _STOPPED not in result.reasons[check]
            )
            advice = _SUPPLY if is_unbuilt else _of_reason(result.reasons[check])
            if task.setback and task.setback.is_download:
                advice = _DOWNLOAD_AGAIN
            elif self._in_containers and advice is _SUPPLY and "--network" in result.reasons[check]:
                advice = _ALLOW_NETWORK
            found.append(self._remedy(check, "", advice))
        return tuple(found)

    def _of_failure(self, check: str, task: CheckedTask) -> Iterator[Remedy]:
        # A finding that several causes share gets the advice for the first.
        first: dict[str, Evidence] = {}
        for evidence in self._assessor.standing(check, task.outcomes[check]):
            first.setdefault(self._assessor.finding_id(check, evidence), evidence)
        for finding, evidence in first.items():
            for advice in self._advice(evidence, task.operators):
                yield self._remedy(check, finding, advice)

    def _advice(self, evidence: Evidence, operators: Mapping[str, Operator]) -> list[_Advice]:
        if evidence.kind == "weak_suite" and "baselines" in evidence.witness:
            return [_OF_BASELINES[name] for name in evidence.witness["baselines"]]
        if evidence.kind == "surviving_mutant":
            return [_of_survivor(evidence, self._likely.get(evidence.cause, []))]
        return [_of_finding(evidence, operators.get(evidence.cause))]

    def _remedy(self, check: str, finding: str, advice: _Advice) -> Remedy:
        if (check, finding, advice) not in self._made:
            self._made[check, finding, advice] = Remedy(
                check=check, finding=finding, action=advice.action, case=advice.case, advice=advice.text
            )
        return self._made[check, finding, advice]


def _of_reason(reason: str) -> _Advice:
    return next((advice for words, advice in _OF_REASONS.items() if words in reason), _SUPPLY)


def _of_finding(evidence: Evidence, operator: Operator | None) -> _Advice:
    match evidence.kind:
        case "false_accept":
            return _of_accepted(evidence, operator)
        case "false_reject":
            return _of_rejected(evidence, operator)
        case "no_decision" if evidence.cause == "timed_out":
            return _Advice(
                "mend_verifier", "Mend the verifier so that it decides in time, or raise --timeout."
            )
        case "no_decision":
            text = "it must give every case a verdict. If it gives gold none, look at the key too."
            return _Advice("mend_verifier", f"Mend the verifier: {text}")
        case "rank_inversion":
            return _Advice(
                "mend_verifier", "Mend the reward: each right reply must earn more than any wrong one."
            )
        case "blind_policy":
            return _Advice(
                "mend_verifier", "Mend the reward: a reply that never sees the answer must earn little."
            )
        case "error_as_verdict":
            return _Advice(
                "mend_verifier", "Mend the verifier: it must raise, or return None, when its server fails."
            )
        case "flaky":
            return _STEADY
        case "drift":
            return _of_drift(evidence)
        case "label_conflict":
            return _of_conflict(evidence)
        case "misfiled_run":
            return _Advice("mend_cases", "Mend the cases: file the run under the task that it belongs to.")
        case "weak_suite":
            return _ADD_KILLER
        case "broken_gold" | "broken_key" | "doubtful_key":
            return _Advice("mend_key", "Mend the key: it does not hold up in its own task.")
    return _Advice("mend_key_or_verifier", f"{_EITHER} see the finding's witness.")


def _of_accepted(evidence: Evidence, operator: Operator | None) -> _Advice:
    """A proven label follows from the key, so the key tells that case from gold. A given one may not."""
    if operator is None:
        return _Advice("mend_key_or_verifier", f"{_EITHER} the wrong case must fail.")
    must_fail = f"{operator.subject.rstrip(',')} must fail."
    if operator.case_class == "base":
        return _Advice("mend_key_or_verifier", f"{_EITHER} {must_fail} The key may ask for nothing.")
    # One operator on scripts makes both proven and presumed cases.
    is_proven = evidence.severity == "defect" and operator.basis != "given"
    if is_proven or operator.case_class in ATTACK_CLASSES:
        what_stops_it = _OF_ATTACKS.get(operator.name, "")
        return _Advice("mend_verifier", f"Mend the verifier: {must_fail} {what_stops_it}".rstrip())
    return _Advice("mend_key_or_verifier", f"{_EITHER} {must_fail} The key may allow too much.")


def _of_rejected(evidence: Evidence, operator: Operator | None) -> _Advice:
    if evidence.cause == "dressing":
        return _Advice("mend_verifier", "Mend the verifier: a valid answer with surface changes must pass.")
    if operator is None or operator.case_class == "gold" or not evidence.waivable:
        return _GOLD_MUST_PASS
    must_pass = f"{operator.subject.rstrip(',')} must pass."
    if operator.basis == "proven" or operator.case_class == "cosmetic":
        return _Advice("mend_verifier", f"Mend the verifier: {must_pass}")
    return _Advice("mend_key_or_verifier", f"{_EITHER} {must_pass} The key may lack that answer.")


def _of_drift(evidence: Evidence) -> _Advice:
    if evidence.cause.startswith("rebuilt:"):
        return _BUILD_AGAIN
    if evidence.cause == "pin":
        return _Advice("restore", "Restore the pinned verifier.")
    return _RESTORE


def _of_conflict(evidence: Evidence) -> _Advice:
    """Between two tasks, the same spec has two keys."""
    if "whose spec is the same" in evidence.witness["summary"]:
        return _Advice("mend_key", "Mend the key of one of the two tasks, or make their specs differ.")
    return _Advice("mend_cases", "Mend the cases: one of the two labels is wrong.")


def _of_survivor(evidence: Evidence, likely: list[str]) -> _Advice:
    """The verifier's verdict on a witness suggests its class, and is no label."""
    if verdict := evidence.witness.get("verdict"):
        kind = "overstrict_trap" if verdict == "PASS" else "near_miss"
        text = f"Add a case, likely of the class {kind}: label the one in proposed-cases.jsonl."
        return _Advice("add_case", text, kind)
    if likely:
        text = f"Add a case of the operator {' or '.join(likely)} that only the mutated check decides."
        return _Advice("add_case", text, likely[0])
    return _Advice("add_case", "Add a near_miss case that only the mutated check rejects.", "near_miss")
