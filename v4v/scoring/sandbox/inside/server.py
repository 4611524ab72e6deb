"""The warm process. For each case it forks a warden, which forks the verifier and reports on it.

Whatever the warm process learns, every later verifier inherits in its heap. So it never reads a case,
an output or a verifier's exit status: only the warden does, and the warden lives for one case.
"""

from __future__ import annotations

import contextlib
import gc
import marshal
import os
import resource
import shutil
import signal
import sys
import time
from typing import Any

from . import launch, walls, warmth, watch, wire
from .relay import Relay

#: The share of a case's time that one call of `vgb_env` may take: 48 s of 60.
_CALL_SHARE = 0.8


def main() -> None:
    channel = wire.Channel()
    settings = marshal.loads(channel.receive())
    # The first process of a namespace takes only the signals for which it has a handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for name in ("PWD", "LD_BIND_NOW"):
        os.environ.pop(name, None)
    os.umask(0o022)
    warmth.preload()
    launch.forget(__name__.partition(".")[0])
    if "devices" in settings:
        walls.tidy_container(settings["devices"], settings["links"])
    home = walls.enter(settings["seccomp"]) if settings["isolated"] else None
    gc.freeze()
    while warden := os.fork() if home is None else walls.fork_alone(home):
        if os.waitpid(warden, 0)[1]:
            os._exit(1)
    launch.start(*_ward(channel, settings["isolated"], settings["root"]))


def _ward(channel: wire.Channel, isolated: bool, root: str) -> tuple[list[str], bytes | None, str]:
    """Serve one case and exit. Returns only in the verifier's process, with what it is to run.

    An exception here ends the warm process too, and V4V takes that for a fault of the machine.
    """
    os.setsid()
    if isolated:
        walls.enclose()
    try:
        request = marshal.loads(channel.receive())
    except EOFError:
        os._exit(1)
    limits, scratch = request["limits"], "/tmp" if isolated else f"{root}/tmp"
    output = f"{scratch}/verdict.json"
    code, caches = marshal.loads(request["compiled"]) if request.get("compiled") else (None, {})
    _unpack(f"{root}/bundle", request["files"] | caches)
    _unpack(root, request.get("inputs", {}))
    os.chdir(f"{root}/bundle")
    if isolated:
        walls.seal(limits["scratch"])
    else:
        os.mkdir(scratch)
    relay = None
    if request["served"]:
        os.environ.update(VGB_CAP_DIR=f"{scratch}/.vgb", VGB_CAP_TIMEOUT=f"{_CALL_SHARE * limits['wall']:g}")
        relay = Relay(os.environ["VGB_CAP_DIR"], channel, limits["output"])
    errors, errors_in = os.pipe()
    verifier = os.fork()
    if not verifier:
        _step_down(errors_in, limits, isolated)
        if request.get("compile"):
            wire.write_file(output, warmth.compile_bundle(request["argv"][1], request["files"]), 0o644)
            os._exit(0)
        paths = ["--task", f"{root}/task_spec.public.json", "--candidate", f"{root}/candidate.json"]
        return [*request["argv"], *paths, "--output", output], code, output
    os.close(errors_in)
    ending, complaint = watch.until_over(verifier, errors, channel.incoming, limits, isolated, relay)
    written = wire.read_file(output, limits["output"])
    with contextlib.suppress(ConnectionError, EOFError):
        if relay and relay.pending:
            relay.deliver()  # Or the next warden would read this answer as its case.
        channel.send(ending.encode(), complaint, written)
    if not isolated:
        _clear(root)
    os._exit(0)


def _unpack(folder: str, files: dict[str, tuple[bytes, int]]) -> None:
    made = {folder}
    with contextlib.suppress(FileExistsError):
        os.makedirs(folder)
    for name, (content, mode) in files.items():
        path = f"{folder}/{name}"
        if (parent := path.rpartition("/")[0]) not in made:
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        wire.write_file(path, content, mode)


def _step_down(errors: int, limits: dict[str, Any], isolated: bool) -> None:
    """Give up what is the warden's. Limits are set only now, or a flood could run the warden into them."""
    os.setsid()
    os.dup2(errors, 2)
    os.closerange(3, limits["files"])
    wire.silence()
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: limits["files"],
        resource.RLIMIT_FSIZE: limits["scratch"],
        resource.RLIMIT_CPU: int(limits["cpu"]) + 2,
    }
    if sys.platform == "linux":
        wanted[resource.RLIMIT_AS] = limits["memory"]
    if isolated:
        walls.set_dumpable(True)
        wanted[resource.RLIMIT_NPROC] = limits["processes"]  # Elsewhere it counts all the user's processes.
    for kind, value in wanted.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def _clear(root: str) -> None:
    # Moved aside first: the verifier may have left something that cannot be deleted.
    spent = f"{root}-{time.time_ns()}"
    with contextlib.suppress(FileNotFoundError):
        os.rename(root, spent)
    shutil.rmtree(spent, ignore_errors=True)
