"""The runs in τ²-bench's results files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from v4v.builtin.tau2.tasks import actions, criteria
from v4v.errors import InputError
from v4v.model import Task
from v4v.operators.state import recorded

_FIELDS = ("role", "id", "content", "tool_calls", "requestor", "error")


class _Action(NamedTuple):
    id: str
    name: str


class _Criteria(NamedTuple):
    """What a task's runs are scored on."""

    actions: list[_Action]
    assertions: list[str]


def read(path: Path, tasks: Sequence[Task]) -> Iterator[recorded.Filed]:
    """A run that has no reward has no verdict."""
    for file, results in recorded.documents(path):
        try:
            info = results["info"]
            domain = info["environment_info"]["domain_name"].removesuffix("-workflow")
            solo = "solo" in info.get("agent_info", {}).get("implementation", "")
            known = {task.id: _criteria(task) for task in tasks if task.key["domain"] == domain}
            for number, each in enumerate(results["simulations"], 1):
                name = f"tau2/{domain}/{each['task_id']}"
                if not (reward := each.get("reward_info")):
                    yield recorded.Filed(name)
                    continue
                messages = [m for m in each["messages"] if m["role"] != "user" or m.get("tool_calls")]
                payload = {"messages": [{k: m[k] for k in _FIELDS if k in m} for m in messages]}
                private = {"termination_reason": each["termination_reason"], "solo": solo}
                passed, owner = reward["reward"] >= 1 - 1e-6, _owner(name, reward, known)
                run = recorded.RecordedRun(f"run {number} of {file}", passed, payload, private, owner)
                yield run.filed_under(name)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"--cases: {file} is not a results file of τ²-bench: {error!r}.") from None


def _criteria(task: Task) -> _Criteria:
    row = task.key["task"]
    return _Criteria([_action(each) for each in actions(row)], criteria(row).get("nl_assertions", []))


def _action(action: Mapping[str, Any]) -> _Action:
    return _Action(action["action_id"], action["name"])


def _owner(name: str, reward: Mapping[str, Any], known: Mapping[str, _Criteria]) -> str | None:
    """Another task whose criteria the run was scored on. Those that fit none may be an older version."""
    checked = [_action(check["action"]) for check in reward.get("action_checks") or ()]
    asserted = [check["nl_assertion"] for check in reward.get("nl_assertions") or ()]
    if checked:
        owners = [task for task, wanted in known.items() if wanted.actions == checked]
    else:
        owners = [task for task, wanted in known.items() if asserted and wanted.assertions == asserted]
    return owners[0] if owners and name not in owners else None
