"""A user's own grader, with a file of cases."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from v4v.errors import InputError
from v4v.model import Candidate, Task
from v4v.runtime.environments import build_environment, find_interpreter, find_package
from v4v.runtime.verifier import Verifier
from v4v.sources.base import Source
from v4v.sources.grader import cases, imports, names, suite
from v4v.sources.grader.settings import Settings
from v4v.storage.folders import MARKER
from v4v.storage.locations import cache_folder
from v4v.storage.rows import column_name

_HERE = Path(__file__).parent
#: The options that change a verdict. An audit records those that came from the command line.
_RECORDED = ("threshold", "convention", "columns", "workdir")


class Grader(Source):
    """`options` override the settings. `known_columns` are given when the cases file is not to be read."""

    batch_size = 500

    def __init__(
        self,
        settings: Settings,
        options: Mapping[str, Any],
        python: Path | None,
        known_columns: list[str] | None = None,
    ) -> None:
        super().__init__(python=python)
        if known_columns is None and settings.origin == settings.grader:
            options = {**options, "workdir": os.path.relpath(Path.cwd(), settings.origin.parent.resolve())}
        columns = {**settings.columns, **options.get("columns", {})}
        self._settings = settings = dataclasses.replace(settings, **{**options, "columns": columns})
        self._recorded = {name: options[name] for name in _RECORDED if name in options}
        self._columns = known_columns
        self._notes: list[str] = []
        self._roles: dict[str, str] = {}
        self.name, self.timeout, self.seed = settings.name, settings.timeout, settings.seed
        self.shared_mutations = settings.mutations
        self.waivers = settings.origin if settings.origin.suffix == ".toml" else None
        if settings.grader and not settings.grader.is_file():
            raise InputError(f"There is no file {settings.grader}.")

    def verifier(self) -> Verifier:
        settings, python = self._settings, self._interpreter()
        folder = settings.origin.parent
        listed = {
            name: folder / name
            for name in settings.command
            if not Path(name).is_absolute() and (folder / name).is_file()
        }
        for pattern in settings.files:
            found = (
                [path for path in sorted(folder.glob(pattern)) if path.is_file()] if pattern[0] != "/" else []
            )
            if not found:
                raise InputError(f"{settings.origin}: no file matches {pattern}, taken from that folder.")
            listed |= {str(path.relative_to(folder)): path for path in found}
        if settings.grader is None:
            code = {str(Path(name)): path for name, path in listed.items()}
            how, paths = {"command": list(settings.command)}, {"folder": str(folder)}
            return Verifier(
                python, _HERE / "command_shim.py", code, {}, how, paths, load_error=InputError, imported=False
            )
        workdir = (folder / settings.workdir).resolve()
        workdir = workdir if workdir.is_dir() else folder
        code = imports.local_modules(settings.grader, workdir)
        code |= {name: path for name, path in listed.items() if path.suffix == ".py"}
        for package in settings.packages:
            root = find_package(python, package)
            code |= {str(path.relative_to(root.parent)): path for path in sorted(root.rglob("*.py"))}
        answer = [column_name(settings.columns["answer"])] if "answer" in settings.columns else []
        verifier = Verifier(
            python,
            _HERE / "shim.py",
            code,
            data={name: path for name, path in listed.items() if name not in code},
            settings={
                "function": settings.function,
                "convention": settings.convention,
                "threshold": float(settings.threshold),
            },
            paths={
                "file": str(settings.grader),
                "root": str(imports.import_roots(settings.grader)[0]),
                "workdir": str(workdir),
            },
            hints={
                "columns": self._columns or [],
                "names": names.ROLES | {"answer": (*answer, *names.ROLES["answer"])},
            },
            load_error=InputError,
        )
        return imports.with_loaded_files(verifier, settings.grader.parent)

    def tasks(self) -> list[Task]:
        settings = self._settings
        if settings.cases is None:
            raise InputError("A grader needs cases. Name a file of rollouts or of gold answers with --cases.")
        tasks, self._columns, self._roles = cases.read_tasks(
            self.name, settings.cases, settings.columns, settings.public
        )
        suite.prepare(tasks, settings.grader.read_text("utf-8", "replace") if settings.grader else "")
        self._notes = list(_notes(tasks))
        return tasks

    def candidates(self, task: Task, seed: int) -> Iterator[Candidate]:
        return suite.candidates(task, self._settings.generated)

    def notes(self) -> list[str]:
        return self._notes

    def locator(self) -> dict[str, Any]:
        settings = self._settings
        paths = {"source": settings.origin, **super().locator()["paths"]}
        function = settings.function if settings.origin == settings.grader else ""
        return {
            "name": self.name,
            "paths": paths,
            "function": function,
            "options": self._recorded,
            "columns": self._columns,
        }

    def as_row(self, task: Task, payload: Mapping[str, Any], private: Mapping[str, Any]) -> dict[str, Any]:
        roles = {"candidate": "candidate", "label": "label", **self._roles}
        given = {
            "task": task.key.get("task", task.id.partition("/")[2]),
            "prompt": task.spec["problem_statement"],
        }
        row = {roles[role]: value for role, value in given.items() if role in roles}
        row |= {
            name: value
            for name, value in {**task.spec, **task.key, **private}.items()
            if name in (self._columns or ()) and name not in names.OF_THE_CASE
        }
        return row | {roles["candidate"]: payload["candidate"], roles["label"]: ""}

    def version(self, verifier: Verifier) -> Any:
        """A grader may read the files around it and import any package, so a change to those counts too."""
        settings = self._settings
        folders = {settings.origin.parent, (settings.grader or settings.origin).parent}
        near = (path for folder in sorted(folders) for path in _files_near(folder) if path != settings.cases)
        packages = verifier.python.parent.parent.glob("lib/python*/*-packages")
        stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in (*near, *packages) if p.exists()]
        return [
            super().version(verifier),
            stamps,
            self._columns,
            settings.generated,
            os.environ.get("PYTHONPATH"),
        ]

    def __travel__(self) -> tuple[Any, ...]:
        """Its files go along, and are laid out in the worker's cache as they are here."""
        verifier, settings = self.verifier(), self._settings
        files = {*verifier.code.values(), *verifier.data.values(), *filter(None, [settings.requirements])}
        own = {
            path.absolute(): (path.read_bytes(), path.stat().st_mode)
            for path in files
            if "-packages/" not in str(path)
        }
        return _arrive, (super().__travel__()[2], own)

    def _interpreter(self) -> Path:
        settings = self._settings
        if self.python or settings.python:
            return self.python or find_interpreter(str(settings.python))
        if settings.requirements and not settings.requirements.is_file():
            raise InputError(f"There is no file {settings.requirements}.")
        return (
            build_environment(self.name, settings.requirements, pinned=False)
            if settings.requirements
            else Path(sys.executable)
        )


def _arrive(state: dict[str, Any], files: Mapping[Path, tuple[bytes, int]]) -> Grader:
    from filelock import FileLock

    home = cache_folder() / "graders" / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]

    def moved(path: Path) -> Path:
        return home / os.path.normpath(path).lstrip("/")

    settings: Settings = state["_settings"]
    moved(settings.origin.parent / settings.workdir).mkdir(parents=True, exist_ok=True)
    with FileLock(f"{home}.lock"):
        for path, (content, mode) in files.items():
            if not moved(path).is_file() or moved(path).read_bytes() != content:
                moved(path).parent.mkdir(parents=True, exist_ok=True)
                moved(path).write_bytes(content)
                moved(path).chmod(mode | 0o600)
    places: dict[str, Any] = {
        n: moved(at) for n in ("origin", "grader", "requirements") if (at := getattr(settings, n))
    }
    grader = object.__new__(Grader)
    vars(grader).update(state, _settings=dataclasses.replace(settings, **places))
    return grader


def _files_near(folder: Path) -> Iterator[Path]:
    """Up to a few thousand, apart from hidden ones, environments and V4V's own output."""
    for place, folders, files in itertools.islice(os.walk(folder), 200):
        skipped = MARKER in files or "pyvenv.cfg" in files or Path(place) == cache_folder()
        folders[:] = (
            [] if skipped else sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        )
        yield from (
            () if skipped else (Path(place, name) for name in sorted(files)[:200] if not name.startswith("."))
        )


def _notes(tasks: list[Task]) -> Iterator[str]:
    rows = [task.material["rows"] for task in tasks]
    if not any(row[2] for own in rows for row in own):
        yield "The file has no labels. Every case is made from a gold answer, so findings are leads."
        if unused := sum(row[1] is not None for own in rows for row in own):
            yield (
                f"Its {unused:,} candidates served only to show the format. Label them to have them checked."
            )
    elif few := sum(len(own) <= 2 for own in rows):
        yield (
            f"{few:,} of {len(tasks):,} tasks have only one or two rows. More labelled rows make a firmer "
            f"audit."
        )
