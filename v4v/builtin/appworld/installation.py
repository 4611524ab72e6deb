"""Unpacking AppWorld's apps, which its package carries encrypted."""

from __future__ import annotations

import os
import subprocess
import tempfile

from v4v.errors import UnfinishedError
from v4v.runtime.environments import Installation
from v4v.runtime.once import make_once

_UNPACK = (
    "import compileall, appworld.install; appworld.install.install_package();"
    "compileall.compile_dir(appworld.__path__[0], quiet=2)"
)


def require_apps(installation: Installation) -> None:
    """For the user's own install, which is never written to."""
    if not (installation.package / "apps" / "admin").is_dir():
        raise UnfinishedError(
            f"AppWorld's apps are not unpacked in {installation.python}. Run `appworld install` there."
        )


def unpack_apps(installation: Installation) -> None:
    """For the environment that V4V built."""
    python = installation.python
    marker = python.parent.parent / "unpacked"

    def unpack() -> None:
        with tempfile.TemporaryDirectory() as scratch:
            variables = {**os.environ, "APPWORLD_ROOT": scratch, "APPWORLD_CACHE": scratch}
            done = subprocess.run(
                [python, "-c", _UNPACK], capture_output=True, text=True, cwd=scratch, env=variables
            )
        if done.returncode:
            raise UnfinishedError(f"Cannot unpack AppWorld's apps: {done.stderr.strip()[-500:]}")
        marker.touch()

    make_once(marker, unpack, [marker])
