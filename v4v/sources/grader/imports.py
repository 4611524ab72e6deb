"""Finding the modules of the user's own that a grader imports, without running it."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from v4v.errors import InputError


def import_roots(file: Path) -> list[Path]:
    """The folder above the file's packages, and its own folder."""
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return list(dict.fromkeys([root, file.parent]))


def local_modules(file: Path) -> dict[str, Path]:
    """The file first, and then all that it leads to, by their path from the file's folder."""
    roots, found = import_roots(file), [file]
    for current in found:
        found += [path for path in dict.fromkeys(_imported(current, roots)) if path not in found]
    return {os.path.relpath(path, file.parent): path for path in found}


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
                path = place
                for part in name.split("."):
                    path /= part
                    yield from (
                        each for each in (path / "__init__.py", path.parent / f"{part}.py") if each.is_file()
                    )
