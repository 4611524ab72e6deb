"""Several containers, started by Docker Compose from a project that is first cut off from the machine."""

from __future__ import annotations

import contextlib
import copy
import json
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from v4v.errors import UnfinishedError
from v4v.isolation.docker import leftovers, tools
from v4v.isolation.docker.building import Build
from v4v.isolation.docker.container import Container
from v4v.isolation.docker.engine import Engine
from v4v.isolation.docker.failures import failing_to

#: A project as `docker compose config` spells it. A `$` is doubled there.
Model = dict[str, Any]
#: A folder of the host that is named below this one is a new, empty volume.
EMPTY = "/v4v-empty"

_START_SECONDS = 900
_PROJECT_LABEL, _SERVICE_LABEL = "com.docker.compose.project", "com.docker.compose.service"
#: Keys that would clash between two runs, or that V4V has seen to already.
_DROPPED = ("build", "container_name", "ports", "platform", "logging", "profiles")
_REACHING_OUT = (
    "privileged",
    "devices",
    "device_cgroup_rules",
    "gpus",
    "use_api_socket",
    "provider",
    "models",
)
_NAMESPACES = ("network_mode", "pid", "ipc", "uts", "userns_mode", "cgroup")
_UNSAFE_CAPABILITIES = {
    "ALL",
    "SYS_ADMIN",
    "SYS_MODULE",
    "SYS_RAWIO",
    "SYS_BOOT",
    "SYS_TIME",
    "DAC_READ_SEARCH",
}


class StartFailed(UnfinishedError):
    pass


def read(files: Sequence[Path], folder: Path, variables: Mapping[str, str]) -> Model:
    """The files merged and filled in by Compose itself. Relative paths start at `folder`."""
    options = [f"--project-directory={folder}", *(f"--file={file}" for file in files)]
    done = tools.run([*_compose(), "--project-name=v4v", *options, "config", "--format=json"], 60, variables)
    if not done.succeeded:
        raise UnfinishedError(f"Docker Compose cannot read {files[-1]}: {_last_line(done.errors)}")
    model: Model = json.loads(done.output)
    return model


def image_of(service: Mapping[str, Any]) -> str | Build:
    """For a service as Compose spells it, with `$` single."""
    if not (build := service.get("build")):
        return str(service["image"])
    return Build(
        Path(build["context"]),
        build.get("dockerfile", "Dockerfile"),
        {name: str(value) for name, value in build.get("args", {}).items() if value is not None},
        build.get("target"),
        service.get("platform"),
        build.get("dockerfile_inline"),
    )


def reach_beyond(model: Mapping[str, Any], root: Path) -> str:
    """What the project asks of the machine, beyond the files in `root`. Empty if nothing."""
    for name, service in model["services"].items():
        if wanted := next(_wanted_by(service, root), None):
            return f"the service {name} asks for {wanted}"
    for kind in ("volumes", "networks", "secrets", "configs"):
        for name, entry in (model.get(kind) or {}).items():
            entry = entry or {}
            is_usual = entry.get("driver", "local") in ("local", "bridge") and not entry.get("driver_opts")
            if entry.get("external") or not is_usual or not _is_within(entry.get("file", root), root):
                return f"its {kind} name {name}, which lies outside the task"
    return ""


def _wanted_by(service: Mapping[str, Any], root: Path) -> Iterator[str]:
    yield from (key for key in _REACHING_OUT if service.get(key))
    for key in _NAMESPACES:
        if str(service.get(key)).startswith(("host", "container:")):
            yield f"{key}: {service[key]}"
    for capability in service.get("cap_add", ()):
        if capability.upper().removeprefix("CAP_") in _UNSAFE_CAPABILITIES:
            yield f"the capability {capability}"
    yield from (each for each in service.get("volumes_from", ()) if each.startswith("container:"))
    for mount in service.get("volumes", ()):
        if mount["type"] == "bind" and not _is_within(mount["source"], root) and not _is_empty(mount):
            yield f"this machine's {mount['source']}"


def _is_within(path: str | Path, root: Path) -> bool:
    return Path(path).resolve().is_relative_to(root.resolve())


def _is_empty(mount: Mapping[str, Any]) -> bool:
    return Path(mount["source"]).is_relative_to(EMPTY)


@contextlib.contextmanager
def up(
    engine: Engine, model: Model, root: Path, *, online: bool, wait: bool
) -> Iterator[dict[str, Container]]:
    """Each service's container. Services must name images that the engine has, and `reach_beyond` nothing.

    The project gets copies of the files in `root` that it mounts, and publishes no port.
    """
    name = f"v4v-{uuid.uuid4().hex[:12]}"
    with (
        tempfile.TemporaryDirectory(prefix="v4v-", ignore_cleanup_errors=True) as scratch,
        leftovers.kept(folder=scratch),
    ):
        file = Path(scratch, "compose.json")
        file.write_text(json.dumps(_confined(model, name, root, Path(scratch, "task"), online)))
        try:
            command = [
                *_compose(),
                f"--project-name={name}",
                f"--file={file}",
                "up",
                "--detach",
                "--no-build",
            ]
            done = tools.run([*command, *(["--wait"] if wait else [])], _START_SECONDS)
            if not done.succeeded:
                complaint = _last_line(done.errors).replace(f"{name}-", "")
                raise StartFailed(f"Docker Compose could not start the services: {complaint}")
            with failing_to("list containers"):
                found = engine.api.containers(all=True, filters={"label": f"{_PROJECT_LABEL}={name}"})
            yield {each["Labels"][_SERVICE_LABEL]: Container(engine.api, each["Id"]) for each in found}
        finally:
            with contextlib.suppress(OSError):  # The next run sweeps what stays.
                leftovers.remove(engine.api, lambda owner: True, label=f"{_PROJECT_LABEL}={name}")


def _confined(model: Model, project: str, root: Path, copies: Path, online: bool) -> Model:
    model = {**copy.deepcopy(model), "name": project}
    model.setdefault("networks", {})
    model.setdefault("volumes", {})
    for service in model["services"].values():
        if service.get("network_mode") in ("bridge", "default"):
            del service["network_mode"]
            model["networks"].setdefault("default", {})
        _keep_name(service)
        for key in _DROPPED:
            service.pop(key, None)
        service["pull_policy"] = "never"
        service["labels"] = {**service.get("labels", {}), **leftovers.labels(), leftovers.KEPT: ""}
        for mount in service.get("volumes", ()):
            if mount["type"] == "bind" and _is_empty(mount):
                volume = f"v4v-{Path(mount['source']).name}"
                mount.pop("bind", None)
                mount.update(type="volume", source=volume)
                model["volumes"][volume] = {}
            elif mount["type"] == "bind":
                mount["source"] = str(_copied(Path(mount["source"]).resolve(), root.resolve(), copies))
    for kind in ("networks", "volumes"):
        for name, entry in model[kind].items():
            model[kind][name] = {**(entry or {}), "name": f"{project}_{name}", "labels": leftovers.labels()}
            if kind == "networks" and not online:
                model[kind][name]["internal"] = True
    return model


def _keep_name(service: dict[str, Any]) -> None:
    """Other services may call it by the container's name, which two runs cannot share."""
    if (alias := service.get("container_name")) and "network_mode" not in service:
        networks = service.setdefault("networks", {"default": None})
        for name, entry in networks.items():
            networks[name] = {**(entry or {}), "aliases": [*(entry or {}).get("aliases", ()), alias]}


def _copied(source: Path, root: Path, copies: Path) -> Path:
    target = copies / source.relative_to(root)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_file():
        shutil.copy2(source, target)
    elif source.is_dir():
        # A folder may come after one that holds it, and its links are then there already.
        with contextlib.suppress(shutil.Error):
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        target.mkdir(exist_ok=True)
    return target


def _compose() -> tuple[str, ...]:
    if command := tools.find("compose"):
        return command
    raise UnfinishedError("It takes Docker Compose 2 or later, and none is installed.")


def _last_line(errors: str) -> str:
    return " ".join(errors.strip().splitlines()[-1].split()) if errors.strip() else "it gives no reason"
