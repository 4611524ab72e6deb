"""Running the cases of tasks: as published, or where that changes no verdict, without their installs.

The shortcut is taken only after the solution has passed both ways. Its outcome stands only if the case has
had the same as published, or if it is a FAIL of a wrong case that holds the solution. Once the two ways
differ, the shortcut is given up.
"""

from __future__ import annotations

import contextlib
import logging
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from v4v.errors import NotReady, UnfinishedError
from v4v.isolation import docker
from v4v.model import Decision
from v4v.runtime.runner import USUAL, RunRequest
from v4v.sources.harbor import downloads, shortcut, solutions, trouble
from v4v.sources.harbor.recipe import Recipe
from v4v.sources.harbor.running import Observation, Shortcut, TaskRun, code_name
from v4v.sources.harbor.sites import Setting
from v4v.sources.harbor.solutions import Payload
from v4v.sources.harbor.trouble import Trouble
from v4v.storage.digests import digest

_log = logging.getLogger(__name__)

_LONGEST_REASON = 700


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
        with engine_for(self._tasks[name].setting) as engine:
            return self._tasks[name].observe(engine, request)


@contextlib.contextmanager
def engine_for(setting: Setting) -> Iterator[docker.Engine]:
    """What fails while the engine still answers is the task's trouble, and not the whole audit's."""
    with contextlib.closing(docker.connect()) as engine:
        try:
            yield engine
        except (NotReady, UnfinishedError) as error:
            if not engine.answers():
                raise UnfinishedError(str(error)) from None
            reason = setting.without_secrets(str(error)).replace(f"{setting.recipe.folder.parent}/", "")
            kind = type(error) if isinstance(error, NotReady) else NotReady
            raise kind(textwrap.shorten(reason, _LONGEST_REASON).rstrip(".")) from None


@contextlib.contextmanager
def solved(setting: Setting, limit: float, payload: Payload) -> Iterator[docker.Container]:
    """A new container in which the payload has run. If a download fails there, it gets one more run."""
    with engine_for(setting) as engine:
        for is_last in (False, True):
            with TaskRun(engine, setting, limit=limit) as run:
                container = run.solved(payload)
                # Without the network every run is alike, and replay shows whether the solution needs it.
                traces = run.traces if setting.network else []
                found = next(trouble.in_logs(setting, traces, should_pass=True), None)
                if found is None or (is_last and found.may_be_within):
                    yield container
                    return
                if is_last:
                    raise found.error(setting)


class _Seen(NamedTuple):
    observation: Observation | Decision
    #: None if the shim was not asked.
    outcome: str | None
    had_a_kill: bool
    #: None if the run passed.
    trouble: Trouble | None


class _TaskObserver:
    def __init__(self, name: str, setting: Setting) -> None:
        self._name = name
        self.setting = setting
        self._parts = shortcut.parts_of(setting.recipe) if setting.network else None
        self._may_cut_short = bool(self._parts and setting.gold)
        self._shortcut: Shortcut | None = None
        #: The first outcome of each payload as published, by its digest.
        self._outcomes: dict[str, str | None] = {}
        #: The wording of lines that looked like a failed download, and were shown to be none.
        self._harmless: set[str] = set()

    def observe(self, engine: docker.Engine, request: RunRequest) -> Observation | Decision:
        key = digest(request.payload)
        short = None
        if way := self._shortcut_for(engine, request):
            short = self._run(engine, request, way)
            if short.outcome == self._outcomes.get(key, "FAIL"):
                return short.observation
        seen = self._run(engine, request, None)
        if short and short.outcome != seen.outcome:
            _log.debug("%s gets another outcome without its installs, and now always runs them", self._name)
            self._may_cut_short = False
        if not request.mutant:
            self._outcomes.setdefault(key, seen.outcome)
        return seen.observation

    def _shortcut_for(self, engine: docker.Engine, request: RunRequest) -> Shortcut | None:
        recipe, gold = self.setting.recipe, self.setting.gold
        stage = recipe.stages[0]
        if not (self._may_cut_short and self._parts) or self._outcomes.get(digest(gold)) != "PASS":
            return None
        if (replaced := self._replaced(request)) and (stage.tests_in_image or recipe.test_script in replaced):
            return None
        # Another payload may have tampered with the installer, unless that runs in a container of its own.
        is_harmless = solutions.holds(request.payload, gold) or stage.verifier_container
        if (request.should_pass or not is_harmless) and digest(request.payload) not in self._outcomes:
            return None
        if self._shortcut is None:
            with contextlib.suppress(NotReady):  # If the trouble is real, the run as published meets it too.
                made = shortcut.made(engine, self.setting, self._parts, request.timeout)
                self._shortcut = made if made and self._gold_passes(engine, request, made) else None
            if self._shortcut is None:
                _log.debug("%s cannot do without its installs", self._name)
                self._may_cut_short = False
        return self._shortcut

    def _gold_passes(self, engine: docker.Engine, request: RunRequest, way: Shortcut | None) -> bool:
        trial = replace(request, payload=dict(self.setting.gold or {}), conditions=USUAL, mutant=None)
        return _outcome(self._attempt(engine, trial, way).observation, trial) == "PASS"

    def _replaced(self, request: RunRequest) -> dict[str, str]:
        sources = request.mutant.sources if request.mutant else {}
        named = {code_name(self._name, name): name for name in self.setting.recipe.test_files}
        return {named[name]: text for name, text in sources.items() if name in named}

    def _run(self, engine: docker.Engine, request: RunRequest, way: Shortcut | None) -> _Seen:
        """A machine that is short of memory kills too, and a server may fail once. Each gets a new run."""
        seen = self._attempt(engine, request, way)
        if seen.trouble or seen.had_a_kill:
            seen = self._attempt(engine, request, way)
        doubted = seen.trouble
        if doubted and not doubted.sign.is_sure and self._downloads_work(engine, request, doubted):
            seen = self._attempt(engine, request, way)
            if seen.trouble and seen.trouble.sign.wording == doubted.sign.wording:
                self._harmless.add(doubted.sign.wording)
                return seen
        if seen.trouble:
            raise seen.trouble.error(self.setting)
        return seen

    def _downloads_work(self, engine: docker.Engine, request: RunRequest, doubted: Trouble) -> bool:
        """Tried apart from the case: by the installs alone if they are all, or else by the solution."""
        recipe = self.setting.recipe
        if (
            doubted.where == trouble.TEST_SCRIPT
            and self._parts
            and self._parts.are_all(downloads.own_hosts(recipe))
        ):
            return shortcut.installs_work(engine, self.setting, self._parts, request.timeout)
        return (
            bool(self.setting.gold) and not request.should_pass and self._gold_passes(engine, request, None)
        )

    def _attempt(self, engine: docker.Engine, request: RunRequest, way: Shortcut | None) -> _Seen:
        setting, should_pass = self.setting, request.should_pass
        with TaskRun(engine, setting, request.conditions, request.timeout, way, request.ending) as run:
            observation = run.observe(request.payload, self._replaced(request))
            outcome = _outcome(observation, request) if should_pass or self._may_cut_short else None
            if outcome == "PASS":
                return _Seen(observation, outcome, False, None)
            found = [*trouble.in_logs(setting, run.traces, should_pass=should_pass)]
            if should_pass:
                found += trouble.on_the_way_out(setting, run.traces)
                if trouble.met_our_memory_limit(run.traces):
                    decision = Decision(None, "abstained", "a process was killed at V4V's memory limit")
                    return _Seen(decision, decision.outcome, True, None)
            found = [each for each in found if should_pass or each.sign.wording not in self._harmless]
            if found and (outcome or _outcome(observation, request)) == "PASS":
                found = []
            surest = max(found, key=lambda each: each.sign.is_sure, default=None)
            return _Seen(observation, outcome, run.had_a_kill, surest)


def _outcome(observation: Observation | Decision, request: RunRequest) -> str | None:
    if isinstance(observation, Decision):
        return observation.outcome
    return request.read(observation).outcome if request.read else None
