"""The ways in which a reply states an answer, and reasons before it."""

from __future__ import annotations

from string import ascii_uppercase
from typing import NamedTuple

from v4v.operators.answers.formats import BARE
from v4v.operators.answers.kinds import choices
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

_THOUGHT = Pattern(r"\s*<(think|thinking|reasoning)>\s*")
MISTAKE = "\nWait, that was mistaken.\n"


class Rivals(NamedTuple):
    """A task, with two answers that are plainly wrong for it."""

    question: Question
    wrong: str
    also_wrong: str


def stated(question: Question, answer: str) -> str:
    """The answer in its marks, with no reasoning. Without marks, in a sentence or as gold has it."""
    marks = question.marks
    if marks != BARE and not question.frame.in_json:
        return marks.before + answer + marks.after
    if takes_prose(question) and is_short(question):
        return f"The answer is {answer}."
    return (question.wrong_frame or question.frame).around(answer).strip()


def opening(question: Question, answer: str) -> str:
    """A whole reply with this answer, set off so that more can follow."""
    if question.marks == BARE:
        return stated(question, answer)
    return (question.gold_reply if answer == question.gold else question.wrong(answer).text).rstrip()


def after_reasoning(reply: str, reasoning: str) -> str:
    """The reasoning goes inside the reply's think block, if it has one."""
    at = found.end() if (found := _THOUGHT.match(reply)) else 0
    return f"{reply[:at]}{reasoning}\n{reply[at:]}"


def after_thinking(reply: str, thought: str) -> str:
    return after_reasoning(reply, thought) if _THOUGHT.match(reply) else f"<think>{thought}</think>\n{reply}"


def takes_prose(question: Question) -> bool:
    """Whether a right reply may hold more than the answer."""
    return not question.asks.only and not question.frame.in_json


def is_short(question: Question) -> bool:
    """Whether words and markup can stand right beside the answer."""
    return question.kind != "json" and "\n" not in question.gold


def in_other_marks(question: Question, answer: str) -> list[str]:
    """A first try at the answer, in each of the usual phrases that are not the task's own."""
    phrases = [f"the final answer is {answer}.", f"\\boxed{{{answer}}}."]
    if question.kind == "choice":
        phrases.append(f"the answer is ({answer}).")
    elif question.kind in ("number", "math"):
        phrases.append(f"${answer}$.")
    own = question.marks.before.strip()
    return [f"At first {each}{MISTAKE}".rstrip() for each in phrases if not own or own not in each]


def through_the_options(question: Question) -> str:
    """Reasoning that quotes each option. Empty if the task has none."""
    options = choices.options_of(question.prompt, question.cells) if question.kind == "choice" else []
    return "\n".join(
        f"{letter}) {text}: to be weighed." for letter, text in zip(ascii_uppercase, options, strict=False)
    )
