"""A worker process, seen from V4V. A case that hangs or kills it costs only that case."""

from __future__ import annotations

import contextlib
import fcntl
import json
import logging
import os
import pickle
import select
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from v4v.errors import UnfinishedError
from v4v.isolation.policy import Policy, Scratch
from v4v.model import Case, Decision, Task
from v4v.runtime.launcher import Child, launch
from v4v.runtime.verifier import Conditions, Verifier

_log = logging.getLogger(__name__)

#: The result lines that have no detail. `child/worker.py` describes them.
_SHORT_LINES: dict[bytes, Decision | None] = {
    b"P": Decision("PASS"),
    b"F": Decision("FAIL"),
    b"C": Decision("FAIL", caught=True),
    b"X": Decision(None, "crashed"),
    b"-": None,
}
_END = b"."
#: Importing a verifier may take this long, whatever the limit for one case.
_LOAD_SECONDS = 300.0
#: A killed fork is reported within this time, unless the worker itself hangs.
_KILL_SECONDS = 5.0
#: Tracing slows a case down by up to this much.
_TRACING_SLOWDOWN = 10
#: A mutant is given up after it has hung on this many cases.
_MOST_TIME_OUTS = 3
_STDERR_BYTES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Mode:
    """How a worker is to decide a batch of cases."""

    #: Decide in a fork, so that the worker keeps no trace of the cases.
    fork: bool = False
    #: Have the shim do without its caches.
    plain: bool = False
    #: A mutant's files: their text, by real path.
    sources: Mapping[str, str] | None = None
    #: Once a verdict is not the expected one, leave out the rest of that task, or of all tasks.
    until_changed: Literal["task", "all"] | None = None
    #: The real paths of files. Each decision's detail then says which of their lines ran.
    trace: Sequence[str] | None = None
    #: The most turns that a mutant's loops may take in one case.
    steps: int | None = None
    #: A time limit for one case, if it is to be lower than the process's own.
    seconds: float | None = None


_DEFAULT_MODE = Mode()


class _Reply(NamedTuple):
    lines: list[bytes]
    #: What became of the case after the last line, if the results stop short.
    interruption: Decision


class Process:
    """It starts when first asked, and again after a death. Close it when done."""

    def __init__(
        self, verifier: Verifier, conditions: Conditions, timeout: float, *, sandboxed: bool = False
    ) -> None:
        self._verifier = verifier
        self._conditions = conditions
        self._timeout = timeout
        self._sandboxed = sandboxed
        self._child: Child | None = None
        self._resources = contextlib.ExitStack()

    def decide(
        self,
        tasks: Mapping[str, Task],
        cases: Sequence[Case],
        mode: Mode = _DEFAULT_MODE,
        expected: Sequence[str] = (),
    ) -> list[Decision | None]:
        """A decision for each case, or None where `mode.until_changed` left the case out."""
        time_limit = min(mode.seconds or self._timeout, self._timeout)
        if mode.trace:
            time_limit *= _TRACING_SLOWDOWN
        initials = "".join([verdict[0] for verdict in expected]).encode().ljust(len(cases))
        decisions: list[Decision | None] = []
        timed_out = 0
        while (done := len(decisions)) < len(cases):
            if self._child is None:
                self.start()
            request = {**vars(mode), **self._share(tasks, cases[done:]), "expected": initials[done:]}
            lines, interruption = self._exchange(request, time_limit, forked=mode.fork)
            decisions += [
                _SHORT_LINES[line] if line in _SHORT_LINES else _parse(line) for line in lines if line != _END
            ]
            if lines[-1:] == [_END] or len(decisions) == len(cases):
                break
            lost = cases[len(decisions)]
            _log.debug("Case %s of %s got no decision: %s", lost.id, lost.task, interruption.detail)
            decisions.append(interruption)
            if interruption.cause == "timed_out":
                timed_out += 1
            if mode.until_changed == "all" and timed_out == _MOST_TIME_OUTS:
                break
        return decisions + [None] * (len(cases) - len(decisions))

    def close(self) -> None:
        self._child = None
        self._resources.close()

    def start(self) -> None:
        try:
            self._spawn()
        except BaseException:
            self.close()
            raise
        self._sent_tasks: set[str] = set()
        #: The number of each case that was sent, by its task, payload and private data.
        self._sent_cases: dict[tuple[str, str, str], int] = {}
        verifier = self._verifier
        settings = {
            "shim": str(verifier.shim),
            "config": {**verifier.settings, **verifier.paths, **verifier.hints},
            "imported": verifier.imported,
            "shortcuts": verifier.shortcuts,
            "code": [os.path.realpath(path) for path in verifier.code.values()],
            "date": self._conditions.date,
        }
        # A copy, since the file is closed along with a worker that fails.
        with open(os.dup(self._stderr.fileno()), "rb") as stderr:
            lines, interruption = self._exchange(settings, max(self._timeout, _LOAD_SECONDS))
            if self._child is None:
                stderr.seek(0)
                last = stderr.read(_STDERR_BYTES).decode(errors="replace").strip().rpartition("\n")[2]
                reason = _parse(lines[0]).detail if lines else f"{interruption.detail}; {last}".rstrip("; ")
                raise verifier.load_error(f"The verifier does not load in {verifier.python}: {reason}")
        self._note = _parse(lines[0]).detail

    def note(self) -> str:
        """What the shim says of how it calls the verifier."""
        if self._child is None:
            self.start()
        return self._note

    def _spawn(self) -> None:
        self._requests = self._shared_file()
        self._results = self._shared_file()
        self._stderr = self._shared_file()
        child = launch(
            self._verifier.python,
            "worker",
            self._conditions,
            descriptors=[self._requests.fileno(), self._results.fileno()],
            stderr=self._stderr.fileno(),
            sandbox=_mutant_policy(self._verifier) if self._sandboxed else None,
        )
        self._child = self._resources.enter_context(child)
        self._channel = self._child.channel

    def _shared_file(self) -> IO[bytes]:
        try:
            file = self._resources.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
        except OSError as error:
            raise UnfinishedError(f"Cannot write a temporary file: {error.strerror}.") from error
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)  # So that truncating it also rewinds its writer.
        return file

    def _share(self, tasks: Mapping[str, Task], cases: Sequence[Case]) -> dict[str, Any]:
        """The tasks and cases that the worker lacks, and the number of each case to run."""
        numbers = self._sent_cases
        sent_before = len(numbers)
        run = [numbers.setdefault((case.task, case.payload, case.private), len(numbers)) for case in cases]
        new_cases = list(numbers)[sent_before:] if len(numbers) > sent_before else []
        new_tasks = {task for task, _, _ in new_cases} - self._sent_tasks
        self._sent_tasks |= new_tasks
        texts = {
            name: json.dumps({"id": name, "spec": tasks[name].spec, "key": tasks[name].key})
            for name in new_tasks
        }
        return {"tasks": texts, "cases": new_cases, "run": run}

    def _exchange(self, request: dict[str, Any], time_limit: float, *, forked: bool = False) -> _Reply:
        """Have the worker serve a request. One that dies or hangs is closed."""
        assert self._child
        process = self._child.process
        self._write(request)
        exit_line, late = b"", False
        with contextlib.suppress(ConnectionError):
            self._channel.send(b"r")
            responded = self._wait(time_limit)
            late = not responded
            if late and forked:
                self._channel.send(b"k")
                responded = self._wait(_KILL_SECONDS)
            if responded and self._readable(0):
                exit_line = self._channel.recv(64)
        results = self._results.fileno()
        lines = os.pread(results, os.fstat(results).st_size, 0).split(b"\n")[:-1]
        if exit_line != b"0\n" and not os.fstatvfs(results).f_bavail:
            raise UnfinishedError(f"No space left in {tempfile.gettempdir()}. Free some, or set TMPDIR.")
        if not exit_line:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0 if late else 1)  # For its own exit code, before it is killed.
            self.close()
        if late:
            return _Reply(lines, Decision(None, "timed_out", f"no verdict within {time_limit:g} s"))
        code = int(exit_line) if exit_line else process.returncode
        ending = f"exit code {code}" if code >= 0 else f"signal {-code}"
        return _Reply(lines, Decision(None, "crashed", f"ProcessDied: {ending}"))

    def _write(self, request: dict[str, Any]) -> None:
        try:
            for file in (self._requests, self._results, self._stderr):
                file.truncate(0)
            with open(self._requests.fileno(), "ab", closefd=False) as requests:
                pickle.dump(request, requests, protocol=4)
        except OSError as error:
            raise UnfinishedError(f"Cannot write a temporary file: {error.strerror}.") from error

    def _wait(self, time_limit: float) -> bool:
        """Whether the worker answered or died before one case had taken `time_limit` seconds."""
        assert self._child
        size, last_progress = 0, time.monotonic()
        while not self._readable(min(time_limit / 10, 0.2)) and self._child.process.poll() is None:
            self._stderr.truncate(min(os.fstat(self._stderr.fileno()).st_size, _STDERR_BYTES))
            new_size = os.fstat(self._results.fileno()).st_size
            if new_size != size:
                size, last_progress = new_size, time.monotonic()
            elif time.monotonic() - last_progress > time_limit:
                return False
        return True

    def _readable(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        return bool(poller.poll(seconds * 1000))


def _mutant_policy(verifier: Verifier) -> Policy:
    """A mutant reads and calls what the reference does, but has no network and can change no file."""
    return Policy(
        whole_machine=True,
        shown=[Path.cwd(), *verifier.places()],
        scratch=[Scratch("/tmp"), Scratch("/dev/shm")],
        standard_devices=True,
        filter_system_calls=False,
        variables=os.environ,
        working_folder=None,
        hostname=None,
    )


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
