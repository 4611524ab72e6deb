"""What a request, or any other text, says in so many words."""

from __future__ import annotations

import functools
import re
from typing import Any

from v4v.operators import edits
from v4v.operators.patterns import Pattern

#: As in "Turn 2:". It numbers a part of the request, and is no value.
_HEADING = Pattern(r"^\w+ \d+:", re.MULTILINE)
_NUMBER_WORDS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "两": 2, "三": 3, "四": 4, "五": 5}
_CODE = Pattern(r"[A-Z]{3,4}")
_DAY = Pattern(r"\d{4}-\d\d-(\d\d)")


class Request:
    def __init__(self, statement: str) -> None:
        self._statement = statement
        self._text = _HEADING.sub("", statement).casefold()

    @functools.cached_property
    def numbers(self) -> list[float]:
        written = [float(number.replace(",", "")) for number in edits.NUMBER.findall(self._text)]
        spelled = [float(number) for word, number in _NUMBER_WORDS.items() if self.says(word)]
        return list(dict.fromkeys(written + spelled))

    @functools.cached_property
    def _letters(self) -> str:
        return letters(self._text)

    def says(self, value: Any) -> bool:
        """Whether the value stands in it. Of a date, the day will do."""
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            return False
        if not isinstance(value, str):
            return abs(value) in self.numbers
        if day := _DAY.match(value):
            return int(day[1]) in self.numbers
        bare = re.escape(value.casefold().lstrip("#@"))
        # Chinese has no spaces, so its words may stand next to anything.
        alone = rf"(?<![0-9a-z]){bare}(?![0-9a-z])" if bare.isascii() else bare
        return bool(bare and re.search(alone, self._text))

    def has_words_of(self, text: str) -> bool:
        """As "my gift card" has those of `gift_card_7`."""
        return len(letters(text)) > 2 and letters(text) in self._letters

    def has_name_for(self, code: str) -> bool:
        """As it has "Nvidia" for NVDA."""
        return bool(_CODE.fullmatch(code) and re.search(_shortening(code), self._statement))


def _shortening(code: str) -> str:
    """A capitalised name of one or two words that has the code's first three letters in order."""
    return rf"\b{code[0]}" + "".join(rf"(?:[a-z]*{each.lower()}|[a-z]* {each})" for each in code[1:3])


def words(text: str) -> set[str]:
    """Shorter ones turn up in a request by chance."""
    return set(re.findall(r"[a-z]{4,}", text.casefold()))


def letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
