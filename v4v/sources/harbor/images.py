"""The images of tasks. One is built once, and found again by the digest of what it is built from."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from v4v.errors import DownloadFailed, NotReady, Unavailable, UnfinishedError
from v4v.isolation import docker
from v4v.isolation.docker import dockerfile
from v4v.isolation.docker.building import BuildFailed
from v4v.runtime.downloads import offline
from v4v.sources.harbor import downloads
from v4v.sources.harbor.recipe import Recipe, files_in
from v4v.storage.digests import digest, file_digest

_log = logging.getLogger(__name__)

_NAME = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]{32,})?")
#: A registry that says so has answered, and will say the same again.
_NO_SUCH_IMAGE = re.compile(r"not found|denied|manifest unknown|no matching manifest|unauthorized")
_ON_THIS_MACHINE = re.compile(r"(?:localhost|127(?:\.\d+){3})(?::\d+)?/")


def needed(recipe: Recipe) -> list[str]:
    """The images that the engine must have, or pull."""
    sources = (each for container in recipe.containers for each in container.images)
    found = sorted({image for source in sources for image in _bases(source)})
    for image in found:
        if not _NAME.fullmatch(image):
            raise Unavailable(f'"{image}" is no name of an image. If a variable fills it in, set that')
    return found


def tag_for(content: object) -> str:
    return f"v4v-harbor:{digest(content)[:24]}"


class Images:
    """It remembers what it has provided, as reading a build's context takes time."""

    def __init__(self, *, network: bool) -> None:
        self._network = network
        self._provided: dict[str, str] = {}

    def provide(
        self, engine: docker.Engine, source: str | docker.Build, replaced: Mapping[str, str] | None = None
    ) -> str:
        """The image's id. `replaced` gives other text to some files of the context, by their path."""
        key = repr((source, replaced or {}))
        if key not in self._provided:
            bases = [self._fetched(engine, image) for image in _bases(source)]
            if isinstance(source, docker.Build):
                self._provided[key] = self._built(engine, source, bases, replaced or {})
            else:
                self._provided[key] = bases[0]
        return self._provided[key]

    def _fetched(self, engine: docker.Engine, image: str) -> str:
        if found := engine.find(image):
            return found
        if not self._network:
            raise NotReady(f"Docker has no image {image}. Run docker pull {image}, or pass --network")
        if not self._may_pull(image):
            raise NotReady(f"Docker has no image {image}, and V4V_OFFLINE is set. Run docker pull {image}")
        try:
            return engine.pull(image)
        except UnfinishedError as error:
            raise (NotReady if _NO_SUCH_IMAGE.search(str(error)) else DownloadFailed)(str(error)) from None

    def _may_pull(self, image: str) -> bool:
        return self._network and (not offline() or bool(_ON_THIS_MACHINE.match(image)))

    def _built(
        self, engine: docker.Engine, build: docker.Build, bases: list[str], replaced: Mapping[str, str]
    ) -> str:
        inside = {
            os.path.relpath(path, build.context): text
            for path, text in replaced.items()
            if Path(path).is_relative_to(build.context)
        }
        settings = [build.text(), build.arguments, build.target, build.platform]
        tag = tag_for([bases, list(_listing(build.context)), settings, inside])
        if found := engine.find(tag):
            _log.debug("The image of %s is already built, as %s", build.context, tag)
            return found
        if (frontend := dockerfile.frontend(build.text())) and self._may_pull(frontend):
            with contextlib.suppress(NotReady):  # The engine's own reader may do.
                self._fetched(engine, frontend)
        with tempfile.TemporaryDirectory(prefix="v4v-") as scratch:
            if inside:
                copy = shutil.copytree(build.context, Path(scratch, "tests"), symlinks=True)
                for name, text in inside.items():
                    (copy / name).unlink()
                    (copy / name).write_bytes(text.encode())
                    shutil.copymode(build.context / name, copy / name)
                build = dataclasses.replace(build, context=copy)
            return self._build(engine, build, tag)

    def _build(self, engine: docker.Engine, build: docker.Build, tag: str) -> str:
        online = self._network or not offline()
        try:
            return engine.build(build, tag, network=online)
        except BuildFailed as error:
            sign = downloads.failure_in(re.sub(r"(?m)^#\d+ [\d.]+ ", "", error.log), ())
            if sign and not online:
                raise NotReady(f"its build needs the network ({sign.line}). Pass --network") from None
            # A misspelt package gives that line too.
            if sign and "from versions: none" not in sign.line:
                raise DownloadFailed(f"a download failed in its build: {sign.line}") from None
            raise


def _bases(source: str | docker.Build) -> list[str]:
    return [source] if isinstance(source, str) else source.base_images()


def _listing(context: Path) -> Iterator[tuple[str, str, int]]:
    for path in files_in(context):
        content = f"link to {os.readlink(path)}" if path.is_symlink() else file_digest(path)
        yield str(path.relative_to(context)), content, path.lstat().st_mode & 0o777
