"""A folder of Harbor or Terminal-Bench tasks. Each task's own tests are the verifier, run under Docker."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import functools
import logging
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from v4v.errors import InputError, Unavailable
from v4v.isolation import docker
from v4v.model import Candidate, Task
from v4v.runtime.environments import find_package
from v4v.runtime.runner import Observing
from v4v.runtime.service import Service
from v4v.runtime.verifier import Mutant, Verifier
from v4v.sources.abilities import Outlook
from v4v.sources.base import Source
from v4v.sources.harbor import images, mutants, suite, upstream
from v4v.sources.harbor.brief import Brief
from v4v.sources.harbor.recipe import ContainerSpec, Recipe, files_in, find_tasks, read, texts
from v4v.sources.harbor.running import REWARDS, TESTS, Observer, TaskRun, code_name
from v4v.storage.digests import digest, file_digest

_log = logging.getLogger(__name__)

_HERE = Path(__file__).parent
#: What counts of a Harbor task's folder. All of a Terminal-Bench one does: it is the build's context.
_PARTS = ("task.toml", "instruction.md", "environment", "solution", "tests")


class Harbor(Source):
    """`alone` names the task if `folder` is itself one. By default that is the folder's name."""

    name = "harbor"
    batch_size = 1
    #: The limits that a task sets for itself are the ones that bind.
    timeout = 6 * 3600.0

    def __init__(self, folder: Path, *, python: Path | None = None, alone: str | None = None) -> None:
        super().__init__(python=python)
        self._folder = folder.resolve()
        self._alone = alone or self._folder.name
        #: Each task's layout, by its path from the folder.
        self._found = find_tasks(self._folder)

    @property
    def has_tasks(self) -> bool:
        return bool(self._found)

    def verifier(self) -> Verifier:
        docker.connect().close()
        recipes = self._recipes
        code = {
            code_name(name, test): Path(path)
            for name, recipe in recipes.items()
            for test, path in recipe.tests.items()
            if os.path.isfile(path)
        }
        tests = set(code.values())
        data = {name: path for name, path in self._files() if path not in tests}
        layouts = sorted({recipe.layout for recipe in recipes.values()})
        for layout in layouts:
            data |= self._upstream_files(upstream.FILES[layout])
        return Observing(
            self._interpreter,
            _HERE / "shim.py",
            code,
            data,
            hints={"layouts": layouts},
            imported=False,
            observe=Observer(recipes),
        )

    def tasks(self) -> Iterator[Task]:
        loaded = self._loaded
        if not self._recipes and all("invalid" in answer for answer in loaded.values()):
            name, answer = next(iter(loaded.items()))
            raise InputError(f"The task {name} in {self._folder} does not load: {answer['invalid']}")
        for name in loaded:
            spec: dict[str, Any] = {"verifier_form": "script"}
            if recipe := self._recipes.get(name):
                spec["problem_statement"] = recipe.instruction
                spec["environment"] = _image_or_dockerfile(recipe.solver_container)
            yield Task(f"{self.name}/{name}", spec, {})

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        name = task.id.partition("/")[2]
        if name not in self._recipes:
            answer = self._loaded[name]
            raise Unavailable(answer.get("unsupported") or f"it does not load: {answer['invalid']}")
        recipe = self._recipes[name]
        brief = Brief(
            recipe.instruction,
            _gold(recipe),
            texts(recipe.tests),
            solution_folder=posixpath.dirname(recipe.script),
            tests_folder=TESTS,
            reward_folder="" if recipe.parser else REWARDS,
            launcher="bash" if recipe.parser else "",
            shares_container=not recipe.verifier_container,
        )
        with contextlib.closing(docker.connect()) as engine:
            run = TaskRun(engine, recipe, limit=self.timeout)
            return iter(list(suite.candidates(brief, lambda payload: run.solved(payload or {"script": ""}))))

    def with_network(self) -> Self:
        return self

    def outlook(self, task: Task) -> Outlook:
        return Outlook()

    def owns_part(self, task_id: str, part: str) -> bool:
        return part.startswith(("(", task_id.partition("/")[2] + "/"))

    def task_version(self, task_id: str) -> Any:
        return None

    def task_mutants(self, task_id: str) -> list[Mutant]:
        name = task_id.partition("/")[2]
        return mutants.of_tests(name, texts(self._recipes[name].tests)) if name in self._recipes else []

    def locator(self) -> dict[str, Any]:
        paths = {"source": self._folder, **super().locator()["paths"]}
        alone = self._alone if "." in self._found else None
        return {"name": self.name, "kind": "harbor", "paths": paths, "alone": alone}

    def version(self, verifier: Verifier) -> Any:
        """A new base image, or another value of a variable that a task reads, may change a verdict too."""
        recipes = self._recipes.values()
        containers = [container for recipe in recipes for container in recipe.containers]
        needed = {image for container in containers for image in images.needed(container)}
        with contextlib.closing(docker.connect()) as engine:
            image_ids = [engine.find(image) for image in sorted(needed)]
        own_code = [file_digest(path) for path in sorted(_HERE.glob("*.py"))]
        settings = digest([dataclasses.asdict(recipe) for recipe in recipes])
        return [super().version(verifier), own_code, image_ids, settings]

    @functools.cached_property
    def _interpreter(self) -> Path:
        return self.python or upstream.interpreter()

    @functools.cached_property
    def _loaded(self) -> dict[str, Any]:
        """What upstream's loader says of each task, by name."""
        loaded = {}
        with Service(self._interpreter, _HERE / "loader_shim.py") as loader:
            for place, layout in self._found.items():
                _log.debug("Loading %s as a %s task", self._folder / place, layout)
                request = {"folder": str(self._folder / place), "layout": layout}
                loaded[self._name(place)] = loader.ask(request)
        return loaded

    @functools.cached_property
    def _recipes(self) -> dict[str, Recipe]:
        """Of the tasks that load and are supported, by name."""
        recipes = {}
        for place, layout in self._found.items():
            name = self._name(place)
            if "solve" in self._loaded[name]:
                recipes[name] = Recipe.read(layout, self._loaded[name])
        return recipes

    def _name(self, place: str) -> str:
        return self._alone if place == "." else place

    def _files(self) -> Iterator[tuple[str, Path]]:
        """Each file of each task, behind its name among the verifier's files."""
        for place, layout in self._found.items():
            folder = self._folder / place
            parts = [folder / name for name in _PARTS] if layout == "harbor" else [folder]
            for part in parts:
                paths = [part] if part.is_file() else files_in(part)
                for path in paths:
                    yield f"{self._name(place)}/{path.relative_to(folder)}", path

    def _upstream_files(self, code: upstream.Code) -> dict[str, Path]:
        root = find_package(self._interpreter, code.package)
        paths = [path for pattern in code.patterns for path in root.glob(pattern)]
        return {f"({code.package})/{path.relative_to(root)}": path for path in paths}


def _image_or_dockerfile(container: ContainerSpec) -> str:
    if container.image:
        return container.image
    found = texts({"Dockerfile": os.path.join(container.context, "Dockerfile")})
    return found.get("Dockerfile", "")


def _gold(recipe: Recipe) -> dict[str, Any]:
    files = texts(recipe.solution)
    script = posixpath.basename(recipe.script)
    binary = {
        name: base64.b64encode(read(path)).decode()
        for name, path in recipe.solution.items()
        if name not in files and os.path.isfile(path)
    }
    if script not in files:
        raise Unavailable(f"{script} is not UTF-8 text of under 1 MB")
    gold = {"script": files.pop(script), "files": files, "binary_files": binary}
    return {part: value for part, value in gold.items() if value or part == "script"}
