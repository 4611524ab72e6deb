"""A running container: its files, and commands in it."""

from __future__ import annotations

import contextlib
import io
import logging
import shlex
import tarfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from v4v.errors import UnfinishedError
from v4v.isolation.docker.failures import failing_to, ignoring_status
from v4v.isolation.docker.stream import Stream
from v4v.isolation.records import CommandResult, File

_log = logging.getLogger(__name__)

#: The kind of change, in Docker's list of a container's changes.
_DELETED = 2
#: The bits of Go's file mode that mark a folder, link, device, pipe, socket or other special file.
_SPECIAL_FILE = 0x8F280000


@dataclass(frozen=True, slots=True)
class Executed(CommandResult):
    """The engine joins the two streams of `output` in no fixed order, so parse `stdout` alone."""

    stdout: bytes


class Container:
    """One that something else has started, and will remove."""

    #: The processes that do nothing but keep it alive, as far as they are known.
    idlers = 0

    def __init__(self, api: Any, name: str) -> None:
        self._api = api
        self.id = name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        remove(self._api, self.id)

    def hang_up(self) -> bool:
        """Have the engine remove it, without waiting for that. False if only `close` can remove it."""
        return False

    def is_running(self) -> bool:
        with failing_to("look at a container"), ignoring_status(404):
            return bool(self._api.inspect_container(self.id)["State"]["Running"])
        return False

    def has_own_network(self) -> bool:
        """False if it has none, or shares another container's."""
        with failing_to("look at a container"):
            mode = self._api.inspect_container(self.id)["HostConfig"]["NetworkMode"]
        return not mode.startswith(("none", "container:"))

    def mounts(self) -> list[str]:
        """Where it has a volume or a file of this machine. `changed` lists nothing there."""
        with failing_to("look at a container"):
            return sorted(each["Destination"] for each in self._api.inspect_container(self.id)["Mounts"])

    def printed(self) -> str:
        """The end of what its own command has printed."""
        with failing_to("read a container's log"):
            return str(self._api.logs(self.id, tail=200).decode(errors="replace"))

    def put(self, files: Mapping[str, File]) -> None:
        """Write files, by absolute path. Missing folders are made.

        A path that ends in a slash is a folder.
        """
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path, file in files.items():
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.size = len(file.content)
                entry.mode = file.mode
                entry.mtime = int(time.time())
                entry.type = tarfile.DIRTYPE if path.endswith("/") else tarfile.REGTYPE
                archive.addfile(entry, io.BytesIO(file.content))
        self.unpack(packed.getvalue())

    def unpack(self, archive: bytes) -> None:
        """Extract a tar archive at the root."""
        with failing_to("copy files into a container"):
            self._api.put_archive(self.id, "/", archive)

    def pack(self, path: str, most: int = 1 << 30) -> bytes | None:
        """A tar archive of a file or folder, under its last name. None if there is no such path."""
        with failing_to(f"copy {path} out of a container"):
            with ignoring_status(404), contextlib.closing(self._api.get_archive(self.id, path)[0]) as chunks:
                packed = io.BytesIO()
                for chunk in chunks:
                    packed.write(chunk)
                    if packed.tell() > most:
                        raise UnfinishedError(f"{path} holds over {most >> 20} MB, too much to copy out.")
                return packed.getvalue()
            self._api.inspect_container(self.id)
        return None

    def changed(self) -> list[str]:
        """The files and folders that were added or written since the image."""
        with failing_to("list a container's changes"):
            return sorted(each["Path"] for each in self._api.diff(self.id) or () if each["Kind"] != _DELETED)

    def get(self, path: str, most: int = 64 << 20) -> bytes | None:
        """The content of a plain file of up to `most` bytes. None for anything else, or for no file."""
        with failing_to(f"copy {path} out of a container"):
            with ignoring_status(404):
                chunks, found = self._api.get_archive(self.id, path)
                with contextlib.closing(chunks):
                    if found["size"] > most or found["mode"] & _SPECIAL_FILE:
                        return None
                    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
                        entry = archive.next()
                        content = archive.extractfile(entry) if entry and entry.isfile() else None
                        return content.read() if content else None
            self._api.inspect_container(self.id)  # A container that has gone is not a missing file.
        return None

    def run(
        self,
        command: Sequence[str],
        timeout: float,
        *,
        folder: str | None = None,
        environment: Mapping[str, str] | None = None,
        user: str = "",
        keep: int = 1 << 20,
    ) -> Executed:
        """Run a command. In an `OwnContainer`, a time-out kills every process but the first."""
        _log.debug("Running in container %.12s: %s", self.id, shlex.join(command))
        result = self._execute(command, timeout, keep, workdir=folder, environment=environment, user=user)
        if result.code is None:
            self._end_overrun(user)
        return result

    def _end_overrun(self, user: str) -> None:
        """Nothing is killed, as that could end the container's own command, and so the container."""

    def _execute(self, command: Sequence[str], timeout: float, keep: int, **options: Any) -> Executed:
        output, stdout = bytearray(), bytearray()
        with failing_to("run a command in a container"):
            job = self._api.exec_create(self.id, list(command), **options)
            deadline = time.monotonic() + timeout
            stream = Stream(self._api.exec_start(job, socket=True))
            with contextlib.closing(stream), contextlib.suppress(EOFError, TimeoutError):
                while (left := deadline - time.monotonic()) > 0:
                    piece = stream.piece(left)
                    output += piece.data
                    stdout += b"" if piece.is_error else piece.data
                    del output[:-keep], stdout[:-keep]
            while (state := self._api.exec_inspect(job))["Running"] and time.monotonic() < deadline:
                time.sleep(0.005)
        return Executed(None if state["Running"] else state["ExitCode"], bytes(output), bytes(stdout))


class OwnContainer(Container):
    """Use it in a `with` block: leaving the block removes it."""

    #: The idling shell, and its child that waits for input.
    idlers = 2

    def __init__(self, api: Any, name: str, files: Mapping[str, File]) -> None:
        super().__init__(api, name)
        with contextlib.ExitStack() as undo:
            undo.callback(remove, api, name)
            if files:
                self.put(files)
            #: The input and output of the container's own command.
            self.stream = Stream(api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}))
            undo.callback(self.stream.close)
            api.start(name)
            self._undo = undo.pop_all()

    def close(self) -> None:
        self._undo.close()

    def hang_up(self) -> bool:
        self.stream.interrupt()
        return True

    def _end_overrun(self, user: str) -> None:
        """The engine has no way to end a command, so another command kills it.

        Root alone is not enough: in a container of another user, it lacks the capability to kill.
        """
        for killer in (user, "0"):
            kill = self._execute(("sh", "-c", "kill -9 -1; exit 0"), timeout=30, keep=1, user=killer)
            if kill.code != 0:  # The container is at its limit of processes or memory.
                self.close()
                return


def remove(api: Any, name: str) -> None:
    _log.debug("Removing container %.12s", name)
    # An engine that cannot be asked removes the container by itself, once its input has ended.
    with contextlib.suppress(OSError):
        with ignoring_status(409):
            api.remove_container(name, force=True, v=True)
            return
        api.wait(name, timeout=30, condition="removed")  # The engine has already begun to remove it.
