"""Whether a fault shows in the words of a diff, to a reader who does not know what they mean."""

from __future__ import annotations

from collections import Counter

from v4v.operators.patches.module import Module
from v4v.operators.patches.scored.expressions import Change
from v4v.operators.patterns import Pattern

_COMMENT = Pattern(r"(?m)(?:^|\s)#.*")
_WORD = Pattern(r"\w+")
#: Rewrites add and remove these too.
_LOGIC = {"not", "and", "or", "is", "in"}


class Wording:
    """Most fixes keep the words of the lines that they replace, and add those of the issue."""

    def __init__(self, module: Module, issue: str) -> None:
        self._module = module
        self._added = _words(module.text) - _words(module.before)
        self._expected = {*_WORD.findall(issue), *_words(module.removed_text)}

    def gives_away(self, fault: Change) -> bool:
        """Whether it drops a word that the fix kept, or brings more unexpected words than it takes."""
        old = _words(" ".join(self._module.between(edit.start, edit.end) for edit in fault.edits))
        new = _words(" ".join(edit.text for edit in fault.edits))
        lost, gained = old - new, new - old
        strangers = gained.keys() - self._expected - self._added.keys()
        return not lost <= self._added or len(strangers) > len(lost.keys() - self._expected)


def _words(code: str) -> Counter[str]:
    return Counter(word for word in _WORD.findall(_COMMENT.sub("", code)) if word not in _LOGIC)
