"""Turning the errors of the Docker SDK into V4V's."""

from __future__ import annotations

import contextlib
import tarfile
from collections.abc import Iterator

from v4v.errors import UnfinishedError


@contextlib.contextmanager
def ignoring_status(status: int) -> Iterator[None]:
    """Leave the block quietly if the engine answers with this HTTP status."""
    from docker.errors import APIError

    try:
        yield
    except APIError as error:
        if error.status_code != status:
            raise


@contextlib.contextmanager
def failing_to(what: str) -> Iterator[None]:
    from docker.errors import DockerException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (DockerException, HTTPError, OSError, tarfile.TarError) as error:
        raise UnfinishedError(f"Docker could not {what}: {reason(error)}.") from None


def reason(error: BaseException) -> str:
    """The engine's own words, or the innermost cause: the layers between say nothing to a user."""
    while not getattr(error, "explanation", None) and (inner := error.__cause__ or error.__context__):
        error = inner
    return str(getattr(error, "explanation", None) or getattr(error, "strerror", None) or error).rstrip(".")
