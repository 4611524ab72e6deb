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
_DEEPEST = 3


@dataclass(frozen=True)
class ContainerSpec:
    """A container of `image`, or else of one that is built from the folder `context`."""

    image: str | None
    context: str
    workdir: str | None
    env: Mapping[str, str]
    #: Whether the files of `context` are copied into the working folder.
    uploaded: bool = False
    memory_mb: int | None = None
    #: A command that must succeed, within `health_seconds`, before the first step.
    health: str | None = None
    health_seconds: float | None = None


@dataclass(frozen=True)
class Step:
    command: str
    seconds: float | None = None
    user: str | int | None = None
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """`solution` and `tests` give the path on this machine of each name in the container's folder."""

    layout: str
    instruction: str
    solver_container: ContainerSpec
    #: Where the candidate's script goes in that container.
    script: str
    solution: Mapping[str, str]
    solve: Step
    tests: Mapping[str, str]
    test: Step
    #: None if the tests run in the solver's container.
    verifier_container: ContainerSpec | None = None
    tests_in_image: bool = False
    #: What reaches the verifier's container, after `collect` has run: patterns to leave out, by path.
    artifacts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    collect: Sequence[Step] = ()
    #: Whether the task says that it runs without a network.
    offline: bool = False
    #: Terminal-Bench's name for the reader of the test log. Empty if the tests write a reward.
    parser: str = ""

    @classmethod
    def read(cls, layout: str, loaded: Mapping[str, Any]) -> Recipe:
        """`loaded` is an answer of `loader_shim.py`."""
        fields = dict(loaded)
        for name in ("solver_container", "verifier_container"):
            if loaded.get(name):
                fields[name] = ContainerSpec(**loaded[name])
        for name in ("solve", "test"):
            fields[name] = Step(**loaded[name])
        fields["collect"] = [Step(**each) for each in loaded.get("collect", ())]
        return cls(layout, **fields)

    @property
    def containers(self) -> list[ContainerSpec]:
        return [each for each in (self.solver_container, self.verifier_container) if each]


def find_tasks(root: Path) -> dict[str, str]:
    """The layout of each task at or up to three folders below `root`, by its path from there."""
    found = {}
    for place, folders, files in os.walk(root, followlinks=True):
        below = Path(place).relative_to(root)
        layout = next((name for name, marker in MARKERS.items() if marker in files), None)
        if layout:
            found[below.as_posix()] = layout
        if layout or len(below.parts) == _DEEPEST:
            folders.clear()
        else:
            folders[:] = sorted(filter(_may_hold_tasks, folders))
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


def _may_hold_tasks(folder: str) -> bool:
    return not folder.startswith(".") and folder not in ("__pycache__", "node_modules")
