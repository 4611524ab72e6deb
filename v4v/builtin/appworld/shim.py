"""Runs a solution in AppWorld's engine and asks its evaluator, as `appworld verify tasks` does."""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import sys
import tempfile
from typing import Any, Callable

_CALL = "\nsolution(apis, requester)"
_FAILED = "Execution failed."


def load(config: dict[str, Any]) -> Callable[..., Any]:
    new_world = _engine(config)
    importlib.import_module("appworld.evaluator")

    def decide(task: dict[str, Any], payload: dict[str, Any], private: dict[str, Any]) -> Any:
        with new_world(task["key"]["name"]) as world:
            world.execute(payload["solution"] + _CALL)
            tests = world.evaluate()
        # The requirements' text is protected, so only their number is told.
        return {
            "verdict": tests.success,
            "detail": f"{tests.pass_count} of {tests.num_tests} requirements hold",
        }

    return decide


def serve(config: dict[str, Any]) -> Callable[..., Any]:
    stage = _Stage(_engine(config))
    return lambda request: getattr(stage, request.pop("op"))(**request)


class _Stage:
    """One world at a time, without its ground truth. AppWorld can hold no more in a process."""

    def __init__(self, new_world: Callable[..., Any]) -> None:
        self._new_world = new_world
        self._world: Any = None
        self._task = ""
        self._first: dict[str, Any] = {}

    def reset(self, task: str) -> None:
        if self._world:
            self._world.close()
        self._world = self._new_world(task, load_ground_truth=False)
        self._counts = {app: connection.total_changes for app, connection in self._connections().items()}
        if task != self._task:
            self._task, self._first = task, {app: _rows(each) for app, each in self._connections().items()}

    def record(self, task: str, solution: str) -> dict[str, Any]:
        self.reset(task)
        self._world.execute(solution + _CALL)
        return {
            "requests": json.loads(json.dumps(self._world.requester.requests, default=str)),
            **self._changed(),
        }

    def play(self, task: str, requests: list[Any]) -> dict[str, Any]:
        self.reset(task)
        results, requester = [], self._world.requester
        for method, url, data in requests:
            try:
                output = getattr(requester, method)(url, data, requester.client, raise_on_failure=True)
                results.append([output, False])
            except Exception as error:
                results.append([str(error), True])
        return {"results": results, **self._changed()}

    def code(self, source: str) -> dict[str, Any]:
        return {"output": self._world.execute(source)}

    def solution(self, source: str) -> dict[str, Any]:
        output = self._world.execute(f"solution = None\n{source}{_CALL}")
        if output.startswith(_FAILED):
            return {
                "execution_status": "error",
                "error": output.rpartition("\n")[2] or output,
                "output": output,
            }
        return {"execution_status": "completed", "entrypoint": "solution", "output": output}

    def fingerprint(self) -> str:
        return hashlib.sha256(
            json.dumps([self._task, self._changed(())], sort_keys=True).encode()
        ).hexdigest()

    def _changed(self, left_out: tuple[str, ...] = ("supervisor",)) -> dict[str, Any]:
        """The rows that differ from the first state. The supervisor's database holds the answer."""
        found: dict[str, Any] = {"before": {}, "state": {}}
        for app, connection in self._connections().items():
            if app not in left_out and connection.total_changes != self._counts[app]:
                old, new = self._first[app], _rows(connection)
                for row in (row for row in {**old, **new} if old.get(row) != new.get(row)):
                    for side, rows in (("before", old), ("state", new)):
                        found[side].update({f"{app}.{row}": rows[row]} if row in rows else {})
        return found

    def _connections(self) -> dict[str, Any]:
        models = self._world.models
        return {app: models[app].SQLModel.db.connection for app in models.keys() if app != "api_docs"}  # noqa: SIM118


def _rows(connection: Any) -> dict[str, Any]:
    rows = {}
    for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if "_fts" not in table and not table.startswith("sqlite_"):
            cursor = connection.execute(f'SELECT rowid, * FROM "{table}"')
            names = [column[0] for column in cursor.description[1:]]
            rows.update({f"{table}.{row[0]}": dict(zip(names, row[1:])) for row in cursor})
    return rows


def _engine(config: dict[str, Any]) -> Callable[..., Any]:
    """AppWorld writes its outputs beside its data, so it gets a root of its own with a link to the data."""
    root = tempfile.mkdtemp()
    os.symlink(config["data"], os.path.join(root, "data"))
    os.environ.update(APPWORLD_ROOT=root, APPWORLD_CACHE=root, IPYTHONDIR=root)
    world = importlib.import_module("appworld").AppWorld
    # Imported now, the apps are ready in every process that is forked for a mutant or a witness.
    for app in sys.modules["appworld.apps"].get_all_apps():
        importlib.import_module(f"appworld.apps.{app}.apis")

    def new_world(task: str, **options: Any) -> Any:
        sys.dont_write_bytecode = True  # The evaluator imports a file from the user's data.
        return world(task, experiment_name="v4v", raise_on_failure=False, **options)

    return new_world
