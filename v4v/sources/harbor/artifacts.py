"""What a verifier in a container of its own gets to see of the solver's."""

from __future__ import annotations

import fnmatch
import io
import itertools
import posixpath
import tarfile
from collections.abc import Mapping, Sequence

from v4v.isolation.docker import Container
from v4v.sources.harbor.recipe import Artifact


def collect(containers: Mapping[str, Container], wanted: Sequence[Artifact]) -> tuple[bytes, list[str]]:
    """A tar archive to extract at the root, and the folders that it replaces. `containers` are by service.

    As in Harbor, a missing artifact is passed over, and so are devices and links that lead out of one.
    """
    packed = io.BytesIO()
    folders = []
    with tarfile.open(fileobj=packed, mode="w") as out:
        for artifact in wanted:
            path = posixpath.normpath(f"/{artifact.source.lstrip('/')}")
            if artifact.service in containers and (found := containers[artifact.service].pack(path)):
                with tarfile.open(fileobj=io.BytesIO(found)) as archive:
                    members = archive.getmembers()
                    if members and members[0].isdir():
                        folders.append(path)
                    _copy(archive, out, posixpath.dirname(path).strip("/"), artifact.exclude)
    return packed.getvalue(), folders


def _copy(archive: tarfile.TarFile, out: tarfile.TarFile, parent: str, excluded: Sequence[str]) -> None:
    for member in archive.getmembers():
        top, _, inside = member.name.partition("/")
        if inside and _matches(inside, excluded):
            continue
        entry = tarfile.TarInfo(posixpath.join(parent, member.name))
        entry.mtime = member.mtime
        entry.mode = (member.mode & 0o755) | 0o600
        content = b""
        if member.isdir():
            entry.type = tarfile.DIRTYPE
            entry.mode = 0o755 if inside else 0o777
        elif member.issym():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(member.name), member.linkname))
            if not inside or target.partition("/")[0] != top:
                continue
            entry.type = tarfile.SYMTYPE
            entry.linkname = member.linkname
        elif stream := archive.extractfile(member):
            content = stream.read()
        else:
            continue
        entry.size = len(content)
        out.addfile(entry, io.BytesIO(content))


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """As `tar --exclude` does: a pattern may match any run of the path's parts, with or without `./`."""
    parts = [".", *path.split("/")]
    for start, end in itertools.combinations(range(len(parts) + 1), 2):
        run = "/".join(parts[start:end])
        if run != "." and any(fnmatch.fnmatchcase(run, pattern) for pattern in patterns):
            return True
    return False
