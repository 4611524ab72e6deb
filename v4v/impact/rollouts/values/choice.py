"""Which option a reply picks, by its letter or by its text."""

from __future__ import annotations

import functools
import re
from string import ascii_uppercase

from v4v.impact.rollouts.values.said import (
    DENIAL,
    NEGATION,
    REFUSAL,
    SECOND_THOUGHT,
    Said,
    hedge,
    is_finished,
    is_supposed,
    mentions,
    plain,
    sentences,
)
from v4v.operators.answers.kinds import choices
from v4v.operators.answers.question import Question
from v4v.operators.patterns import Pattern

#: "A" and "I" before a word are words themselves, and a letter before a sign is a variable.
_LETTER = (
    r"(?:(?i:option|choice|letter) )?(?:[(\[]([A-Za-z])(?:[)\]]|\Z)|([a-z])\)?\Z"
    r"|(?![AI] (?!(?:and|or|because|as|since|is)\b)\w)([A-Z])(?![\w'’^(-]|\.\w| ?[=+*<>∨∧⊃≡•])[).:]?)"
)
_FIRST = Pattern(rf"[\s:\"']*(?:(?i:clearly|definitely|probably|likely|most likely|either) )?{_LETTER}")
_ALONE = Pattern(r"\(([A-Z])\)\.?\s*")
_SEVERAL = Pattern(r"\([A-Z](?:(?:,|,? and|,? or) [A-Z])+\)")
_FURTHER = Pattern(rf"(?:\s*(?:[,/&]|and\b|or\b))+\s*{_LETTER}")
_IN_BRACKETS = Pattern(r"(?<![\w)])\(([A-Z])\)|\b(?:[Oo]ption|[Cc]hoice) ([A-Z])\b")
_IN_OTHER_WORDS = Pattern(
    r"\b(?:(?:correct|best|closest|right)\b[^.\n()]{0,60}?\b(?:is|be)|corresponds? to|(?:choose|select|pick))"
    r":?\s+(?:option |choice )?\(([A-Z])\)|\(([A-Z])\) is (?:the )?(?:correct|best|closest|right)\b"
)
#: Without brackets a letter may be a variable, a unit or a name, so only these whole sentences are sure.
_PLAIN_PICK = Pattern(
    r"(?:(?:So|Thus|Therefore|Hence),? )?(?:"
    r"(?:[Tt]he (?:correct|best|right) (?:option|choice) is:?|I (?:choose|select|pick))"
    r" (?:[Oo]ption )?([A-Z])"
    r"|(?:[Oo]ption )?([A-Z]) is (?:correct|the (?:correct|best|right) (?:answer|option|choice)))\.?"
)
_LOOSE_PICK = Pattern(
    r"\b(?:(?:correct|best|closest|right)\b[^.\n()]{0,60}?\b(?:is|be)"
    r"|choose|select|pick|go with|[Ii]t(?: is|['’]s))"
    r":?\s+(?![AI] (?!(?:because|as|since)\b)\w)([A-Z])(?![\w'’^(-]|\.\w| ?[=+*<>])"
    r"|\b([A-Z]) is (?:the )?(?:correct|best|closest|right|answer)\b"
)
_LAST_LETTER = Pattern(r"(?<![A-Za-z\d°_^/\\'’-])(?<![\d=+*/-] )([A-Z])[\s.。!*\"')\]]*\Z")
_NONE_OF_THEM = Pattern(r"\b(?:none|neither|not enough|cannot be|insufficient)\b", re.IGNORECASE)
_NOT_LISTED = Pattern(r"\bnot (?:listed|provided|given|an option|(?:in|among|one of) the)|\b[Nn]one of the")
_RULED_OUT = Pattern(r"(?:\bnot|rules? out) (?:option )?\(?[A-Z]\b|\) is (?:not|wrong|incorrect|false)")
_WORD = Pattern(r"\d[\d,]*(?:\.\d+)?|[^\W\d]{4,}")
#: An answer in other words is looked for this near the end.
_TAIL = 400
#: A sentence gives its result in so many of its last characters.
_RESULT = 25
#: A conclusion with this share of an option's words may be that option.
_LIKE = 0.7


class Choice:
    def __init__(self, question: Question) -> None:
        self._written = choices.options_of(question.prompt, question.cells)
        self._letters = ascii_uppercase[: len(self._written) or 10]
        golds = (question.gold, *question.aliases)
        self._right = {letter for gold in golds if (letter := self._letter_of(gold))}

    def stated(self, text: str) -> Said | None:
        if alone := _ALONE.fullmatch(text):
            return self._picked(alone[1])
        text = plain(text)
        if _SEVERAL.fullmatch(text) and not self._letter_with_text(text.strip("()")):
            return hedge(text)
        first, by_text = _FIRST.match(text), self._letter_with_text(text)
        if first and not (by_text and len(text) > 3) and self._is_a_pick(first):
            return self._from_letter(_letter(first), text[first.end() :], text)
        sentence = sentences(text)[0].removesuffix(".")
        in_brackets = sentence[1:-1] if sentence.startswith("(") else ""
        if letter := by_text or self._letter_with_text(sentence) or self._letter_with_text(in_brackets):
            return self._picked(letter)
        named = self._named_in(text)
        if len(named) == 1:
            said = self._picked(named.pop())
            if re.match(r"not (?:option )?\(?[A-Z]\b", text) and "closest" not in text:
                return hedge(text)
            return said if "closest" in text or not NEGATION.search(text) else said.doubted()
        if named & self._right:
            return hedge(text).doubted()
        return self._of_refusal(text) if REFUSAL.match(text) else self._of_conclusion(text)

    def unmarked(self, reply: str) -> Said | None:
        said, bare = self._of_prose(reply), self._of_bare_letter(plain(reply[-_TAIL:]))
        if said and bare and said.right != bare.right:
            return (said if said.sure else bare).doubted()
        return said if said and (said.sure or not bare) else bare

    def _of_bare_letter(self, ending: str) -> Said | None:
        """A letter without brackets that the reply picks, or ends in."""
        picks = list(_LOOSE_PICK.finditer(ending))
        letters = [each[1] or each[2] for each in picks] + _LAST_LETTER.findall(ending)
        letters = [each for each in letters if each in self._letters]
        if found := _PLAIN_PICK.fullmatch(sentences(ending)[-1]):
            letter = found[1] or found[2]
            if letter in self._letters and set(letters) <= {letter}:
                return self._picked(letter)
        if not letters:
            return None
        return self._picked(letters[-1]).doubted()

    def _of_prose(self, reply: str) -> Said | None:
        unbolded = reply.replace("**", "")
        for found in list(_IN_OTHER_WORDS.finditer(unbolded))[-1:]:
            rest = unbolded[found.end() :]
            said = self._from_letter(found[1] or found[2], rest.partition("\n")[0], found[0])
            is_open = is_supposed(unbolded, found.start()) or SECOND_THOUGHT.search(rest)
            return said if len(rest) < _TAIL / 2 and not is_open else said.doubted()
        if not is_finished(reply) and len(reply) > _TAIL / 4:
            return self._of_broken_off(reply)
        opening = _FIRST.match(plain(reply[:_TAIL].strip().partition("\n")[0]))
        if opening and self._is_a_pick(opening) and len(self._named_in(reply)) < 2:
            return self._picked(_letter(opening)).doubted()
        *earlier, last = sentences(reply[-_TAIL:])
        ending = " ".join([*earlier[-1:], last])
        if named := self._named_in(last) or self._named_in(ending):
            if len(named) == 1 and not _RULED_OUT.search(last):
                return self._picked(named.pop()).doubted()
            return hedge(last).doubted() if self._named_in(reply) & self._right else None
        if _NOT_LISTED.search(ending):
            return self._of_refusal(last)
        return self._of_conclusion(plain(ending)) or self._of_broken_off(reply)

    @functools.cached_property
    def _options(self) -> list[str]:
        return [plain(each) for each in self._written]

    @functools.cached_property
    def _right_texts(self) -> list[str]:
        return [text for letter in self._right if (text := self._text_of(letter))]

    def _letter_of(self, gold: str) -> str:
        by_text = self._letter_with_text(plain(gold)) if len(gold) > 3 else ""
        return by_text or _letter(_FIRST.match(gold)) or self._letter_with_text(plain(gold))

    def _text_of(self, letter: str) -> str:
        place = ascii_uppercase.index(letter)
        return plain(self._written[place]) if place < len(self._written) else ""

    def _letter_with_text(self, text: str) -> str:
        """Letter case counts only where it tells two options apart."""
        text = text.strip(" .\"'")
        pairs = list(zip(self._letters, self._options, strict=False))
        exact = [letter for letter, option in pairs if option == text]
        loose = exact or [letter for letter, option in pairs if option.casefold() == text.casefold()]
        return loose[0] if loose and text else ""

    def _picked(self, letter: str) -> Said:
        """An option that repeats the right one's text is right, though the key does not say so."""
        if letter in self._right:
            return Said(letter, right=True)
        is_twin = self._text_of(letter) in self._right_texts
        return Said(letter, right=is_twin, sure=not is_twin, flaw="choice_other_option")

    def _from_letter(self, letter: str, rest: str, whole: str) -> Said:
        said = self._picked(letter)
        if not rest:
            return said
        own_text = self._text_of(letter)
        if own_text and rest.lstrip().startswith(own_text):
            rest = rest.lstrip().removeprefix(own_text)
        elif (by_text := self._letter_with_text(rest)) and self._picked(by_text).right != said.right:
            return said.doubted()
        if DENIAL.match(rest):
            return hedge(whole)
        further = _FURTHER.match(rest)
        if further and (other := _letter(further)) != letter and other in self._letters:
            is_remark = re.match(r" (?:is|are|was|does)\b", rest[further.end() :])
            if is_remark or (own_text and self._text_of(other) == own_text):
                return said.doubted() if said.right else said
            return hedge(whole)
        return said

    def _named_in(self, text: str) -> set[str]:
        return {a or b for a, b in _IN_BRACKETS.findall(text)} & set(self._letters)

    def _is_a_pick(self, found: re.Match[str]) -> bool:
        """A small letter in brackets that has other text after it numbers a part of the question."""
        letter, rest = _letter(found), found.string[found.end() :].strip(" .")
        if found[1] and found[1].islower() and rest:
            return rest == self._text_of(letter)
        return letter in self._letters or bool(found[1])

    def _of_refusal(self, text: str) -> Said | None:
        is_an_option = any(_NONE_OF_THEM.search(each) for each in self._right_texts)
        return Said(text, right=False, sure=False) if is_an_option else None

    def _of_conclusion(self, text: str) -> Said | None:
        """Text that names no letter leans to right if no other option is as like it as the right one."""
        words = _words(text)

        def likeness(option: str) -> float:
            own = _words(option)
            return 2.0 if mentions(text, option) else len(own & words) / len(own) if own else 0.0

        best = max(map(likeness, self._right_texts), default=0.0)
        if best < _LIKE:
            return None
        rivals = [each for each in self._options if not any(each in own for own in self._right_texts)]
        is_closest = all(likeness(each) < best for each in rivals)
        return Said(self._right_texts[0], right=is_closest and best >= 1, sure=False)

    def _of_broken_off(self, reply: str) -> Said | None:
        """It may have had its answer: its last letter, a long option anywhere, a short one as a result."""
        *whole, last = sentences(plain(reply[-_TAIL:]))
        if len(named := self._named_in(last)) == 1 and named <= self._right:
            return Said(named.pop(), right=False, sure=False, flaw="no_answer")
        results = [each[-_RESULT:] for each in whole[-2:]]
        for option in self._right_texts:
            if any(mentions(each, option) for each in ([reply] if len(option) > _RESULT else results)):
                return Said(option, right=False, sure=False, flaw="no_answer")
        return None


def _letter(found: re.Match[str] | None) -> str:
    return (found[1] or found[2] or found[3]).upper() if found else ""


def _words(text: str) -> set[str]:
    return {word.replace(",", "") for word in _WORD.findall(text.casefold())}
