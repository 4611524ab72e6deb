"""A first look at a task's Compose file, which needs neither Compose nor an engine.

It tells the images, and whether one plain container will do. To start any other, Compose reads the file.
"""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from v4v.errors import NotReady, Unavailable
from v4v.isolation.docker import compose, dockerfile
from v4v.sources.harbor import downloads
from v4v.sources.harbor.recipe import MAIN, REWARDS, TESTS, ComposeSpec, ContainerSpec, Recipe, read

#: The folders for logs that each harness mounts in the solver's container.
LOGS = {
    "harbor": (REWARDS, "/logs/agent", "/logs/artifacts"),
    "terminal-bench": ("/logs", "/agent-logs"),
}
_CLIENT = "v4v-client"
#: What one service may say without needing Compose.
_PLAIN_KEYS = {
    *("build", "image", "container_name", "command", "environment", "volumes", "working_dir"),
    *("ports", "expose", "restart", "stdin_open", "tty"),
}


def log_volume(folder: str) -> str:
    return f"{compose.EMPTY}/{folder.strip('/').replace('/', '-')}"


#: What each harness tells a Compose file.
_VARIABLES = {
    "harbor": {
        f"{side}_{name}_PATH": log_volume(folder) if side == "HOST" else folder
        for name, folder in zip(("VERIFIER_LOGS", "AGENT_LOGS", "ARTIFACTS"), LOGS["harbor"], strict=True)
        for side in ("HOST", "ENV")
    },
    "terminal-bench": {
        "T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME": _CLIENT,
        "T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME": _CLIENT,
        "T_BENCH_TASK_DOCKER_NAME_PREFIX": "v4v",
        "T_BENCH_TEST_DIR": TESTS,
        "T_BENCH_CONTAINER_LOGS_PATH": "/logs",
        "T_BENCH_TASK_LOGS_PATH": log_volume("/logs"),
        "T_BENCH_CONTAINER_AGENT_LOGS_PATH": "/agent-logs",
        "T_BENCH_TASK_AGENT_LOGS_PATH": log_volume("/agent-logs"),
    },
}


class _Loader(yaml.SafeLoader):
    """It passes over Compose's own tags, such as `!override`."""


def _untagged(loader: yaml.SafeLoader, tag: str, node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    return loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else None


_Loader.add_multi_constructor("!", _untagged)


def outlined(spec: ContainerSpec, layout: str, root: Path) -> ContainerSpec:
    """With what its Compose file says, if it has one. `root` is the task's folder."""
    if layout == "terminal-bench":
        spec = replace(spec, env={"TEST_DIR": TESTS})
    if spec.compose is None:
        return spec
    given = replace(spec.compose, variables={**spec.compose.variables, **_VARIABLES[layout]})
    try:
        model = _model(given)
        if beyond := compose.reach_beyond(model, root):
            raise refusal(beyond)
        services = model["services"]
        named = (name for name, each in services.items() if each.get("container_name") == _CLIENT)
        if any(not isinstance(each.get("image", ""), str) for each in services.values()):
            raise Unavailable("its docker-compose.yaml has an image that is no text")
        main = MAIN if layout == "harbor" else next(itertools.chain(named, services))
        if build := services[main].get("build"):
            spec = replace(spec, context=build["context"])
        if layout == "terminal-bench" and len(services) == 1 and _is_plain(model, services[main]):
            return _plain(spec, services[main])
        return replace(spec, compose=_described(replace(given, main=main), services))
    except (
        yaml.YAMLError,
        ValueError,
        LookupError,
        StopIteration,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        is_yaml = not isinstance(error, yaml.YAMLError)
        cause = (
            "it must list services, each with a build or an image"
            if is_yaml
            else " ".join(str(error).split())
        )
        raise Unavailable(f"its docker-compose.yaml does not load: {cause}") from None


def variables_taken(recipe: Recipe) -> dict[str, str]:
    """Those of this machine's variables that the task's settings or Compose files may take."""
    names = set()
    if recipe.layout == "harbor":
        names.update(re.findall(r"\$\{(\w+)", read(recipe.folder / "task.toml").decode(errors="replace")))
    for spec in recipe.containers:
        file = Path(spec.compose.files[-1]) if spec.compose else recipe.folder / "docker-compose.yaml"
        text = read(file).decode(errors="replace") if file.is_file() else ""
        # A name may also stand alone, in a list or as a key with no value.
        names.update(re.findall(r"\$\{?(\w+)", text), re.findall(r"(\w+):?[ \t]*(?:[],]|\r?$)", text, re.M))
    return {name: value for name, value in os.environ.items() if name in names}


def refusal(beyond: str) -> NotReady:
    return NotReady(f"{beyond}, and V4V runs attacks only in containers that cannot reach the machine")


def _model(spec: ComposeSpec) -> dict[str, Any]:
    folder = Path(spec.files[-1]).parent
    variables = {**_dot_env(folder / ".env"), **os.environ, **spec.variables}
    model: dict[str, Any] = {}
    services: dict[str, Any] = {}
    for file in spec.files:
        model = _filled_in(yaml.load(read(file), _Loader), variables) or {}
        for name, service in (model.get("services") or {}).items():
            services[name] = {**services.get(name, {}), **_spelled_out(service or {}, folder)}
    for kind in ("secrets", "configs"):
        for entry in (model.get(kind) or {}).values():
            entry.update({"file": folder / entry["file"]} if "file" in entry else {})
    return {**model, "services": services}


def _dot_env(path: Path) -> dict[str, str]:
    text = read(path).decode("utf-8-sig", "replace") if path.is_file() else ""
    pairs = re.findall(r"""^[ \t]*(?:export +)?(\w+) *= *["']?([^\s"']*)""", text, re.MULTILINE)
    return dict(pairs)


def _filled_in(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled_in(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled_in(each, variables) for each in value]
    return dockerfile.expand(value, variables) if isinstance(value, str) else value


def _spelled_out(service: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With Compose's short forms made long."""
    if build := service.get("build"):
        build = {"context": build} if isinstance(build, str) else build
        context = os.path.normpath(folder / build.get("context", "."))
        stated = {key: str(value) for key, value in build.items() if value is not None}
        service["build"] = {**stated, "context": context, "args": _pairs(build.get("args"))}
    if isinstance(service.get("command"), str):
        service["command"] = shlex.split(service["command"])
    service["environment"] = _pairs(service.get("environment"))
    service["volumes"] = [_mount(each, folder) for each in service.get("volumes") or ()]
    return service


def _pairs(given: Mapping[str, Any] | list[str] | None) -> dict[str, str]:
    """A name with no value takes the one that it has here."""
    if isinstance(given, list):
        given = {
            name: value if sign else None for name, sign, value in (each.partition("=") for each in given)
        }
    values = {name: os.environ.get(name) if value is None else value for name, value in (given or {}).items()}
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in values.items()
        if value is not None
    }


def _mount(given: str | dict[str, Any], folder: Path) -> dict[str, Any]:
    if isinstance(given, str):
        source, sign, _ = given.partition(":")
        given = {
            "type": "bind" if sign and source.startswith((".", "/", "~")) else "volume",
            "source": source,
        }
    if given.get("type") == "bind":
        return {**given, "source": str(folder / os.path.expanduser(given["source"]))}
    return {"type": "volume", **given}


def _is_plain(model: Mapping[str, Any], service: Mapping[str, Any]) -> bool:
    build = service.get("build", {})
    return (
        model.keys() <= {"services", "version", "name"}
        and service.keys() <= _PLAIN_KEYS
        and all(mount.get("source", "").startswith(compose.EMPTY) for mount in service["volumes"])
        and build.keys() <= {"context", "dockerfile", "args"}
        and not build.get("args")
        # Only Compose keeps the log of the container's own command.
        and not downloads.may_download(" ".join(map(str, service.get("command") or ())), ())
        and build.get("dockerfile", "Dockerfile") == "Dockerfile"
    )


def _plain(spec: ContainerSpec, service: Mapping[str, Any]) -> ContainerSpec:
    command = service.get("command")
    return replace(
        spec,
        image=None if "build" in service else service["image"],
        workdir=service.get("working_dir"),
        env={**spec.env, **service["environment"]},
        command=None if command is None else tuple(map(str, command)),
        compose=None,
    )


def _described(spec: ComposeSpec, services: Mapping[str, Any]) -> ComposeSpec:
    built = {each.get("image") for each in services.values() if "build" in each}
    own = [each for each in services.values() if "build" in each or each.get("image") not in {*built, None}]
    names = (each.get(key) for each in services.values() for key in ("container_name", "hostname"))
    return replace(
        spec,
        images=[compose.image_of(each) for each in own],
        hosts=[*services, *filter(None, names)],
        commands=[" ".join(map(str, each["command"])) for each in services.values() if each.get("command")],
    )
