"""Where mutants run: they read and call what the reference does, but have no network and change no file."""

from __future__ import annotations

import os
from pathlib import Path

from v4v.isolation import bubblewrap
from v4v.isolation.policy import Policy, Scratch
from v4v.runtime.contacts import is_sealed
from v4v.runtime.verifier import Verifier
from v4v.storage.locations import PACKAGE


def mutant_policy(verifier: Verifier) -> Policy | None:
    """None if this machine has no sandbox."""
    if bubblewrap.problem():
        return None
    return Policy(
        whole_machine=True,
        # V4V may itself lie under /tmp, and a shim reads files of V4V that are not beside it.
        shown=[PACKAGE, Path.cwd(), *verifier.places()],
        overlaid=[] if is_sealed(verifier) else _folders_to_write_in(verifier),
        scratch=[Scratch("/dev/shm"), Scratch("/tmp")],
        standard_devices=True,
        filter_system_calls=False,
        variables=os.environ,
        working_folder=None,
        hostname=None,
    )


def _folders_to_write_in(verifier: Verifier) -> list[Path]:
    """Where a grader keeps a log or a cache. An overlay on /tmp also shows what it reads there."""
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    beside = [file.parent for file in verifier.code.values() if verifier.imported]
    named = map(Path, [".", "/tmp", users_cache, *verifier.paths.values()])
    wanted = {path.resolve() for path in (*named, *beside)}
    folders: list[Path] = []
    # Sorted, a folder comes before those within it.
    for path in sorted(wanted):
        if not any(map(path.is_relative_to, folders)) and path.is_dir() and bubblewrap.can_overlay(path):
            folders.append(path)
    return folders
