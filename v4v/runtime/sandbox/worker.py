"""One warm process, seen from outside: it takes a case at a time and says how the run ended."""

from __future__ import annotations

import contextlib
import dataclasses
import marshal
import os
import platform
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.runtime.sandbox import seccomp, view
from v4v.runtime.sandbox.inside import wire
from v4v.runtime.sandbox.protocol import Limits, Program, Run

_BOOT = "import sys; sys.path.insert(0, sys.argv[1]); from inside.server import main; main()"
#: How long after a case's own deadline a silent sandbox counts as broken.
_GRACE = 60.0

# Run like any verifier, so that untrusted source is never parsed outside the sandbox.
_COMPILE = """
import marshal, os, sys
with open(sys.argv[0], "rb") as source, open(sys.argv[-1], "wb") as output:
    marshal.dump(compile(source.read(), os.path.abspath(sys.argv[0]), "exec", dont_inherit=True), output)
"""
_COMPILER = marshal.dumps(compile(_COMPILE, "compiler", "exec", dont_inherit=True))


class Worker:
    """`prefix` is the bubblewrap command, or None for no sandbox. One thread at a time may run cases."""

    def __init__(self, prefix: Sequence[str] | None, limits: Limits) -> None:
        self._limits = limits
        self._compiled: tuple[Program, bytes | None] | None = None
        self._scratch = None if prefix else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._settings = {
            "isolated": bool(prefix),
            "seccomp": seccomp.build(platform.machine()) if prefix else b"",
            "root": os.path.realpath(f"{self._scratch.name}/case") if self._scratch else "/case",
            "limits": dataclasses.asdict(limits),
        }
        environment = dict(view.ENVIRONMENT)
        if not prefix:
            environment["PATH"] = os.environ.get("PATH", os.defpath)
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(True)
        with theirs:
            self._process = subprocess.Popen(
                [*(prefix or ()), view.PYTHON, "-c", _BOOT, "/v4v" if prefix else str(Path(__file__).parent)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        with contextlib.suppress(OSError):  # A sandbox that did not start is reported by `run`.
            wire.send(self._channel.fileno(), marshal.dumps(self._settings))

    def run(self, program: Program, spec: bytes, candidate: bytes) -> Run:
        if self._compiled is None or self._compiled[0] != program:
            self._compiled = program, self._compile(program)
        inputs = {"task_spec.public.json": (spec, 0o644), "candidate.json": (candidate, 0o644)}
        return self._exchange(program, inputs, self._compiled[1])

    def _compile(self, program: Program) -> bytes | None:
        """The program's script, compiled; or None if it needs a cold start."""
        if not starts_warm(program):
            return None
        run = self._exchange(program, {}, _COMPILER)
        return run.output if run.ending == "0" and len(run.output) <= self._limits.output else None

    def _exchange(self, program: Program, inputs: dict[str, tuple[bytes, int]], code: bytes | None) -> Run:
        argv = [view.PYTHON if program.argv[0] in _PYTHONS else program.argv[0], *program.argv[1:]]
        request = {"argv": argv, "files": dict(program.files), "inputs": inputs, "code": code}
        channel = self._channel.fileno()
        poller = select.poll()
        poller.register(channel, select.POLLIN)
        with contextlib.suppress(OSError, EOFError):
            wire.send(channel, marshal.dumps(request))
            if poller.poll((self._limits.wall + _GRACE) * 1000):
                run = Run(wire.receive(channel).decode(), wire.receive(channel), wire.receive(channel))
                if run.ending != "cancelled":
                    return run
        self.cancel()
        said = self._wait().decode(errors="replace").strip().rpartition("\n")[2]
        raise UnfinishedError(f"The sandbox stopped ({said or 'it was killed, or did not answer'}).")

    def cancel(self) -> None:
        """End the running case and the warm process. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cancel()
        self._wait()
        self._channel.close()
        if self._scratch:
            self._scratch.cleanup()

    def _wait(self) -> bytes:
        if self._process.returncode is not None:
            return b""
        try:
            return self._process.communicate(timeout=5)[1]
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
            return b""


_PYTHONS = ("python", "python3")


def starts_warm(program: Program) -> bool:
    """Whether it is a plain `python3 script.py`, with no file that would shadow a module already loaded."""
    if program.argv[0] not in _PYTHONS or len(program.argv) < 2:
        return False
    script = program.argv[1]
    if script not in program.files or not script.endswith(".py") or script.startswith("-"):
        return False
    folder = script[: script.rfind("/") + 1]
    beside = [path.removeprefix(folder) for path in program.files if path.startswith(folder)]
    names = {path.partition("/")[0].partition(".")[0] for path in beside}
    return names.isdisjoint(sys.stdlib_module_names)
