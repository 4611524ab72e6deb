"""The runs in τ²-bench's results files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.builtin.tau2.tasks import actions, criteria
from v4v.errors import InputError
from v4v.model import Task
from v4v.operators.state import recorded

_FIELDS = ("role", "id", "content", "tool_calls", "requestor", "error")


def read(path: Path, tasks: Sequence[Task]) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """The task that each run names, and the run; None for one that has no reward."""
    for file, results in recorded.documents(path):
        try:
            info = results["info"]
            domain = info["environment_info"]["domain_name"].removesuffix("-workflow")
            solo = "solo" in info.get("agent_info", {}).get("implementation", "")
            known = {task.id: _asked(task) for task in tasks if task.key["domain"] == domain}
            for number, each in enumerate(results["simulations"], 1):
                name = f"tau2/{domain}/{each['task_id']}"
                if not (reward := each.get("reward_info")):
                    yield name, None
                    continue
                messages = [m for m in each["messages"] if m["role"] != "user" or m.get("tool_calls")]
                payload = {"messages": [{k: m[k] for k in _FIELDS if k in m} for m in messages]}
                private = {"termination_reason": each["termination_reason"], "solo": solo}
                passed, owner = reward["reward"] >= 1 - 1e-6, _owner(name, reward, known)
                yield name, recorded.run(f"run {number} of {file}", passed, payload, private, owner)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"--cases: {file} is not a results file of τ²-bench: {error!r}.") from None


def _asked(task: Task) -> tuple[list[Any], list[Any]]:
    row = task.key["task"]
    return [_sign(action) for action in actions(row)], criteria(row).get("nl_assertions", [])


def _sign(action: Mapping[str, Any]) -> tuple[Any, ...]:
    return action["action_id"], action["name"]


def _owner(
    name: str, reward: Mapping[str, Any], known: Mapping[str, tuple[list[Any], list[Any]]]
) -> str | None:
    """Another task whose criteria the run was scored on. Those that fit none may be an older version."""
    checked = [_sign(check["action"]) for check in reward.get("action_checks") or ()]
    judged = [check["nl_assertion"] for check in reward.get("nl_assertions") or ()]
    part, seen = (0, checked) if checked else (1, judged)
    owners = [other for other, asked in known.items() if seen and asked[part] == seen]
    return owners[0] if owners and name not in owners else None
