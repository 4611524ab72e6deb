"""Where operators get their random choices."""

from __future__ import annotations

import random


class Chance(random.Random):
    """The choices made for one task."""

    def __init__(self, seed: int, task: str) -> None:
        super().__init__(f"{seed}:{task}")
        self._seed, self._task = seed, task

    def of(self, operator: str) -> random.Random:
        """A new generator for this operator alone, so that no other operator's draws move its cases."""
        return random.Random(f"{self._seed}:{self._task}:{operator}")
