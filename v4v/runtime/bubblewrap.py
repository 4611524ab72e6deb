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
    for path in sorted({path for path in needed if path.is_relative_to("/tmp") and path.exists()}):
        command += ["--ro-bind", str(path), str(path)]
    return command
