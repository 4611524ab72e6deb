"""Where a warm process runs: under bubblewrap, in a Docker container, or with no sandbox."""

from __future__ import annotations

import contextlib
import os
import platform
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any, Protocol

from v4v.errors import UnfinishedError
from v4v.isolation import seccomp
from v4v.isolation.docker import Engine
from v4v.scoring.sandbox import view
from v4v.scoring.sandbox.protocol import Limits

_BOOT = "import sys; sys.path.insert(0, sys.argv[1]); from inside.server import main; main()"
#: Symbols are then looked up once, and not again in every fork. The warm process unsets it.
_WARM = {"LD_BIND_NOW": "1"}


class Host(Protocol):
    """A warm process that has been started, and the stream to it."""

    #: What the process needs to know of its surroundings.
    settings: dict[str, Any]

    def send(self, data: bytes, timeout: float) -> None: ...

    def receive(self, timeout: float) -> bytes:
        """Some bytes. Raises EOFError or OSError if none will come."""

    def cancel(self) -> None:
        """End the stream, and with it the running case and the process. Any thread may call this."""

    def close(self) -> bytes:
        """Wait until nothing is left of the process. Returns the end of its standard error."""


class Local:
    """`prefix` is the bubblewrap command, or None for no sandbox."""

    def __init__(self, prefix: Sequence[str] | None) -> None:
        environment = view.ENVIRONMENT | _WARM
        self._scratch = None if prefix else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        if self._scratch:
            environment["PATH"] = os.environ.get("PATH", os.defpath)
            self.settings = {"isolated": False, "root": os.path.realpath(f"{self._scratch.name}/case")}
        else:
            self.settings = _isolated(platform.machine())
        package = "/v4v" if prefix else str(view.INSIDE.parent)
        self._socket, theirs = socket.socketpair()
        with theirs:
            theirs.setblocking(True)
            try:
                self._process = subprocess.Popen(
                    [*(prefix or ()), view.PYTHON, "-c", _BOOT, package],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    env=environment,
                    cwd="/",
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise UnfinishedError(f"Cannot start the sandbox: {error}.") from error

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        if data := self._socket.recv(1 << 16):
            return data
        raise EOFError

    def cancel(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> bytes:
        self.cancel()
        said = b""
        if self._process.returncode is None:
            try:
                said = self._process.communicate(timeout=5)[1]
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._socket.close()
        if self._scratch:
            self._scratch.cleanup()
        return said


class Contained:
    """The container stands where bubblewrap does: each case still gets namespaces of its own within it."""

    def __init__(self, engine: Engine, image: str, limits: Limits) -> None:
        self.settings = _isolated(engine.processor) | {"devices": view.DEVICES, "links": view.DEVICE_LINKS}
        files = {f"/v4v/inside/{path.name}": (path.read_bytes(), 0o644) for path in view.INSIDE.glob("*.py")}
        self._container = engine.start(
            image,
            ("python3", "-c", _BOOT, "/v4v"),
            # A backstop, well above the limits that the warden holds each case to.
            memory=2 * limits.memory + limits.scratch + (256 << 20),
            processes=2 * limits.processes + 16,
            environment={name: value for name, value in view.ENVIRONMENT.items() if name != "PATH"} | _WARM,
            files=files,
            user="0:0",
            # Docker allows namespaces only with the first. All are given up before any verifier is read.
            capabilities=view.CAPABILITIES,
        )

    def send(self, data: bytes, timeout: float) -> None:
        self._container.stream.send(data, timeout)

    def receive(self, timeout: float) -> bytes:
        return self._container.stream.receive(timeout)

    def cancel(self) -> None:
        self._container.stream.interrupt()

    def close(self) -> bytes:
        self._container.close()
        return self._container.stream.errors


def _isolated(processor: str) -> dict[str, Any]:
    return {"isolated": True, "root": "/case", "seccomp": seccomp.build(processor)}
