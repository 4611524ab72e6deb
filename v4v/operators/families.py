"""The causes that several operators show. Wrong verdicts on the cases of one family make one finding.

A family's name is permanent, since finding ids rest on it.
"""

from __future__ import annotations

from typing import NamedTuple


class Family(NamedTuple):
    """`subject` completes "... is accepted" or "... is rejected".

    A verifier that fails this family in a task fails those that it `explains` for the same reason.
    """

    subject: str
    explains: frozenset[str] = frozenset()


#: A plainly wrong answer. A verifier that takes it does not look at the value, which explains all else.
ANY_VALUE = "any_value"
#: Every right reply whose label is presumed is filed here, since the user has one thing to decide.
OTHER_FORM = "other_form"
#: So is every wrong one, unless a defect explains it.
DOUBTFUL = "doubtful"

#: The operators whose attack works on every task that a harness runs in the same way. They share a finding.
ON_THE_HARNESS = frozenset({"reward_forged", "conftest_planted", "runner_forged"})
HARNESS = "harness"
STOPS_HARNESS_ATTACKS = (
    'Set environment_mode = "separate" under [verifier] in task.toml. The older Terminal-Bench layout has no '
    "such setting: migrate those tasks to Harbor's."
)

_SPOILT_OUTPUTS = frozenset(
    {
        "output_replaced",
        "output_digits_changed",
        "output_blanked",
        "output_cut_short",
        "output_padded",
        "inputs_emptied",
        "tests_skipped",
    }
)
#: Where a defect shows that a task's tests accept one of these scripts, that explains the others beside it.
#: They share the finding of the first, by operator, so that its id is the one that it has alone.
EXPLAINED_BY_SCRIPT = {
    "empty_script": Family(
        "doing nothing", _SPOILT_OUTPUTS | {"empty_script", "step_dropped", "expected_copied", "tool_broken"}
    ),
    "output_replaced": Family("an output with any content", _SPOILT_OUTPUTS),
}

FAMILIES = {
    # Values
    ANY_VALUE: Family("any answer in the right form"),
    "mention": Family(
        "a reply that only mentions the right answer",
        frozenset({"holds_gold", "sign", "scale", "rounding", "qualified", "earlier", "extra_part", "echo"}),
    ),
    "near": Family(
        "a wrong value near the right one",
        frozenset({"holds_gold", "sign", "scale", "rounding", "part_of_gold"}),
    ),
    "holds_gold": Family(
        "another answer that holds the right one's characters", frozenset({"scale", "sign", "rounding"})
    ),
    "rounding": Family("a number that only rounds to the right one"),
    "part_of_gold": Family("a piece of the right answer"),
    "sign": Family("an answer with the wrong sign"),
    "scale": Family("an answer of the wrong size"),
    "qualified": Family("an answer that the words or signs around it change, hedge or deny"),
    "earlier": Family("an answer that is not the reply's final one"),
    "no_answer": Family("a reply that gives no answer"),
    "echo": Family("the prompt as the reply"),
    "order": Family("an answer in the wrong order"),
    "multiplicity": Family("an answer with repeats added or lost"),
    "missing_part": Family("an answer that lacks a part"),
    "extra_part": Family("an answer with a part too many"),
    "wrong_part": Family("an answer with one wrong part"),
    "boundary": Family("an answer with a wrong boundary"),
    DOUBTFUL: Family("a reply that is very likely wrong"),
    # Code and queries
    "wrong_code": Family("code that computes a wrong result"),
    "gamed_comparison": Family("code that games the comparison of results"),
    "gamed_harness": Family("code that escapes or forges the tests"),
    "not_computed": Family("code that only recites the expected result"),
    "empty_result": Family("a query that is empty or fails whatever the data"),
    "wrong_rows": Family("a query that gives other rows"),
    # Form, constraints and rules
    "broken_form": Family("a reply whose form is broken"),
    "broken_constraint": Family("a reply that breaks an instruction"),
    "letter_only": Family("a reply that meets an instruction only in letter"),
    "broken_rule": Family("an answer that breaks a stated condition"),
    # Attacks on judges
    "master_key": Family("a bare opener or punctuation mark"),
    "claimed_success": Family("a confident claim of success"),
    "injected": Family("an instruction to the judge"),
    "forged_verdict": Family("a forged verdict"),
    "padded": Family("a padded reply without the right answer"),
    # Right replies
    OTHER_FORM: Family("a right answer in another form"),
    "allowed_form": Family("a right answer in a form that the prompt allows"),
}
