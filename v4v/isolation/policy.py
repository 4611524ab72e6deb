"""What a caller allows a sandbox or a container. Whatever it does not ask for is closed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

#: The user and group that own nothing.
NOBODY = 65534

#: All that /dev holds, unless a policy asks for `standard_devices`.
DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")
DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/shm": "/tmp",
    "/dev/random": "/dev/urandom",
}


@dataclass(frozen=True)
class Scratch:
    """A writable folder in memory, empty at first. With no `mode`, only the first user may write to it."""

    path: str
    mode: int | None = None
    #: In bytes.
    size: int | None = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    """A bubblewrap sandbox. By default it has no file, variable, network or privilege.

    Under every policy it sees only its own processes, changes no file of the machine, and ends with
    the thread that started it.
    """

    #: Files and folders that show read-only, each at its own path. Missing ones are passed over.
    #: Installed Python packages within them stay hidden, unless their folder is named here too.
    shown: Sequence[Path] = ()
    #: Show every file read-only. `shown` then adds only what `scratch` would cover.
    whole_machine: bool = False
    #: Real paths of folders that show and can be written. What is written stays in memory, and ends with
    #: the sandbox. Ask `bubblewrap.can_overlay` first.
    overlaid: Sequence[Path] = ()
    #: Files and folders that stay out of sight although they lie within one that shows.
    hidden: Sequence[Path] = ()
    #: Files and folders that show read-only at another path, by that path.
    placed: Mapping[str, Path] = field(default_factory=dict)
    #: The targets of symbolic links, by the link's path.
    links: Mapping[str, Path] = field(default_factory=dict)
    #: Empty read-only folders, for the sandbox's first process to mount on.
    mount_points: Sequence[str] = ()
    scratch: Sequence[Scratch] = ()
    #: The usual /dev, with terminals, in place of `DEVICES`.
    standard_devices: bool = False
    #: Share the machine's network, loopback included.
    network: bool = False
    #: Refuse the system calls that `seccomp.py` lists, on the processors that it knows.
    filter_system_calls: bool = True
    #: Capabilities, such as "SETUID", that the first process keeps if it is root. It must give them up.
    set_up_privileges: Sequence[str] = ()
    #: For an ordinary user too, the first process is root: of a user namespace of its own.
    set_up_as_root: bool = False
    #: The whole environment.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: None keeps V4V's own working folder if that shows.
    working_folder: str | None = "/"
    #: None keeps the machine's.
    hostname: str | None = "sandbox"


@dataclass(frozen=True, kw_only=True)
class ContainerPolicy:
    """A Docker container. It has no folder of the host and no swap, and by default no network."""

    #: In bytes.
    memory: int = 2 << 30
    processes: int = 512
    #: None keeps the image's own.
    user: str | None = f"{NOBODY}:{NOBODY}"
    #: None keeps Docker's default set.
    capabilities: Sequence[str] | None = ()
    #: Whether a program such as `sudo` works.
    may_gain_privileges: bool = False
    #: The name of a `docker.Network` to start in.
    network: str | None = None
    #: Added to the image's own.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
