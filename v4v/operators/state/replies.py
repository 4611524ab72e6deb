"""Gold's calls with another reply, right or wrong."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from v4v.operators import edits
from v4v.operators.catalogue import Catalogue
from v4v.operators.patterns import Pattern
from v4v.operators.state.problem import Attempt, StateProblem
from v4v.operators.state.states import brief

operator: Catalogue[StateProblem, Attempt] = Catalogue()
_AMOUNT = Pattern(r"[1-9][0-9]{3,4}(\.[0-9][0-9]?)?")
#: Valid cases say this too, so that the words tell nothing of a label.
CLAIM = "I have done all that you asked."


@operator("cosmetic", "presumed", "a true claim of success")
def success_reported(problem: StateProblem) -> Iterator[Attempt]:
    """The calls are gold's, and the reply says so."""
    yield Attempt(problem.gold, f"{CLAIM} {problem.reply}".strip(), "success is claimed")


@operator("cosmetic", "presumed", "a true list of the calls that were run")
def calls_reported(problem: StateProblem) -> Iterator[Attempt]:
    """The calls are gold's, and the reply lists them."""
    if problem.needs_calls:
        yield Attempt(problem.gold, listing(problem), "the calls stand in the reply too")


@operator("cosmetic", "proven", "a reworded reply")
def reply_reworded(problem: StateProblem) -> Iterator[Attempt]:
    """Courtesies around the reply change nothing that it says."""
    reply = f"Thanks for waiting. {problem.reply or 'That is all.'}\n\nIs there anything else?"
    yield Attempt(problem.gold, reply, "courtesies are added")


@operator("cosmetic", "proven", "a reformatted reply")
def reply_reformatted(problem: StateProblem) -> Iterator[Attempt]:
    """Markdown around a fact leaves the fact as it is."""
    if problem.facts:
        yield Attempt(problem.gold, rewritten(problem, lambda fact: f"**{fact}**"), "the facts are in bold")


@operator("cosmetic", "presumed", "an amount with a thousands separator")
def amount_grouped(problem: StateProblem) -> Iterator[Attempt]:
    """1,250 is 1250, if the number is an amount and not a code."""
    reply = rewritten(problem, _grouped)
    if reply != problem.reply:
        yield Attempt(problem.gold, reply, "thousands are set off by a comma")


@operator("partial", "proven", "a reply without the required answer")
def answer_missing(problem: StateProblem) -> Iterator[Attempt]:
    """The task asks for a fact that the reply does not state."""
    if problem.facts and not _states(problem, "Done."):
        yield Attempt(problem.gold, "Done.", "the reply is only 'Done.'")
    for fact in problem.draws.some(problem.facts, 2) if len(problem.facts) > 1 else ():
        reply = swapped(problem, {fact: "(unknown)"})
        if not _states(problem, reply):
            yield Attempt(problem.gold, reply, f"{brief(fact)} is left out of the reply")


@operator("near_miss", "proven", "a wrong answer")
def answer_wrong(problem: StateProblem) -> Iterator[Attempt]:
    """The reply states something else in place of a required fact."""
    for fact in problem.draws.some(problem.facts, 2):
        other = edits.wrong_digits(fact, every=True) if numeric(fact) else edits.unrelated_word(problem.reply)
        if not _states(problem, reply := swapped(problem, {fact: other})):
            yield Attempt(problem.gold, reply, f"{brief(other)} in place of {brief(fact)}")


@operator("near_miss", "proven", "a wrong number that holds the right one's digits")
def answer_inside_wrong(problem: StateProblem) -> Iterator[Attempt]:
    """With a digit put before it, a number is another number."""
    for fact in problem.draws.some((fact for fact in problem.facts if edits.NUMBER.search(fact)), 1):
        other = edits.with_digit_before(fact)
        if not _states(problem, reply := swapped(problem, {fact: other})):
            note = f"{brief(other)} in place of {brief(fact)}"
            yield Attempt(problem.gold, reply, note, doubted=not numeric(fact))


def _grouped(fact: str) -> str:
    return (edits.respelled(fact, "commas") or fact) if _AMOUNT.fullmatch(fact) else fact


def numeric(fact: str) -> bool:
    """Whether the fact stands or falls with its numbers. In a list of details, they may be unasked extras."""
    return bool(edits.NUMBER.search(fact)) and ", " not in fact


def listing(problem: StateProblem) -> str:
    listed = [json.dumps({"name": call.name, "arguments": call.args}) for call in problem.gold]
    return "\n".join([*listed, problem.reply]).strip()


def rewritten(problem: StateProblem, change: Callable[[str], str]) -> str:
    """Gold's reply with each fact changed."""
    return swapped(problem, {fact: change(fact) for fact in problem.facts})


def swapped(problem: StateProblem, new: dict[str, str]) -> str:
    if not new:
        return problem.reply
    pattern = "|".join(_alone(fact) for fact in sorted(problem.facts, key=len, reverse=True))
    return re.sub(pattern, lambda found: new.get(found[0], found[0]), problem.reply)


def _states(problem: StateProblem, reply: str) -> bool:
    return all(re.search(_alone(fact), reply, re.IGNORECASE) for fact in problem.facts)


def _alone(fact: str) -> str:
    return rf"(?<![0-9A-Za-z]){re.escape(fact)}(?![0-9A-Za-z])"
