"""Containers on the user's Docker engine. Only this package touches the `docker` SDK."""

from v4v.isolation.docker.container import Container
from v4v.isolation.docker.dockerfile import base_images
from v4v.isolation.docker.engine import Engine, connect

__all__ = ["Container", "Engine", "base_images", "connect"]
