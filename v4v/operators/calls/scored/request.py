"""What a request says, as far as its words show it. A scored label must not rest on more."""

from __future__ import annotations

import functools
import re
from typing import Any

from v4v.operators.patterns import Pattern

#: Chinese and Japanese have no spaces, so each of their characters counts as a word.
UNSPACED = "\u3040-\u9fff"
_WORD = Pattern(rf"[{UNSPACED}]|\d+|[^\W\d_{UNSPACED}]+")
_CAMEL_HUMP = Pattern(r"(?<=[a-z])(?=[A-Z])")
_NUMBER = Pattern(r"(\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?|\.\d+) ?(%|percent|k\b|thousand|[mb]illion|万)?")
_SCALES = {"%": 0.01, "percent": 0.01, "k": 1e3, "thousand": 1e3, "万": 1e4, "million": 1e6, "billion": 1e9}
_SPELLED_NUMBERS = (
    "zero 零",
    "one once single first 一",
    "two twice second pair couple 二 两",
    "three third 三",
    "four fourth 四",
    "five fifth 五",
    "six sixth 六",
    "seven seventh 七",
    "eight eighth 八",
    "nine ninth 九",
    "ten tenth decade 十",
    "eleven",
    "twelve dozen",
)
_SPELLED = {word: number for number, listed in enumerate(_SPELLED_NUMBERS) for word in listed.split()}
_FILLER_TEXT = """a about all an and any are as at be by can could do for from get give has have help how i if
in is it me my need of on or please s that the this to us use want what when which will with would you your"""
_FILLERS = frozenset(_FILLER_TEXT.split())
_PERIODS = frozenset({"hour", "day", "week", "month", "year"})
_DATE_OR_TIME = Pattern(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([T ]\d\d?:\d\d\S*)?|\d\d?:\d\d(:\d\d)?( ?[AP]M)?")
#: As of a currency, a share or a state.
_CODE = Pattern(r"[A-Z]{2,5}")
#: Words with capitals in a row, as in "Museum of Modern Art".
_NAME = Pattern(r"[A-Z][A-Za-z]*(?:(?: of)? [A-Z][A-Za-z]*)*")
_SENTENCE_START = Pattern(r"(?:^|[.?!:] )[A-Z][a-z]*\b(?! [A-Z])", re.MULTILINE)
_USERS_TURN = Pattern(r"^user: ?", re.MULTILINE)
_DAYS_TEXT = """now current today tonight tomorrow yesterday weekend monday tuesday wednesday thursday friday
saturday sunday"""
_STAND_INS = frozenset({"dontcare", "any", "none", "null", "n a", "unknown", "unspecified"})
_ADDRESS = Pattern(r"@|://")
#: Words are the same if they start with this many letters in common: "animated" is "animation".
_STEM = 5


class Request:
    def __init__(self, text: str) -> None:
        self._written = text
        self._text = text.lower()
        self._words = {*words(text), *words(self._text)}
        self._stems = set(map(_stem, self._words))

    def states(self, value: Any) -> bool:
        """Whether the request has this number, or each word of this text. A place may lack its region."""
        if type(value) in (int, float):
            return _rounded(abs(value)) in self._numbers
        if not isinstance(value, str):
            return False
        if _ADDRESS.search(value):
            return value.lower() in self._text
        if is_date_or_time(value):
            return self._states_date(value)
        place, _, region = value.partition(", ")
        own = stems(place if region.istitle() or region.isupper() else value)
        return bool(own) and own <= self._stems

    def implies(self, value: Any) -> bool:
        """Whether a solver would take the value for the request's, though it is put in other words."""
        if self.states(value):
            return True
        if not isinstance(value, str) or _ADDRESS.search(value) or is_date_or_time(value):
            return False
        own = stems(value)
        return self._has_name_for(value) or len(own & self._stems) * 3 >= len(own) * 2 > 0

    def touches(self, value: Any) -> bool:
        """Whether anything in the request might be read as this value."""
        if not isinstance(value, str) or any(map(str.isdigit, value)):
            return self.states(value)
        return not stems(value).isdisjoint(self._stems) or self._has_name_for(value)

    def shared_words(self, text: str) -> int:
        return len(stems(text) & self._stems)

    def names(self, phrase: str) -> bool:
        """Whether the request has these very words in a row."""
        return f" {' '.join(words(phrase.lower()))} " in self._spaced

    @property
    def has_quantities(self) -> bool:
        return bool(self._numbers or self._stems & _PERIODS)

    @property
    def names_a_day(self) -> bool:
        return not self._words.isdisjoint(_DAYS_TEXT.split())

    @functools.cached_property
    def last_message(self) -> Request:
        """All of it, unless it is a conversation with marked turns."""
        return Request(_USERS_TURN.split(self._written)[-1])

    def _has_name_for(self, code: str) -> bool:
        """Whether it is a code that shortens words of the request, as AMZN does Amazon, and EUR euros."""
        if not _CODE.fullmatch(code):
            return False
        if len(code) > 2 and any(word.startswith(code.lower()) for word in self._words):
            return True
        return any(re.match(".*".join(code), name) for name in self._names)

    @functools.cached_property
    def _names(self) -> list[str]:
        """In capitals, and from each of their words on."""
        names = [name.upper().split() for name in _NAME.findall(_SENTENCE_START.sub(". ", self._written))]
        return [" ".join(name[start:]) for name in names for start in range(len(name))]

    @functools.cached_property
    def _spaced(self) -> str:
        return f" {' '.join(words(self._text))} "

    @functools.cached_property
    def _numbers(self) -> set[float]:
        found = {float(_SPELLED[word]) for word in self._words if word in _SPELLED}
        found.update(float(word) for word in self._words if word.isdecimal())
        for digits, scale in _NUMBER.findall(self._text):
            number = float(digits.replace(",", ""))
            found.update((number, number * _SCALES.get(scale, 1)))
        return set(map(_rounded, found))

    def _states_date(self, value: str) -> bool:
        """The month may be a name and the year understood, so the day or the hour must do."""
        numbers = [int(word) for word in words(value) if word.isdecimal()]
        if ":" in value[:3]:
            return numbers[0] in self._numbers or (numbers[0] % 12 or 12) in self._numbers
        days = numbers[2:3] if numbers[0] > 31 else numbers[:2]
        return any(day in self._numbers for day in days)


def words(text: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", text).lower())


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """Of the words that carry meaning, or of all words if none does."""
    every = words(text)
    return frozenset(map(_stem, [word for word in every if word not in _FILLERS] or every))


def is_date_or_time(text: str) -> bool:
    return bool(_DATE_OR_TIME.fullmatch(text))


def is_stand_in(value: Any) -> bool:
    """Whether it is text that says that there is no value."""
    return isinstance(value, str) and " ".join(words(value.lower())) in _STAND_INS


def _stem(word: str) -> str:
    if word.isdecimal():
        return word
    return (word.removesuffix("s") if len(word) > 3 else word)[:_STEM]


def _rounded(number: float) -> float:
    """5% is 0.05, whatever the last bits of the product are."""
    return float(f"{number:.12g}") if number < 1e300 else number
