"""One cached virtual environment per source, built by uv from pinned, hashed packages."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from v4v.errors import InputError, UnfinishedError
from v4v.storage.digests import digest, file_digest
from v4v.storage.locations import cache_folder


def build_environment(
    name: str, requirements: Path, *, pinned: bool = True, base: str = sys.executable
) -> Path:
    """The interpreter of an environment that holds `requirements`: if `pinned`, exactly those, by hash.

    `base` is the Python to build it on: a path, or a request to uv such as ">=3.12".
    """
    from filelock import FileLock

    identity = digest([file_digest(requirements), sys.version, sys.base_prefix])[:12]
    folder = cache_folder() / "environments" / f"{name}-{identity}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if ready.exists() and python.exists():
        return python
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (ready.exists() and python.exists()):
            print(f"Building the environment of {name} (once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _uv(name, "venv", "--no-project", "--python", base, str(folder))
            # Copied, not linked: an edit to one environment must not reach uv's cache and so the next one.
            options = ["--link-mode=copy", *["--no-deps", "--require-hashes", "--compile-bytecode"] * pinned]
            _uv(name, "pip", "install", "--python", str(python), *options, "-r", str(requirements))
            ready.touch()
    return python


def find_interpreter(given: str | Path) -> Path:
    """The user's interpreter. Links are not resolved, as that would leave a virtual environment."""
    found = shutil.which(os.path.expanduser(given))
    if found is None:
        raise InputError(f"--python {given} is not a program. Name an interpreter, such as .venv/bin/python.")
    return Path(found).absolute()


def find_package(python: Path, package: str) -> Path:
    """The folder of a top-level package in that interpreter, found without importing it."""
    script = (
        "import importlib.util, json, sys; spec = importlib.util.find_spec(sys.argv[1]);"
        "print(json.dumps(list(spec.submodule_search_locations) if spec else []))"
    )
    answer = subprocess.run([python, "-c", script, package], capture_output=True, text=True, cwd="/")
    try:
        return Path(json.loads(answer.stdout.splitlines()[-1])[0])
    except (ValueError, IndexError):
        raise UnfinishedError(
            f"{python} has no package {package}. Install it there, or leave out --python."
        ) from None


def _uv(name: str, *arguments: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), *arguments], capture_output=True, text=True, cwd="/")
    if done.returncode:
        raise UnfinishedError(
            f"Cannot build the environment of {name}. It needs a package index once; or install the "
            f"verifier yourself and pass --python. uv said:\n{done.stderr.strip()[-1500:]}"
        )
