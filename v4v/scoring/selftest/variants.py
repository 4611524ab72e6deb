"""Valid and wrong variants of an author's solution, by the form of the task."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.errors import InputError
from v4v.model import Candidate, Operator
from v4v.operators import answers, calls
from v4v.operators.answers.shape import shape_of
from v4v.operators.calls import python_text
from v4v.operators.calls.key import Call, ExpectedCall, Key, as_json, exactly
from v4v.operators.calls.problem import CallProblem
from v4v.operators.chance import Chance
from v4v.operators.schemas import Tools
from v4v.scoring.selftest import diffs, transcripts

OWN = Operator("own_solution", "gold", "given", "your own solution", "Its author says that it is right.")
_EACH = 4
_CHANCE = Chance(0, "selftest")
#: The key of a payload that holds the answer itself, in the order of preference.
_MAIN = ("parsed", "messages", "calls", "diff", "solution", "candidate")


def as_payload(spec: Mapping[str, Any], solution: Any) -> dict[str, Any]:
    contract = spec.get("public_contract")
    keys = list(contract.get("candidate_payload") or ()) if isinstance(contract, dict) else []
    if not keys:
        raise InputError("The spec has no public_contract.candidate_payload. Name a task_spec.public.json.")
    main = next((key for key in _MAIN if key in keys), keys[0])
    if isinstance(solution, dict) and isinstance(solution.get("payload"), dict):
        solution = solution["payload"]
    payload = dict(solution) if isinstance(solution, dict) and main in solution else {main: solution}
    if main == "parsed" and _in_turns(payload[main]):
        written = [python_text.write(_calls(turn)) for turn in payload[main]]
        payload = {"raw": written, "via": "api", "text": "", **payload}
    elif main == "parsed":
        payload = {
            "raw": python_text.write(_calls(payload["parsed"])),
            **({"via": "api"} if "via" in keys else {}),
            **payload,
        }
    elif main in ("calls", "messages") and not isinstance(payload[main], list):
        raise InputError(f"The solution's {main} must be a JSON list, as the spec's public_contract shows.")
    elif main == "calls":
        payload = {"n_calls": len(payload["calls"]), "text": "", **payload}
    return payload


def candidates(spec: Mapping[str, Any], payload: dict[str, Any]) -> Iterator[Candidate]:
    yield Candidate(OWN, payload, "unchanged")
    if "parsed" in payload and not _in_turns(payload["parsed"]):
        made = _of_calls(spec, payload)
    elif payload.keys() & {"messages", "calls", "parsed"}:
        made = transcripts.candidates(spec, payload, _CHANCE)
    elif "diff" in payload or "solution" in payload:
        made = diffs.candidates(payload)
    else:
        made = _of_text(spec, payload)
    for _, group in itertools.groupby(made, lambda candidate: candidate.operator):
        yield from itertools.islice((each for each in group if each.payload != payload), _EACH)


def reason(operator: Operator) -> str:
    """There is no key here, only the author's solution."""
    return operator.why.replace("The key", "Your solution").replace("the key", "your solution")


def _of_calls(spec: Mapping[str, Any], payload: dict[str, Any]) -> Iterator[Candidate]:
    solved = _calls(payload["parsed"])
    if not solved:
        return
    tools = transcripts.tool_schemas(spec)
    key = Key([ExpectedCall(name, exactly(args)) for name, args in solved])
    typed = spec.get("language", "python") == "python"
    prompt = str(spec.get("problem_statement", ""))
    problem = CallProblem(prompt, Tools(tools), key, _CHANCE, typed=typed)
    for operator, answer in calls.answers(problem):
        if operator.case_class != "gold":
            raw = python_text.write(answer.calls) if answer.text is None else answer.text
            via = {"via": "api" if answer.text is None else "text"} if "via" in payload else {}
            parsed = as_json(answer.calls)
            yield Candidate(operator, {**payload, "raw": raw, "parsed": parsed, **via}, answer.note)


def _in_turns(parsed: Any) -> bool:
    return isinstance(parsed, list) and bool(parsed) and all(isinstance(turn, list) for turn in parsed)


def _calls(parsed: Any) -> list[Call]:
    shaped = isinstance(parsed, list) and all(isinstance(each, dict) and len(each) == 1 for each in parsed)
    if not shaped or not all(isinstance(args, dict) for each in parsed for args in each.values()):
        raise InputError('Write the solution as JSON: [{"function": {"argument": "value"}}].')
    return [Call(*next(iter(each.items()))) for each in parsed]


def _of_text(spec: Mapping[str, Any], payload: dict[str, Any]) -> Iterator[Candidate]:
    name, value = next(iter(payload.items()))
    sample = answers.Sample(shape_of(value), str(spec.get("problem_statement", "")))
    for operator, make in answers.operator.entries:
        yield from (Candidate(operator, {**payload, name: each}, note) for each, note in make(sample))
