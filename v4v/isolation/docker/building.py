"""Building an image: with BuildKit if Buildx is installed, and else with the engine's classic builder."""

from __future__ import annotations

import logging
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.isolation.docker import dockerfile, tools
from v4v.isolation.docker.failures import failing_to

_log = logging.getLogger(__name__)

_SECONDS = 2 * 3600
_LOG_CHARACTERS, _LOG_LINES = 30_000, 3
_OWN_LINES = ("#", "Step ", " --->", "Removing intermediate", "ERROR: failed to", "---", " > ")
#: How the classic builder stumbles over BuildKit's syntax.
_NEEDS_BUILDKIT = ("requires BuildKit", "unknown instruction", "Unknown flag", "parse error")


class BuildFailed(UnfinishedError):
    """`log` is the end of what the build printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


@dataclass(frozen=True)
class Build:
    context: Path
    #: From the context, or absolute.
    dockerfile: str = "Dockerfile"
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str | None = None
    platform: str | None = None
    #: Stands in for the Dockerfile.
    inline: str | None = None

    def text(self) -> str:
        path = self.context / self.dockerfile
        try:
            return self.inline or path.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None

    def base_images(self) -> list[str]:
        return list(dict.fromkeys(dockerfile.base_images(self.text(), self.arguments)))


def build(api: Any, spec: Build, tag: str | None, *, network: bool, has_frontend: bool) -> str:
    """The new image's id. Without the frontend that a `# syntax=` line names, the engine's own serves."""
    _log.debug("Building %s, %s a network", spec.context, "with" if network else "without")
    with tempfile.TemporaryDirectory(prefix="v4v-") as scratch:
        recipe = spec.context / spec.dockerfile
        if spec.inline or not has_frontend:
            recipe = Path(scratch, "Dockerfile")
            recipe.write_text(
                spec.text() if has_frontend else dockerfile.without_frontend(spec.text()), "utf-8"
            )
        if buildx := tools.find("buildx"):
            return _with_buildkit(buildx, spec, recipe, Path(scratch, "id"), tag, network)
        return _classic(api, spec, recipe, tag, network)


def _with_buildkit(
    buildx: tuple[str, ...], spec: Build, recipe: Path, id_file: Path, tag: str | None, network: bool
) -> str:
    options = {
        "file": recipe,
        "iidfile": id_file,
        "tag": tag,
        "target": spec.target,
        "platform": spec.platform,
        "network": None if network else "none",
        "progress": "plain",
    }
    command = [
        *(*buildx, "build", "--load"),
        *(f"--{name}={value}" for name, value in options.items() if value),
        *(f"--build-arg={name}={value}" for name, value in spec.arguments.items()),
        str(spec.context.absolute()),
    ]
    done = tools.run(command, _SECONDS)
    if not done.succeeded:
        raise _failure(spec, done.errors.strip().rpartition("\n")[2], done.errors)
    return id_file.read_text().strip()


def _classic(api: Any, spec: Build, recipe: Path, tag: str | None, network: bool) -> str:
    built, log = "", ""
    with failing_to(f"build {spec.context}"):
        from docker.errors import APIError

        try:
            for event in api.build(
                str(spec.context),
                tag,
                dockerfile=str(recipe.absolute()),
                buildargs=dict(spec.arguments),
                target=spec.target,
                platform=spec.platform,
                network_mode=None if network else "none",
                use_config_proxy=network,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                log = (log + event.get("stream", ""))[-_LOG_CHARACTERS:]
                built = event.get("aux", {}).get("ID", built)
                if "error" in event:
                    raise _failure(spec, _with_advice(event["error"]), log)
        except APIError as error:
            raise _failure(spec, _with_advice(str(error.explanation)), log) from None
    return built


def _with_advice(complaint: str) -> str:
    if any(words in complaint for words in _NEEDS_BUILDKIT):
        return f"{complaint} (for BuildKit's syntax, install Docker Buildx)"
    return complaint


def _failure(spec: Build, complaint: str, log: str) -> BuildFailed:
    # BuildKit numbers its own lines, and puts the time before those of a step.
    of_steps = re.findall(r"^#\d+ \d+\.\d+ (.+)", log, re.MULTILINE) or log.splitlines()
    lines = [line.strip() for line in of_steps if line.strip() and not line.startswith(_OWN_LINES)]
    printed = f" It printed: {' / '.join(lines[-_LOG_LINES:])}" if lines else ""
    message = f"Docker could not build {spec.context}: {complaint.rstrip('.')}.{printed}"
    return BuildFailed(message.strip(), log)
