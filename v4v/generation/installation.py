"""Finding the files that a harness needs in order to run, and no others."""

from __future__ import annotations

import logging
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from v4v.errors import InputError, UnfinishedError
from v4v.generation import node
from v4v.generation.harnesses import Harness

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class InstalledHarness:
    program: Path
    #: Files and folders, by the paths under which they are used. These may lead through links.
    places: list[Path]
    #: Interpreters that the program looks for in PATH, by name.
    commands: dict[str, Path]


def locate(harness: Harness) -> InstalledHarness:
    """Raises UnfinishedError if the harness or its interpreter is missing, or of a wrong version."""
    program = _which(harness.entry["command"][0], harness)
    places = [program]
    commands = {}
    if node_modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        places.append(node_modules[-1])  # The outermost holds the harness's dependencies too.
    if name := _interpreter(program):
        if os.path.isabs(name):
            interpreter = Path(name)
        else:
            interpreter = commands[name] = _which(name, harness)
        if Path(name).name in node.COMMANDS:
            node.check(harness, program, interpreter)
        places += runtime(interpreter)
    if (program.parent.parent / "pyvenv.cfg").is_file():
        places += runtime(program.with_name("python"))
    for each in harness.entry.get("shows", ()):
        if not (place := Path(each).expanduser()).exists():
            raise InputError(f"The harness {harness.name} shows {each}, which does not exist.")
        places.append(place)
    _log.debug("The harness %s is %s", harness.name, program)
    return InstalledHarness(program, places, commands)


def runtime(interpreter: Path) -> Iterator[Path]:
    """An interpreter, its libraries, and its virtual environment if it is in one."""
    prefix = interpreter.resolve().parent.parent
    yield from (prefix / name for name in ("lib", "lib64", "ssl/cacert.pem", "ssl/cert.pem"))
    if (settings := interpreter.parent.parent / "pyvenv.cfg").is_file():
        yield settings.parent
        if home := re.search(r"^home *= *(.+)", settings.read_text(errors="replace"), re.MULTILINE):
            yield Path(home[1]).parent / "lib"
    yield interpreter
    while interpreter.exists() and interpreter.is_symlink():
        interpreter = Path(os.path.normpath(interpreter.parent.resolve() / interpreter.readlink()))
        yield interpreter


def _interpreter(program: Path) -> str | None:
    """The path or command that a script's first line names. None for a native program."""
    with program.open("rb") as stream:
        first = stream.readline(500)
    words = os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return words[0] if words else None


def _which(name: str, harness: Harness) -> Path:
    if found := shutil.which(os.path.expanduser(name)):
        return Path(found).resolve()
    missing = f"The harness {harness.name} needs {name}, which is not in PATH."
    if name in node.COMMANDS:
        raise UnfinishedError(f"{missing} Install Node {harness.entry.get('node', '')}".rstrip() + ".")
    raise UnfinishedError(f"{missing} Install it{harness.install_hint}")
