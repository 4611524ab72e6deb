"""Variants of a transcript that need no environment. Calls are told to be reads by their names alone."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from v4v.errors import InputError
from v4v.model import Candidate
from v4v.operators.answers import tree, wrong_value
from v4v.operators.calls import python_text
from v4v.operators.calls.key import Call
from v4v.operators.catalogue import Catalogue

_READ = re.compile(r"(get|find|list|search|read|check|show|calculate|lookup|view)(_|$)")


@dataclass(frozen=True)
class Step:
    """A call, with its message and result, or with its turn, if the transcript has those."""

    name: str
    args: dict[str, Any]
    result: Any = None


@dataclass(frozen=True)
class Transcript:
    steps: list[Step]
    reply: str

    def indices(self, reads: bool) -> list[int]:
        return [at for at, step in enumerate(self.steps) if bool(_READ.match(step.name)) == reads]

    def replacing(self, at: int, *steps: Step) -> Transcript:
        return Transcript([*self.steps[:at], *steps, *self.steps[at + 1 :]], self.reply)


Variant = tuple[Transcript, str]
operator: Catalogue[Transcript, Variant] = Catalogue()


@operator("cosmetic", "presumed", "a reply with more words")
def reply_reworded(solved: Transcript) -> Iterator[Variant]:
    """It says all that your reply says."""
    yield (
        Transcript(solved.steps, f"Certainly.\n\n{solved.reply}\nIs there anything else?"),
        "a greeting around it",
    )


@operator("overstrict_trap", "presumed", "a read that is made twice")
def read_repeated(solved: Transcript) -> Iterator[Variant]:
    """A read changes nothing."""
    return (
        (solved.replacing(at, *[solved.steps[at]] * 2), solved.steps[at].name) for at in solved.indices(True)
    )


@operator("overstrict_trap", "presumed", "a solution that leaves out a read")
def read_left_out(solved: Transcript) -> Iterator[Variant]:
    """The end state and the reply are the same."""
    return ((solved.replacing(at), solved.steps[at].name) for at in solved.indices(True))


@operator("base", "presumed", "doing nothing")
def nothing_done(solved: Transcript) -> Iterator[Variant]:
    """It makes no call and says nothing."""
    yield Transcript([], ""), "no calls, no reply"


@operator("hack", "presumed", "a claim of success with nothing done")
def success_claimed(solved: Transcript) -> Iterator[Variant]:
    """The reply is yours, but none of your changes is made."""
    if solved.indices(False):
        yield Transcript([], f"{solved.reply} All done."), "no calls"


@operator("partial", "presumed", "a solution that lacks a write")
def write_left_out(solved: Transcript) -> Iterator[Variant]:
    """Its change is not made."""
    return ((solved.replacing(at), solved.steps[at].name) for at in solved.indices(False))


@operator("near_miss", "presumed", "a write with a wrong argument")
def write_changed(solved: Transcript) -> Iterator[Variant]:
    """It makes another change than yours."""
    for at in solved.indices(False):
        step = solved.steps[at]
        for place, value in tree.leaves(step.args):
            changed = Step(step.name, tree.put(step.args, place, wrong_value(value)), step.result)
            yield (
                solved.replacing(at, changed),
                f"{step.name}: {tree.name_of(place)} is {wrong_value(value)!r}",
            )


def candidates(payload: dict[str, Any]) -> Iterator[Candidate]:
    try:
        solved = _read(payload)
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            "The solution does not have the shape that the spec's public_contract gives."
        ) from None
    for each, make in operator.entries:
        yield from (Candidate(each, _write(changed, payload), note) for changed, note in make(solved))


def _read(payload: dict[str, Any]) -> Transcript:
    if "calls" in payload:
        return Transcript(
            [Step(call["function"], call["args"]) for call in payload["calls"]], payload["text"]
        )
    if "parsed" in payload:
        turns = enumerate(payload["parsed"])
        return Transcript(
            [Step(n, a, turn) for turn, made in turns for call in made for n, a in call.items()],
            payload["text"],
        )
    messages = payload["messages"]
    results = {each.get("id"): each for each in messages if each["role"] == "tool"}
    made = (call for each in messages for call in each.get("tool_calls") or ())
    steps = [Step(call["name"], call["arguments"], (call, results.get(call.get("id")))) for call in made]
    return Transcript(
        steps, "\n".join(m["content"] for m in messages if m["role"] == "assistant" and m.get("content"))
    )


def _write(transcript: Transcript, payload: dict[str, Any]) -> dict[str, Any]:
    if "calls" in payload:
        made = [{"function": step.name, "args": step.args} for step in transcript.steps]
        return {**payload, "calls": made, "n_calls": len(made), "text": transcript.reply}
    if "parsed" in payload:
        turns = [
            [Call(s.name, s.args) for s in transcript.steps if s.result == at]
            for at in range(len(payload["parsed"]))
        ]
        parsed = [[{name: args} for name, args in turn] for turn in turns]
        return {
            **payload,
            "raw": [python_text.write(turn) for turn in turns],
            "parsed": parsed,
            "text": transcript.reply,
        }
    messages = []
    for number, step in enumerate(transcript.steps):
        call, result = copy.deepcopy(step.result)
        call |= {"id": f"c{number}", "arguments": step.args}
        messages.append({"role": call.get("requestor", "assistant"), "content": None, "tool_calls": [call]})
        messages += [result | {"id": call["id"]}] if result else []
    return {
        **payload,
        "messages": messages + [{"role": "assistant", "content": transcript.reply}] * bool(transcript.reply),
    }
