"""From a task's recipe to its cases."""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator

from v4v.errors import Unavailable
from v4v.model import Candidate
from v4v.operators import scripts
from v4v.sources.harbor.brief import Brief, Opener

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


def most_cases(brief: Brief) -> int:
    """It starts no container."""
    return 3 * len(scripts.operator.entries)


def survey_runs(brief: Brief) -> int:
    """The most containers that `candidates` opens."""
    return 1


def candidates(brief: Brief, opened: Opener) -> Iterator[Candidate]:
    if brief.gold is None:
        raise Unavailable("it has no solution to make cases from")
    if brief.shares_container:
        tests_folder = brief.tests_folder
        test_code = "\n".join(text for name, text in brief.tests.items() if name.endswith((".py", ".sh")))
    else:
        # The solver can change neither the tests nor the programs that they start.
        tests_folder, test_code = "", ""
    tools = dict.fromkeys("".join(groups) for groups in _TOOL.findall(test_code))
    problem = scripts.ScriptProblem(
        brief.gold,
        launcher=brief.launcher,
        outputs=_outputs(brief, opened),
        reward_folder=brief.reward_folder,
        tests_folder=tests_folder,
        runners=[name for name in _RUNNERS if re.search(rf"\b{name}\b", test_code)],
        tools=[tool for tool in tools if posixpath.basename(tool) not in _SPARED],
    )
    return scripts.candidates(problem)


def _outputs(brief: Brief, opened: Opener) -> dict[str, bytes]:
    """The files that gold writes and the instruction names; failing those, any that look like results."""
    own = brief.solution_folder + "/"
    words = set(re.findall(r"[\w./+-]*\w", brief.instruction))
    with opened(brief.gold) as container:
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
