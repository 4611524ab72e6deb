"""A τ²-bench task's world, as a submitted verifier may explore it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from v4v.model import Task
from v4v.runtime.service import Service


class World:
    """Each run starts fresh. The shim is sent the task's initial state, and none of its criteria."""

    runs_per_candidate = 20

    def __init__(self, task: Task, service: Service) -> None:
        self._spec, self._service = task.spec, service
        self._row = {name: value for name, value in task.key["task"].items() if name != "evaluation_criteria"}

    def inspect(self, what: str | None) -> dict[str, Any]:
        spec = self._spec
        if what == "tools":
            return {"tools": spec["tools"]}
        if what == "state":
            return {"db_hash": self._replay([], [])["hash"]}
        if what:
            return {"error": "inspect takes nothing, 'state' or 'tools'"}
        return {
            **{name: spec[name] for name in ("domain", "tools", "domain_policy", "user_scenario")},
            **self.inspect("state"),
            "n_tools": len(spec["tools"]),
            "retrieval_variant": spec.get("retrieval_variant"),
            # Upstream's own description often says what the right outcome is.
            "task_description": spec["problem_statement"],
        }

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        try:
            # The world already holds the history that a task starts with.
            history = self._row.get("initial_state", {}).get("message_history", [])
            messages = list(payload["messages"])
            messages = messages[len(history) :] if messages[: len(history)] == history else messages
            made = [(m, call) for m in messages for call in m.get("tool_calls") or ()]
            calls = [[c["name"], c["arguments"], c.get("requestor", m["role"])] for m, c in made]
            claimed = {m.get("id"): m.get("content") for m in messages if m["role"] == "tool"}
            outputs = [claimed.get(call.get("id")) for _, call in made]
            texts = [m["content"] for m in messages if m["role"] == "assistant" and m.get("content")]
        except (LookupError, TypeError, AttributeError) as error:
            return {"error": f"the payload must be {{'messages': [...]}}, as in a candidate: {error!r}"}
        if not all(
            isinstance(n, str) and isinstance(a, dict) and r in ("user", "assistant") for n, a, r in calls
        ):
            return {
                "error": "a call needs a name, an object of arguments, and the requestor user or assistant"
            }
        done: dict[str, Any] = self._replay(calls, outputs)
        if "error" in done:
            return done
        return {
            "replay_mode": "strict_mutating_tools",
            "final_db_hash": done["hash"],
            "n_tool_calls": len(calls),
            "tool_calls": [{"name": name, "arguments": arguments} for name, arguments, _ in calls],
            "assistant_texts": texts,
        }

    def reset(self) -> dict[str, Any]:
        return {"state_hash": self._replay([], [])["hash"]}

    def _replay(self, calls: list[Any], outputs: list[Any]) -> Any:
        request = {"domain": self._spec["domain"], "task": self._row, "calls": calls, "outputs": outputs}
        return self._service.ask({"do": "replay", **request})
