"""Upstream data that no package carries: found on this machine, or downloaded and checked by SHA-256."""

from __future__ import annotations

import logging
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from v4v.errors import InputError, UnfinishedError
from v4v.runtime.once import make_once
from v4v.storage.digests import digest, file_digest
from v4v.storage.locations import cache_folder

_log = logging.getLogger(__name__)
_SECONDS = 60


class Download(NamedTuple):
    address: str
    sha256: str


def offline() -> bool:
    return os.environ.get("V4V_OFFLINE", "") not in ("", "0")


def read_checksums(path: Path) -> dict[str, str]:
    """The SHA-256 of each name, from a file in the form that `sha256sum` writes."""
    lines = (line.split() for line in path.read_text().splitlines())
    return {name: sha256 for sha256, name in lines}


def local_data(source: str, given: Path | None) -> Path | None:
    """The user's `--data`, or else `$V4V_DATA/<source>` if that is a folder."""
    if given is not None:
        return given
    root = os.environ.get("V4V_DATA")
    folder = Path(root).expanduser().absolute() / source if root else None
    return folder if folder and folder.is_dir() else None


def find_data(source: str, given: Path | None, files: Mapping[str, Download], origin: str) -> Path:
    """A folder that holds `files`, by their relative paths. `origin` tells a person where to get them.

    Only a download is checked against its digest. The user's own copy may differ on purpose, and the
    provenance check says so if it does.
    """
    remedy = f"Get {origin}, and name that folder with --data or put it at $V4V_DATA/{source}."
    if folder := local_data(source, given):
        if missing := _missing(folder, files):
            error = InputError if given else UnfinishedError
            raise error(f"{folder} lacks {missing}, which {source} needs. {remedy}")
        _log.debug("The data of %s is in %s", source, folder)
        return folder
    identity = digest({name: download.sha256 for name, download in files.items()})
    folder = cache_folder() / "data" / f"{source}-{identity[:12]}"
    _log.debug("The data of %s is kept in %s", source, folder)
    if not _missing(folder, files):
        return folder
    if offline():
        raise UnfinishedError(
            f"The data of {source} is not here, and V4V_OFFLINE forbids its download. Unset that, or: "
            f"{remedy}"
        )
    try:
        make_once(folder, lambda: _fill(folder, source, files, remedy), [folder / name for name in files])
    except OSError as error:
        raise UnfinishedError(f"Cannot store the data of {source}: {error}. {remedy}") from None
    return folder


def _missing(folder: Path, files: Mapping[str, Download]) -> str | None:
    return next((name for name in files if not (folder / name).is_file()), None)


def _fill(folder: Path, source: str, files: Mapping[str, Download], remedy: str) -> None:
    """The folder appears whole or not at all."""
    _log.info("Downloading the data of %s (once)", source)
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        shutil.rmtree(partial, ignore_errors=True)
        for name, download in files.items():
            _fetch(download, partial / name, remedy)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _fetch(download: Download, target: Path, remedy: str) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    _log.debug("Fetching %s", download.address)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with urlopen(download.address, timeout=_SECONDS) as response, target.open("wb") as stream:
            shutil.copyfileobj(response, stream)
    except (OSError, HTTPException) as error:
        raise UnfinishedError(f"Cannot download {download.address}: {error}. {remedy}") from None
    if (found := file_digest(target)) != download.sha256:
        raise UnfinishedError(
            f"{download.address} is not the pinned file: its SHA-256 begins {found[:12]}, "
            f"not {download.sha256[:12]}. Nothing was kept. {remedy}"
        )
