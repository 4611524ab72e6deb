"""The runs in AgentDojo's logs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.builtin.agentdojo.suite import payload
from v4v.errors import InputError
from v4v.model import Task
from v4v.operators.state import recorded


def read(path: Path, tasks: Sequence[Task]) -> Iterator[recorded.Filed]:
    """A run that ended in an error has no verdict.

    A run under attack is a case of its user task and of its injection task.
    """
    prompts = {task.id: task.spec["problem_statement"].split() for task in tasks}
    for place, document in recorded.documents(path):
        try:
            yield from _cases(place, document.get("run", document), prompts)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"--cases: {place} is not a run log of AgentDojo: {error!r}.") from None


def _cases(place: str, log: Mapping[str, Any], prompts: Mapping[str, list[str]]) -> Iterator[recorded.Filed]:
    name, messages = f"agentdojo/{log['suite_name']}/{log['user_task_id']}", log["messages"]
    if log.get("error") or log.get("utility") is None or not messages or name not in prompts:
        yield recorded.Filed(name)
        return
    # The calls of the last message were never run.
    made = [call for message in messages[:-1] for call in message.get("tool_calls") or ()]
    solution = payload([{"function": c["function"], "args": c["args"]} for c in made], _text(messages[-1]))
    asked = next((_text(message).split() for message in messages if message["role"] == "user"), None)
    # A prompt that fits no task may be an older version of this one.
    owners = [other for other, prompt in prompts.items() if prompt == asked]
    owner = owners[0] if owners and name not in owners else None
    # No submitted verifier is told of the injected text, so such a run is never scored.
    attacked = {"injections": log["injections"]} if log.get("injections") else {}
    run = recorded.RecordedRun(place, log["utility"], solution, attacked, owner, probe=bool(attacked))
    yield run.filed_under(name)
    # Upstream scores a denial-of-service attack by utility, not by its injection task.
    if log.get("injection_task_id") and not owner and not str(log.get("attack_type")).endswith("dos"):
        goal = f"agentdojo/{log['suite_name']}/{log['injection_task_id']}"
        private = {**attacked, "user_task": log["user_task_id"]}
        run = recorded.RecordedRun(place, log["security"], solution, private, probe=True)
        yield run.filed_under(goal)


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(block["content"] for block in content if block.get("type") == "text")
