"""The environment that holds Harbor and Terminal-Bench. They need Python 3.12, which V4V's own may not be."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from v4v.runtime.environments import build_environment

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
#: The package of each layout, and its files that take part in a verdict.
FILES = {
    "harbor": ("harbor", ("verifier/verifier.py", "models/verifier/result.py", "models/task/config.py")),
    "terminal-bench": ("terminal_bench", ("harness/harness.py", "parsers/*_parser.py")),
}


def interpreter() -> Path:
    return build_environment("harbor", _REQUIREMENTS, base=_recent_python())


def _recent_python() -> str:
    """uv finds or downloads one, but does not see those of pyenv that are not selected."""
    if sys.version_info >= (3, 12):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return str(min(pyenv.glob("versions/3.1[2-9].*/bin/python"), default=">=3.12"))
