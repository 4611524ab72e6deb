"""Containers on the user's Docker engine. Only this module touches the `docker` SDK. It never pulls."""

from __future__ import annotations

import contextlib
import io
import os
import re
import socket
import string
import tarfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError

#: On every container, with the host and the process that made it.
LABEL = "v4v.owner"

# Ends when its input does. The shell reaps orphans, and outlives the `kill -1` after a time-out.
_IDLE = ("sh", "-c", "until (read _; true); do :; done")
_STDERR = 2


@dataclass(frozen=True, slots=True)
class Ran:
    """`code` is None after a time-out. `output` is the end of standard output and error together."""

    code: int | None
    output: bytes


def connect() -> Engine:
    """The engine that $DOCKER_HOST names, or else that of Docker's current context."""
    import docker

    try:
        api = docker.from_env(timeout=120).api
        engine = Engine(api, api.version())
    except (docker.errors.DockerException, OSError, ValueError) as error:
        place = os.environ.get("DOCKER_HOST") or "the default address"
        raise UnfinishedError(
            f"No Docker engine answers at {place} ({_reason(error)}). Start Docker, or set DOCKER_HOST."
        ) from None
    engine.sweep()
    return engine


class Engine:
    """Threads may share one. Any failure of the engine is an `UnfinishedError`."""

    def __init__(self, api: Any, version: Mapping[str, Any]) -> None:
        self._api = api
        #: As `uname -m` spells it.
        self.processor: str = {"amd64": "x86_64", "arm64": "aarch64"}.get(version["Arch"], version["Arch"])

    def close(self) -> None:
        self._api.close()

    def find(self, image: str) -> str | None:
        """The id of the image, if the engine has it."""
        with _failing_to(f"look for the image {image}"), _unless(404):
            return str(self._api.inspect_image(image)["Id"])
        return None

    def require(self, image: str) -> str:
        if found := self.find(image):
            return found
        raise UnfinishedError(f"Docker has no image {image}, and V4V never pulls. Run: docker pull {image}")

    def with_entrypoint(self, image: str) -> Sequence[str]:
        """A command for `start` that idles, with the image's own entry point running beside it."""
        with _failing_to(f"look at the image {image}"):
            entry = self._api.inspect_image(self.require(image))["Config"].get("Entrypoint")
        beside = f'"$@" sh -c "sleep infinity" >/dev/null 2>&1 & {_IDLE[-1]}'
        return ("sh", "-c", beside, "sh", *entry) if entry else _IDLE

    def build(self, folder: Path, tag: str | None = None, *, network: bool = False) -> str:
        """Build the folder's Dockerfile from images that the engine has. Returns the new image's id."""
        try:
            recipe = (folder / "Dockerfile").read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot read {folder / 'Dockerfile'}: {error.strerror}.") from None
        for image in bases(recipe):
            self.require(image)
        options = {"network_mode": None if network else "none", "use_config_proxy": network}
        built, log = "", ""
        with _failing_to(f"build {folder}"):
            for event in self._api.build(str(folder), tag, rm=True, forcerm=True, decode=True, **options):
                log = (log + event.get("stream", ""))[-1000:]
                built = event.get("aux", {}).get("ID", built)
                if "error" in event:
                    raise UnfinishedError(f"Docker could not build {folder}: {event['error']}\n{log.strip()}")
        return self.require(built)

    def start(
        self,
        image: str,
        command: Sequence[str] = _IDLE,
        *,
        memory: int = 2 << 30,
        processes: int = 512,
        environment: Mapping[str, str] | None = None,
        files: Mapping[str, tuple[bytes, int]] | None = None,
        user: str | None = None,
        capabilities: Sequence[str] | None = None,
    ) -> Container:
        """A running container with no network, holding `files`. By default it idles, which takes `sh`.

        `command` must end when its input does: that is what removes the container if V4V is killed.
        `capabilities` replace Docker's default ones.
        """
        # The default AppArmor profile forbids mounts, even to one who has the capability.
        unconfined = ["apparmor=unconfined"] if "SYS_ADMIN" in (capabilities or ()) else []
        with _failing_to(f"start a container of {image}"):
            limits = self._api.create_host_config(
                network_mode="none",
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=processes,
                auto_remove=True,
                log_config={"Type": "none"},
                security_opt=["no-new-privileges", *unconfined],
                cap_drop=None if capabilities is None else ["ALL"],
                cap_add=list(capabilities or ()),
            )
            made = self._api.create_container(
                self.require(image),
                entrypoint=list(command),
                user=user,
                hostname="sandbox",
                stdin_open=True,  # And, without `detach`, closed when the one who attached has gone.
                environment=dict(environment or {}),
                labels={LABEL: f"{socket.gethostname()}:{os.getpid()}"},
                healthcheck={"Test": ["NONE"]},
                host_config=limits,
                use_config_proxy=False,  # A proxy's address may hold a password.
            )
            return Container(self._api, made["Id"], files or {})

    def sweep(self) -> None:
        """Remove the containers of any V4V on this host that was killed before it could start them."""
        with _failing_to("list containers"):
            for each in self._api.containers(all=True, filters={"label": LABEL, "status": "created"}):
                host, _, process = each["Labels"][LABEL].rpartition(":")
                if host == socket.gethostname() and process.isdigit() and not _alive(int(process)):
                    _remove(self._api, each["Id"])


class Container:
    """Use it in a `with` block: leaving the block removes it."""

    def __init__(self, api: Any, name: str, files: Mapping[str, tuple[bytes, int]]) -> None:
        self._api = api
        self.id = name
        with contextlib.ExitStack() as undo:
            undo.callback(_remove, api, name)
            if files:
                self.put(files)
            #: The input and output of the container's own command.
            self.stream = Stream(api.attach_socket(name, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}))
            undo.callback(self.stream.close)
            api.start(name)
            self._undo = undo.pop_all()

    def __enter__(self) -> Container:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._undo.close()

    def put(self, files: Mapping[str, tuple[bytes, int]]) -> None:
        """Write files, given as content and mode by absolute path. Missing folders are made.

        A path that ends in a slash is a folder.
        """
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path, (content, mode) in files.items():
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.size, entry.mode, entry.mtime = len(content), mode, int(time.time())
                entry.type = tarfile.DIRTYPE if path.endswith("/") else tarfile.REGTYPE
                archive.addfile(entry, io.BytesIO(content))
        self.unpack(packed.getvalue())

    def unpack(self, archive: bytes) -> None:
        """Extract a tar archive at the root."""
        with _failing_to("copy files into a container"):
            self._api.put_archive(self.id, "/", archive)

    def pack(self, path: str, most: int = 1 << 30) -> bytes | None:
        """A tar archive of a file or folder, under its last name. None if there is no such path."""
        with _failing_to(f"copy {path} out of a container"):
            with _unless(404), contextlib.closing(self._api.get_archive(self.id, path)[0]) as chunks:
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
        with _failing_to("list a container's changes"):
            return sorted(each["Path"] for each in self._api.diff(self.id) or () if each["Kind"] != 2)

    def get(self, path: str, most: int = 64 << 20) -> bytes | None:
        """The content of a plain file of up to `most` bytes. None for anything else, or for no file."""
        with _failing_to(f"copy {path} out of a container"):
            with _unless(404):
                chunks, found = self._api.get_archive(self.id, path)
                with contextlib.closing(chunks):
                    # Go keeps a file's kind in the high bits of its mode.
                    if found["size"] > most or found["mode"] & 0x8F280000:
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
    ) -> Ran:
        """Run a command. A time-out kills every process but the container's first; the files stay."""
        ran = self._execute(command, timeout, keep, workdir=folder, environment=environment, user=user)
        # The engine cannot end a command. If the kill finds no room to run, the container has to go.
        if ran.code is None and self._execute(("sh", "-c", "kill -9 -1; exit 0"), 30, 1, user="0").code != 0:
            self.close()
        return ran

    def _execute(self, command: Sequence[str], timeout: float, keep: int, **options: Any) -> Ran:
        output = b""
        with _failing_to("run a command in a container"):
            job = self._api.exec_create(self.id, list(command), **options)
            deadline = time.monotonic() + timeout
            stream = Stream(self._api.exec_start(job, socket=True))
            with contextlib.closing(stream), contextlib.suppress(EOFError, TimeoutError):
                while (left := deadline - time.monotonic()) > 0:
                    output = (output + stream.piece(left)[1])[-keep:]
            while (state := self._api.exec_inspect(job))["Running"] and time.monotonic() < deadline:
                time.sleep(0.02)
        return Ran(None if state["Running"] else state["ExitCode"], output)


class Stream:
    """A connection to a process in a container. Reading raises EOFError at its end, or TimeoutError."""

    def __init__(self, connection: Any) -> None:
        self._response = connection._response
        self._socket = getattr(connection, "_sock", connection)
        # The SDK hands over the bare socket, but the first output may be in the buffer of the HTTP reply.
        self._reader = self._response.raw._fp.fp
        #: The end of what `receive` found on standard error.
        self.errors = b""

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        """The next piece of standard output."""
        while (piece := self.piece(timeout))[0] == _STDERR:
            self.errors = (self.errors + piece[1])[-2000:]
        return piece[1]

    def piece(self, timeout: float) -> tuple[int, bytes]:
        """The next piece of any output, after the number of its descriptor."""
        self._socket.settimeout(timeout)
        if len(header := self._reader.read(8)) < 8:
            raise EOFError
        return header[0], self._reader.read(int.from_bytes(header[4:], "big"))

    def interrupt(self) -> None:
        """End the process's input, and wake whoever is reading. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        self._response.close()
        self._socket.close()


def bases(recipe: str) -> Iterator[str]:
    """The images that a Dockerfile takes from outside, which a build would pull if they were missing."""
    stages, arguments = {"scratch"}, dict[str, str]()
    for line in re.sub(r"\\[ \t]*\n", " ", recipe).splitlines():
        verb, *words = line.split() or [""]
        plain = [word for word in words if not word.startswith("--")]
        names = []
        if verb.upper() == "ARG":
            pairs = (word.partition("=") for word in words)
            arguments = {name: value.strip("\"'") for name, _, value in pairs} | arguments
        elif verb.upper() == "FROM":
            names = plain[:1]
        elif verb.upper() == "COPY":
            names = [word.removeprefix("--from=") for word in words if word.startswith("--from=")]
        for name in (string.Template(name).safe_substitute(arguments) for name in names):
            if name.lower() not in stages and not name.isdigit():
                yield name
        if verb.upper() == "FROM":
            stages.update(name.lower() for name in plain[2:])


def _remove(api: Any, name: str) -> None:
    # An engine that cannot be asked removes the container by itself, once its input has ended.
    with contextlib.suppress(OSError):
        with _unless(409):
            api.remove_container(name, force=True, v=True)
            return
        api.wait(name, timeout=30, condition="removed")  # The engine has already begun to remove it.


def _alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


@contextlib.contextmanager
def _unless(status: int) -> Iterator[None]:
    """Leave the block quietly if the engine answers with this HTTP status."""
    from docker.errors import APIError

    try:
        yield
    except APIError as error:
        if error.status_code != status:
            raise


@contextlib.contextmanager
def _failing_to(what: str) -> Iterator[None]:
    from docker.errors import DockerException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (DockerException, HTTPError, OSError, tarfile.TarError) as error:
        raise UnfinishedError(f"Docker could not {what}: {_reason(error)}.") from None


def _reason(error: BaseException) -> str:
    """The engine's own words, or the innermost cause: the layers between say nothing to a user."""
    while not getattr(error, "explanation", None) and (inner := error.__cause__ or error.__context__):
        error = inner
    return str(getattr(error, "explanation", None) or getattr(error, "strerror", None) or error).rstrip(".")
