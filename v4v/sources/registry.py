"""From what the user typed to a source."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.runtime.environments import find_interpreter
from v4v.sources.base import Source


def open_source(name: str, *, data: Path | None = None, python: str | Path | None = None) -> Source:
    if data is not None and not data.is_dir():
        raise InputError(f"--data {data} is not a folder.")
    interpreter = find_interpreter(python) if python else None
    installed = entry_points(group="v4v.sources")
    if name not in installed.names:
        raise InputError(
            f"There is no source named {name}. Choose from {', '.join(sorted(installed.names))}."
        )
    try:
        kind = installed[name].load()
    except Exception as error:
        raise InputError(f"The source {name} ({installed[name].value}) does not load: {error!r}.") from error
    if not (isinstance(kind, type) and issubclass(kind, Source)):
        raise InputError(
            f"The entry point {name} ({installed[name].value}) must name a subclass of v4v.Source."
        )
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"The source {name} ({installed[name].value}) lacks the method {missing[0]}.")
    source: Source = kind(data=data and data.absolute(), python=interpreter)
    return source


def relative(locator: Mapping[str, Any], folder: Path, origin: Path = Path()) -> dict[str, Any]:
    """The locator as `folder` stores it. Its paths are absolute, or relative to `origin`."""
    paths = {role: _real(origin.resolve() / path) for role, path in locator.get("paths", {}).items()}
    return {
        **locator,
        "paths": {role: os.path.relpath(path, folder.resolve()) for role, path in paths.items()},
    }


def reopen(
    locator: Mapping[str, Any],
    folder: Path,
    *,
    data: Path | None = None,
    python: str | Path | None = None,
) -> Source:
    """The source that an audit or a release in `folder` was made from. Arguments override what it says."""
    paths = {role: _real(folder.resolve() / path) for role, path in locator.get("paths", {}).items()}
    for role, given in (("data", data), ("python", python)):
        if not given and role in paths and not paths[role].exists():
            raise UnfinishedError(f"{paths[role]} is gone. Say where it is now with --{role}.")
    if locator["name"] not in entry_points(group="v4v.sources").names:
        raise UnfinishedError(
            f"The source {locator['name']} is not installed. Install the package that adds it."
        )
    return open_source(locator["name"], data=data or paths.get("data"), python=python or paths.get("python"))


def _real(path: Path) -> Path:
    """A last link is kept: following an interpreter's would leave its virtual environment."""
    return path.parent.resolve() / path.name if path.name != ".." else path.resolve()
