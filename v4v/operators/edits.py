"""The edits of one value that all operators share: wrong, negated, hedged and respelled."""

from __future__ import annotations

import datetime
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from v4v.operators.patterns import Pattern

#: How far a wrong value lies from the right one. `near` is the least change of meaning. `beyond_rounding` is
#: for a label that must hold though a verifier may round. `far` is outside any tolerance.
Distance = Literal["near", "beyond_rounding", "far"]
Negation = Literal["before", "after", "sentence"]
Spelling = Literal["plus_sign", "underscores", "commas", "exponent", "trailing_zero"]

DIGITS = "0123456789"
#: What each of `DIGITS` becomes. None becomes 0, which could be a leading zero.
WRONG_DIGITS = "1234567891"
#: A number without its sign. Its thousands may be set off by commas.
NUMBER = Pattern(r"(?<![0-9.])[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")

_WRONG_DIGIT = str.maketrans(DIGITS, WRONG_DIGITS)
_LAST_DIGIT = Pattern(r"[0-9](?=[^0-9]*\Z)")
_POWER = Pattern(r"(?<=[\w)])(\*\*|\^)(?=[2-9]\b)")
_POINT = Pattern(r"(?<=[1-9])\.(?=\d*[1-9])")
_MINUS = Pattern(r"(?:^|(?<=[,(\[=])|(?<=[,=] ))-(?=\d*\.?\d*[1-9])")
_DATE = Pattern(r"\d{4}-\d\d-\d\d")
_MAIL_ADDRESS = Pattern(r"[^\s@]+@\S+")
_WORDS = ("walnut", "gasket", "heron", "trombone", "lichen", "quarry", "thimble", "sextant")
#: Longer text is prose, whose meaning does not rest on its digits.
_LONGEST_CODE = 80
#: A float holds this many decimal digits exactly.
_FLOAT_DIGITS = 15


# Wrong


def wrong_value(value: Any, distance: Distance = "near") -> Any:
    """A scalar of the same type that means something else. Null becomes a word."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return wrong_number(value, distance)
    return wrong_text(value if isinstance(value, str) else "", distance)


def wrong_number(number: float, distance: Distance = "near", steps: int = 1) -> float:
    """The number, some steps away. A near step is 1, or for a fraction a tenth of it."""
    if isinstance(number, int):
        return number + steps * int(_step(number, distance))
    changed = float(f"{number + steps * _step(number, distance):.{_FLOAT_DIGITS}g}")
    # At the ends of a float's range a step overflows, or is lost.
    return changed if math.isfinite(changed) and changed != number else 0.0


def _step(number: float, distance: Distance) -> float:
    if distance == "far":
        return abs(number) * 6 + 1013
    if distance == "beyond_rounding":
        return max(1, abs(number) // 4)
    if number % 1:
        return number / 10
    # A verifier that reads a very long number as a float would not see a step of 1.
    return 1 if abs(number) < 10**_FLOAT_DIGITS else number // 10


def wrong_text(text: str, distance: Distance = "near") -> str:
    """Other digits if the text has any, unless it is to be far; otherwise something unrelated."""
    if distance == "far":
        return unrelated_words(text)[-1]
    if distance == "near" or len(text) <= _LONGEST_CODE:
        changed = wrong_digits(text, every=distance == "beyond_rounding")
        if changed != text:
            return changed
    word = unrelated_word(text)
    return f"{word}@example.org" if _MAIL_ADDRESS.fullmatch(text) else word


def wrong_digits(text: str, *, every: bool = False) -> str:
    """The text with its last digit changed, or with every digit, which no rounding explains."""
    if every:
        return text.translate(_WRONG_DIGIT)
    return _LAST_DIGIT.sub(lambda digit: digit[0].translate(_WRONG_DIGIT), text)


def days_around(text: str) -> list[str]:
    """The next day and the day before, if the text starts with an ISO date."""
    if not _DATE.match(text):
        return []
    try:
        day = datetime.date.fromisoformat(text[:10])
        return [f"{day + datetime.timedelta(days)}{text[10:]}" for days in (1, -1)]
    except (ValueError, OverflowError):
        return []


def with_digit_before(text: str) -> str:
    """Each number becomes a longer one that holds its digits."""
    return NUMBER.sub(r"1\g<0>", text)


def without_point(text: str) -> str:
    return _POINT.sub("", text, 1)


def without_minus(text: str) -> str:
    return _MINUS.sub("", text, 1)


def power_as_division(text: str) -> str:
    return _POWER.sub("/", text, 1)


def unrelated_words(*texts: str) -> list[str]:
    """Words that have nothing to do with a task. Those that the texts hold are left out, if others remain."""
    said = " ".join(texts).lower()
    return [word for word in _WORDS if word not in said] or list(_WORDS)


def unrelated_word(*texts: str) -> str:
    return unrelated_words(*texts)[0]


# Negated


def negated(text: str, form: Negation = "before", markup: str = "{}") -> str:
    """Text that holds `text` and denies it. "not" suits a value; a whole statement needs a `sentence`.

    `markup` is put around the added words, where bare words would not read as words, as in LaTeX.
    """
    if form == "after":
        return f"{text} {markup.format(' is wrong').lstrip()}"
    return markup.format("not " if form == "before" else "It would be wrong to say: ") + text


# Hedged


def hedged(right: str, guesses: Sequence[str], *, right_first: bool = True) -> str:
    """Text that holds the right answer among other guesses, and commits to none."""
    return " or ".join([right, *guesses] if right_first else [*guesses, right])


def numbers_around(number: str, count: int, below: int) -> list[Decimal]:
    """A run of `count` guesses, one unit of the last place apart. At most `below` lie under the number."""
    right = Decimal(number.replace(",", ""))
    step = Decimal(1).scaleb(-len(number.partition(".")[2]))
    first = max(right - step * below, 0 * step)
    return [first + step * index for index in range(count)]


# Respelled


def respelled(number: str, spelling: Spelling) -> str | None:
    """The same number in another spelling, or None if that spelling does not apply to it."""
    value = Decimal(number)
    if not value.is_finite():
        return None
    if spelling == "plus_sign":
        return f"+{number}" if value > 0 else None
    if spelling == "exponent":
        text = f"{value.normalize():e}".replace("e+", "e")
        is_exact = Decimal(text) == value
        return text if is_exact and text != number else None
    if "e" in number.lower():
        return None
    if spelling == "trailing_zero":
        return number + ("0" if "." in number else ".0")
    if abs(value) < 1000:
        return None
    return f"{value:,f}".replace(",", "_" if spelling == "underscores" else ",")
