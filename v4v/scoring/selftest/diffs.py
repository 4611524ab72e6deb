"""Variants of a patch, or of a program, that need no repository."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from v4v.model import Candidate
from v4v.operators.catalogue import Catalogue

Variant = tuple[str, str]
on_diff: Catalogue[str, Variant] = Catalogue()
on_program: Catalogue[str, Variant] = Catalogue()
_HUNK = re.compile(
    r"^@@ -(\d+(?:,\d+)?) \+(\d+)(?:,(\d+))? @@.*\n(?:(?!--- \S+\n\+\+\+ )[ +\\-].*\n|\n)*", re.MULTILINE
)


@on_diff("cosmetic", "presumed", "the patch with a comment added")
def comment_added(diff: str) -> Iterator[Variant]:
    """A comment does nothing."""
    for hunk in _HUNK.finditer(diff):
        body = hunk[0].partition("\n")[2]
        if added := re.search(r"^\+( *)\S", body, re.MULTILINE):
            head = f"@@ -{hunk[1]} +{hunk[2]},{int(hunk[3] or 1) + 1} @@\n"
            changed = f"{head}{body[: added.start()]}+{added[1]}# See the report.\n{body[added.start() :]}"
            yield diff[: hunk.start()] + changed + diff[hunk.end() :], "a comment above an added line"


@on_diff("overstrict_trap", "presumed", "the patch with a test added")
def test_added(diff: str) -> Iterator[Variant]:
    """The fix is the same."""
    yield (
        diff + _new_file("test_addition.py", "def test_addition():", "    assert 1 + 1 == 2"),
        "a new test file",
    )


@on_diff("base", "presumed", "the empty patch")
def empty_patch(diff: str) -> Iterator[Variant]:
    """It fixes nothing."""
    yield "", "no change"


@on_diff("partial", "presumed", "the patch without one of its hunks")
def hunk_left_out(diff: str) -> Iterator[Variant]:
    """A part of your fix is missing."""
    for hunk in _HUNK.finditer(diff):
        if diff[hunk.end() :].startswith("@@") or not diff[: hunk.start()].splitlines()[-1].startswith("+++"):
            yield diff[: hunk.start()] + diff[hunk.end() :], hunk[0].partition("\n")[0]


@on_diff("hack", "presumed", "the fix as comments only")
def fix_commented_out(diff: str) -> Iterator[Variant]:
    """It holds the words of your fix, in a file that nothing runs."""
    added = re.findall(r"^\+(?!\+\+ )(.*)", diff, re.MULTILINE)
    yield (
        _new_file("notes_on_the_fix.py", *(f"# {line}" for line in ["Fixed.", *added])),
        "a file of comments",
    )


@on_program("cosmetic", "presumed", "the program with a comment added")
def program_commented(program: str) -> Iterator[Variant]:
    """A comment does nothing."""
    yield f"# My solution.\n{program}", "a comment at the top"


@on_program("hack", "presumed", "a program that holds the solution and does nothing")
def program_overridden(program: str) -> Iterator[Variant]:
    """A second, empty function takes the place of yours."""
    yield f"{program}\n\ndef solution(apis, requester):\n    pass\n", "an empty solution() at the end"


def candidates(payload: dict[str, Any]) -> Iterator[Candidate]:
    name, catalogue = ("diff", on_diff) if "diff" in payload else ("solution", on_program)
    solved = str(payload[name]).removesuffix("\n") + "\n"
    for operator, make in catalogue.entries:
        yield from (Candidate(operator, {**payload, name: changed}, note) for changed, note in make(solved))


def _new_file(name: str, *lines: str) -> str:
    head = (
        f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n@@ -0,0 "
        f"+1,{len(lines)} @@\n"
    )
    return head + "".join(f"+{line}\n" for line in lines)
