"""Docker's own programs, Compose and Buildx: as plugins of `docker`, or standing alone."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from v4v.isolation.docker import leftovers

_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    succeeded: bool
    output: str
    errors: str


def find(name: Literal["compose", "buildx"]) -> tuple[str, ...] | None:
    """The start of the command that runs it."""
    return _find(name, os.environ.get("PATH"), os.environ.get("DOCKER_CONFIG"))


@functools.cache
def _find(name: str, *_places: str | None) -> tuple[str, ...] | None:
    for command in (("docker", name), (f"docker-{name}",)):
        with contextlib.suppress(OSError):
            done = subprocess.run([*command, "version"], capture_output=True, stdin=subprocess.DEVNULL)
            # Compose 1 spells its name with a hyphen, and lacks `up --wait`.
            if done.returncode == 0 and not done.stdout.startswith(b"docker-compose version 1"):
                return command
    return None


def run(command: Sequence[str], seconds: float, variables: Mapping[str, str] | None = None) -> Outcome:
    """The program ends with V4V, however that ends."""
    _log.debug("Running %s", shlex.join(command))
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **(variables or {})},
            errors="replace",
            start_new_session=True,
        ) as process,
        leftovers.kept(group=process.pid),
    ):
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            return Outcome(False, "", f"it took over {seconds:g} s")
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return Outcome(process.returncode == 0, output, errors)
