"""Reading and writing one number, exactly."""

from __future__ import annotations

import functools
import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from v4v.operators.patterns import Pattern

_DECIMAL = (
    r"(?:(?:0|[1-9]\d{0,2}(?:(?:,(?:\\!)?|\{,\})\d{3})+|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
)
_UNIT = r" ?\\?%|°[CF]?|\^\{?\\circ\}?| ?\\text\{ ?[a-z /]{1,20}\}(?:\^\d)?| [a-z/]{1,12}(?: [a-z]{1,12})?"
_NUMERAL = Pattern(
    rf"(?P<currency>\\?\$|[€£¥₹])?(?P<sign>[-+−]?)"
    rf"(?:(?P<decimal>{_DECIMAL})|(?P<top>\d+)/(?P<bottom>[1-9]\d*)"
    rf"|\\[dt]?frac\{{(?P<upper>\d+)\}}\{{(?P<lower>[1-9]\d*)\}})(?P<unit>{_UNIT})?",
    re.ASCII,
)
#: Words after a number that are no unit.
_NO_UNIT = Pattern(r"\b(hundred|thousand|[a-z]+illion|dozen|or|is|not|and|to|pi|i|[a-z]+ths?)\b")
_LONGEST = 400


class Numeral(NamedTuple):
    """`digits` is the number as it is written, with its sign, and without currency and unit."""

    value: Fraction
    currency: str
    digits: str
    unit: str

    @property
    def is_fraction(self) -> bool:
        return "/" in self.digits or "frac" in self.digits

    @property
    def is_plain(self) -> bool:
        """Whether it has nothing but digits, a sign, a point and commas."""
        return not self.is_fraction and "e" not in self.digits.lower()

    def with_digits(self, digits: str) -> str:
        return self.currency + digits + self.unit

    def with_value(self, value: Fraction) -> str:
        """Another number, written as this one is."""
        if self.is_fraction or not as_decimal(value):
            return self.with_digits(as_fraction(value, latex="frac" in self.digits))
        places = len(self.digits.partition(".")[2]) if self.is_plain else 0
        return self.with_digits(as_decimal(value, places, commas="," in self.digits))


@functools.lru_cache(maxsize=1024)
def numeral(text: str) -> Numeral | None:
    text = text.strip()
    found = _NUMERAL.fullmatch(text) if len(text) <= _LONGEST else None
    if found is None or _NO_UNIT.search(unit := found["unit"] or ""):
        return None
    if found["decimal"]:
        size = Fraction(re.sub(r"[{,}\\!]", "", found["decimal"]))
    else:
        size = Fraction(int(found["top"] or found["upper"]), int(found["bottom"] or found["lower"]))
    currency = found["currency"] or ""
    digits = text[len(currency) : len(text) - len(unit)]
    return Numeral(-size if found["sign"] in ("-", "−") else size, currency, digits, unit)


def as_decimal(value: Fraction, places: int = 0, *, commas: bool = False) -> str:
    """With at least that many places. Empty if the decimal does not end within 40."""
    for count in range(places, max(places, 40) + 1):
        if 10**count % value.denominator == 0:
            exact = Decimal(f"{value.numerator * 10**count // value.denominator}e-{count}")
            return format(exact, ",f" if commas else "f")
    return ""


def as_fraction(value: Fraction, *, latex: bool = False) -> str:
    if not latex or value.denominator == 1:
        return str(value)
    return f"{'-' * (value < 0)}\\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
