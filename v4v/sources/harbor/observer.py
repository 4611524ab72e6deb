"""Running the cases of tasks: as published, or where that changes no verdict, without their installs.

The shortcut starts from an image in which the test script's installs have run. It is taken only after the
solution has passed both ways. A case that does not hold the solution first runs as published, and so does
any that passes by the shortcut. Once the two ways differ, the shortcut is given up.
"""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from v4v.errors import DownloadFailed, NotReady, UnfinishedError
from v4v.isolation import docker
from v4v.isolation.records import File
from v4v.model import Decision
from v4v.runtime.runner import USUAL, RunRequest
from v4v.sources.harbor import downloads, images, installs, sites, solutions, trouble
from v4v.sources.harbor.recipe import MAIN, PUBLIC, Recipe, texts
from v4v.sources.harbor.running import Observation, Shortcut, TaskRun, code_name
from v4v.sources.harbor.sites import Setting
from v4v.sources.harbor.solutions import Payload
from v4v.storage.digests import digest

_log = logging.getLogger(__name__)

#: The runs that making and trying a shortcut takes.
SHORTCUT_RUNS = 2
_INSTALLS = "/tmp/v4v-installs.sh"


class Observer:
    """Runs cases of these tasks. `recipes` are by task name."""

    def __init__(self, recipes: Mapping[str, Recipe], *, network: bool = False) -> None:
        self._recipes = recipes
        self._network = network
        self._tasks: dict[str, _TaskObserver] = {}

    def __call__(self, request: RunRequest) -> Any:
        name = request.task.id.partition("/")[2]
        if name not in self._recipes:
            raise NotReady(f"the task {name} is gone or no longer loads. Restore it, or audit again")
        if name not in self._tasks:
            if obstacle := downloads.obstacle(self._recipes[name], has_network=self._network):
                raise NotReady(obstacle)
            self._tasks[name] = _TaskObserver(name, Setting(self._recipes[name], self._network))
        _log.debug("Running a case of %s (%s)", name, request.mutant.id if request.mutant else "no mutant")
        with engine_for_one_task() as engine:
            return self._tasks[name].observe(engine, request)


@contextlib.contextmanager
def engine_for_one_task() -> Iterator[docker.Engine]:
    """What fails while the engine still answers is the task's trouble, and not the whole audit's."""
    with contextlib.closing(docker.connect()) as engine:
        try:
            yield engine
        except UnfinishedError as error:
            if not engine.answers():
                raise
            raise NotReady(str(error).rstrip(".")) from None


@contextlib.contextmanager
def solved(setting: Setting, limit: float, payload: Payload | None) -> Iterator[docker.Container]:
    """A new container in which the payload has run. If a download fails there, it gets one more run."""
    with engine_for_one_task() as engine:
        for is_last in (False, True):
            with TaskRun(engine, setting, limit=limit) as run:
                container = run.solved(payload)
                if (
                    is_last
                    or not setting.network
                    or not any(trouble.in_logs(setting, run.traces, is_solution=False))
                ):
                    yield container
                    return


def parted(recipe: Recipe) -> installs.Parts | None:
    """The test script's installs and the rest, if the task can have a shortcut."""
    stage, *others = recipe.stages
    if others or stage.test.network != PUBLIC:
        return None
    return installs.parted(texts(stage.tests).get(recipe.test_script, ""))


class _Seen(NamedTuple):
    observation: Observation | Decision
    #: None if the shim was not asked.
    outcome: str | None


class _TaskObserver:
    def __init__(self, name: str, setting: Setting) -> None:
        self._name = name
        self._setting = setting
        self._parts = parted(setting.recipe) if setting.network and setting.gold else None
        self._shortcut: Shortcut | None = None
        #: The first outcome of each payload as published, by its digest.
        self._outcomes: dict[str, str | None] = {}

    def observe(self, engine: docker.Engine, request: RunRequest) -> Observation | Decision:
        key = digest(request.payload)
        known = self._outcomes.get(key, "FAIL")
        short = None
        if shortcut := self._shortcut_for(engine, request):
            short = self._run(engine, request, shortcut)
            if short.outcome == known:
                return short.observation
        seen = self._run(engine, request, None)
        if short and short.outcome != seen.outcome:
            _log.debug("%s gets another outcome without its installs, and now always runs them", self._name)
            self._parts = self._shortcut = None
        if not request.mutant:
            self._outcomes.setdefault(key, seen.outcome)
        return seen.observation

    def _shortcut_for(self, engine: docker.Engine, request: RunRequest) -> Shortcut | None:
        gold, stage = self._setting.gold, self._setting.recipe.stages[0]
        if self._parts is None or gold is None or self._outcomes.get(digest(gold)) != "PASS":
            return None
        script = self._setting.recipe.test_script
        if (replaced := self._replaced(request)) and (stage.tests_in_image or script in replaced):
            return None
        # Another payload may have tampered with the installer, unless that runs in a container of its own.
        is_harmless = solutions.holds(request.payload, gold) or stage.verifier_container
        if not is_harmless and digest(request.payload) not in self._outcomes:
            return None
        if self._shortcut is None:
            made = _shortcut(engine, self._setting, self._parts, request.timeout)
            trial = replace(request, payload=dict(gold), conditions=USUAL, mutant=None)
            if made and self._run(engine, trial, made).outcome == "PASS":
                self._shortcut = made
            else:
                _log.debug("%s cannot do without its installs", self._name)
                self._parts = None
        return self._shortcut

    def _replaced(self, request: RunRequest) -> dict[str, str]:
        sources = request.mutant.sources if request.mutant else {}
        named = {code_name(self._name, name): name for name in self._setting.recipe.test_files}
        return {named[name]: text for name, text in sources.items() if name in named}

    def _run(self, engine: docker.Engine, request: RunRequest, shortcut: Shortcut | None) -> _Seen:
        """A machine that is short of memory kills too, and a server may fail once. Each gets a new run."""
        with contextlib.suppress(DownloadFailed):
            seen, had_a_kill = self._attempt(engine, request, shortcut)
            if not had_a_kill:
                return seen
        return self._attempt(engine, request, shortcut)[0]

    def _attempt(
        self, engine: docker.Engine, request: RunRequest, shortcut: Shortcut | None
    ) -> tuple[_Seen, bool]:
        setting = self._setting
        is_solution = request.payload == setting.gold and not shortcut
        is_first_solution = is_solution and digest(request.payload) not in self._outcomes
        with TaskRun(engine, setting, request.conditions, request.timeout, shortcut) as run:
            observation = run.observe(request.payload, self._replaced(request))
            found = next(trouble.in_logs(setting, run.traces, is_solution=is_solution), None)
            outcome = _outcome(observation, request) if found or self._parts else None
            if (
                not found
                and is_first_solution
                and (unrouted := next(trouble.on_the_way_out(setting, run.traces), None))
            ):
                found, outcome = unrouted, _outcome(observation, request)
            if found and outcome != "PASS":
                raise found.error(setting)
            return _Seen(observation, outcome), run.had_a_kill


def _outcome(observation: Observation | Decision, request: RunRequest) -> str | None:
    if isinstance(observation, Decision):
        return observation.outcome
    return request.read(observation).outcome if request.read else None


def _shortcut(
    engine: docker.Engine, setting: Setting, parts: installs.Parts, limit: float
) -> Shortcut | None:
    """None if the installs fail. They run anew in each audit, as what they fetch may have changed."""
    stage = setting.recipe.stages[0]
    spec = stage.verifier_container or setting.recipe.solver_container
    image = sites.main_image(engine, setting, spec)
    step = replace(stage.test, command=f"bash {_INSTALLS}", env={**spec.env, **stage.test.env}, network=None)
    files = {_INSTALLS: File(parts.installs.encode(), 0o755)}
    with (
        engine.network() as gate,
        engine.start(image, sites.policy(spec, gate, {}), files=files) as container,
    ):
        site = sites.Site(spec, {MAIN: container}, limit)
        result = site.run(step)
        if result.code != 0 or downloads.failure_in(
            result.output.decode(errors="replace"), (), downloads=True
        ):
            return None
        site.run(replace(step, command=f"rm -f {_INSTALLS}", user="root"))
        return Shortcut(engine.commit(container, image, images.tag_for([image, parts.installs])), parts.rest)
