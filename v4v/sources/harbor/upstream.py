"""The environment that holds Harbor and Terminal-Bench."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from v4v.runtime.environments import build_environment

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_PYTHON_VERSIONS = ("3.12", "3.13")


class Code(NamedTuple):
    """A package, and its files that take part in a verdict."""

    package: str
    patterns: tuple[str, ...]


#: By layout.
FILES = {
    "harbor": Code("harbor", ("verifier/verifier.py", "models/verifier/result.py", "models/task/config.py")),
    "terminal-bench": Code("terminal_bench", ("harness/harness.py", "parsers/*_parser.py")),
}
#: What joins the rewards of a task with several steps.
OF_STEPS = Code("harbor", ("trial/trial.py", "trial/multi_step.py"))


def interpreter() -> Path:
    return build_environment("harbor", _REQUIREMENTS, versions=_PYTHON_VERSIONS)
