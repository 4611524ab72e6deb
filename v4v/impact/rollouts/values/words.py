"""The name, the word or the items that a reply gives."""

from __future__ import annotations

import difflib
import re

from v4v.impact.rollouts.values.said import (
    NEGATION,
    REFUSAL,
    Said,
    hedge,
    mentions,
    plain,
    sentences_with_names,
)
from v4v.operators.answers.kinds import KINDS, choices, lists, texts
from v4v.operators.answers.kinds.numerals import numeral
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

_SMALL_WORDS = frozenset({"the", "a", "an", "of", "and", "in", "is", "it", "to"})
_BULLET = Pattern(r"^\s*(?:[-*•]|\d+[.)])\s+", re.MULTILINE)
_LAST_AND = Pattern(r",? and ")
#: Two spellings that are this alike may be one name.
_ALIKE = 0.7
_LONGEST_COMPARED = 200


class Phrase:
    """The kind `text`, and a choice between words such as yes and no."""

    def __init__(self, question: Question) -> None:
        self._golds = (question.gold, *question.aliases)
        self._rivals = choices.unlike(question) if question.kind == "choice" else []

    def stated(self, text: str) -> Said | None:
        whole, text = plain(text), plain(sentences_with_names(text)[0])
        if any(texts.same(each, gold) for gold in self._golds for each in (whole, text)):
            return Said(text, right=True)
        if self._holds_gold(text):
            return self._around_gold(text)
        if not text or REFUSAL.match(text):
            return None
        if self._rivals:
            return Said(text, right=False, sure=any(mentions(text, each) for each in self._rivals))
        is_related = any(_are_related(text, gold) for gold in self._golds) or self._holds_gold(whole)
        is_part = any(texts.gist(text) in texts.gist(gold) for gold in self._golds)
        return Said(text, right=False, sure=not is_related, flaw="part_of_gold" if is_part else "")

    def unmarked(self, reply: str) -> Said | None:
        sentences = sentences_with_names(reply)
        first, last = sentences[0], sentences[-1]
        if self._holds_gold(reply):
            said = self.stated(last if self._holds_gold(last) else first)
            return said.doubted() if said else Said(last, right=False, sure=False)
        return self.stated(last)

    def _holds_gold(self, text: str) -> bool:
        return any(mentions(text, gold) for gold in self._golds)

    def _around_gold(self, text: str) -> Said:
        gold = next(gold for gold in self._golds if mentions(text, gold))
        before, _, after = text.casefold().partition(gold.casefold())
        if before.strip() == "not":
            return hedge(text)
        if before.endswith(" or ") or after.startswith(" or "):
            return hedge(text)._replace(sure=any(mentions(text, each) for each in self._rivals))
        if self._rivals and not before and after.startswith(","):
            return Said(gold, right=True)
        return Said(gold, right=not NEGATION.search(before), sure=False, flaw="qualified")


class Items:
    """The kinds `list` and `set`."""

    def __init__(self, question: Question) -> None:
        self._question = question
        gold = lists.items_of(question.gold)
        self._gold = gold or lists.Items("", [question.gold], ", ", "")

    def stated(self, text: str) -> Said | None:
        question, text = self._question, plain(_BULLET.sub("", re.sub(r"```\w*", "", text)))
        spellings = (text, _LAST_AND.sub(", ", text), plain(text.partition("\n")[0]))
        same = KINDS[question.kind].same
        if any(same(each, gold) for each in spellings[:2] for gold in (question.gold, *question.aliases)):
            return Said(text, right=True)
        if not text or REFUSAL.match(text):
            return None
        if same(spellings[2], question.gold):
            return Said(spellings[2], right=True, sure=False)
        given = lists.items_of(text if " and " in question.gold else spellings[1])
        if given is None or question.aliases:
            return Said(text, right=False, sure=False)
        known = self._gold.gists
        strangers = [item for item, gist in zip(given.items, given.gists, strict=True) if gist not in known]
        is_related = any(_are_related(item, own) for item in strangers for own in self._gold.items)
        if not strangers and len(given.items) == len(known):
            return Said(text, right=False, sure=question.asks.in_order or question.kind_stated, flaw="order")
        is_extra = set(known) <= set(given.gists)
        flaw = "extra_part" if is_extra else "wrong_part" if strangers else "missing_part"
        is_prose = any(len(item.split()) > 3 for item in strangers) or given.separator == " "
        return Said(text, right=False, sure=not is_related and not (is_prose and strangers), flaw=flaw)

    def unmarked(self, reply: str) -> Said | None:
        said = self.stated(reply.strip().rpartition("\n\n")[2].rpartition(":")[2])
        if said and said.right:
            return said
        if all(mentions(reply, item.strip("\"'")) for item in self._gold.items):
            return said.doubted() if said else Said(reply, right=False, sure=False)
        return said


def _are_related(text: str, gold: str) -> bool:
    """Whether they may be one thing: they share a word, are spelled alike, or one abbreviates the other."""
    if numeral(text) and numeral(gold):
        return False
    one, other = (re.findall(r"\w+", each[:_LONGEST_COMPARED].casefold()) for each in (text, gold))
    if set(one) & set(other) - _SMALL_WORDS:
        return True
    for short, long in ((one, other), (other, one)):
        initials = "".join(word[0] for word in long if word not in _SMALL_WORDS)
        if len(initials) > 1 and "".join(short).startswith(initials):
            return True
    return difflib.SequenceMatcher(None, "".join(one), "".join(other)).ratio() >= _ALIKE
