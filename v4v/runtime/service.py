"""Asking a shim, in its source's environment, for something other than a verdict."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from v4v.errors import UnfinishedError
from v4v.runtime.verifier import Conditions

_CHILD = Path(__file__).with_name("child")
_BOOT = """
import sys, types
sys.path[:] = [entry for entry in sys.path if entry]
package = sys.modules["_v4v"] = types.ModuleType("_v4v")
package.__path__ = [sys.argv[1]]
from _v4v.serving import main
main()
"""


class Service:
    """A process that answers JSON with JSON, and ends when V4V does, however V4V ends.

    The shim imports nothing from `v4v`. Its `serve(config)` returns `answer(request) -> reply`.
    The process starts at the first `ask` and ends with the outermost `with` block, so a source can keep
    one `Service` as an attribute and return it from `building`. A pickled copy has no process.
    """

    def __init__(
        self,
        python: Path,
        shim: Path,
        config: Mapping[str, Any] | None = None,
        *,
        conditions: Conditions | None = None,
        timeout: float = 300.0,
    ) -> None:
        self._python, self._shim, self._config = python, shim, dict(config or {})
        self._conditions, self._timeout = conditions or Conditions(), timeout
        self._depth = 0
        self._resources: contextlib.ExitStack | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = ("_python", "_shim", "_config", "_conditions", "_timeout")
        return {**{name: vars(self)[name] for name in kept}, "_depth": 0, "_resources": None}

    def __enter__(self) -> Service:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self.close()

    def ask(self, request: Any) -> Any:
        """The shim's reply. If it raises, dies or hangs, the job is unfinished."""
        with self:
            if self._resources is None:
                self._start()
            return self._exchange(request)

    def close(self) -> None:
        resources, self._resources = self._resources, None
        if resources:
            resources.close()

    def _start(self) -> None:
        self._resources = resources = contextlib.ExitStack()
        try:
            self._spawn(resources)
            self._exchange({"shim": str(self._shim), "config": self._config, "date": self._conditions.date})
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise UnfinishedError(f"Cannot start {self._python}: {error.strerror}.") from error
            raise

    def _spawn(self, resources: contextlib.ExitStack) -> None:
        scratch = tempfile.mkdtemp(prefix="v4v-")
        lifeline, held = os.pipe()
        resources.callback(os.close, held)
        resources.callback(shutil.rmtree, scratch, ignore_errors=True)
        self._channel, theirs = socket.socketpair()
        resources.enter_context(self._channel).settimeout(self._timeout)
        self._replies = resources.enter_context(self._channel.makefile("rb"))
        environment = {
            **os.environ,
            "PYTHONHASHSEED": str(self._conditions.hash_seed),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            "TZ": self._conditions.time_zone,
            "TMPDIR": scratch,
            "V4V_SCRATCH": scratch,
        }
        shared = [theirs.fileno(), lifeline]
        with theirs, open(lifeline):
            child = subprocess.Popen(
                [str(self._python), "-c", _BOOT, str(_CHILD), *map(str, shared)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=shared,
                env=environment,
                start_new_session=True,
            )
        resources.callback(_end, child)

    def _exchange(self, request: Any) -> Any:
        text, line, fault = json.dumps(request).encode(), b"", "its process died"
        try:
            self._channel.sendall(text + b"\n")
            line = self._replies.readline()
        except TimeoutError:
            fault = f"no reply within {self._timeout:g} s"
        except OSError:
            pass
        finally:
            # A late reply would be taken for the next one.
            if not line.endswith(b"\n"):
                self.close()
        done, reply = json.loads(line) if line.endswith(b"\n") else (False, fault)
        if not done:
            raise UnfinishedError(f"{self._shim.parent.name} cannot be run in {self._python}: {reply}")
        return reply


def _end(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
