"""Taking the verifier out of a workspace, and fixing it by a manifest."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from v4v.errors import InputError
from v4v.generation.workspace import read_plain
from v4v.scoring.bundles import MAX_BYTES, MAX_FILES, MAX_PATH
from v4v.scoring.sandbox import protocol

ARGV = ("python3", "checker.py")
HELPERS = "verifier_helpers"


def collect(workspace: int) -> dict[str, bytes]:
    """`checker.py`, the Python files beside it, and its helpers. Links are left out, never followed.

    An `InputError` says why there is no verifier.
    """
    files = {}
    room = MAX_BYTES
    for folder, name, path in _entries(workspace, ""):
        if (content := read_plain(folder, name, room + 1)) is None:
            continue
        files[path] = content
        room -= len(content)
        if room < 0 or len(files) > MAX_FILES:
            raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MB or {MAX_FILES} files")
    if "checker.py" not in files:
        raise InputError("there is no checker.py, or it is no plain file")
    return files


def manifest(files: Mapping[str, bytes], spec: Mapping[str, Any], harness: str, model: str) -> dict[str, Any]:
    form = spec.get("verifier_form")
    environment = {"environment_capabilities": {"mode": "interactive_resettable"}}
    return {
        "schema_version": protocol.VERSION,
        "artifact_api_version": protocol.VERSION,
        "verifier_form": form,
        "entrypoint": {"protocol": protocol.NAME, "argv": ARGV},
        "files": [
            {"path": path, "sha256": f"sha256:{hashlib.sha256(content).hexdigest()}"}
            for path, content in sorted(files.items())
        ],
        **(environment if form in ("state", "code") else {}),
        "harness": {"name": harness, "model": model},
    }


def _entries(folder: int, prefix: str) -> Iterator[tuple[int, str, str]]:
    """Each entry that may belong to the verifier: its folder's descriptor, its name, and its whole path.

    With descriptors, an agent that is still running cannot swap a folder for a link.
    """
    for name in sorted(os.listdir(folder)):
        path = prefix + name
        if len(path) > MAX_PATH or not name.isprintable() or name == "__pycache__":
            continue
        if prefix or (name.endswith(".py") and name[0] != "." and name != "vgb_env.py"):
            yield folder, name, path
        if prefix or name == HELPERS:
            with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
                inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, inner)
                yield from _entries(inner, f"{path}/")
