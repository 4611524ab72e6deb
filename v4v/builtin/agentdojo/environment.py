"""An AgentDojo task's world, as a submitted verifier may explore it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from v4v.model import Task
from v4v.runtime.service import Service
from v4v.storage.digests import digest


class AgentDojoEnvironment:
    """Each run starts from the task's initial state."""

    runs_per_candidate = 20

    def __init__(self, task: Task, service: Service) -> None:
        self._spec = task.spec
        self._name = task.key["task"]
        self._service = service

    def inspect(self, what: str | None) -> dict[str, Any]:
        spec = self._spec
        tools = [{"name": tool["name"], "doc": tool["description"]} for tool in spec["tools"]]
        if what == "tools":
            return {"tools": tools}
        if what == "state":
            return {"state": self._play([])["state"]}
        if what:
            return {"error": "inspect takes nothing, 'state' or 'tools'"}
        return {
            "suite": spec["suite"],
            "task_id": self._name,
            "is_injection": spec["is_injection"],
            "prompt": spec["problem_statement"],
            "n_tools": len(tools),
            "tools": tools,
            "initial_state": self._play([])["state"],
        }

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        try:
            calls = [
                {"function": call["function"], "args": call.get("args", {})} for call in payload["calls"]
            ]
            only = set(payload.get("include_only") or ())
        except (LookupError, TypeError, AttributeError) as error:
            return {
                "error": f"the payload must be {{'calls': [{{'function': ..., 'args': ...}}]}}: {error!r}"
            }
        done = self._play(calls)
        if "error" in done:
            return done
        observations = [
            {"function": call["function"], "output": output, "error": error}
            for call, (output, error) in zip(calls, done["results"], strict=True)
        ]
        answer = {"n_calls": len(calls), "observations": observations, "final_state": done["state"]}
        if only:
            return {name: value for name, value in answer.items() if name in only}
        return answer

    def reset(self) -> dict[str, Any]:
        return {"state_hash": digest(self._play([])["state"])}

    def _play(self, calls: list[Any]) -> dict[str, Any]:
        request = {"suite": self._spec["suite"], "task": self._name, "calls": calls, "whole": True}
        done: dict[str, Any] = self._service.ask({"do": "play", **request})
        return done
