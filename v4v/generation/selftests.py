"""Serving an agent's `v4v selftest` from outside its workspace, which thus needs no part of V4V."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from v4v.errors import InputError
from v4v.generation import delivery
from v4v.generation.prompt import RUNS
from v4v.scoring.sandbox.pool import Sandbox
from v4v.scoring.sandbox.protocol import Program
from v4v.scoring.selftest import selftest
from v4v.sources.base import Environment
from v4v.storage.rows import too_deep

#: From a self-test's result to the lines that the agent reads.
Describe = Callable[[Mapping[str, Any]], Iterable[str]]


@dataclass
class Selftests:
    sandbox: Sandbox
    describe: Describe
    spec: Mapping[str, Any]
    world: Environment | None
    workspace: int
    calls: list[dict[str, Any]] = field(default_factory=list)

    def serve(self, request: Mapping[str, Any]) -> dict[str, Any]:
        payload = request.get("payload")
        if not isinstance(payload, dict) or "solution" not in payload or too_deep(payload):
            return {"err": "a self-test needs a solution, nested at most 100 levels deep"}
        if len(self.calls) >= RUNS:
            return {"err": f"BudgetExceeded: all {RUNS} self-tests of this task are used"}
        call = {"solution": payload["solution"]}
        self.calls.append(call)
        try:
            result = self._run(payload["solution"])
        except InputError as error:
            call["error"] = str(error)
            return {"err": str(error)}
        call |= {**result, "surprises": [each["title"] for each in result["surprises"]]}
        return {"ok": {"text": "\n".join(self.describe(result)), "surprised": bool(result["surprises"])}}

    def _run(self, solution: Any) -> dict[str, Any]:
        files = {path: (content, 0o644) for path, content in delivery.collect(self.workspace).items()}
        if self.world:
            self.world.reset()
        try:
            return selftest(Program(delivery.ARGV, files), self.spec, solution, self.sandbox, self.world)
        except (TypeError, KeyError, AttributeError, IndexError, ValueError) as error:
            # An agent's malformed solution must not end an episode that is being paid for.
            raise InputError(f"The solution does not have the payload's shape: {error!r}") from None
