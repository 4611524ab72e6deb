"""Which lines of the verifier a case runs, and a limit on the steps of its loops."""

from __future__ import annotations

import builtins
import json
import sys
import threading
import time
from typing import Any, Callable


class StepLimit(BaseException):
    pass


class Steps:
    """V4V puts a call of `__v4v_step__` in the condition of each `while` loop of a mutant."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self.count = 0
        vars(builtins)["__v4v_step__"] = self._step

    @property
    def exceeded(self) -> bool:
        return self.limit is not None and self.count > self.limit

    def _step(self) -> bool:
        self.count += 1
        if self.exceeded:
            raise StepLimit
        return True


class Tracer:
    """A line is a number: a million times its file's place in `files`, plus its line number."""

    def __init__(self, files: list[str], steps: Steps) -> None:
        self._steps = steps
        self._lines: set[int] = set()
        self._paths: dict[frozenset[int], int] = {}
        self._local = {file: self._recorder(index * 1_000_000) for index, file in enumerate(files)}
        threading.settrace(self._enter)
        sys.settrace(self._enter)

    def run(self, decide: Callable[[], bytes]) -> bytes:
        """The case's result line, with its path, steps and seconds as the detail.

        A new path is spelled out, and its case is run again. Lines that only one of the two runs reaches,
        such as those of an import or of a cached function, may bear on any case.
        """
        started = time.perf_counter()
        letter = decide()[:1].replace(b"X", b"N")
        facts: list[Any] = [self._steps.count, time.perf_counter() - started]
        path = self._take()
        if path not in self._paths:
            self._paths[path] = len(self._paths)
            decide()
            facts += [sorted(path), sorted(path ^ self._take())]
        return letter + json.dumps(["crashed", json.dumps([self._paths[path], *facts])]).encode() + b"\n"

    def _take(self) -> frozenset[int]:
        path = frozenset(self._lines)
        self._lines.clear()
        return path

    def _enter(self, frame: Any, event: str, argument: Any) -> Any:
        return self._local.get(frame.f_code.co_filename)

    def _recorder(self, base: int) -> Any:
        add = self._lines.add

        def record(frame: Any, event: str, argument: Any) -> Any:
            add(base + (frame.f_lineno or 0))
            return record

        return record
