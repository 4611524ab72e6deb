"""Refusing a Node that a harness does not support, and a harness that npm chose for an old Node."""

from __future__ import annotations

import json
import logging
import subprocess
from dataclasses import dataclass
from pathlib import Path

import nodesemver

from v4v.errors import UnfinishedError
from v4v.generation.harnesses import Harness

_log = logging.getLogger(__name__)

#: The names under which a script's first line asks for Node.
COMMANDS = ("node", "nodejs")
_VERSION_SECONDS = 60


@dataclass(frozen=True)
class _Package:
    """What a `package.json` says. A field that it lacks is empty."""

    name: str
    version: str
    #: Its `engines.node`.
    node_range: str


def check(harness: Harness, program: Path, node: Path) -> None:
    """`program` is the real path of the harness's script, and `node` the Node that would run it."""
    package = _package_of(program)
    version = _node_version(harness, node)
    _log.debug("The harness %s is %s, on Node %s at %s", harness.name, package, version, node)
    # The installed package is not enough: under an old Node, npm installs an old one that allows it.
    if (needed := harness.entry.get("node")) and not _allows(needed, version):
        raise _wrong_node(harness, needed, node, version)
    if package is None:
        return
    if not _allows(package.node_range, version):
        raise _wrong_node(harness, f"{package.node_range} ({package.name} {package.version})", node, version)
    supported = harness.entry.get("versions")
    if supported and not _allows(supported, package.version):
        raise UnfinishedError(
            f"The harness {harness.name} needs {package.name} {supported}, but {program} is of "
            f"{package.version}. Under an old Node, npm installs an old version. "
            f"Install it again{harness.install_hint}"
        )


def _wrong_node(harness: Harness, needed: str, node: Path, version: str) -> UnfinishedError:
    return UnfinishedError(
        f"The harness {harness.name} needs Node {needed}, but {node} is Node {version}. "
        f"Put such a Node first in PATH, and install the harness under it{harness.install_hint}"
    )


def _allows(npm_range: str, version: str) -> bool:
    """A package whose range or version cannot be read is not refused for that."""
    if not nodesemver.valid_range(npm_range, loose=False) or not nodesemver.parse(version, loose=False):
        return True
    return bool(nodesemver.satisfies(version, npm_range, include_prerelease=True))


def _node_version(harness: Harness, node: Path) -> str:
    failure = f"The harness {harness.name} needs Node, but `{node} --version`"
    try:
        done = subprocess.run(
            [node, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnfinishedError(f"{failure} does not run: {error}.") from None
    if version := nodesemver.parse(done.stdout.strip(), loose=False):
        return str(version.version)
    raise UnfinishedError(f"{failure} prints no version: {(done.stderr or done.stdout).strip()[-300:]!r}.")


def _package_of(program: Path) -> _Package | None:
    """The nearest package above the program that installs a command.

    A `package.json` with no `bin` may only set a subfolder's module type, or belong to another project.
    """
    for folder in program.parents:
        try:
            manifest = json.loads((folder / "package.json").read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(manifest, dict) and "bin" in manifest:
            engines = manifest.get("engines")
            return _Package(
                name=str(manifest.get("name", folder.name)),
                version=str(manifest.get("version", "")),
                node_range=str(engines.get("node", "")) if isinstance(engines, dict) else "",
            )
    return None
