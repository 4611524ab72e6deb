"""A folder of Harbor or Terminal-Bench tasks. Each task's own tests are the verifier, run under Docker."""

from __future__ import annotations

import copy
import functools
import logging
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from v4v.errors import InputError, Unavailable
from v4v.model import Candidate, Task
from v4v.runtime.environments import find_package
from v4v.runtime.runner import Observing
from v4v.runtime.service import Service
from v4v.runtime.verifier import Mutant, Verifier
from v4v.sources.abilities import Outlook
from v4v.sources.base import Source
from v4v.sources.harbor import (
    composition,
    downloads,
    images,
    loading,
    mutants,
    observer,
    shortcut,
    solutions,
    suite,
    upstream,
)
from v4v.sources.harbor.brief import Brief
from v4v.sources.harbor.recipe import REWARDS, TESTS, ContainerSpec, Recipe, files_in, find_tasks, texts
from v4v.sources.harbor.running import code_name
from v4v.sources.harbor.sites import Setting
from v4v.storage.digests import digest

_log = logging.getLogger(__name__)

_HERE = Path(__file__).parent
#: What counts of a Harbor task's folder. All of a Terminal-Bench one does: it is the build's context.
_PARTS = ("task.toml", "instruction.md", "environment", "solution", "tests", "steps")


class _NoRecipe(NamedTuple):
    reason: str
    #: Whether upstream itself could not run the task.
    is_invalid: bool = False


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
        self._network = False

    @property
    def has_tasks(self) -> bool:
        return bool(self._found)

    def verifier(self) -> Verifier:
        recipes = self._recipes
        code = {
            code_name(name, test): Path(path)
            for name, recipe in recipes.items()
            for test, path in recipe.test_files.items()
            if os.path.isfile(path)
        }
        tests = set(code.values())
        data = {name: path for name, path in self._files() if path not in tests}
        layouts = sorted({recipe.layout for recipe in recipes.values()})
        for layout in layouts:
            data |= self._upstream_files(upstream.FILES[layout])
        if any(recipe.has_steps for recipe in recipes.values()):
            data |= self._upstream_files(upstream.OF_STEPS)
        return Observing(
            self._interpreter,
            _HERE / "shim.py",
            code,
            data,
            hints={"layouts": layouts},
            imported=False,
            observe=observer.Observer(recipes, network=self._network),
        )

    def tasks(self) -> Iterator[Task]:
        loaded = self._loaded
        invalid = {
            name: each.reason
            for name, each in loaded.items()
            if isinstance(each, _NoRecipe) and each.is_invalid
        }
        if len(invalid) == len(loaded):
            name, why = next(iter(invalid.items()))
            raise InputError(f"The task {name} in {self._folder} does not load: {why}")
        for name in loaded:
            spec: dict[str, Any] = {"verifier_form": "script"}
            if recipe := self._recipes.get(name):
                spec["problem_statement"] = recipe.instruction
                spec["environment"] = _image_or_dockerfile(recipe.solver_container)
            yield Task(f"{self.name}/{name}", spec, {})

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        recipe = self._runnable(task.id)
        opened = functools.partial(observer.solved, Setting(recipe, self._network), self.timeout)
        return suite.candidates(_brief(recipe), opened)

    def task_mutants(self, task_id: str) -> list[Mutant]:
        name = _name_in(task_id)
        return mutants.of_tests(name, texts(self._recipes[name].test_files)) if name in self._recipes else []

    def with_network(self) -> Self:
        online = copy.copy(self)
        online._network = True
        return online

    def outlook(self, task: Task) -> Outlook:
        needed = self._images(task.id)
        try:
            recipe = self._runnable(task.id)
            brief = _brief(recipe)
        except Unavailable as reason:
            return Outlook(str(reason), needed)
        preparing = shortcut.RUNS if self._network and shortcut.parts_of(recipe) else 0
        return Outlook("", needed, suite.most_cases(brief), suite.survey_runs(brief) + preparing)

    def owns_part(self, task_id: str, part: str) -> bool:
        name = _name_in(task_id)
        if not part.startswith("("):
            return part.startswith(f"{name}/")
        if part.endswith(upstream.OF_STEPS.patterns):
            return name in self._recipes and self._recipes[name].has_steps
        layout = self._layouts.get(name)
        foreign = (f"({code.package})/" for each, code in upstream.FILES.items() if each != layout)
        return not part.startswith(tuple(foreign))

    def task_version(self, task_id: str) -> Any:
        """A new base image, or another value of a variable that the task reads, may change a verdict too."""
        recipe = self._recipes.get(_name_in(task_id))
        if recipe is None:
            return None
        with observer.engine_for(Setting(recipe)) as engine:
            image_ids = [engine.find(image) for image in self._images(task_id)]
        return [image_ids, digest([repr(recipe), composition.variables_taken(recipe)])]

    def locator(self) -> dict[str, Any]:
        paths = {"source": self._folder, **super().locator()["paths"]}
        alone = self._alone if "." in self._found else None
        return {"name": self.name, "kind": "harbor", "paths": paths, "alone": alone}

    def _runnable(self, task_id: str) -> Recipe:
        recipe = self._loaded[_name_in(task_id)]
        if isinstance(recipe, _NoRecipe):
            raise Unavailable(f"it does not load: {recipe.reason}" if recipe.is_invalid else recipe.reason)
        if obstacle := downloads.obstacle(recipe, has_network=self._network):
            raise Unavailable(obstacle)
        return recipe

    def _images(self, task_id: str) -> tuple[str, ...]:
        recipe = self._recipes.get(_name_in(task_id))
        return tuple(images.needed(recipe)) if recipe else ()

    @functools.cached_property
    def _interpreter(self) -> Path:
        return self.python or upstream.interpreter()

    @functools.cached_property
    def _loaded(self) -> dict[str, Recipe | _NoRecipe]:
        """By name, each task's recipe, or why it has none."""
        loaded = {}
        with Service(self._interpreter, _HERE / "loader_shim.py") as loader:
            for place, layout in self._found.items():
                folder = self._folder / place
                _log.debug("Loading %s as a %s task", folder, layout)
                answer = loader.ask({"folder": str(folder), "layout": layout})
                loaded[self._name(place)] = _recipe(layout, folder, answer)
        return loaded

    @functools.cached_property
    def _recipes(self) -> dict[str, Recipe]:
        return {name: each for name, each in self._loaded.items() if isinstance(each, Recipe)}

    @functools.cached_property
    def _layouts(self) -> dict[str, str]:
        return {self._name(place): layout for place, layout in self._found.items()}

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


def _name_in(task_id: str) -> str:
    return task_id.partition("/")[2]


def _recipe(layout: str, folder: Path, answer: dict[str, Any]) -> Recipe | _NoRecipe:
    if "invalid" in answer:
        return _NoRecipe(answer["invalid"], is_invalid=True)
    if "unsupported" in answer:
        return _NoRecipe(answer["unsupported"])
    try:
        recipe = loading.recipe(layout, folder, answer)
        images.needed(recipe)
    except Unavailable as reason:
        return _NoRecipe(str(reason))
    except InputError as error:
        return _NoRecipe(str(error).rstrip("."), is_invalid=True)
    return recipe


def _brief(recipe: Recipe) -> Brief:
    return Brief(
        recipe.instruction,
        solutions.gold(recipe),
        texts(recipe.test_files),
        solution_folder=posixpath.dirname(recipe.script),
        tests_folder=TESTS,
        reward_folder="" if recipe.parser else REWARDS,
        launcher="bash" if recipe.parser else "",
        shares_container=any(not stage.verifier_container for stage in recipe.stages),
    )
