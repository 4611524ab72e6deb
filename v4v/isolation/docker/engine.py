"""The user's Docker engine: its images, and starting containers of them. It never pulls."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.isolation.docker.container import Container, remove
from v4v.isolation.docker.dockerfile import base_images
from v4v.isolation.docker.failures import failing_to, ignoring_status, reason
from v4v.isolation.policy import ContainerPolicy
from v4v.isolation.records import File

_log = logging.getLogger(__name__)

#: On every container, with the host and the process that made it.
LABEL = "v4v.owner"

# Ends when its input does. The shell reaps orphans, and outlives the `kill -1` after a time-out.
_IDLE_SCRIPT = "until (read _; true); do :; done"
_IDLE = ("sh", "-c", _IDLE_SCRIPT)


def connect() -> Engine:
    """The engine that $DOCKER_HOST names, or else that of Docker's current context."""
    import docker

    try:
        api = docker.from_env(timeout=120).api
        engine = Engine(api, api.version())
    except (docker.errors.DockerException, OSError, ValueError) as error:
        place = os.environ.get("DOCKER_HOST") or "the default address"
        raise UnfinishedError(
            f"No Docker engine answers at {place} ({reason(error)}). Start Docker, or set DOCKER_HOST."
        ) from None
    engine.sweep()
    return engine


class Engine:
    """Threads may share one. Any failure of the engine is an `UnfinishedError`."""

    def __init__(self, api: Any, version: Mapping[str, Any]) -> None:
        self._api = api
        #: As `uname -m` spells it.
        self.processor: str = {"amd64": "x86_64", "arm64": "aarch64"}.get(version["Arch"], version["Arch"])

    def close(self) -> None:
        self._api.close()

    def find(self, image: str) -> str | None:
        """The id of the image, if the engine has it."""
        with failing_to(f"look for the image {image}"), ignoring_status(404):
            return str(self._api.inspect_image(image)["Id"])
        return None

    def require(self, image: str) -> str:
        if found := self.find(image):
            return found
        raise UnfinishedError(f"Docker has no image {image}, and V4V never pulls. Run: docker pull {image}")

    def with_entrypoint(self, image: str) -> Sequence[str]:
        """A command for `start` that idles, with the image's own entry point running beside it."""
        with failing_to(f"look at the image {image}"):
            entry = self._api.inspect_image(self.require(image))["Config"].get("Entrypoint")
        beside = f'"$@" sh -c "sleep infinity" >/dev/null 2>&1 & {_IDLE_SCRIPT}'
        return ("sh", "-c", beside, "sh", *entry) if entry else _IDLE

    def build(self, folder: Path, tag: str | None = None, *, network: bool = False) -> str:
        """Build the folder's Dockerfile from images that the engine has. Returns the new image's id."""
        try:
            recipe = (folder / "Dockerfile").read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot read {folder / 'Dockerfile'}: {error.strerror}.") from None
        for image in base_images(recipe):
            self.require(image)
        options = {"network_mode": None if network else "none", "use_config_proxy": network}
        _log.debug("Building %s, %s a network", folder, "with" if network else "without")
        built, log = "", ""
        with failing_to(f"build {folder}"):
            for event in self._api.build(str(folder), tag, rm=True, forcerm=True, decode=True, **options):
                log = (log + event.get("stream", ""))[-1000:]
                built = event.get("aux", {}).get("ID", built)
                if "error" in event:
                    raise UnfinishedError(f"Docker could not build {folder}: {event['error']}\n{log.strip()}")
        return self.require(built)

    def start(
        self,
        image: str,
        policy: ContainerPolicy,
        command: Sequence[str] = _IDLE,
        files: Mapping[str, File] | None = None,
    ) -> Container:
        """A running container that holds `files`. By default it idles, which takes `sh`.

        `command` must end when its input does: that is what removes the container if V4V is killed.
        """
        with failing_to(f"start a container of {image}"):
            made = self._api.create_container(
                self.require(image),
                entrypoint=list(command),
                user=policy.user,
                hostname="sandbox",
                stdin_open=True,  # Without `detach`, the input also ends when V4V's connection does.
                environment=dict(policy.variables),
                labels={LABEL: f"{socket.gethostname()}:{os.getpid()}"},
                healthcheck={"Test": ["NONE"]},
                host_config=self._host_config(policy),
                use_config_proxy=False,  # A proxy's address may hold a password.
            )
            _log.debug("Starting container %.12s of %s under %s", made["Id"], image, policy)
            return Container(self._api, made["Id"], files or {})

    def _host_config(self, policy: ContainerPolicy) -> Any:
        added = list(policy.capabilities or ())
        security = ["no-new-privileges"]
        if "SYS_ADMIN" in added:
            # The default AppArmor profile forbids mounts, even with that capability.
            security.append("apparmor=unconfined")
        return self._api.create_host_config(
            network_mode="none",
            mem_limit=policy.memory,
            memswap_limit=policy.memory,
            pids_limit=policy.processes,
            auto_remove=True,
            log_config={"Type": "none"},
            security_opt=security,
            cap_drop=None if policy.capabilities is None else ["ALL"],
            cap_add=added,
        )

    def sweep(self) -> None:
        """Remove the containers of any V4V on this host that was killed before it could start them."""
        with failing_to("list containers"):
            for each in self._api.containers(all=True, filters={"label": LABEL, "status": "created"}):
                host, _, process = each["Labels"][LABEL].rpartition(":")
                if host == socket.gethostname() and process.isdigit() and not _alive(int(process)):
                    remove(self._api, each["Id"])


def _alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
