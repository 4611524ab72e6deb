"""An install of AppWorld with its apps unpacked. The package carries them encrypted."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.runtime.environments import build_environment, find_package

_UNPACK = (
    "import compileall, appworld.install; appworld.install.install_package();"
    "compileall.compile_dir(appworld.__path__[0], quiet=2)"
)


def ready(given: Path | None) -> tuple[Path, Path]:
    """The interpreter and the package's folder. The user's own install is never written to."""
    python = given or build_environment("appworld", Path(__file__).with_name("requirements.txt"))
    package = find_package(python, "appworld")
    if not given:
        _unpack(python)
    elif not (package / "apps" / "admin").is_dir():
        raise UnfinishedError(f"AppWorld's apps are not unpacked in {python}. Run `appworld install` there.")
    return python, package


def _unpack(python: Path) -> None:
    from filelock import FileLock

    mark = python.parent.parent / "unpacked"
    if mark.exists():
        return
    with FileLock(f"{mark}.lock"), tempfile.TemporaryDirectory() as scratch:
        if not mark.exists():
            variables = {**os.environ, "APPWORLD_ROOT": scratch, "APPWORLD_CACHE": scratch}
            done = subprocess.run(
                [python, "-c", _UNPACK], capture_output=True, text=True, cwd=scratch, env=variables
            )
            if done.returncode:
                raise UnfinishedError(f"Cannot unpack AppWorld's apps: {done.stderr.strip()[-500:]}")
            mark.touch()
