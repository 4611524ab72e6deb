"""Writing diffs as git does."""

from __future__ import annotations

import difflib
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from v4v.operators.patches.diffs.hunks import Changes, Hunk, Line, Read, lines_of
from v4v.operators.patterns import Pattern

_NEEDS_ESCAPE = Pattern(r'["\\\x00-\x1f]')


class Layout(NamedTuple):
    """The lines of context around a change, and whether an edited file's header has git's `index` line."""

    context: int = 3
    has_index: bool = False


_PLAIN = Layout()


def write(changes: Changes, read: Read, layout: Layout = _PLAIN) -> str:
    """The diff that makes these changes to the tree."""
    hunks: list[Hunk] = []
    for path, new_text in sorted(changes.items()):
        old_text = read(path)
        if old_text == new_text:
            continue
        of_file = _hunks_between(path, old_text, new_text, layout.context)
        if layout.has_index and old_text and new_text:
            first, *others = _git_header(of_file[0])
            header = "".join([first, f"index {_blob(old_text)}..{_blob(new_text)}\n", *others])
            of_file = [replace(hunk, header=header) for hunk in of_file]
        hunks += of_file
    return write_hunks(hunks)


def write_hunks(hunks: Iterable[Hunk]) -> str:
    """New line numbers are worked out from the old ones, so hunks may have been left out or edited.

    A file that was read from a diff keeps its header.
    """
    parts: list[str] = []
    for _, group in itertools.groupby(hunks, lambda hunk: (hunk.old_path, hunk.new_path, hunk.header)):
        first, *others = group
        parts += first.header or _git_header(first)
        parts += _bodies([hunk for hunk in (first, *others) if hunk.lines])
    return "".join(parts)


def _hunks_between(path: str, old_text: str | None, new_text: str | None, context: int) -> list[Hunk]:
    old_path = None if old_text is None else path
    new_path = None if new_text is None else path
    old, new = lines_of(old_text or ""), lines_of(new_text or "")
    hunks = []
    for steps in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(context):
        lines: list[Line] = []
        for kind, old_from, old_to, new_from, new_to in steps:
            if kind == "equal":
                lines += [Line(" ", text) for text in old[old_from:old_to]]
            else:
                lines += [Line("-", text) for text in old[old_from:old_to]]
                lines += [Line("+", text) for text in new[new_from:new_to]]
        _, old_above, _, new_above, _ = steps[0]
        old_start = old_above + 1 if old else 0
        new_start = new_above + 1 if new else 0
        hunks.append(Hunk(old_path, new_path, old_start, new_start, tuple(lines)))
    # An empty file that is made or deleted has no lines to show.
    return hunks or [Hunk(old_path, new_path)]


def _blob(text: str) -> str:
    """Git's short name for a file with this text."""
    content = text.encode(errors="surrogateescape")
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()[:10]


def _git_header(hunk: Hunk) -> Iterator[str]:
    old_path, new_path = hunk.old_path, hunk.new_path
    yield f"diff --git {_quoted(f'a/{old_path or new_path}')} {_quoted(f'b/{new_path or old_path}')}\n"
    if old_path is None:
        yield "new file mode 100644\n"
    elif new_path is None:
        yield "deleted file mode 100644\n"
    elif old_path != new_path:
        yield f"rename from {_quoted(old_path)}\nrename to {_quoted(new_path)}\n"
    if hunk.lines:
        yield f"--- {_ended(f'a/{old_path}') if old_path else '/dev/null'}\n"
        yield f"+++ {_ended(f'b/{new_path}') if new_path else '/dev/null'}\n"


def _bodies(hunks: list[Hunk]) -> Iterator[str]:
    """The hunks of one file, each with its `@@` line."""
    lines_gained = 0
    for hunk in hunks:
        old, new = hunk.sides
        lines_above = hunk.old_start - 1 if old else hunk.old_start
        yield f"@@ -{_range(lines_above, len(old))} +{_range(lines_above + lines_gained, len(new))} @@\n"
        for line in hunk.lines:
            yield line.sign + line.text
            if not line.text.endswith("\n"):
                yield "\n\\ No newline at end of file\n"
        lines_gained += len(new) - len(old)


def _range(lines_above: int, length: int) -> str:
    """An empty range is named by the line above it, and a length of 1 is left out."""
    if length == 0:
        return f"{lines_above},0"
    if length == 1:
        return f"{lines_above + 1}"
    return f"{lines_above + 1},{length}"


def _ended(name: str) -> str:
    """Without the tab, `patch` takes a space for the end of the name."""
    return _quoted(name) + "\t" * (" " in name)


def _quoted(name: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'
