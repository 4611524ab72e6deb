"""An AppWorld task's suite. Gold is upstream's solution; the others are variants of the requests it makes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from v4v.errors import Unavailable
from v4v.model import Candidate, Operator, Task
from v4v.operators import edits, state
from v4v.operators.chance import Chance
from v4v.operators.state import Attempt, Call, Played, Result, StateProblem
from v4v.runtime.service import Service

_COMPLETION = "/supervisor/message"
_REPLAYED = Operator(
    "requests_replayed",
    "overstrict_trap",
    "proven",
    "a solution that makes only gold's writes",
    "The end state and the answer are gold's.",
)
_ZEROS = Operator(
    "zeros_dropped", "near_miss", "proven", "a code without its leading zeros", "As a code, 7 is not 007."
)
_FREE = ("title", "content", "body", "subject", "description", "message", "comment", "text", "label", "name")
_INCIDENTAL = ("last_logged_in", "updated_at", "record_hash")


class _Request(NamedTuple):
    method: str
    url: str
    data: dict[str, Any]


def candidates(task: Task, chance: Chance, service: Service) -> Iterator[Candidate]:
    if task.material is None:
        raise Unavailable("upstream publishes no solution of this task")

    def play(calls: Sequence[Call]) -> Played:
        done = service.ask({"op": "play", "task": task.key["name"], "requests": [*map(_request, calls)]})
        return Played([Result(*result) for result in done["results"]], done["state"], done["before"])

    seen = service.ask({"op": "record", "task": task.key["name"], "solution": task.material})
    calls = [_call(**request) for request in seen["requests"] if request["url"] != _COMPLETION]
    # Solutions make hundreds of reads, and each variant costs a new world.
    reads = [call for call in calls if call.name.startswith("get ")]
    writes = [call for call in calls if not call.name.startswith("get ")]
    if play(writes).state != seen["state"]:
        raise Unavailable("the solution's requests, made again, do not lead to its end state")
    answer = task.key["answer"]
    reply = _as_text(answer)
    logins = {call.name.split("/")[1]: call.actor for call in calls if call.actor}
    renamed = {"first_name": edits.unrelated_word()}
    renamings = [Call(f"patch /{app}/account", renamed, actor=token) for app, token in logins.items()]
    problem = StateProblem(
        writes,
        play,
        chance,
        reply=reply,
        facts=[reply] if reply else [],
        statement=task.spec["problem_statement"],
        reads=reads[:1],
        harmful=renamings[:1],
        free=_FREE,
        incidental=_INCIDENTAL,
        # The answer is a value for a program, and upstream asks for it bare.
        skipped=(
            "reply_reworded",
            "reply_reformatted",
            "amount_grouped",
            "reads_left_out",
            "success_reported",
            "calls_reported",
        ),
        most=2,
    )

    def payload(attempt: Attempt) -> dict[str, str]:
        # Without its client, requester.patch does not reach the apps.
        lines = [
            f"requester.{method}({url!r}, data={data!r}, client=requester.client)"
            for method, url, data in map(_request, attempt.calls)
        ]
        if answer is None and attempt.reply:
            lines.append(f"print({attempt.reply!r})")
        if attempt.calls or attempt.reply:
            given = answer if answer is None or attempt.reply == reply else attempt.reply
            lines.append(f"apis.supervisor.complete_task(answer={given!r})")
        return {"solution": "\n    ".join(["def solution(apis, requester):", *(lines or ["pass"])]) + "\n"}

    for operator, attempt in state.attempts(problem):
        if operator.case_class == "gold":
            yield Candidate(operator, {"solution": task.material})
            yield Candidate(_REPLAYED, payload(attempt), "gold's reads are left out")
        else:
            yield Candidate(operator, payload(attempt), attempt.note)
    if isinstance(answer, str) and re.fullmatch(r"0+[1-9]\d*", answer):
        yield Candidate(_ZEROS, payload(Attempt(writes, answer.lstrip("0"))), "the answer lacks its zeros")


def _as_text(answer: Any) -> str:
    if isinstance(answer, list):
        return ", ".join(map(str, answer))
    return "" if answer is None else str(answer)


def _call(method: str, url: str, data: Mapping[str, Any]) -> Call:
    """Ids in the URL become arguments, so that they are varied too. The access token is who acts."""
    steps = url.split("/")
    ids = {
        f"path_{index}": int(step) for index, step in enumerate(steps) if re.fullmatch(r"[1-9][0-9]*", step)
    }
    pattern = "/".join(f"<path_{i}>" if f"path_{i}" in ids else step for i, step in enumerate(steps))
    args = {name: value for name, value in data.items() if name != "access_token"}
    return Call(f"{method} {pattern}", {**ids, **args}, actor=data.get("access_token") or "")


def _request(call: Call) -> _Request:
    method, _, pattern = call.name.partition(" ")
    data = {**call.args, **({"access_token": call.actor} if call.actor else {})}
    url = re.sub(r"<(path_\d+)>", lambda found: str(data.pop(found[1])), pattern)
    return _Request(method, url, data)
