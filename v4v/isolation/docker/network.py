"""A way out for the containers of one run."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from v4v.isolation.docker import leftovers
from v4v.isolation.docker.container import Container
from v4v.isolation.docker.failures import failing_to


class Network:
    """A bridge network of its own, so that it reaches no other container of the user's."""

    def __init__(self, api: Any, name: str) -> None:
        self._api = api
        self.name = name

    def connect(self, container: Container) -> None:
        with failing_to("connect a container to a network"):
            self._api.connect_container_to_network(container.id, self.name)

    def disconnect(self, container: Container) -> None:
        with failing_to("cut a container off from a network"):
            self._api.disconnect_container_from_network(container.id, self.name, force=True)


@contextlib.contextmanager
def new_network(api: Any) -> Iterator[Network]:
    """Its containers must be gone before the block ends."""
    name = f"v4v-{uuid.uuid4().hex[:12]}"
    with leftovers.kept():
        try:
            with failing_to("make a network"):
                api.create_network(name, labels=leftovers.labels())
            yield Network(api, name)
        finally:
            with contextlib.suppress(OSError):  # The next run sweeps what stays.
                api.remove_network(name)
