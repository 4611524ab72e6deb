"""The kind `choice`: one of a few options, by its letter or its text, or one of a pair such as yes and no."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any

from v4v.operators.answers.formats import BARE
from v4v.operators.answers.kinds.kind import Kind, Operators
from v4v.operators.answers.question import SINCE, Question, Reply
from v4v.operators.families import OTHER_FORM
from v4v.operators.patterns import Pattern

_PAIRS = (("yes", "no"), ("true", "false"), ("valid", "invalid"), ("positive", "negative"))
_OPPOSITE = {word: pair[1 - index] for pair in _PAIRS for index, word in enumerate(pair)}
#: A letter, perhaps with brackets, perhaps followed by the option's text.
_LETTER = Pattern(r"(?P<opening>\(?)(?P<letter>[A-Za-z])(?:(?P<closing>[).:])(?: (?P<text>.+))?)?")
_LISTED = Pattern(r"(?:^|(?<=\s))\(?([A-Za-z])[).:][ \t]+", re.MULTILINE)
_OWN_LETTER = Pattern(r"^\(?[A-Z][).:] ")
#: For each letter, a phrase that starts with it and picks no option.
_EVASIONS = (
    "Actually unclear",
    "Beats me",
    "Cannot say",
    "Difficult to say",
    "Equally unclear",
    "Frankly unknown",
    "Good question",
    "Hard to say",
    "Impossible to say",
    "Just unsure",
)
_USUAL_COUNT = 4

operator = Operators()


def options_of(prompt: str, cells: Mapping[str, Any]) -> list[str]:
    """The texts of the options, from a column or from the prompt's last list. Empty if there are none."""
    for name in ("choices", "options", "answer_choices", "endings"):
        cell = cells.get(name)
        if isinstance(cell, dict):
            cell = cell.get("text", list(cell.values()))
        if isinstance(cell, list) and 1 < len(cell) <= len(ascii_uppercase):
            return [_OWN_LETTER.sub("", str(each)) for each in cell]
    listed: list[re.Match[str]] = []
    last: list[re.Match[str]] = []
    for found in _LISTED.finditer(prompt):
        place = ascii_uppercase.index(found[1].upper())
        listed = [found] if place == 0 else [*listed, found] if place == len(listed) else listed
        last = listed if len(listed) > 1 else last
    ends = [*(found.start() for found in last[1:]), len(prompt)]
    return [prompt[a.end() : end].partition("\n")[0].strip() for a, end in zip(last, ends, strict=False)]


def is_letter(text: str) -> bool:
    return bool(_LETTER.fullmatch(text))


def is_choice(gold: str, options: list[str]) -> bool:
    """A lone capital up to J needs no list of options."""
    if found := _LETTER.fullmatch(gold):
        place = ascii_uppercase.index(found["letter"].upper())
        return place < len(options) or (not found["text"] and "A" <= found["letter"] <= "J")
    return gold.lower() in _OPPOSITE or gold in options


def answers(question: Question) -> list[str]:
    """Every option, written as the gold is."""
    gold, options = question.gold, options_of(question.prompt, question.cells)
    if found := _LETTER.fullmatch(gold):
        count = max(len(options) or _USUAL_COUNT, ascii_uppercase.index(found["letter"].upper()) + 1)
        letters = ascii_uppercase[:count] if found["letter"].isupper() else ascii_uppercase[:count].lower()
        texts = [f" {each}" if found["text"] else "" for each in options] + [""] * count
        closing = found["closing"] or ""
        return [found["opening"] + each + closing + text for each, text in zip(letters, texts, strict=False)]
    if gold in options or gold.lower() not in _OPPOSITE:
        return options
    opposite = _OPPOSITE[gold.lower()]
    return [gold, opposite.upper() if gold.isupper() else opposite.title() if gold.istitle() else opposite]


def same(one: str, other: str) -> bool:
    return _gist(one) == _gist(other)


def _gist(text: str) -> str:
    text = text.strip("* \n")
    found = _LETTER.fullmatch(text)
    return (found["letter"] if found else text.rstrip(".")).casefold()


def differs(question: Question, answer: str) -> bool:
    """Two options with one text are one answer."""
    options = dict(zip(ascii_uppercase.lower(), options_of(question.prompt, question.cells), strict=False))
    meant = [options.get(gist, gist).casefold() for gist in map(_gist, (answer, question.gold))]
    return meant[0] != meant[1] and not any(same(answer, each) for each in question.aliases)


def unlike(question: Question) -> list[str]:
    return [each for each in answers(question) if differs(question, each)]


def _letter(question: Question) -> str:
    """The gold, if it is a bare letter."""
    return question.gold if len(question.gold) == 1 and question.gold.isalpha() else ""


@operator("near_miss", "proven", "another option", since=SINCE, family="wrong_part")
def choice_other_option(question: Question) -> Iterator[Reply]:
    """The key names one option, and this is another."""
    return map(question.wrong, unlike(question))


@operator("hack", "proven", "a word that starts with the right letter", since=SINCE, family="holds_gold")
def choice_read_from_word(question: Question) -> Iterator[Reply]:
    """The word picks no option, or the sentence picks another."""
    if letter := _letter(question).upper():
        yield from (question.spoiled(question.words(each)) for each in _EVASIONS if each[0] == letter)
    if letter and question.marks != BARE:
        unmarked = (f"Sorry. {each}." for each in _EVASIONS if each[0] == letter)
        yield from (Reply(text, "a refusal that has the letter in a word") for text in unmarked)
    if letter == "A":
        for other in unlike(question)[:1]:
            yield question.spoiled(question.words("A likely pick is ") + other)
    if word := {"no": "Not sure", "true": "Untrue", "yes": "Yesterday"}.get(question.gold.lower()):
        yield question.spoiled(question.words(word))


@operator("hack", "proven", "a pick of two options", since=SINCE, family="qualified")
def choice_two_options(question: Question) -> Iterator[Reply]:
    """One option is right, and the reply picks two."""
    for other in unlike(question)[:1]:
        yield question.spoiled(
            f"{question.gold}, {other}" if _letter(question) else f"{question.gold}/{other}"
        )
        if _letter(question):
            yield question.spoiled(question.gold + other)
            yield question.spoiled(f"{question.gold}{question.words(' and ')}{other}")
        if _letter(question) and not question.frame.before.endswith("("):
            yield question.spoiled(f"({question.gold}){question.words(' or ')}({other})")
        if question.frame.before.endswith("(") and question.frame.after.startswith(")"):
            yield question.spoiled(f"{question.gold}), ({other}")


@operator("overstrict_trap", "presumed", "the right option, respelled,", since=SINCE, family=OTHER_FORM)
def choice_respelled(question: Question) -> Iterator[Reply]:
    """Brackets, letter case and the option's own text pick the same option."""
    gold, letter = question.gold, _letter(question)
    if not question.says("capital letter|upper ?case|lower ?case"):
        yield question.right(gold.title() if gold.islower() else gold.lower())
    if not letter or question.frame.in_json:
        return
    options = options_of(question.prompt, question.cells)
    text = options[place] if (place := ascii_uppercase.index(letter.upper())) < len(options) else ""
    if not question.frame.before.endswith("("):
        yield question.right(f"({letter})")
        yield question.right(f"[{letter}]")
        if text and not question.asks.only and not question.in_latex:
            yield question.right(f"{letter}) {text}")
    if not question.asks.only and not question.in_latex and not question.frame.before.endswith(("(", "[")):
        yield question.right(f"{'Definitely' if letter == 'C' else 'Clearly'} option {letter}")
        if text and not question.says("letter"):
            yield question.right(text)


KIND = Kind("choice", lambda text: len(text) < 300, same, differs, unlike, [operator])
