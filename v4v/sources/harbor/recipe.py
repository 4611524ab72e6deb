"""How one task is run, as upstream's loader reads it from the task's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.isolation.docker import Build

#: The file that marks a task's folder, by layout.
MARKERS = {"harbor": "task.toml", "terminal-bench": "task.yaml"}
_DEEPEST = 3
#: The limits of a container, unless its task states one.
PROCESSES, _MEMORY_MB = 4096, 2048
#: The command that both harnesses give a container to keep it alive.
IDLE = ("sh", "-c", "sleep infinity")


#: Harbor's words for what a step may reach. Terminal-Bench gives every task the first.
PUBLIC, ALLOWLIST, NO_NETWORK = "public", "allowlist", "no-network"
#: Harbor's name for the service in which the solver works.
MAIN = "main"
REWARDS = "/logs/verifier"
TESTS = "/tests"


@dataclass(frozen=True)
class ComposeSpec:
    """`files` are merged in order, the task's own last. `main` is the service in which steps run."""

    files: Sequence[str]
    variables: Mapping[str, str]
    main: str = MAIN
    #: What the services are made from, and the names by which they can be reached.
    images: Sequence[str | Build] = ()
    hosts: Sequence[str] = ()
    #: The script of each service's own command.
    commands: Sequence[str] = ()


@dataclass(frozen=True)
class ContainerSpec:
    """A container of `image`, or else of one that is built from the folder `context`; or several."""

    image: str | None
    context: str
    workdir: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    #: What its entry point is given. None keeps the image's own.
    command: Sequence[str] | None = IDLE
    #: Whether the files of `context` are copied into the working folder.
    uploaded: bool = False
    memory_mb: int | None = None
    #: It must succeed, within its seconds, before the first step.
    health: Step | None = None
    #: What it may reach until a step says otherwise.
    network: str = PUBLIC
    compose: ComposeSpec | None = None

    @property
    def memory(self) -> int:
        """In bytes."""
        return (self.memory_mb or _MEMORY_MB) << 20

    @property
    def images(self) -> Sequence[str | Build]:
        return self.compose.images if self.compose else [self.image or Build(Path(self.context))]


@dataclass(frozen=True)
class Step:
    command: str
    seconds: float | None = None
    user: str | int | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    #: None leaves the network as it is.
    network: str | None = None
    service: str = MAIN


@dataclass(frozen=True)
class Artifact:
    """A path that reaches the verifier's container, but for the patterns to `exclude`."""

    source: str
    exclude: Sequence[str] = ()
    service: str = MAIN


@dataclass(frozen=True)
class Stage:
    """A solution and then its tests. Most tasks have one stage; Harbor calls several "steps".

    `solution`, `tests` and `uploads` give the path on this machine of each name in the container's folder.
    """

    solution: Mapping[str, str]
    solve: Step
    tests: Mapping[str, str]
    test: Step
    name: str = ""
    #: The entries of a `solution.yaml`, in place of a script.
    keystrokes: Sequence[Mapping[str, Any]] = ()
    #: Copied into the working folder first. A `setup.sh` among them is run, and then `health` must succeed.
    uploads: Mapping[str, str] = field(default_factory=dict)
    health: Step | None = None
    #: None if the tests run in the solver's container.
    verifier_container: ContainerSpec | None = None
    tests_in_image: bool = False
    #: Taken after `collect` has run.
    artifacts: Sequence[Artifact] = ()
    collect: Sequence[Step] = ()
    #: With less, the later stages do not count.
    min_reward: float | Mapping[str, float] | None = None


@dataclass(frozen=True)
class Recipe:
    layout: str
    folder: Path
    instruction: str
    solver_container: ContainerSpec
    #: Where the candidate's script goes in that container, and what it prints.
    script: str
    solution_log: str
    #: The name of the script among the tests.
    test_script: str
    stages: Sequence[Stage]
    #: How the rewards of several stages are joined, in Harbor's words.
    strategy: str | None = None
    #: Terminal-Bench's name for the reader of the test log. Empty if the tests write a reward.
    parser: str = ""

    @property
    def has_steps(self) -> bool:
        return bool(self.stages[0].name)

    @property
    def containers(self) -> list[ContainerSpec]:
        separate = (stage.verifier_container for stage in self.stages)
        return [self.solver_container, *filter(None, separate)]

    @property
    def test_files(self) -> dict[str, str]:
        """The path of each on this machine. Those of one stage among several have its name before theirs."""
        files = {}
        for stage in self.stages:
            for name, path in stage.tests.items():
                is_shared = not stage.name or Path(path).is_relative_to(self.folder / "tests")
                files[name if is_shared else f"{stage.name}/{name}"] = path
        return files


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
