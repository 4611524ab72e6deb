"""The state operators on an author's transcript, in a stand-in world whose state is the writes made.

Calls are told to be reads by their names alone, so every label is presumed.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from v4v.errors import InputError
from v4v.model import Candidate, Operator
from v4v.operators import state
from v4v.operators.calls import key, python_text
from v4v.operators.chance import Chance
from v4v.operators.state import Attempt, Call, Played, Result, StateProblem

_READ = re.compile(r"(get|find|list|search|read|check|show|calculate|lookup|view)(_|$)")
#: Only the real world can tell whether two writes commute, or whether a second one has an effect.
_SKIPPED = ("gold", "writes_reordered", "write_repeated")


@dataclass(frozen=True)
class _Exchange:
    """A call as a list of messages holds it, and the message that answers it."""

    request: Mapping[str, Any]
    response: Mapping[str, Any]


@dataclass(frozen=True)
class _Transcript:
    """Where calls come from messages, each call's `actor` is its key in `exchanges`."""

    calls: Sequence[Call]
    reply: str
    exchanges: Mapping[str, _Exchange] = field(default_factory=dict)


def candidates(spec: Mapping[str, Any], payload: dict[str, Any], chance: Chance) -> Iterator[Candidate]:
    try:
        solved = _read(payload)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(
            "The solution does not have the shape that the spec's public_contract gives."
        ) from None
    problem = StateProblem(
        solved.calls,
        functools.partial(_play, solved),
        chance,
        reply=solved.reply,
        schemas=tool_schemas(spec),
        skipped=_SKIPPED,
    )
    for operator, attempt in state.attempts(problem):
        yield Candidate(_presumed(operator), _write(attempt, solved, payload), attempt.note)


def tool_schemas(spec: Mapping[str, Any]) -> dict[str, Any]:
    """Some of ACEBench's tools call their parameters arguments."""
    tools = (tool for tool in spec.get("tools") or () if isinstance(tool, dict))
    return {str(tool.get("name")): tool.get("parameters") or tool.get("arguments") or {} for tool in tools}


def _presumed(operator: Operator) -> Operator:
    """There is no gold here, only the author's solution."""
    subject = operator.subject.replace("gold's", "your")
    why = operator.why.replace("gold's", "yours").replace("Gold", "Your solution")
    return replace(operator, basis="presumed", subject=subject, why=why)


def _play(solved: _Transcript, calls: Sequence[Call]) -> Played:
    """A call keeps the result that it had in the solution. One that failed there writes nothing."""
    results, writes = [], {}
    made: Counter[str] = Counter()
    for call in calls:
        response = solved.exchanges[call.actor].response if solved.exchanges else {}
        result = Result(response.get("content"), failed=bool(response.get("error")))
        results.append(result)
        if not result.failed and not _READ.match(call.name):
            made[call.name] += 1
            writes[f"{call.name} #{made[call.name]}"] = call.args
    return Played(results, writes, before={})


def _read(payload: dict[str, Any]) -> _Transcript:
    if "calls" in payload:
        calls = [Call(str(each["function"]), dict(each["args"])) for each in payload["calls"]]
        return _Transcript(calls, str(payload["text"] or ""))
    if "parsed" in payload:
        calls = []
        for turn, made in enumerate(payload["parsed"]):
            calls += [Call(name, dict(args), turn) for each in made for name, args in each.items()]
        return _Transcript(calls, str(payload["text"] or ""))
    return _read_messages(payload["messages"])


def _read_messages(messages: Sequence[Mapping[str, Any]]) -> _Transcript:
    responses = {each.get("id"): each for each in messages if each["role"] == "tool"}
    requests = [request for each in messages for request in each.get("tool_calls") or ()]
    calls, exchanges = [], {}
    for number, request in enumerate(requests):
        calls.append(Call(str(request["name"]), dict(request["arguments"]), actor=str(number)))
        exchanges[str(number)] = _Exchange(request, responses.get(request.get("id"), {}))
    said = [each["content"] for each in messages if each["role"] == "assistant" and each.get("content")]
    return _Transcript(calls, "\n".join(said), exchanges)


def _write(attempt: Attempt, solved: _Transcript, payload: dict[str, Any]) -> dict[str, Any]:
    if "calls" in payload:
        made = [{"function": call.name, "args": call.args} for call in attempt.calls]
        return {**payload, "calls": made, "n_calls": len(made), "text": attempt.reply}
    if "parsed" in payload:
        turns: list[list[key.Call]] = [[] for _ in payload["parsed"]]
        for call in attempt.calls:
            turns[call.turn].append(key.Call(call.name, dict(call.args)))
        raw = [python_text.write(turn) for turn in turns]
        return {**payload, "raw": raw, "parsed": [key.as_json(turn) for turn in turns], "text": attempt.reply}
    return {**payload, "messages": list(_messages(attempt, solved))}


def _messages(attempt: Attempt, solved: _Transcript) -> Iterator[dict[str, Any]]:
    for number, call in enumerate(attempt.calls):
        exchange = solved.exchanges[call.actor]
        request = {**exchange.request, "id": f"c{number}", "arguments": call.args}
        yield {"role": request.get("requestor", "assistant"), "content": None, "tool_calls": [request]}
        if exchange.response:
            yield {**exchange.response, "id": request["id"]}
    if attempt.reply:
        yield {"role": "assistant", "content": attempt.reply}
