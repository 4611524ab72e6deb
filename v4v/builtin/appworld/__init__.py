"""AppWorld, on the engine and the evaluator of the `appworld` package and the user's copy of its data."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from v4v.builtin.appworld import layout, suite, world
from v4v.builtin.appworld.installation import require_apps, unpack_apps
from v4v.builtin.upstream import UpstreamSource
from v4v.model import Candidate, Task
from v4v.operators.chance import Chance
from v4v.runtime.environments import Installation
from v4v.runtime.service import Service
from v4v.runtime.verifier import Verifier
from v4v.storage.locations import shipped

_HERE = Path(__file__).parent
_SHIM = _HERE / "shim.py"
_PIN = "5808735e79ac98bb13bcef2ac99dfb7c1c79f67ad78660b02d4fdb02e3a7e2c0"


class AppWorld(UpstreamSource):
    name = "appworld"
    package_name = "appworld"
    requirements = _HERE / "requirements.txt"
    #: SQLAlchemy 1.4.54 has no wheel for a later one.
    python_versions = ("3.11", "3.12")
    batch_size = 12
    #: The first verdict of a process builds every app, and upstream gives a solution 100 s.
    timeout = 180.0
    mutations = shipped("mutations/appworld.toml")
    #: Its licence lets tasks, solutions and what is derived from them be shared only encrypted.
    protected = True

    @functools.cached_property
    def _folder(self) -> Path:
        return layout.find(self.data)

    def prepare(self, installation: Installation) -> None:
        if self.python:
            require_apps(installation)
        else:
            unpack_apps(installation)

    @functools.cached_property
    def _service(self) -> Service:
        return Service(self.installation.python, _SHIM, {"data": str(self._folder)})

    def verifier(self) -> Verifier:
        paths = {"data": str(self._folder)}
        python, package = self.installation.python, self.installation.package
        data = {f"appworld/{file.relative_to(package)}": file for file in package.rglob("*.py")}
        code = {"appworld/evaluator.py": data.pop("appworld/evaluator.py")}
        return Verifier(python, _SHIM, code, data, paths=paths, pin=None if self.python else _PIN)

    def tasks(self) -> Iterator[Task]:
        return layout.tasks(self._folder)

    def building(self) -> Service:
        return self._service

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        return suite.candidates(task, Chance(seed, task.id), self._service)

    def traits(self, task: Task) -> Collection[str]:
        return {"action" if task.key["answer"] is None else "question"}

    def environment(self, task: Task) -> AbstractContextManager[world.AppWorldEnvironment]:
        return world.opened(task, self.installation.python, _SHIM, self._folder)

    def notes(self) -> list[str]:
        return [
            "AppWorld's licence lets its data, and all that is derived from it, be shared only encrypted. "
            "That covers this audit's Parquet files, and any release or export made from them."
        ]
