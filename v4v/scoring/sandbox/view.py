"""What a submitted verifier sees of the machine: system programs and Python's standard library."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

#: The interpreter behind any virtual environment, whose packages may hold upstream's answers.
PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
INSIDE = Path(__file__).with_name("inside")

ENVIRONMENT = {
    "PATH": "/v4v/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "TMPDIR": "/tmp",
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "MALLOC_ARENA_MAX": "2",  # Each arena takes 64 MB of the address space that is the memory limit.
}

_SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo"),
    *("/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")
DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
    "/dev/shm": "/tmp",
    "/dev/random": "/dev/urandom",
}
#: What root needs to build the view and then step down.
CAPABILITIES = ("SYS_ADMIN", "SETUID", "SETGID")


def command(hidden: Iterable[Path] = ()) -> list[str]:
    """A bubblewrap command prefix. `hidden` folders stay out of sight even if they lie in one that shows."""
    words = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    words += ["--hostname", "sandbox", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        # Root builds the view, since the interpreter may be in its private home, and then steps down.
        for capability in CAPABILITIES:
            words += ["--cap-add", f"CAP_{capability}"]
    words += _read_only(hidden)
    words += ["--dir", "/dev", "--dir", "/v4v/bin"]
    words += ["--ro-bind", str(INSIDE), "/v4v/inside"]
    for device in DEVICES:
        words += ["--dev-bind", device, device]
    for link, target in (DEVICE_LINKS | {"/v4v/bin/python": PYTHON, "/v4v/bin/python3": PYTHON}).items():
        words += ["--symlink", target, link]
    words += ["--proc", "/proc", "--dir", "/tmp", "--dir", "/case", "--remount-ro", "/"]
    return ["bwrap", *words]


def _read_only(hidden: Iterable[Path]) -> list[str]:
    words: list[str] = []
    shown: list[Path] = []
    links: list[Path] = []
    prefixes = sorted({sys.base_prefix, os.path.realpath(sys.base_prefix)})
    libraries = [Path(prefix, name) for prefix in prefixes for name in ("lib", sys.platlibdir)]
    for path in (*map(Path, _SYSTEM), *libraries, Path(PYTHON)):
        if not path.exists() or any(path.is_relative_to(folder) for folder in shown + links):
            continue
        if path.is_symlink() and path.resolve() in shown:
            words += ["--symlink", str(path.resolve()), str(path)]
            links.append(path)
        else:
            # The parents that a bind makes by itself are closed to other users.
            words += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
            shown.append(path)
    secrets = {path.resolve() for path in hidden}
    for folder in shown:
        real = folder.resolve()
        packages = {path.resolve() for path in real.glob("python*/*-packages")}
        covered: list[Path] = []
        for secret in sorted(secrets | packages):
            if secret.is_dir() and real in secret.parents and not set(covered) & set(secret.parents):
                covered.append(secret)
                place = str(folder / secret.relative_to(real))
                words += ["--tmpfs", place, "--remount-ro", place]
    return words
