"""Reading, applying and writing unified diffs of text files, in memory."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

#: A file's text by its relative path; None if there is no such file.
Read = Callable[[str], str | None]
#: The new text of each changed file; None for one that is deleted.
Changes = dict[str, str | None]

_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_PATHS = re.compile(r"diff --git a/(.+) b/(.+)")
_RANGES = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_NO_NEWLINE = "\\ No newline at end of file\n"


class Misfit(ValueError):
    """The diff does not fit the files, or changes more than text."""


@dataclass(frozen=True)
class Hunk:
    """Each side has a path, which is None if the file is absent there, a first line, and its lines."""

    paths: tuple[str | None, str | None]
    starts: tuple[int, int] = (0, 0)
    sides: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())

    @property
    def path(self) -> str:
        return str(self.paths[1] or self.paths[0])

    def reversed(self) -> Hunk:
        return Hunk(self.paths[::-1], self.starts[::-1], self.sides[::-1])


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this breaks only where git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def paths_of(diff: str) -> list[str]:
    return [found[2] for part in _FILE.split(diff) if (found := _PATHS.match(part))]


def parse(diff: str) -> list[Hunk]:
    """The hunks of a diff as git writes it. A file that is only made, moved or deleted has an empty one."""
    hunks = []
    for part in _FILE.split(diff):
        head = part.partition("\n@@ ")[0]
        if not part.strip():
            continue
        if not (named := _PATHS.match(head)) or re.search(r"\n(Binary files|GIT binary|copy from)", head):
            raise Misfit("it is not a git diff of text files")
        paths = (
            None if "\nnew file mode" in head else named[1],
            None if "\ndeleted file mode" in head else named[2],
        )
        if any(".." in path.split("/") or path.startswith("/") for path in named.groups()):
            raise Misfit(f"{named[2]} is outside the tree")
        hunks += list(_hunks(paths, lines_of(part))) or [Hunk(paths)]
    return hunks


def apply(hunks: Iterable[Hunk], read: Read) -> Changes:
    """As `git apply` does: a hunk may have moved, but its context must match."""
    changes: Changes = {}
    for hunk in hunks:
        before, after = hunk.paths
        text = changes[hunk.path] if hunk.path in changes else read(before) if before else ""
        if text is None:
            raise Misfit(f"there is no {before}")
        lines, (old, new) = lines_of(text), map(list, hunk.sides)
        places = sorted(range(len(lines) + 1), key=lambda at: (abs(at - hunk.starts[1] + 1), -at))
        at = next((at for at in places if lines[at : at + len(old)] == old), None)
        if at is None:
            raise Misfit(f"the hunk at line {hunk.starts[0]} does not fit {before}")
        if before and before != after:
            changes[before] = None
        if after:
            changes[after] = "".join(lines[:at] + new + lines[at + len(old) :])
    return changes


def after(changes: Changes, read: Read) -> Read:
    return lambda path: changes[path] if path in changes else read(path)


def write(changes: Changes, read: Read) -> str:
    """One layout for every candidate, so that the layout tells nothing of the label."""
    parts = []
    for path, new in sorted(changes.items()):
        if (old := read(path)) == new:
            continue
        parts.append(f"diff --git a/{path} b/{path}\n")
        if old is None or new is None:
            parts.append(f"{'new' if old is None else 'deleted'} file mode 100644\n")
        source = "/dev/null" if old is None else f"a/{path}"
        target = "/dev/null" if new is None else f"b/{path}"
        lines = difflib.unified_diff(lines_of(old or ""), lines_of(new or ""), source, target)
        parts += [line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}" for line in lines]
    return "".join(parts)


def _hunks(paths: tuple[str | None, str | None], lines: list[str]) -> Iterator[Hunk]:
    for index, header in enumerate(lines):
        if not (ranges := _RANGES.match(header)):
            continue
        old: list[str] = []
        new: list[str] = []
        sizes = int(ranges[2] or 1), int(ranges[4] or 1)
        for line, following in zip(lines[index + 1 :], [*lines[index + 2 :], ""], strict=False):
            if (len(old), len(new)) == sizes:
                break
            text = line[1:].removesuffix("\n") + ("" if following.startswith("\\") else "\n")
            old += [text] * (line[0] in " -\n")
            new += [text] * (line[0] in " +\n")
        if (len(old), len(new)) != sizes:
            raise Misfit(f"the hunk at line {ranges[1]} is cut short")
        yield Hunk(paths, (int(ranges[1]), int(ranges[3])), (tuple(old), tuple(new)))
