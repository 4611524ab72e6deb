"""The hunks of a diff, and applying them to files in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

#: A file's text by its relative path; None if there is no such file.
Read = Callable[[str], str | None]
#: The new text of each changed file; None for one that is deleted.
Changes = dict[str, str | None]

_OPPOSITE = {"+": "-", "-": "+", " ": " "}


class Misfit(ValueError):
    """The diff is malformed, or does not fit the files."""


class Unsupported(Misfit):
    """The diff is well formed, but does more than edit, add, move and delete text files of the tree."""


class Line(NamedTuple):
    """`sign` is "+", "-" or a space. `text` ends with a newline, unless its file ends there without one."""

    sign: str
    text: str


class Sides(NamedTuple):
    old: list[str]
    new: list[str]


@dataclass(frozen=True)
class Hunk:
    """A path is None if the file is absent on that side. The starts are those of the `@@` line."""

    old_path: str | None
    new_path: str | None
    old_start: int = 0
    new_start: int = 0
    lines: tuple[Line, ...] = ()
    #: The lines above its file's first hunk, if it was read from a diff. They may give the file's mode.
    header: str = field(default="", compare=False)

    @property
    def path(self) -> str:
        return str(self.new_path or self.old_path)

    @property
    def sides(self) -> Sides:
        old = [line.text for line in self.lines if line.sign != "+"]
        new = [line.text for line in self.lines if line.sign != "-"]
        return Sides(old, new)

    def reversed(self) -> Hunk:
        lines = tuple(Line(_OPPOSITE[line.sign], line.text) for line in self.lines)
        return Hunk(self.new_path, self.old_path, self.new_start, self.old_start, lines)


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this breaks only where git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def apply(hunks: Iterable[Hunk], read: Read) -> Changes:
    """As `git apply` does: a hunk may have moved, but its context must match."""
    changes: Changes = {}
    for hunk in hunks:
        if hunk.path in changes:
            text = changes[hunk.path]
        elif hunk.old_path:
            text = read(hunk.old_path)
        else:
            text = ""
        if text is None:
            raise Misfit(f"there is no {hunk.old_path or hunk.path}")
        patched = _patched(text, hunk)
        if hunk.old_path and hunk.old_path != hunk.new_path:
            changes[hunk.old_path] = None
        if hunk.new_path:
            changes[hunk.new_path] = patched
    return changes


def after(changes: Changes, read: Read) -> Read:
    """The tree with the changes made."""
    return lambda path: changes[path] if path in changes else read(path)


def _patched(text: str, hunk: Hunk) -> str:
    """The hunk goes to the matching place nearest to its stated line; of two as near, to the later."""
    lines = lines_of(text)
    old, new = hunk.sides
    stated = hunk.new_start - 1
    for start in sorted(range(len(lines) + 1), key=lambda index: (abs(index - stated), -index)):
        end = start + len(old)
        if lines[start:end] == old:
            return "".join(lines[:start] + new + lines[end:])
    raise Misfit(f"the hunk at line {hunk.old_start} does not fit {hunk.old_path}")
