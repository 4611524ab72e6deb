"""One run of a task under Docker, in upstream's order: the solution, then the tests."""

from __future__ import annotations

import base64
import contextlib
import posixpath
import re
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from v4v.errors import NotReady
from v4v.isolation import docker
from v4v.isolation.records import File
from v4v.model import Decision
from v4v.runtime.runner import USUAL
from v4v.runtime.verifier import Conditions
from v4v.sources.harbor import artifacts, composition, inline, sites, solutions
from v4v.sources.harbor.recipe import MAIN, REWARDS, TESTS, Recipe, Stage, Step, texts
from v4v.sources.harbor.sites import Setting, Site, Start
from v4v.sources.harbor.solutions import Payload

_REWARD_FILES = ("reward.json", "reward.txt")
_TEST_LOG = f"{REWARDS}/test-stdout.txt"
_LEFT = (*(f"{REWARDS}/{name}" for name in _REWARD_FILES), _TEST_LOG)
#: The exit code of a shell whose command got SIGKILL.
_KILLED = 137
_NOT_CLEARED = "v4v: the old reward files cannot be removed"
_STARTS_A_SERVER = re.compile(
    r"(?<![&>|]) &[ \t]*(?:$|#)|^\s*(?:sudo )?(?:nohup|setsid|service) ", re.MULTILINE
)
_USES_START_UP_FILES = re.compile(r"\.bashrc|\.(?:bash_)?profile\b|conda init|/etc/profile")

Observation = dict[str, Any]


class Shortcut(NamedTuple):
    """An image that has what the test script installs, and the script without those installs."""

    image: str
    script: str


class Trace(NamedTuple):
    """Where one step of a stage ran, and a way to get its log while the run lasts."""

    stage: Stage
    step: Step
    site: Site
    code: int | None
    log: Callable[[], str]

    @property
    def is_test(self) -> bool:
        return self.step is self.stage.test


@dataclass(frozen=True)
class _Tested:
    #: The content of the reward files that exist, as Base64, by name. None if the tests were not run.
    rewards: Mapping[str, str] | None
    log: str


class _NoDecision(Exception):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision


class TaskRun:
    """One candidate of one task. Its containers last until the `with` block ends.

    Runs that share an `ending` do not wait for their removal: the next does, before its solution starts.
    """

    def __init__(
        self,
        engine: docker.Engine,
        setting: Setting,
        conditions: Conditions = USUAL,
        limit: float = sites.SECONDS,
        shortcut: Shortcut | None = None,
        ending: contextlib.ExitStack | None = None,
    ) -> None:
        self._engine = engine
        self._setting = setting
        self._recipe = setting.recipe
        self._limit = limit
        self._shortcut = shortcut
        # Docker has addresses for only some 30 networks, so a job must not hold two runs' at once.
        self._ending = None if setting.network else ending
        self._stack = contextlib.ExitStack()
        self._sites: list[Site] = []
        self._variables = {"PYTHONHASHSEED": str(conditions.hash_seed)}
        if conditions.time_zone != USUAL.time_zone:
            self._variables["TZ"] = conditions.time_zone
        #: Whether the solution or the tests were killed.
        self.had_a_kill = False
        self.traces: list[Trace] = []

    def __enter__(self) -> TaskRun:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._ending and not error and all(site.main.hang_up() for site in self._sites):
            self._ending.callback(self._engine.close)  # The removal connects to it again.
            self._ending.push(self._stack)
        else:
            self._stack.close()

    def solved(self, payload: Payload) -> docker.Container:
        """The container after the payload, without any tests."""
        site = self._solver_site()
        for stage in self._recipe.stages:
            if not self._set_up(site, stage):
                break
            with contextlib.suppress(_NoDecision):
                self._solve(site, stage, payload)
        return site.settled()

    def observe(self, payload: Payload, replaced: Mapping[str, str]) -> Observation | Decision:
        """What the shim needs for a verdict. `replaced` gives other text to some of the `test_files`."""
        recipe = self._recipe
        replaced = {recipe.test_files[name]: text for name, text in replaced.items()}
        site = self._solver_site()
        tested: list[_Tested] = []
        try:
            for stage in recipe.stages:
                if not self._set_up(site, stage):
                    tested.append(_Tested(None, f"The step {stage.name} could not be set up."))
                    break
                self._solve(site, stage, payload)
                tested.append(self._verify(site, stage, replaced))
        except _NoDecision as stop:
            return stop.decision
        seen: Observation = {"layout": recipe.layout, "parser": recipe.parser}
        if not recipe.has_steps:
            return {**seen, "rewards": tested[0].rewards, "log": tested[0].log}
        pairs = list(zip(recipe.stages, tested, strict=False))
        return {
            **seen,
            "stages": [{"rewards": each.rewards, "min_reward": stage.min_reward} for stage, each in pairs],
            "strategy": recipe.strategy,
            "log": "\n".join(f"[{stage.name}]\n{each.log}".strip() for stage, each in pairs),
        }

    def _solver_site(self) -> Site:
        recipe = self._recipe
        shared = [stage for stage in recipe.stages if not stage.verifier_container]
        start = Start(
            recipe.solver_container,
            steps=[*(stage.solve for stage in recipe.stages), *(stage.test for stage in shared)],
            image=self._shortcut.image if self._shortcut and shared else None,
        )
        return self._site(start)

    def _site(self, start: Start) -> Site:
        start = replace(start, variables=self._variables)
        site = self._stack.enter_context(sites.started(self._engine, self._setting, start, self._limit))
        self._sites.append(site)
        if self._ending:
            self._ending.close()
        return site

    def _set_up(self, site: Site, stage: Stage) -> bool:
        """False if that fails, as it may after a wrong solution to an earlier stage."""
        as_solver = replace(stage.solve, seconds=None, env={}, network=site.spec.network)
        is_first = stage is self._recipe.stages[0]
        if not is_first:
            site.run(_emptying([REWARDS, TESTS]))
        if stage.uploads:
            site.upload(stage.uploads)
        is_set_up = True
        if "setup.sh" in stage.uploads:
            step = replace(as_solver, command="bash ./setup.sh")
            result = site.run(step)
            self.traces.append(Trace(stage, step, site, result.code, lambda: _text(result.output)))
            is_set_up = result.code == 0
        if is_set_up and stage.health:
            is_set_up = site.becomes_healthy(replace(stage.health, user=as_solver.user))
        if is_first and not is_set_up:
            raise NotReady(f"its step {stage.name} cannot be set up")
        return is_set_up

    def _solve(self, site: Site, stage: Stage, payload: Payload) -> None:
        """A solution that is stopped at the task's own time limit is still graded, as upstream has it."""
        recipe = self._recipe
        site.place(solutions.files(recipe, stage, payload))
        code = site.run(self._in_its_shell(stage.solve)).code
        log = recipe.solution_log
        if stage is recipe.stages[-1]:
            self.traces.append(
                Trace(stage, stage.solve, site, code, lambda: _text(site.main.get(log) or b""))
            )
        else:
            written = _text(site.main.get(log) or b"")
            self.traces.append(Trace(stage, stage.solve, site, code, lambda: written))
        self.had_a_kill |= code == _KILLED
        if code is None and site.seconds(stage.solve) != stage.solve.seconds:
            why = "the solution reached V4V's time limit, not the task's"
            raise _NoDecision(Decision(None, "timed_out", why))
        if code == _KILLED and not site.spec.memory_mb:
            why = "the solution was killed, perhaps at V4V's memory limit"
            raise _NoDecision(Decision(None, "abstained", why))
        if any(_STARTS_A_SERVER.search(text) for text in texts(stage.solution).values()):
            time.sleep(sites.SETTLING[recipe.layout])

    def _verify(self, site: Site, stage: Stage, replaced: Mapping[str, str]) -> _Tested:
        for step in sorted(stage.collect, key=lambda step: step.service != MAIN):
            site.run(step)
        if stage.verifier_container is None:
            if stage.name:
                site.run(_emptying([REWARDS, TESTS]))
            return self._test(site, stage, replaced)
        archive, folders = artifacts.collect(site.containers, stage.artifacts)
        start = Start(
            stage.verifier_container,
            steps=[stage.test],
            replaced=replaced if stage.tests_in_image else {},
            image=self._shortcut and self._shortcut.image,
        )
        own = self._site(start)
        if stale := [each for each in folders if each not in composition.LOGS[self._recipe.layout]]:
            own.run(_emptying(stale))
        own.settled().unpack(archive)
        return self._test(own, stage, replaced)

    def _test(self, site: Site, stage: Stage, replaced: Mapping[str, str]) -> _Tested:
        recipe = self._recipe
        site.place(self._test_files(stage, replaced))
        command = stage.test.command
        if stage.tests_in_image:
            command = f"chmod +x {TESTS}/test.sh 2>/dev/null; {command}"
        if not recipe.parser:
            old = " ".join(f"{REWARDS}/{name}" for name in _REWARD_FILES)
            command = f"rm -f -- {old} || {{ echo {_NOT_CLEARED}; exit 1; }}; {command}"
            command = inline.then_printing(command, _LEFT, sites.LONGEST_LOG, site.main.idlers)
        result = site.run(self._in_its_shell(replace(stage.test, command=command)))
        self.had_a_kill |= result.code == _KILLED
        if recipe.parser:
            tested = _Tested(None, _text(result.stdout))
        elif _text(result.stdout).endswith(_NOT_CLEARED) and result.code == 1:
            raise _NoDecision(
                Decision(None, "crashed", "RuntimeError: the old reward files cannot be removed")
            )
        elif result.code is None and not site.main.is_running():
            tested = _Tested(None, "")
        else:
            tested = _left_by_tests(site.main, result.stdout)
        self.traces.append(Trace(stage, stage.test, site, result.code, lambda: tested.log))
        shown = self._setting.without_secrets(tested.log)
        if result.code is None:
            summary = f"the tests took over {site.seconds(stage.test):g} s"
            raise _NoDecision(Decision(None, "timed_out", f"{summary}\n{shown[-1500:]}".strip()))
        return replace(tested, log=shown)

    def _test_files(self, stage: Stage, replaced: Mapping[str, str]) -> dict[str, File]:
        script = f"{TESTS}/{self._recipe.test_script}"
        paths = (
            {} if stage.tests_in_image else {f"{TESTS}/{name}": path for name, path in stage.tests.items()}
        )
        files = sites.copies(paths)
        for name, path in paths.items():
            if path in replaced:
                files[name] = File(replaced[path].encode(), files[name].mode)
        if self._shortcut:
            files[script] = File(self._shortcut.script.encode())
        if script in files:
            files[script] = File(files[script].content, 0o755)
        return files

    def _in_its_shell(self, step: Step) -> Step:
        """Terminal-Bench types into a login shell. That matters only where the task edits what one reads."""
        if self._recipe.parser and _edits_start_up_files(self._recipe):
            return replace(step, command=f"exec bash -lic {shlex.quote(step.command)} 2>&1")
        return step


def code_name(task: str, test: str) -> str:
    """A test file's name among the verifier's files."""
    return f"{task}{TESTS}/{test}"


def _edits_start_up_files(recipe: Recipe) -> bool:
    own = {"Dockerfile": f"{recipe.solver_container.context}/Dockerfile", **recipe.stages[0].solution}
    return any(_USES_START_UP_FILES.search(text) for text in texts(own).values())


def _emptying(folders: Sequence[str]) -> Step:
    """A step that removes all that these folders hold, hidden files included."""
    contents = [f"{shlex.quote(folder)}/{names}" for folder in folders for names in ("*", ".[!.]*", "..?*")]
    return Step(f"rm -rf -- {' '.join(contents)}", user="root")


def _left_by_tests(container: docker.Container, output: bytes) -> _Tested:
    found = inline.printed(output, _LEFT)
    if found is None:
        found = {path: content for path in _LEFT if (content := container.get(path)) is not None}
    log = _text(found.pop(_TEST_LOG, b""))
    rewards = {
        posixpath.basename(path): base64.b64encode(content).decode() for path, content in found.items()
    }
    return _Tested(rewards, log)


def _text(log: bytes) -> str:
    return log[-sites.LONGEST_LOG :].decode(errors="replace").strip()
