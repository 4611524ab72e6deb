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
import signal
import sys
from typing import Any

from . import launch, walls, watch, wire

#: What most verifiers import. Each module here spares its import, and makes every fork a little dearer.
PRELOADED = (
    *("argparse", "ast", "copy", "dataclasses", "datetime", "decimal", "json", "locale", "math"),
    *("pathlib", "re", "shutil", "string", "traceback", "typing", "unicodedata"),
)


def main() -> None:
    channel = os.dup(0)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    settings = marshal.loads(wire.receive(channel))
    # The first process of a namespace takes only the signals for which it has a handler.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.pop("PWD", None)
    os.umask(0o022)
    for name in PRELOADED:
        __import__(name)
    launch.forget(__name__.partition(".")[0])
    home = walls.enter(settings["seccomp"]) if settings["isolated"] else None
    gc.freeze()
    while warden := os.fork() if home is None else walls.fork_alone(home):
        if os.waitpid(warden, 0)[1]:
            os._exit(1)
    launch.start(*_ward(channel, settings))


def _ward(channel: int, settings: dict[str, Any]) -> tuple[list[str], bytes | None, str]:
    """Serve one case and exit. Returns only in the verifier's process, with what it is to run.

    An exception here ends the warm process too, and V4V takes that for a fault of the machine.
    """
    isolated, root, limits = settings["isolated"], settings["root"], settings["limits"]
    os.setsid()
    if isolated:
        walls.enclose(limits["scratch"])
    try:
        request = marshal.loads(wire.receive(channel))
    except EOFError:
        os._exit(1)
    scratch = "/tmp" if isolated else f"{root}/tmp"
    output = f"{scratch}/verdict.json"
    _unpack(f"{root}/bundle", request["files"])
    _unpack(root, request["inputs"])
    os.chdir(f"{root}/bundle")
    if isolated:
        walls.seal()
    else:
        os.mkdir(scratch)
    _restrict(limits, isolated)
    errors, errors_in = os.pipe()
    verifier = os.fork()
    if not verifier:
        os.setsid()
        os.dup2(errors_in, 2)
        os.closerange(3, limits["files"])
        if isolated:
            walls.set_dumpable(True)
        paths = ["--task", f"{root}/task_spec.public.json", "--candidate", f"{root}/candidate.json"]
        return [*request["argv"], *paths, "--output", output], request["code"], output
    os.close(errors_in)
    ending, complaint = watch.until_over(verifier, errors, channel, limits, isolated)
    written = watch.read_output(output, limits["output"])
    if not isolated:
        _clear(root)
    with contextlib.suppress(BrokenPipeError):
        wire.send(channel, ending.encode(), complaint, written)
    os._exit(0)


def _unpack(folder: str, files: dict[str, tuple[bytes, int]]) -> None:
    made = set()
    for name, (content, mode) in files.items():
        path = f"{folder}/{name}"
        if (parent := path.rpartition("/")[0]) not in made:
            os.makedirs(parent, exist_ok=True)
            made.add(parent)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        wire.write_all(descriptor, content)
        os.close(descriptor)


def _restrict(limits: dict[str, Any], isolated: bool) -> None:
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: limits["files"],
        resource.RLIMIT_FSIZE: limits["scratch"],
        resource.RLIMIT_CPU: int(limits["cpu"]) + 1,
    }
    if sys.platform == "linux":
        wanted[resource.RLIMIT_AS] = limits["memory"]
    if isolated:  # Elsewhere this would count all of the user's processes.
        wanted[resource.RLIMIT_NPROC] = limits["processes"]
    for kind, value in wanted.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(kind, (allowed, allowed))


def _clear(root: str) -> None:
    import shutil
    import tempfile

    # Moved aside first: the verifier may have left something that cannot be deleted.
    spent = tempfile.mkdtemp(dir=os.path.dirname(root))
    with contextlib.suppress(FileNotFoundError):
        os.rename(root, f"{spent}/case")
    shutil.rmtree(spent, ignore_errors=True)
