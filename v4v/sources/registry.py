"""From what the user typed, or from what an audit recorded, to a source."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.runtime.environments import find_interpreter
from v4v.sources import loading, recognition
from v4v.sources.base import Source
from v4v.sources.faults import blamed, described
from v4v.sources.grader import Grader, naming
from v4v.sources.grader.settings import Settings, read_settings

_FLAGS = {"generated": "--no-generated", "columns": "--column"}


def open_source(
    name: str, *, data: Path | None = None, python: str | Path | None = None, **options: Any
) -> Source:
    """`options` are those of a user's grader. Other sources take only `cases`, and not all of them do."""
    if data is not None and not data.is_dir():
        raise InputError(f"--data {data} is not a folder.")
    interpreter = find_interpreter(python) if python else None
    if "cases" in options:
        options["cases"] = options["cases"].absolute()
    installed = entry_points(group="v4v.sources")
    if name in installed.names:
        kind = _installed(name, installed[name])
        with blamed(name, "__init__()"):
            source = kind(data=data and data.absolute(), python=interpreter)
    elif found := recognition.source_class(name):
        source = loading.load(*found, data=data and data.absolute(), python=interpreter)
    elif settings := _grader_settings(name, options):
        return Grader(settings, options, interpreter)
    elif name and (folder := _harbor_tasks(Path(name), interpreter)):
        source = folder
    else:
        raise InputError(
            f"There is no source {name}. Name FILE.py:FUNCTION, PACKAGE.MODULE:FUNCTION, "
            "FILE.py:SourceClass, a v4v.toml or its folder, an lm-eval task's YAML, a folder of Harbor "
            f"tasks, or one of {', '.join(sorted(installed.names))}."
        )
    return _with_cases(source, name, options)


def _harbor_tasks(folder: Path, python: Path | None, alone: str | None = None) -> Source | None:
    from v4v.sources.harbor import Harbor  # Slow to import, and no other source needs it.

    tasks = Harbor(folder, python=python, alone=alone)
    return tasks if tasks.has_tasks else None


def _grader_settings(place: str, options: Mapping[str, Any]) -> Settings | None:
    """A file that comes with no cases is no grader to audit, and may have been meant as a source."""
    if "cases" not in options:
        recognition.refuse_near_miss(place)
    return read_settings(place)


def with_options(source: Source, *, data: Path | None, python: str, **options: Any) -> Source:
    """A source that the caller has made, with the options of an audit. The caller's object stays as it is."""
    given = {"data": data and data.absolute(), "python": python and find_interpreter(python)}
    for name, path in given.items():
        own = getattr(source, name, None)
        if path and not (own and Path(own).absolute() == path):
            raise InputError(
                f"{name}= cannot change a source that is already made. Pass it to {type(source).__name__}()."
            )
    return _with_cases(copy.copy(source), source.name, options) if options else source


def _with_cases(source: Source, name: str, options: dict[str, Any]) -> Source:
    """Any other option is refused."""
    if source.takes_cases:
        cases = options.pop("cases", None)
        source.cases = cases and cases.absolute()
    for option in options:
        raise InputError(f"{_FLAGS.get(option, '--' + option)} does not apply to the source {name}.")
    return source


def _installed(name: str, entry: Any) -> type[Source]:
    try:
        kind = entry.load()
    except Exception as error:
        raise InputError(f"The source {name} ({entry.value}) does not load: {described(error)}.") from error
    if not (isinstance(kind, type) and issubclass(kind, Source)):
        raise InputError(f"The entry point {name} ({entry.value}) must name a subclass of v4v.Source.")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"The source {name} ({entry.value}) lacks the method {missing[0]}.")
    return kind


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
    source: str | None = None,
    data: Path | None = None,
    python: str | Path | None = None,
) -> Source:
    """The source that an audit or a release in `folder` was made from. Arguments override what it says."""
    paths = {role: _real(folder.resolve() / path) for role, path in locator.get("paths", {}).items()}
    for role, given in (("source", source), ("data", data), ("python", python)):
        if not given and role in paths and not paths[role].exists():
            raise UnfinishedError(f"{paths[role]} is gone. Say where it is now with --{role}.")
    python = python or paths.get("python")
    if "source" not in paths:
        if locator["name"] not in entry_points(group="v4v.sources").names:
            raise UnfinishedError(
                f"The source {locator['name']} is not installed. Install the package that adds it."
            )
        opened = open_source(locator["name"], data=data or paths.get("data"), python=python)
        opened.restore(locator)
        return opened
    place = source or str(paths["source"])
    if locator.get("kind") == loading.KIND:
        file = _moved_file(place, paths["source"].name)
        return _reopen_class(locator, file, data or paths.get("data"), python)
    if locator.get("kind") == "harbor":
        tasks = _harbor_tasks(Path(place), find_interpreter(python) if python else None, locator.get("alone"))
        if tasks is None:
            raise UnfinishedError(f"{place} holds no Harbor task. Say where they are now with --source.")
        return tasks
    settings = _reopened_settings(locator, place)
    if settings is None:
        raise InputError(f"--source {place} is neither FILE.py:FUNCTION nor a v4v.toml or its folder.")
    if settings.grader and not settings.grader.is_file():
        raise UnfinishedError(f"{settings.grader} is gone. Say where it is now with --source.")
    options = {**locator["options"], "name": locator["name"]}
    return Grader(settings, options, find_interpreter(python) if python else None, locator["columns"])


def _reopened_settings(locator: Mapping[str, Any], place: str) -> Settings | None:
    """The place of a grader that was named by its module is the folder in which it ran."""
    if "module" in locator and os.path.isdir(place):
        return read_settings(f"{locator['module']}:{locator['function']}", Path(place).absolute())
    is_file = place.endswith(".py") or naming.is_yaml(Path(place))
    return read_settings(f"{place}:{locator['function']}" if is_file else place)


def _moved_file(place: str, name: str) -> str:
    """`--source` may name the folder of a file that has kept its name."""
    return str(Path(place, name)) if Path(place).is_dir() else place


def _reopen_class(
    locator: Mapping[str, Any], place: str, data: Path | None, python: str | Path | None
) -> Source:
    place = f"{place}:{locator.get('class')}" if place.endswith(".py") else place
    if recognition.source_class(place) is None:
        recognition.refuse_near_miss(place)
        raise InputError(f"There is no source class {place}. Say where it is now with --source.")
    opened = open_source(place, data=data, python=python)
    if (name := getattr(opened, "name", None)) != locator["name"]:
        raise InputError(f"{place} is the source {name}, and these tasks are of {locator['name']}.")
    opened.restore(locator)
    return opened


def _real(path: Path) -> Path:
    """A last link is kept: following an interpreter's would leave its virtual environment."""
    return path.parent.resolve() / path.name if path.name != ".." else path.resolve()
