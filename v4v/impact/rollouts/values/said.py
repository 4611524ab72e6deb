"""What a piece of a reply says of the answer, and the words that bear on it in any kind."""

from __future__ import annotations

import re
from typing import NamedTuple, Protocol

from v4v.operators.patterns import Pattern

_WRAPPED = Pattern(r"\\(?:text|textbf|mathrm|mathbf|boxed)\{([^{}]*)\}")
_MARKUP = Pattern(r"\*\*(?!\d)|(?<!\w)\*\*|`+|\\[()\[\]]|(?<!\\)\$|<\|\w+\|>")
_SENTENCE_END = Pattern(r"(?<=[.!?])\s+(?=[A-Z(])|\n+")
#: An initial or a title, whose full stop ends no sentence.
_SHORTENED = Pattern(r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Gen|Rev)\.\Z")
_SUPPOSING = Pattern(
    r"\b(?:if|whether|unless|suppos(?:e|ing)|assum(?:e|ing)|maybe|perhaps|tempting"
    r"|(?<!\bI )(?<!\bwe )(?:thinks?|believes?|says?|claims?)|thought|said|claimed)\b[^,.!?:;\n]{0,40}\Z",
    re.IGNORECASE,
)
_LEAD_IN = 60
#: After an answer, these may take it back.
SECOND_THOUGHT = Pattern(
    r"\b(?:wait|mistaken?|actually|correction|on second thought|I was wrong|I meant?|oops|sorry|scratch that"
    r"|(?:that|this)(?:(?: is|['’]s| was) (?:wrong|incorrect|not (?:right|correct))| can(?:not|['’]t) be)"
    r"|it should be|no(?=, it)|re-?check\w*|reconsider\w*)\b",
    re.IGNORECASE,
)
#: At the start of a statement.
REFUSAL = Pattern(
    r"(?:not|none|neither|unknown|unclear|unsure|cannot|can't|sorry|n/a|I (?:do not|don't|cannot|can't))\b",
    re.IGNORECASE,
)
#: After a value.
DENIAL = Pattern(r"\W*is (?:wrong|incorrect|not (?:right|correct|it|the answer))\b")
NEGATION = Pattern(r"\b(?:not|never|neither|cannot|wrong|incorrect|rule[sd]? out)\b|n't\b", re.IGNORECASE)


class Said(NamedTuple):
    """Unless it is `sure`, `right` is only a leaning. `flaw` is the family that a wrong value belongs to."""

    value: str
    right: bool
    sure: bool = True
    flaw: str = ""

    def doubted(self) -> Said:
        return self._replace(sure=False)


def hedge(text: str) -> Said:
    return Said(text, right=False, flaw="qualified")


class Values(Protocol):
    """Reads the values of one task."""

    def stated(self, text: str) -> Said | None:
        """Of the text that follows a mark. None if it surely gives no value."""

    def unmarked(self, reply: str) -> Said | None:
        """Of a reply that marks no answer. None if it surely gives none."""


def plain(text: str) -> str:
    """Without Markdown, the delimiters of LaTeX, and a last full stop."""
    return _MARKUP.sub("", _WRAPPED.sub(r"\1", text)).strip().removesuffix(".").strip()


def sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE_END.split(text.strip()) if each] or [""]


def sentences_with_names(text: str) -> list[str]:
    """As `sentences`, but "W. Shakespeare" and "St. Louis" stay whole."""
    text, start, found = text.strip(), 0, []
    for gap in _SENTENCE_END.finditer(text):
        if "\n" in gap[0] or not _SHORTENED.search(text, max(0, gap.start() - 5), gap.start()):
            found.append(text[start : gap.start()])
            start = gap.end()
    return [each for each in (*found, text[start:]) if each] or [""]


def is_supposed(text: str, at: int) -> bool:
    """Whether the clause that leads up to this place only supposes it, or gives it as another's view."""
    return bool(_SUPPOSING.search(text, max(0, at - _LEAD_IN), at))


def is_finished(reply: str) -> bool:
    """Whether it ends as a sentence does, and so was not cut off."""
    return reply.rstrip().rstrip("*\"'").endswith((".", "!")) or reply.endswith("\n\n")


def mentions(text: str, phrase: str) -> bool:
    """As whole words and whole numbers, in any letter case."""
    text, phrase = text.casefold(), phrase.casefold()
    if not phrase or phrase not in text:
        return False
    return bool(re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(phrase)}(?!\w|[.,]\d)", text))
