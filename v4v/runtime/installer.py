"""Running uv, and the other programs that install a source's packages."""

from __future__ import annotations

import logging
import shlex
import subprocess
from pathlib import Path

from v4v.errors import UnfinishedError

_log = logging.getLogger(__name__)
_QUOTED_CHARACTERS = 1500


def uv(*arguments: str | Path, failure: str) -> str:
    from uv import find_uv_bin

    return run(find_uv_bin(), *arguments, failure=failure)


def run(*command: str | Path, failure: str) -> str:
    """The command's output. If it fails, the error is the `failure` sentence and the command's last words."""
    words = [str(word) for word in command]
    _log.debug("Running %s", shlex.join(words))
    # Away from the user's project, whose settings are not meant for V4V's environments.
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", cwd="/")
    if done.returncode:
        complaint = done.stderr.strip()[-_QUOTED_CHARACTERS:]
        raise UnfinishedError(f"{failure} {Path(words[0]).name} said:\n{complaint}")
    return done.stdout
