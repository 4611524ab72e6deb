"""The upstream files that a lock's cases may quote."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path

from v4v.model import Case, Task
from v4v.sources.abilities import Quoting
from v4v.sources.base import Source


def quoting(source: Source) -> Quoting:
    return source if isinstance(source, Quoting) else _VerifierFiles(source)


class _VerifierFiles:
    """Cases quote the verifier's own files unless their source says otherwise: a tool's result, for one."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts: dict[str, str] = {}

    @functools.cached_property
    def _files(self) -> dict[str, Path]:
        verifier = self._source.verifier()
        return {name: path for name, path in {**verifier.code, **verifier.data}.items() if path.is_file()}

    def quotable_files(self, task: Task, cases: Iterable[Case]) -> Iterable[str]:
        return self._files

    def quoted_text(self, task: Task, name: str) -> str:
        if name not in self._texts:
            content = self._files[name].read_bytes() if name in self._files else b""
            self._texts[name] = content.decode(errors="surrogateescape")
        return self._texts[name]
