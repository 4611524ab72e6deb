"""What works on this machine, and how to mend what does not."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Literal, NamedTuple

from v4v.errors import UnfinishedError, V4VError
from v4v.isolation import bubblewrap, docker
from v4v.isolation.docker import tools
from v4v.runtime.downloads import offline
from v4v.scoring.sandbox.pool import NEEDS_SANDBOX, Sandbox
from v4v.scoring.sandbox.protocol import Limits
from v4v.storage.locations import cache_folder


class Diagnosis(NamedTuple):
    name: str
    works: bool
    needed_for: str
    detail: str


def diagnose() -> Iterator[Diagnosis]:
    """Each part is really tried. Nothing is installed or downloaded."""
    trials: list[tuple[str, str, Callable[[], str]]] = [
        ("python", "everything", lambda: sys.version.split()[0]),
        ("cache", "built-in sources, resuming", _cache),
        ("bubblewrap", "isolating mutants and code tasks, generate", _bubblewrap),
        ("bwrap sandbox", "score, selftest", lambda: _sandbox("bwrap")),
        ("docker engine", "Harbor tasks, official SWE-bench images", _engine),
        ("docker compose", "Harbor tasks with several containers", lambda: _docker_tool("compose")),
        ("docker buildx", "Harbor tasks with BuildKit's syntax", lambda: _docker_tool("buildx")),
        ("docker sandbox", "score, where bubblewrap does not work", lambda: _sandbox("docker")),
        ("dask", "--scheduler", _dask),
        ("sources", "audit", _sources),
    ]
    for name, purpose, trial in trials:
        try:
            yield Diagnosis(name, True, purpose, trial())
        except (V4VError, OSError) as error:
            yield Diagnosis(name, False, purpose, str(error).removeprefix(f"{NEEDS_SANDBOX} "))


def _cache() -> str:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        raise UnfinishedError(
            f"Cannot write {cache_folder()}: {error.strerror}. Set V4V_CACHE to another folder."
        ) from None
    return str(cache_folder())


def _bubblewrap() -> str:
    if problem := bubblewrap.problem():
        raise UnfinishedError(problem)
    return ""


def _sandbox(kind: str) -> str:
    with Sandbox(kind, Limits(), 1):
        return ""


def _engine() -> str:
    docker.connect().close()
    return ""


def _docker_tool(name: Literal["compose", "buildx"]) -> str:
    if command := tools.find(name):
        return " ".join(command)
    raise UnfinishedError(f"Install Docker's {name} plugin, or put docker-{name} on PATH.")


def _dask() -> str:
    if not find_spec("distributed"):
        raise UnfinishedError("Install it: pip install distributed")
    return ""


def _sources() -> str:
    data = os.environ.get("V4V_DATA")
    where = f"data in {data}" if data else "V4V_DATA is not set"
    downloads = "off" if offline() else "on"
    return f"{', '.join(sorted(entry_points(group='v4v.sources').names))}; {where}; downloads are {downloads}"
