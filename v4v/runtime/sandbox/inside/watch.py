"""Waiting for a verifier, ending it at its limits, and taking what it wrote."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import stat
import time
from typing import Any

_TICK = 0.05
_KEPT = 2000


def until_over(
    verifier: int, errors: int, channel: int, limits: dict[str, Any], isolated: bool
) -> tuple[str, bytes]:
    """How the verifier ended, and the end of its standard error. Nothing that it started survives.

    The ending is an exit code (negative for a signal), the limit that was reached, or "cancelled".
    """
    began = checked = time.monotonic()
    poller = select.poll()
    poller.register(errors, select.POLLIN)
    poller.register(channel, select.POLLIN)
    try:
        poller.register(os.pidfd_open(verifier), select.POLLIN)
        pause = _TICK
    except (AttributeError, OSError):
        pause = 0.002
    complaint, ending = b"", None
    while ending is None:
        for ready, _ in poller.poll(pause * 1000):
            if ready == channel:
                ending = "cancelled"
            elif ready == errors:
                chunk = os.read(errors, 1 << 16)
                complaint = (complaint + chunk)[-_KEPT:]
                if not chunk:
                    poller.unregister(errors)
        done, status, usage = os.wait4(verifier, os.WNOHANG)
        now = time.monotonic()
        if done:
            spent = usage.ru_utime + usage.ru_stime > limits["cpu"]
            ending = "cpu" if spent else str(os.waitstatus_to_exitcode(status))
        elif now - began > limits["wall"]:
            ending = "wall"
        elif isolated and now - checked >= _TICK:
            checked, ending = now, ending or _limit_reached(limits)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        # In its own namespace the warden is process 1, and -1 names the verifier's processes only.
        os.kill(-1 if isolated and os.getpid() == 1 else -verifier, signal.SIGKILL)
    if not done:
        os.kill(verifier, signal.SIGKILL)  # It may not have made its own process group yet.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os.set_blocking(errors, False)
    with contextlib.suppress(BlockingIOError):
        complaint += os.read(errors, 1 << 20)
    return ending, complaint[-_KEPT:]


def _limit_reached(limits: dict[str, Any]) -> str | None:
    """Resource limits hold for each process; this holds them for the case's processes together."""
    ticks = pages = 0
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stream:
                fields = stream.read().rpartition(b")")[2].split()
                ticks += sum(map(int, fields[11:15]))
                pages += int(fields[21])
    if pages * os.sysconf("SC_PAGE_SIZE") > limits["memory"]:
        return "memory"
    return "cpu" if ticks > limits["cpu"] * os.sysconf("SC_CLK_TCK") else None


def read_output(path: str, most: int) -> bytes:
    """Up to one byte over `most` of a plain file; nothing for a link, a pipe or a missing file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    found = os.fstat(descriptor)
    return os.read(descriptor, min(found.st_size, most + 1)) if stat.S_ISREG(found.st_mode) else b""
