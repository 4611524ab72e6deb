"""The number or the formula that a reply gives."""

from __future__ import annotations

import re

from v4v.impact.rollouts.values.said import (
    DENIAL,
    NEGATION,
    REFUSAL,
    Said,
    hedge,
    is_finished,
    plain,
    sentences,
)
from v4v.operators.answers.kinds import formulas, maths, numbers
from v4v.operators.answers.kinds.numerals import Numeral, numeral
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

_NUMBER = Pattern(
    r"(?:(?<![\w)])[-−])?(?:\\[dt]?frac\{\d+\}\{\d+\}|\d+/\d+|(?:\d{1,3}(?:(?:,|\{,\})\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
)
_IN_WORDS = Pattern(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six"
    r"|seven|eigh|nine)ty|half|hundred|thousand|\w+illion|dozen|negative|minus)\b",
    re.IGNORECASE,
)
_CHANGES_VALUE = Pattern(r"\\[a-z]|[\^√π!]|sqrt|\b(?:than|least|most|over|under|pi)\b|\d[a-zA-Z]\b")
_ALTERNATIVE = Pattern(r"[^\d.]{0,20}\bor\b[^\d.]{0,12}")
_NAMED = Pattern(r"[A-Za-z]\w{0,2} ?= ?")
_REMARK = Pattern(r"[a-z %]{0,30}(?: \(|, (?:as|since|because|which|not)\b| (?:because|since)\b)")
#: A value within this share of the gold may be the gold, rounded. One within the second is near it.
_ROUNDED, _NEAR = 0.005, 0.05
_LONGEST_SEARCHED = 20_000


class Amount:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._golds = (question.gold, *question.aliases)
        self._gold = numeral(question.gold)

    def stated(self, text: str) -> Said | None:
        text = plain(sentences(text)[0]).replace("\\$", "")
        if said := self._whole(text) or self._whole(text.rpartition("=")[2].strip() if self._gold else ""):
            return hedge(text) if " or " in text and said.right else said
        if REFUSAL.match(text):
            return hedge(text) if _NUMBER.search(text) else None
        if not re.search(r"\w", text):
            return None
        return self._in_prose(text) if self._gold else self._unread_formula(text)

    def unmarked(self, reply: str) -> Said | None:
        last = sentences(reply[-_LONGEST_SEARCHED:])[-1]
        said = self.stated(last) if re.search(r"\d|\\[a-z]", last) or _IN_WORDS.search(last) else None
        if said and said.right:
            return said if is_finished(reply) or last == reply.strip() else said.doubted()
        if self._may_hold_gold(reply[-_LONGEST_SEARCHED:]):
            return said.doubted() if said else Said(last, right=False, sure=False, flaw="no_answer")
        return said

    def _may_hold_gold(self, text: str) -> bool:
        if self._gold is None:
            return "".join(self._question.gold.split()) in "".join(text.split())
        given = map(numeral, set(_NUMBER.findall(text)))
        return any(each and each.value == self._gold.value for each in given)

    def _whole(self, text: str) -> Said | None:
        """None unless all of the text is one value."""
        if self._gold and (given := numeral(text)) and not _IN_WORDS.search(text):
            return self._number(text, given, self._gold)
        if "=" not in self._question.gold and (name := _NAMED.match(text)):
            text = text[name.end() :]
        if any(text.replace(" ", "") == plain(each).replace(" ", "") for each in self._golds):
            return Said(text, right=True)
        # Short words would be read as products of variables.
        if not text or re.search(r"(?<![\\A-Za-z])[A-Za-z]{2,3}\b", text) or not maths.reads(text):
            return None
        if any(maths.same(text, each) for each in self._golds):
            # A task may ask for the very step that is left undone, as to expand or to simplify.
            is_worked_out = self._gold is None and not self._question.says("simplif|factor|expand|form\\b")
            return Said(text, right=True, sure=is_worked_out)
        if self._gold is None:
            is_other = maths.differs(self._question, text) and not self._question.says("integra|antideriv")
            is_reordered = sorted(_parts(text)) == sorted(_parts(self._question.gold))
            return Said(text, right=False, sure=is_other and not is_reordered, flaw="wrong_part")
        if len(formulas.parts(text)) > 1 or re.search(r"\d ?[A-Za-z]\b", text):
            return None
        distance = formulas.distance(text, self._gold.digits)
        return Said(text, right=False, sure=distance is not None and distance > _NEAR, flaw="qualified")

    def _number(self, text: str, given: Numeral, gold: Numeral) -> Said:
        if any(numbers.same(text, each) for each in self._golds):
            return Said(given.digits, right=True)
        if given.value == gold.value:
            return Said(given.digits, right=True, sure=False)
        is_rounded = gold.value.denominator > 1 and abs(given.value / gold.value - 1) < _ROUNDED
        is_percent = "%" in given.unit and given.value == 100 * gold.value
        is_other = numbers.differs(self._question, text) and not is_percent
        is_other &= not (gold.unit and given.unit and gold.unit != given.unit)
        right = not is_other and (is_rounded or is_percent)
        return Said(given.digits, right, is_other, _flaw(given, gold))

    def _in_prose(self, text: str) -> Said:
        found = list(_NUMBER.finditer(text))
        values = [self._whole(each[0]) or Said(each[0], right=False, sure=False) for each in found]
        if not values:
            return Said(text, right=False, sure=False)
        first, rest = values[0], text[found[0].end() :]
        is_hedge = len(found) > 1 and _ALTERNATIVE.fullmatch(text, found[0].end(), found[1].start())
        if DENIAL.match(rest) or (is_hedge and first.right != values[1].right):
            return hedge(text)
        if not found[0].start() and _REMARK.match(rest) and not _IN_WORDS.search(rest):
            return first
        is_plain = not (_CHANGES_VALUE.search(text) or _IN_WORDS.search(text))
        if not any(each.right for each in values):
            is_mixed_number = re.search(r"\d \d+/\d", text)
            is_sure = is_plain and all(each.sure for each in values) and not is_mixed_number
            return values[-1]._replace(sure=is_sure)
        if not is_plain or NEGATION.search(text):
            return hedge(text).doubted()
        return first if len(values) == 1 else (values[-1] if found[0].start() else first).doubted()

    def _unread_formula(self, text: str) -> Said:
        holds_gold = self._may_hold_gold(text)
        if holds_gold and re.search(r"\bor\b", text) and not re.search(r"\bor\b", self._question.gold):
            return hedge(text).doubted()
        ends_in_gold = text.endswith(" " + plain(self._question.gold)) and not NEGATION.search(text)
        return Said(text, right=ends_in_gold, sure=False)


def _parts(formula: str) -> list[str]:
    return [part.text for part in formulas.parts(formula)]


def _flaw(given: Numeral, gold: Numeral) -> str:
    value, right = given.value, gold.value
    if value == -right:
        return "sign"
    if right and any(value * factor == right or right * factor == value for factor in (10, 100, 1000)):
        return "scale"
    if right in (round(value), int(value)):
        return "rounding"
    if gold.digits in given.digits:
        return "holds_gold"
    if abs(value - right) <= max(1, _NEAR * abs(right)):
        return "near"
    return "part_of_gold" if given.digits in gold.digits else ""
