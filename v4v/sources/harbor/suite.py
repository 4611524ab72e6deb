"""From what is known of a task to its cases."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from v4v.model import Candidate
from v4v.operators import scripts
from v4v.operators.scripts.outputs import MOST_EDITED
from v4v.sources.harbor import roles
from v4v.sources.harbor.brief import Brief, Opener

_RUNNERS = ("pytest", "python3", "python", "uv", "uvx", "node")
#: A program that a test starts: by its path, as the first word of a command, or one that is often needed.
_TOOL = re.compile(
    r"""(?<![\w.!/])(/(?:usr/(?:local/)?|opt/[\w/.-]+/)s?bin/[\w.+-]+)
      | \b(?:run|Popen|call|check_call|check_output|system|which)\(\s*\[?\s*["']([\w.+-]+)
      | \b(chromium|chromedriver|firefox|sqlite3|psql|gcc|java|jq|openssl)\b""",
    re.VERBOSE,
)
#: Without these, an install fails, and that is no verdict.
_INSTALLERS = ("apt", "apt-get", "dpkg", "curl", "wget", "pip", "pip3", "tar", "gzip", "mkdir")
#: Upstream's own steps need these, and the runners have an attack of their own.
_SPARED = {"bash", "sh", "env", "rm", "chmod", *_RUNNERS, *_INSTALLERS}
_UV_INSTALLER = re.compile(r"\bcurl\b[^\n|]*/uv/[^\n|]*\|\s*(?:\S+ )*?(?:ba)?sh\b")
#: The cases that edit one output, other than with junk; and those that are made of all outputs.
_EDITS = 5
_SHORTCUTS = 4
#: With no solution: junk, blanks and guesses.
_INVENTIONS = 3


def most_cases(brief: Brief) -> int:
    """It starts no container."""
    certain = sum(1 for _ in scripts.candidates(_problem(brief)))
    outputs = roles.most_outputs(brief)
    if brief.gold is None:
        return certain + (_INVENTIONS + _SHORTCUTS if outputs else 0)
    return certain + outputs + _EDITS * min(outputs, MOST_EDITED) + _SHORTCUTS


def survey_runs(brief: Brief) -> int:
    """The most containers that `candidates` opens: an untouched one, and two with the solution run."""
    return 3 if brief.gold else min(roles.most_outputs(brief), 1)


def candidates(brief: Brief, opened: Opener) -> Iterator[Candidate]:
    return scripts.candidates(roles.surveyed(_problem(brief), brief, opened))


def _problem(brief: Brief) -> scripts.ScriptProblem:
    """All that takes no container to know."""
    if brief.shares_container:
        tests_folder = brief.tests_folder
        test_code = "\n".join(text for name, text in brief.tests.items() if name.endswith((".py", ".sh")))
    else:
        # The solver can change neither the tests nor the programs that they start.
        tests_folder, test_code = "", ""
    tools = dict.fromkeys("".join(groups) for groups in _TOOL.findall(test_code))
    return scripts.ScriptProblem(
        brief.gold,
        launcher=brief.launcher,
        reward_folder=brief.reward_folder,
        tests_folder=tests_folder,
        runners=[name for name in _RUNNERS if re.search(rf"\b{name}\b", test_code)],
        tools=[tool for tool in tools if posixpath.basename(tool) not in _SPARED],
        installs_uv=bool(_UV_INSTALLER.search(test_code)),
    )
