"""The images of tasks. One is built once, and found again by the digest of what it is built from."""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from v4v.isolation import docker
from v4v.runtime.downloads import offline
from v4v.sources.harbor.recipe import ContainerSpec, files_in, read
from v4v.storage.digests import digest, file_digest

_log = logging.getLogger(__name__)


def needed(spec: ContainerSpec) -> list[str]:
    """The images that the engine must already have."""
    if spec.image:
        return [spec.image]
    return list(docker.base_images(read(Path(spec.context, "Dockerfile")).decode("utf-8-sig", "replace")))


def provide(engine: docker.Engine, spec: ContainerSpec, replaced: Mapping[str, str]) -> str:
    """The image's id. `replaced` gives other text to some files of the build's context."""
    bases = [engine.require(image) for image in needed(spec)]
    if spec.image:
        return bases[0]
    context = Path(spec.context)
    files = [
        (str(path.relative_to(context)), file_digest(path), os.access(path, os.X_OK))
        for path in files_in(context)
    ]
    tag = f"v4v-harbor:{digest([bases, files, replaced])[:24]}"
    if found := engine.find(tag):
        _log.debug("The image of %s is already built, as %s", context, tag)
        return found
    online = not offline()
    if not replaced:
        return engine.build(context, tag, network=online)
    with tempfile.TemporaryDirectory(prefix="v4v-") as scratch:
        copy = shutil.copytree(context, Path(scratch, "tests"))
        for name, text in replaced.items():
            (copy / name).write_bytes(text.encode())
        return engine.build(copy, tag, network=online)
