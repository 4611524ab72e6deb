"""A task's project as Docker Compose reads it, with what the harness adds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from v4v.isolation.docker import Build, compose
from v4v.sources.harbor import composition
from v4v.sources.harbor.recipe import PROCESSES, ComposeSpec, ContainerSpec


def read(spec: ComposeSpec, root: Path) -> compose.Model:
    """`root` is the task's folder."""
    files = [Path(file) for file in spec.files]
    model = compose.read(files, files[-1].parent, spec.variables)
    if beyond := compose.reach_beyond(model, root):
        raise composition.refusal(beyond)
    return model


def sources(model: compose.Model) -> dict[str, str | Build]:
    """What each service is made from. One may name the image that another builds."""
    services = json.loads(json.dumps(model["services"]).replace("$$", "$"))
    builders = {each["image"]: each for each in services.values() if "build" in each and "image" in each}
    return {
        name: compose.image_of(each if "build" in each else builders.get(each["image"], each))
        for name, each in services.items()
    }


def with_harness(
    model: compose.Model, spec: ContainerSpec, layout: str, variables: Mapping[str, str]
) -> compose.Model:
    """It changes the model: limits for all, and variables and folders for logs for the main service."""
    assert spec.compose
    main = model["services"][spec.compose.main]
    for service in model["services"].values():
        if not service.get("deploy"):  # Compose refuses a limit that is stated in two places.
            service.setdefault("pids_limit", PROCESSES)
    if not main.get("deploy"):
        main.setdefault("mem_limit", spec.memory)
    own = {name: value.replace("$", "$$") for name, value in spec.env.items()}
    main["environment"] = {**variables, **main.get("environment", {}), **own}
    mounts = main.setdefault("volumes", [])
    mounted = {mount["target"] for mount in mounts}
    for folder in composition.LOGS[layout]:
        if folder not in mounted:
            mounts.append({"type": "bind", "source": composition.log_volume(folder), "target": folder})
    return model
