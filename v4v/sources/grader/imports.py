"""Finding the modules of the user's own that a grader imports, and the files that it reads on loading."""

from __future__ import annotations

import ast
import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from v4v.errors import InputError
from v4v.runtime.runner import Runner
from v4v.runtime.verifier import Verifier

_MOST_FILES = 100


def import_roots(file: Path) -> list[Path]:
    """The folder above the file's packages, and its own folder."""
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return list(dict.fromkeys([root, file.parent]))


def local_modules(file: Path, workdir: Path) -> dict[str, Path]:
    """The file first, and then all that it leads to, by their path from the file's folder."""
    roots, found = [*import_roots(file), workdir], [file]
    # The list grows while it is walked, so the imports of each module found are followed too.
    for current in found:
        found += [path for path in dict.fromkeys(_imported(current, roots)) if path not in found]
    return {os.path.relpath(path, file.parent): path for path in found}


def with_loaded_files(verifier: Verifier, folder: Path) -> Verifier:
    """Adds what only loading shows: modules found through `sys.path`, and data files.

    Hundreds of modules are a framework in an editable install, and not the grader's own.
    """
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as listing:
        asking = replace(verifier, hints={**verifier.hints, "listing": listing.name})
        # One that does not load is reported by whoever needs a decision from it.
        with Runner(asking, (), 1) as runner, contextlib.suppress(InputError):
            runner.load()
        known = {path.resolve() for path in (*verifier.code.values(), *verifier.data.values())}
        loaded = sorted({Path(line).resolve() for line in listing.read().splitlines()} - known)
    named = {os.path.relpath(path, folder.resolve()): path for path in loaded if path.is_file()}
    if len(named) > _MOST_FILES:
        return verifier
    code = {name: path for name, path in named.items() if path.suffix == ".py"}
    data = {name: path for name, path in named.items() if name not in code}
    return replace(verifier, code={**verifier.code, **code}, data={**verifier.data, **data})


def _imported(file: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Its own interpreter may be newer than ours. If not, loading it will name the fault.
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            places, dotted = roots, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            places = list(file.parents)[node.level - 1 : node.level] if node.level else roots
            dotted = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for place in places:
            for name in dotted:
                yield from _files_of(name, place)


def _files_of(dotted: str, root: Path) -> Iterator[Path]:
    """The files that importing `a.b.c` from `root` runs: those of `a`, `a.b` and `a.b.c`."""
    folder = root
    for part in dotted.split("."):
        for file in (folder / part / "__init__.py", folder / f"{part}.py"):
            if file.is_file():
                yield file
        folder /= part
