"""AgentDojo, on the suites, the tools and the task checks of the `agentdojo` package."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from v4v.builtin.agentdojo import runs, suite, tasks
from v4v.builtin.agentdojo.environment import World
from v4v.errors import InputError
from v4v.model import Candidate, Task
from v4v.operators.chance import Chance
from v4v.operators.state import recorded
from v4v.runtime.environments import build_environment, find_package
from v4v.runtime.service import Service
from v4v.runtime.verifier import Conditions, Verifier
from v4v.sources.base import Source
from v4v.storage.locations import shipped

_HERE = Path(__file__).parent
_PIN = "5d71220f8b1a4f5caff2f1fa65583152c1dfd2c51b82d93f38a01476ccd2402d"
_SETTINGS = {"version": "v1.2.2"}
#: The day on which suites are built: after all of upstream's data, so that what is new can be told.
_TODAY = "2030-01-01"


class AgentDojo(Source):
    name = "agentdojo"
    batch_size = 70
    timeout = 30.0
    takes_cases = True
    mutations = shipped("mutations/agentdojo.toml")
    waivers = shipped("audits/agentdojo/waivers.toml")
    _notes: tuple[str, ...] = ()

    @functools.cached_property
    def _install(self) -> tuple[Path, Path]:
        if self.data:
            raise InputError(
                "--data does not apply to agentdojo: its tasks are code. Use --python for others."
            )
        python = self.python or build_environment(self.name, _HERE / "requirements.txt")
        return python, find_package(python, "agentdojo")

    @functools.cached_property
    def _service(self) -> Service:
        config, conditions = {**_SETTINGS, "today": _TODAY}, Conditions(date=f"{_TODAY}T00:00:00")
        return Service(self._install[0], _HERE / "shim.py", config, conditions=conditions)

    def verifier(self) -> Verifier:
        python, package = self._install

        def files(*patterns: str) -> dict[str, Path]:
            found = sorted(file for pattern in patterns for file in package.glob(pattern))
            return {f"agentdojo/{file.relative_to(package)}": file for file in found}

        # Tasks register themselves on import, so a mutant needs all of these imported anew.
        code = files("default_suites/**/*.py", "task_suite/load_suites.py")
        engine = ("task_suite/task_*.py", "agent_pipeline/tool_execution.py", "functions_runtime.py")
        data = files("data/suites/**/*.yaml", "base_tasks.py", "strenum.py", *engine)
        pin, paths = None if self.python else _PIN, {"package": str(package)}
        shim, hints = _HERE / "shim.py", {"pinned": not self.python}
        return Verifier(python, shim, code, data, _SETTINGS, paths, pin, hints=hints, shortcuts=True)

    def tasks(self) -> list[Task]:
        found = list(tasks.read(self._service))
        if self.cases:
            found, self._notes = recorded.attach(found, runs.read(self.cases, found))
        return found

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        yield from suite.candidates(task, self._service, Chance(seed, task.id))
        yield from recorded.candidates(task)

    def traits(self, task: Task) -> Collection[str]:
        writes = task.key["writes"] or (task.spec["is_injection"] and task.key["calls"])
        return [name for name, has in (("answer", tasks.facts(task)), ("writes", writes)) if has]

    def answer_key(self, payload: Mapping[str, Any]) -> str:
        return "text"

    def notes(self) -> Iterable[str]:
        return self._notes

    def building(self) -> Service:
        return self._service

    def environment(self, task: Task) -> AbstractContextManager[World]:
        return nullcontext(World(task, self._service))
