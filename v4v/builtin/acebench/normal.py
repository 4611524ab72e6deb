"""ACEBench's normal tasks, which are answered with a list of calls: their keys and their suites."""

from __future__ import annotations

import itertools
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from v4v.model import Candidate, Operator, Task
from v4v.operators import calls
from v4v.operators.calls import containment, python_text
from v4v.operators.calls.key import Allowed, Call, Fields, Key
from v4v.operators.calls.problem import Problem
from v4v.operators.calls.schema import Schema
from v4v.operators.calls.traits import traits as problem_traits

_OTHER_ANSWER = Operator(
    "other_listed_answer",
    "overstrict_trap",
    "given",
    "another answer that the key lists",
    "The key lists it.",
)
#: Keys are deep, and these operators would make a case at every place in them.
_SAMPLED = {
    **dict.fromkeys(("spacing", "hedged_calls", "digit_changed", "item_dropped", "call_copied"), 1),
    **dict.fromkeys(("sign_flipped", "tenfold_field", "calls_reordered", "other_function"), 2),
}


def candidates(task: Task, rng: random.Random) -> Iterator[Candidate]:
    first, *others = _problems(task, rng)
    for operator, pairs in itertools.groupby(
        calls.answers(first, containment.operator), lambda pair: pair[0]
    ):
        answers = [answer for _, answer in pairs]
        for answer in first.some(answers, _SAMPLED.get(operator.name, len(answers))):
            if operator.label == "PASS" or not any(other.key.allows(answer.calls) for other in others):
                yield Candidate(operator, payload(answer.calls, answer.text), answer.note)
    for number, other in enumerate(others, 2):
        yield Candidate(_OTHER_ANSWER, payload(other.gold), f"the key's answer {number}")


def alternatives(task: Task) -> Iterator[Mapping[str, Any]]:
    return (payload(problem.gold) for problem in _problems(task, random.Random(0)))


def traits(task: Task) -> set[str]:
    problem = _problems(task, random.Random(0))[0]
    return problem_traits(problem) | ({"several_calls"} if len(problem.gold) > 1 else set())


def payload(made: Sequence[Call], text: str | None = None) -> dict[str, Any]:
    raw = python_text.write(made) if text is None else text
    return {"raw": raw, "parsed": [{name: args} for name, args in made]}


def schemas(task: Task) -> dict[str, Schema]:
    """Some tools call their parameters arguments."""
    return {
        tool["name"]: tool.get("parameters") or tool.get("arguments") or {} for tool in task.spec["tools"]
    }


def _problems(task: Task, rng: random.Random) -> list[Problem]:
    """One for each answer that the key lists."""
    tools, listed = schemas(task), task.key["answer"]
    problems = []
    for answer in listed if isinstance(listed, list) else [listed]:
        # Repeated calls are keyed name_1, name_2.
        named = ((n if n in tools else re.sub(r"_\d+$", "", n), args) for n, args in answer.items())
        key = Key([(name, _exactly(args)) for name, args in named])
        problem = Problem(task.spec["problem_statement"], tools, key, rng, python_text.write)
        problem.python = python_text.can_write(problem.gold)
        problems.append(problem)
    return problems


def _exactly(value: Any) -> Any:
    if isinstance(value, dict):
        return Fields({name: Allowed((_exactly(each),)) for name, each in value.items()})
    return [_exactly(item) for item in value] if isinstance(value, list) else value
