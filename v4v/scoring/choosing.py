"""Which release submissions are scored on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.release import names
from v4v.release.store import Store
from v4v.scoring.submissions import Round, recorded_release


def release_for(
    rounds: Sequence[Round], given: str | os.PathLike[str] | None, **overrides: Any
) -> tuple[Store, list[str]]:
    """The release that the user named, or else the one that the submissions record; and notes on that."""
    if given is not None:
        store = names.open_release(given, (), **overrides)
        notes = [
            f"{each.submission} was written for another release: {_called(each.release)}."
            for each in rounds
            if each.release and each.release != store.document["digest"]
        ]
    else:
        store = names.open_built_in(_recorded_by_all(rounds), **overrides)
        notes = [
            f"{each.submission} records no release, and so is scored on {names.FIRST}."
            for each in rounds
            if not each.release
        ]
    return store, list(dict.fromkeys(notes))


def release_for_selftest(verifier: Path, task: str) -> Store:
    """That of the export in which the verifier lies, or else the newest that has the task."""
    place = verifier.resolve()
    for folder in (place, *place.parents):
        if digest := recorded_release(folder):
            return names.open_built_in(_built_in_name(digest, folder.name))
    return names.open_release(None, [task])


def _recorded_by_all(rounds: Sequence[Round]) -> str:
    by_release = {_built_in_name(each.release, each.title): each for each in rounds}
    if len(by_release) > 1:
        listed = " and ".join(f"{each.title} for {name}" for name, each in by_release.items())
        raise InputError(f"These were written for different releases: {listed}. Choose one with --release.")
    return next(iter(by_release))


def _built_in_name(digest: str | None, submission: str) -> str:
    if not digest:
        return names.FIRST
    if name := names.name_of(digest):
        return name
    raise InputError(
        f"{submission} was written for {_called(digest)}, which is not built into this V4V. Name its "
        "folder with --release, or upgrade V4V."
    )


def _called(digest: str) -> str:
    return names.name_of(digest) or f"the release with digest {digest[:12]}"
