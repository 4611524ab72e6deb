"""Finding a Python of a wanted version on this machine, or having uv download one."""

from __future__ import annotations

import json
import logging
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from v4v.errors import UnfinishedError
from v4v.runtime import installer
from v4v.runtime.downloads import offline

_log = logging.getLogger(__name__)
_PROBE_SECONDS = 30
#: Prints the fields of `Python`. It has to run on Python 3.6.
_PROBE = (
    "import json, sys, sysconfig; print(json.dumps({"
    "'version': '%d.%d' % sys.version_info[:2], 'prefix': sys.base_prefix,"
    "'implementation': sys.implementation.name, 'release_level': sys.version_info.releaselevel,"
    "'free_threaded': bool(sysconfig.get_config_var('Py_GIL_DISABLED'))}))"
)
#: The values of UV_PYTHON_DOWNLOADS under which uv downloads nothing unasked.
_NO_DOWNLOADS = ("never", "manual", "false")


@dataclass(frozen=True)
class Python:
    """An installation of Python. `version` is a minor version, such as "3.12"."""

    version: str
    prefix: Path
    implementation: str
    release_level: str
    free_threaded: bool

    @property
    def executable(self) -> Path:
        """It is named by its version, as an upgrade of the system changes what `python3` is."""
        return self.prefix / "bin" / f"python{self.version}"

    def objection(self, versions: tuple[str, ...]) -> str | None:
        """Why pins for these versions should not be installed on it, if there is a reason."""
        if self.version not in versions:
            return f"it is Python {self.version}"
        if self.implementation != "cpython":
            return f"it is {self.implementation}, not CPython"
        if self.release_level != "final":
            return "it is a pre-release"
        if self.free_threaded:
            return "it is a free-threaded build"
        if not self.executable.exists():
            return f"it has no {self.executable}"
        return None


def running() -> Python:
    """The Python that V4V itself runs on."""
    return Python(
        version=f"{sys.version_info.major}.{sys.version_info.minor}",
        prefix=Path(sys.base_prefix).resolve(),
        implementation=sys.implementation.name,
        release_level=sys.version_info.releaselevel,
        free_threaded=bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
    )


def find(version: str, *, needs_module: str = "sys") -> Python | None:
    """A final CPython of this minor version that can import the module: from pyenv, uv or the PATH."""
    for program in _programs(f"python{version}"):
        python = _probe(program, needs_module)
        objection = python.objection((version,)) if python else "it does not run, or lacks a module"
        if objection is None:
            _log.debug("Found Python %s at %s", version, program)
            return python
        _log.debug("Passing over %s: %s", program, objection)
    return None


def obtain(versions: tuple[str, ...], source: str) -> Python:
    """The newest of these versions (given oldest first) that the machine has; or else a download."""
    for version in reversed(versions):
        if python := find(version):
            return python
    newest = versions[-1]
    missing = (
        f"{source} needs Python {in_words(versions)}, and there is none in pyenv, in uv's installs or on the "
        f"PATH. Install one, as with `uv python install {newest}`, and run this again. V4V itself can stay "
        "on its own Python."
    )
    if offline():
        raise UnfinishedError(f"{missing} V4V_OFFLINE forbids a download.")
    if os.environ.get("UV_PYTHON_DOWNLOADS", "").lower() in _NO_DOWNLOADS:
        raise UnfinishedError(f"{missing} UV_PYTHON_DOWNLOADS forbids a download.")
    _log.info("Downloading Python %s for %s (once)", newest, source)
    # Unlike `uv python install`, this obeys every setting of uv on downloads, and adds nothing to the PATH.
    options = ("--no-project", "--managed-python", "--python", f"cpython@{newest}")
    answer = installer.uv("run", *options, "python", "-I", "-c", _PROBE, failure=missing)
    python = _parse(answer)
    if objection := python.objection(versions):
        raise UnfinishedError(f"{missing} The one that uv gave, in {python.prefix}, is unfit: {objection}.")
    return python


def in_words(versions: tuple[str, ...]) -> str:
    *older, newest = versions
    return f"{', '.join(older)} or {newest}" if older else newest


def _programs(name: str) -> Iterator[Path]:
    """The PATH comes last, as it holds pyenv's shims, which run only for the selected versions."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv" / "python")
    for installs in (pyenv / "versions", uv):
        yield from sorted(installs.absolute().glob(f"*/bin/{name}"))
    for folder in os.get_exec_path():
        program = Path(folder, name).absolute()
        if os.access(program, os.X_OK):
            yield program


def _probe(program: Path, module: str) -> Python | None:
    try:
        answer = subprocess.check_output(
            [str(program), "-I", "-c", f"import {module}; {_PROBE}"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd="/",
            timeout=_PROBE_SECONDS,
        )
        return _parse(answer)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def _parse(answer: str) -> Python:
    last_line = answer.strip().rpartition("\n")[2]
    fields = json.loads(last_line)
    return Python(**{**fields, "prefix": Path(fields["prefix"]).resolve()})
