"""Running batches on a Dask cluster. This is the only file that imports Dask."""

from __future__ import annotations

import contextlib
import io
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from v4v.errors import InputError, UnfinishedError
from v4v.runtime.cache import own_version

_log = logging.getLogger(__name__)

#: The client of the cluster on which batches now run, if there is one.
current: ContextVar[Any] = ContextVar("current", default=None)
_REPLY_SECONDS = 20
_WORKER_SECONDS = 60


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Within the block, batches go to the scheduler at that address. With None they stay here."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it: pip install distributed") from None
    try:
        client = Client(address, timeout=_REPLY_SECONDS, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError) as error:
        raise UnfinishedError(f"No Dask scheduler answers at {address}: {error}.") from None
    token = current.set(client)
    try:
        yield
    finally:
        current.reset(token)
        client.close()


def each(client: Any, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterator[Any]:
    """Each batch carries all that it needs, so that Dask can run it again if its worker dies."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, wait

    if not batches:
        return
    _log.debug("Sending %d batches to the cluster", len(batches))
    packed = _pack(work)
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        futures = [client.submit(_run, own_version(), packed, _pack(batch), pure=False) for batch in batches]
        waiting = set(futures)
        del futures  # So that the cluster can free each result once it is fetched.
        while waiting:
            try:
                with client.as_current():
                    finished, waiting = wait(waiting, _REPLY_SECONDS, "FIRST_COMPLETED")
            except TimeoutError:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                continue
            yield from (pickle.loads(future.result()) for future in finished)
    except TimeoutError:
        raise UnfinishedError("The cluster has no worker. Start one with: dask worker ADDRESS") from None
    except (KilledWorker, CancelledError, OSError) as error:
        raise UnfinishedError(
            f"The cluster lost a batch ({error!r}). Run again: finished batches are kept."
        ) from None


class _ClusterPickler(pickle.Pickler):
    """An object that holds paths of this machine has `reduce_for_cluster`, which is like `__reduce__`."""

    def reducer_override(self, value: Any) -> Any:
        return value.reduce_for_cluster() if hasattr(type(value), "reduce_for_cluster") else NotImplemented


def _pack(value: Any) -> bytes:
    stream = io.BytesIO()
    _ClusterPickler(stream).dump(value)
    return stream.getvalue()


def _run(version: str, work: bytes, batch: bytes) -> bytes:
    if version != own_version():
        raise UnfinishedError("A worker runs another version of V4V. Install the same one everywhere.")
    return pickle.dumps(pickle.loads(work)(pickle.loads(batch)))
