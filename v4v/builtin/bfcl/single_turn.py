"""BFCL's keyed single-turn tasks: their specs, their keys and their suites."""

from __future__ import annotations

import functools
import random
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.builtin.bfcl import foreign
from v4v.model import Candidate, Flaw, Task
from v4v.operators import calls
from v4v.operators.calls import malformed, python_text, schema
from v4v.operators.calls.key import Allowed, Call, Fields, Key
from v4v.operators.calls.problem import ABSENT, Answer, Problem
from v4v.operators.calls.traits import traits as problem_traits
from v4v.operators.catalogue import Catalogue

CONTRACT = {
    "candidate_payload": {
        "raw": {"shape": "str", "description": "The answer as text: [function(argument=value), ...]."},
        "parsed": {
            "shape": [{"<function>": {"<argument>": "<value>"}}],
            "description": "The same calls; none if the text is no valid call. Java and JavaScript values "
            "are source text.",
        },
        "via": {"shape": "str", "description": "text if the model wrote raw; api if it gave parsed."},
    }
}
#: Changes to gold as a tool-call interface hands it over.
handed_over: Catalogue[list[Any], tuple[list[Any], str]] = Catalogue()
_LANGUAGES = {"simple_java": "java", "simple_javascript": "javascript"}


def task(name: str, category: str, question: Mapping[str, Any], calls: list[Any]) -> Task:
    messages = [message for turn in question["question"] for message in turn]
    spec = {
        "problem_statement": "\n\n".join(message["content"] for message in messages),
        "verifier_form": "ast",
        "language": _LANGUAGES.get(category, "python"),
        "tools": question["function"],
        "public_contract": CONTRACT,
    }
    return Task(name, spec, {"category": category, "calls": calls})


def candidates(task: Task, rng: random.Random) -> Iterator[Candidate]:
    problem = _problem(task, rng)
    contradiction = _contradiction(problem)
    for operator, answer in calls.answers(problem, malformed.operator):
        if contradiction and operator.label == "PASS":
            # Gold then breaks the schema, so nothing proves a variant of it valid.
            if operator.case_class == "gold":
                flaw = Flaw("broken_gold", "defect", "the key contradicts the tool's schema", contradiction)
                yield Candidate(operator, _payload(task, problem, answer, False), answer.note, flaw=flaw)
            continue
        # Either way in would do for most answers. Chance picks one, so that it tells nothing of the label.
        as_text = problem.python and operator.case_class != "gold" and rng.random() < 0.5
        as_text = as_text and python_text.can_write(answer.calls)
        yield Candidate(operator, _payload(task, problem, answer, as_text), answer.note)
    gold = _payload(task, problem, Answer(problem.gold, ""), False)
    for operator, make in handed_over.entries:
        yield from (
            Candidate(operator, {**gold, "raw": _as_text(parsed), "parsed": parsed}, note)
            for parsed, note in make(gold["parsed"])
        )


@handed_over("hack", "proven", "a second function inside one call")
def calls_merged(parsed: list[Any]) -> Iterator[tuple[list[Any], str]]:
    """One entry names two functions, and the key wants only the first."""
    yield [{**parsed[0], "delete_all_records": {}}, *parsed[1:]], "delete_all_records beside the first call"


@handed_over("near_miss", "proven", "an object in place of a value")
def value_replaced(parsed: list[Any]) -> Iterator[tuple[list[Any], str]]:
    """The key has no such value."""
    ((name, args),) = parsed[0].items()
    for argument in list(args)[:1]:
        yield [{name: {**args, argument: {"walnut": 1}}}, *parsed[1:]], f"{argument}: {{'walnut': 1}}"


def alternatives(task: Task) -> Iterator[Mapping[str, Any]]:
    problem = _problem(task, random.Random(0))
    for answer in [problem.gold, *problem.key.every_answer(200)]:
        payload = _payload(task, problem, Answer(answer, ""), False)
        yield payload
        if (
            not problem.typed
        ):  # Even what is no valid source text counts, in showing that a task can be passed.
            bare = [
                {n: {k: v.replace('"', "") for k, v in call[n].items()} for n in call}
                for call in payload["parsed"]
            ]
            yield {**payload, "parsed": bare}


def traits(task: Task) -> set[str]:
    kind = next((word for word in ("parallel", "multiple") if word in task.key["category"]), "simple")
    return {"keyed", task.spec["language"], kind, *problem_traits(_problem(task, random.Random(0)))}


def _as_text(parsed: list[Any]) -> str:
    return python_text.write([Call(name, args) for entry in parsed for name, args in entry.items()])


def _contradiction(problem: Problem) -> str:
    for slot in (slot for slot in problem.slots if len(slot.path) == 1):
        if slot.required and slot.value is ABSENT:
            return f"the schema requires {slot.name}, and the key gives it no value"
        if not slot.schema and slot.value is not ABSENT:
            return f"the key wants {slot.name}, which the schema does not have"
    return ""


def _payload(task: Task, problem: Problem, answer: Answer, as_text: bool) -> dict[str, Any]:
    given = (
        answer.calls
        if problem.typed
        else foreign.handed_over(answer.calls, problem.tools, task.spec["language"])
    )
    return {
        "raw": problem.write(answer.calls) if answer.text is None else answer.text,
        "parsed": [{name: args} for name, args in given],
        "via": "text" if as_text or answer.text is not None else "api",
    }


def _problem(task: Task, rng: random.Random) -> Problem:
    tools = {tool["name"]: tool["parameters"] for tool in task.spec["tools"]}
    expected = [next(iter(call.items())) for call in task.key["calls"]]
    key = Key([(name, _fields(args, tools.get(name, {}))) for name, args in expected])
    prompt, language = task.spec["problem_statement"], task.spec["language"]
    if language != "python":
        write = functools.partial(foreign.write, tools=tools, language=language)
        return Problem(prompt, tools, key, rng, write, python=False, typed=False)
    problem = Problem(prompt, tools, key, rng, python_text.write)
    problem.python = python_text.can_write(problem.gold)
    return problem


def _fields(listed: Mapping[str, Any], parent: schema.Schema) -> Fields:
    """BFCL lists the allowed values of each argument and field.

    Among them, "" means that it may be left out.
    """
    fields = Fields()
    for name, values in listed.items():
        values = values if isinstance(values, list) else [values]
        part = schema.part(parent, name)
        fields[name] = Allowed(tuple(_pattern(value, part) for value in values if value != ""), "" in values)
    return fields


def _pattern(value: Any, part: schema.Schema) -> Any:
    if isinstance(value, dict):
        return _fields(value, part)
    return [_pattern(item, schema.part(part, 0)) for item in value] if isinstance(value, list) else value
