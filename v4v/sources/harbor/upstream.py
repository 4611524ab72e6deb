"""The environment that holds Harbor and Terminal-Bench. They need Python 3.12, which V4V's own may not be."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.storage.digests import file_digest
from v4v.storage.locations import cache_folder

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
#: The package of each layout, and its files that take part in a verdict.
FILES = {
    "harbor": ("harbor", ("verifier/verifier.py", "models/verifier/result.py", "models/task/config.py")),
    "terminal-bench": ("terminal_bench", ("harness/harness.py", "parsers/*_parser.py")),
}


def interpreter() -> Path:
    from filelock import FileLock

    folder = cache_folder() / "environments" / f"harbor-{file_digest(_REQUIREMENTS)[:12]}"
    python, ready = folder / "bin" / "python", folder / "ready"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (ready.exists() and python.exists()):
            print("Building the environment of harbor (once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _uv("venv", "--no-project", "--python", _recent_python(), str(folder))
            options = ("--link-mode=copy", "--no-deps", "--require-hashes", "--compile-bytecode")
            _uv("pip", "install", "--python", str(python), *options, "-r", str(_REQUIREMENTS))
            ready.touch()
    return python


def _recent_python() -> str:
    """uv finds or downloads one, but does not see those of pyenv that are not selected."""
    if sys.version_info >= (3, 12):
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    return str(min(pyenv.glob("versions/3.1[2-9].*/bin/python"), default=">=3.12"))


def _uv(*arguments: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True, cwd="/")
    if done.returncode:
        raise UnfinishedError(
            "Cannot build the environment of harbor. It needs Python 3.12 or later, and a package index "
            f"once; or install Harbor yourself and pass --python. uv said:\n{done.stderr.strip()[-1500:]}"
        )
