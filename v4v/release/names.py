"""Opening a release by its folder or its name. The built-in ones are named `@1`, `@2` and so on."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.release.store import PACKED, Store
from v4v.storage.documents import read_document
from v4v.storage.locations import shipped

#: The release of a submission that records none: exports had no record while it was the only one.
FIRST = "@1"
_log = logging.getLogger(__name__)


def built_in() -> list[str]:
    """The names of the built-in releases, newest first."""
    numbers = [int(folder.name) for folder in shipped("benchmark").iterdir() if folder.name.isdecimal()]
    return [f"@{number}" for number in sorted(numbers, reverse=True)]


def folder_of(name: str) -> Path:
    return shipped("benchmark") / name.removeprefix("@")


def name_of(digest: str) -> str | None:
    """The built-in release with this digest, if there is one."""
    digests = ((name, read_document(folder_of(name), "release")["digest"]) for name in built_in())
    return next((name for name, own in digests if own == digest), None)


def open_built_in(name: str, **overrides: Any) -> Store:
    if name not in built_in():
        raise InputError(f"There is no built-in release {name}. This V4V has {', '.join(built_in())}.")
    return Store(folder_of(name), name=name, **overrides)


def open_release(given: str | os.PathLike[str] | None, patterns: Sequence[str], **overrides: Any) -> Store:
    """The release that the user named, or else the newest built-in one that holds the chosen tasks."""
    if given is None:
        return _newest_holding(patterns, overrides)
    folder = Path(given)
    if re.fullmatch(r"@[^/]*", os.fspath(given)) and not (folder / "release.json").exists():
        return open_built_in(os.fspath(given), **overrides)
    store = Store(folder, **overrides)
    # A copy of a lock may hold only its digests. The cases are then those of the built-in release.
    if store.is_lock and not store.packed.exists() and (name := name_of(store.document["digest"])):
        store.packed = folder_of(name) / PACKED
    return store


def described(store: Store) -> str:
    return f"release {store} (digest {store.document['digest'][:12]})"


def _newest_holding(patterns: Sequence[str], overrides: dict[str, Any]) -> Store:
    """If none holds them, the error is the newest one's."""
    errors = []
    for name in built_in():
        store = open_built_in(name, **overrides)
        try:
            store.select(patterns)
        except InputError as error:
            errors.append(error)
        else:
            _log.info("Using release %s, the newest that has these tasks.", name)
            return store
    raise errors[0]
