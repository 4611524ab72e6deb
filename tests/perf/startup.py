"""How long `v4v --help` takes."""

import sys
from collections.abc import Iterator
from pathlib import Path

from tests.perf import V4V, Figure, seconds


def measure(scratch: Path) -> Iterator[Figure]:
    pairs = [(seconds(V4V, "--help"), seconds(sys.executable, "-c", "import click")) for _ in range(15)]
    ours, bare = map(min, zip(*pairs, strict=True))
    detail = f"{ours * 1000:.0f} ms / {bare * 1000:.0f} ms, best of {len(pairs)}"
    yield Figure("v4v --help / import click", ours / bare, 3, detail)
