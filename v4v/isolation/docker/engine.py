"""The user's Docker engine: its images, and starting containers of them. It pulls only when told to."""

from __future__ import annotations

import json
import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from v4v.errors import UnfinishedError
from v4v.isolation.docker import building, dockerfile, leftovers
from v4v.isolation.docker.container import Container, OwnContainer
from v4v.isolation.docker.failures import failing_to, ignoring_status, reason
from v4v.isolation.docker.network import Network, new_network
from v4v.isolation.policy import ContainerPolicy
from v4v.isolation.records import File

_log = logging.getLogger(__name__)

#: What each engine has said of itself, by its address. It is slow to say it.
_versions: dict[str | None, Mapping[str, Any]] = {}
_HOST_NAME = "sandbox"

# Ends when its input does. The shell reaps orphans, and outlives the `kill -1` after a time-out.
_IDLE_SCRIPT = "until (read _; true); do :; done"
_IDLE = ("sh", "-c", _IDLE_SCRIPT)


class Startup(NamedTuple):
    """What an image does when it starts. `health` is a command for a shell; empty if it has no check."""

    entry_point: Sequence[str]
    command: Sequence[str]
    health: str


def idling_beside(command: Sequence[str]) -> Sequence[str]:
    """A command for `Engine.start` that idles, with this one running beside it."""
    return ("sh", "-c", f'"$@" >/dev/null 2>&1 & {_IDLE_SCRIPT}', "sh", *command) if command else _IDLE


def connect() -> Engine:
    """The engine that $DOCKER_HOST names, or else that of Docker's current context."""
    import docker

    address = os.environ.get("DOCKER_HOST")
    try:
        known = _versions.get(address)
        api = docker.from_env(timeout=120, version=known["ApiVersion"] if known else "auto").api
        _versions[address] = known or api.version()
        leftovers.sweep(api)
    except (docker.errors.DockerException, OSError, ValueError) as error:
        place = address or "the default address"
        raise UnfinishedError(
            f"No Docker engine answers at {place} ({reason(error)}). Start Docker, or set DOCKER_HOST."
        ) from None
    return Engine(api, _versions[address])


class Engine:
    """Threads may share one. Any failure of the engine is an `UnfinishedError`."""

    def __init__(self, api: Any, version: Mapping[str, Any]) -> None:
        #: For this package alone.
        self.api = api
        #: As `uname -m` spells it.
        self.processor: str = {"amd64": "x86_64", "arm64": "aarch64"}.get(version["Arch"], version["Arch"])

    def close(self) -> None:
        self.api.close()

    def find(self, image: str) -> str | None:
        """The id of the image, if the engine has it."""
        with failing_to(f"look for the image {image}"), ignoring_status(404):
            return str(self.api.inspect_image(image)["Id"])
        return None

    def require(self, image: str) -> str:
        if found := self.find(image):
            return found
        raise UnfinishedError(f"Docker has no image {image}, and V4V never pulls. Run: docker pull {image}")

    def answers(self) -> bool:
        try:
            return bool(self.api.ping())
        except OSError:
            return False

    def pull(self, image: str) -> str:
        _log.info("Pulling %s", image)
        with failing_to(f"pull {image}"):
            for event in self.api.pull(image, stream=True, decode=True):
                if "error" in event:
                    raise UnfinishedError(f"Docker could not pull {image}: {event['error']}.")
        return self.require(image)

    def startup(self, image: str) -> Startup:
        with failing_to(f"look at the image {image}"):
            config = self.api.inspect_image(image)["Config"] or {}
        form, *words = (config.get("Healthcheck") or {}).get("Test") or ["NONE"]
        health = shlex.join(words) if form == "CMD" else "".join(words)
        return Startup(config.get("Entrypoint") or (), config.get("Cmd") or (), health)

    def build(self, source: Path | building.Build, tag: str | None = None, *, network: bool = False) -> str:
        """Build from images that the engine has. Returns the new image's id."""
        spec = building.Build(source) if isinstance(source, Path) else source
        for image in spec.base_images():
            self.require(image)
        frontend = dockerfile.frontend(spec.text())
        has_frontend = frontend is None or self.find(frontend) is not None
        with failing_to("list networks"):  # BuildKit would fail even a step that needs no network.
            network = network and any(each["Name"] == "bridge" for each in self.api.networks())
        built = building.build(self.api, spec, tag, network=network, has_frontend=has_frontend)
        return self.require(tag or built)

    def commit(self, container: Container, image: str, tag: str) -> str:
        """An image with the files that a container of `image` now has, and which starts as that one does."""
        startup = self.startup(image)
        changes = [f"ENTRYPOINT {json.dumps(startup.entry_point)}", f"CMD {json.dumps(startup.command)}"]
        repository, _, version = tag.partition(":")
        with failing_to("keep a container as an image"):
            health = self.api.inspect_image(image)["Config"].get("Healthcheck")
            conf = {"Healthcheck": health} if health else {}
            return str(self.api.commit(container.id, repository, version, changes=changes, conf=conf)["Id"])

    def network(self) -> AbstractContextManager[Network]:
        return new_network(self.api)

    def start(
        self,
        image: str,
        policy: ContainerPolicy,
        command: Sequence[str] = _IDLE,
        files: Mapping[str, File] | None = None,
    ) -> OwnContainer:
        """A running container that holds `files`. By default it idles, which takes `sh`.

        `command` must end when its input does: that is what removes the container if V4V is killed.
        """
        with failing_to(f"start a container of {image}"):
            made = self.api.create_container(
                self.require(image),
                list(command),
                entrypoint=[""],  # Any other would stay in an image that is made of the container.
                user=policy.user,
                hostname=_HOST_NAME,
                stdin_open=True,  # Without `detach`, the input also ends when V4V's connection does.
                environment=dict(policy.variables),
                labels=leftovers.labels(),
                healthcheck={"Test": ["NONE"]},
                host_config=self._host_config(policy),
                use_config_proxy=False,  # A proxy's address may hold a password.
            )
            _log.debug("Starting container %.12s of %s under %s", made["Id"], image, policy)
            return OwnContainer(self.api, made["Id"], files or {})

    def _host_config(self, policy: ContainerPolicy) -> Any:
        added = list(policy.capabilities or ())
        security = [] if policy.may_gain_privileges else ["no-new-privileges"]
        if "SYS_ADMIN" in added:
            # The default AppArmor profile forbids mounts, even with that capability.
            security.append("apparmor=unconfined")
        return self.api.create_host_config(
            network_mode=policy.network or "none",
            extra_hosts=None if policy.network else {_HOST_NAME: "127.0.0.1"},
            mem_limit=policy.memory,
            memswap_limit=policy.memory,
            pids_limit=policy.processes,
            auto_remove=True,
            log_config={"Type": "none"},
            security_opt=security,
            cap_drop=None if policy.capabilities is None else ["ALL"],
            cap_add=added,
        )
