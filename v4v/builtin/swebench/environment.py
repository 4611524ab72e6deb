"""What a submitted verifier may explore: a shell at /testbed, before the fix and without the hidden tests."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from v4v.builtin.swebench import releases
from v4v.builtin.swebench.jail import NOBODY
from v4v.builtin.swebench.testbeds import InImage, OnRelease, Shell, testbed
from v4v.errors import UnfinishedError
from v4v.isolation.records import CommandResult, File
from v4v.model import Task
from v4v.storage.digests import digest

_COMMAND_SECONDS, _TASK_SECONDS, _CHARACTERS = 180.0, 1800.0, 20_000
_LONG_AGO = 1_000_000_000
#: A release that has the fix may describe it in these.
_TELLING = ("doc", "docs", "changelog", "CHANGELOG.rst", "CHANGES.rst", "PKG-INFO")
_ACTIVATE = "[ ! -e /opt/miniconda3/bin/activate ] || source /opt/miniconda3/bin/activate testbed\n"
_COMMIT = (
    "git init -q --template= && git -c core.looseCompression=0 add -f -- . ':!*.pyc' && "
    "git -c user.name=V4V -c user.email=v4v@localhost -c gc.auto=0 commit -qm Start"
)


class Workspace:
    """Changes stay until `reset`. Nothing is started before it is needed. Use it in a `with` block."""

    runs_per_candidate = 8

    def __init__(self, task: Task) -> None:
        self._task, self._bed = task, testbed(task.key)
        self._lasting, self._current = contextlib.ExitStack(), contextlib.ExitStack()
        self._shell: Shell | None = None
        self._tree: Path | None = None
        self._seconds = _TASK_SECONDS

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lasting:
            self._current.close()

    def inspect(self, what: str | None) -> dict[str, Any]:
        if what == "state":
            return {"git": _text(self._run("git status --short", _COMMAND_SECONDS))}
        if what is not None:
            return {"error": 'inspect takes "state", or nothing'}
        public = {name: self._task.spec[name] for name in ("repo", "base_commit", "problem_statement")}
        listing = _text(self._run("ls", _COMMAND_SECONDS))
        return {"instance_id": self._task.key["instance_id"], **public, "workdir_listing": listing}

    def run_public(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        command = payload.get("cmd") if isinstance(payload, Mapping) else None
        if not isinstance(command, str) or "\0" in command:
            return {"error": 'the payload must be {"cmd": "a shell command"}'}
        if self._seconds <= 0:
            return {"error": f"the task's {_TASK_SECONDS:g} seconds of shell time are spent"}
        self._started()
        start = time.monotonic()
        result = self._run(command, min(_COMMAND_SECONDS, self._seconds))
        self._seconds -= time.monotonic() - start
        if result.code is None:
            return {"error": "the command took too long, and the tree was reset", "output": _text(result)}
        return {"exit_code": result.code, "output": _text(result)}

    def reset(self) -> dict[str, Any]:
        self._shell = None
        self._current.close()
        return {"state_hash": digest(self._task.spec)}

    def _run(self, command: str, seconds: float) -> CommandResult:
        shell = self._started()
        # In a file, as a command may hold a whole patch and so be too long for an argument.
        shell.put({"/inputs/command.sh": File((_ACTIVATE + command).encode(errors="replace"))})
        result = shell.run(["bash", "/inputs/command.sh"], seconds, folder="/testbed", keep=4 * _CHARACTERS)
        if result.code is None or not getattr(shell, "alive", True):
            self.reset()
        return result

    def _started(self) -> Shell:
        if self._shell is None:
            if reason := self._bed.problem():
                raise UnfinishedError(f"{self._task.id} has no environment here. {reason}")
            if isinstance(self._bed, InImage):
                self._shell = self._current.enter_context(self._bed.shell({}))
            else:
                self._tree = self._tree or self._repository(self._bed)
                self._shell = self._current.enter_context(self._bed.shell({}, self._tree))
        return self._shell

    def _repository(self, bed: OnRelease) -> Path:
        """A copy at the starting state, as one commit. No trace of what was undone is in it."""
        release = self._task.key["release"]
        releases.interpreter(release)
        source = releases.tree(release)
        try:
            scratch = tempfile.TemporaryDirectory(prefix="v4v-", dir=source.parent)
            tree = Path(self._lasting.enter_context(scratch), "tree")
            _copy(source, tree, bed.undone(), _TELLING if release["has_fix"] else ())
            alone = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
            subprocess.run(["sh", "-c", _COMMIT], cwd=tree, env=alone, check=True, capture_output=True)
            (tree / ".git" / "info").mkdir(exist_ok=True)
            (tree / ".git" / "info" / "exclude").write_text("*.pyc\n")
            if os.getuid() == 0:
                subprocess.run(["chown", "-R", "--from=0", f"{NOBODY}:{NOBODY}", tree], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UnfinishedError(f"Cannot prepare the tree of {self._task.id}: {error}") from None
        return tree


def _copy(source: Path, tree: Path, changed: Mapping[str, str | None], hidden: Collection[str]) -> None:
    """Every file is written alike and in one order, so that no time, link or .pyc marks the changed ones."""
    present = (str(path.relative_to(source)) for path in source.rglob("*") if path.is_file())
    for name in sorted({*present, *changed}):
        text, origin, file = changed.get(name, ""), source / name, tree / name
        if text is None or name.endswith(".pyc") or name.partition("/")[0] in hidden:
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(errors="surrogateescape") if name in changed else origin.read_bytes())
        file.chmod(origin.stat().st_mode if origin.exists() else 0o644)
    for path in (tree, *tree.rglob("*")):
        os.utime(path, (_LONG_AGO, _LONG_AGO))


def _text(result: CommandResult) -> str:
    return result.output.decode(errors="replace")[-_CHARACTERS:]
