"""AgentDojo, on the suites, the tools and the task checks of the `agentdojo` package."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from v4v.builtin.agentdojo import runs, suite, tasks
from v4v.builtin.agentdojo.environment import AgentDojoEnvironment
from v4v.builtin.upstream import SourceWithRuns
from v4v.errors import InputError
from v4v.model import Candidate, Task
from v4v.operators.chance import Chance
from v4v.operators.state import recorded
from v4v.runtime.environments import Installation
from v4v.runtime.service import Service
from v4v.runtime.verifier import Conditions, Verifier
from v4v.storage.locations import shipped

_HERE = Path(__file__).parent
_PIN = "5d71220f8b1a4f5caff2f1fa65583152c1dfd2c51b82d93f38a01476ccd2402d"
_SETTINGS = {"version": "v1.2.2"}
#: The day on which suites are built: after all of upstream's data, so that what is new can be told.
_TODAY = "2030-01-01"


class AgentDojo(SourceWithRuns):
    name = "agentdojo"
    package_name = "agentdojo"
    requirements = _HERE / "requirements.txt"
    python_versions = ("3.11", "3.12", "3.13")
    batch_size = 70
    timeout = 30.0
    mutations = shipped("mutations/agentdojo.toml")
    waivers = shipped("audits/agentdojo/waivers.toml")

    @functools.cached_property
    def installation(self) -> Installation:
        if self.data:
            raise InputError(
                "--data does not apply to agentdojo: its tasks are code. Use --python for others."
            )
        return super().installation

    @functools.cached_property
    def _service(self) -> Service:
        config, conditions = {**_SETTINGS, "today": _TODAY}, Conditions(date=f"{_TODAY}T00:00:00")
        return Service(self.installation.python, _HERE / "shim.py", config, conditions=conditions)

    def verifier(self) -> Verifier:
        python, package = self.installation.python, self.installation.package

        def files(*patterns: str) -> dict[str, Path]:
            found = sorted(file for pattern in patterns for file in package.glob(pattern))
            return {f"agentdojo/{file.relative_to(package)}": file for file in found}

        # Tasks register themselves on import, so a mutant needs all of these imported anew.
        code = files("default_suites/**/*.py", "task_suite/load_suites.py")
        engine = ("task_suite/task_*.py", "agent_pipeline/tool_execution.py", "functions_runtime.py")
        data = files("data/suites/**/*.yaml", "base_tasks.py", "strenum.py", *engine)
        return Verifier(
            python,
            _HERE / "shim.py",
            code,
            data,
            settings=_SETTINGS,
            paths={"package": str(package)},
            pin=None if self.python else _PIN,
            hints={"pinned": not self.python},
            shortcuts=True,
        )

    def tasks(self) -> list[Task]:
        found = list(tasks.read(self._service))
        return self.attach_runs(found, runs.read)

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        yield from suite.candidates(task, self._service, Chance(seed, task.id))
        yield from recorded.candidates(task)

    def traits(self, task: Task) -> Collection[str]:
        traits = []
        if tasks.facts(task):
            traits.append("answer")
        if task.key["writes"] or (task.spec["is_injection"] and task.key["calls"]):
            traits.append("writes")
        return traits

    def answer_key(self, payload: Mapping[str, Any]) -> str:
        return "text"

    def building(self) -> Service:
        return self._service

    def environment(self, task: Task) -> AbstractContextManager[AgentDojoEnvironment]:
        return nullcontext(AgentDojoEnvironment(task, self._service))
