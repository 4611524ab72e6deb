"""Wrong answers that look as likely as the right one."""

from __future__ import annotations

from v4v.operators import edits
from v4v.operators.chance import Draws
from v4v.operators.patterns import Pattern
from v4v.operators.state import replies
from v4v.operators.state.scored import moments
from v4v.operators.state.scored.entities import Entities

#: The minutes of a time stay as they are.
_MINUTES = Pattern(r"(?<=\d):\d\d")
#: A whole number below this is a count or an hour.
_FEW = 24
_FACTORS = (0.7, 0.8, 0.9, 1.1, 1.2, 1.3)


def others(fact: str, entities: Entities, draws: Draws) -> list[str]:
    """No number is changed among several, or in a list of details: it may not have been asked for."""
    if moments.read(fact):
        return draws.shuffled(moments.around(fact))
    numbers = list(edits.NUMBER.finditer(_MINUTES.sub(":__", fact)))
    if len(numbers) != 1 or not replies.numeric(fact):
        return draws.shuffled(entities.beside(fact))
    start, end = numbers[0].span()
    near = [f"{fact[:start]}{other}{fact[end:]}" for other in _near(numbers[0][0])]
    # What stands beside a small number in the world is mostly an id.
    beside = [] if _is_few(fact) else entities.beside(fact)
    return draws.shuffled([*near, *draws.some(beside, len(near))])


def _is_few(text: str) -> bool:
    return text.isdecimal() and int(text) < _FEW


def _near(number: str) -> list[str]:
    """Each is written as the number is, and is as round."""
    if _is_few(number):
        return [str(int(number) + step) for step in (-2, -1, 1, 2) if 0 < int(number) + step < _FEW]
    plain = number.replace(",", "")
    decimals = len(plain.partition(".")[2])
    places = decimals or len(plain.rstrip("0")) - len(plain)
    values = dict.fromkeys(round(float(plain) * factor, places) for factor in _FACTORS)
    form = f"{',' if ',' in number else ''}.{decimals}f"
    return [format(value, form) for value in values if value not in (0, float(plain))]
