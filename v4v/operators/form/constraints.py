"""Constraints on a reply, and whether a text meets one under every reasonable way of counting."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from v4v.operators.form.rules import RULES, TALLIES
from v4v.operators.patterns import Pattern

#: The upper limit of a constraint that has none.
ENDLESS = 10**9
#: The unit of one of `RULES` is this and its name.
RULE = "the rule "
#: Scripts that put no spaces between words.
UNSPACED = Pattern("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
DIVIDER = Pattern(r"\* ?\* ?\*")
TITLE = Pattern(r"<<[^\n<>]*\w[^\n<>]*>>")
_SENTENCE_END = Pattern(r"\b(?!(?:mrs?|ms|dr|prof|st|vs|etc)\.)[^\W\d]{2,}[\]*]?[.!?](?=\s|\Z)", re.I)


class Constraint(NamedTuple):
    """A reply has from `low` to `high` of `unit`. One that is met or not, such as a title, counts 1 or 0."""

    unit: str
    low: int = 1
    high: int = ENDLESS
    #: The word, letter, phrase or divider. Options are joined by line breaks.
    text: str = ""
    #: Whether the prompt surely says this.
    sure: bool = True
    #: False for one that replies keep, but that no case is aimed at.
    tested: bool = True

    def verdict(self, reply: str) -> bool | None:
        """None if it depends on how one counts."""
        counts = self.counts(reply)
        if self.low <= min(counts) and max(counts) <= self.high:
            return True
        return False if max(counts) < self.low or min(counts) > self.high else None

    def counts(self, reply: str) -> list[int]:
        return [int(count) for count in _COUNTERS[self.unit](reply, self.text)]

    def examples(self) -> list[str]:
        """Texts near the limit of one of `RULES` or `TALLIES`, on either side."""
        if self.unit.startswith(RULE):
            return RULES[self.unit.removeprefix(RULE)].tried(self.text)
        counts = [self.low, self.low - 1] if self.low else [self.high, self.high + 2]
        tally = TALLIES.get(self.unit)
        return [tally.text(count) for count in counts if 0 <= count < 1000] if tally else []

    def exactly(self, count: int) -> Constraint:
        return self._replace(low=count, high=count)

    @property
    def topic(self) -> tuple[str, str]:
        return self.unit, "" if self.unit == "paragraphs" else self.text.lower()

    @property
    def name(self) -> str:
        return f"{self.unit} {self.text[:40]!r}" if self.text else self.unit


def all_met(constraints: Iterable[Constraint], reply: str) -> bool:
    return all(each.verdict(reply) for each in constraints)


def whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])", re.I)


def _filled(parts: Iterable[str]) -> int:
    return sum(bool(part.strip()) for part in parts)


def _worded(parts: Iterable[str]) -> int:
    return sum(bool(re.search(r"[^\W\d]", part)) for part in parts)


def _words(reply: str, _: str) -> list[int]:
    spaced = reply.split()
    return [len(spaced), _worded(spaced), len(re.findall(r"\w+", reply)) + len(UNSPACED.findall(reply))]


def _sentences(reply: str, _: str) -> list[int]:
    return [
        len(_SENTENCE_END.findall(reply)) or bool(_worded([reply])),
        _filled(re.split(r"[.!?。！？\n]+", reply)),
        len(re.findall(r"[.!?]+", reply)) or bool(reply.strip()),
    ]


def _paragraphs(reply: str, divider: str) -> list[int]:
    if divider:
        return [_filled(DIVIDER.split(reply))]
    blocks = re.split(r"\n\s*\n", reply)
    return [_filled(blocks), _worded(TITLE.sub("", block) for block in blocks), _filled(reply.splitlines())]


def _characters(reply: str, _: str) -> list[int]:
    """Spaces count, as they do for `len`."""
    return [len(reply), len(reply.strip()), len(reply.encode(errors="replace"))]


def _found(reply: str, *patterns: str) -> list[int]:
    return [len(re.findall(pattern, reply, re.M)) for pattern in patterns]


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def _options(reply: str, options: str) -> list[bool]:
    listed = options.split("\n")
    return [reply.strip() in listed, any(_bare(option) in _bare(reply) for option in listed)]


def _two_responses(reply: str, _: str) -> list[bool]:
    parts = [part.strip() for part in reply.split("******")]
    return [len(parts) == 2 == len(set(filter(None, parts))), len(set(filter(None, parts))) == 2]


def _first_word(reply: str, place_and_word: str) -> list[bool]:
    place, word = place_and_word.split(" ", 1)
    blocks = [block for block in reply.split("\n\n") if block.strip()]
    block = "".join(blocks[int(place) - 1 : int(place)]).strip()
    return [block.startswith(f"{word} "), _bare(block).startswith(_bare(word))]


_COUNTERS: dict[str, Callable[[str, str], Iterable[int]]] = {
    "words": _words,
    "unique words": lambda reply, _: [len(set(reply.split())), len(set(re.findall(r"\w+", reply.lower())))],
    "sentences": _sentences,
    "paragraphs": _paragraphs,
    "lines": lambda reply, _: [_filled(reply.splitlines()), len(reply.splitlines())],
    "characters": _characters,
    "bullets": lambda reply, _: _found(reply, r"^[*-] +\S", r"^[ \t]*(?:[-+•]|\*(?!\*)|\d+[.)])"),
    "placeholders": lambda reply, _: _found(reply, r"\[[^\W\d][^\[\]\n]*\]", r"\[[^\[\]]*\]"),
    "highlights": lambda reply, _: _found(reply, r"\*\w[^*\n]*\*", r"\*[^*\n]+\*|_[^_\n]+_"),
    "capital words": lambda reply, _: _found(reply, r"(?<!\S)[A-Z]{2,}(?![\w-])", r"\b[A-Z][A-Z\d]*\b"),
    "numbers": lambda reply, _: _found(reply, r"(?<!\S)\d+(?!\w|[.,]\d)", r"\d+"),
    "sections": lambda reply, word: _found(reply, rf"^{re.escape(word)} \d", rf"(?i){re.escape(word)}"),
    "keyword": lambda reply, word: [len(whole_word(word).findall(reply)), reply.lower().count(word.lower())],
    "letter": lambda reply, letter: [reply.count(letter), reply.lower().count(letter.lower())],
    "commas": lambda reply, _: _found(reply, r"(?<!\d),|,(?!\d)", "[,，、،]"),
    "lower case": lambda reply, _: [reply.islower(), reply == reply.lower()],
    "upper case": lambda reply, _: [reply.isupper(), reply == reply.upper()],
    "start": lambda reply, phrase: [reply.startswith(phrase), _bare(reply).startswith(_bare(phrase))],
    "end": lambda reply, phrase: [reply.rstrip().endswith(phrase), _bare(reply).endswith(_bare(phrase))],
    "quotes": lambda reply, _: _found(reply.strip(), r'(?s)\A".+"\Z', r'(?s)\A["“].*["”]\Z'),
    "title": lambda reply, _: [bool(TITLE.search(reply)), bool(re.search(r"(?s)<<.*>>", reply))],
    "postscript": lambda reply, marker: [
        bool(re.search(rf"^{re.escape(marker)}\W+\w", reply, re.M | re.I)),
        marker.lower().rstrip(".") in reply.lower().replace(". ", "."),
    ],
    "options": _options,
    "two responses": _two_responses,
    "first word": _first_word,
    **{RULE + name: rule.readings for name, rule in RULES.items()},
    **{name: tally.readings for name, tally in TALLIES.items()},
}
