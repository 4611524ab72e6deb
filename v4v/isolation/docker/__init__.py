"""Containers on the user's Docker engine. Only this package touches the `docker` SDK and Docker's tools."""

from v4v.isolation.docker.building import Build
from v4v.isolation.docker.container import Container, Executed
from v4v.isolation.docker.engine import Engine, connect
from v4v.isolation.docker.network import Network

__all__ = ["Build", "Container", "Engine", "Executed", "Network", "connect"]
