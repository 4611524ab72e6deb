"""Speed and memory against their targets: `python -m tests.perf [name...]`.

A benchmark is a module here whose name does not begin with an underscore. Its `measure(scratch)` gets an
empty folder and yields `Figure`s. A time is given as a ratio to another time of the same run.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

V4V = Path(sys.executable).with_name("v4v")


@dataclass(frozen=True)
class Figure:
    """The target is met if `value` is at most `target`."""

    what: str
    value: float
    target: float
    detail: str = ""
    unit: str = "x"

    @property
    def met(self) -> bool:
        return self.value <= self.target


def seconds(*command: object, **options: Any) -> float:
    """The wall time of a command, which must succeed."""
    start = time.perf_counter()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - start


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
