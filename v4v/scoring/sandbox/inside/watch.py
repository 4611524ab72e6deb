"""Waiting for a verifier, and ending it at its limits."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from typing import Any

from .relay import Relay

_TICK = 0.05
_QUICK_TICK = 0.002
_STDERR_BYTES = 2000
#: In /proc/PID/stat, counted from after the command's name: the user and system time of the process and
#: of its ended children, and its resident pages.
_CPU_FIELDS = slice(11, 15)
_RESIDENT_FIELD = 21


def wait_for(
    verifier: int, errors: int, channel: int, limits: dict[str, Any], isolated: bool, relay: Relay | None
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
        pause = _QUICK_TICK if relay else _TICK
    except (AttributeError, OSError):
        pause = _QUICK_TICK
    stderr = b""
    ending = None
    while ending is None:
        for ready, _ in poller.poll(pause * 1000):
            if ready == channel:
                ending = "cancelled"
                if relay and relay.pending:
                    with contextlib.suppress(EOFError):
                        relay.deliver()
                        ending = None
            elif ready == errors:
                chunk = os.read(errors, 1 << 16)
                stderr = (stderr + chunk)[-_STDERR_BYTES:]
                if not chunk:
                    poller.unregister(errors)
        done, status, usage = os.wait4(verifier, os.WNOHANG)
        now = time.monotonic()
        if done:
            over_cpu = usage.ru_utime + usage.ru_stime > limits["cpu"]
            ending = "cpu" if over_cpu else str(os.waitstatus_to_exitcode(status))
        elif now - began > limits["wall"]:
            ending = "wall"
        elif isolated and now - checked >= _TICK:
            checked = now
            ending = ending or _limit_reached(limits)
        if relay and ending is None:
            relay.ask()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        # In its own namespace the supervisor is process 1, and -1 names the verifier's processes only.
        os.kill(-1 if isolated and os.getpid() == 1 else -verifier, signal.SIGKILL)
    if not done:
        os.kill(verifier, signal.SIGKILL)  # It may not have made its own process group yet.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os.set_blocking(errors, False)
    with contextlib.suppress(BlockingIOError):
        stderr += os.read(errors, 1 << 20)
    return ending, stderr[-_STDERR_BYTES:]


def _limit_reached(limits: dict[str, Any]) -> str | None:
    """Resource limits hold for each process; this holds them for the case's processes together."""
    ticks = pages = 0
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stream:
                fields = stream.read().rpartition(b")")[2].split()
                ticks += sum(map(int, fields[_CPU_FIELDS]))
                pages += int(fields[_RESIDENT_FIELD])
    if pages * os.sysconf("SC_PAGE_SIZE") > limits["memory"]:
        return "memory"
    return "cpu" if ticks > limits["cpu"] * os.sysconf("SC_CLK_TCK") else None
