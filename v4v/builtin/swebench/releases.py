"""A release's source tree, and the interpreter that runs its tests. Each is made once, in the cache."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from v4v.builtin.swebench import pins
from v4v.builtin.swebench.jail import NOBODY
from v4v.errors import UnfinishedError
from v4v.runtime.environments import build_environment
from v4v.storage.digests import digest, file_digest
from v4v.storage.locations import cache_folder

Release = Mapping[str, Any]


def tree(release: Release) -> Path:
    """The unpacked source archive, which pip fetches from the user's package index."""

    def make(folder: Path) -> None:
        pip = build_environment("swebench-pip", pins.FOLDER / "pip.txt")
        wanted = folder / "requirement.txt"
        wanted.write_text(f"{release['name']} --hash=sha256:{release['sha256']}\n")
        options = ("--no-deps", "--no-binary", release["name"].partition("==")[0], "--dest", folder)
        _run(f"fetch the source of {release['name']}", pip, "-m", "pip", "download", *options, "-r", wanted)
        (archive,) = folder.glob("*.tar.gz")
        _unpack(archive, folder / "tree")
        archive.unlink()

    return _once(f"{release['name'].replace('==', '-')}-{release['sha256'][:8]}", make, "tree") / "tree"


def interpreter(release: Release) -> tuple[Path, Path]:
    """A virtual environment with the pinned packages, and the installation that it rests on."""
    from uv import find_uv_bin

    if not (found := find_python(release["python"])):
        raise UnfinishedError(missing_python(release["python"]))
    (python, home), packages = found, pins.FOLDER / f"{release['packages']}.txt"

    def make(folder: Path) -> None:
        what, uv, venv = f"install the packages of {release['packages']}", find_uv_bin(), folder / "venv"
        _run(what, uv, "venv", "--no-project", "--python", python, venv)
        options = ("--link-mode=copy", "--no-deps", "--require-hashes", "-r", packages)
        _run(what, uv, "pip", "install", "--python", venv / "bin" / "python", *options)
        _compile(python, venv)

    name = f"{release['packages']}-{digest([file_digest(packages), str(python)])[:8]}"
    # Every run starts from the tree as it is, and would otherwise compile all that it imports.
    compiled = f"{release['sha256'][:8]}-{release['python']}-compiled"
    source = tree(release)
    if not (source.parent / compiled).exists():
        _compile(python, source)
        (source.parent / compiled).touch()
    return _once(name, make, "venv/bin/python") / "venv", home


@functools.cache
def find_python(version: str) -> tuple[Path, Path] | None:
    """An interpreter of this minor version and its prefix: on the PATH, or among those of pyenv or uv."""
    name, home = f"python{version}", Path.home()
    pyenv = Path(os.environ.get("PYENV_ROOT") or home / ".pyenv") / "versions"
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python")
    installed = (path for folder in (pyenv, uv) for path in sorted(folder.glob(f"*/bin/{name}")))
    script = "import sqlite3, sys; print(sys.base_prefix)"
    for program in filter(None, (*installed, shutil.which(name))):
        asked = subprocess.run([program, "-c", script], capture_output=True, text=True, cwd="/")
        prefix = Path(asked.stdout.strip()).resolve()
        if not asked.returncode and (prefix / "bin" / name).exists():
            return prefix / "bin" / name, prefix
    return None


def missing_python(version: str) -> str:
    return (
        f"Its tests need Python {version} with sqlite3. Install it with pyenv or uv, or put it on the PATH."
    )


def _once(name: str, make: Callable[[Path], None], product: str) -> Path:
    """It is made again if its `product` is gone."""
    from filelock import FileLock

    folder = cache_folder() / "environments" / f"swebench-{name}"
    proofs = (folder / "ready", folder / product)
    try:
        if not all(path.exists() for path in proofs):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not all(path.exists() for path in proofs):
                    print(f"Preparing {name.rpartition('-')[0]} (once)", file=sys.stderr)
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    make(folder)
                    (folder / "ready").touch()
    except (OSError, tarfile.TarError) as error:
        raise UnfinishedError(f"Cannot prepare {folder}: {error}.") from None
    return folder.resolve()


def _unpack(archive: Path, target: Path) -> None:
    """Plain files only. Root gives them to the user whom it runs the tests as."""
    with tarfile.open(archive) as packed:
        for entry in packed:
            if entry.isfile() and (content := packed.extractfile(entry)):
                path = target / entry.name.partition("/")[2]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                path.chmod(0o755 if entry.mode & 0o100 else 0o644)
                os.utime(path, (entry.mtime, entry.mtime))
    if os.getuid() == 0:
        for path in (target, *target.rglob("*")):
            os.chown(path, NOBODY, NOBODY)


def _compile(python: Path, folder: Path) -> None:
    """Files that do not compile are left as they are."""
    left_out = r"/tree/(.*/)?(tests|testing/\w+|docs?|examples|benchmarks|rubi)/"
    subprocess.run([python, "-m", "compileall", "-qq", "-x", left_out, folder], capture_output=True, cwd="/")


def _run(what: str, *command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, cwd="/")
    if done.returncode:
        raise UnfinishedError(
            f"Cannot {what}. That needs a package index once.\n{done.stderr.strip()[-1500:]}"
        )
