"""The public side of an AppWorld task, for submitted verifiers. The code that they send runs in a sandbox."""

from __future__ import annotations

import contextlib
import json
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import Unavailable, UnfinishedError
from v4v.isolation import bubblewrap
from v4v.model import Task
from v4v.runtime.service import Service
from v4v.storage.locations import PACKAGE

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/lib", "/lib64", "/etc/ld.so.cache")
_WHERE = (
    "import json, os, sys; places = [sys.executable, sys.base_prefix + '/lib', *filter(None, sys.path)];"
    "print(json.dumps([os.path.realpath(place) for place in places]))"
)
_CHILD = PACKAGE / "runtime" / "child"
_SECONDS = 120


class World:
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
def opened(task: Task, python: Path, shim: Path, data: Path) -> Iterator[World]:
    if problem := bubblewrap.problem():
        raise Unavailable(f"AppWorld runs a verifier's code only in a sandbox, and {problem}")
    with tempfile.TemporaryDirectory(prefix="v4v-") as scratch:
        launcher = Path(scratch, "python")
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(confined(task, python, shim, data))} "$@"\n')
        launcher.chmod(0o700)
        with Service(launcher, shim, {"data": str(data)}, timeout=_SECONDS) as service:
            yield World(task, service)


def confined(task: Task, python: Path, shim: Path, data: Path) -> list[str]:
    """A command that starts the interpreter with no network, and with no ground truth in sight."""
    own = data / "tasks" / task.key["name"]
    shown = [_CHILD, shim, data / "base_dbs", data / "api_docs", own / "specs.json", own / "dbs"]
    said = subprocess.run([python, "-E", "-c", _WHERE], capture_output=True, text=True, cwd="/", check=True)
    program, libraries, *packages = json.loads(said.stdout.splitlines()[-1])
    words = ["bwrap", "--unshare-all", "--cap-drop", "ALL", "--new-session", "--clearenv"]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", "/tmp"]
    for place in (*_SYSTEM, libraries, program, *packages, *map(str, shown)):
        words += ["--ro-bind-try", place, place]
    variables = {"PYTHONPATH": ":".join(packages), "PYTHONHASHSEED": "0", "HOME": "/tmp", "TZ": "UTC"}
    return [*words, *(word for pair in variables.items() for word in ("--setenv", *pair)), program]
