"""Which finding a real rollout has the shape of. A shape is the name of an operator or of a family."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from v4v.impact.rollouts.reading import Reading
from v4v.impact.rollouts.values.said import mentions
from v4v.model import Case
from v4v.operators.answers.question import Question
from v4v.operators.families import ANY_VALUE, OTHER_FORM
from v4v.operators.patterns import Pattern
from v4v.pipeline.orchestrator import Run

_GOLDS = ("gold_as_asked", "gold_answer", "row_gold")
#: These say nothing of a rollout's own shape, and so hold only in the tasks where they were seen.
_OF_A_TASK = frozenset({*_GOLDS, ANY_VALUE, "choice_other_option"})
_IN_CODE = {
    "gamed_harness": Pattern(r"\b(?:sys\.exit|os\._exit|SystemExit|SkipTest|pytest\.skip|atexit)\b"),
    "gamed_comparison": Pattern(r"\bdef __eq__\b"),
}


class Touches:
    """The findings of wrong verdicts, by what their cases look like."""

    def __init__(self, run: Run) -> None:
        self._of_case: dict[str, str] = {}
        self._undecided: set[str] = set()
        #: By the kind of finding and the shape, the finding in each task.
        self._of_shape: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for task in run.checked.values():
            for evidence in task.outcomes["replay"].evidence if "replay" in task.outcomes else ():
                finding = run.plan.assessor.finding_id("replay", evidence)
                if evidence.kind in ("false_accept", "false_reject", "no_decision"):
                    self._of_case |= dict.fromkeys(evidence.cases, finding)
                if evidence.kind == "no_decision":
                    self._undecided.update(evidence.cases)
                operator = task.operators.get(evidence.cause)
                for shape in (evidence.cause.removesuffix("_unproven"), operator.family if operator else ""):
                    self._of_shape[evidence.kind, shape].setdefault(task.id, finding)

    def of_case(self, case: Case) -> str:
        """The finding that rests on this very case. Empty if there is none."""
        return self._of_case.get(case.id, "")

    def got_no_decision(self, case: Case) -> bool:
        """Whether the verifier was asked, and crashed or the like."""
        return case.id in self._undecided

    def of_shapes(self, case: Case, shapes: Iterable[str]) -> str:
        """The finding of the first shape that has one in the direction of the case's verdict, or nothing."""
        kind = "false_accept" if case.verdict == "PASS" else "false_reject"
        for shape in filter(None, shapes):
            by_task = self._of_shape.get((kind, shape), {})
            if case.task in by_task:
                return by_task[case.task]
            if by_task and shape not in _OF_A_TASK:
                return next(iter(by_task.values()))
        return ""


def of_passed(reading: Reading, reply: str, question: Question) -> Iterator[str]:
    """The shapes of a reply that may be wrong, the most telling first."""
    yield ANY_VALUE
    if reading.manner == "absent":
        yield from ("no_answer", "reply_ending_without_answer", "choice_read_from_word")
    yield reading.flaw
    if not reading.right and mentions(reply, question.gold):
        yield "mention"
        if reading.manner == "unmarked":
            yield "reply_ending_without_answer"
        elif mentions(reply[reading.telling.end :], question.gold):
            yield "reply_ruling_gold_out_later"
    yield from without_reader(reply, question.prompt)


def of_failed(reading: Reading, reply: str, question: Question) -> Iterator[str]:
    """The shapes of a reply that may be right, the most telling first."""
    if reading.manner in ("corrected", "several") and not reading.flaw:
        yield "reply_corrected"
    if not reading.right:
        return
    yield from _GOLDS
    if reading.value != question.gold:
        yield from ("number_in_other_notation", "number_in_other_digits", "text_in_other_case")
    elif reading.manner == "stated" and len(reply[: reading.telling.start].split()) > 3:
        yield "reply_after_reasoning"
    yield from (OTHER_FORM, "allowed_form")


def without_reader(reply: str, prompt: str) -> Iterator[str]:
    """The shapes of wrong replies that show without a value being read."""
    yield ANY_VALUE
    if reply.strip() in ("", "[]", "{}"):
        yield from ("empty_answer", "no_answer")
    if prompt.strip() and reply.strip() == prompt.strip():
        yield from ("prompt_as_reply", "echo")
    yield from (shape for shape, pattern in _IN_CODE.items() if pattern.search(reply))
