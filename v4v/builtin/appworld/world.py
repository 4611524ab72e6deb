"""The public side of an AppWorld task, for submitted verifiers. The code that they send runs in a sandbox."""

from __future__ import annotations

import contextlib
import json
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import Unavailable, UnfinishedError
from v4v.isolation import bubblewrap
from v4v.isolation.policy import Policy, Scratch
from v4v.model import Task
from v4v.runtime.service import Service

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/lib", "/lib64", "/etc/ld.so.cache")
#: Prints where an interpreter's files are.
_WHERE = """
import json, os, sys
print(json.dumps({
    "program": os.path.realpath(sys.executable),
    "libraries": os.path.realpath(sys.base_prefix + "/lib"),
    "packages": [os.path.realpath(folder) for folder in sys.path if folder],
}))
"""
_SECONDS = 120


class AppWorldEnvironment:
    """Changes last until `reset`."""

    runs_per_candidate = 10

    def __init__(self, task: Task, service: Service) -> None:
        self._task, self._service = task, service
        self._fresh: dict[str, Any] | None = None
        self._used = True

    def inspect(self, what: str | None) -> dict[str, Any]:
        spec = self._task.spec
        if what is None:
            return {
                "task_id": self._task.id,
                "instruction": spec["problem_statement"],
                "supervisor": spec["context"],
                "allowed_apps": spec["allowed_apps"],
            }
        if what == "state":
            return self._ask({"op": "fingerprint"}, "fingerprint")
        views = {
            "apis": {"api_docs": spec["api_docs_summary"]},
            "execution": {"api_usage": spec["api_usage"]},
        }
        return views.get(str(what), {"error": "inspect takes nothing, state, apis or execution"})

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        form = "code" if "code" in payload else "solution"
        if not isinstance(payload.get(form), str):
            return {"error": "the payload needs Python source under code or solution"}
        reply = self._ask({"op": form, "source": payload[form]})
        self._used = True
        return reply

    def reset(self) -> dict[str, Any]:
        if self._used or self._fresh is None:
            self._service.ask({"op": "reset", "task": self._task.key["name"]})
            self._fresh, self._used = {"state_hash": self._service.ask({"op": "fingerprint"})}, False
        return self._fresh

    def _ask(self, request: Mapping[str, Any], name: str | None = None) -> dict[str, Any]:
        if self._fresh is None:
            self.reset()
        try:
            reply = self._service.ask(request)
        except UnfinishedError:
            # The code that was sent is to blame, and not the machine.
            self._service.close()
            self._fresh = None
            return {"error": "the code broke the world or did not end; the world starts anew"}
        return {name: reply} if name else dict(reply)


@contextlib.contextmanager
def opened(task: Task, python: Path, shim: Path, data: Path) -> Iterator[AppWorldEnvironment]:
    if problem := bubblewrap.problem():
        raise Unavailable(f"AppWorld runs a verifier's code only in a sandbox, and {problem}")
    program, policy = confined(task, python, shim, data)
    with Service(program, shim, {"data": str(data)}, timeout=_SECONDS, sandbox=policy) as service:
        yield AppWorldEnvironment(task, service)


def confined(task: Task, python: Path, shim: Path, data: Path) -> tuple[Path, Policy]:
    """The real interpreter behind `python`, and a sandbox for it with no ground truth in sight."""
    done = subprocess.run([python, "-E", "-c", _WHERE], capture_output=True, text=True, cwd="/", check=True)
    found = json.loads(done.stdout.splitlines()[-1])
    interpreter = [found["program"], found["libraries"], *found["packages"]]
    own = data / "tasks" / task.key["name"]
    public_data = [data / "base_dbs", data / "api_docs", own / "specs.json", own / "dbs"]
    policy = Policy(
        shown=[*map(Path, _SYSTEM), *map(Path, interpreter), shim, *public_data],
        scratch=[Scratch("/tmp"), Scratch("/dev/shm")],
        standard_devices=True,
        variables={"PYTHONPATH": ":".join(found["packages"]), "HOME": "/tmp"},
        working_folder="/tmp",
    )
    return Path(found["program"]), policy
