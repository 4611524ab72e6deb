"""Another interpreter, with another hash seed and clock, in which a source builds."""

from __future__ import annotations

import base64
import contextlib
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from v4v.errors import DownloadFailed, NotReady, UnfinishedError
from v4v.pipeline.rebuilding.builds import Build, Digests, class_files
from v4v.runtime.service import Service
from v4v.runtime.verifier import Conditions
from v4v.sources.base import Source

#: It changes the year, the month, the day, the day of the week, the hour and the minute.
_LATER = timedelta(days=401, hours=7, minutes=23)
_FIRST_HASH_SEED = 7001
_SECONDS = 3600.0

#: The builder that the batches of one audit share in one process, by process id and audit.
_shared: dict[tuple[int, str], Builder] = {}


class CannotBuild(Exception):
    """The source cannot be sent to another process, or fails there."""


class Snapshot:
    """A source as it is before a first build. What that build stores in it does not reach the second."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._pickled = None
        with contextlib.suppress(CannotBuild):
            self._pickled = _pickled(source)

    def requests(self, build: Build) -> Iterator[dict[str, Any]]:
        """With the source's class named for import; failing that, with the code of the class."""
        if self._pickled:
            yield {"source": self._pickled, "build": _pickled(build), "files": class_files(self.source)}
        with _by_value(self.source):
            request = {"source": _pickled(_WithoutCachedProperties(self.source)), "build": _pickled(build)}
        yield {**request, "files": {}}


class Builder:
    """Each `number` has its own hash seed. The process starts when it is first needed."""

    def __init__(self, number: int, *, later: bool) -> None:
        seed = _FIRST_HASH_SEED + number
        if os.environ.get("PYTHONHASHSEED") == str(seed):
            seed += 1000
        date = (datetime.now(UTC) + _LATER).strftime("%Y-%m-%dT%H:%M:%S") if later else None
        config = {"path": [*map(str, sys.path)], "argv": [*map(str, sys.argv)], "variables": dict(os.environ)}
        shim, conditions = Path(__file__).with_name("shim.py"), Conditions(hash_seed=seed, date=date)
        self._service = Service(Path(sys.executable), shim, config, conditions=conditions, timeout=_SECONDS)
        self._running = contextlib.ExitStack()
        self._running.enter_context(self._service)

    def build(self, snapshot: Snapshot, build: Build) -> Digests:
        for request in snapshot.requests(build):
            reply = self._ask(request)
            if "digests" in reply:
                digests: Digests = reply["digests"]
                return digests
            if "not_ready" in reply:
                raise (DownloadFailed if reply["is_download"] else NotReady)(reply["not_ready"])
        raise CannotBuild(f"it fails in a new process ({reply['problem']})")

    def close(self) -> None:
        self._running.close()

    def _ask(self, request: dict[str, Any]) -> Any:
        """A process that was killed is started once more."""
        with contextlib.suppress(UnfinishedError):
            return self._service.ask(request)
        try:
            return self._service.ask(request)
        except UnfinishedError as error:
            raise UnfinishedError(
                f"The provenance check could not finish its second build. {error}"
            ) from None


def shared(audit: str) -> Builder:
    """It lasts until `release`, or until this process ends."""
    key = (os.getpid(), audit)
    if key not in _shared:
        _shared[key] = Builder(0, later=True)
    return _shared[key]


def release(audit: str) -> None:
    if builder := _shared.pop((os.getpid(), audit), None):
        builder.close()


class _WithoutCachedProperties:
    def __init__(self, source: Source) -> None:
        self._source = source

    def __reduce__(self) -> tuple[Any, ...]:
        return self._source.__travel__()


def _pickled(value: Any) -> str:
    """cloudpickle sends the code of a class that is defined in `__main__` or in a function."""
    import cloudpickle

    try:
        return base64.b64encode(cloudpickle.dumps(value)).decode()
    except MemoryError:
        raise
    except Exception as error:
        raise CannotBuild(f"it cannot be pickled for a new process ({error})") from None


@contextlib.contextmanager
def _by_value(source: Source) -> Iterator[None]:
    import cloudpickle

    left_alone = {"v4v", *sys.stdlib_module_names}
    names = class_files(source).keys() & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for module in (sys.modules[name] for name in names if name.partition(".")[0] not in left_alone):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
