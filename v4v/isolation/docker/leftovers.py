"""Removing what a V4V that was killed has left on the engine.

A lone container ends with its connection. Networks, volumes and Compose's containers do not, so a process
that makes any first starts a keeper: this module, run as a program, which outlives it and cleans up.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, Any

#: On all that V4V makes on the engine, with the host and the process that made it.
LABEL = "v4v.owner"
#: On the containers that do not end by themselves.
KEPT = "v4v.kept"
#: The engine may still be at work on a request of the process that has gone.
_ROUNDS, _PAUSE = 4, 0.7


def labels() -> dict[str, str]:
    return {LABEL: f"{socket.gethostname()}:{os.getpid()}"}


@contextlib.contextmanager
def kept(*, group: int | None = None, folder: str | None = None) -> Iterator[None]:
    """If V4V dies within the block, all that has its label goes, and this process group and folder too."""
    pipe = _keeper(os.getpid(), os.environ.get("DOCKER_HOST"))
    entry = [group, folder]
    _tell(pipe, "add", entry)
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        _tell(pipe, "add", [None, None])  # The engine may go on making things after the block has cleaned up.
        raise
    finally:
        _tell(pipe, "drop", entry)


def sweep(api: Any) -> None:
    """For when the keeper was killed too, or a container before it could start."""
    remove(api, _is_gone, spare_running=True)


def remove(
    api: Any, is_chosen: Callable[[str], bool], *, label: str = LABEL, spare_running: bool = False
) -> None:
    """The containers, networks and volumes of the chosen owners that have this label too."""
    from docker.errors import APIError

    def chosen(found: Any) -> list[Any]:
        return [each for each in found or () if is_chosen(each["Labels"][LABEL])]

    labelled = {"label": [LABEL, label]}
    for each in chosen(api.containers(all=True, filters=labelled)):
        if not spare_running or each["State"] == "created" or KEPT in each["Labels"]:
            with contextlib.suppress(APIError):
                api.remove_container(each["Id"], force=True, v=True)
    for each in chosen(api.networks(filters=labelled)):
        with contextlib.suppress(APIError):
            api.remove_network(each["Id"])
    for each in chosen(api.volumes(filters=labelled)["Volumes"]):
        with contextlib.suppress(APIError):
            api.remove_volume(each["Name"], force=True)


def _is_gone(owner: str) -> bool:
    host, _, process = owner.rpartition(":")
    if host != socket.gethostname() or not process.isdigit():
        return False
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


@functools.cache
def _keeper(process: int, address: str | None) -> IO[bytes]:
    """The pipe to the keeper of this process and engine. It ends when the process does."""
    ours, theirs = socket.socketpair()
    # The shell ends at once, so that the keeper is no child of V4V, and in no group that is killed with it.
    command = ["sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", sys.executable, "-P", __file__, labels()[LABEL]]
    with theirs:
        quiet = subprocess.DEVNULL
        subprocess.run(
            command, stdin=theirs.fileno(), stdout=quiet, stderr=quiet, start_new_session=True, cwd="/"
        )
    return os.fdopen(ours.detach(), "wb", buffering=0)


def _tell(pipe: IO[bytes], verb: str, entry: object) -> None:
    with contextlib.suppress(OSError):  # Without a keeper, the next run sweeps.
        pipe.write(json.dumps([verb, entry]).encode() + b"\n")


def _keep(owner: str) -> None:
    entries = []
    for line in sys.stdin:
        verb, entry = json.loads(line)
        if verb == "add":
            entries.append(entry)
        else:
            entries.remove(entry)
    if not entries:
        return
    for group in filter(None, (group for group, _ in entries)):
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    import docker

    api = docker.from_env().api
    for _ in range(_ROUNDS):
        remove(api, owner.__eq__)
        time.sleep(_PAUSE)
    for folder in filter(None, (folder for _, folder in entries)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _keep(sys.argv[1])
