"""From an answer of `loader_shim.py` to a recipe."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from v4v.sources.harbor import composition
from v4v.sources.harbor.recipe import Artifact, ComposeSpec, ContainerSpec, Recipe, Stage, Step


def recipe(layout: str, folder: Path, loaded: Mapping[str, Any]) -> Recipe:
    """It raises `Unavailable` if V4V will not start the task's containers."""

    def container(given: Mapping[str, Any]) -> ContainerSpec:
        compose = given.get("compose") and ComposeSpec(**given["compose"])
        spec = ContainerSpec(**{**given, "health": _step(given.get("health")), "compose": compose})
        return composition.outlined(spec, layout, folder)

    def stage(given: Mapping[str, Any]) -> Stage:
        parts: dict[str, Any] = {name: _step(given.get(name)) for name in ("solve", "test", "health")}
        parts["collect"] = [Step(**each) for each in given.get("collect", ())]
        parts["artifacts"] = [Artifact(**each) for each in given.get("artifacts", ())]
        if separate := given.get("verifier_container"):
            parts["verifier_container"] = container(separate)
        return Stage(**{**given, **parts})

    fields = {
        **loaded,
        "solver_container": container(loaded["solver_container"]),
        "stages": [stage(each) for each in loaded["stages"]],
    }
    return Recipe(layout, folder, **fields)


def _step(given: Mapping[str, Any] | None) -> Step | None:
    return Step(**given) if given else None
