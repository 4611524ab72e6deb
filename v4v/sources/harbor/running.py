"""One run of a task under Docker, in upstream's order: the solution, then the tests."""

from __future__ import annotations

import base64
import contextlib
import os
import posixpath
import shlex
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import UnfinishedError
from v4v.isolation import docker
from v4v.isolation.policy import ContainerPolicy
from v4v.isolation.records import CommandResult, File
from v4v.model import Decision
from v4v.runtime.runner import USUAL, RunRequest
from v4v.runtime.verifier import Conditions
from v4v.sources.harbor import artifacts, images
from v4v.sources.harbor.recipe import Box, Recipe, Step, files_in, read

REWARDS = "/logs/verifier"
TESTS = "/tests"
_REWARD_FILES = ("reward.json", "reward.txt")
_LOGS = {"harbor": (REWARDS, "/logs/agent", "/logs/artifacts"), "terminal-bench": ("/logs", "/agent-logs")}
#: For a task that sets no limit of its own.
_SECONDS, _MEMORY_MB = 900.0, 2048
#: Harbor reads a reward only once `docker compose exec` has returned, so a process left behind has time.
_LAG = 0.1
_Files = dict[str, File]


class Observer:
    """Runs cases of these tasks. `recipes` are by task name."""

    def __init__(self, recipes: Mapping[str, Recipe]) -> None:
        self._recipes = recipes

    def __call__(self, request: RunRequest) -> Any:
        name = request.task.id.partition("/")[2]
        if name not in self._recipes:
            raise UnfinishedError(f"The task {name} is gone or no longer loads. Restore it, or audit again.")
        recipe = self._recipes[name]
        sources = request.mutant.sources if request.mutant else {}
        replaced = {each: text for each in recipe.tests if (text := sources.get(code_name(name, each)))}
        with contextlib.closing(docker.connect()) as engine:
            return Run(engine, recipe, request.conditions, request.timeout).observe(request.payload, replaced)


def code_name(task: str, test: str) -> str:
    """A test file's name among the verifier's files."""
    return f"{task}{TESTS}/{test}"


class Run:
    def __init__(
        self, engine: docker.Engine, recipe: Recipe, conditions: Conditions = USUAL, limit: float = _SECONDS
    ) -> None:
        self._engine, self._recipe, self._limit = engine, recipe, limit
        self._cut_short: Decision | None = None
        self._varied = {"PYTHONHASHSEED": str(conditions.hash_seed)}
        if conditions.time_zone != USUAL.time_zone:
            self._varied["TZ"] = conditions.time_zone

    @contextlib.contextmanager
    def solved(self, payload: Mapping[str, Any]) -> Iterator[docker.Container]:
        """A new container in which the candidate has run.

        One that passes the task's own limit is graded, as upstream has it.
        """
        recipe = self._recipe
        folder, script = posixpath.split(recipe.script)
        contents = {name: base64.b64decode(text) for name, text in payload.get("binary_files", {}).items()}
        for name, text in {**payload.get("files", {}), script: payload["script"]}.items():
            contents[name] = text.encode()
        files = {f"{folder}/{name}": File(content, 0o755) for name, content in contents.items()}
        with self._start(recipe.solver, files, {}) as container:
            code = self._do(container, recipe.solver, recipe.solve).code
            if code is None and self._seconds(recipe.solve) != recipe.solve.seconds:
                self._cut_short = Decision(
                    None, "timed_out", "the solution reached V4V's time limit, not the task's"
                )
            elif code == 137 and not recipe.solver.memory_mb:
                self._cut_short = Decision(
                    None, "abstained", "the solution was killed, perhaps at V4V's memory limit"
                )
            yield container

    def observe(self, payload: Mapping[str, Any], replaced: Mapping[str, str]) -> dict[str, Any] | Decision:
        """What the shim needs for a verdict. `replaced` gives other text to some of the test files."""
        recipe = self._recipe
        with self.solved(payload) as container:
            if self._cut_short:
                return self._cut_short
            for step in recipe.collect:
                self._do(container, recipe.solver, step)
            if recipe.judge is None:
                return self._test(container, recipe.solver, replaced)
            archive, folders = artifacts.collect(container, recipe.artifacts)
        with self._start(recipe.judge, {}, replaced if recipe.bundled else {}) as container:
            if stale := [shlex.quote(each) for each in folders if each not in _LOGS[recipe.layout]]:
                emptied = " ".join(f"{each}/* {each}/.[!.]* {each}/..?*" for each in stale)
                self._do(container, recipe.judge, Step(f"rm -rf -- {emptied}", None, "root"))
            container.unpack(archive)
            return self._test(container, recipe.judge, replaced)

    def _test(
        self, container: docker.Container, box: Box, replaced: Mapping[str, str]
    ) -> dict[str, Any] | Decision:
        recipe = self._recipe
        if not recipe.parser:
            clear = Step("rm -f -- " + " ".join(f"{REWARDS}/{name}" for name in _REWARD_FILES), None, "root")
            if self._do(container, box, clear).code != 0:
                return Decision(None, "crashed", "RuntimeError: the old reward files cannot be removed")
        if not recipe.bundled:
            container.put(_test_files(recipe, replaced))
        ran = self._do(container, box, recipe.test)
        if ran.code is None:
            return Decision(None, "timed_out", f"the tests took over {self._seconds(recipe.test):g} s")
        seen = {"layout": recipe.layout, "parser": recipe.parser}
        if recipe.parser:
            return {**seen, "log": ran.output.decode(errors="replace")}
        time.sleep(0 if recipe.judge else _LAG)
        found = {name: container.get(f"{REWARDS}/{name}", 1 << 20) for name in _REWARD_FILES}
        rewards = {name: base64.b64encode(held).decode() for name, held in found.items() if held is not None}
        log = b"" if rewards else container.get(f"{REWARDS}/test-stdout.txt") or ran.output
        return {**seen, "rewards": rewards, "log": log[-400:].decode(errors="replace").strip()}

    @contextlib.contextmanager
    def _start(self, box: Box, files: _Files, replaced: Mapping[str, str]) -> Iterator[docker.Container]:
        image = images.provide(self._engine, box, replaced)
        # As upstream runs it: the image's own user, with Docker's default capabilities.
        policy = ContainerPolicy(
            memory=(box.memory_mb or _MEMORY_MB) << 20,
            user=None,
            capabilities=None,
            variables={**self._varied, **box.env},
        )
        log_folders = {f"{folder}/": File(b"", 0o777) for folder in _LOGS[self._recipe.layout]}
        command = self._engine.with_entrypoint(image)
        with self._engine.start(image, policy, command, log_folders | files) as container:
            if box.uploaded:
                place = box.workdir or self._do(container, box, Step("pwd", None)).output.decode().strip()
                context = Path(box.context)
                container.put({f"{place}/{p.relative_to(context)}": _file(p) for p in files_in(context)})
            if box.health:
                self._await_health(container, box, box.health)
            yield container

    def _await_health(self, container: docker.Container, box: Box, command: str) -> None:
        deadline = time.monotonic() + (box.health_seconds or 0)
        while self._do(container, box, Step(command, box.health_seconds)).code != 0:
            if time.monotonic() > deadline:
                raise UnfinishedError(
                    f"The health check `{command}` of {box.context} does not pass. Containers have no "
                    "network here; leave the task out with --task."
                )
            time.sleep(0.5)

    def _do(self, container: docker.Container, box: Box, step: Step) -> CommandResult:
        # By number, so that an image without /etc/passwd serves too.
        user = "" if step.user is None else "0" if step.user == "root" else str(step.user)
        line = step.command
        if step is self._recipe.test and self._recipe.bundled:
            line = f"chmod +x {TESTS}/test.sh 2>/dev/null; {line}"
        ran = container.run(
            ("bash", "-c", line), self._seconds(step), folder=box.workdir, environment=step.env, user=user
        )
        if ran.code and ran.output.startswith((b"OCI runtime exec failed", b"unable to find user")):
            said = ran.output.decode(errors="replace").strip()
            raise UnfinishedError(f"Docker could not run bash in the image of {box.context}: {said}")
        return ran

    def _seconds(self, step: Step) -> float:
        return min(step.seconds or _SECONDS, self._limit)


def _test_files(recipe: Recipe, replaced: Mapping[str, str]) -> _Files:
    files: _Files = {}
    for name, path in recipe.tests.items():
        if os.path.isdir(path):
            files[f"{TESTS}/{name}/"] = File(b"", 0o755)
        else:
            original = _file(Path(path))
            content = replaced[name].encode() if name in replaced else original.content
            files[f"{TESTS}/{name}"] = File(content, 0o755 if name == "test.sh" else original.mode)
    return files


def _file(path: Path) -> File:
    return File(read(path), path.stat().st_mode & 0o777)
