"""How every child process begins. `runtime/launcher.py` is the other end."""

from __future__ import annotations

import contextlib
import importlib
import os
import signal
import sys


def main() -> None:
    module = sys.argv[2]
    lifeline, channel, *descriptors = map(int, sys.argv[3:])
    del sys.argv[1:]
    for descriptor in (channel, *descriptors):
        os.set_inheritable(descriptor, False)
    _die_with(lifeline, channel)
    importlib.import_module(f"{__package__}.{module}").main(channel, *descriptors)
    os._exit(0)


def _die_with(lifeline: int, channel: int) -> None:
    """Fork a watcher. When V4V ends, it kills this process's whole group and removes its scratch folder."""
    group = os.getpgrp() or os.getpid()
    scratch = os.environ.pop("V4V_SCRATCH", "")
    if os.fork():
        os.close(lifeline)
        return
    os.close(channel)
    os.setpgid(0, 0)
    os.read(lifeline, 1)
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    if scratch and os.path.isdir(scratch):
        import shutil

        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
