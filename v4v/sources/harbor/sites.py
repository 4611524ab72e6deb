"""The containers of one run, started as upstream starts them, and the steps that are run in them."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from v4v.errors import NotReady
from v4v.isolation import docker
from v4v.isolation.docker import compose
from v4v.isolation.docker.engine import idling_beside
from v4v.isolation.policy import ContainerPolicy
from v4v.isolation.records import File
from v4v.sources.harbor import composition, inline, services, solutions
from v4v.sources.harbor.images import Images
from v4v.sources.harbor.recipe import (
    IDLE,
    MAIN,
    PROCESSES,
    PUBLIC,
    ContainerSpec,
    Recipe,
    Step,
    files_in,
    read,
)
from v4v.sources.harbor.solutions import Payload
from v4v.storage.redaction import Redactor

#: For a task that sets no limit of its own.
SECONDS = 900.0
LONGEST_LOG = 1 << 20
#: The seconds that each harness lets pass between starting containers and the first step, at the least.
SETTLING = {"harbor": 1.0, "terminal-bench": 3.0}
_IMAGE_HEALTH_SECONDS = 120.0


@dataclass
class Setting:
    """What all runs of one task share."""

    recipe: Recipe
    #: Whether the user lets the task have the network that it declares.
    network: bool = False
    images: Images = field(init=False)
    #: What Compose has made of the task's files, by the last of them.
    models: dict[str, compose.Model] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.images = Images(network=self.network)

    @functools.cached_property
    def gold(self) -> Payload | None:
        return solutions.gold(self.recipe)

    def without_secrets(self, text: str) -> str:
        """Any of this machine's variables that the task takes may be one, whatever its name."""
        return self._redactor.content(text.encode(errors="replace")).decode()

    @functools.cached_property
    def _redactor(self) -> Redactor:
        return Redactor(composition.variables_taken(self.recipe).values())


@dataclass(frozen=True)
class Start:
    """How one set of containers differs from what its spec says."""

    spec: ContainerSpec
    #: Those that will be run there.
    steps: Sequence[Step] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    #: Other text for some files of a build's context, by their path.
    replaced: Mapping[str, str] = field(default_factory=dict)
    #: In place of the main container's own.
    image: str | None = None

    @property
    def networks(self) -> set[str]:
        """All that is declared for these containers, at one time or another."""
        return {self.spec.network, *(step.network for step in self.steps if step.network)}


class Site:
    """`containers` are by service, and the one in which steps run is `MAIN`. No step takes over `limit` s."""

    def __init__(self, spec: ContainerSpec, containers: Mapping[str, docker.Container], limit: float) -> None:
        self.spec = spec
        self.containers = containers
        self.main = containers[MAIN]
        self._limit = limit
        self._waiting: dict[str, File] = {}
        #: The way out, if only some steps may take it; and whether it is open.
        self._gate: docker.Network | None = None
        self._is_open = False

    def use_gate(self, gate: docker.Network | None, *, is_open: bool) -> None:
        self._gate, self._is_open = gate, is_open
        self._set_network(self.spec.network)

    def place(self, files: Mapping[str, File]) -> None:
        """They are in the main container before the next step runs, or once `settled` is called."""
        self._waiting.update(files)

    def settled(self) -> docker.Container:
        """The main container, with all that was placed."""
        if self._waiting:
            self.main.put(self._waiting)
            self._waiting = {}
        return self.main

    def run(self, step: Step) -> docker.Executed:
        if step.service not in self.containers:
            raise NotReady(f"it has no service {step.service} to run `{step.command}` in")
        if step.network:
            self._set_network(step.network)
        if (
            self._waiting
            and step.service == MAIN
            and (whole := inline.after_writing(self._waiting, step.command))
        ):
            result = self._execute(replace(step, command=whole))
            if not result.stdout.endswith(inline.NOT_WRITTEN):
                self._waiting = {}
                return result
        self.settled()
        return self._execute(step)

    def _execute(self, step: Step) -> docker.Executed:
        is_main = step.service == MAIN
        result = self.containers[step.service].run(
            ("bash" if is_main else "sh", "-c", step.command),
            self.seconds(step),
            folder=self.spec.workdir if is_main else None,
            environment=step.env,
            user=_user(step),
            keep=4 * LONGEST_LOG,
        )
        if result.code and result.output.startswith((b"OCI runtime exec failed", b"unable to find user")):
            complaint = result.output.decode(errors="replace").strip()
            raise NotReady(f"Docker could not run a shell in the image of {self.spec.context}: {complaint}")
        return result

    def seconds(self, step: Step) -> float:
        return min(step.seconds or SECONDS, self._limit)

    def becomes_healthy(self, check: Step) -> bool:
        deadline = time.monotonic() + (check.seconds or 0)
        while self.run(check).code != 0:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.3)
        return True

    def upload(self, files: Mapping[str, str | Path]) -> None:
        """Into the working folder, by name."""
        folder = self.spec.workdir or self.run(Step("pwd")).stdout.decode().strip()
        self.main.put(copies({f"{folder.rstrip('/')}/{name}": path for name, path in files.items()}))

    def _set_network(self, mode: str) -> None:
        if self._gate is None or self._is_open == (mode == PUBLIC):
            return
        self._is_open = mode == PUBLIC
        for container in self.containers.values():
            if container.has_own_network():
                (self._gate.connect if self._is_open else self._gate.disconnect)(container)


@contextlib.contextmanager
def started(engine: docker.Engine, setting: Setting, start: Start, limit: float) -> Iterator[Site]:
    spec = start.spec
    with (_several if spec.compose else _one)(engine, setting, start, limit) as site:
        if spec.uploaded:
            site.upload({str(path.relative_to(spec.context)): path for path in files_in(Path(spec.context))})
        if spec.health:
            _require_health(site, spec.health, setting)
        yield site


@contextlib.contextmanager
def _one(engine: docker.Engine, setting: Setting, start: Start, limit: float) -> Iterator[Site]:
    spec, layout = start.spec, setting.recipe.layout
    image = start.image or setting.images.provide(engine, spec.images[0], start.replaced)
    startup = engine.startup(image)
    command = (*startup.entry_point, *(startup.command if spec.command is None else spec.command))
    beside = () if command == IDLE else command
    with _gate(engine, setting.network and PUBLIC in start.networks) as gate:
        allowed = policy(spec, gate, {**start.variables, **spec.env})
        folders = _log_folders(layout)
        with engine.start(image, allowed, idling_beside(beside), folders if beside else {}) as container:
            site = Site(spec, {MAIN: container}, limit)
            site.place({} if beside else folders)
            site.use_gate(gate, is_open=True)
            time.sleep(SETTLING[layout] if beside else 0)
            if startup.health and layout == "harbor":
                _require_health(site, Step(startup.health, _IMAGE_HEALTH_SECONDS), setting)
            yield site


@contextlib.contextmanager
def _several(engine: docker.Engine, setting: Setting, start: Start, limit: float) -> Iterator[Site]:
    """Harbor has Compose wait for the services. Terminal-Bench only lets time pass."""
    spec, recipe = start.spec, setting.recipe
    assert spec.compose
    model = services.with_harness(_model(engine, setting, start), spec, recipe.layout, start.variables)
    is_online = setting.network and start.networks == {PUBLIC}
    waits = recipe.layout == "harbor"
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(
            _gate(engine, setting.network and PUBLIC in start.networks and not is_online)
        )
        try:
            containers = stack.enter_context(
                compose.up(engine, model, recipe.folder, online=is_online, wait=waits)
            )
        except compose.StartFailed as error:
            advice = "" if setting.network else ". If they need the network, pass --network"
            raise NotReady(f"{error}{advice}") from None
        main = containers.pop(spec.compose.main)
        site = Site(spec, {**containers, MAIN: main}, limit)
        site.place(_log_folders(recipe.layout))
        site.use_gate(gate, is_open=False)
        time.sleep(0 if waits else SETTLING[recipe.layout])
        yield site


def _log_folders(layout: str) -> dict[str, File]:
    return {f"{folder}/": File(b"", 0o777) for folder in composition.LOGS[layout]}


def _gate(engine: docker.Engine, is_needed: bool) -> AbstractContextManager[docker.Network | None]:
    return engine.network() if is_needed else contextlib.nullcontext()


def policy(spec: ContainerSpec, gate: docker.Network | None, variables: Mapping[str, str]) -> ContainerPolicy:
    """As upstream runs it: the image's own user, with Docker's default capabilities."""
    return ContainerPolicy(
        memory=spec.memory,
        processes=PROCESSES,
        user=None,
        capabilities=None,
        may_gain_privileges=True,
        network=gate.name if gate else None,
        variables=variables,
    )


def main_image(engine: docker.Engine, setting: Setting, spec: ContainerSpec) -> str:
    if spec.compose is None:
        return setting.images.provide(engine, spec.images[0])
    return str(_model(engine, setting, Start(spec))["services"][spec.compose.main]["image"])


def copies(paths: Mapping[str, str | Path]) -> dict[str, File]:
    """Files and folders of this machine, by their path in a container."""
    files = {}
    for name, path in paths.items():
        if os.path.isdir(path):
            files[f"{name}/"] = File(b"", 0o755)
        else:
            files[name] = File(read(path), os.stat(path).st_mode & 0o777)
    return files


def _require_health(site: Site, check: Step, setting: Setting) -> None:
    if not site.becomes_healthy(check):
        advice = "" if setting.network else ". If it needs the network, pass --network"
        raise NotReady(f"its health check `{check.command}` does not pass{advice}")


def _model(engine: docker.Engine, setting: Setting, start: Start) -> compose.Model:
    """The project, with an image for each service."""
    spec = start.spec.compose
    assert spec
    if spec.files[-1] not in setting.models:
        setting.models[spec.files[-1]] = services.read(spec, setting.recipe.folder)
    model = copy.deepcopy(setting.models[spec.files[-1]])
    for name, source in services.sources(model).items():
        model["services"][name]["image"] = setting.images.provide(engine, source, start.replaced)
    if start.image:
        model["services"][spec.main]["image"] = start.image
    return model


def _user(step: Step) -> str:
    """As Docker takes it. Root goes by number, so that an image without /etc/passwd serves too."""
    if step.user is None:
        return ""
    return "0" if step.user == "root" else str(step.user)
