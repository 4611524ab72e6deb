"""What goes into a container or a sandboxed shell, and what comes out."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    mode: int = 0o644


@dataclass(frozen=True, slots=True)
class CommandResult:
    """`code` is None after a time-out. `output` is the end of standard output and error together."""

    code: int | None
    output: bytes
