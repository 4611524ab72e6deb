"""Making something in the cache once, however many processes ask for it at the same time."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

_log = logging.getLogger(__name__)
#: The file that is written last into a folder. Without it, the folder was left half made.
_READY = "ready"


def make_once(target: Path, make: Callable[[], None], products: Collection[Path]) -> None:
    """Call `make` unless all its `products` exist. Other processes wait at a lock beside `target`."""
    if _exist(products):
        return
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if not _exist(products):
            make()


def fill_once(folder: Path, fill: Callable[[], None], *, product: str, notice: str) -> None:
    """Unless the folder is ready, empty it and call `fill`, which must put `product` in it."""

    def make() -> None:
        _log.info("%s (once)", notice)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        fill()
        (folder / _READY).touch()

    make_once(folder, make, [folder / _READY, folder / product])


def is_ready(folder: Path, product: str) -> bool:
    """Whether `fill_once` finished this folder, and its `product` is still there."""
    return _exist([folder / _READY, folder / product])


def _exist(paths: Collection[Path]) -> bool:
    return all(path.exists() for path in paths)
