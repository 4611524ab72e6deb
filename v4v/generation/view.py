"""What a harness sees of the machine: system programs, Python, its own installation, and the network."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from v4v.errors import InputError
from v4v.generation.installation import Installation, runtime
from v4v.scoring.sandbox.view import PYTHON

WORK, HOME, BIN = "/v4v/workspace", "/v4v/home", "/v4v/bin"
#: Where the agent leaves its requests.
ENVIRONMENT_BOX, SELFTEST_BOX = "/v4v/environment", "/v4v/selftest"

_SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/bin", "/lib", "/lib64"),
    *("/usr/share/zoneinfo", "/usr/share/nodejs", "/usr/share/git-core", "/usr/share/ca-certificates"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group"),
    *("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust"),
)
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
#: The variables that say how this machine reaches a model.
NETWORK = (*_CERTIFICATES, *PROXIES, "NO_PROXY", "no_proxy")


def command(installation: Installation, secrets: Iterable[Path], private: Iterable[Path]) -> list[str]:
    """A bubblewrap command prefix. All that can be written to is in memory.

    No part of a secret shows. Of a private folder, such as a checkout, only the harness's own part does.
    """
    secrets = [path.resolve() for path in secrets]
    for place in installation.places:
        if inside := [secret for secret in secrets if place.resolve().is_relative_to(secret)]:
            raise InputError(f"{place} lies in {inside[0]}, which no agent may see. Install it elsewhere.")
    words = ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    words += ["--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:
        words += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    words += ["--proc", "/proc", "--dev", "/dev", "--dir", "/v4v"]
    for folder in ("/tmp", "/dev/shm", WORK, HOME, BIN, ENVIRONMENT_BOX, SELFTEST_BOX):
        words += ["--perms", "0777", "--tmpfs", folder]
    for name, target in {"python": PYTHON, "python3": PYTHON, **installation.commands}.items():
        words += ["--symlink", str(target), f"{BIN}/{name}"]
    certificates = [Path(file) for name in _CERTIFICATES if (file := os.environ.get(name))]
    places = [*map(Path, _SYSTEM), *certificates, *runtime(Path(PYTHON)), *installation.places]
    words += _read_only(places, [*secrets, *(path.resolve() for path in private)])
    return ["bwrap", *words, "--remount-ro", "/", "--chdir", WORK]


def _read_only(places: Iterable[Path], hidden: list[Path]) -> list[str]:
    real = {place.absolute(): place.resolve() for place in places if place.exists()}
    shown = _outermost(real.values())
    words: list[str] = []
    for path in shown:
        # The parents that a bind makes by itself are closed to other users.
        words += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
    for link in _outermost([*shown, *real]):
        if link not in shown:
            words += ["--dir", str(link.parent), "--symlink", str(real[link]), str(link)]
    # A system's packages may hold upstream's answers. Those of the harness's own environment have to show.
    packages = [
        path.resolve()
        for folder in shown
        for path in folder.glob("python*/*-packages")
        if not any(each.is_relative_to(path) for each in real.values())
    ]
    within = [path for path in (*hidden, *packages) if path.exists() and set(path.parents) & set(shown)]
    for path in _outermost(within):
        if path.is_dir():
            words += ["--tmpfs", str(path), "--remount-ro", str(path)]
        else:
            words += ["--ro-bind", os.devnull, str(path)]
    if whole := [path for path in hidden if path in shown]:
        raise InputError(f"The harness would show {whole[0]}, which no agent may see. Install it elsewhere.")
    return words


def _outermost(paths: Iterable[Path]) -> list[Path]:
    every = set(paths)
    return sorted(path for path in every if not every.intersection(path.parents))
