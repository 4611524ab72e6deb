"""Where the cache and V4V's own data files are."""

from __future__ import annotations

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def cache_folder() -> Path:
    if chosen := os.environ.get("V4V_CACHE"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_cache_path

    return user_cache_path("v4v")


def shipped(relative: str) -> Path:
    """A path under `benchmark/`, `mutations/` or `audits/`, in a checkout or in an installed wheel."""
    in_wheel = PACKAGE / "_shipped"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent) / relative
