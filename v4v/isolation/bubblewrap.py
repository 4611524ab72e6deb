"""Finding a bubblewrap that works, and a read-only view of the machine for mutants."""

from __future__ import annotations

import functools
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

_READ_ONLY = ["--unshare-all", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]


@functools.cache
def problem() -> str | None:
    """Why bubblewrap cannot be used here, or None if it can."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (on Debian or Ubuntu: apt install bubblewrap)"
    trial = subprocess.run(["bwrap", *_READ_ONLY, "true"], capture_output=True, text=True, check=False)
    return f"bubblewrap cannot start here ({trial.stderr.strip()})" if trial.returncode else None


def read_only(needed: Iterable[Path]) -> list[str]:
    """A command prefix: no network, and nothing writable but an empty /tmp, in which `needed` still show."""
    command = ["bwrap", *_READ_ONLY, "--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"]
    links: dict[Path, Path] = {}
    real = {_follow(path.absolute(), links) for path in needed if path.exists()}
    shown = sorted(path for path in real if path.is_relative_to("/tmp"))
    for path in shown:
        command += ["--ro-bind", str(path), str(path)]
    # A link stays a link, so that a file has the same real path inside as outside.
    for link, target in links.items():
        if link.is_relative_to("/tmp") and not any(link.is_relative_to(path) for path in shown):
            command += ["--symlink", str(target), str(link)]
    return command


def _follow(path: Path, links: dict[Path, Path]) -> Path:
    """The real path. Each link on the way is noted."""
    place = Path("/")
    for part in path.parts[1:]:
        place = place.parent if part == ".." else place / part
        if place.is_symlink():
            target = links[place] = place.readlink()
            place = _follow(place.parent / target, links)
    return place
