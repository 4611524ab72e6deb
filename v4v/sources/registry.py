"""From what the user typed to a source."""

from __future__ import annotations

from importlib.metadata import entry_points
from pathlib import Path

from v4v.errors import InputError
from v4v.runtime.environments import find_interpreter
from v4v.sources.base import Source


def open_source(name: str, *, data: Path | None = None, python: str | Path | None = None) -> Source:
    if data is not None and not data.is_dir():
        raise InputError(f"--data {data} is not a folder.")
    interpreter = find_interpreter(python) if python else None
    installed = entry_points(group="v4v.sources")
    if name not in installed.names:
        raise InputError(f"There is no source named {name}. Choose from {', '.join(sorted(installed.names))}.")
    try:
        kind = installed[name].load()
    except Exception as error:
        raise InputError(f"The source {name} ({installed[name].value}) does not load: {error!r}.") from error
    if not (isinstance(kind, type) and issubclass(kind, Source)):
        raise InputError(f"The entry point {name} ({installed[name].value}) must name a subclass of v4v.Source.")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"The source {name} ({installed[name].value}) lacks the method {missing[0]}.")
    source: Source = kind(data=data and data.absolute(), python=interpreter)
    return source
