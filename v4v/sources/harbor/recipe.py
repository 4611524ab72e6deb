"""How one task is run, as upstream's loader reads it from the task's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from v4v.errors import InputError

#: The file that marks a task's folder, by layout.
MARKERS = {"harbor": "task.toml", "terminal-bench": "task.yaml"}


@dataclass(frozen=True)
class Box:
    """A container: of `image`, or else built from `context`. If `uploaded`, that folder is copied in."""

    image: str | None
    context: str
    workdir: str | None
    env: Mapping[str, str]
    uploaded: bool = False
    memory_mb: int | None = None
    health: str | None = None
    health_seconds: float | None = None


@dataclass(frozen=True)
class Step:
    command: str
    seconds: float | None
    user: str | int | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """`solution` and `tests` give the path on this machine of each name in the container's folder."""

    layout: str
    instruction: str
    solver: Box
    script: str
    solution: Mapping[str, str]
    solve: Step
    tests: Mapping[str, str]
    test: Step
    #: The verifier's own container, if it has one; `bundled` if its image holds the tests.
    judge: Box | None = None
    bundled: bool = False
    #: What reaches that container, after `collect` has run: patterns to leave out, by path.
    artifacts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    collect: Sequence[Step] = ()
    #: Whether the task says that it runs without a network.
    offline: bool = False
    parser: str = ""

    @classmethod
    def read(cls, layout: str, said: Mapping[str, Any]) -> Recipe:
        boxes: dict[str, Any] = {name: Box(**said[name]) for name in ("solver", "judge") if said.get(name)}
        steps = {name: Step(**said[name]) for name in ("solve", "test")}
        collect = [Step(**each) for each in said.get("collect", ())]
        return cls(layout, **{**said, **boxes, **steps, "collect": collect})


def find_tasks(root: Path) -> dict[str, str]:
    """The layout of each task at or up to three folders below `root`, by its path from there."""
    found = {}
    for place, folders, files in os.walk(root, followlinks=True):
        below = Path(place).relative_to(root)
        if layout := next((name for name, marker in MARKERS.items() if marker in files), None):
            found[below.as_posix()] = layout
        folders[:] = [] if layout or len(below.parts) == 3 else sorted(filter(_counts, folders))
    return found


def files_in(folder: Path) -> Iterator[Path]:
    for place, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        yield from (Path(place, name) for name in sorted(files))


def read(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def texts(files: Mapping[str, str]) -> dict[str, str]:
    """The content of those that are text, and of a script's size."""
    found = {}
    for name, path in files.items():
        if os.path.isfile(path) and os.path.getsize(path) < 1 << 20:
            try:
                found[name] = read(path).decode()
            except UnicodeDecodeError:
                continue
    return found


def _counts(folder: str) -> bool:
    return not folder.startswith(".") and folder not in ("__pycache__", "node_modules")
