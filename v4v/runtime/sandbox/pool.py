"""A sandbox with a warm process for each job: a verifier and a batch of cases in, decisions out."""

from __future__ import annotations

import platform
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from v4v.errors import InputError, UnfinishedError
from v4v.model import Decision
from v4v.runtime import bubblewrap
from v4v.runtime.sandbox import protocol, seccomp, view
from v4v.runtime.sandbox.protocol import Limits, Program
from v4v.runtime.sandbox.worker import Worker

KINDS = ("auto", "bwrap", "docker", "none")
_WAY_OUT = "If you trust the verifiers as you would your own code, pass --sandbox none."
# A cold start, which shows that the sandbox's user can read the interpreter and its library.
_TRIAL = Program(("python3", "-c", "import json"), {"empty": (b"", 0o644)})


class Sandbox:
    """Use it in a `with` block, and call `decide` from the threads of `executor`.

    Leaving the block ends every process that it started, running or not.
    """

    def __init__(self, kind: str, limits: Limits, jobs: int, hidden: Iterable[Path] = ()) -> None:
        self.kind = _choose(kind)
        self.limits = limits
        self.executor = ThreadPoolExecutor(jobs)
        self._prefix = view.command(hidden) if self.kind == "bwrap" else None
        self._local = threading.local()
        self._lock = threading.Lock()
        self._workers: list[Worker] = []
        self._closed = False

    def __enter__(self) -> Sandbox:
        if self._prefix:
            _try_out(self._prefix)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        self.executor.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.cancel()
        self.executor.shutdown()
        for worker in self._workers:
            worker.close()

    def decide(self, program: Program, spec: bytes, candidates: Sequence[bytes]) -> list[Decision]:
        """A decision for each candidate, each from a run of its own."""
        if not hasattr(self._local, "worker"):
            with self._lock:
                if self._closed:
                    raise UnfinishedError("The sandbox is closed.")
                self._local.worker = _start(self._prefix, self.limits)
                self._workers.append(self._local.worker)
        worker: Worker = self._local.worker
        return [protocol.decision(worker.run(program, spec, each), self.limits) for each in candidates]


def _choose(kind: str) -> str:
    if kind not in KINDS:
        raise InputError(f"There is no sandbox named {kind!r}. Choose from {', '.join(KINDS)}.")
    if kind == "docker":
        raise InputError(
            f"The Docker sandbox is not available yet. On Linux, use --sandbox bwrap. {_WAY_OUT}"
        )
    if kind == "none":
        return kind
    if problem := bubblewrap.problem():
        raise UnfinishedError(f"Submitted verifiers run only in a sandbox, and {problem}. {_WAY_OUT}")
    if platform.machine() not in seccomp.PROCESSORS:
        raise UnfinishedError(f"The sandbox needs an x86-64 or ARM64 processor. {_WAY_OUT}")
    return "bwrap"


def _start(prefix: Sequence[str] | None, limits: Limits) -> Worker:
    try:
        return Worker(prefix, limits)
    except OSError as error:
        raise UnfinishedError(f"Cannot start the sandbox: {error}.") from error


def _try_out(prefix: Sequence[str]) -> None:
    """A sandbox that can run nothing must not pass for verifiers that all crash."""
    worker = _start(prefix, Limits())
    try:
        run = worker.run(_TRIAL, b"", b"")
        if run.ending != "0":
            raise UnfinishedError(f"Python does not run ({protocol.decision(run, Limits()).detail}).")
    except UnfinishedError as error:
        raise UnfinishedError(
            f"{error} It needs Linux 5.14 or later, user namespaces allowed inside bubblewrap, and a Python"
            f" whose files every user may read. {_WAY_OUT}"
        ) from None
    finally:
        worker.close()
