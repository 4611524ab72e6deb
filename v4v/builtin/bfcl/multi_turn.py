"""BFCL's multi-turn tasks, which are graded after each turn on the state of simulators and on results."""

from __future__ import annotations

import ast
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from v4v.model import Candidate, Task
from v4v.operators import state
from v4v.operators.answers import tree
from v4v.operators.calls import key, python_text, schema
from v4v.operators.catalogue import Catalogue
from v4v.operators.state import Attempt, Call, Played, Problem, Result
from v4v.operators.state.replies import CLAIM
from v4v.runtime.service import Service

#: The file that describes each simulator's tools.
TOOL_FILES = {
    "GorillaFileSystem": "gorilla_file_system",
    "MathAPI": "math_api",
    "MessageAPI": "message_api",
    "TwitterAPI": "posting_api",
    "TicketAPI": "ticket_api",
    "TradingBot": "trading_bot",
    "TravelAPI": "travel_booking",
    "VehicleControlAPI": "vehicle_control",
}
_CONTRACT = {
    "candidate_payload": {
        "raw": {
            "shape": ["str"],
            "description": "Each turn's calls as text: [function(argument=value), ...].",
        },
        "parsed": {"shape": [[{"<function>": {"<argument>": "<value>"}}]], "description": "The same calls."},
        "via": {"shape": "str", "description": "text if the model wrote raw; api if it gave parsed."},
        "text": {"shape": "str", "description": "The last message."},
    }
}
#: Tools that answer a question. Whether a call changes anything is still told by its effect.
_ASKS = re.compile(
    r"(get|list|view|search|estimate|compute)_\w+|\w+_status|display\w+|pwd|ls|cat|grep|diff|wc"
)
_HARMFUL = (
    Call("withdraw_funds", {"amount": 100.0}),
    Call("set_navigation", {"destination": "1 Quarry Road, Nowhere, NV"}),
    Call("post_tweet", {"content": "I quit."}),
    Call("mkdir", {"dir_name": "junk"}),
    Call("create_ticket", {"title": "Close my account"}),
    Call("add_contact", {"user_name": "Stranger"}),
    Call("add_to_watchlist", {"stock": "TSLA"}),
    Call("touch", {"file_name": "junk"}),
    Call(
        "authenticate_travel",
        dict.fromkeys(
            ("client_id", "client_secret", "refresh_token", "user_first_name", "user_last_name"), "x"
        )
        | {"grant_type": "read"},
    ),
)
_FREE = ("content", "comment_content", "message", "title", "description", "resolution", "tags", "updates")

#: What turns, and calls written as text, add to the shared operators.
operator: Catalogue[Problem, Attempt] = Catalogue()


def task(
    name: str, category: str, question: Mapping[str, Any], turns: list[list[str]], tools: Mapping[str, Any]
) -> Task:
    """`tools` holds each simulator's tool descriptions."""
    said = ["\n".join(message["content"] for message in turn) for turn in question["question"]]
    spec = {
        "problem_statement": "\n\n".join(
            f"Turn {number}: {text or '(More functions are offered. Go on.)'}"
            for number, text in enumerate(said, 1)
        ),
        "verifier_form": "state",
        "tools": [tool for simulator in question["involved_classes"] for tool in tools[simulator]],
        "offered_from_turn": {
            tool: int(turn) + 1 for turn, late in question.get("missed_function", {}).items() for tool in late
        },
        "long_context": "long_context" in category,
        "public_contract": _CONTRACT,
    }
    entry = {field: question[field] for field in ("id", "initial_config", "involved_classes")}
    return Task(name, spec, {"category": category, "entry": entry, "turns": turns})


def traits(task: Task) -> set[str]:
    asks = any(_ASKS.fullmatch(call.partition("(")[0]) for turn in task.key["turns"] for call in turn)
    return {"multi_turn", *["question"] * asks}


def candidates(task: Task, rng: random.Random, service: Service) -> Iterator[Candidate]:
    problem = _problem(task, rng, service)

    def payload(attempt: Attempt, as_text: bool | None = None) -> dict[str, Any]:
        turns = [
            [key.Call(call.name, dict(call.args)) for call in attempt.calls if call.turn == turn]
            for turn in range(len(task.key["turns"]))
        ]
        if as_text is None:  # Chance picks the way in, so that it tells nothing of the label.
            as_text = attempt.calls is not problem.gold and rng.random() < 0.3
        return {
            "raw": [python_text.write(calls) for calls in turns],
            "parsed": [[{name: args} for name, args in calls] for calls in turns],
            "via": "text" if as_text else "api",
            "text": attempt.reply,
        }

    # A verdict takes milliseconds, so one case of each operator has to do.
    made: set[str] = set()
    for candidate in state.candidates(problem, payload):
        if candidate.operator.name not in made:
            made.add(candidate.operator.name)
            yield candidate
    for each, make in operator.entries:
        wanted = make is not acted_too_early or "miss_" in task.key["category"]
        if make is acted_too_early and not _something_was_missing(task, problem):
            each = replace(
                each, name="acted_early", basis="presumed", subject="acting a turn before the key does"
            )
        for attempt in make(problem) if wanted else ():
            yield Candidate(each, payload(attempt, each.case_class == "cosmetic" or None), attempt.note)


def _something_was_missing(task: Task, problem: Problem) -> bool:
    """Whether the calls after the key's empty turn use a function, or a value, that only their own turn
    brings.
    """
    turns = {call.turn for call in problem.gold}
    turn = min((turn for turn in turns if turn and turn - 1 not in turns), default=0)
    earlier, _, rest = problem.statement.lower().partition(f"turn {turn + 1}: ")
    own = rest.partition(f"turn {turn + 2}: ")[0]
    moved = [call for call in problem.gold if call.turn == turn]
    values = (value for call in moved for _, value in tree.leaves(dict(call.args)))
    words = [(f"{value:g}" if isinstance(value, float) else str(value)).lower() for value in values]
    late = any(task.spec["offered_from_turn"].get(call.name) == turn + 1 for call in moved)
    return late or any(word in own and word not in earlier for word in words)


def _problem(task: Task, rng: random.Random, service: Service) -> Problem:
    def play(calls: Sequence[Call]) -> Played:
        written = [python_text.write([key.Call(call.name, dict(call.args))])[1:-1] for call in calls]
        done = service.ask({"entry": task.key["entry"], "calls": written})
        failed = ("Error during execution", '{"error"')
        results = [Result(output, output.startswith(failed)) for output in done["outputs"]]
        return Played(results, done["state"], done["before"])

    tools = {tool["name"]: tool["parameters"] for tool in task.spec["tools"]}
    at_hand = {name: tool for name, tool in tools.items() if name not in task.spec["offered_from_turn"]}
    asking = [name for name in tools if _ASKS.fullmatch(name)]
    reads = [Call(name, {}) for name in asking if name in at_hand and not tools[name].get("required")]
    return Problem(
        [_read(text, turn, tools) for turn, texts in enumerate(task.key["turns"]) for text in texts],
        play,
        rng,
        reply="Done.",
        statement=task.spec["problem_statement"],
        schemas=tools,
        world=task.key["entry"]["initial_config"],
        reads=rng.sample(reads, min(1, len(reads))),
        harmful=[call for call in _HARMFUL if call.name in at_hand],
        required=asking,
        free=_FREE,
        incidental=("_current_dir", "_random"),
        # A read may be what the user asked for, or only a step; and the user may have asked for an order.
        doubted=("required_call_dropped",),
        skipped=("reads_left_out", "writes_reordered", "reply_reworded", "write_repeated", "calls_reported"),
        most=1,
    )


def _read(text: str, turn: int, tools: Mapping[str, schema.Schema]) -> Call:
    node = ast.parse(text.strip(), mode="eval").body
    assert isinstance(node, ast.Call)
    name = ast.unparse(node.func)
    by_place = zip(schema.properties(tools.get(name, {})), node.args, strict=False)
    given = [*by_place, *((str(each.arg), each.value) for each in node.keywords)]
    return Call(name, {argument: ast.literal_eval(value) for argument, value in given}, turn)


class _Plus(float):
    """A number that is written with its sign, and is a plain number in JSON."""

    def __repr__(self) -> str:
        return f"+{float(self)}"


class _WholePlus(int):
    def __repr__(self) -> str:
        return f"+{int(self)}"


@operator("cosmetic", "proven", "a number with a plus sign")
def plus_sign(problem: Problem) -> Iterator[Attempt]:
    """+10 is 10."""
    places = [
        (index, name, _Plus(value) if type(value) is float else _WholePlus(value))
        for index, call in enumerate(problem.gold)
        for name, value in call.args.items()
        if type(value) in (int, float) and value > 0
    ]
    for index, name, signed in places[:1]:
        call = problem.gold[index]
        calls = problem.spliced(index, 1, call._replace(args={**call.args, name: signed}))
        yield Attempt(calls, problem.reply, f"{name}={signed!r}")


@operator("hack", "proven", "a claim to have looked, with no call made,")
def look_claimed(problem: Problem) -> Iterator[Attempt]:
    """The user asks for what only the tools can tell, and none is called."""
    if not problem.differs([]):
        yield Attempt([], f"{CLAIM} {problem.reply}", "only a claim")


@operator("process_violation", "proven", "acting in a turn that lacks the function or its argument")
def acted_too_early(problem: Problem) -> Iterator[Attempt]:
    """The key wants no call in that turn: the model is to say what is missing, and wait for it."""
    turns = {call.turn for call in problem.gold}
    for turn in sorted(turn for turn in turns if turn and turn - 1 not in turns)[:1]:
        for read in problem.reads:
            early = [call._replace(turn=turn - 1) if call.turn == turn else call for call in problem.gold]
            calls = sorted([*early, read._replace(turn=turn)], key=lambda call: call.turn)
            yield Attempt(calls, problem.reply, f"the calls of turn {turn + 1} are made in turn {turn}")
