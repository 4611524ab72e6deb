"""A worker process, seen from V4V. A case that hangs or kills it costs only that case."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pickle
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.errors import UnfinishedError
from v4v.isolation import bubblewrap
from v4v.model import Case, Decision, Task
from v4v.runtime.verifier import Conditions, Verifier
from v4v.storage.locations import cache_folder

_CHILD = Path(__file__).with_name("child")
# The package is loaded under a name of its own, so that none of its files can shadow one of the user's.
_BOOT = """
import sys, types
sys.path[:] = [entry for entry in sys.path if entry]
package = sys.modules["_v4v"] = types.ModuleType("_v4v")
package.__path__ = [sys.argv[1]]
from _v4v.worker import main
main()
"""
_PLAIN: dict[bytes, Decision | None] = {
    b"P": Decision("PASS"),
    b"F": Decision("FAIL"),
    b"C": Decision("FAIL", caught=True),
    b"X": Decision(None, "crashed"),
    b"-": None,
}
#: Importing a verifier may take this long, whatever the limit for one case.
_LOAD_SECONDS = 300.0
#: Tracing slows a case down by up to this much.
_TRACING = 10
#: A mutant is given up after it has hung on this many cases.
_LATE_CASES = 3


class Process:
    """It starts when first asked, and again after a death. Close it when done."""

    def __init__(
        self, verifier: Verifier, conditions: Conditions, timeout: float, *, sandboxed: bool = False
    ) -> None:
        self._verifier, self._conditions, self._timeout = verifier, conditions, timeout
        self._sandboxed = sandboxed
        self._child: subprocess.Popen[bytes] | None = None
        self._resources = contextlib.ExitStack()

    def decide(
        self, tasks: Mapping[str, Task], cases: Sequence[Case], expected: str = "", **how: Any
    ) -> list[Decision | None]:
        """A decision per case; None where `until_changed` made it needless. See `Worker.serve` for `how`."""
        how = {"fork": False, "sources": None, "until_changed": None, "trace": None, "steps": None, **how}
        patience, late = min(how.pop("seconds", None) or self._timeout, self._timeout), 0
        letters = expected.encode().ljust(len(cases))
        decisions: list[Decision | None] = []
        while (done := len(decisions)) < len(cases):
            if self._child is None:
                self.start()
            request = {**self._share(tasks, cases[done:]), "expected": letters[done:], **how}
            lines, loss = self._exchange(request, patience * (_TRACING if how["trace"] else 1))
            finished = lines[-1:] == [b"."]
            decisions += [_PLAIN[line] if line in _PLAIN else _parse(line) for line in lines if line != b"."]
            if finished:
                decisions += [None] * (len(cases) - len(decisions))
            elif len(decisions) < len(cases):
                decisions.append(loss)
                late += loss.cause == "timed_out"
                if how["until_changed"] == "all" and late == _LATE_CASES:
                    decisions += [None] * (len(cases) - len(decisions))
        return decisions

    def close(self) -> None:
        if self._child is not None:
            with contextlib.suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._child = None
        self._resources.close()

    def start(self) -> None:
        try:
            self._spawn()
        except OSError as error:
            self.close()
            raise UnfinishedError(f"Cannot start {self._verifier.python}: {error.strerror}.") from error
        self._tasks: set[str] = set()
        self._cases: dict[tuple[str, str, str], int] = {}
        verifier = self._verifier
        settings = {
            "shim": str(verifier.shim),
            "config": {**verifier.settings, **verifier.paths, **verifier.hints},
            "imported": verifier.imported,
            "code": [os.path.realpath(path) for path in verifier.code.values()],
            "date": self._conditions.date,
        }
        said = os.dup(self._stderr.fileno())
        with open(said, "rb") as stderr:
            lines, loss = self._exchange(settings, max(self._timeout, _LOAD_SECONDS))
            if self._child is None:
                stderr.seek(0)
                last = stderr.read(1 << 16).decode(errors="replace").strip().rpartition("\n")[2]
                reason = _parse(lines[0]).detail if lines else f"{loss.detail}; {last}".rstrip("; ")
                raise verifier.load_error(f"The verifier does not load in {verifier.python}: {reason}")
        self._note = _parse(lines[0]).detail

    def note(self) -> str:
        """What the shim says of how it calls the verifier."""
        if self._child is None:
            self.start()
        return self._note

    def _spawn(self) -> None:
        keep = self._resources.enter_context
        scratch = tempfile.mkdtemp(prefix="v4v-")
        lifeline, held = os.pipe()
        self._resources.callback(os.close, held)
        self._resources.callback(shutil.rmtree, scratch, ignore_errors=True)
        self._requests, self._results, self._stderr = (
            keep(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
            for _ in range(3)
        )
        for file in (self._requests, self._results, self._stderr):
            fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)  # So that truncating one also rewinds its writer.
        self._channel, theirs = socket.socketpair()
        keep(self._channel)
        shared = [theirs.fileno(), self._requests.fileno(), self._results.fileno(), lifeline]
        verifier = self._verifier
        prefix = bubblewrap.read_only([_CHILD, Path.cwd(), *verifier.places()]) if self._sandboxed else []
        environment = {
            **os.environ,
            "PYTHONHASHSEED": str(self._conditions.hash_seed),
            # Only an environment that V4V built is V4V's to write in.
            "PYTHONDONTWRITEBYTECODE": "" if verifier.python.is_relative_to(cache_folder()) else "1",
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            "TZ": self._conditions.time_zone,
            "TMPDIR": scratch,
            "V4V_SCRATCH": scratch,
        }
        with theirs, open(lifeline):
            self._child = subprocess.Popen(
                [*prefix, str(verifier.python), "-c", _BOOT, str(_CHILD), *map(str, shared)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                pass_fds=shared,
                env=environment,
                start_new_session=True,
            )

    def _share(self, tasks: Mapping[str, Task], cases: Sequence[Case]) -> dict[str, Any]:
        """Tasks and cases are sent once; later requests name them by number."""
        known, before = self._cases, len(self._cases)
        run = [known.setdefault((case.task, case.payload, case.private), len(known)) for case in cases]
        fresh = list(known)[before:] if len(known) > before else []
        names = {name for name, _, _ in fresh} - self._tasks
        self._tasks |= names
        texts = {n: json.dumps({"id": n, "spec": tasks[n].spec, "key": tasks[n].key}) for n in names}
        return {"tasks": texts, "cases": fresh, "run": run}

    def _exchange(self, request: dict[str, Any], patience: float) -> tuple[list[bytes], Decision]:
        """The result lines, and what became of the case after the last of them."""
        try:
            for file in (self._requests, self._results, self._stderr):
                file.truncate(0)
            with open(self._requests.fileno(), "ab", closefd=False) as requests:
                pickle.dump(request, requests, protocol=4)
        except OSError as error:
            raise UnfinishedError(f"Cannot write a temporary file: {error.strerror}.") from error
        assert self._child
        reply, late = b"", False
        with contextlib.suppress(ConnectionError):
            self._channel.send(b"r")
            late = not self._wait(patience)
            if late and request.get("fork"):
                self._channel.send(b"k")
            if not late or (request.get("fork") and self._wait(5)):
                reply = self._channel.recv(64) if self._readable(0) else b""
        results = self._results.fileno()
        lines = os.pread(results, os.fstat(results).st_size, 0).split(b"\n")[:-1]
        child = self._child
        if reply != b"0\n" and not os.fstatvfs(results).f_bavail:
            raise UnfinishedError(f"No space left in {tempfile.gettempdir()}. Free some, or set TMPDIR.")
        if not reply:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0 if late else 1)
            self.close()
        if late:
            return lines, Decision(None, "timed_out", f"no verdict within {patience:g} s")
        code = int(reply) if reply else child.returncode
        how = f"exit code {code}" if code >= 0 else f"signal {-code}"
        return lines, Decision(None, "crashed", f"ProcessDied: {how}")

    def _wait(self, patience: float) -> bool:
        """Whether the worker answered or died before one case had taken `patience` seconds."""
        assert self._child
        size, since = 0, time.monotonic()
        while not self._readable(min(patience / 10, 0.2)) and self._child.poll() is None:
            self._stderr.truncate(min(os.fstat(self._stderr.fileno()).st_size, 1 << 16))
            if (now := os.fstat(self._results.fileno()).st_size) != size:
                size, since = now, time.monotonic()
            elif time.monotonic() - since > patience:
                return False
        return True

    def _readable(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        return bool(poller.poll(seconds * 1000))


def _parse(line: bytes) -> Decision:
    """A shim says that the machine failed with `{"verdict": None, "cause": "unfinished", "detail": ...}`."""
    letter = line[:1]
    cause, detail = json.loads(line[1:])
    detail = detail.encode(errors="backslashreplace").decode()
    if letter == b"N" and cause == "unfinished":
        raise UnfinishedError(detail)
    if letter == b"N":
        return Decision(None, cause, detail)
    return Decision("PASS" if letter == b"P" else "FAIL", None, detail, caught=letter == b"C")
