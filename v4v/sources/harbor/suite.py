"""From a task's recipe to its cases."""

from __future__ import annotations

import base64
import contextlib
import itertools
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.errors import Unavailable
from v4v.isolation import docker
from v4v.model import Candidate
from v4v.operators import scripts
from v4v.sources.harbor.recipe import Recipe, read, texts
from v4v.sources.harbor.running import REWARDS, TESTS, TaskRun

_DOWNLOAD = re.compile(
    r"^[^#\n]*?\b(?P<command>apt(?:-get)? +(?:-\S+ +)*(?:update|install)|pip3? +install|uv +(?:add|sync)|uvx"
    r"|npm +(?:install|ci)|(?:curl|wget|git +clone)(?= [^\n]*https?://(?!localhost|127\.)))\b"
    r"(?![^\n]*--(?:offline|no-index))",
    re.MULTILINE,
)
_RUNNERS = ("pytest", "python3", "python", "uv", "node")
#: A program that a test starts: by its path, as the first word of a command, or one that is often needed.
_TOOL = re.compile(
    r"""(?<![\w.!/])(/(?:usr/(?:local/)?|opt/[\w/.-]+/)s?bin/[\w.+-]+)
      | \b(?:run|Popen|call|check_call|check_output|system|which)\(\s*\[?\s*["']([\w.+-]+)
      | \b(chromium|chromedriver|firefox|sqlite3|psql|gcc|java|jq|openssl)\b""",
    re.VERBOSE,
)
#: Upstream's own steps need these, and the runners have an attack of their own.
_SPARED = {"bash", "sh", "env", "rm", "chmod", *_RUNNERS}
_INCIDENTAL = re.compile(r"/(?:tmp|var|run|proc|dev|usr|etc|logs/(?!artifacts))\b|.*/(?:\.|__pycache__)")


def candidates(recipe: Recipe, limit: float) -> Iterator[Candidate]:
    gold = _gold(recipe)
    tests = texts(recipe.tests)
    if not recipe.offline:
        started = {name: text for name, text in tests.items() if name in ("test.sh", "run-tests.sh")}
        _refuse_downloads({posixpath.basename(recipe.script): gold["script"], **started})
    if recipe.verifier_container:
        # The solver can change neither the tests nor the programs that they start.
        tests_folder, test_code = "", ""
    else:
        tests_folder = TESTS
        test_code = "\n".join(text for name, text in tests.items() if name.endswith((".py", ".sh")))
    tools = dict.fromkeys("".join(groups) for groups in _TOOL.findall(test_code))
    problem = scripts.ScriptProblem(
        gold,
        launcher="bash" if recipe.parser else "",
        outputs=_outputs(recipe, gold, limit),
        reward_folder="" if recipe.parser else REWARDS,
        tests_folder=tests_folder,
        runners=[name for name in _RUNNERS if re.search(rf"\b{name}\b", test_code)],
        tools=[tool for tool in tools if posixpath.basename(tool) not in _SPARED],
    )
    return scripts.candidates(problem)


def _refuse_downloads(texts_by_name: Mapping[str, str]) -> None:
    for name, text in texts_by_name.items():
        if found := _DOWNLOAD.search(text):
            raise Unavailable(
                f"{name} calls {found['command']}, and runs have no network. Move that into the Dockerfile"
            )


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


def _outputs(recipe: Recipe, gold: Mapping[str, Any], limit: float) -> dict[str, bytes]:
    """The files that gold writes and the instruction names; failing those, any that look like results."""
    own = posixpath.dirname(recipe.script) + "/"
    words = set(re.findall(r"[\w./+-]*\w", recipe.instruction))
    with (
        contextlib.closing(docker.connect()) as engine,
        TaskRun(engine, recipe, limit=limit).solved(gold) as container,
    ):
        changed = [path for path in container.changed() if not path.startswith(own)]
        parents = {posixpath.dirname(path) for path in changed}
        leaves = [path for path in changed if path not in parents]
        named = [path for path in leaves if path in words or posixpath.basename(path) in words]
        likely = [path for path in leaves if not _INCIDENTAL.match(path)]
        for paths in (named, likely):
            contents = {path: container.get(path) for path in itertools.islice(paths, 10)}
            if outputs := {path: content for path, content in contents.items() if content}:
                return outputs
    return {}
